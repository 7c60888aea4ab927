"""Opens the recorder's ports and accepts clients, within the limit on open files.

A forwarded connection takes two descriptors where the client alone takes one. Near the limit, a
further forwarding process accepts from the same ports, and sends what it records to this one.
"""

import asyncio
import errno
import os
import socket
import sys
from contextlib import suppress
lazy import resource

from msgspec.structs import replace

from inspector.model.errors import InspectorError
from inspector.proxy.client import Client
from inspector.proxy.messages import Notice, Report, SavedReply, SavedRequest, Settings
from inspector.proxy.origins import split_url
from inspector.proxy.recorder import Recorder
from inspector.proxy.server import Entrance, Server
from inspector.proxy.tunnel import serve

_BACKLOG = 4096
_SPARE_FILES = 64
_FULL_SECONDS = 0.02
_OWN_PORT = ""
"""In place of a relayed origin."""


def _most_open_files() -> int:
    """Raises this process's limit as far as it may."""
    if sys.platform == "win32":
        return 1 << 16
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (hard, 10_240):  # macOS reports no hard limit, but refuses more than this.
        with suppress(ValueError, OSError):
            if wanted > soft:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                return wanted
    return soft if soft > 0 else 1 << 16


def _listening_socket(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as problem:
        if problem.errno == errno.EADDRINUSE:
            raise InspectorError(f"port {port} is busy; choose another with --port") from None
        reason = os.strerror(problem.errno) if problem.errno and problem.errno > 0 else problem
        raise InspectorError(f"cannot listen on {host}:{port}: {reason}") from None


def _sockets(settings: Settings) -> dict[str, socket.socket]:
    if settings.inherited:
        return {origin: socket.socket(fileno=fd) for origin, fd in settings.inherited.items()}
    relays = {origin: _listening_socket("127.0.0.1", 0) for origin in settings.relayed}
    return {_OWN_PORT: _listening_socket(settings.host, settings.port), **relays}


class Listener:
    """Accepts on the recorder's own port and on each relay's, until it is closed."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._sockets = _sockets(server.settings)
        self.relays = {origin: each.getsockname()[1] for origin, each in self._sockets.items()}
        server.settings.port = self.relays.pop(_OWN_PORT)
        self._capacity = max(1, (_most_open_files() - _SPARE_FILES) // 2)
        self._overflow: asyncio.Task[Recorder] | None = None
        self._tasks = []
        for origin, listening in self._sockets.items():
            listening.setblocking(False)
            entrance = Entrance(split_url(origin)[0] if origin else None)
            server.entrances[listening.getsockname()[1]] = entrance
            self._tasks.append(server.spawn(self._accept(listening, entrance)))

    async def _accept(self, listening: socket.socket, entrance: Entrance) -> None:
        loop, server = asyncio.get_running_loop(), self._server
        while True:
            while self._is_full():
                self._make_room()
                await asyncio.sleep(_FULL_SECONDS)
            try:
                try:
                    connection = listening.accept()[0]
                except BlockingIOError:
                    connection = (await loop.sock_accept(listening))[0]
                connection.setblocking(False)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            except OSError:
                await asyncio.sleep(_FULL_SECONDS)
                continue
            server.sockets.add(connection)
            server.spawn(serve(server, connection, entrance))

    def _is_full(self) -> bool:
        sockets = self._server.sockets
        if len(sockets) >= self._capacity:
            sockets -= [each for each in sockets if each.fileno() < 0]
        return len(sockets) >= self._capacity

    def _make_room(self) -> None:
        server = self._server
        if server.chain:
            # Replay and breakpoints keep their state in this process, so others must wait.
            server.warn_once(f"only {self._capacity} connections fit at once; raise `ulimit -n`")
            for transport in list(server.clients):
                if isinstance(client := transport.get_protocol(), Client):
                    client.close_if_idle()
        elif self._overflow is None:
            inherited = {origin: each.fileno() for origin, each in self._sockets.items()}
            settings = replace(server.settings, session=None, inherited=inherited)
            self._overflow = asyncio.create_task(asyncio.to_thread(Recorder, settings, self._take))

    def _take(self, report: Report) -> None:
        if isinstance(report, SavedRequest | SavedReply):
            self._server.saver.add_saved(report)
        elif isinstance(report, Notice):
            self._server.report(report)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for transport in list(self._server.clients):
            transport.abort()
        await asyncio.sleep(0.01)
        if self._overflow:
            with suppress(InspectorError, OSError):
                (await self._overflow).stop()
