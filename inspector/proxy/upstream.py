"""The upstream side of a connection. Bytes go to the client first, and are looked at after."""

import asyncio
import socket
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import httptools

from inspector.model.exchange import Failure
from inspector.proxy.capture import Capture
from inspector.proxy.routes import Origin

if TYPE_CHECKING:
    from inspector.proxy.client import Client

_KEEPALIVE_SECONDS = 60


class Upstream(asyncio.Protocol):
    def __init__(self, client: "Client", origin: Origin, *, raw: bool = False) -> None:
        self.origin = origin
        self.transport: asyncio.Transport | None = None
        self.expected: deque[Capture] = deque()
        """The exchanges whose replies are due, in order."""
        self.socket: Capture | None = None
        """The exchange that upgraded this connection to a WebSocket."""
        self.withheld: list[bytes] | None = None
        """The reply's bytes, while a breakpoint may want them."""
        self.unsent: list[bytes] = []
        self._client: Client | None = client
        self._raw = raw
        self._headers: list[tuple[str, str]] = []
        self._body: list[bytes] = []
        self._ends_at_close = self._restart = False
        self.on_body = self._body.append
        self._parser = self._new_parser()

    def _new_parser(self) -> httptools.HttpResponseParser:
        parser = httptools.HttpResponseParser(self)
        parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_chunked_length=True, lenient_optional_cr_before_lf=True
        )
        return parser

    def send(self, pieces: list[bytes]) -> None:
        if self.transport is None:
            self.unsent += pieces
        elif not self.transport.is_closing():
            self.transport.writelines(pieces)

    def abandon(self, failure: Failure | None = None) -> None:
        """The client has gone, or turns to another origin."""
        self._client = None
        self._end_all(failure)
        if self.transport:
            self.transport.close()

    def _end_all(self, failure: Failure | None) -> None:
        while self.expected:
            capture = self.expected.popleft()
            capture.reply_is_held = False
            capture.end(failure)
        if self.socket:
            self.socket.end()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if self._client is None:
            transport.close()
            return
        # Routers drop a connection that is silent for minutes, as a slow model's may be.
        with suppress(OSError):
            connection = transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if hasattr(socket, "TCP_KEEPIDLE"):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_SECONDS)
        self._client.upstream_connected()
        unsent, self.unsent = self.unsent, []
        self.send(unsent)

    def data_received(self, data: bytes) -> None:
        if self._client is None:
            return
        if self.withheld is None:
            self._client.write(data)
        else:
            self.withheld.append(data)
        if self._raw:
            if self.socket:
                self.socket.frames.append((self.socket.now(), False, data))
            return
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if self.socket:
                self.socket.frames.append((self.socket.now(), False, data[upgrade.args[0] :]))
        except httptools.HttpParserError as problem:
            # The client may understand more than we do, so the bytes go on passing.
            self._raw = True
            self._end_all(Failure("undecodable", f"the reply is not valid HTTP: {problem}"))
            self._client.upstream_is_opaque()
        if self._body:
            self._keep_body()
        if self._restart:
            self._parser, self._restart = self._new_parser(), False

    def _keep_body(self) -> None:
        if self.expected:
            self.expected[0].add_response(b"".join(self._body))
        self._body.clear()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.decode("latin-1"), value.decode("latin-1")))

    def on_headers_complete(self) -> None:
        headers, self._headers = tuple(self._headers), []
        status = self._parser.get_status_code()
        if not self.expected or (status < 200 and status != 101):
            return
        capture = self.expected[0]
        capture.response_headers, capture.status = headers, status
        self._ends_at_close = not any(
            name.lower() in ("content-length", "transfer-encoding") for name, _ in headers
        )
        if status == 101 and self._client:
            self.socket, self._raw = self.expected.popleft(), True
            self._client.upstream_is_opaque()
        elif capture.method == "HEAD":
            self._restart = True
            self.on_message_complete()

    def on_message_complete(self) -> None:
        self._headers.clear()
        if self.expected and self.expected[0].status:
            if self._body:
                self._keep_body()
            capture, self._ends_at_close = self.expected.popleft(), False
            if self.withheld is not None and self._client:
                withheld, self.withheld = self.withheld, None
                self._client.hold_reply(capture, withheld)
            else:
                capture.end()

    def pause_writing(self) -> None:
        if self._client:
            self._client.transport.pause_reading()

    def resume_writing(self) -> None:
        if self._client and not self._client.transport.is_closing():
            self._client.transport.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        if exc is None and self._ends_at_close:
            self.on_message_complete()
        how = "reset" if exc else "closed"
        when = (
            "in the middle of its reply"
            if self.expected and self.expected[0].status
            else "before it replied"
        )
        self._end_all(Failure("upstream-closed", f"{self.origin} {how} the connection {when}"))
        if self._client:
            self._client.write(b"".join(self.withheld or ()))
            self._client.upstream_lost(reset=exc is not None)
