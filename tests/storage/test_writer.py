import json
from array import array
from compression import zstd

import pytest

from inspector import api
from inspector.model.exchange import Edit, Exchange
from inspector.storage import writer
from inspector.storage.records import ResponseRecord
from inspector.storage.writer import SessionWriter, save_session
from tests.support.traffic import exchanges, loop, save, weather_call


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_the_records_of_an_exchange(tmp_path):
    edits = (Edit("response", b"was"),)
    sent = Exchange(url="/u", status=200, received=b"\xff", chunks=array("q", [5, 1]), edits=edits)
    opening, request, response, closed = records(
        save_session([sent], tmp_path / "s", compress=False)
    )
    assert (opening, closed) == (
        {"format": "inspector-session", "version": 1},
        {"record": "closed"},
    )
    assert [request[key] for key in ("id", "url", "head", "lead", "tail")] == [1, "/u", "", 0, 0]
    assert response == {
        "record": "response",
        "id": 1,
        "status": 200,
        "data": {"base64": "/w=="},
        "chunks": [5, 1],
        "duration": 0.0,
        "edits": [["response", "was"]],
    }


def test_what_is_flushed_can_be_read_at_once_and_is_written_once(tmp_path):
    session = SessionWriter(path := tmp_path / "s")
    session.flush()
    session.response(ResponseRecord(7))
    session.flush()
    text = zstd.ZstdDecompressor().decompress(path.read_bytes())
    assert (text.splitlines()[1:], session.backlog) == ([b'{"record":"response","id":7}'], 0)
    session.close()


def test_each_exchange_is_saved_before_the_next_is_taken(tmp_path):
    def produce():
        yield Exchange()
        assert len(records(tmp_path / "s")) == 3

    save_session(produce(), tmp_path / "s", compress=False)


@pytest.mark.parametrize(("limit", "value", "resets"), [("REQUESTS", 2, 2), ("BYTES", -999, 5)])
def test_the_writer_forgets_at_its_limits(limit, value, resets, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, f"_RESET_{limit}", value)
    path = save_session([Exchange()] * 5, tmp_path / "s", compress=False)
    assert records(path).count({"record": "reset"}) == resets


def test_a_session_keeps_exact_bodies_and_stores_history_once(tmp_path, monkeypatch):
    turns = loop(
        "gemini",
        [[weather_call(str(n), city=str(hash(str(n))) * 50)] for n in range(120)],
        stream=True,
    )
    originals = exchanges(turns)
    path = writer.save_session(originals, tmp_path / "plain", compress=False)
    assert path.stat().st_size < sum(exchange.request.size for exchange in originals) / 15
    monkeypatch.setattr(writer, "_RESET_REQUESTS", 25)
    for file in (path, save(turns, tmp_path / "with resets")):
        read = api.load(file).exchanges
        assert [(bytes(e.request), e.response, e.chunks) for e in read] == [
            (bytes(e.request), e.response, e.chunks) for e in originals
        ]
