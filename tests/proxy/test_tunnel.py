"""Whatever host a tunnel names, the recorder's connection ends at the loopback proxy."""

import socket
import ssl
from contextlib import suppress
from pathlib import Path

import pytest
import trustme

from inspector.proxy.messages import Notice, ReplaySettings
from inspector.proxy.tls import trust_variables
from tests.proxy.loopback import OK, read, read_head
from tests.support.running import eventually

OPEN = b"HTTP/1.1 200 Connection established\r\n\r\n"
GET = b"GET /v1/models HTTP/1.1\r\nHost: localhost\r\n\r\n"
HELLO = b"\x16\x03\x01 a client's hello"
GRPC_HELLO = HELLO + b"\x00\x10\x00\x05\x00\x03\x02h2"
KNOWN = {"decrypt": ("mock.test",)}


def ask(network, target="mock.test:443", early=b""):
    return network.client(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode() + early)


def opened(network, target="mock.test:443", early=b""):
    client = ask(network, target, early)
    assert read_head(client) == OPEN
    return client


def far_end(network, target="mock.test:443"):
    far = network.proxy.accept()
    assert read_head(far) == f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n".encode()
    far.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    return far


def secured(network, client, host="mock.test"):
    bundle = Path(trust_variables({}, {})["SSL_CERT_FILE"]).read_text()
    ours = "".join(bundle.partition("-----END CERTIFICATE-----")[:2])
    context = ssl.create_default_context(cadata=ours)
    return network.enter_context(context.wrap_socket(client, server_hostname=host))


def answer(far, client):
    """The head of the request that arrives, once its reply has reached the client."""
    head = read_head(far)
    far.sendall(OK)
    assert read(client, len(OK)) == OK
    return head


def urls(network):
    return [capture.url for capture in network.captures]


@pytest.mark.parametrize(
    ("settings", "first", "reports"),
    [
        ({}, HELLO, [Notice("unread", "mock.test")]),
        ({}, b"SSH-2.0\r\n", []),
        ({}, b"GET lost\r\n", []),
        ({}, b"DESCRIBE / HTTP/1.1\r\n", []),
        ({"upstream": "http://mock.test:1"}, b"x", []),
        (KNOWN | {"intercept": False}, HELLO, []),
    ],
)
@pytest.mark.parametrize("is_early", [False, True])
def test_an_unread_tunnel_passes_bytes_both_ways(network, settings, first, reports, is_early):
    network.start(**settings)
    client = ask(network, early=first if is_early else b"")
    far = far_end(network)
    assert read_head(client) == OPEN
    client.sendall(b"" if is_early else first)
    client.shutdown(socket.SHUT_WR)
    assert read(far) == first
    far.sendall(b"answer")
    far.close()
    assert (read(client), network.reports, network.captures) == (b"answer", reports, [])


def test_a_tunnel_that_cannot_be_opened_is_a_502(network):
    network.start()
    network.origin.socket.close()
    reply = read(ask(network, network.origin.address))
    assert reply.startswith(b"HTTP/1.1 502 ") and b"Connection refused" in reply


def test_plain_http_in_an_unread_tunnel_is_read_on_the_same_connection(network):
    network.start()
    client, far = ask(network, "mock.test:80"), far_end(network, "mock.test:80")
    assert read_head(client) == OPEN
    for _ in range(2):
        client.sendall(GET)
        assert answer(far, client) == GET
    assert urls(network) == ["http://mock.test/v1/models"] * 2


@pytest.mark.parametrize("is_early", [False, True])
def test_plain_http_to_a_known_host_is_read(network, is_early):
    network.start(decrypt=(network.origin.address,))
    client = opened(network, network.origin.address, GET if is_early else b"")
    client.sendall(b"" if is_early else GET)
    assert answer(network.origin.accept(), client) == GET
    assert urls(network) == [f"{network.origin.url}/v1/models"]


def test_a_tunnel_to_the_recorder_itself_is_routed(network):
    network.start(upstream=network.origin.url)
    client = opened(network, network.server.settings.address)
    client.sendall(GET)
    answer(network.origin.accept(), client)
    assert urls(network) == [f"{network.origin.url}/v1/models"]


