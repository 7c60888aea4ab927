import asyncio
import json

import pytest

from inspector.model.exchange import Edit
from inspector.providers.limits import Profile
from inspector.proxy.capture import Capture
from inspector.proxy.interceptors.breakpoints import Breakpoints
from inspector.proxy.interceptors.chain import Flow
from inspector.proxy.messages import Release
from inspector.proxy.wire import LocalReply
from tests.proxy.interceptors.conversation import ASK, REPLY, call, edited, messages

URL, KEY = "/v1/messages", "Zk4Qm9Xw2Lp7Rt5Vb8Nc3Hd6"
FAILED = "inspector (recorder): failed by the user at a breakpoint"
CALLING = REPLY | {"content": [call("c", 3)], "stop_reason": "tool_use"}
STREAM = b'event: message_start\ndata: {"type":"message_start","message":{"content":[]}}\n\n'


class Passing:
    """One exchange past the breakpoints. By side, the user's answer is an action and a body."""

    def __init__(self, conditions, body, reply=REPLY, url=URL, relevance="api", **answers):
        self.held, self._answers = [], answers
        self.breakpoints = Breakpoints(Profile(), self._report)
        self.breakpoints.conditions = conditions
        self.capture = Capture("POST", url, (("x-api-key", KEY),))
        self.capture.request, self.capture.relevance = [json.dumps(body).encode()], relevance
        self.data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        asyncio.run(asyncio.wait_for(self._run(), 10))

    def _report(self, held):
        asyncio.get_running_loop().call_soon(self._answer, held)

    def _answer(self, held):
        self.held.append(held)
        if answer := self._answers.get(held.side):
            self.breakpoints.release(Release(held.id + 1, "fail"))
            self.breakpoints.release(Release(held.id, *answer))
        self.breakpoints.release_all()

    async def _run(self):
        self.verdict, self.flow = await self.breakpoints.request(self.capture), None
        if self.breakpoints.wants_reply(self.capture):
            headers = ("a", "1"), ("content-encoding", "identity")
            self.original = Flow.of(LocalReply(201, headers, [(0, self.data)]), self.capture)
            self.flow = await self.breakpoints.reply(self.capture, self.original)
            self.received = await self.flow.read()


@pytest.mark.parametrize(
    ("conditions", "body", "reply", "expected"),
    [
        (
            ["always"],
            messages(ASK),
            REPLY,
            {"request": "every turn is held", "response": "every turn is held"},
        ),
        (
            ["tool:f", "always"],
            messages(),
            CALLING,
            {"request": "a result of f", "response": "a call of f"},
        ),
        (["tool:g", "error"], messages(), CALLING, {}),
        (
            ["tool:f"],
            messages(*messages()["messages"], {"role": "assistant", "content": "A"}, ASK),
            REPLY,
            {},
        ),
        (["error"], edited(messages(), "Wait", ""), REPLY, {"request": "an error finding"}),
        (["error"], messages(), edited(CALLING, '"f"', '"g"'), {"response": "an error finding"}),
        (["tool:g"], edited(messages(), "Wait", ""), REPLY, {}),
    ],
)
def test_a_side_is_held_for_its_reason_and_passes_untouched(conditions, body, reply, expected):
    passing = Passing(conditions, body, reply)
    assert {held.side: held.reason for held in passing.held} == expected
    assert (passing.verdict, passing.flow, passing.capture.edits) == (None, passing.original, ())


def test_what_is_no_turn_is_never_held():
    for options in ({"url": "/v1/files"}, {"relevance": "unrelated"}):
        passing = Passing(["always"], {}, **options)
        assert (passing.held, passing.verdict, passing.flow) == ([], None, None)


def test_the_user_is_shown_the_sides_body_and_faults_and_told_what_to_hide():
    body = edited(messages(), "Wait", "") | {"mcp_servers": [{"authorization_token": KEY[::-1]}]}
    request, reply = Passing(["always"], body).held
    assert (request.turn, json.loads(request.body), json.loads(reply.body)) == (1, body, REPLY)
    assert request.findings == ["✗ this text block is empty  /messages/1/content/0"]
    assert reply.findings == []
    assert sorted(request.secrets) == sorted([KEY, KEY[::-1]])


def test_a_request_is_edited_or_failed_and_its_original_kept():
    original = (Edit("request", json.dumps(messages()).encode()),)
    changed = Passing(["always"], messages(), request=("continue", '{\n "a": 1}'))
    assert (changed.verdict, changed.capture.edits) == (b'{"a":1}', original)
    failed = Passing(["always"], messages(), request=("fail",))
    assert (failed.verdict.status, failed.capture.edits, failed.flow) == (400, original, None)
    assert json.loads(failed.verdict.chunks[0][1])["error"]["message"] == FAILED


def test_a_reply_is_edited_or_failed_and_its_original_kept():
    changed = Passing(["always"], messages(), response=("continue", '{\n "a": 1}'))
    assert (changed.flow.status, changed.flow.headers, changed.flow.length) == (
        201,
        (("a", "1"),),
        7,
    )
    assert (changed.received, changed.capture.edits) == (
        b'{"a":1}',
        (Edit("response", changed.data),),
    )
    failed = Passing(["always"], messages(), response=("fail",))
    assert (failed.flow.status, json.loads(failed.received)["error"]["message"]) == (400, FAILED)


def test_an_edited_stream_is_streamed_again():
    passing = Passing(["always"], messages(), STREAM, response=("continue", json.dumps(REPLY)))
    assert passing.flow.length is None
    assert passing.received.startswith(b"event: message_start\n") and b'"Done"' in passing.received
