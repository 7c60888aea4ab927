import gzip

from inspector.model.exchange import Failure
from inspector.proxy.capture import HUNG_UP, Capture


def capture(relevance="api", headers=()):
    made = Capture("POST", "http://a.test/x", headers)
    made.relevance = relevance
    return made


def test_each_side_is_kept_up_to_the_limit(monkeypatch):
    monkeypatch.setattr("inspector.proxy.capture.MAX_BODY_BYTES", 3)
    made = capture()
    made.add_request(b"abc")
    made.add_response(b"def")
    assert (made.request, made.failure) == ([b"abc"], None)
    made.add_response(b"g")
    assert ([data for _, data in made.chunks], made.failure.kind) == ([b"def"], "too-large")
    made.failure = None
    made.add_request(b"h")
    made.end(HUNG_UP)
    assert (made.request, made.failure.kind) == ([], "too-large")


def test_nothing_is_kept_of_an_unrelated_exchange():
    made = capture("unrelated")
    made.add_request(b"a")
    made.add_response(b"b")
    made.add_frames(b"c", from_client=True)
    assert [*made.request, *made.chunks, *made.frames] == []


def test_the_body_decides_a_possible_exchange():
    asking, other = capture("possible", (("Content-Encoding", "gzip"),)), capture("possible")
    asking.add_request(gzip.compress(b'{"model": "m", "prompt": "p"}'))
    other.add_request(b'{"model": "T"}')
    verdicts = [(each.is_for_model(), each.relevance) for each in (asking, other, capture())]
    assert verdicts == [(True, "likely"), (False, "unrelated"), (True, "api")]


def test_a_replaced_body_gets_its_own_framing():
    names = "Content-Length", "Transfer-Encoding", "Content-Encoding", "Expect", "A"
    made = capture(headers=tuple((name, "1") for name in names))
    made.replace_request(b"abc")
    assert (made.request, made.request_headers) == ([b"abc"], (("A", "1"), ("Content-Length", "3")))


def test_the_first_end_holds():
    made = capture()
    made.end()
    duration = made.duration
    made.end(Failure("connect", "late"))
    assert (made.failure, made.duration) == (None, duration) and duration >= 0
