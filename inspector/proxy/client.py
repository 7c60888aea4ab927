"""The client's side of a connection: reads requests, and passes their bytes on as they come.

One request is under way at a time. A pipelined one waits until the reply before it has ended.
"""

import asyncio
import socket
import struct
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, cast

from inspector.dialects.endpoints import is_generation_path
from inspector.model.errors import MEGABYTE, InspectorError
from inspector.model.exchange import Failure, Headers, without
from inspector.proxy.admission import RefusedError, admit_to_proxy
from inspector.proxy.capture import HUNG_UP, Capture
from inspector.proxy.connecting import connect
from inspector.proxy.interceptors.chain import CutOffError, Flow, Passage
from inspector.proxy.interceptors.intercepted import HeldReply, send_flow
from inspector.proxy.origins import Origin, split_url
from inspector.proxy.proxy_variables import proxy_for
from inspector.proxy.request import Request
from inspector.proxy.server import KEEP_AWAY, Entrance, Server
from inspector.proxy.signing import is_signed, signed_again
from inspector.proxy.upstream import Upstream
from inspector.proxy.wire import HEAD_END, LONGEST_HEAD, error_reply, parse_head
lazy from inspector.proxy.interceptors.sockets import InterceptedSocket

_IDLE_SECONDS = 0.5
_RESET_SECONDS = 0.02
"""How long a closed socket on this machine may take to refuse a byte."""


