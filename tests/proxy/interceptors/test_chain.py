"""Interceptors in a real recorder, on loopback: in order, on chunks, and on a WebSocket's turns."""

import asyncio
import gzip
import json
import socket
import threading
from contextlib import contextmanager

import httpx
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from inspector.importers.loading import load_exchanges
from inspector.providers.limits import Profile
from inspector.proxy.interceptors.breakpoints import Breakpoints
from inspector.proxy.interceptors.chain import CutOffError, Flow, Interceptor, Passage
from inspector.proxy.listener import Listener
from inspector.proxy.messages import Release, Settings
from inspector.proxy.saver import Saver
from inspector.proxy.server import Server
from inspector.proxy.wire import LocalReply
from inspector.storage.folders import create_session_file

BODY = b'{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}'
EVENTS = [b"data: one\n\n", b"data: two\n\n"]


class Running:
    def __init__(self, upstream):
        self.settings = Settings(session=str(create_session_file(None)), upstream=upstream)
        self.notices, self.listening = [], threading.Event()

    async def serve(self, chain):
        saver = Saver(self.settings, self.notices.append)
        server = Server(self.settings, saver, self.notices.append)
        server.chain, listener = chain, Listener(server)
        self.loop, self.stopping = asyncio.get_running_loop(), asyncio.Event()
        self.listening.set()
        await self.stopping.wait()
        await listener.close()
        saver.close()

    @property
    def url(self):
        return f"http://{self.settings.address}/v1/chat/completions"

    @property
    def saved(self):
        return load_exchanges([self.settings.session])[0]


@contextmanager
def recorder(upstream, *chain):
    running = Running(upstream)
    thread = threading.Thread(target=asyncio.run, args=(running.serve(chain),))
    thread.start()
    running.listening.wait()
    try:
        yield running
    finally:
        running.loop.call_soon_threadsafe(running.stopping.set)
        thread.join()


class Tagging(Interceptor):
    """Adds its tag to the request's prompt, and to each event of the reply."""

    takes_socket_turns = True

    def __init__(self, tag):
        self.tag = tag

    async def request(self, capture):
        return capture.decoded_request().replace(b"Hi", b"Hi" + self.tag)

    def wants_reply(self, capture):
        return True

    async def reply(self, capture, flow):
        plain = flow.decoded()
        chunks = (chunk.replace(b"one", b"one" + self.tag) async for chunk in plain.chunks)
        return Flow(plain.status, plain.headers, chunks)


class Watching(Interceptor):
    def __init__(self, reads):
        self.reads, self.seen = reads, []

    def wants_reply(self, capture):
        return True

    async def reply(self, capture, flow):
        self.seen.append(await flow.read() if self.reads else flow.status)
        return flow


class Cutting(Watching):
    takes_socket_turns = True

    async def reply(self, capture, flow):
        async def first_only():
            yield await anext(flow.chunks)
            raise self.reads

        return Flow(flow.status, flow.headers, first_only())


class Answering(Interceptor):
    takes_socket_turns = True

    def __init__(self, *chunks):
        self.chunks = chunks

    async def request(self, capture):
        if capture.decoded_request():
            return LocalReply(200, (), [(0.0, chunk) for chunk in self.chunks], streamed=True)
        return None


def streaming(provider, go_on=None):
    def behave(handler):
        handler.open_stream()
        handler.chunk(EVENTS[0])
        assert go_on is None or go_on.wait(20)
        handler.chunk(EVENTS[1])
        handler.chunk(b"")

    provider.behave = behave


def test_requests_pass_in_order_and_chunks_in_reverse_as_they_come(provider):
    streaming(provider, go_on := threading.Event())
    with (
        recorder(provider.url, Tagging(b"A"), Tagging(b"B")) as running,
        httpx.stream("POST", running.url, content=BODY) as reply,
    ):
        chunks = reply.iter_raw()
        assert next(chunks) == b"data: oneAB\n\n"
        go_on.set()
        assert b"".join(chunks) == EVENTS[1]
    [exchange] = running.saved
    assert provider.seen[0].body == bytes(exchange.request) == BODY.replace(b"Hi", b"HiBA")
    assert (exchange.response, exchange.failure) == (b"data: oneAB\n\n" + EVENTS[1], None)


