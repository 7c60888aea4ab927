"""Connections to upstreams, through the user's own proxy if they have one."""

import asyncio
import os
import socket
import ssl
from functools import lru_cache
from urllib.parse import SplitResult, urlsplit

from inspector.model.exchange import Failure, Headers
from inspector.proxy.routes import Origin, basic_credentials, is_loopback
from inspector.proxy.tls import upstream_context
from inspector.proxy.wire import LONGEST_HEAD, write_head

_CONNECT_SECONDS = 30


@lru_cache(maxsize=256)
def proxy_for(origin: Origin, own_port: int) -> SplitResult | None:
    if is_loopback(origin.host):
        return None
    from urllib import request

    proxies = request.getproxies()
    url = proxies.get(origin.scheme) or proxies.get("all")
    if not url or request.proxy_bypass(origin.authority):
        return None
    proxy = urlsplit(url if "://" in url else f"http://{url}")
    # Lines pasted for an earlier recording would send us to ourselves.
    return None if is_loopback(proxy.hostname or "") and proxy.port == own_port else proxy


def proxy_credentials(proxy: SplitResult) -> Headers:
    credentials = basic_credentials(proxy)
    return (("Proxy-Authorization", credentials),) if credentials else ()


async def _tunnel(proxy: SplitResult, origin: Origin) -> socket.socket:
    loop = asyncio.get_running_loop()
    address = proxy.hostname or "", proxy.port or 80
    connection = await asyncio.to_thread(socket.create_connection, address, _CONNECT_SECONDS)
    connection.setblocking(False)
    try:
        authority = origin._replace(scheme="http" if origin.port != 80 else "https").authority
        headers = (("Host", authority), *proxy_credentials(proxy))
        await loop.sock_sendall(connection, write_head(f"CONNECT {authority} HTTP/1.1", headers))
        head = b""
        while not head.endswith(b"\r\n\r\n") and len(head) < LONGEST_HEAD:
            if not (byte := await loop.sock_recv(connection, 1)):
                break
            head += byte
        if head[9:10] != b"2":
            raise OSError(f"your proxy answered {head[9:12].decode('latin-1') or 'nothing'}")
    except BaseException:
        connection.close()
        raise
    return connection


async def dial(
    protocol: asyncio.Protocol, origin: Origin, proxy: SplitResult | None, *, raw: bool
) -> Failure | None:
    """Connect the protocol. With `raw`, the client brings its own TLS."""
    loop, secure = asyncio.get_running_loop(), origin.scheme == "https" and not raw
    context, name = (upstream_context(), origin.host) if secure else (None, None)
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            if proxy and proxy.scheme != "http":
                raise OSError(
                    f"your proxy is {proxy.scheme}://, and only an http:// one can be used"
                )
            if proxy and origin.scheme == "https":
                connection = await _tunnel(proxy, origin)
                await loop.create_connection(
                    lambda: protocol, sock=connection, ssl=context, server_hostname=name
                )
            else:
                host, port = (
                    (proxy.hostname or "", proxy.port or 80)
                    if proxy
                    else (origin.host, origin.port)
                )
                await loop.create_connection(
                    lambda: protocol, host, port, ssl=context, server_hostname=name
                )
    except ssl.SSLError as problem:
        reason = getattr(problem, "verify_message", None) or problem.reason or problem
        return Failure("tls", f"TLS with {origin} failed: {reason}")
    except (OSError, ValueError) as problem:
        code = getattr(problem, "errno", None)
        reason = os.strerror(code) if code and code > 0 else str(problem) or "it timed out"
        return Failure("connect", f"cannot connect to {origin}: {reason}")
    return None
