import io
from compression import zstd

import pytest

from inspector import api
from inspector.model.errors import InspectorError
from inspector.model.exchange import Edit, Failure
from inspector.storage import reader
from inspector.storage.reader import SessionReader
from tests.support.traffic import ROOT

OPENING = b'{"format":"inspector-session","version":1}\n'
START = b'{"record":"request","started":1.5,"method":"POST","url":"/u","headers":[["a","b"]],'
FIRST = START + b'"id":1,"head":"{\\"m\\":[","lead":"","tail":"]}","items":["1","2"]}\n'
SECOND = START + (
    b'"id":2,"head":0,"lead":1,"tail":2,"base":1,"keep":1,"items":["3",4],"first_piece":5}\n'
)
HALF = (
    b'{"record":"response","id":1,"status":200,"headers":[["c","d"]],"data":"x","chunks":[5,1]}\n'
)
REST = (
    b'{"record":"response","id":1,"data":{"base64":"/w=="},"chunks":[9,1,7],"duration":2.0,'
    b'"failure":{"kind":"tls","detail":"no"},"edits":[["request","was"]]}\n'
)
RESET = b'{"record":"reset"}\n'
CLOSED = b'{"record":"closed"}\n'
UNCLOSED = "it has no closing record: it is cut off, or still being recorded"


def read(data, compressed=False):
    problems = []
    session = SessionReader(io.BytesIO(data), problems, compressed=compressed)
    return [*filter(None, session.read()), *session.finish()], problems


@pytest.mark.parametrize("compressed", [False, True])
def test_records_become_exchanges(compressed):
    data = OPENING + FIRST + b" \n\n" + SECOND + HALF + REST + CLOSED.strip()
    [first, second], problems = read(zstd.compress(data) if compressed else data, compressed)
    assert (bytes(first.request), bytes(second.request)) == (b'{"m":[1,2]}', b'{"m":[1,3,2]}')
    assert (first.status, first.response_headers, first.response) == (200, (("c", "d"),), b"x\xff")
    assert (list(first.chunks), first.duration) == ([5, 1, 9, 1], 2.0)
    assert (first.failure, first.edits) == (Failure("tls", "no"), (Edit("request", b"was"),))
    assert (second.finished, second.failure.kind, problems) == (True, "client-closed", [])


def test_a_growing_file_updates_its_exchanges_in_place(tmp_path):
    (path := tmp_path / "s").write_bytes(OPENING + FIRST + HALF + REST[:20])
    with path.open("rb") as file:
        session = SessionReader(file, [], compressed=False)
        [exchange, pause] = session.read()
        assert (exchange.response, exchange.finished, pause) == (b"x", False, None)
        path.write_bytes(OPENING + FIRST + HALF + REST + RESET + CLOSED)
        assert list(session.read()) == [None]
    assert (exchange.response, exchange.finished) == (b"x\xff", True)
    assert (session.resets, session.closed) == (1, True)


@pytest.mark.parametrize(
    ("data", "count", "problem"),
    [
        (FIRST + SECOND, 2, UNCLOSED),
        (FIRST + b"[]\n" + CLOSED, 1, "record 3 is unreadable: Expected `object`, got `array`"),
        (FIRST + RESET + SECOND + CLOSED, 1, "record 4 depends on one that is unreadable"),
    ],
)
def test_damage_is_named_and_the_rest_is_read(data, count, problem):
    exchanges, problems = read(OPENING + data)
    assert (len(exchanges), problems) == (count, [problem])


def test_a_last_line_needs_no_line_end():
    assert [each.url for each in read(OPENING + FIRST.strip())[0]] == ["/u"]


def test_damaged_compression_ends_the_file():
    data = zstd.compress(OPENING + FIRST) + zstd.compress(b" ") * 200 + b"rubbish"
    [_], [problem] = read(data, compressed=True)
    assert problem.startswith("it is damaged after record 2: ")


@pytest.mark.parametrize("limit", ["_LONGEST_LINE", "MAX_EXPANDED_FILE_BYTES"])
def test_expansion_is_bounded(limit, monkeypatch):
    monkeypatch.setattr(reader, limit, 1000)
    with pytest.raises(InspectorError, match="expands past the limits"):
        read(OPENING + b"x" * 20_000)


@pytest.mark.parametrize("name", ["version-1.session", "version-1.trace.json"])
def test_files_of_each_released_version_open_whole(name):
    session = api.load(ROOT / "tests" / "released" / name)
    assert (len(session.turns), session.counts["error"], session.problems) == (12, 4, [])
