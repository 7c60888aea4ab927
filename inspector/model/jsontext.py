"""JSON text in and out, for input that may be broken."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from inspector.model.errors import MAX_NESTING
from inspector.model.patterns import lazy_pattern

type Json = Any
type Object = dict[str, Any]

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_SEPARATORS = lazy_pattern(r"[\s,]*")
_decode_at = json.JSONDecoder().raw_decode
_COUNTED_LENGTH = 4_000
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"


def loads(text: bytes | str, *, any_depth: bool = False) -> Json:
    """Parse JSON, or raise ValueError with the reason."""
    try:
        try:
            value = _decode(text)
        except ValueError:
            # JavaScript clients send half an emoji as a lone surrogate, which msgspec refuses.
            # The standard parser keeps it, and says where real syntax errors are.
            value = json.loads(text, parse_constant=_refuse_constant, parse_float=_finite)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if len(text) > 2 * MAX_NESTING and not any_depth and _may_nest(text) and _too_deep(value):
        raise ValueError(TOO_DEEP)
    return value


def loads_each(texts: list[bytes]) -> list[Json] | None:
    """All at once, which is faster. None if any needs `loads`, to be read or to be refused."""
    try:
        values: list[Json] = _decode(b"[%s]" % b",".join(texts))
    except ValueError, RecursionError:
        return None
    if len(values) != len(texts):
        return None
    for text, value in zip(texts, values, strict=True):
        if len(text) > 2 * MAX_NESTING and _may_nest(text) and _too_deep(value):
            return None
    return values


def _may_nest(text: bytes | str) -> bool:
    """Counting brackets is quicker than a walk, unless the text is mostly long strings."""
    if len(text) > _COUNTED_LENGTH:
        return True
    if isinstance(text, str):
        return text.count("{") + text.count("[") > MAX_NESTING
    return text.count(b"{") + text.count(b"[") > MAX_NESTING


def try_loads(text: bytes | str) -> Json:
    """The parsed value, or None if the text is not JSON."""
    try:
        return loads(text)
    except ValueError:
        return None


class ScanError(ValueError):
    """The value at `start` is cut off or damaged. `cause` is the parser's own error."""

    def __init__(self, start: int, cause: Exception) -> None:
        super().__init__("it is nested past the limit" if type(cause) is RecursionError else cause)
        self.start, self.cause = start, cause


def scan_values(
    text: str, position: int = 0, gap: re.Pattern[str] = _SEPARATORS
) -> Iterator[tuple[Json, int, int]]:
    """Each of the values that follow one another, with its start and end.

    It stops at a closing bracket or at the end of the text, and raises ScanError at damage.
    """
    while (found := gap.match(text, position)) and text[found.end() : found.end() + 1] not in "]":
        try:
            value, position = _decode_at(text, found.end())
        except (ValueError, RecursionError) as problem:
            raise ScanError(found.end(), problem) from None
        yield value, found.end(), position


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


def _finite(digits: str) -> float:
    if math.isinf(number := float(digits)):
        raise ValueError(f"the number {digits[:20]} is out of range")
    return number


def _too_deep(value: Json) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True


def encode(value: Json, *, sort: bool = False) -> bytes:
    """Compact JSON. With `sort`, equal values give equal bytes."""
    try:
        return _encode_sorted(value) if sort else _encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":"), sort_keys=sort).encode()


def without_surrogates(value: Json) -> Json:
    """With `?` for each lone surrogate, which no UTF-8 can hold."""
    return loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def dumps(value: Json) -> str:
    return encode(value).decode()


def pretty(value: Json) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()


def as_object(value: Json) -> Object:
    return value if type(value) is dict else {}


def as_list(value: Json) -> list[Json]:
    return value if type(value) is list else []


def as_text(value: Json) -> str:
    return value if type(value) is str else ""


def as_count(value: Json) -> int:
    if type(value) is int:
        return value if 0 <= value < 1 << 53 else 0
    return int(value) if type(value) is float and 0 <= value < 1 << 53 else 0


def present(**fields: Json) -> Object:
    """An object of the fields that are not None."""
    return {key: value for key, value in fields.items() if value is not None}


_TYPE_NAMES = {
    dict: "an object",
    list: "an array",
    str: "a string",
    bool: "a boolean",
    int: "an integer",
    float: "a number",
}


def type_name(kind: type) -> str:
    return _TYPE_NAMES.get(kind, "null")
