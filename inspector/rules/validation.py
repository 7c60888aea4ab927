"""Arguments against a schema from the wire, which is untrusted.

No reference is fetched, patterns run under a timeout, and the work for one call is bounded.
"""

import math
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from inspector.model import schemas
from inspector.model.canonical import Tool
from inspector.model.figures import plural
from inspector.model.jsontext import Json, Object, as_list, as_object, encode, try_loads, type_name
from inspector.model.pointer import ABSENT, child, from_keys, resolve
from inspector.privacy.display import masked_members, quote, quote_all
from inspector.privacy.secrets import PLACEHOLDER, placeholder
from inspector.rules.misnamed import likeliest

_Errors: TypeAlias = Iterator[ValidationError]
_Pointers: TypeAlias = dict[int, str]
"""Where each node of a prepared schema came from, by its `id`."""
_PATTERN_SECONDS = 0.1
_MOST_REPETITIONS = 100_000
_MOST_MISNAMED = 8
_BASE_BUDGET = 5_000
_REPETITION = re.compile(r"\{(\d{1,12})")
_REPEATED_GROUP = re.compile(r"\)\{")
_DROPPED = ("$schema", "$id", "$dynamicRef", "$recursiveRef")
_BRANCHING = ("anyOf", "oneOf", "allOf", "if", "not", "contains")
_UNEVALUATED = ("unevaluatedProperties", "unevaluatedItems")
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


class UncheckableError(Exception):
    """The schema cannot be evaluated in bounded time."""


def _search(pattern: str, text: str) -> bool:
    import regex  # Few schemas have patterns, and it is slow to import.

    # It unrolls counted repetitions as it compiles, which no timeout covers. Only groups nest.
    counts = [max(1, int(count)) for count in _REPETITION.findall(pattern)]
    if (math.prod if _REPEATED_GROUP.search(pattern) else sum)(counts) > _MOST_REPETITIONS:
        raise UncheckableError(f"the pattern {quote(pattern)} repeats too often")
    try:
        return regex.search(pattern, text, timeout=_PATTERN_SECONDS) is not None
    except TimeoutError:
        raise UncheckableError(f"the pattern {quote(pattern)} takes too long") from None
    except (regex.error, OverflowError, ValueError):
        raise UncheckableError(f"the pattern {quote(pattern)} is not valid") from None


def _required(_validator: Any, names: list[str], value: Json, _schema: Object) -> _Errors:
    if type(value) is dict:
        yield from (ValidationError(name) for name in names if name not in value)


def _unique(_validator: Any, wanted: bool, value: Json, _schema: Object) -> _Errors:
    if wanted and len({encode(item, sort=True) for item in as_list(value)}) < len(as_list(value)):
        yield ValidationError("")


def _multiple_of(_validator: Any, step: float, value: Json, _schema: Object) -> _Errors:
    """In decimal, as the schema's author meant it: 19.99 is a multiple of 0.01."""
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("")


class _Evaluation:
    """The schema being evaluated, and how many more branches it may take."""

    root: Json = None
    budget = 0
    unchecked: dict[str, str]
    """The patterns that this call needed and could not be run, each with the reason."""

    def __init__(self) -> None:
        self._unusable: dict[str, str] = {}

    def _matches(self, pattern: str, text: str) -> bool | None:
        """None if that cannot be told. The schema's other keywords still count."""
        if pattern not in self._unusable:
            try:
                return _search(pattern, text)
            except UncheckableError as problem:
                # Trying again for every call would make a long session crawl.
                self._unusable[pattern] = str(problem)
        self.unchecked[pattern] = self._unusable[pattern]
        return None

    def pattern(self, _validator: Any, pattern: str, value: Json, _schema: Object) -> _Errors:
        if type(value) is str and self._matches(pattern, value) is False:
            yield ValidationError("")

    def pattern_properties(
        self, validator: Any, patterns: Object, value: Json, _schema: Object
    ) -> _Errors:
        for pattern, schema in patterns.items():
            for key, item in as_object(value).items():
                if self._matches(pattern, key):
                    yield from validator.descend(item, schema, path=key)

    def additional(self, validator: Any, allowed: Json, value: Json, schema: Object) -> _Errors:
        patterns = schema.get("patternProperties", ())
        for key, item in as_object(value).items():
            if key in schema.get("properties", ()):
                continue
            if any(self._matches(pattern, key) is not False for pattern in patterns):
                continue
            if allowed is False:
                yield ValidationError(key, path=[key])
            else:
                yield from validator.descend(item, allowed, path=key)

    def spend(self) -> None:
        self.budget -= 1
        if self.budget < 0:
            raise UncheckableError("it branches too often")

    def reference(self, validator: Any, reference: str, value: Json, _schema: Object) -> _Errors:
        self.spend()
        if type(target := schemas.target_of(reference, self.root)) in (dict, bool):
            yield from validator.descend(value, target)

    def counted(self, keyword: str) -> Any:
        check = Draft202012Validator.VALIDATORS[keyword]

        def run(*arguments: Any) -> Any:
            self.spend()
            earlier, self.unchecked = self.unchecked, {}
            errors = list(check(*arguments))
            # Passing an unchecked pattern can make these fail, so their verdict is void.
            is_void = self.unchecked and keyword in ("oneOf", "not", "if", "contains")
            self.unchecked = earlier | self.unchecked
            return [] if is_void else errors

        return run


