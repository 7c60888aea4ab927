"""The client's side of a connection: reads requests, and passes their bytes on as they come."""

import asyncio
import socket
import struct
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, cast

from inspector.model.errors import InspectorError
from inspector.model.exchange import Failure, Headers, without
from inspector.proxy.capture import Capture
from inspector.proxy.dial import dial, proxy_credentials, proxy_for
from inspector.proxy.framing import BodyFramer
from inspector.proxy.gate import Gate
from inspector.proxy.guard import RefusedError, admit
from inspector.proxy.routes import Origin, split_url
from inspector.proxy.server import Server
from inspector.proxy.tls import server_context
from inspector.proxy.upstream import Upstream
from inspector.proxy.wire import LONGEST_HEAD, Answer, Head, error_answer, parse_head, write_head

_TUNNEL_OPEN = b"HTTP/1.1 200 Connection established\r\n\r\n"
_FOR_THE_PROXY = ("host", "proxy-authorization", "proxy-connection")
_HUNG_UP = Failure("client-closed", "the client hung up before the reply ended")
_NO_ROUTE = (
    "cannot tell which provider this is for; use the base URLs that it printed, or --upstream"
)


class _Request:
    """The request whose body is being read."""

    def __init__(self, head: Head, origin: Origin, path: str, gate: Gate | None) -> None:
        self.head, self.origin, self.path, self.gate = head, origin, path, gate
        self.capture = Capture(head.method, f"{origin}{path}", head.headers)
        self.framer = BodyFramer(head, self.capture)
        self.pieces: list[bytes] = []
        self.refusal: Failure | None = None


