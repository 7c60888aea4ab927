"""YAML from a stranger."""

import yaml

from inspector.model.errors import MAX_NESTING, InspectorError
from inspector.model.jsontext import Json
from inspector.model.patterns import lazy_pattern

_MOST_GROWTH = 100
"""How many times larger than its text a document may become through aliases."""


_PYTHON = "tag:yaml.org,2002:python/"
_HEADER_NAME = lazy_pattern(r"object/(new|apply):multidict\.[\w.]*istr")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """It also reads, as plain data, the tags that recorders leave. It never makes an object."""


def _tagged(loader: yaml.SafeLoader, tag: str, node: yaml.Node) -> Json:
    name = tag.removeprefix(_PYTHON)
    if isinstance(node, yaml.ScalarNode) and name in ("!binary", "bytes"):
        return loader.construct_yaml_binary(node)
    if isinstance(node, yaml.ScalarNode) and (name in ("str", "unicode") or name[:1] == "!"):
        return loader.construct_scalar(node)
    if isinstance(node, yaml.MappingNode) and name.startswith(("dict", "object:", "!ruby/")):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode) and name in ("tuple", "list"):
        return loader.construct_sequence(node, deep=True)
    if isinstance(node, yaml.SequenceNode) and _HEADER_NAME.fullmatch(name):
        return "".join(map(str, loader.construct_sequence(node)))
    raise ValueError(f"the tag {name[:60]} would run code")


_Loader.add_multi_constructor("", _tagged)


def load_yaml(data: bytes) -> Json:
    """With the safe loader, and only after the event stream has shown that it is no bomb."""
    try:
        sizes: dict[str | None, int] = {}
        open_nodes: list[tuple[str | None, int]] = []
        total = 0
        for event in yaml.parse(data, _Loader):
            if isinstance(event, yaml.AliasEvent):
                total += sizes.get(event.anchor, len(data) * _MOST_GROWTH)
            elif isinstance(event, yaml.ScalarEvent):
                sizes[event.anchor] = len(event.value) + 1
                total += sizes[event.anchor]
            elif isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append((event.anchor, total))
                total += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = open_nodes.pop()
                sizes[anchor] = total - before
            if len(open_nodes) > MAX_NESTING or total > len(data) * _MOST_GROWTH:
                raise InspectorError("its YAML nests or repeats itself past the limits")
        return yaml.load(data, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as problem:
        reason = " ".join(str(problem).split())
        raise InspectorError(f"it is not safe, valid YAML: {reason}") from None
