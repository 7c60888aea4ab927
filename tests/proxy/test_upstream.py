import socket

import pytest

from inspector.model.exchange import Failure
from inspector.proxy.capture import HUNG_UP, Capture
from inspector.proxy.origins import Origin
from inspector.proxy.upstream import Upstream
from tests.proxy.transports import Transport

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
SIZED = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n"


class Client:
    def __init__(self, *, connected=True):
        self.transport, self.told, self.passed = Transport(), [], []
        self.upstream = Upstream(self, Origin("http", "a.test", 80), None)
        self.far = Transport(self.upstream if connected else None)

    def expect(self, method="POST", rewrite=None):
        capture = Capture(method, "http://a.test/", ())
        self.upstream.expect(capture, self.passed.append, rewrite)
        return capture

    def receive(self, data, size=1 << 20):
        for start in range(0, len(data), size):
            self.upstream.data_received(data[start : start + size])

    def write(self, data):
        self.transport.write(data)

    def reply_ended(self):
        self.told.append("ended")

    def upstream_is_opaque(self):
        self.told.append("opaque")

    def upstream_lost(self, *, reset):
        self.told.append("reset" if reset else "lost")


def body(capture):
    return b"".join(data for _, data in capture.chunks)


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    ("method", "wire", "header", "content"),
    [
        ("POST", SIZED + b"ab", ("Content-Length", "2"), b"ab"),
        ("POST", b"HTTP/1.1 103 X\r\na: 1\r\n\r\n" + SIZED + b"ab", ("Content-Length", "2"), b"ab"),
        ("POST", CHUNKED + b"1 \r\na\r\n0\r\nt: 1\r\n\r\n", ("Transfer-Encoding", "chunked"), b"a"),
        ("HEAD", SIZED, ("Content-Length", "2"), b""),
    ],
)
def test_replies_pass_as_they_are_and_are_noted_down(method, wire, header, content, size):
    client = Client()
    for _ in range(2):
        capture = client.expect(method)
        client.receive(wire, size)
        assert (capture.status, capture.response_headers, body(capture)) == (
            200,
            (header,),
            content,
        )
        assert (capture.failure, client.upstream.expected) == (None, None)
        assert capture.duration is not None
    assert (b"".join(client.passed), client.told) == (wire * 2, ["ended", "ended"])


@pytest.mark.parametrize(
    ("wire", "error", "detail", "told"),
    [
        (b"", None, "closed the connection before it replied", "lost"),
        (SIZED + b"a", None, "closed the connection in the middle of its reply", "lost"),
        (
            b"HTTP/1.1 200 OK\r\n\r\n",
            OSError(),
            "reset the connection in the middle of its reply",
            "reset",
        ),
    ],
)
def test_a_lost_connection_says_how_and_when(wire, error, detail, told):
    client = Client()
    capture = client.expect()
    client.receive(wire)
    client.upstream.connection_lost(error)
    assert capture.failure == Failure("upstream-closed", f"http://a.test {detail}")
    assert client.told == [told]


def test_a_reply_with_no_length_ends_with_its_connection():
    client = Client()
    capture = client.expect()
    client.receive(b"HTTP/1.0 200 OK\r\na: 1\r\n\r\nab")
    assert (body(capture), capture.duration) == (b"ab", None)
    client.upstream.connection_lost(None)
    assert (capture.failure, client.told) == (None, ["ended", "lost"])


def test_what_is_sent_early_waits_for_the_connection():
    client = Client(connected=False)
    capture = client.expect()
    client.upstream.send([b"a", b"b"])
    client.upstream.end_sending()
    far = Transport(client.upstream)
    assert (far.written, far.calls) == (b"ab", ["eof"])
    assert far.options[socket.SOL_SOCKET, socket.SO_KEEPALIVE] == 1
    if hasattr(socket, "TCP_KEEPIDLE"):
        assert far.options[socket.IPPROTO_TCP, socket.TCP_KEEPIDLE] == 60
    client.upstream.connection_lost(None)
    assert capture.failure == HUNG_UP


@pytest.mark.parametrize("connected", [True, False])
def test_an_abandoned_connection_is_closed_and_says_no_more(connected):
    client = Client(connected=connected)
    capture, upstream = client.expect(), client.upstream
    upstream.abandon()
    if not connected:
        upstream.connection_made(client.far)
    upstream.send([b"a"])
    upstream.end_sending()
    client.receive(SIZED)
    upstream.pause_writing()
    upstream.resume_writing()
    upstream.connection_lost(None)
    assert (capture.failure, client.far.calls, client.far.written) == (HUNG_UP, ["close"], b"")
    assert client.passed == client.told == client.transport.calls == []


def test_what_is_not_http_still_reaches_the_client():
    client = Client()
    capture = client.expect()
    client.receive(b"SSH-2.0\r\n")
    client.receive(b"more")
    client.upstream.send_opaque(b"back")
    assert (client.passed, client.transport.written) == ([b"SSH-2.0\r\n"], b"more")
    assert (capture.failure.kind, client.told, client.far.written) == (
        "undecodable",
        ["opaque"],
        b"back",
    )


def test_after_an_upgrade_both_sides_frames_are_noted_down():
    client = Client()
    capture = client.expect("GET")
    client.receive(b"HTTP/1.1 101 X\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\none")
    client.upstream.send_opaque(b"two")
    client.receive(b"three")
    frames = [(from_client, data) for _, from_client, data in capture.frames]
    assert frames == [(False, b"one"), (True, b"two"), (False, b"three")]
    assert (capture.status, capture.duration, client.told) == (101, None, ["opaque"])
    client.upstream.connection_lost(None)
    assert capture.failure is None and capture.duration is not None


@pytest.mark.parametrize("size", [10, 1000])
def test_only_a_redirects_head_is_rewritten_and_it_is_noted_as_it_came(size):
    client, head = Client(), b"HTTP/1.1 307 X\r\nlocation: a\r\ncontent-length: 2\r\n\r\n"
    capture = client.expect(rewrite=bytes.upper)
    client.receive(head + b"ab", size)
    client.expect(rewrite=bytes.upper)
    client.receive(SIZED)
    client.receive(b"ab")
    assert b"".join(client.passed) == head.upper() + b"ab" + SIZED + b"ab"
    assert capture.response_headers[0] == ("location", "a")


def test_a_slow_upstream_holds_the_client_back():
    client = Client()
    client.upstream.pause_writing()
    client.upstream.resume_writing()
    client.transport.close()
    client.upstream.resume_writing()
    assert client.transport.calls == ["pause", "resume", "close"]
