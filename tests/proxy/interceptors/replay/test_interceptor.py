import asyncio
import gzip
import json
from array import array

import pytest

from inspector.model.errors import InspectorError
from inspector.model.exchange import Failure
from inspector.proxy.capture import Capture
from inspector.proxy.interceptors.replay.interceptor import Replay
from inspector.proxy.messages import ReplaySettings
from inspector.proxy.wire import LocalReply
from inspector.storage.writer import save_session
from tests.proxy.interceptors.conversation import (
    ASK,
    MESSAGES,
    REPLY,
    call,
    chat,
    edited,
    exchange,
    messages,
    url_of,
)

FIRST, SECOND = messages(ASK), messages()
STREAMED = FIRST | {"stream": True}
WHOLE = json.dumps(REPLY).encode()
JSON, SSE = (("content-type", "application/json"),), (("content-type", "text/event-stream"),)
START = b'event: message_start\ndata: {"type":"message_start","message":%s}\n\n' % WHOLE
STOP = b'event: message_stop\ndata: {"type":"message_stop"}\n\n'
CLOSED = Failure("upstream-closed", "reset")


class Replaying:
    def __init__(self, *exchanges, **settings):
        self.reports = []
        path = str(save_session(exchanges, None))
        self.replay = Replay(ReplaySettings(path, **settings), self.reports.append)

    def ask(self, body, url=None, method="POST", headers=(), relevance="api"):
        capture = Capture(method, url or url_of(body), headers)
        capture.request = [body if isinstance(body, bytes) else json.dumps(body).encode()]
        capture.relevance = relevance
        return asyncio.run(self.replay.request(capture))

    def notices(self):
        return [(notice.kind, notice.text) for notice in self.reports]


def content(reply):
    return b"".join(data for _, data in reply.chunks)


def error(reply):
    return reply.status, json.loads(content(reply))["error"]["message"]


def test_a_recorded_reply_is_served_as_it_came():
    replaying = Replaying(exchange(FIRST), exchange(STREAMED, START + STOP, response_headers=SSE))
    assert replaying.ask(FIRST) == LocalReply(200, JSON, [(0, WHOLE)])
    assert replaying.ask(STREAMED) == LocalReply(200, SSE, [(0, START + STOP)], streamed=True)
    replaying.replay.sum_up()
    assert replaying.notices() == [
        ("summary", "replayed 2 of 2 recorded turns for 2 requests; 0 had no match")
    ]
    assert (replaying.replay.origins, replaying.replay.by_proxy) == ({"http://mock.test"}, False)


@pytest.mark.parametrize(("host", "by_proxy"), [("mock.test", True), ("127.0.0.1:8787", False)])
def test_the_recorded_host_tells_the_way_in(host, by_proxy):
    assert Replaying(exchange(FIRST, request_headers=(("Host", host),))).replay.by_proxy is by_proxy


def test_a_file_with_no_reply_is_refused():
    redirected = exchange(FIRST, b"", status=307, response_headers=(("location", "/v2/messages"),))
    with pytest.raises(InspectorError, match=r": it holds no reply to serve$"):
        Replaying(redirected, exchange(FIRST, b"", status=0))


def test_a_reply_takes_the_form_that_is_asked_for():
    whole = Replaying(exchange(STREAMED, START + STOP)).ask(FIRST)
    assert (whole.headers, whole.streamed, json.loads(content(whole))["id"]) == (JSON, False, "m1")
    stream = Replaying(exchange(FIRST)).ask(STREAMED)
    assert (stream.headers, stream.streamed, stream.cut) == (SSE, True, False)
    assert content(stream).startswith(b"event: message_start") and content(stream).endswith(STOP)
    assert {due for due, _ in stream.chunks} == {0}


def test_gemini_streams_as_events_or_as_an_array_as_the_url_asks():
    url = "http://mock.test/v1beta/models/m:streamGenerateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": "Go"}]}]}
    event = b'{"candidates": [{"content": {"parts": [{"text": "A"}]}, "finishReason": "STOP"}]}'
    replaying = Replaying(exchange(body, b"data: %s\n\n" % event, url=f"{url}?alt=sse"))
    assert content(replaying.ask(body, f"{url}?alt=sse")) == b"data: %s\n\n" % event
    array_reply = replaying.ask(body, url)
    assert array_reply.headers == JSON
    assert json.loads(content(array_reply))[-1]["candidates"][0]["finishReason"] == "STOP"


