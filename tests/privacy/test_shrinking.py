"""What minimizing removes and keeps. The finding here is that some texts are in the traffic."""

import json
from array import array

import pytest

from inspector.model.exchange import Edit
from inspector.model.finding import Finding
from inspector.privacy.minimize import drafts
from inspector.privacy.minimize.shrinking import Minimizer, identity
from inspector.rules.session import Session
from tests.privacy.samples import MESSAGES, assistant, exchange, sent, sse, user

PROSE = "a sentence of more than 24 letters"


def finding(rule="wanted", severity="error", message="", turn=1, **fields):
    places = {"side": "request", "pointer": "", "shown_pointer": ""}
    return Finding(
        rule=rule, severity=severity, turn=turn, message=message, fix="", **places, **fields
    )


def drafts_of(*exchanges):
    return drafts.drafts_of(Session.of(exchanges, check=False).turns)


def small(exchanges, *needed):
    def findings_of(tried):
        text = b"".join(bytes(each.request) + each.response for each in tried).decode()
        return [finding()] if all(each in text for each in needed) else []

    minimizer = Minimizer(finding(), [finding()], findings_of)
    assert minimizer.attempt(drafts_of(*exchanges))
    return minimizer.shrink()


def test_a_finding_is_known_by_what_it_quotes_unless_it_is_a_note():
    message = 'item 3 of "a" is "b"'
    assert identity(finding(message=message)) == ("wanted", "request", "error", '"a"', '"b"')
    assert identity(finding(message=message, severity="note")) == ("wanted", "request", "note")


@pytest.mark.parametrize(
    ("found", "count", "is_kept"),
    [
        ([finding(), finding("known")], 1, True),
        ([finding("known")], 1, False),
        ([finding(), finding("new")], 1, False),
        ([finding(), finding("known", origin_turn=1)], 2, False),
        ([finding(origin_turn=1)], 2, True),
    ],
)
def test_an_attempt_must_give_the_finding_with_its_origin_and_no_new_one(found, count, is_kept):
    minimizer = Minimizer(finding(origin_turn=1), [finding(), finding("known")], lambda _: found)
    drafts = drafts_of(*(exchange({"messages": []}) for _ in range(count)))
    assert minimizer.attempt(drafts) is is_kept
    assert minimizer.drafts == (drafts if is_kept else [])


def test_few_headers_stay_and_no_timing_or_edit():
    kept = ("User-Agent", "a"), ("anthropic-beta", "b"), ("request-id", "c")
    headers = (*kept, ("x-other", "d"), ("content-type", "text/plain"))
    fields = {"chunks": array("q", [1, 2]), "edits": (Edit("request", b"a"),), "turn": 7}
    [after] = small(
        [exchange(b"{broken", {}, request_headers=headers, response_headers=headers, **fields)]
    )
    assert after.request_headers == (*kept, ("content-type", "text/plain"))
    assert after.response_headers == (("content-type", "application/json"), *kept)
    assert (bytes(after.request), list(after.chunks), after.edits, after.turn) == (
        b"{broken",
        [],
        (),
        None,
    )


@pytest.mark.parametrize("length", [6, 40, 900])
def test_history_keeps_the_first_prompt_and_what_is_needed(length):
    history = [assistant("hello"), *(user(f"<{n}>") for n in range(length))]
    [after] = small([exchange({"messages": history})], "<3>", f"<{length - 1}>")
    assert sent(after) == {"messages": [user("<0>"), user("<3>"), user(f"<{length - 1}>")]}


def test_a_history_is_never_emptied_and_a_plain_prompt_stays():
    [after] = small([exchange({"messages": [assistant("a"), assistant("b")]})])
    assert sent(after) == {"messages": [assistant("a")]}
    [after] = small([exchange({"input": "a"}, url="https://a.test/v1/responses")])
    assert sent(after) == {"input": "a"}


def test_neighbours_that_can_only_go_together_go():
    def findings_of(tried):
        text = bytes(tried[0].request)
        is_whole = (b"<2>" in text) == (b"<3>" in text) == (b"<4>" in text)
        return [finding()] if is_whole and all(b"<%d>" % n in text for n in (1, 5, 6)) else []

    minimizer = Minimizer(finding(), [finding()], findings_of)
    minimizer.attempt(drafts_of(exchange({"messages": [user(f"<{n}>") for n in range(7)]})))
    assert sent(minimizer.shrink()[0]) == {"messages": [user(f"<{n}>") for n in (0, 1, 5, 6)]}


def test_a_parallel_call_goes_from_every_turn_with_its_result():
    calls = [{"type": "tool_use", "id": each} for each in ("c1", "c2")]
    results = [{"type": "tool_result", "tool_use_id": each} for each in ("c1", "c2")]
    first, second = small(
        [
            exchange({"messages": [user("a")]}, {"content": calls}, MESSAGES),
            exchange({"messages": [user("a"), assistant(calls), user(results)]}, {}, MESSAGES),
        ],
        '"assistant"',
        '"tool_use_id":"c2"',
    )
    assert json.loads(first.response) == {"content": calls[1:]}
    assert sent(second) == {"messages": [user("a"), assistant(calls[1:]), user(results[1:])]}


def test_tools_fields_and_prose_go_unless_they_are_needed():
    properties = {"a": {"type": "string", "title": "A"}, "b": {}}
    schema = {"properties": properties, "required": ["a", "b"]}
    tools = [{"name": f"t{n}", "description": "D", "input_schema": schema} for n in (1, 2)]
    tools.append({"name": "t3", "input_schema": {"type": "object"}})
    request = {"model": "m", "messages": [user(PROSE)], "tools": tools, "top_k": 1, "top_p": 1}
    reply = {"id": "r", "content": [{"type": "text", "text": PROSE}], "usage": {}}
    [after] = small([exchange(request, reply, MESSAGES)], "t2", "t3", "string", "top_p")
    schema = {"properties": {"a": {"type": "string"}}, "required": ["a"]}
    assert sent(after) == {
        "model": "m",
        "messages": [user(PROSE[:16])],
        "tools": [{"name": "t2", "description": "-", "input_schema": schema}, {"name": "t3"}],
        "top_p": 1,
    }
    assert json.loads(after.response) == {
        "id": "r",
        "content": [{"type": "text", "text": PROSE[:16]}],
    }


def test_a_stream_becomes_a_plain_reply_or_else_loses_events():
    events = [{"choices": [{"delta": {"content": text}}]} for text in ("<a>", "<b>", "<c>", "<b>")]
    streamed = exchange({"messages": [user("a")]}, sse(*events))
    [plain] = small([streamed])
    assert json.loads(plain.response)["choices"][0]["message"]["content"] == "<a><b><c><b>"
    [after] = small([streamed], '"<c>"')
    assert after.response == sse(events[0], events[2])
    assert after.response_headers == (("content-type", "text/event-stream"),)
    assert small([exchange({"messages": []}, sse(events[0]))], "data:")[0].response == sse(
        events[0]
    )
