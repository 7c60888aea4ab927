import pytest

from inspector.rules.session import Session
from tests.rules import wire
from tests.support.traffic import Turn, analyse

USER = {"role": "user", "content": "Hi"}


def last_turn(dialect, history):
    key = {"gemini": "contents", "openai-responses": "input"}.get(dialect, "messages")
    return analyse([Turn(dialect, {"model": "m", key: history}, {})]).turns[0]


def links(turn):
    """For each result: how it pairs, where its call is, and what came between them."""
    return [
        (link.kind, link.sent and link.sent.step_at + link.sent.call.pointer, link.cut_off_at)
        for step in turn.sent_steps()
        for link in step.links
    ]


def waiting(turn):
    groups = turn.step.waiting.backwards() if turn.step.waiting else ()
    return sorted(sent.call.id or sent.call.name for group in groups for sent in group.calls)


def calls(*ids):
    function = {"name": "f", "arguments": "{}"}
    made = [{"id": each, "type": "function", "function": function} for each in ids]
    return {"role": "assistant", "tool_calls": made}


def result(identifier):
    return {"role": "tool", "tool_call_id": identifier, "content": "ok"}


A, B = "/messages/1/tool_calls/0", "/messages/1/tool_calls/1"


@pytest.mark.parametrize(
    ("rest", "expected", "left"),
    [
        ([result("b"), result("a")], [("answer", B, None), ("answer", A, None)], []),
        ([result("b")], [("answer", B, None)], ["a"]),
        ([USER, result("a")], [("answer", A, "/messages/2")], ["b"]),
        ([result("a"), result("a")], [("answer", A, None), ("duplicate", A, None)], ["b"]),
        ([result("a"), result("x")], [("answer", A, None), ("wrong-id", B, None)], []),
        ([USER, result("x")], [("orphan", None, None)], ["a", "b"]),
        ([calls("c"), result("a")], [("answer", A, "/messages/2")], ["b", "c"]),
        (
            [USER, calls("a"), result("a")],
            [("answer", "/messages/3/tool_calls/0", None)],
            ["a", "b"],
        ),
    ],
    ids=["swapped", "missing", "late", "twice", "wrong", "orphan", "overtaken", "reused"],
)
def test_chat_pairs_by_id(rest, expected, left):
    turn = last_turn("openai-chat", [USER, calls("a", "b"), *rest])
    assert (links(turn), waiting(turn)) == (expected, left)


def test_a_reused_id_is_told_from_one_shared_in_a_message():
    turn = last_turn("openai-chat", [USER, calls("a", "a"), result("a"), USER, calls("a")])
    sent = [(each.shares_id_in, each.reuse) for step in turn.sent_steps() for each in step.calls]
    assert sent == [(None, 0), ("message", 0), ("history", 2)]


def test_anthropic_wants_results_before_text():
    call = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
    blocks = [{"type": "text", "text": "Here:"}, {"type": "tool_result", "tool_use_id": "a"}]
    history = [USER, {"role": "assistant", "content": [call]}, {"role": "user", "content": blocks}]
    expected = [("answer", "/messages/1/content/0", "/messages/2/content/0")]
    assert links(last_turn("anthropic", history)) == expected


def test_responses_knows_an_item_id_and_an_item_sent_twice():
    first = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "f", "arguments": "{}"}
    second = first | {"id": "fc_2", "call_id": "b"}
    output = {"type": "function_call_output", "call_id": "fc_2", "output": "ok"}
    turn = last_turn("openai-responses", [USER, first, first, second, output])
    assert (links(turn), waiting(turn)) == ([("wrong-id", "/input/3", None)], ["a"])


def content(role, key, *names):
    return {"role": role, "parts": [{key: {"name": name}} for name in names]}


@pytest.mark.parametrize(
    ("name", "expected", "left"),
    [
        ("g", ("answer", "/contents/2/parts/1", None), ["f", "g", "old"]),
        ("old", ("answer", "/contents/0/parts/0", "/contents/2"), ["f", "g", "g"]),
        ("unknown", ("answer", "/contents/2/parts/0", None), ["g", "g", "old"]),
    ],
)
def test_gemini_pairs_by_name_and_then_by_order(name, expected, left):
    history = [
        content("model", "functionCall", "old", "g"),
        {"role": "user", "parts": [{"text": "Hi"}]},
        content("model", "functionCall", "f", "g"),
        content("user", "functionResponse", name),
    ]
    turn = last_turn("gemini", history)
    assert (links(turn), waiting(turn)) == ([expected], left)


def test_a_resent_call_keeps_its_own_spelling_of_equal_arguments():
    def made(value):
        return {"type": "tool_use", "id": "c1", "name": "f", "input": {"a": value}}

    first = wire.anthropic(reply={"content": [made(1)], "stop_reason": "tool_use"})
    second = wire.anthropic(wire.HI, {"role": "assistant", "content": [made(True)]})
    resent = Session.of(wire.exchanges(first, second)).turns[1].step.calls[0]
    assert resent.source.arguments["a"] is not True and resent.call.arguments["a"] is True


def test_a_free_text_call_that_is_resent_as_a_function_has_its_arguments_parsed():
    made = {"type": "custom_tool_call", "call_id": "c1", "name": "f", "input": '{"a":1}'}
    resent = wire.responses(wire.HI, wire.function_call(arguments='{"a":1}'))
    turns = Session.of(wire.exchanges(wire.responses(reply=wire.response(made)), resent)).turns
    [sent] = turns[1].step.calls
    assert (sent.source.arguments, sent.call.arguments) == ('{"a":1}', {"a": 1})
