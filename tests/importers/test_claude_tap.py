import json

import pytest

from tests.importers.reading import read


def record(path, **response):
    request = {"path": path, "body": {}}
    return {"upstream_base_url": "https://a.test/", "request": request, "response": response}


def test_saved_events_become_a_stream_again():
    events = [{"event": name, "data": {"n": 1}} for name in ("a\nb", "message", "\x1b")]
    [exchange], _ = read(json.dumps(record("/v1/messages", sse_events=events)))
    assert exchange.url == "https://a.test/v1/messages"
    assert exchange.response == b'event: a b\ndata: {"n":1}\n\n' + b'data: {"n":1}\n\n' * 2


@pytest.mark.parametrize(
    ("path", "body"),
    [("/v1/messages", b'{"id":1,"content":[]}'), ("/v1/chat/completions", b'{"id":1}')],
)
def test_a_reassembled_stream_is_json_without_an_invented_field(path, body):
    headers = {"Content-Type": "text/event-stream"}
    [exchange], _ = read(json.dumps(record(path, body={"id": 1, "content": []}, headers=headers)))
    assert exchange.response == body
    assert exchange.response_headers == (("content-type", "application/json"),)


def test_a_missing_blob_loses_only_its_record():
    references = {"refs": [{"path": "/request/body", "hash": "h"}]}
    records = [{"__claude_tap_compact_record__": references, "record": record("/a")}, record("/b")]
    [exchange], problems = read(json.dumps({"__claude_tap_compact_trace__": 1, "records": records}))
    assert exchange.url == "https://a.test/b"
    assert problems == ["record 1 is unreadable, or lacks a blob"]
