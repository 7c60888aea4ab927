"""How much work a schema may take. The validator cannot be stopped, so this is known first."""

from collections.abc import Iterator
from functools import cache

from inspector.model import schemas
from inspector.model.jsontext import Json, Object, as_object, as_text

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_NAMES = ("$id", "id", "$anchor", "$dynamicAnchor")
_IN_PLACE = (
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "dependentSchemas",
    "dependencies",
)
_ON_MEMBERS: dict[type, tuple[str, ...]] = {
    dict: ("patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"),
    list: ("items", "additionalItems", "unevaluatedItems", "contains"),
}
"""Each of these may apply to one and the same member."""
_ON_ONE_MEMBER: dict[type, str] = {dict: "properties", list: "prefixItems"}


def depth_and_size(value: Json) -> tuple[int, int]:
    depth, size, level = 0, 1, [value]
    while level := [
        item
        for node in level
        if type(node) in (dict, list)
        for item in (node.values() if type(node) is dict else node)
    ]:
        depth, size = depth + 1, size + len(level)
    return depth, size


class SchemaCost:
    """An upper bound on the schema nodes that are applied along one path into a value.

    Branches that each refer to further branches make it grow exponentially.
    """

    def __init__(self, schema: Json) -> None:
        self._root = schema
        nodes = [node.schema for node in schemas.walk(schema)]
        self.nodes = len(nodes)
        self.references = sum(key in node for node in nodes for key in _REFERENCES)
        self._named = [schema, *(node for node in nodes if any(key in node for key in _NAMES))]
        self.is_plain = not self.references and not any(map(_reads_annotations, nodes))
        """Its cost is its size."""
        self._known: dict[tuple[int, int, type], int] = {}
        self._targets = cache(self._find_targets)

    def at_depth(self, depth: int) -> int:
        """Raises RecursionError for a very long chain of references."""
        return self._worst(self._root, depth)

    def _worst(self, node: Json, depth: int) -> int:
        return max(self._cost(node, depth, dict), self._cost(node, depth, list))

    def _find_targets(self, reference: str) -> list[Json]:
        """All that it could mean, since its base is left to the validator to work out."""
        _, _, fragment = reference.partition("#")
        if not fragment.startswith("/"):
            return [self._root] if reference == "#" and len(self._named) == 1 else self._named
        return [schemas.target_of("#" + fragment, base) for base in self._named]

    def _cost(self, node: Json, depth: int, kind: type) -> int:
        if type(node) is not dict:
            return 1
        if (key := (id(node), depth, kind)) not in self._known:
            self._known[key] = 1  # The validator leaves a circle of references at once.
            cost = 1 + sum(self._parts(node, depth, kind))
            self._known[key] = cost * (3 if _reads_annotations(node) else 1)
        return self._known[key]

    def _parts(self, node: Object, depth: int, kind: type) -> Iterator[int]:
        for reference in filter(None, (as_text(node.get(key)) for key in _REFERENCES)):
            yield max(self._cost(each, depth, kind) for each in self._targets(reference))
        one_member = 0
        for keyword, _, inner in schemas.subschemas(as_object(node), ""):
            if keyword in _IN_PLACE:
                yield self._cost(inner, depth, kind)
            elif depth and keyword in _ON_MEMBERS[kind]:
                yield self._worst(inner, depth - 1)
            elif depth and keyword == _ON_ONE_MEMBER[kind]:
                one_member = max(one_member, self._worst(inner, depth - 1))
        yield one_member


def _reads_annotations(node: Object) -> bool:
    """These two evaluate the rest of their schema again."""
    return "unevaluatedProperties" in node or "unevaluatedItems" in node