@pytest.mark.parametrize("is_secure", [False, True])
def test_its_own_port_takes_tls_beside_plain_http_if_asked_to(network, is_secure):
    network.start(upstream=network.origin.url, accepts_tls=True)
    client = secured(network, network.client(), "localhost") if is_secure else network.client()
    client.sendall(GET)
    assert answer(network.origin.accept(), client).startswith(b"GET /v1/models ")


def test_a_known_host_is_decrypted_over_the_connection_that_probed_it(network, monkeypatch):
    monkeypatch.setattr("inspector.proxy.tunnel._REFUSAL_SECONDS", 0)
    network.start(**KNOWN)
    client = opened(network)
    handshake = network.in_background(secured, network, client)
    far = network.as_host(far_end(network), "mock.test")
    (client := handshake.result()).sendall(GET.replace(b"Host", b"Proxy-Authorization: x\r\nHost"))
    assert answer(far, client) == GET
    assert (urls(network), network.reports) == (["https://mock.test/v1/models"], [])
    assert list(map(str, network.server.accepts_us)) == ["https://mock.test"]


def test_a_diverted_host_is_decrypted_and_never_contacted(network):
    network.start(upstream=network.origin.url, **KNOWN)
    (client := secured(network, opened(network))).sendall(GET)
    answer(network.origin.accept(), client)
    assert urls(network) == [f"{network.origin.url}/v1/models"]


@pytest.mark.parametrize(
    ("first", "warnings"),
    [(GRPC_HELLO, ["gRPC to mock.test went by unread; use REST"]), (b"SSH-2.0\r\n", [])],
)
def test_what_is_not_http1_passes_unread_to_a_known_host(network, first, warnings):
    network.start(**KNOWN)
    (client := opened(network)).sendall(first)
    far = far_end(network)
    assert read(far, len(first)) == first
    far.sendall(b"answer")
    assert (read(client, 6), network.texts()) == (b"answer", warnings)


def test_a_client_that_leaves_an_open_tunnel_is_let_go(network):
    network.start(**KNOWN)
    (client := opened(network)).shutdown(socket.SHUT_WR)
    assert read(client) == b""


def test_an_offline_replay_reads_every_host_and_names_what_still_leaves(network):
    network.start(replay=ReplaySettings("f"), intercept=False)
    secured(network, opened(network))
    opened(network).sendall(b"SSH")
    assert read(far_end(network), 3) == b"SSH"
    assert network.texts() == ["traffic for mock.test went out for real: it asks no model"]


def test_a_host_that_only_the_client_may_trust_passes_unread(network):
    network.start(**KNOWN)
    opened(network).sendall(HELLO)
    with suppress(OSError):
        network.as_host(far_end(network), "mock.test", trustme.CA())
    assert read(far_end(network), len(HELLO)) == HELLO
    assert network.texts() == [
        "TLS with https://mock.test failed: unable to get local issuer certificate. Name its CA in "
        "SSL_CERT_FILE to record it"
    ]


def test_a_host_that_hangs_up_after_the_handshake_passes_unread(network, monkeypatch):
    monkeypatch.setattr("inspector.proxy.tunnel._REFUSAL_SECONDS", 0.5)
    network.start(**KNOWN)
    opened(network).sendall(HELLO)
    network.as_host(far_end(network), "mock.test").close()
    assert read(far_end(network), len(HELLO)) == HELLO
    assert network.texts() == [
        "https://mock.test seems to want a client's certificate, so it is not read"
    ]


def refuse_certificate(network, client):
    with pytest.raises(ssl.SSLCertVerificationError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(client, server_hostname="mock.test")
    [warning] = eventually(network.texts)
    assert warning.startswith("a client refused the recorder's certificate for mock.test. Point")


def test_a_client_that_refused_our_certificate_passes_unread_once(network):
    network.start(**KNOWN)
    refusal = network.in_background(refuse_certificate, network, opened(network))
    probe = network.as_host(far_end(network), "mock.test")
    refusal.result()
    assert read(probe) == b""
    client, far = ask(network), far_end(network)
    assert read_head(client) == OPEN
    client.sendall(HELLO)
    assert read(far, len(HELLO)) == HELLO
    opened(network)


def test_it_never_passes_unread_to_a_host_that_is_ruled_out(network):
    network.start(upstreams={"openai": network.origin.url}, **KNOWN)
    refuse_certificate(network, opened(network))
    secured(network, opened(network))
