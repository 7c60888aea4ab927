"""Each connection ends at a loopback socket: the origin's, or the proxy's."""

import asyncio
import ssl
from queue import SimpleQueue
from urllib.parse import urlsplit

import pytest
import trustme

from inspector.model.exchange import Failure
from inspector.proxy.connecting import connect
from inspector.proxy.origins import split_url
from tests.proxy.loopback import PATIENCE, read, read_head


class Greeter(asyncio.Protocol):
    def __init__(self):
        self.received = SimpleQueue()
        self.data_received = self.received.put

    def connection_made(self, transport):
        transport.write(b"hello")


def connecting(network, url, proxy=None, raw=False):
    proxy = proxy and urlsplit(proxy + network.proxy.address)
    network.greeter = Greeter()
    return network.begin(connect(network.greeter, split_url(url)[0], proxy, raw=raw))


def assert_connected(network, attempt, connection):
    assert (attempt.result(PATIENCE), read(connection, 5)) == (None, b"hello")
    connection.sendall(b"!")
    assert network.greeter.received.get(timeout=PATIENCE) == b"!"


@pytest.mark.parametrize(
    ("scheme", "raw", "secure"),
    [("http", False, False), ("https", True, False), ("https", False, True)],
)
def test_directly(network, scheme, raw, secure):
    attempt = connecting(network, f"{scheme}://{network.origin.address}", raw=raw)
    connection = network.origin.accept()
    assert_connected(
        network, attempt, network.as_host(connection, "127.0.0.1") if secure else connection
    )


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_plain_http_needs_no_tunnel_at_an_http_proxy(network, scheme):
    attempt = connecting(network, "http://mock.test", f"{scheme}://")
    connection = network.proxy.accept()
    if scheme == "https":
        connection = network.as_host(connection, "127.0.0.1")
    assert_connected(network, attempt, connection)


def test_https_goes_in_a_tunnel_and_the_credentials_stay_outside(network):
    attempt = connecting(network, "https://mock.test", "http://u:p@")
    connection = network.proxy.accept()
    assert read_head(connection) == (
        b"CONNECT mock.test:443 HTTP/1.1\r\nHost: mock.test:443\r\n"
        b"Proxy-Authorization: Basic dTpw\r\n\r\n"
    )
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    assert_connected(network, attempt, network.as_host(connection, "mock.test"))


def test_a_raw_tunnel_keeps_what_the_server_says_first(network):
    attempt = connecting(network, "http://mock.test", "http://", raw=True)
    head = read_head(connection := network.proxy.accept())
    assert head == b"CONNECT mock.test:80 HTTP/1.1\r\nHost: mock.test:80\r\n\r\n"
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\nbanner")
    assert network.greeter.received.get(timeout=PATIENCE) == b"banner"
    assert_connected(network, attempt, connection)


@pytest.mark.parametrize(
    ("answer", "said"), [(b"HTTP/1.1 403 No\r\n\r\n", "403"), (b"", "nothing")]
)
def test_a_proxys_refusal_is_named_without_its_password(network, answer, said):
    attempt = connecting(network, "https://mock.test", "http://u:p@")
    read_head(connection := network.proxy.accept())
    connection.sendall(answer)
    if answer:
        assert read(connection) == b""
    connection.close()
    assert attempt.result(PATIENCE) == Failure(
        "connect",
        f"cannot connect to https://mock.test through the proxy {network.proxy.address}: "
        f"your proxy answered {said}",
    )


@pytest.mark.parametrize(("scheme", "port"), [("http", b"\x00\x50"), ("https", b"\x01\xbb")])
def test_socks5_gets_the_credentials_and_resolves_the_name(network, scheme, port):
    attempt = connecting(network, f"{scheme}://mock.test", "socks5://u%40:p%40@")
    connection = network.proxy.accept()
    assert read(connection, read(connection, 2)[1]).count(2) == 1
    connection.sendall(b"\x05\x02")
    assert read(connection, 7) == b"\x01\x02u@\x02p@"
    connection.sendall(b"\x01\x00")
    assert read(connection, 16) == b"\x05\x01\x00\x03\x09mock.test" + port
    connection.sendall(b"\x05\x00\x00\x01" + bytes(6))
    if scheme == "https":
        connection = network.as_host(connection, "mock.test")
    assert_connected(network, attempt, connection)


def test_a_socks4_refusal_is_named(network):
    attempt = connecting(network, "http://127.0.0.1", "socks4://")
    connection = network.proxy.accept()
    assert read(connection, 9) == b"\x04\x01\x00\x50\x7f\x00\x00\x01\x00"
    connection.sendall(b"\x00\x5b" + bytes(6))
    assert attempt.result(PATIENCE).detail.endswith(
        "your proxy answered: Request rejected or failed"
    )


def test_other_failures_are_named(network, monkeypatch):
    def reason(*arguments):
        return connecting(network, *arguments).result(PATIENCE).detail.partition(": ")[2]

    network.origin.socket.close()
    assert reason(network.origin.url) == "Connection refused"
    assert (
        reason("http://mock.test", "ftp://")
        == "your proxy is ftp://, which is neither HTTP nor SOCKS"
    )
    monkeypatch.setattr("inspector.proxy.connecting._CONNECT_SECONDS", 0.01)
    assert reason("https://mock.test", "http://") == "it timed out"


def test_an_untrusted_certificate_is_a_tls_failure(network):
    attempt = connecting(network, url := f"https://{network.origin.address}")
    with pytest.raises((ssl.SSLError, ConnectionError)):
        network.as_host(network.origin.accept(), "127.0.0.1", trustme.CA())
    detail = f"TLS with {url} failed: unable to get local issuer certificate"
    assert attempt.result(PATIENCE) == Failure("tls", detail)
