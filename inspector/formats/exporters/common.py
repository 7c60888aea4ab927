"""What the exporters share."""

import re
from datetime import UTC, datetime

from inspector.model.jsontext import Json, dumps

_UNSAFE = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def escape_unsafe(json_text: str) -> str:
    """JSON in which control and bidi characters are escapes, so that it is safe to print."""
    if json_text.isascii() and "\x7f" not in json_text:
        return json_text
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)


def safe_json(value: Json) -> str:
    return escape_unsafe(dumps(value))


def iso_time(seconds: float) -> str:
    return (
        datetime.fromtimestamp(seconds, UTC)
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )


def milliseconds(seconds: float) -> float:
    rounded = round(seconds * 1000, 1)
    return int(rounded) if rounded == int(rounded) else rounded
