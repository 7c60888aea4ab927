import pytest

from inspector.analysis.graph import TurnGraph
from inspector.rules.report import Report
from inspector.rules.session import Session
from tests.rules.wire import (
    HI,
    LOCAL,
    anthropic,
    assistant,
    chat,
    events,
    exchanges,
    message,
    text,
    tool,
    tool_message,
    tool_result,
    tool_use,
    user,
)

ORPHANED = HI, user(tool_result())
UNKNOWN = message(tool_use("t2", "g"))
BEGUN = events({"choices": [{"delta": {"content": "Hel"}}]})


def rules_of(marks):
    return [mark.finding.rule for mark in marks]


def test_findings_are_ordered_counted_and_marked():
    first = anthropic(*ORPHANED, tools=[tool(description="")], reply=UNKNOWN)
    session = Session.of(exchanges(first, anthropic()))
    assert [each.rule for each in session.ordered_findings()] == [
        "orphan-result",
        "no-description",
        "unknown-tool",
    ]
    assert session.counts == {"error": 2, "warning": 0, "note": 1}
    assert rules_of(session.marks(session.turn(1))) == [
        "no-description",
        "orphan-result",
        "unknown-tool",
    ]
    assert [each.rule for each in session.faults_in(session.turn(1))] == [
        "orphan-result",
        "unknown-tool",
    ]
    assert session.marks(session.turn(2)) == []


def test_without_checking_there_are_turns_and_no_findings():
    session = Session.of(exchanges(anthropic(*ORPHANED, reply=UNKNOWN)), check=False)
    assert [call.name for call in session.turn(1).reply.calls] == ["g"]
    assert session.findings == []
    successor = session.successor()
    successor.add(*exchanges(chat(HI, tool_message())))
    assert successor.findings == []


def test_other_exchanges_are_kept_and_are_no_turns():
    other, asked = exchanges(
        chat(url=LOCAL + "/v1/embeddings") | {"request": {"input": "Hi"}}, chat()
    )
    session = Session()
    assert session.add(other) is None
    assert session.add(asked) is session.turn(1) is session.turn_of[asked]
    assert (session.exchanges, session.problems) == ([other, asked], [])


def test_what_went_unchecked_is_counted():
    unread = chat(url=LOCAL + "/api/generate") | {"request": {}}
    assert Session.of(exchanges(unread, unread, chat(status=200))).problems == [
        "2 requests in Ollama's generate went unchecked: inspector cannot read that API",
        "1 request went partly unchecked: a body is not in the file",
    ]
    assert Session.of(exchanges(chat(status=500))).problems == []


def test_a_reply_under_way_is_read_and_is_checked_once_it_ends():
    [exchange] = exchanges(chat(reply=BEGUN, finished=False))
    session = Session()
    turn = session.add(exchange)
    session.refresh(partial=False)
    assert turn.reply.text == ""
    session.refresh()
    assert (turn.reply.text, session.findings) == ("Hel", [])
    exchange.finished = True
    session.refresh()
    session.refresh()
    assert rules_of(session.reply_marks(turn)) == ["stream-incomplete"]
    assert session.counts["error"] == 1


def test_a_whole_file_may_end_in_a_reply_under_way():
    assert Session.of(exchanges(chat(reply=BEGUN, finished=False))).turn(1).reply.text == "Hel"


def test_a_reply_that_has_ended_is_read_before_the_next_request():
    first, second = exchanges(
        anthropic(tools=[tool()], reply=message(tool_use()), finished=False),
        anthropic(HI, assistant(tool_use()), HI),
    )
    session = Session()
    session.add(first)
    first.finished = True
    session.add(second)
    assert [(each.rule, each.origin_turn) for each in session.findings] == [("missing-result", 1)]


def test_a_successor_keeps_the_counts_and_reports_no_fault_again():
    said = message(text(), stop="end_turn")
    first, second = exchanges(
        anthropic(*ORPHANED, reply=said), anthropic(*ORPHANED, assistant(text()), HI, reply=UNKNOWN)
    )
    session = Session.of([first]).successor()
    turn = session.add(second)
    assert (turn.number, turn.conversation) == (2, session.turn(1).conversation)
    assert [each.rule for each in session.findings] == ["unknown-tool"]
    assert rules_of(session.marks(turn)) == ["orphan-result", "unknown-tool"]
    assert session.counts["error"] == 2


def test_a_successor_knows_a_fault_that_the_latest_turn_did_not_have():
    faulty = anthropic(tools=[tool(name="a b")])
    first, second, third = exchanges(faulty, anthropic(), faulty)
    session = Session.of([first, second]).successor()
    assert rules_of(session.marks(session.add(third))) == ["tool-name"]
    assert (session.findings, session.counts["error"]) == ([], 1)


@pytest.mark.parametrize(
    ("owner", "method", "side", "turns"),
    [
        (TurnGraph, "add", "request", 0),
        (Report, "check_request", "request", 1),
        (Report, "check_reply", "response", 1),
    ],
)
def test_a_bug_in_one_turn_is_named_and_hides_no_other(monkeypatch, owner, method, side, turns):
    first, second = exchanges(
        anthropic(reply=message(text(), stop="end_turn")), anthropic(*ORPHANED)
    )
    session = Session()
    with monkeypatch.context() as patch:
        patch.setattr(owner, method, lambda *_: {}["key"])
        session.add(first)
    assert len(session.turns) == turns
    session.add(second)
    [problem] = session.problems
    assert problem.endswith(f": the {side} could not be analysed (KeyError('key'))")
    assert [each.rule for each in session.findings] == ["orphan-result"]