def test_a_sockets_turn_is_rebuilt_for_a_client_that_does_not_stream():
    url, done = "http://mock.test/v1/responses", {"id": "r", "status": "completed", "output": []}
    events = b"data: %s\n\n" % json.dumps({"type": "response.completed", "response": done}).encode()
    replaying = Replaying(
        exchange({"type": "response.create", "input": "Go"}, events, url=url, method="WS")
    )
    assert json.loads(content(replaying.ask({"input": "Go"}, url))) == done
    assert content(replaying.ask({"input": "Go", "stream": True}, url)) == events
    refusal = replaying.ask(b"", url, "GET", (("Upgrade", "WebSocket"),))
    assert error(refusal) == (426, "inspector (replay): turns are replayed over HTTP")


@pytest.mark.parametrize("order", [1, -1])
def test_chat_gets_another_dialects_calls_and_may_answer_them_in_any_order(order):
    calling = REPLY | {"content": [call("a", 1), call("b", 2)], "stop_reason": "tool_use"}
    replaying = Replaying(exchange(FIRST, calling), exchange(SECOND))
    history = chat()["messages"][:2]
    said = json.loads(content(replaying.ask(chat(messages=history))))["choices"][0]["message"]
    assert [each["function"]["arguments"] for each in said["tool_calls"]] == ['{"n":1}', '{"n":2}']
    results = [
        {"role": "tool", "tool_call_id": each["id"], "content": text}
        for each, text in zip(said["tool_calls"], ("one", "two"), strict=True)
    ]
    reply = replaying.ask(chat(messages=[*history, said, *results[::order]]))
    assert json.loads(content(reply))["choices"][0]["message"]["content"] == "Done"
    assert replaying.reports == []


def test_what_another_dialect_cannot_say_is_named():
    server_call = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    replaying = Replaying(exchange(SECOND, REPLY | {"content": [server_call]}))
    assert replaying.ask(chat()).status == 200
    [(kind, text)] = replaying.notices()
    assert kind == "tolerated" and text.startswith("turn 1 is served without ")


def test_errors_and_broken_connections_are_replayed():
    overloaded = b'{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}'
    failing = Replaying(exchange(SECOND, overloaded, status=529))
    assert failing.ask(SECOND | {"stream": True}) == LocalReply(529, JSON, [(0, overloaded)])
    translated = failing.ask(chat(stream=True))
    assert (error(translated)[1], translated.streamed) == ("Busy", False)
    silent = Replaying(exchange(FIRST, b"", status=0, failure=CLOSED))
    assert silent.ask(FIRST) == LocalReply(0, (), [], cut=True)
    cut = Replaying(exchange(SECOND | {"stream": True}, START, failure=CLOSED))
    asked = SECOND | {"stream": True}, chat(stream=True), SECOND
    assert [cut.ask(body).cut for body in asked] == [True, True, False]
    assert not Replaying(exchange(STREAMED, START + STOP, failure=CLOSED)).ask(STREAMED).cut


def test_the_pace_is_the_recorded_one():
    times = array("q", (1_000_000, len(START), 2_000_000, len(STOP)))
    replaying = Replaying(exchange(STREAMED, START + STOP, chunks=times, duration=3), paced=True)
    assert replaying.ask(STREAMED).chunks == [(1, START), (2, STOP)]
    assert [due for due, _ in replaying.ask(FIRST).chunks] == [3]


@pytest.mark.parametrize(
    ("body", "data", "accepted", "paced", "is_packed"),
    [
        (FIRST, WHOLE, "br, gzip", True, True),
        (FIRST, WHOLE, "br", False, False),
        (STREAMED, START + STOP, "gzip", False, True),
        (STREAMED, START + STOP, "gzip", True, False),
    ],
)
def test_a_coded_reply_stays_so_unless_it_is_unwanted_or_paced_by_event(
    body, data, accepted, paced, is_packed
):
    headers, packed = (*JSON, ("content-encoding", "gzip")), gzip.compress(data)
    recorded = exchange(body, data, response_headers=headers, compressed=packed, duration=3)
    reply = Replaying(recorded, paced=paced).ask(body, headers=(("Accept-Encoding", accepted),))
    assert (reply.headers, content(reply)) == ((headers, packed) if is_packed else (JSON, data))
    assert reply.chunks[-1][0] == (3 if paced else 0)


def test_a_tolerated_difference_is_named():
    replaying = Replaying(exchange(FIRST), tolerate=("dates", "settings"))
    assert content(replaying.ask(edited(FIRST, "01-01", "01-02") | {"model": "n"})) == WHOLE
    assert replaying.notices() == [
        ("tolerated", "request 1 got turn 1, though it differs in settings")
    ]


