"""The upstream side of a connection. Bytes go to the client first, and are looked at after."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, cast
from urllib.parse import SplitResult

import httptools

from inspector.model.exchange import Failure
from inspector.model.patterns import lazy_pattern
from inspector.proxy.capture import HUNG_UP, Capture
from inspector.proxy.origins import Origin
from inspector.proxy.wire import HEAD_END, LONGEST_HEAD

_KEEPALIVE_SECONDS = 60
_REDIRECT = lazy_pattern(rb"HTTP/1\.[01] 3")


class Downstream(Protocol):
    """The client's connection, as its upstream sees it."""

    transport: asyncio.Transport

    def write(self, data: bytes) -> None: ...
    def reply_ended(self) -> None: ...
    def upstream_is_opaque(self) -> None: ...
    def upstream_lost(self, *, reset: bool) -> None: ...


class Upstream(asyncio.Protocol):
    """One connection to an origin, for one client. It parses replies only to note them down."""

    def __init__(self, client: Downstream, origin: Origin, proxy: SplitResult | None) -> None:
        self.origin, self.proxy = origin, proxy
        self.transport: asyncio.Transport | None = None
        self.expected: Capture | None = None
        """The exchange whose reply is due."""
        self._client: Downstream | None = client
        self._socket: Capture | None = None
        """The exchange that upgraded this connection to a WebSocket."""
        self._pass_on: Callable[[bytes], None] = client.write
        """Where the reply's bytes go."""
        self._rewrite_redirect: Callable[[bytes], bytes] | None = None
        self._redirect = b""
        self._unsent: list[bytes] = []
        self._headers: list[tuple[str, str]] = []
        self._body: list[bytes] = []
        self._opaque = self._ends_at_close = self._restart = self._sending_ended = False
        self.on_body = self._body.append
        self._parser = self._new_parser()

    def _new_parser(self) -> httptools.HttpResponseParser:
        parser = httptools.HttpResponseParser(self)
        parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_chunked_length=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        return parser

    def expect(
        self,
        capture: Capture,
        pass_on: Callable[[bytes], None],
        rewrite_redirect: Callable[[bytes], bytes] | None,
    ) -> None:
        self.expected, self._pass_on, self._rewrite_redirect = capture, pass_on, rewrite_redirect

    def send(self, pieces: list[bytes]) -> None:
        if self.transport is None:
            self._unsent += pieces
        elif not self.transport.is_closing():
            self.transport.writelines(pieces)

    def send_opaque(self, data: bytes) -> None:
        self.send([data])
        if self._socket:
            self._socket.add_frames(data, from_client=True)

    def end_sending(self) -> None:
        self._sending_ended = True
        if self.transport and not self.transport.is_closing() and self.transport.can_write_eof():
            self.transport.write_eof()

    def abandon(self) -> None:
        """The client has gone, or turns to another origin."""
        self._client = None
        self._end(HUNG_UP)
        if self.transport:
            self.transport.close()

    def _end(self, failure: Failure) -> None:
        if capture := self.expected:
            self.expected = None
            capture.end(failure)
        if self._socket:
            self._socket.end()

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
        unsent, self._unsent = self._unsent, []
        if unsent:
            self.send(unsent)
        if self._sending_ended:
            self.end_sending()

    def data_received(self, data: bytes) -> None:
        if self._client is None:
            return
        passed = data
        if self._rewrite_redirect and (self._redirect or _REDIRECT.match(data)):
            data, self._redirect = self._redirect + data, b""
            if not (end := HEAD_END.search(data)) and len(data) < LONGEST_HEAD:
                self._redirect = data
                return
            length = end.end() if end else 0
            passed = self._rewrite_redirect(data[:length]) + data[length:]
        self._pass_on(passed)
        if not self._opaque:
            self._parse(data, self._client)
        elif self._socket:
            self._socket.add_frames(data, from_client=False)

    def _parse(self, data: bytes, client: Downstream) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if self._socket:
                self._socket.add_frames(data[upgrade.args[0] :], from_client=False)
        except httptools.HttpParserError as problem:
            # The client may understand more than we do, so the bytes go on passing.
            self._opaque = True
            self._pass_on = client.write
            self._end(Failure("undecodable", f"the reply is not valid HTTP: {problem}"))
            client.upstream_is_opaque()
        if self._body:
            self._keep_body()
        if self._restart:
            self._parser, self._restart = self._new_parser(), False

    def _keep_body(self) -> None:
        if self.expected:
            self.expected.add_response(b"".join(self._body))
        self._body.clear()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.decode("latin-1"), value.decode("latin-1")))

    def on_headers_complete(self) -> None:
        headers, self._headers = tuple(self._headers), []
        status, capture = self._parser.get_status_code(), self.expected
        if capture is None or (status < 200 and status != 101):
            return
        capture.begin_response(status, headers)
        self._rewrite_redirect = None
        names = (name.lower() for name, _ in headers)
        self._ends_at_close = {"content-length", "transfer-encoding"}.isdisjoint(names)
        if status == 101 and self._client:
            self._socket, self.expected, self._opaque = capture, None, True
            self._client.upstream_is_opaque()
        elif capture.method == "HEAD":
            self._restart = True
            self.on_message_complete()

    def on_message_complete(self) -> None:
        self._headers.clear()
        if not (self._client and (capture := self.expected) and capture.status):
            return
        if self._body:
            self._keep_body()
        self.expected, self._ends_at_close = None, False
        capture.end()
        self._client.reply_ended()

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
        began = self.expected and self.expected.status
        when = "in the middle of its reply" if began else "before it replied"
        closed = Failure("upstream-closed", f"{self.origin} {how} the connection {when}")
        self._end(HUNG_UP if self._sending_ended else closed)
        if self._client:
            self._client.upstream_lost(reset=exc is not None)
