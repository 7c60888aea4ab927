"""Arguments against a schema from the wire, which is untrusted.

No reference is fetched, and the work for one value is bounded.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from inspector.model import schemas
from inspector.model.canonical import Tool
from inspector.model.figures import plural
from inspector.model.jsontext import (
    Json,
    Object,
    as_list,
    as_object,
    try_loads,
    type_name,
    without_surrogates,
)
from inspector.model.pointer import ABSENT, child, from_keys, nearest, parent, resolve
from inspector.privacy.display import masked_members, quote, quote_all
from inspector.privacy.secrets import PLACEHOLDER, placeholder
from inspector.rules.misnamed import likeliest
from inspector.rules.schema_compiler import CompiledSchema, UncheckableError
from inspector.rules.schema_cost import depth_and_size

_MOST_MISNAMED = 8
_MOST_STEPS = 2_000_000
_UNKNOWN_KEYS = ("additionalProperties", "unevaluatedProperties")
_ANNOTATIONS = ("contentEncoding", "contentMediaType")
_INVERTING = {"oneOf", "not", "then", "else", "maxContains"}
"""Passing a pattern that was left out can make these fail."""
_COMPARISONS = {
    "minimum": "is less than the minimum",
    "maximum": "is more than the maximum",
    "exclusiveMinimum": "is not more than",
    "exclusiveMaximum": "is not less than",
    "multipleOf": "is not a multiple of",
    "minLength": "is shorter than the minimum length",
    "maxLength": "is longer than the maximum length",
    "minItems": "has fewer items than the minimum",
    "maxItems": "has more items than the maximum",
    "minProperties": "has fewer properties than the minimum",
    "maxProperties": "has more properties than the maximum",
    "const": "is not",
    "pattern": "does not match",
}


class Violation(NamedTuple):
    path: str
    """Pointer into the arguments."""
    message: str
    schema_pointer: str
    """Pointer into the tool's schema."""
    kind: Literal["broken", "stringified", "uncheckable"] = "broken"


class _Error(NamedTuple):
    """One keyword that a value breaks."""

    keyword: str
    """Empty for the schema `false`."""
    wanted: Json
    instance: Json
    """For a key that is missing or unknown: its object."""
    path: str
    schema: Object
    """The node with the keyword. Empty if that is in another resource."""
    schema_at: str
    key: str = ""
    branches: tuple[list[_Error], ...] = ()


def _errors(found: Iterable[Any], root: Json) -> Iterator[_Error]:
    """From the validator's own. Each unknown key is an error of its own."""
    for each in found:
        kind, facts = type(each.kind).__name__, each.kind.as_dict()
        if kind in ("BacktrackLimitExceeded", "RegexEngineFailure"):
            pattern = resolve(root, from_keys(each.schema_path))
            raise UncheckableError(f"the pattern {quote(pattern)} takes too long")
        at, path = from_keys(each.schema_path), from_keys(each.instance_path)
        keyword = "" if kind == "FalseSchema" else each.kind.name
        if keyword in _ANNOTATIONS:
            continue
        is_own = at.endswith("/" + keyword) and resolve(root, at, ABSENT) is not ABSENT
        wanted = resolve(root, at) if is_own else next(iter(facts.values()), None)
        node = as_object(resolve(root, parent(at))) if is_own else {}
        error = _Error(keyword, wanted, each.instance, path, node, at, facts.get("property", ""))
        if keyword in _UNKNOWN_KEYS:
            yield from (error._replace(key=k, path=child(path, k)) for k in facts["unexpected"])
        elif kind in ("AnyOf", "OneOfNotValid"):
            yield error._replace(branches=tuple(list(_errors(b, root)) for b in each.kind.context))
        else:
            yield error


class Validators:
    """Validates values, compiling each schema once."""

    def __init__(self) -> None:
        self._compiled: dict[Tool, CompiledSchema] = {}
        self._given_up: dict[Tool, str] = {}

    def violations(self, tool: Tool, value: Json) -> list[Violation]:
        if type(tool.schema) not in (dict, bool):
            return []
        if tool not in self._given_up:
            try:
                try:
                    return self._violations(tool, value)
                except UnicodeError:
                    return self._violations(tool, without_surrogates(value))
            except UncheckableError as problem:
                # Trying again for every call would make a long session crawl.
                self._given_up[tool] = str(problem)
            except RecursionError, ValueError:
                return [Violation("", "it nests too deeply", "", "uncheckable")]
        return [Violation("", self._given_up[tool], "", "uncheckable")]

    def _violations(self, tool: Tool, value: Json) -> list[Violation]:
        if (compiled := self._compiled.get(tool)) is None:
            compiled = self._compiled[tool] = CompiledSchema(tool)
        if _takes_too_long(compiled, value):
            return [Violation("", "it branches too often", "", "uncheckable")]
        skipped = [Violation("", reason, "", "uncheckable") for reason in compiled.skipped[:1]]
        if compiled.validator.is_valid(value):
            return skipped
        found = compiled.validator.iter_errors(value)
        if skipped:
            found = (each for each in found if _INVERTING.isdisjoint(each.evaluation_path))
        errors = list(_narrowest(_errors(found, compiled.schema)))
        shown = masked_members(value, whole=True) if errors else None
        told = (each for each in errors if not (_is_redacted(each) or _is_told_as_missing(each)))
        return [*dict.fromkeys(_violation(each, shown, tool, compiled) for each in told), *skipped]


