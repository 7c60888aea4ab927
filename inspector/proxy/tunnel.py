"""New connections and CONNECT tunnels: read as HTTP, decrypted first, or passed on unread."""

import asyncio
import socket
import ssl
from contextlib import suppress
from functools import partial

from inspector.model.errors import InspectorError
from inspector.model.exchange import Failure
from inspector.model.patterns import lazy_pattern
from inspector.proxy.client import Client
from inspector.proxy.connecting import connect
from inspector.proxy.messages import Notice
from inspector.proxy.origins import Origin
from inspector.proxy.pipe import Pipe
from inspector.proxy.proxy_variables import proxy_for
from inspector.proxy.scope import is_provider
from inspector.proxy.server import KEEP_AWAY, Entrance, Server
from inspector.proxy.tls import server_context
from inspector.proxy.wire import REQUEST_LINE, error_reply

_OPEN = b"HTTP/1.1 200 Connection established\r\n\r\n"
_TLS_HELLO = b"\x16"
_ONLY_HTTP2 = lazy_pattern(rb"\x00\x10\x00(\x05\x00\x03|\x0e\x00\x0c\x08grpc-exp)\x02h2")
"""The ALPN extension of a gRPC client, which could not talk to us."""
_HTTP_START = lazy_pattern(rb"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) ")
_OWN_NAMES = ("localhost", "127.0.0.1", "::1")
_PEEKED_BYTES = 4096
_REFUSAL_SECONDS = 0.03


async def _peek(connection: socket.socket) -> bytes:
    """The client's first bytes, which stay in the socket for whoever reads it next."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    with suppress(BlockingIOError):
        return connection.recv(_PEEKED_BYTES, socket.MSG_PEEK)
    loop.add_reader(connection.fileno(), readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(connection.fileno())
    return connection.recv(_PEEKED_BYTES, socket.MSG_PEEK)


async def _attach(
    protocol: asyncio.Protocol, connection: socket.socket, context: ssl.SSLContext | None = None
) -> None:
    loop = asyncio.get_running_loop()
    await loop.connect_accepted_socket(lambda: protocol, connection, ssl=context)


def _client(server: Server, entrance: Entrance, far: Pipe | None = None) -> Client:
    return Client(server, entrance, partial(_open_tunnel, server), far.transport if far else None)


async def serve(server: Server, connection: socket.socket, entrance: Entrance) -> None:
    """Read a connection to one of the recorder's own ports."""
    try:
        # Some SDKs turn any base URL into a wss:// one.
        secure = server.settings.accepts_tls and (await _peek(connection)).startswith(_TLS_HELLO)
        context = server_context(*_OWN_NAMES) if secure else None
        await _attach(_client(server, entrance), connection, context)
    except OSError, InspectorError:
        connection.close()


def _open_tunnel(
    server: Server, transport: asyncio.Transport, origin: Origin, early: bytes
) -> None:
    # The socket is taken from its transport, so that TLS can start after a look at the first bytes.
    connection = transport.get_extra_info("socket").dup()
    connection.setblocking(False)
    transport.abort()
    server.sockets.add(connection)
    server.spawn(_Tunnel(server, connection, origin, early).run())


