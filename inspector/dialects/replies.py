"""A reply's bytes, plain or streamed, read into the canonical model and written back."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.dialects.base import Dialect, Folded
from inspector.dialects.errors import error_words, read_error
from inspector.dialects.streams import codec_of
from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.dialects.streams.codec import DAMAGED, StreamCodec
from inspector.dialects.streams.sse import DONE, SSE, plain_objects
from inspector.model.canonical import ProviderError, Reply
from inspector.model.errors import MAX_EVENT_BYTES, MEGABYTE, InspectorError
from inspector.model.finding import Fault, unreadable
from inspector.model.jsontext import Json, Object, as_object, encode, loads, loads_each, try_loads

_ERROR_PAGE_BYTES = 2_400
"""More than is ever shown, so that a secret that is cut in half here stays out of sight."""


def read_reply(dialect: Dialect, status: int, data: bytes) -> tuple[Reply, Json]:
    """The reply, and the body that its pointers refer to."""
    body: Json
    if codec := codec_of(data, dialect.codecs):
        folded = _fold(dialect, codec, data)
        body = folded.body
        reply = dialect.read_reply(body)
        reply.streamed, reply.complete = True, folded.complete
        reply.faults += tuple(folded.faults)
    else:
        reply, body = _read_plain(dialect, status, data)
    fields = as_object(body)
    reply.error = reply.error or read_error(fields)
    if status >= 300 and not reply.error:
        said = error_words(fields)
        page = data[:_ERROR_PAGE_BYTES].decode(errors="replace").strip()
        reply.error = ProviderError(
            said or page, pointer="/message" if fields.get("message") else ""
        )
    return reply, body


def _read_plain(dialect: Dialect, status: int, data: bytes) -> tuple[Reply, Json]:
    try:
        body = loads(data)
    except ValueError as problem:
        fault = unreadable(f"the reply is not JSON: {problem}")
        reply = Reply(faults=(fault,) if data and status < 300 else ())
        return reply, data.decode(errors="replace")
    return dialect.read_reply(as_object(body)), body


class _Events(NamedTuple):
    objects: list[Object]
    is_done: bool
    faults: Sequence[Fault] = ()
    error: Json = None
    """From an event that only its name marks as an error."""


def _fold(dialect: Dialect, codec: StreamCodec, data: bytes) -> Folded:
    events, done, faults, error = _plain_events(codec, data) or _any_events(codec, data)
    for event in events:
        if event.get("error") or event.get("type") == "error":
            error = event.get("error") or event
    folded = dialect.fold(events)
    if error:
        folded.body["error"] = error
    return Folded(folded.body, folded.complete or done or bool(error), [*faults, *folded.faults])


def _plain_events(codec: StreamCodec, data: bytes) -> _Events | None:
    """Nearly every stream is such that all its events can be parsed in one go."""
    plain = plain_objects(data) if codec is SSE and len(data) <= MAX_EVENT_BYTES else None
    objects = plain and loads_each(plain[0])
    return _Events(objects, plain[1]) if plain and objects else None


def _any_events(codec: StreamCodec, data: bytes) -> _Events:
    events: list[Object] = []
    faults: list[Fault] = []
    error: Json = None
    done = False
    for number, (name, text, end) in enumerate(codec.read(data), 1):
        try:
            if name == DAMAGED:
                raise ValueError(text.decode())
            if len(text) > MAX_EVENT_BYTES:
                raise ValueError(f"it is over the limit of {MAX_EVENT_BYTES // MEGABYTE} MiB")
            event = loads(text)
        except ValueError as problem:
            done = done or text.endswith(DONE)
            # Some servers leave out the blank line between events.
            lines = text.split(b"\n") if b"\n" in text else []
            run_together = [found for line in lines if type(found := try_loads(line)) is dict]
            events += run_together
            is_framed = codec is AWS_FRAMES or data.endswith((b"\n\n", b"\n\r\n"))
            cut_off = end == len(data) and not is_framed
            if text and not (done or run_together or cut_off or faults):
                faults.append(unreadable(f"event {number} of the stream is unreadable: {problem}"))
            continue
        if type(event) is dict:
            events.append(event)
            if name == "error":
                error = event.get("error") or event
    return _Events(events, done, faults, error)


def write_stream(dialect: Dialect, body: Object, codec: StreamCodec | None = None) -> list[bytes]:
    """A reply body as the chunks of a stream, by default in the dialect's usual framing."""
    try:
        events = dialect.unfold(body)
    except LookupError, TypeError, AttributeError:
        raise InspectorError(f"it is not a reply that {dialect.label} could stream") from None
    encoded = ((name, data if type(data) is bytes else encode(data)) for name, data in events)
    return (codec or dialect.codecs[0]).write(encoded)