class Client(asyncio.Protocol):
    transport: asyncio.Transport
    _gate: Gate

    def __init__(self, server: Server, inside: Origin | None = None) -> None:
        self._server = server
        self._inside = inside
        """The origin of the decrypted tunnel that this connection is."""
        self._buffer = b""
        self._request: _Request | None = None
        self._upstream: Upstream | None = None
        self._held: asyncio.Task[None] | None = None
        self._opaque = self._tunnelling = self._connected = self._close_after_held = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport, self._connected = cast(asyncio.Transport, transport), True
        self._server.clients.add(self.transport)

    def write(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)

    def data_received(self, data: bytes) -> None:
        if self._opaque and (upstream := self._upstream):
            upstream.send([data])
            if upstream.socket:
                upstream.socket.frames.append((upstream.socket.now(), True, data))
            return
        try:
            while data:
                if self._request:
                    data = self._read_body(self._request, data)
                elif self._held or not self._connected:
                    self._buffer, data = self._buffer + data, b""
                else:
                    data = self._read_head(data)
        except (RefusedError, InspectorError, ValueError) as problem:
            self._refuse(getattr(problem, "status", 400), str(problem))

    def _read_head(self, data: bytes) -> bytes:
        data, self._buffer = self._buffer + data, b""
        end = data.find(b"\r\n\r\n", 0, LONGEST_HEAD)
        if end < 0:
            if data.startswith(b"\x16\x03"):
                raise ValueError("a client spoke TLS to the recorder; its URL starts with http://")
            if len(data) > LONGEST_HEAD:
                raise ValueError("the request's head is too long")
            self._buffer = data
            return b""
        head, rest = parse_head(data[:end]), data[end + 4 :]
        target = head.target if self._inside else admit(head, self._server.settings)
        if head.method == "CONNECT":
            self._open_tunnel(split_url(f"https://{target}")[0], rest)
            return b""
        request = self._request = _Request(head, *self._route(head, target), self._server.gate)
        self._server.saver.add(request.capture)
        if request.gate is None:
            self._expect_reply(request)
            request.pieces.append(self._upstream_head(request, head.headers))
        elif head.fields.get("expect", "").lower() == "100-continue":
            self.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        return self._read_body(request, rest)

    def _route(self, head: Head, target: str) -> tuple[Origin, str]:
        routes = self._server.routes
        if self._inside:
            return routes.proxied(self._inside, target)
        if not target.startswith("/"):
            return routes.proxied(*split_url(target))
        if route := routes.direct(target, head.headers):
            return route
        if (replay := self._server.settings.replay) and not replay.live:
            return Origin("http", "localhost", 80), target
        raise RefusedError(502, f"{head.method} {target.partition('?')[0][:80]}: {_NO_ROUTE}")

    def _read_body(self, request: _Request, data: bytes) -> bytes:
        body, rest = request.framer.feed(data) if data and not request.framer.done else (b"", data)
        if body:
            request.pieces.append(body)
        if request.gate is None:
            pieces, request.pieces = request.pieces, []
            if self._upstream and pieces:
                self._upstream.send(pieces)
        if request.framer.done:
            self._request = None
            if request.gate:
                self._hold(self._pass_gate(request, request.gate), request.capture)
            else:
                request.capture.request_is_whole = True
                if request.refusal:
                    self._bad_gateway(request.capture, request.refusal)
        return rest

    def _upstream_head(self, request: _Request, headers: Headers) -> bytes:
        origin, path, head = request.origin, request.path, request.head
        headers = (("Host", origin.authority), *without(headers, *_FOR_THE_PROXY))
        if origin.credentials:
            headers = (*without(headers, "authorization"), ("Authorization", origin.credentials))
        if head.fields.get("upgrade", "websocket").lower() != "websocket":
            headers = without(headers, "upgrade", "http2-settings", "connection")
        if origin.scheme == "http" and (proxy := proxy_for(origin, self._server.settings.port)):
            path, headers = f"{origin}{path}", headers + proxy_credentials(proxy)
        return write_head(f"{head.method} {path} {head.version}", headers)

    def _expect_reply(self, request: _Request) -> Upstream:
        upstream = self._upstream
        if upstream is None or upstream.origin != request.origin:
            if upstream:
                upstream.abandon(_HUNG_UP)
            upstream = self._upstream = Upstream(self, request.origin)
            self._server.spawn(self._connect(upstream))
        upstream.expected.append(request.capture)
        return upstream

    async def _connect(self, upstream: Upstream) -> None:
        proxy = proxy_for(upstream.origin, self._server.settings.port)
        failure = await dial(upstream, upstream.origin, proxy, raw=self._tunnelling)
        if failure is None or upstream is not self._upstream:
            return
        self._upstream = None
        if self._tunnelling:
            self._refuse(502, failure.detail)
        for capture in upstream.expected:
            capture.reply_is_held = False
            request = self._request
            # An SDK that is still sending would see a reset instead of the explanation.
            if request and request.capture is capture and "expect" not in request.head.fields:
                request.refusal = failure
            else:
                self._bad_gateway(capture, failure)

    def _bad_gateway(self, capture: Capture, failure: Failure) -> None:
        answer = error_answer(502, f"inspector (recorder): {failure.detail}", capture.url)
        capture.status, capture.response_headers = answer.status, answer.headers
        capture.add_response(answer.chunks[0][1])
        capture.end(failure)
        self._say_and_close(answer)

    def _refuse(self, status: int, reason: str) -> None:
        if status != 407:
            self._server.warn_once(reason)
        answer = error_answer(status, f"inspector (recorder): {reason}")
        challenge = (("proxy-authenticate", 'Basic realm="inspector"'),) if status == 407 else ()
        self._say_and_close(answer._replace(headers=answer.headers + challenge))

    def _say_and_close(self, answer: Answer) -> None:
        self.write(answer.head()[:-2] + b"connection: close\r\n\r\n" + answer.chunks[0][1])
        self.transport.close()

    # Tunnels

    def _open_tunnel(self, origin: Origin, early: bytes) -> None:
        if self._server.routes.decrypts(origin.host):
            self.transport.pause_reading()
            self._server.spawn(self._decrypt(origin))
            return
        if self._server.settings.replay:
            self._server.warn_once(
                f"a connection to {origin.host} went out for real, since it is no provider's"
            )
        self._opaque = self._tunnelling = True
        self._upstream = Upstream(self, origin, raw=True)
        self._upstream.send([early])
        self._server.spawn(self._connect(self._upstream))

    async def _decrypt(self, origin: Origin) -> None:
        inner = Client(self._server, origin)
        self._server.clients.discard(self.transport)
        try:
            context = server_context(origin.host)
            self.write(_TUNNEL_OPEN)
            secured = await asyncio.get_running_loop().start_tls(
                self.transport, inner, context, server_side=True
            )
        except (OSError, ValueError, InspectorError):
            secured = None
        if secured is None:
            self.transport.close()
            self._server.warn_once(refused_certificate(origin.host))
            return
        inner.connection_made(secured)
        inner.resume()

    def upstream_connected(self) -> None:
        if self._tunnelling:
            self.write(_TUNNEL_OPEN)

    def upstream_is_opaque(self) -> None:
        self._opaque = True

    # Replay and breakpoints

    def resume(self) -> None:
        """Read what arrived while the connection was busy."""
        waiting, self._buffer = self._buffer, b""
        self.data_received(waiting)

    def _hold(self, work: Coroutine[Any, Any, None], capture: Capture) -> None:
        def release(task: asyncio.Task[None]) -> None:
            self._held = None
            failed = task.cancelled() or task.exception()
            if failed:
                capture.reply_is_held = False
                capture.end(_HUNG_UP)
            if failed and not task.cancelled():
                self._refuse(502, f"an internal error stopped this request: {task.exception()!r}")
            elif self._close_after_held:
                self.transport.close()
            else:
                self.resume()

        self._held = self._server.spawn(work)
        self._held.add_done_callback(release)

    async def _pass_gate(self, request: _Request, gate: Gate) -> None:
        capture, headers = request.capture, without(request.head.headers, "expect")
        verdict = await gate.request(capture)
        if isinstance(verdict, bytes):
            headers = without(headers, "content-length", "transfer-encoding", "content-encoding")
            headers = capture.request_headers = (*headers, ("Content-Length", str(len(verdict))))
            capture.request, request.pieces = [verdict], [verdict]
        capture.request_is_whole = True
        if isinstance(verdict, Answer):
            await self._answer(capture, verdict)
            self._close_after_held |= request.head.fields.get("connection", "").lower() == "close"
            return
        self._close_after_held, self._gate = False, gate
        upstream = self._expect_reply(request)
        upstream.withheld = [] if capture.reply_is_held else None
        upstream.send([self._upstream_head(request, headers), *request.pieces])

    def hold_reply(self, capture: Capture, withheld: list[bytes]) -> None:
        async def decide() -> None:
            if answer := await self._gate.reply(capture):
                capture.chunks.clear()
                await self._answer(capture, answer)
            else:
                self.write(b"".join(withheld))
                capture.end()
            capture.reply_is_held = False

        self._hold(decide(), capture)

    async def _answer(self, capture: Capture, answer: Answer) -> None:
        capture.response_headers, capture.status = answer.headers, answer.status
        chunked = answer.streamed or answer.cut
        pieces = [answer.head()] if answer.status else []
        for due, data in answer.chunks if capture.method != "HEAD" else ():
            if due > capture.now():
                self.write(b"".join(pieces))
                pieces.clear()
                await asyncio.sleep(due - capture.now())
            pieces.append(b"%x\r\n%s\r\n" % (len(data), data) if chunked else data)
            capture.add_response(data)
        self.write(b"".join((*pieces, b"0\r\n\r\n" if chunked and not answer.cut else b"")))
        capture.end(
            Failure("upstream-closed", "the recorded reply is cut off here") if answer.cut else None
        )
        self._close_after_held |= answer.cut

    # Flow control and closing

    def pause_writing(self) -> None:
        if self._upstream and self._upstream.transport:
            self._upstream.transport.pause_reading()

    def resume_writing(self) -> None:
        if (
            self._upstream
            and (transport := self._upstream.transport)
            and not transport.is_closing()
        ):
            transport.resume_reading()

    def eof_received(self) -> bool:
        """A tunnel stays half open, as a direct connection would."""
        transport = self._upstream and self._upstream.transport
        if self._tunnelling and transport and not transport.is_closing():
            transport.write_eof()
            return True
        return False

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
        if self._connected:
            self._server.clients.discard(self.transport)
        if self._held:
            self._held.cancel()
        if self._request:
            self._request.capture.end(self._request.refusal or _HUNG_UP)
        if upstream := self._upstream:
            self._upstream = None
            upstream.abandon(_HUNG_UP)


def refused_certificate(host: str) -> str:
    return (
        f"a client refused the recorder's certificate for {host}. Point its CA setting at the file "
        "in SSL_CERT_FILE, or record with --via base-url"
    )