class Client(asyncio.Protocol):
    """With no interceptor, a request's bytes go on in the call that brings them."""

    transport: asyncio.Transport

    def __init__(
        self,
        server: Server,
        entrance: Entrance,
        open_tunnel: Callable[[asyncio.Transport, Origin, bytes], None],
        connected: asyncio.Transport | None = None,
    ) -> None:
        """`connected` is a connection to the entrance's origin that is open already."""
        self._connected = connected
        self._server, self._entrance, self._open_tunnel = server, entrance, open_tunnel
        self._buffer = b""
        self._request: Request | None = None
        """The one whose body is being read."""
        self._upstream: Upstream | None = None
        self._held: asyncio.Task[None] | None = None
        """The interceptors' work on the request that is under way."""
        self._socket: InterceptedSocket | None = None
        self._opaque = self._close_after_held = self._sending_ended = False
        self._idle_since: float | None = None
        self._replying = False
        self._written_early = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._server.clients.add(self.transport)
        connected, origin = self._connected, self._entrance.origin
        if connected and origin and not connected.is_closing():
            self._upstream = Upstream(self, origin, None)
            connected.set_protocol(self._upstream)
            self._upstream.connection_made(connected)

    def write(self, data: bytes) -> None:
        if data and not self.transport.is_closing():
            self.transport.write(data[self._written_early :])
            self._replying, self._written_early = True, 0

    @property
    def _busy(self) -> bool:
        return bool(self._held or (self._upstream and self._upstream.expected))

    def data_received(self, data: bytes) -> None:
        try:
            while data:
                if self._opaque and self._upstream:
                    send = self._socket.from_client if self._socket else self._upstream.send_opaque
                    send(data)
                    return
                if self._request:
                    data = self._read_body(self._request, data)
                elif self._busy:
                    self._buffer, data = self._buffer + data, b""
                    if len(self._buffer) > MEGABYTE:
                        self.transport.pause_reading()
                else:
                    data = self._read_head(data)
        except (RefusedError, InspectorError, ValueError) as problem:
            self._refuse(getattr(problem, "status", 400), str(problem))

    def _read_head(self, data: bytes) -> bytes:
        data, self._buffer = (self._buffer + data).lstrip(b"\r\n"), b""
        if not (end := HEAD_END.search(data, 0, LONGEST_HEAD)):
            if data.startswith(b"\x16\x03"):
                raise ValueError("a client spoke TLS to the recorder; its URL starts with http://")
            if len(data) > LONGEST_HEAD:
                raise ValueError("the request's head is too long")
            self._buffer = data
            return b""
        head, rest = parse_head(data[: end.end()]), data[end.end() :]
        self._replying, self._idle_since = False, None
        if head.method == "CONNECT" and not self._entrance.tunnelled:
            admit_to_proxy(head, self._server.settings)
            self._open_tunnel(self.transport, split_url(f"https://{head.target}")[0], rest)
            return b""
        request = self._request = Request(head, self._entrance, self._server)
        self._server.saver.add(request.capture)
        if not request.chain:
            self._forward(request, head.headers, request.capture, self.write)
        elif head.fields.get("expect", "").lower() == "100-continue":
            self.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        return self._read_body(request, rest)

    def _read_body(self, request: Request, data: bytes) -> bytes:
        body, rest = request.framer.feed(data) if data and not request.framer.done else (b"", data)
        if body:
            request.pieces.append(body)
        if not request.chain:
            self._send_pieces(request)
        if request.framer.done:
            self._request = None
            if request.chain:
                self._hold(self._intercept(request), request.capture)
            else:
                request.capture.request_is_whole = True
                if request.refusal:
                    self._bad_gateway(request.capture, request.refusal)
        return rest

    def _send_pieces(self, request: Request) -> None:
        pieces, request.pieces = request.pieces, []
        if self._upstream and pieces:
            self._upstream.send(pieces)

    def _forward(
        self, request: Request, headers: Headers, capture: Capture, pass_on: Callable[[bytes], None]
    ) -> None:
        """Put the request's head before its pieces, and have an upstream wait for its reply."""
        upstream, origin = self._upstream, request.origin
        if upstream is None or upstream.origin != origin:
            if upstream:
                upstream.abandon()
            proxy = proxy_for(origin, self._server.settings.port)
            upstream = self._upstream = Upstream(self, origin, proxy)
            self._server.spawn(self._connect(upstream))
        self._server.note_going_out(origin)
        upstream.expect(capture, pass_on, request.redirect_rewriter)
        request.pieces.insert(0, request.upstream_head(headers, upstream.proxy))

    async def _connect(self, upstream: Upstream) -> None:
        failure = await connect(upstream, upstream.origin, upstream.proxy)
        if failure is None or upstream is not self._upstream or not (capture := upstream.expected):
            return
        self._upstream = None
        self._resume_reading()
        request = self._request
        if isinstance(capture, HeldReply):
            capture.end(failure)
        # An SDK that is still sending would see a reset instead of the explanation.
        elif request and "expect" not in request.head.fields:
            request.refusal = failure
        else:
            self._bad_gateway(capture, failure)

    def _bad_gateway(self, capture: Capture, failure: Failure) -> None:
        is_probe = capture.relevance == "likely" and capture.method != "POST"
        is_other = is_probe or capture.relevance in ("unrelated", "possible")
        if is_other and not is_generation_path(capture.url):
            # A program that waits for its own server to start expects an error, and no reply.
            if failure.kind == "tls":
                self._server.warn_once(f"{failure.detail}. {KEEP_AWAY}")
            capture.end(failure)
            self.upstream_lost(reset=True)
            return
        answer = error_reply(502, f"inspector (recorder): {failure.detail}", capture.url)
        capture.begin_response(answer.status, answer.headers)
        capture.add_response(answer.chunks[0][1])
        capture.end(failure)
        self.write(answer.closing())
        self.transport.close()

    def _refuse(self, status: int, reason: str) -> None:
        if status != 407:
            self._server.warn_once(reason)
        answer = error_reply(status, f"inspector (recorder): {reason}")
        challenge = (("proxy-authenticate", 'Basic realm="inspector"'),) if status == 407 else ()
        self.write(answer._replace(headers=answer.headers + challenge).closing())
        self.transport.close()

    def upstream_is_opaque(self) -> None:
        self._opaque = True
        self.reply_ended()

    def reply_ended(self) -> None:
        if self._buffer or self._sending_ended:
            asyncio.get_running_loop().call_soon(self._read_waiting)

    def _read_waiting(self) -> None:
        """Read what arrived while the connection was busy."""
        if self.transport.is_closing():
            return
        waiting, self._buffer = self._buffer, b""
        if len(waiting) > MEGABYTE:
            self._resume_reading()
        self.data_received(waiting)
        if self._sending_ended and not self._pass_end_on():
            self.transport.close()

    # Interceptors

    def _hold(self, work: Coroutine[Any, Any, None], capture: Capture) -> None:
        def release(task: asyncio.Task[None]) -> None:
            self._held = None
            failed = task.cancelled() or task.exception()
            if failed:
                capture.end(HUNG_UP)
            if failed and not task.cancelled():
                reason = f"an internal error stopped this request: {task.exception()!r}"
                if capture.status:
                    self._server.warn_once(reason)
                    self.transport.close()
                else:
                    self._refuse(502, reason)
            elif self._close_after_held:
                self.transport.close()
            else:
                self._read_waiting()

        self._held = self._server.spawn(work)
        self._held.add_done_callback(release)

    async def _intercept(self, request: Request) -> None:
        capture, passage = request.capture, Passage(request.chain, request.capture)
        flow = await passage.request()
        capture.request_is_whole = True
        if flow is None:
            flow = await self._go_upstream(request, passage)
        else:
            flow = await passage.reply(flow)
        if flow:
            is_whole = await send_flow(flow, capture, self.write)
            wants_close = request.head.fields.get("connection", "").lower() == "close"
            self._close_after_held |= wants_close or not is_whole
            if self._upstream and self._upstream.expected:
                # The rest of a reply that was replaced would hold up the client's next request.
                upstream, self._upstream = self._upstream, None
                upstream.abandon()

    async def _go_upstream(self, request: Request, passage: Passage) -> Flow | None:
        """The reply to send, unless the upstream's own bytes have gone to the client."""
        capture, self._close_after_held = request.capture, False
        headers = without(capture.request_headers, "expect")
        if passage.body is not None:
            request.pieces, headers = [passage.body], capture.headers_for(passage.body)
        if passage.body is not None and is_signed(headers):
            try:
                headers = await asyncio.to_thread(signed_again, capture.url, headers, passage.body)
            except InspectorError as problem:
                said = f"inspector (recorder): the edit needs a new signature; {problem}"
                return Flow.of(error_reply(400, said, capture.url), capture)
            self._server.warn_once("an edited request is signed with your own AWS credentials")
        socket_chain = [each for each in request.chain if each.takes_socket_turns]
        is_socket = request.head.is_websocket
        if not (socket_chain if is_socket else passage.readers):
            self._forward(request, headers, capture, self.write)
            self._send_pieces(request)
            return None
        held = HeldReply(capture)
        self._forward(request, headers, held, held.withhold)
        self._send_pieces(request)
        flow = original = await held.flow()
        if held.failure and held.failure.kind in ("connect", "tls"):
            self._bad_gateway(capture, held.failure)
            return None
        if held.status == 101 and self._upstream:
            self._socket = InterceptedSocket(self._server, socket_chain, capture, held)
            await self._socket.run(self.write, self._upstream.send)
            return None
        with suppress(CutOffError):
            flow = flow and await passage.reply(flow)
        if flow is original:
            await held.pass_on(capture, self.write)
            return None
        return flow

    # Flow control and closing

    def _resume_reading(self) -> None:
        if not self.transport.is_closing():
            self.transport.resume_reading()

    def pause_writing(self) -> None:
        if self._upstream and self._upstream.transport:
            self._upstream.transport.pause_reading()

    def resume_writing(self) -> None:
        transport = self._upstream and self._upstream.transport
        if transport and not transport.is_closing():
            transport.resume_reading()

    def eof_received(self) -> bool:
        """A client may close its sending half and still wait for its reply. TLS cannot."""
        if self._request or not self.transport.can_write_eof():
            return False
        self._sending_ended = True
        if self._busy and not self._replying:
            # Only a write shows whether it has hung up altogether. Every reply starts with this.
            self.write(b"H")
            self._written_early = 1
            asyncio.get_running_loop().call_later(_RESET_SECONDS, self._close_if_refused)
        return self._pass_end_on()

    def _pass_end_on(self) -> bool:
        """False if the client has nothing left to wait for."""
        if self._upstream and not (self._buffer or self._held) and (self._busy or self._opaque):
            self._upstream.end_sending()
        return self._busy or self._opaque

    def close_if_idle(self) -> None:
        """Between requests a client expects that, and connects again when it needs to."""
        is_unused = self._replying and not (
            self._busy or self._request or self._buffer or self._opaque
        )
        if not is_unused:
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
        elif time.monotonic() - self._idle_since > _IDLE_SECONDS:
            self.transport.close()

    def _close_if_refused(self) -> None:
        if not self.transport.is_closing():
            connection = self.transport.get_extra_info("socket")
            if connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                self.transport.abort()

    def upstream_lost(self, *, reset: bool) -> None:
        self._upstream = None
        if self._held:
            self._close_after_held = True
            return
        if reset and (connection := self.transport.get_extra_info("socket")):
            with suppress(OSError):
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._server.clients.discard(self.transport)
        if self._held:
            self._held.cancel()
        if self._request:
            self._request.capture.end(self._request.refusal or HUNG_UP)
        if upstream := self._upstream:
            self._upstream = None
            upstream.abandon()