def _takes_too_long(compiled: CompiledSchema, value: Json) -> bool:
    if compiled.cost.is_plain:
        return False
    depth, size = depth_and_size(value)
    cost = compiled.cost.at_depth(depth)
    # Up to this, the cost grows with the schema and the value, as any validation's does.
    is_linear = cost <= 4 * compiled.cost.nodes * (depth + 1)
    return not is_linear and cost * size > _MOST_STEPS


def _narrowest(errors: Iterable[_Error]) -> Iterator[_Error]:
    """For a union with one branch that the value was evidently meant for, that branch's errors."""
    for error in errors:
        plausible = [
            branch
            for branch in error.branches
            if not any(_rules_out_branch(inner, error.path) for inner in branch)
        ]
        yield from _narrowest(plausible[0]) if len(plausible) == 1 else [error]


def _is_redacted(error: _Error) -> bool:
    """The value is a placeholder of ours, so what it broke cannot be told."""
    if type(error.instance) is not str:
        return False
    if error.keyword == "type":
        return error.instance == placeholder("custom")
    depends_on_text = error.keyword in ("pattern", "minLength", "maxLength")
    return depends_on_text and bool(PLACEHOLDER.search(error.instance))


def _misnamings(error: _Error) -> dict[str, str]:
    """In the object of a `required` or `additionalProperties`: what each unknown key stands for."""
    value, schema = as_object(error.instance), error.schema
    declared, required = as_object(schema.get("properties")), as_list(schema.get("required"))
    absent = [name for name in dict.fromkeys((*required, *declared)) if name not in value]
    unknown = (key for key in value if key not in declared and key not in required)
    meant = {}
    for key in islice(unknown, _MOST_MISNAMED):
        if name := likeliest(key, absent):
            meant[key] = name
            absent.remove(name)
    return meant


def _is_told_as_missing(error: _Error) -> bool:
    """A key in the place of a required one is one mistake, though it breaks two keywords."""
    if error.keyword not in _UNKNOWN_KEYS:
        return False
    return _misnamings(error).get(error.key) in as_list(error.schema.get("required"))


def _rules_out_branch(error: _Error, union_at: str) -> bool:
    keyword, depth = error.keyword, error.path.removeprefix(union_at).count("/")
    is_tag = keyword == "const" or (keyword == "enum" and len(as_list(error.wanted)) == 1)
    return (keyword == "type" and depth == 0) or (is_tag and depth <= 1)


def _violation(error: _Error, shown: Json, tool: Tool, compiled: CompiledSchema) -> Violation:
    """`shown` is the arguments with their secrets masked."""
    path = error.path
    value = resolve(shown, path, error.instance)
    value = value if type(value) is type(error.instance) else error.instance
    node_at = compiled.pointers.get(id(error.schema))
    at = error.schema_at if node_at is None else child(node_at, error.keyword)
    at = nearest(tool.schema, at)
    if error.keyword == "required":
        for key, name in _misnamings(error).items():
            if name == error.key:
                said = f"it is not declared; did you mean {quote(name)}, which is required?"
                return Violation(child(path, key), said, at)
    if not (types := _wanted_types(error)):
        return Violation(path, _message(error, quote(value)), at)
    parsed = try_loads(value) if type(value) is str else None
    if (type(parsed) is list and "array" in types) or (type(parsed) is dict and "object" in types):
        message = f"{quote(value)} is {type_name(type(parsed))} sent as a string"
        return Violation(path, message, at, "stringified")
    actual, wanted = type_name(type(value)), " or ".join(types)
    return Violation(path, f"{quote(value)} is {actual}, but its type must be {wanted}", at)


def _message(error: _Error, value: str) -> str:
    keyword, wanted = error.keyword, error.wanted
    if keyword == "enum":
        return f"{value} is not one of {quote_all(as_list(wanted))}"
    if keyword == "required":
        return f"the required property {quote(error.key)} is missing"
    if keyword in _UNKNOWN_KEYS:
        meant = _misnamings(error).get(error.key)
        hint = f"; did you mean {quote(meant)}?" if meant else ""
        return f"no such property is declared, and the object is closed{hint}"
    if keyword == "uniqueItems":
        return f"{value} repeats an item"
    if keyword in _COMPARISONS:
        return f"{value} {_COMPARISONS[keyword]} {quote(wanted)}"
    if keyword in ("anyOf", "oneOf"):
        how_many = "none" if error.branches else "more than one"
        return f"{value} fits {how_many} of {plural(len(as_list(wanted)), 'alternative')}"
    return f"{value} is not allowed here" + (f" by `{keyword}`" if keyword else "")


def _wanted_types(error: _Error) -> list[str]:
    """The types that would do, if the value's type is all that is wrong."""
    if error.keyword == "type":
        return schemas.types_of({"type": error.wanted})
    inner = (each for branch in error.branches for each in branch)
    wrong = [each for each in inner if each.keyword == "type" and each.path == error.path]
    if wrong and len(wrong) == len(error.branches):
        return list(dict.fromkeys(name for each in wrong for name in _wanted_types(each)))
    return []
