"""The forwarding loop on a thread of this process, and raw sockets that play both of its peers."""

import asyncio
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import trustme

from inspector.proxy.listener import Listener
from inspector.proxy.messages import Settings
from inspector.proxy.server import Server

PATIENCE = 10
"""Seconds. Only a test that fails waits this long."""
OK = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"


def read_head(connection):
    """It reads no further, so that what follows stays in the socket."""
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
        head += byte
    return head


def read(connection, size=1 << 30):
    """That many bytes, or all until the peer stops sending."""
    data = b""
    while len(data) < size and (more := connection.recv(min(size - len(data), 1 << 16))):
        data += more
    return data


class Peer:
    """A listening socket that a test answers by hand."""

    def __init__(self, stack):
        self._stack = stack
        self.socket = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.socket.settimeout(PATIENCE)
        self.port = self.socket.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"

    def accept(self):
        connection = self._stack.enter_context(self.socket.accept()[0])
        connection.settimeout(PATIENCE)
        return connection


class Network(ExitStack):
    """`proxy` is the user's proxy, so a request for any host but this one ends there."""

    def __init__(self):
        super().__init__()
        self.origin, self.proxy = Peer(self), Peer(self)
        self.in_background = self.enter_context(ThreadPoolExecutor()).submit
        self.authority = trustme.CA()
        self.reports, self.captures, self.saved = [], [], []
        self.loop = asyncio.new_event_loop()
        thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        thread.start()
        self.callback(self.loop.close)
        self.callback(thread.join, PATIENCE)
        self.callback(self.loop.call_soon_threadsafe, self.loop.stop)
        self.callback(lambda: self.begin(_cancel_tasks()).result(PATIENCE))

    def begin(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def start(self, **settings):
        """Open a recorder's ports. This object stands in for its saver."""

        async def listen():
            return Listener(self.server)

        self.server = Server(Settings(**settings), self, self.reports.append)
        self.listener = self.begin(listen()).result(PATIENCE)
        self.callback(self.stop)

    def stop(self):
        self.begin(self.listener.close()).result(PATIENCE)

    def add(self, capture):
        self.captures.append(capture)

    def add_saved(self, saved):
        self.saved.append(saved)

    def texts(self):
        return [report.text for report in self.reports]

    def client(self, data=b"", port=None):
        address = "127.0.0.1", port or self.server.settings.port
        connection = self.enter_context(socket.create_connection(address, PATIENCE))
        connection.sendall(data)
        return connection

    def as_host(self, connection, host, authority=None):
        """Answer a TLS handshake with a certificate for the host."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        (authority or self.authority).issue_cert(host).configure_cert(context)
        return self.enter_context(context.wrap_socket(connection, server_side=True))


async def _cancel_tasks():
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
