"""The messages of a WebSocket as turns: one that opens a turn, and the events that answer it."""

from typing import NamedTuple

from inspector.dialects import DIALECTS
from inspector.dialects.base import SocketTurns
from inspector.dialects.streams.sse import SSE
from inspector.model.exchange import Failure
from inspector.model.jsontext import as_count, as_object, encode, try_loads

EVENT_HEADERS = (("content-type", SSE.content_type),)
CLOSED_EARLY = Failure("upstream-closed", "the WebSocket closed before the reply ended")


def protocol_opened_by(text: bytes) -> SocketTurns | None:
    """None if a client's message opens no turn."""
    kind = as_object(try_loads(text)).get("type")
    protocols = (dialect.socket_turns for dialect in DIALECTS.values())
    return next((each for each in protocols if each and each.opening == kind), None)


class SocketEvent(NamedTuple):
    """A server's message, as a part of its turn's reply."""

    status: int
    """The turn's, if this is its first."""
    chunk: bytes
    is_last: bool

    @classmethod
    def of(cls, text: bytes, protocol: SocketTurns) -> SocketEvent:
        event = as_object(try_loads(text))
        status = (event.get("type") == "error" and as_count(event.get("status"))) or 200
        [chunk] = SSE.write([("", encode(event) if b"\n" in text else text)])
        return cls(status, chunk, event.get("type") in protocol.closing)
