"""Server-sent events."""

from collections.abc import Iterable, Iterator

from inspector.dialects.streams.codec import Event, StreamCodec
from inspector.model.patterns import lazy_pattern

DONE = b"[DONE]"
_START = lazy_pattern(
    rb"(?:\xef\xbb\xbf)?\s*+"
    rb"(?:(?:data|event|id|retry)?:|(?:[\w-]*+(?::.{0,200}+)?\r?\n){1,16}data: ?[{\[])"
)
"""Clients skip fields that they do not know, so those may come before the first data."""
_PLAIN_DATA = lazy_pattern(rb"\ndata: ?(\{.*\})(?= *\n\n)")
_ERROR_NAME = lazy_pattern(rb"event:\s*error")


def _read(data: bytes) -> Iterator[Event]:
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


def plain_objects(data: bytes) -> tuple[list[bytes], bool] | None:
    """The events' data and whether DONE ends them, if each is one line and none an error."""
    data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    texts = _PLAIN_DATA.findall(b"\n" + data)
    is_done = data.endswith(b"\ndata: [DONE]\n\n")
    is_plain = len(texts) + is_done == data.count(b"data:") and b"\r" not in data
    return (texts, is_done) if is_plain and not _ERROR_NAME.search(data) else None


def _write(events: Iterable[tuple[str, bytes]]) -> list[bytes]:
    return [
        (f"event: {name}\n".encode() if name else b"") + b"data: %s\n\n" % data
        for name, data in events
    ]


SSE = StreamCodec("text/event-stream", _START.match, _read, _write)
