"""The binary frames of Bedrock's streams. Source: botocore 1.45.11, eventstream.py.

An event is read as boto3 gives it: `{name: payload}`. InvokeModel's `chunk` is the model's own
event, and an exception is `{"error": …}`.
"""

import struct
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from zlib import crc32

from inspector.dialects.streams.codec import DAMAGED, Event, StreamCodec
from inspector.dialects.streams.sse import SSE
from inspector.model.jsontext import as_object, as_text, encode, try_loads

_PRELUDE = struct.Struct(">III")
"""The frame's length, its headers' length, and a checksum of those two."""
_CHECKSUM = 4
_VALUE_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
"""By a header's type. The other two, bytes and string, state their length."""
_STRING = 7


def _opens_frame(data: bytes, at: int = 0) -> bool:
    if len(data) - at < _PRELUDE.size:
        return False
    length, headers, checksum = _PRELUDE.unpack_from(data, at)
    has_room: bool = length >= _PRELUDE.size + headers + _CHECKSUM
    return has_room and crc32(data[at : at + 8]) == int(checksum)


def _headers(data: bytes) -> dict[str, str]:
    found, at = {}, 0
    while at < len(data) and (kind_at := at + 1 + data[at]) < len(data):
        start, size = kind_at + 1, _VALUE_SIZES.get(data[kind_at])
        if size is None:
            start, size = start + 2, int.from_bytes(data[start : start + 2])
        name, value = data[at + 1 : kind_at], data[start : start + size]
        found[name.decode(errors="replace")] = value.decode(errors="replace")
        at = start + size
    return found


def _event(headers: dict[str, str], payload: bytes) -> tuple[str, bytes]:
    name = headers.get(":event-type", "")
    if headers.get(":message-type") in ("exception", "error"):
        kind = headers.get(":exception-type") or headers.get(":error-code")
        said = as_object(try_loads(payload)).get("message") or headers.get(":error-message")
        error = {"type": kind, "message": said or payload.decode(errors="replace")}
        return "error", encode({"error": error})
    if name != "chunk":
        return name, b"{%s:%s}" % (encode(name), payload or b"{}")
    try:
        return name, b64decode(as_text(as_object(try_loads(payload)).get("bytes"))) or payload
    except ValueError:
        return DAMAGED, b"its `bytes` are not base64"


def _read(data: bytes) -> Iterator[Event]:
    at = 0
    while len(data) - at >= _PRELUDE.size:
        if not _opens_frame(data, at):
            yield DAMAGED, b"the length of its frame is damaged", len(data)
            return
        length, header_length, _ = _PRELUDE.unpack_from(data, at)
        end, payload_at = at + length, at + _PRELUDE.size + header_length
        if end > len(data):
            return
        if crc32(data[at : end - _CHECKSUM]) != int.from_bytes(data[end - _CHECKSUM : end]):
            yield DAMAGED, b"the checksum of its frame is wrong", end
        else:
            headers = _headers(data[at + _PRELUDE.size : payload_at])
            yield *_event(headers, data[payload_at : end - _CHECKSUM]), end
        at = end


def _frame(message_type: str, name: str, payload: bytes) -> bytes:
    fields = {f":{message_type}-type": name[:255], ":content-type": "application/json"}
    headers = b""
    for key, text in (*fields.items(), (":message-type", message_type)):
        value = text.encode(errors="replace")
        headers += (
            struct.pack(f">B{len(key)}sBH", len(key), key.encode(), _STRING, len(value)) + value
        )
    lengths = struct.pack(
        ">II", _PRELUDE.size + len(headers) + len(payload) + _CHECKSUM, len(headers)
    )
    frame = lengths + crc32(lengths).to_bytes(_CHECKSUM) + headers + payload
    return frame + crc32(frame).to_bytes(_CHECKSUM)


def _framed(data: bytes) -> bytes:
    event = as_object(try_loads(data))
    name, payload = next(iter(event.items()), ("", None))
    if len(event) != 1 or type(payload) is not dict:
        return _frame("event", "chunk", encode({"bytes": b64encode(data).decode()}))
    if name == "error":
        return _frame(
            "exception", as_text(payload.get("type")), encode({"message": payload.get("message")})
        )
    return _frame("event", name, encode(payload))


def _write(events: Iterable[tuple[str, bytes]]) -> list[bytes]:
    return [_framed(data) for _, data in events]


AWS_FRAMES = StreamCodec("application/vnd.amazon.eventstream", _opens_frame, _read, _write)


def as_text_stream(data: bytes) -> bytes:
    """The whole frames as server-sent events. Any other body is given back."""
    if not _opens_frame(data):
        return data
    return b"".join(SSE.write(("", b" ".join(text.splitlines())) for _, text, _ in _read(data)))


def edited_as_text(data: bytes, edit: Callable[[bytes], bytes]) -> bytes:
    """Edit any body. Frames that change are made anew, since they hold lengths and checksums.

    What is not a whole frame cannot be searched, so a cut or damaged one loses its content.
    """
    if (text := as_text_stream(data)) is data:
        return edit(data)
    events = list(_read(data))
    is_whole = events and events[-1][2] == len(data) and all(e[0] != DAMAGED for e in events)
    if (edited := edit(text)) == text and is_whole:
        return data
    return b"".join(_write((name, each) for name, each, _ in SSE.read(edited)))
