"""Recorded text as it may be shown: secrets masked, control characters visible, cut to size."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import islice

from inspector.model.errors import MAX_NESTING
from inspector.model.jsontext import Json, dumps, loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import ABSENT
from inspector.privacy.secrets import mask

_CONTROL_PICTURES = {code: chr(0x2400 + code) for code in range(0x20)} | {0x7F: "␡"}
_HIDDEN = (
    *(*range(0x80, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000)),
    *(0x061C, 0x200B, 0x200E, 0x200F, 0xFEFF, 0xFFFE, 0xFFFF),
)
_SYMBOLS = _CONTROL_PICTURES | {code: f"<U+{code:04X}>" for code in _HIDDEN}
_CONTRAST_CONTEXT = 20
_LONGEST_MEMBER = 1_000
_MOST_MEMBERS = 200
_UNSAFE = lazy_pattern("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line in which escape, control and bidi characters are visible symbols."""
    return text if text.isprintable() else text.translate(_SYMBOLS)


def visible(text: str) -> str:
    """Recorded text as it may reach a screen: printable, with secrets masked."""
    return printable(mask(text))


def _skeleton(value: Json, depth: int) -> Json:
    if type(value) is str:
        return value if len(value) <= _LONGEST_MEMBER else ""
    if type(value) not in (dict, list) or not depth:
        return 0
    if type(value) is list:
        return [_skeleton(item, depth - 1) for item in value[:_MOST_MEMBERS]]
    return {key: _skeleton(item, depth - 1) for key, item in islice(value.items(), _MOST_MEMBERS)}


def _merged(value: Json, before: Json, after: Json) -> Json:
    if before == after:
        return value
    if type(value) is list:
        return [*map(_merged, value, before, after, strict=False), *value[len(before) :]]
    if type(value) is dict:
        merged = {k: _merged(value[k], item, after.get(k, item)) for k, item in before.items()}
        return value | merged
    return after


def masked_members(value: Json, *, whole: bool = False) -> Json:
    """For a value that is shown in parts: its secrets masked while their names are beside them.

    Two levels are enough for a caller that calls it again on its way down.
    """
    before = _skeleton(value, MAX_NESTING if whole else 2)
    text = dumps(before)
    return value if (masked := mask(text)) is text else _merged(value, before, loads(masked))


def visible_lines(text: str) -> str:
    return "\n".join(map(printable, mask(text).split("\n")))


def escape_unsafe(json_text: str) -> str:
    """JSON in which control and bidi characters are escapes, so that it is safe to print."""
    if json_text.isascii() and "\x7f" not in json_text:
        return json_text
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)


def safe_json(value: Json) -> str:
    return escape_unsafe(dumps(value))


def clip(text: str, width: int) -> str:
    """Shorten to `width`. Secrets are masked first: half a key no longer looks like one."""
    text = mask(text[: width + 400])
    return text if len(text) <= width else text[: width - 1] + "…"


def _opening(value: Json, width: int, depth: int = 0) -> Json:
    """Enough of a value to fill a line, however large it is."""
    if type(value) is str:
        return value[: width + 400]
    if type(value) not in (dict, list):
        return value
    most = max(1, width >> (depth + 1))
    if type(value) is list:
        items = [_opening(item, width, depth + 1) for item in value[:most]]
        return [*items, "…"] if len(value) > most else items
    kept = {key: _opening(item, width, depth + 1) for key, item in islice(value.items(), most)}
    return kept | {"…": "…"} if len(value) > most else kept


def quote(value: Json, width: int = 70) -> str:
    """A value as short JSON, for a message."""
    return clip(dumps(_opening(value, width)), width)


def quote_all(values: Iterable[Json], most: int = 6) -> str:
    items = list(values)
    shown = ", ".join(quote(item, 40) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def shown(value: Json, width: int = 100) -> str:
    return "absent" if value is ABSENT else quote(value, width)


def shared_length(old: str, new: str) -> int:
    """How many characters two texts have in common at their start."""
    lengths = range(1, min(len(old), len(new)) + 1)
    return bisect_left(lengths, True, key=lambda length: old[:length] != new[:length])


def where_they_part(old: Json, new: Json, width: int = 100) -> tuple[str, str]:
    """Two values. Long strings are shown from just before the point at which they part."""
    if type(old) is str and type(new) is str:
        old, new = mask(old), mask(new)
        if (start := shared_length(old, new) - _CONTRAST_CONTEXT) > 0:
            old, new = "…" + old[start:], "…" + new[start:]
    return shown(old, width), shown(new, width)


def contrast(old: Json, new: Json, width: int = 100) -> str:
    return " → ".join(where_they_part(old, new, width))
