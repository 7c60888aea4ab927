"""Connections to upstreams, through the user's own proxy if they have one."""

import asyncio
import os
import socket
import ssl
from asyncio import Protocol, Transport
from urllib.parse import SplitResult, unquote

lazy from python_socks import ProxyError, ProxyType
lazy from python_socks.async_.asyncio import Proxy

from inspector.model.exchange import DEFAULT_PORTS, Failure, Headers
from inspector.proxy.origins import Origin, basic_credentials
from inspector.proxy.tls import upstream_context
from inspector.proxy.wire import LONGEST_HEAD, write_head

_CONNECT_SECONDS = 30
_SOCKS_PORT = 1080


def reads_requests(proxy: SplitResult | None, origin: Origin) -> bool:
    """Plain HTTP goes to an HTTP proxy as requests with whole URLs, and all else in a tunnel."""
    return proxy is not None and proxy.scheme in DEFAULT_PORTS and origin.scheme == "http"


def proxy_credentials(proxy: SplitResult) -> Headers:
    credentials = basic_credentials(proxy)
    return (("Proxy-Authorization", credentials),) if credentials else ()


class _ProxyHandshake(Protocol):
    """Reads a proxy's answer to CONNECT."""

    def __init__(self) -> None:
        self.received = b""
        self.answered = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.received += data
        if b"\r\n\r\n" in self.received or len(self.received) > LONGEST_HEAD:
            self.answered.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.answered.set()


async def _open(protocol: Protocol, host: str, port: int, *, secure: bool) -> Transport:
    context = upstream_context() if secure else None
    loop = asyncio.get_running_loop()
    return (await loop.create_connection(lambda: protocol, host, port, ssl=context))[0]


async def _open_proxy(protocol: Protocol, proxy: SplitResult) -> Transport:
    port = proxy.port or DEFAULT_PORTS[proxy.scheme]
    return await _open(protocol, proxy.hostname or "", port, secure=proxy.scheme == "https")


async def _through_http_proxy(
    protocol: Protocol, origin: Origin, proxy: SplitResult, *, secure: bool
) -> None:
    handshake = _ProxyHandshake()
    transport = await _open_proxy(handshake, proxy)
    try:
        headers = (("Host", origin.host_and_port), *proxy_credentials(proxy))
        transport.write(write_head(f"CONNECT {origin.host_and_port} HTTP/1.1", headers))
        await handshake.answered.wait()
        if (status := handshake.received[9:12].decode("latin-1"))[:1] != "2":
            raise OSError(f"your proxy answered {status or 'nothing'}")
        early = handshake.received.partition(b"\r\n\r\n")[2]
        if secure:
            secured = await asyncio.get_running_loop().start_tls(
                transport, protocol, upstream_context(), server_hostname=origin.host
            )
            transport = secured or transport
        transport.set_protocol(protocol)
    except BaseException:
        transport.abort()
        raise
    protocol.connection_made(transport)
    if early:
        protocol.data_received(early)


async def _socks_socket(origin: Origin, proxy: SplitResult) -> socket.socket:
    client = Proxy(
        ProxyType.SOCKS4 if proxy.scheme.startswith("socks4") else ProxyType.SOCKS5,
        proxy.hostname or "",
        proxy.port or _SOCKS_PORT,
        proxy.username and unquote(proxy.username),
        proxy.password and unquote(proxy.password),
        # The proxy resolves the name, as it does for httpx. Plain SOCKS4 cannot.
        rdns=proxy.scheme != "socks4",
    )
    try:
        return await client.connect(origin.host, origin.port)
    except ProxyError as problem:
        raise OSError(f"your proxy answered: {problem}") from None


async def _connect(
    protocol: Protocol, origin: Origin, proxy: SplitResult | None, *, raw: bool
) -> None:
    secure = origin.scheme == "https" and not raw
    if proxy is None:
        await _open(protocol, origin.host, origin.port, secure=secure)
    elif reads_requests(proxy, origin) and not raw:
        await _open_proxy(protocol, proxy)
    elif proxy.scheme in DEFAULT_PORTS:
        await _through_http_proxy(protocol, origin, proxy, secure=secure)
    elif proxy.scheme.startswith("socks"):
        await asyncio.get_running_loop().create_connection(
            lambda: protocol,
            sock=await _socks_socket(origin, proxy),
            ssl=upstream_context() if secure else None,
            server_hostname=origin.host if secure else None,
        )
    else:
        raise OSError(f"your proxy is {proxy.scheme}://, which is neither HTTP nor SOCKS")


async def connect(
    protocol: Protocol, origin: Origin, proxy: SplitResult | None, *, raw: bool = False
) -> Failure | None:
    """Connect the protocol. With `raw`, it is for a tunnel, and the client brings its own TLS."""
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            await _connect(protocol, origin, proxy, raw=raw)
    except ssl.SSLError as problem:
        reason = getattr(problem, "verify_message", None) or problem.reason or problem
        return Failure("tls", f"TLS with {origin} failed: {reason}")
    except (OSError, ValueError) as problem:
        code = getattr(problem, "errno", None)
        reason = os.strerror(code) if code and code > 0 else (str(problem) or "it timed out")
        through = f" through the proxy {proxy.netloc.rpartition('@')[2]}" if proxy else ""
        return Failure("connect", f"cannot connect to {origin}{through}: {reason}")
    return None
