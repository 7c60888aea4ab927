import pytest

from inspector.model.exchange import Failure
from inspector.proxy.capture import Capture
from inspector.proxy.websocket import CLOSED_EARLY, WebSocketTurns

CREATE, DONE = b'{"type":"response.create"}', b'{"type":"response.completed"}'


def frame(text, *, from_client, first=0x81):
    """A client's mask is all zeros, which leaves the text as it is."""
    size = bytes((0x80 + len(text), 0, 0, 0, 0)) if from_client else bytes((len(text),))
    return bytes((first,)) + size + text


def turns_of(*frames, headers=(), ended=False, failure=None):
    socket = Capture("GET", "http://a.test/v1/responses", (("a", "1"),))
    socket.begin_response(101, headers)
    socket.started, socket.failure = 100, failure
    for time, (from_client, text, *first) in enumerate(frames):
        data = frame(text, from_client=from_client, first=first[0] if first else 0x81)
        socket.frames.append((time, from_client, data))
    WebSocketTurns(socket, (turns := []).append).advance(ended=ended)
    return turns


def test_each_turn_gets_the_events_up_to_its_closing_one():
    first, second, third = turns_of(
        (False, b"unasked"),
        (True, CREATE[:5], 0x01),
        (True, b"ping", 0x89),
        (True, CREATE[5:], 0x80),
        (True, b'{"type":"other"}'),
        (True, CREATE),
        (False, b'{\n"status": 500}'),
        (False, DONE),
        (False, b'{"type":"error","status":429}'),
        (True, CREATE),
    )
    assert (first.method, first.url, first.request) == (
        "WS",
        "http://a.test/v1/responses",
        [CREATE],
    )
    assert list(first.chunks) == [(3, b'data: {"status":500}\n\n'), (4, b"data: %s\n\n" % DONE)]
    assert first.response_headers == (("content-type", "text/event-stream"),)
    assert [
        (t.started, t.status, t.duration, t.request_is_whole) for t in (first, second, third)
    ] == [*((103, 200, 4, True), (105, 429, 3, True), (109, 0, None, True))]


@pytest.mark.parametrize("failure", [None, Failure("client-closed", "gone")])
def test_a_turn_that_is_open_when_the_socket_ends_has_failed(failure):
    [turn] = turns_of((True, CREATE), ended=True, failure=failure)
    assert turn.failure == (failure or CLOSED_EARLY) and turn.duration is not None


def test_compressed_messages_are_read():
    hello = bytes.fromhex("f248cdc9c90700")  # From RFC 7692.
    headers = (("Sec-WebSocket-Extensions", "permessage-deflate"),)
    [turn] = turns_of((True, CREATE), (False, hello, 0xC1), headers=headers)
    assert list(turn.chunks) == [(1, b"data: Hello\n\n")]
