"""Walking a JSON Schema from the wire, and reading an OpenAPI subset as one."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from inspector.model.canonical import Tool
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import child, resolve, within

TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_NUMBERED_TYPES = dict(
    enumerate(("string", "number", "integer", "boolean", "array", "object", "null"), 1)
)
"""Google's generated clients send enums as their numbers."""
_ONE = {
    *("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"),
    *("additionalItems", "unevaluatedProperties", "unevaluatedItems"),
}
_MANY = {"anyOf", "oneOf", "allOf", "prefixItems", "items", "any_of"}
NAMED = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "defs"}
_MIXED = "dependencies"
"""Each of its members is a schema or a list of names."""
_NESTING = _ONE | _MANY | NAMED | {_MIXED}
COUNTS = {
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
    *("minContains", "maxContains"),
}
_SNAKE_JOINT = lazy_pattern(r"_([a-z])")
BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}


class Node(NamedTuple):
    schema: Object
    pointer: str
    keyword: str
    """The keyword of the parent under which it stands."""
    depth: int
    """How many objects enclose it."""


def subschemas(schema: Object, pointer: str) -> Iterator[tuple[str, str, Json]]:
    """The keyword, pointer and value of each place where a schema directly holds another."""
    for keyword, value in schema.items():
        if keyword not in _NESTING:
            continue
        at = f"{pointer}/{keyword}"
        if type(value) is list and keyword in _MANY:
            yield from ((keyword, f"{at}/{index}", item) for index, item in enumerate(value))
        elif type(value) is dict and keyword in NAMED:
            yield from ((keyword, child(at, name), item) for name, item in value.items())
        elif keyword == _MIXED:
            inner = as_object(value).items()
            yield from ((keyword, child(at, k), item) for k, item in inner if type(item) is dict)
        elif keyword in _ONE:
            yield keyword, at, value


def walk(schema: Json, pointer: str = "") -> list[Node]:
    """Every schema object in a schema, parents first. References are not followed."""
    nodes = [Node(schema, pointer, "", 0)] if type(schema) is dict else []
    for node in nodes:
        for keyword, at, value in subschemas(node.schema, node.pointer):
            if type(value) is dict:
                nodes.append(Node(value, at, keyword, node.depth + (keyword == "properties")))
    return nodes


def deepest(nodes: list[Node]) -> tuple[int, str]:
    """The most levels of objects, counting the root as 1, and where they are reached."""
    levels = ((node.depth + 1, node.pointer) for node in nodes if is_object(node.schema))
    return max(levels, key=lambda level: level[0], default=(0, ""))


def rewrite(schema: Json, change: Callable[[Object, str], Object], pointer: str = "") -> Json:
    """A copy in which `change` has had every schema object, children first."""
    if type(schema) is not dict:
        return schema
    copy = dict(schema)
    for keyword in _NESTING & schema.keys():
        value, at = schema[keyword], f"{pointer}/{keyword}"
        if type(value) is list and keyword in _MANY:
            copy[keyword] = [rewrite(item, change, f"{at}/{n}") for n, item in enumerate(value)]
        elif type(value) is dict and (keyword in NAMED or keyword == _MIXED):
            copy[keyword] = {k: rewrite(item, change, child(at, k)) for k, item in value.items()}
        elif keyword in _ONE:
            copy[keyword] = rewrite(value, change, at)
    return change(copy, pointer)


def types_of(schema: Object) -> list[str]:
    declared = schema.get("type")
    if type(declared) is int and declared in _NUMBERED_TYPES:
        return [_NUMBERED_TYPES[declared]]
    return [as_text(name).lower() for name in as_list(declared) or [declared] if name]


def is_object(schema: Object) -> bool:
    return "object" in types_of(schema) or ("properties" in schema and "type" not in schema)


def target_of(reference: Json, root: Json) -> Json:
    """What a local reference points at, or None. Nothing is ever fetched."""
    text = unquote(as_text(reference))
    return resolve(root, text[1:]) if within(text, "#") else None


def is_recursive(root: Json) -> str | None:
    """The pointer of a reference that leads back to itself, if there is one."""
    references = [
        (node.pointer, unquote(node.schema["$ref"])[1:])
        for node in walk(root)
        if target_of(node.schema.get("$ref"), root) is not None
    ]
    # Peel off references whose target holds no reference that is left; cycles remain.
    while references:
        holders = {at[:n] for at, _ in references for n, c in enumerate(at + "/") if c == "/"}
        left = [(at, target) for at, target in references if target in holders]
        if len(left) == len(references):
            return left[-1][0] + "/$ref"
        references = left
    return None


def camel(keyword: str) -> str:
    return _SNAKE_JOINT.sub(lambda joint: joint[1].upper(), keyword) if "_" in keyword else keyword


