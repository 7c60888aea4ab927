"""What a gateway has changed in the declarations."""

from collections.abc import Iterator

from inspector.analysis.comparison import differing_nodes
from inspector.analysis.turn import Turn
from inspector.model.canonical import Tool
from inspector.model.figures import plural
from inspector.model.finding import Fault, Severity
from inspector.model.jsontext import Json, Object, as_list, as_object, encode
from inspector.model.pointer import ABSENT, dotted, keys, parent, resolve
from inspector.model.schemas import json_schema, rewrite, target_of, types_of
from inspector.privacy.display import clip, contrast, quote, quote_all

_ANNOTATIONS = {"title", "$schema", "$id", "$comment", "$defs", "definitions", "propertyOrdering"}
"""They do not change which arguments fit."""
_HINTS = {"additionalProperties", "default", "examples", "format", "description"}
_MOST_PER_TOOL, _MOST_INLINED = 20, 200
_SCHEMA_ADVICE = (
    "The model never sees this, so it cannot keep to it. Say it in the description, use a keyword "
    "that the gateway keeps, or check the arguments yourself."
)


def _inlined(root: Json) -> Json:
    left = _MOST_INLINED

    def inline(node: Object, _at: str) -> Object:
        nonlocal left
        if type(target := target_of(node.get("$ref"), root)) is not dict or not left:
            return node
        left -= 1
        return as_object(rewrite(target, inline)) | _without(node, "$ref")

    return rewrite(root, inline)


def _without(node: Object, *keywords: str) -> Object:
    return {key: value for key, value in node.items() if key not in keywords}


def _respelt(node: Object, _at: str) -> Object:
    """In one spelling, and with no word of null, which each dialect allows in its own way."""
    if branches := [b for b in as_list(node.get("anyOf")) if types_of(as_object(b)) != ["null"]]:
        node = (
            node | {"anyOf": branches}
            if branches[1:]
            else as_object(branches[0]) | _without(node, "anyOf")
        )
    if "const" in node:
        node = _without(node, "const") | {"enum": [node["const"]]}
    if "type" in node:
        node["type"] = "|".join(sorted(set(types_of(node)) - {"null"})) or "null"
    for keyword in ("required", "enum"):
        if type(values := node.get(keyword)) is list:
            # As a tuple, it is compared whole.
            node[keyword] = tuple(sorted((v for v in values if v is not None), key=encode))
    said = {key: value for key, value in node.items() if value not in ({}, (), None)}
    return _without(said, *_ANNOTATIONS)


def schema_changes(tool: Tool, sent: Tool) -> Iterator[Fault]:
    try:
        asked, got = (rewrite(_inlined(json_schema(each)), _respelt) for each in (tool, sent))
        changes = [each for each in differing_nodes(asked, got) if each[1] is not ABSENT]
    except RecursionError:
        return
    for at, was, now in changes[:_MOST_PER_TOOL]:
        keyword, path = (keys(at) or ["schema"])[-1], dotted(parent(at).replace("/properties", ""))
        what = "a branch" if keyword.isdecimal() else keyword
        was = resolve(tool.schema, at, was)
        said = (
            f"drops {what}: {quote(was)}"
            if now is ABSENT
            else f"changes {what}: {contrast(was, now)}"
        )
        message = f"the gateway {said}, in {clip(tool.name + path, 120)}"
        severity: Severity | None = "note" if keyword in _HINTS else None
        yield Fault(tool.schema_at + at, message, _SCHEMA_ADVICE, severity=severity)


def tool_changes(outer: Turn, inner: Turn) -> Iterator[Fault]:
    sent = {tool.name: tool for tool in inner.tools}
    own = [tool for tool in outer.request.toolset.tools if tool.user_defined and not tool.deferred]
    if lacking := [tool for tool in own if tool.name not in sent]:
        names, added = quote_all(t.name for t in lacking), sent.keys() - {t.name for t in own}
        if len(added) >= len(lacking):
            yield Fault(lacking[0].name_at, f"the gateway renames {names}", severity="note")
        else:
            yield Fault(
                lacking[0].pointer, f"the gateway drops {plural(len(lacking), 'tool')}: {names}"
            )
    for tool in own:
        if other := sent.get(tool.name):
            if tool.description.strip() not in other.description:
                said = contrast(tool.description, other.description)
                yield Fault(
                    tool.description_at,
                    f"the gateway changes the description of {tool.name}: {said}",
                )
            if tool.strict and not other.strict:
                yield Fault(tool.pointer, f"the gateway drops `strict` from {tool.name}")
            yield from schema_changes(tool, other)
