import json
from array import array

from inspector import api
from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange
from inspector.rules.session import Session
from tests.exporters import samples


def trace(request, **fields):
    exchange = Exchange(url="/v1/messages", request=BodyPool().split(request), **fields)
    return json.loads(api.export(Session.of([exchange])))


def test_chunks_are_extended_to_the_end_of_their_line():
    chunks = array("q", [1000, 1, 2000, 2, 3000, 1])
    [turn] = trace(b"{}", status=200, received=b"ab\nc", chunks=chunks)["turns"]
    assert turn["response"]["chunks"] == [[1, "ab\n"], [3, "c"]]


def test_an_unreadable_request_is_kept_as_it_was():
    assert trace(b"\xff")["turns"][0]["request"]["text"] == {"base64": "/w=="}


def test_a_request_with_no_history_is_only_an_envelope():
    request = trace(b'{"model":"m"}')["turns"][0]["request"]
    assert (request["envelope"], "history" in request) == (0, False)


def test_an_unknown_block_is_named():
    [message] = trace(b'{"messages":[{"role":"user","content":[{"type":"new"}]}]}')["messages"]
    assert message["parts"] == [{"type": "other", "kind": "new"}]


def test_a_translation_lists_its_losses(tmp_path):
    text = api.export(samples.write(tmp_path / "log"), dialect="gemini")
    assert [loss["what"] for loss in json.loads(text)["losses"]] == ["reasoning state"] * 2


def test_a_reply_that_ends_with_calls_has_stopped_for_them():
    def stop(reason):
        reply = json.dumps(samples.REPLY | {"stop_reason": reason}).encode()
        return trace(b"{}", status=200, received=reply)["turns"][0]["stop"]

    assert (stop("end_turn"), stop("max_tokens")) == ("calls", "length")