def from_openapi(node: Object, _pointer: str = "") -> Object:
    """One node of Gemini's subset as JSON Schema."""
    schema = {camel(k): value for k, value in node.items() if value is not None or k == "default"}
    for old, new in (("ref", "$ref"), ("defs", "$defs")):
        if old in schema:
            schema[new] = schema.pop(old)
    if type(schema.get("$ref")) is str:
        schema["$ref"] = schema["$ref"].replace("#/defs/", "#/$defs/")
    for key in COUNTS & schema.keys():
        if type(schema[key]) is str and schema[key].isdecimal() and len(schema[key]) < 20:
            schema[key] = int(schema[key])
    if type(schema.get("type")) in (str, int) and any(types_of(schema)):
        [schema["type"]] = types_of(schema)
        if schema["type"] == "type_unspecified":
            del schema["type"]
    if schema.get("type") == "integer" and type(schema.get("enum")) is list:
        # Gemini spells an enum of integers as strings.
        schema["enum"] = [
            int(v) if re.fullmatch(r"-?\d{1,18}", as_text(v)) else v for v in schema["enum"]
        ]
    schema.pop("propertyOrdering", None)
    return nullable(schema) if schema.pop("nullable", None) is True else schema


def nullable(schema: Object) -> Object:
    """A schema that also accepts null."""
    if "const" in schema or "$ref" in schema or not {"type", "anyOf"} & schema.keys():
        return {"anyOf": [schema, {"type": "null"}]}
    widened = dict(schema)
    if "type" in schema and "null" not in types_of(schema):
        widened["type"] = [*types_of(schema), "null"]
    if type(schema.get("enum")) is list and None not in schema["enum"]:
        widened["enum"] = [*schema["enum"], None]
    branches = as_list(schema.get("anyOf"))
    if branches and not any("null" in types_of(as_object(branch)) for branch in branches):
        widened["anyOf"] = [*branches, {"type": "null"}]
    return widened


def modernize(node: Object) -> None:
    """Spell older drafts' tuples and exclusive bounds as 2020-12 does, in place."""
    if type(node.get("items")) is list:
        node["prefixItems"], node["items"] = node["items"], node.pop("additionalItems", {})
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if node.get(exclusive) is True and bound in node:
            node[exclusive] = node.pop(bound)


def json_schema(tool: Tool) -> Json:
    return rewrite(tool.schema, from_openapi) if tool.openapi else tool.schema


def _is_names(value: Json) -> bool:
    are_strings = type(value) is list and all(type(name) is str for name in value)
    return are_strings and len(set(value)) == len(value)


def _is_type(value: Json) -> bool:
    return value in TYPES or (_is_names(value) and bool(value) and set(value) <= set(TYPES))


def _is_a(*kinds: type) -> Callable[[Json], bool]:
    return lambda value: type(value) in kinds


def _is_name_map(value: Json) -> bool:
    return type(value) is dict and all(map(_is_names, value.values()))


_is_number = _is_a(int, float)
_TEXTS = ("title", "description", "pattern", "format", "$ref")
_FLAGS = ("uniqueItems", "deprecated", "readOnly", "writeOnly")
_SHAPES: dict[str, tuple[str, Callable[[Json], bool]]] = {
    "type": (f"one of {', '.join(TYPES)}", _is_type),
    "required": ("an array of distinct property names", _is_names),
    "dependentRequired": ("an object of arrays of names", _is_name_map),
    **dict.fromkeys(("enum", "examples"), ("an array", _is_a(list))),
    **dict.fromkeys(_TEXTS, ("a string", _is_a(str))),
    **dict.fromkeys(_FLAGS, ("true or false", _is_a(bool))),
    **dict.fromkeys(BOUNDS, ("a number", _is_number)),
    "multipleOf": ("a positive number", lambda value: _is_number(value) and value > 0),
    **dict.fromkeys(COUNTS, ("a whole number", lambda v: _is_number(v) and v >= 0 and v == int(v))),
    **dict.fromkeys(_ONE - {"additionalItems"}, ("a schema", _is_a(dict, bool))),
    **dict.fromkeys(NAMED - {"defs"}, ("an object of schemas", _is_a(dict))),
    **dict.fromkeys(
        _MANY - {"items", "any_of"}, ("a non-empty array of schemas", lambda v: bool(as_list(v)))
    ),
}


def malformed_keywords(schema: Object) -> Iterator[tuple[str, str]]:
    """The keywords of one node that draft 2020-12 refuses, with what each must be.

    The metaschema says the same, at a millisecond a tool and with no such plain reason.
    """
    for keyword, value in schema.items():
        if keyword in _SHAPES:
            wanted, fits = _SHAPES[keyword]
            if not fits(value):
                yield keyword, wanted