class Validators:
    """Validates arguments, preparing each tool's schema once."""

    def __init__(self) -> None:
        self._evaluation = evaluation = _Evaluation()
        self._prepared: dict[Tool, tuple[Any, _Pointers]] = {}
        self._given_up: dict[Tool, str] = {}
        self._validator = validators.extend(  # type: ignore[no-untyped-call]
            Draft202012Validator,
            {
                "$ref": evaluation.reference,
                "pattern": evaluation.pattern,
                "patternProperties": evaluation.pattern_properties,
                "additionalProperties": evaluation.additional,
                "required": _required,
                "uniqueItems": _unique,
                "multipleOf": _multiple_of,
                **{keyword: evaluation.counted(keyword) for keyword in _BRANCHING + _UNEVALUATED},
            },
        )

    def violations(self, tool: Tool, arguments: Json) -> list[Violation]:
        if type(tool.schema) is not dict:
            return []
        if tool in self._given_up:
            return [Violation("", self._given_up[tool], "", "uncheckable")]
        if tool not in self._prepared:
            schema, pointers = _prepare(tool)
            self._prepared[tool] = self._validator(schema, registry=Registry()), pointers
        validator, pointers = self._prepared[tool]
        self._evaluation.root = validator.schema
        self._evaluation.budget = _BASE_BUDGET + len(encode(arguments))
        self._evaluation.unchecked = {}
        found: dict[Violation, None] = {}
        reasons, shown = [], None
        try:
            for error in _narrowest(validator.iter_errors(arguments)):
                if not (_is_redacted(error) or _is_told_as_missing(error)):
                    shown = shown or masked_members(arguments, whole=True)
                    found[_violation(error, shown, tool, pointers)] = None
        except UncheckableError as problem:
            # Trying again for every call would make a long session crawl.
            self._given_up[tool] = str(problem)
            reasons.append(str(problem))
        except RecursionError:
            reasons.append("it refers to itself without end")
        except (Unresolvable, ArithmeticError, AttributeError, TypeError, ValueError):
            reasons.append("it is not a valid schema")
        reasons += self._evaluation.unchecked.values()
        return [*found, *(Violation("", reason, "", "uncheckable") for reason in reasons[:1])]


def _prepare(tool: Tool) -> tuple[Json, _Pointers]:
    """The schema as draft 2020-12 without its invalid keywords."""
    pointers: _Pointers = {}
    # jsonschema matches `patternProperties` with no timeout while it looks for unevaluated ones.
    text = encode(tool.schema)
    may_reach_patterns = b'"patternProperties"' in text or b'"$ref"' in text
    dropped = _DROPPED + _UNEVALUATED if may_reach_patterns else _DROPPED

    def prepare(node: Object, pointer: str) -> Object:
        if tool.openapi or node.get("nullable") is True:
            node = schemas.from_openapi(node)
        elif type(node.get("type")) is str:
            node["type"] = node["type"].lower()
        schemas.modernize(node)
        malformed = [keyword for keyword, _ in schemas.malformed_keywords(node)]
        for keyword in (*dropped, *malformed):
            node.pop(keyword, None)
        if named := node.get("properties"):
            invalid = [name for name, value in named.items() if type(value) not in (dict, bool)]
            node["properties"] = named | dict.fromkeys(invalid, True)
        pointers[id(node)] = pointer
        return node

    return schemas.rewrite(tool.schema, prepare), pointers