class _Tunnel:
    """One CONNECT, until a `Client` or a `Pipe` has its socket. `early` came with its head."""

    def __init__(
        self, server: Server, connection: socket.socket, origin: Origin, early: bytes
    ) -> None:
        self._server, self._connection, self._early = server, connection, early
        self._origin = origin._replace(scheme="http") if origin.port == 80 else origin
        self._loop = asyncio.get_running_loop()
        self._answered = False

    async def run(self) -> None:
        server = self._server
        try:
            if not (entrance := server.entrance_for(self._origin)).tunnelled:
                await self._answer(_OPEN)
                await serve(server, self._connection, entrance)
            elif self._is_read():
                await self._read()
            else:
                await self._pass_on()
        except OSError, ValueError, InspectorError:
            self._connection.close()

    @property
    def _must_read(self) -> bool:
        """Passed on unread, its requests could reach a provider that the user has ruled out."""
        settings, known = self._server.settings, self._server.scope.is_known(self._origin)
        diverted = settings.replay or settings.upstream or settings.upstreams
        return settings.offline or bool(known and diverted)

    def _is_read(self) -> bool:
        server = self._server
        if not server.settings.intercept and not server.settings.offline:
            return False
        if server.distrusted[self._origin] and not self._must_read:
            server.distrusted[self._origin] -= 1
            return False
        return self._must_read or server.scope.is_known(self._origin)

    async def _answer(self, data: bytes) -> None:
        if not self._answered:
            self._answered = True
            await self._loop.sock_sendall(self._connection, data)

    async def _connect(self, far: Pipe, *, raw: bool) -> Failure | None:
        proxy = proxy_for(self._origin, self._server.settings.port)
        return await connect(far, self._origin, proxy, raw=raw)

    async def _read(self) -> None:
        await self._answer(_OPEN)
        first = self._early or await _peek(self._connection)
        if not first:
            self._connection.close()
        elif _HTTP_START.match(first):
            entrance = Entrance(self._origin._replace(scheme="http"), tunnelled=True)
            client = _client(self._server, entrance)
            await _attach(client, self._connection)
            client.data_received(self._early)
        elif first.startswith(_TLS_HELLO) and (self._must_read or not _ONLY_HTTP2.search(first)):
            await self._decrypt()
        else:
            if first.startswith(_TLS_HELLO):
                self._server.warn_once(f"gRPC to {self._origin.authority} went by unread; use REST")
            await self._pass_on()

    async def _probe(self) -> tuple[Pipe | None, str]:
        """A connection for the client's requests, or why only the client itself can make one."""
        far, started, origin = Pipe(), self._loop.time(), self._origin
        if failure := await self._connect(far, raw=False):
            # The client may trust, by a setting in its code, a certificate that we do not.
            advice = f"{failure.detail}. Name its CA in SSL_CERT_FILE to record it"
            return None, advice if failure.kind == "tls" else ""
        if origin not in self._server.accepts_us:
            # In TLS 1.3 a server that wants a client's certificate says so after the handshake.
            await asyncio.sleep(max(self._loop.time() - started, _REFUSAL_SECONDS))
            if far.transport.is_closing():
                return None, f"{origin} seems to want a client's certificate, so it is not read"
            self._server.accepts_us.add(origin)
        return far, ""

    async def _decrypt(self) -> None:
        origin = self._origin = self._origin._replace(scheme="https")
        server, far = self._server, None
        if not (self._must_read or is_provider(origin)):
            far, refusal = await self._probe()
            if refusal:
                server.warn_once(refusal)
                await self._pass_on()
                return
        client = _client(server, Entrance(origin, tunnelled=True), far)
        try:
            await _attach(client, self._connection, server_context(origin.host))
        except OSError as problem:
            if far:
                far.transport.close()
            if isinstance(problem, ssl.SSLError):
                server.distrusted[origin] += 1
            server.warn_once(
                f"a client refused the recorder's certificate for {origin.host}. Point its CA "
                f"setting at the file in SSL_CERT_FILE. {KEEP_AWAY}"
            )

    async def _pass_on(self) -> None:
        near, far = Pipe(), Pipe()
        self._server.note_going_out(self._origin)
        if failure := await self._connect(far, raw=True):
            reply = error_reply(502, f"inspector (recorder): {failure.detail}")
            await self._answer(reply.closing())
            self._connection.close()
            return
        near.divert = partial(self._divert, near, far)
        if self._early:
            near.data_received(self._early)
        try:
            await self._answer(_OPEN)
            await _attach(near, self._connection)
        except OSError:
            far.transport.close()
            raise
        near.join(far)

    def _divert(self, near: Pipe, far: Pipe, first: bytes) -> bool:
        """Node and WebSocket clients send plain HTTP through a tunnel too."""
        server, origin = self._server, self._origin._replace(scheme="http")
        if first.startswith(_TLS_HELLO) and not server.scope.is_known(self._origin):
            server.tell_once(Notice("unread", self._origin.authority))
        if not (REQUEST_LINE.match(first) and _HTTP_START.match(first)):
            return False
        client = _client(server, Entrance(origin, tunnelled=True), far)
        near.other = far.other = None
        near.transport.set_protocol(client)
        client.connection_made(near.transport)
        client.data_received(first)
        return True
