"""Streams that are JSON values one after another: in a growing array, or one to a line."""

from collections.abc import Iterable, Iterator

from inspector.dialects.streams.codec import Event, StreamCodec
from inspector.model.jsontext import ScanError, scan_values
from inspector.model.patterns import lazy_pattern

_GAP = lazy_pattern(r"[\s,\[]*")
_NEXT_LINE = lazy_pattern(rb"\}[ \t]*[\r\n](?:\s*[\r\n])?\{")


def _read(data: bytes) -> Iterator[Event]:
    try:
        # Latin-1 keeps character offsets equal to byte offsets.
        for _, start, end in scan_values(data.decode("latin-1"), gap=_GAP):
            yield "", data[start:end], end
    except ScanError as damage:
        yield "", data[damage.start :], len(data)


def _write_array(events: Iterable[tuple[str, bytes]]) -> list[bytes]:
    chunks = [(b",\r\n" if index else b"[") + data for index, (_, data) in enumerate(events)]
    return [*chunks, b"]"]


JSON_ARRAY = StreamCodec("application/json", lazy_pattern(rb"\s*[\[,]").match, _read, _write_array)
NDJSON = StreamCodec(
    "application/x-ndjson",
    lambda data: data.startswith(b"{") and _NEXT_LINE.search(data),
    _read,
    lambda events: [data + b"\n" for _, data in events],
)