def _narrowest(errors: Iterable[ValidationError]) -> _Errors:
    """For a union with one branch that the value was evidently meant for, that branch's errors."""
    for error in errors:
        branches: dict[str | int, list[ValidationError]] = {}
        for inner in error.context or ():
            index = inner.relative_schema_path[0] if inner.relative_schema_path else ""
            branches.setdefault(index, []).append(inner)
        plausible = [each for each in branches.values() if not any(map(_rules_out_branch, each))]
        yield from _narrowest(plausible[0]) if len(plausible) == 1 else [error]


def _is_redacted(error: ValidationError) -> bool:
    """The value is a placeholder of ours, so what it broke cannot be told."""
    if type(error.instance) is not str:
        return False
    if error.validator == "type":
        return error.instance == placeholder("custom")
    depends_on_text = error.validator in ("pattern", "minLength", "maxLength")
    return depends_on_text and bool(PLACEHOLDER.search(error.instance))


def _misnamings(error: ValidationError) -> dict[str, str]:
    """In the object of a `required` or `additionalProperties`: what each unknown key stands for."""
    value, schema = as_object(error.instance), as_object(error.schema)
    declared, required = as_object(schema.get("properties")), as_list(schema.get("required"))
    absent = [name for name in dict.fromkeys((*required, *declared)) if name not in value]
    unknown = (key for key in value if key not in declared and key not in required)
    meant = {}
    for key in islice(unknown, _MOST_MISNAMED):
        if name := likeliest(key, absent):
            meant[key] = name
            absent.remove(name)
    return meant


def _is_told_as_missing(error: ValidationError) -> bool:
    """A key in the place of a required one is one mistake, though it breaks two keywords."""
    if error.validator != "additionalProperties":
        return False
    return _misnamings(error).get(error.message) in as_list(resolve(error.schema, "/required"))


def _rules_out_branch(error: ValidationError) -> bool:
    keyword, depth = error.validator, len(error.relative_path)
    is_tag = keyword == "const" or (keyword == "enum" and len(as_list(error.validator_value)) == 1)
    return (keyword == "type" and depth == 0) or (is_tag and depth <= 1)


def _violation(error: ValidationError, shown: Json, tool: Tool, pointers: _Pointers) -> Violation:
    """`shown` is the arguments with their secrets masked."""
    path = from_keys(error.absolute_path)
    value = resolve(shown, path, error.instance)
    value = value if type(value) is type(error.instance) else error.instance
    node_at = pointers.get(id(error.schema), "")
    at = child(node_at, str(error.validator))
    at = node_at if resolve(tool.schema, at, ABSENT) is ABSENT else at
    if error.validator == "required":
        for key, name in _misnamings(error).items():
            if name == error.message:
                said = f"it is not declared; did you mean {quote(name)}, which is required?"
                return Violation(child(path, key), said, at)
    if not (types := _wanted_types(error)):
        return Violation(path, _message(error, quote(value)), at)
    parsed = try_loads(value) if type(value) is str else None
    if (type(parsed) is list and "array" in types) or (type(parsed) is dict and "object" in types):
        message = f"{quote(value)} is {type_name(type(parsed))} sent as a string"
        return Violation(path, message, at, "stringified")
    actual, wanted = type_name(type(value)), " or ".join(types)
    message = f"{quote(value)} is {actual}, but its type must be {wanted}"
    return Violation(path, message, at)


def _message(error: ValidationError, value: str) -> str:
    keyword, wanted = str(error.validator), error.validator_value
    if keyword == "enum":
        return f"{value} is not one of {quote_all(as_list(wanted))}"
    if keyword == "required":
        return f"the required property {quote(error.message)} is missing"
    if keyword == "additionalProperties":
        meant = _misnamings(error).get(error.message)
        hint = f"; did you mean {quote(meant)}?" if meant else ""
        return f"no such property is declared, and the object is closed{hint}"
    if keyword == "uniqueItems":
        return f"{value} repeats an item"
    if keyword in _COMPARISONS:
        return f"{value} {_COMPARISONS[keyword]} {quote(wanted)}"
    if keyword in ("anyOf", "oneOf"):
        how_many = "none" if error.context else "more than one"
        return f"{value} fits {how_many} of {plural(len(as_list(wanted)), 'alternative')}"
    return f"{value} is not allowed here" + (f" by `{keyword}`" if error.validator else "")


def _wanted_types(error: ValidationError) -> list[str]:
    """The types that would do, if the value's type is all that is wrong."""
    if error.validator == "type":
        return schemas.types_of({"type": error.validator_value})
    inner = [e for e in error.context or () if e.validator == "type" and not e.relative_path]
    if inner and len(inner) == len(as_list(error.validator_value)):
        return list(dict.fromkeys(name for each in inner for name in _wanted_types(each)))
    return []
