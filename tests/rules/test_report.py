"""Rules only read, cannot hide each other, and cost no more than what is new in a turn."""

import gc
import json
import tracemalloc
import weakref
from dataclasses import replace

import pytest
from click.testing import CliRunner

from inspector.analysis.turn import Turn
from inspector.cli import inspector as commands
from inspector.importers.loading import load_session
from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange
from inspector.rules.examples import examples
from inspector.rules.registry import RULES
from inspector.rules.session import Session
from inspector.storage.writer import save_session
from tests.support.traffic import DEMO, rules

URL = "https://api.openai.com/v1/chat/completions"
TOOLS = [{"type": "function", "function": {"name": "f", "description": "F."}}]


def call(number):
    made = {
        "id": f"call_{number:012}",
        "type": "function",
        "function": {"name": "f", "arguments": f'{{"n": {number}}}'},
    }
    return {"role": "assistant", "tool_calls": [made]}


def unanswered(number):
    return [call(number), {"role": "user", "content": f"Go on {number}."}]


def answered_twice(number):
    return [
        call(number),
        *[{"role": "tool", "tool_call_id": f"call_{number:012}", "content": "x"}] * 2,
    ]


def growing_loop(turns, addition, prompt="Hi"):
    """Each turn resends all the faults so far, and adds one."""
    pool = BodyPool()
    envelope = {"model": "gpt-4o", "tools": TOOLS, "messages": []}
    history = pool.extend(None, [json.dumps({"role": "user", "content": prompt}).encode()])
    for number in range(turns):
        reply = {"choices": [{"message": call(number), "finish_reason": "tool_calls"}]}
        request = pool.assemble(envelope, "/messages", history)
        yield Exchange(url=URL, request=request, status=200, received=json.dumps(reply).encode())
        history = pool.extend(history, (json.dumps(each).encode() for each in addition(number)))


def bytes_held(exchanges):
    # While this lives, no pointer is interned anew, which could resize Python's own large table.
    _earlier = Session.of(exchanges, check=False)
    tracemalloc.start()
    try:
        session = Session.of(exchanges)
        return tracemalloc.get_traced_memory()[1], session
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("addition", "rule"), [(unanswered, "missing-result"), (answered_twice, "duplicate-result")]
)
def test_memory_grows_with_the_faults_and_not_with_how_often_they_are_resent(addition, rule):
    small, _ = bytes_held(list(growing_loop(100, addition)))
    large, session = bytes_held(list(growing_loop(800, addition)))
    assert large < 10 * small
    assert rules(session) == [rule] * 799
    assert [f.turns for f in session.findings[::400]] == [[[2, 800]], [[402, 800]]]
    assert [len(session.marks(session.turn(n))) for n in (1, 2, 800)] == [0, 1, 799]


def test_a_finding_names_the_turns_of_its_own_conversation_until_it_is_mended():
    faulty = list(growing_loop(4, lambda n: unanswered(n) if n == 0 else answered_twice(n)[:2]))
    mended = list(growing_loop(5, lambda n: answered_twice(n)[:2]))[-1]
    other = Exchange(url=URL, request=BodyPool().split(b'{"model": "m", "messages": []}'))
    session = Session.of([*faulty[:3], other, faulty[3], mended])
    [finding] = session.findings
    assert (finding.rule, finding.turns, finding.last_turn) == (
        "missing-result",
        [[2, 3], [5, 5]],
        5,
    )
    assert finding.span() == "turns 2-3, 5"


def test_a_session_has_no_cycle_and_goes_as_soon_as_it_is_dropped():
    load_session([str(DEMO)])  # What is imported or cached on first use stays.
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Turn for each in gc.get_objects())
        session = load_session([str(DEMO)])
        gone = weakref.ref(session)
        assert sum(type(each) is Turn for each in gc.get_objects()) == before + 12
        del session
        assert gone() is None
        assert sum(type(each) is Turn for each in gc.get_objects()) == before
    finally:
        gc.enable()


def test_the_graph_is_the_same_with_and_without_rules():
    def graph(exchanges, check):
        return [
            (
                t.conversation,
                t.retry_of,
                t.parent and t.parent.number,
                t.step.depth,
                repr(t.answers),
            )
            for t in Session.of(exchanges, check=check).turns
        ]

    for rule in ("missing-result", "orphan-result", "duplicate-result", "calls-ignored"):
        exchanges = examples()[rule].exchanges(good=False)
        assert graph(exchanges, True) == graph(exchanges, False)
    turn = load_session([str(DEMO)]).turns[1]
    for node, field in ((turn, "parent"), (turn.step, "links"), (turn.step.links[0], "sent")):
        with pytest.raises(AttributeError, match="immutable"):
            setattr(node, field, None)


@pytest.mark.parametrize("scope", ["tool", "toolset", "step", "request", "call", "reply"])
def test_a_rule_that_raises_is_reported_once_and_hides_no_other(scope, monkeypatch):
    expected = rules(load_session([str(DEMO)]))
    broken = replace(RULES["tool-shape"], **{f"on_{scope}": lambda *_: 1 / 0})
    monkeypatch.setitem(RULES, broken.id, broken)
    session = load_session([str(DEMO)])
    assert rules(session) == expected and len(expected) == 6
    [problem] = session.problems
    assert problem == (
        "turn 1: the rule tool-shape failed, and has not checked all of it "
        "(ZeroDivisionError('division by zero'))"
    )


def test_text_output_reads_a_turn_once_however_many_findings_it_has(tmp_path, monkeypatch):
    calls = [
        {"id": f"c{n}", "type": "function", "function": {"name": f"g{n}", "arguments": "{}"}}
        for n in range(50)
    ]
    reply = {"choices": [{"message": {"tool_calls": calls}, "finish_reason": "tool_calls"}]}
    exchange = list(growing_loop(51, answered_twice))[-1]
    exchange.received = json.dumps(reply).encode()
    path, read, body = save_session([exchange], tmp_path / "s"), [], Turn.body
    monkeypatch.setattr(Turn, "body", lambda turn, side: read.append(side) or body(turn, side))
    text = CliRunner().invoke(commands, ["check", str(path)]).stdout
    assert (text.count("[unknown-tool]"), text.count("[duplicate-result]")) == (50, 50)
    assert read == ["response"]