def test_a_compressed_reply_can_be_changed(provider):
    provider.behave = lambda handler: handler.answer(
        gzip.compress(b'"one"'), content_encoding="gzip"
    )
    with recorder(provider.url, Tagging(b"A")) as running:
        assert httpx.post(running.url, content=BODY).json() == "oneA"


@pytest.mark.parametrize("reads", [True, False])
def test_a_reply_that_is_only_looked_at_keeps_its_bytes(provider, reads):
    wire = b"HTTP/1.1 200 Fine\r\nX-Odd:  \xe9\r\nTransfer-Encoding: chunked\r\n\r\n"
    wire += b"1;a\r\nx\r\n0\r\n\r\n"
    provider.behave = lambda handler: handler.wfile.write(wire)
    head = b"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(BODY)
    with (
        recorder(provider.url, watching := Watching(reads)) as running,
        socket.create_connection(("127.0.0.1", running.settings.port), 20) as client,
    ):
        client.sendall((head + BODY) * 2)
        assert client.makefile("rb").read(2 * len(wire)) == wire * 2
    assert watching.seen == [b"x" if reads else 200] * 2
    assert [(each.status, each.response) for each in running.saved] == [(200, b"x")] * 2


def test_an_interceptors_own_reply_passes_those_before_it_and_goes_no_further(provider):
    with recorder(
        provider.url, Tagging(b"A"), Answering(*EVENTS), later := Watching(True)
    ) as running:
        assert httpx.post(running.url, content=BODY).content == b"data: oneA\n\n" + EVENTS[1]
    assert (provider.seen, later.seen) == ([], [])


@pytest.mark.parametrize("problem", [CutOffError("cut on purpose"), KeyError("a bug")])
def test_a_stream_that_an_interceptor_breaks_off_never_looks_whole(provider, problem):
    streaming(provider, go_on := threading.Event())
    with recorder(provider.url, Cutting(problem)) as running:
        with pytest.raises(httpx.RemoteProtocolError, match="incomplete chunked read"):
            httpx.post(running.url, content=BODY)
        go_on.set()
    [exchange] = running.saved
    assert exchange.response == EVENTS[0] and exchange.failure
    assert len(running.notices) == isinstance(problem, KeyError)


def test_the_rest_of_a_replaced_reply_does_not_reach_the_next_request(provider):
    class Replacing(Watching):
        async def reply(self, capture, flow):
            return Flow.of(LocalReply(429, (), [(0.0, b"later")]), capture)

    streaming(provider, go_on := threading.Event())
    with recorder(provider.url, Replacing(False)) as running, httpx.Client() as client:
        replies = [client.post(running.url, content=BODY) for _ in range(2)]
        go_on.set()
    assert [(reply.status_code, reply.content) for reply in replies] == [(429, b"later")] * 2


def test_an_upstream_that_is_down_is_a_502_with_an_interceptor_too():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with recorder(f"http://127.0.0.1:{unused.getsockname()[1]}", Watching(True)) as running:
            assert httpx.post(running.url, content=BODY).status_code == 502
    assert running.saved[0].failure.kind == "connect"


def test_an_upstream_that_breaks_off_does_so_for_the_client(provider):
    def behave(handler):
        handler.open_stream()
        handler.chunk(EVENTS[0])
        handler.close_connection = True

    provider.behave = behave
    with (
        recorder(provider.url, Watching(True)) as running,
        pytest.raises(httpx.RemoteProtocolError, match="incomplete chunked read"),
    ):
        httpx.post(running.url, content=BODY)
    [exchange] = running.saved
    assert (exchange.response, exchange.failure.kind) == (EVENTS[0], "upstream-closed")