@pytest.mark.parametrize(
    ("settings", "body", "why"),
    [
        (
            {},
            FIRST | {"model": "n"},
            'matches no recorded turn; the nearest is turn 1, but model changed: "m" → "n"; '
            "--tolerate settings would accept it, and --live would send it on",
        ),
        ({"until": 1}, SECOND, "comes after turn 1"),
        ({}, SECOND, "is turn 2, whose reply was not kept"),
        (
            {"single_run": True},
            FIRST,
            "asks for turn 1 more often than the recording did; --tolerate repeats would accept it",
        ),
    ],
)
def test_what_cannot_be_served_is_refused_or_sent_on(settings, body, why):
    recorded = exchange(FIRST), exchange(SECOND, b"", failure=Failure("too-large", ""))
    offline, live = Replaying(*recorded, **settings), Replaying(*recorded, live=True, **settings)
    assert offline.ask(FIRST).status == live.ask(FIRST).status == 200
    assert error(offline.ask(body)) == (400, f"inspector (replay): request 2 {why}")
    assert offline.notices() == [("mismatch", f"request 2 {why}")]
    assert live.ask(body) is live.ask(body) is None
    live.replay.sum_up()
    assert live.notices() == [
        ("warning", f"going live: request 2 {why.partition('; --')[0]}"),
        (
            "summary",
            "replayed 1 of 2 recorded turns for 3 requests; 0 had no match, 2 sent upstream",
        ),
    ]


@pytest.mark.parametrize("settings", [{}, {"single_run": True, "tolerate": ("repeats",)}])
def test_a_turn_may_be_served_again(settings):
    replaying = Replaying(exchange(FIRST), **settings)
    assert [content(replaying.ask(FIRST)) for _ in range(2)] == [WHOLE, WHOLE]


def test_other_requests_get_their_recorded_replies_in_rotation():
    url = "http://mock.test/old/v1/embeddings?b=2&key=[redacted:credential]&a=1"
    others = [exchange({"n": n}, data, url=url) for n, data in ((1, b"a"), (2, b"b"), (1, b"c"))]
    replaying = Replaying(exchange(FIRST), *others, exchange({"n": 3}, b"", url=url, status=302))
    new = "http://localhost/v1/embeddings?a=1&b=2"
    bodies = b'{"n":1}', b'{"n": 1}', b'{"n": 1}', b'{"n": 2}'
    assert [content(replaying.ask(body, new)) for body in bodies] == [b"a", b"c", b"a", b"b"]
    assert content(replaying.ask({"n": 2}, new, relevance="unrelated")) == b"b"
    missing = "inspector (replay): POST http://localhost/v1/embeddings is not in the recording"
    for body, asked in (({"n": 3}, new), (b"text", new), ({"n": 1}, f"{new}&c=3")):
        assert error(replaying.ask(body, asked)) == (404, missing)


def test_only_a_models_request_that_is_not_recorded_fails_the_run():
    replaying, url = Replaying(exchange(FIRST)), "http://mock.test/search"
    assert replaying.ask({}, url, relevance="possible") is None
    assert replaying.ask({}, url, relevance="likely") is None
    assert Replaying(exchange(FIRST), live=True).ask({}, url) is None
    assert replaying.ask({"model": "m", "prompt": "p"}, url, relevance="likely").status == 404
    assert replaying.ask(b"", "http://mock.test/v1/models", "GET", relevance="likely").status == 404
    assert replaying.ask(b"", url, "HEAD").status == 404
    replaying.ask(FIRST)
    replaying.replay.sum_up()
    assert [kind for kind, _ in replaying.notices()] == [
        "mismatch",
        "warning",
        "warning",
        "summary",
    ]
    assert replaying.reports[-1].text.endswith("; 1 had no match")


@pytest.mark.parametrize("indent", [None, 1], ids=["the recorded bytes", "other bytes"])
def test_a_request_may_refer_to_a_reply_that_was_replayed(indent):
    url = "http://mock.test/v1/responses"
    said = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "A"}],
    }
    first, second = {"input": "Go"}, {"input": "More", "previous_response_id": "r1"}
    replies = [{"id": name, "status": "completed", "output": [said]} for name in ("r1", "r2")]
    replaying = Replaying(
        exchange(first, replies[0], url=url), exchange(second, replies[1], url=url)
    )
    for body, reply in zip((first, second), replies, strict=True):
        served = replaying.ask(json.dumps(body, indent=indent).encode(), url)
        assert json.loads(content(served)) == reply


def test_a_history_that_differs_only_in_its_middle_is_read_anew():
    assert Replaying(exchange(SECOND)).ask(edited(SECOND, "Wait", "Hold")).status == 400


def test_a_redacted_recording_answers_the_request_that_has_the_secret():
    recorded = exchange(edited(FIRST, "Go", "Please go and write to [redacted:custom]"))
    assert (
        content(
            Replaying(recorded).ask(edited(FIRST, "Go", "Please go and write to Acme"), MESSAGES)
        )
        == WHOLE
    )
