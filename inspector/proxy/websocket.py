"""Responses over WebSocket as turns: a `response.create` message, and the events that answer it."""

from collections import deque
from collections.abc import Callable

from wsproto import ConnectionType, events
from wsproto.connection import Connection
from wsproto.extensions import Extension, PerMessageDeflate

from inspector.model.errors import MAX_BODY_BYTES
from inspector.model.exchange import Failure, header
from inspector.model.jsontext import as_count, as_object, encode, try_loads
from inspector.proxy.capture import Capture

_CLOSING = ("response.completed", "response.incomplete", "response.failed", "error")


def _parser(kind: ConnectionType, negotiated: str) -> Connection:
    extensions: list[Extension] = []
    if PerMessageDeflate.name in negotiated:
        extensions.append(deflate := PerMessageDeflate())
        deflate.finalize(negotiated)
    return Connection(kind, extensions)


class WebSocketTurns:
    def __init__(self, socket: Capture, add: Callable[[Capture], None]) -> None:
        self._socket, self._add = socket, add
        negotiated = header(socket.response_headers, "sec-websocket-extensions")
        # Each parser plays the side that receives the frames.
        self._parsers = {
            True: _parser(ConnectionType.SERVER, negotiated),
            False: _parser(ConnectionType.CLIENT, negotiated),
        }
        self._texts = {True: "", False: ""}
        self._open: deque[tuple[float, Capture]] = deque()

    def advance(self, *, ended: bool) -> None:
        while self._socket.frames:
            time, from_client, data = self._socket.frames.popleft()
            parser = self._parsers[from_client]
            parser.receive_data(data)
            for event in parser.events():
                if isinstance(event, events.TextMessage):
                    self._texts[from_client] = (self._texts[from_client] + event.data)[
                        :MAX_BODY_BYTES
                    ]
                    if event.message_finished:
                        text, self._texts[from_client] = self._texts[from_client].encode(), ""
                        (self._request if from_client else self._event)(time, text)
        for began, turn in self._open if ended else ():
            turn.failure = self._socket.failure or Failure(
                "upstream-closed", "the WebSocket closed before the reply ended"
            )
            turn.duration = self._socket.now() - began

    def _request(self, time: float, text: bytes) -> None:
        socket = self._socket
        if as_object(try_loads(text)).get("type") == "response.create":
            turn = Capture("WS", socket.url, socket.request_headers)
            turn.started, turn.request, turn.request_is_whole = socket.started + time, [text], True
            self._open.append((time, turn))
            self._add(turn)

    def _event(self, time: float, text: bytes) -> None:
        if not self._open:
            return
        (began, turn), event = self._open[0], as_object(try_loads(text))
        if not turn.status:
            turn.response_headers = (("content-type", "text/event-stream"),)
            turn.status = (event.get("type") == "error" and as_count(event.get("status"))) or 200
        turn.chunks.append(
            (time - began, b"data: %s\n\n" % (encode(event) if b"\n" in text else text))
        )
        if event.get("type") in _CLOSING:
            turn.duration = time - began
            self._open.popleft()