def test_an_empty_chain_is_never_entered(provider, monkeypatch):
    monkeypatch.setattr(Passage, "__init__", lambda *_: 1 / 0)
    streaming(provider)
    with recorder(provider.url) as running:
        assert httpx.post(running.url, content=BODY).content == b"".join(EVENTS)


CREATE = '{"type":"response.create","model":"m","input":"Hi"}'
DELTA = '{"type":"response.output_text.delta","delta":"one"}'
COMPLETED = '{"type":"response.completed","response":{"status":"completed","output":[]}}'


@contextmanager
def socket_through(*chain, compression="deflate"):
    """The client's end, the messages that the upstream got, and the recorder."""
    received = []

    def answer(connection):
        for message in connection:
            received.append(message)
            for event in (DELTA, COMPLETED) if "response.create" in str(message) else (message,):
                connection.send(event)

    with serve(answer, "127.0.0.1", 0, compression=compression) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with recorder(f"http://127.0.0.1:{server.socket.getsockname()[1]}", *chain) as running:
            url = f"ws://{running.settings.address}/v1/responses"
            with connect(url, compression=compression) as client:
                yield client, received, running


@pytest.mark.parametrize("compression", ["deflate", None])
def test_a_websockets_turns_pass_the_chain_and_its_other_messages_pass_by(compression):
    with socket_through(Tagging(b"A"), compression=compression) as (client, received, running):
        for other in ("Hi one", b"\x00Hi"):
            client.send(CREATE)
            assert [client.recv(20), client.recv(20)] == [DELTA.replace("one", "oneA"), COMPLETED]
            client.send(other)
            assert client.recv(20) == other
        assert client.ping().wait(20)
    edited = CREATE.replace("Hi", "HiA")
    assert received == [edited, "Hi one", edited, b"\x00Hi"]
    assert client.close_code == 1000
    turns = [each for each in running.saved if each.method == "WS"]
    events = f"data: {DELTA.replace('one', 'oneA')}\n\ndata: {COMPLETED}\n\n".encode()
    assert [(bytes(t.request), t.response, t.failure) for t in turns] == [
        (edited.encode(), events, None)
    ] * 2


def test_a_websockets_turn_can_be_answered_here():
    with socket_through(Answering(f"data: {COMPLETED}\n\n".encode())) as (client, received, _):
        client.send(CREATE)
        assert json.loads(client.recv(20))["type"] == "response.completed"
    assert received == []


@pytest.mark.parametrize("problem", [CutOffError("cut on purpose"), KeyError("a bug")])
def test_a_websockets_turn_can_be_cut_off(problem):
    with socket_through(Cutting(problem)) as (client, _, running):
        client.send(CREATE)
        assert client.recv(20) == DELTA
        with pytest.raises(ConnectionClosed):
            client.recv(20)
    assert running.saved[-1].failure


def test_an_interceptor_that_takes_no_socket_turns_sees_none():
    with socket_through(watching := Watching(True)) as (client, _, running):
        client.send(CREATE)
        assert [client.recv(20), client.recv(20)] == [DELTA, COMPLETED]
    assert (watching.seen, [each.method for each in running.saved]) == ([], ["GET", "WS"])


@pytest.mark.parametrize(
    ("action", "sent", "last"),
    [
        ("continue", [CREATE], {"type": "response.completed"}),
        ("fail", [], {"type": "error", "status": 400}),
    ],
)
def test_a_breakpoint_holds_a_websockets_turn(action, sent, last):
    sides = []

    def answer(held):
        sides.append(held.side)
        asyncio.get_running_loop().call_soon(breakpoints.release, Release(held.id, action))

    breakpoints = Breakpoints(Profile(), answer)
    breakpoints.conditions = ("always",)
    with socket_through(breakpoints) as (client, received, _):
        client.send(CREATE)
        events = [json.loads(client.recv(20)) for _ in range(1 + len(sent))]
    assert (received, sides) == (sent, ["request", "response"][: len(events)])
    assert events[-1].items() >= last.items()
