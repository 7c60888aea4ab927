"""Streams as events: server-sent events, and Gemini's growing JSON array.

Events are always read from all the bytes so far, so how the bytes were cut cannot matter.
"""

import json
import re
from collections.abc import Iterable, Iterator

from inspector.model.jsontext import Json, encode

Event = tuple[str, bytes, int]
"""Its name, its data, and the offset at which it ends."""

DONE = b"[DONE]"
_SSE_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:data|event|id|retry)?:")
_ARRAY_START = re.compile(rb"\s*[\[,]")
_ELEMENT_GAP = re.compile(r"[\s,\[]*")


def is_sse(data: bytes) -> bool:
    return _SSE_START.match(data) is not None


def is_stream(data: bytes) -> bool:
    return is_sse(data) or _ARRAY_START.match(data) is not None


def read_events(data: bytes) -> Iterator[Event]:
    return _sse_events(data) if is_sse(data) else _array_events(data)


def _sse_events(data: bytes) -> Iterator[Event]:
    name, lines = b"", list[bytes]()
    unmarked = data.removeprefix(b"\xef\xbb\xbf")
    end = len(data) - len(unmarked)
    # Bytes split only at CR and LF. Text would also split at U+2028 inside a JSON string.
    for line in unmarked.splitlines(keepends=True):
        end += len(line)
        if line.startswith(b"data:"):
            lines.append(line[5:].strip())
        elif line.startswith(b"event:"):
            name = line[6:].strip()
        elif line.isspace():
            if lines:
                yield name.decode(errors="replace"), b"\n".join(lines), end
            name, lines = b"", []
    if lines:
        yield name.decode(errors="replace"), b"\n".join(lines), end


def _array_events(data: bytes) -> Iterator[Event]:
    # Latin-1 keeps character offsets equal to byte offsets.
    text, decoder, end = data.decode("latin-1"), json.JSONDecoder(), 0
    while gap := _ELEMENT_GAP.match(text, end):
        start = gap.end()
        if text[start : start + 1] in ("]", ""):
            return
        try:
            _, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = len(data)
        yield "", data[start:end], end


def write_sse(events: Iterable[tuple[str, Json]]) -> list[bytes]:
    return [
        (f"event: {name}\n".encode() if name else b"")
        + b"data: %s\n\n" % (data if type(data) is bytes else encode(data))
        for name, data in events
    ]
