"""A compatible server refuses what it has issued itself. All of the traffic is scripted."""

import pytest

from inspector.mending.fixing import fix
from inspector.rules.session import Session
from tests.rules import wire as w

UNSIGNED = {"type": "thinking", "thinking": "Hm.", "signature": ""}
CASES = {
    "id-form": (
        [[w.tool_use("functions.f:0")]],
        "messages.1.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
    ),
    "duplicate-call-id": (
        [[w.tool_use("call_0")], [w.tool_use("call_0", input={"again": True})]],
        "messages.3.content.0: `tool_use` ids must be unique",
    ),
    "thinking-signature": (
        [[UNSIGNED, w.tool_use()]],
        "messages.1.content.0: Invalid `signature` in `thinking` block",
    ),
}


def session_of(replies, refusal):
    turns, history, fields = [], [w.HI], {"host": w.LOCAL, "tools": [w.tool()]}
    for blocks in replies:
        turns.append(w.anthropic(*history, reply=w.message(*blocks), **fields))
        history += w.assistant(*blocks), w.user(w.tool_result(blocks[-1]["id"]))
    reply = {"error": {"message": refusal}} if refusal else w.message(w.text(), stop="end_turn")
    turns.append(w.anthropic(*history, reply=reply, status=400 if refusal else 200, **fields))
    return Session.of(w.exchanges(*turns))


def faults(session):
    return [(f.rule, f.severity) for f in session.ordered_findings() if f.severity != "note"]


@pytest.mark.parametrize("rule", CASES)
def test_a_refusal_in_the_rules_words_is_explained_and_mended(rule):
    session = session_of(*CASES[rule])
    assert faults(session) == [(rule, "error"), ("provider-error", "error")]
    mended = fix(session, session.turns[-1])
    assert ([each.rule for each in mended.changes], mended.left) == ([rule], [])


@pytest.mark.parametrize("rule", CASES)
@pytest.mark.parametrize("refusal", ["", "Provider returned error"])
def test_otherwise_the_server_is_trusted(rule, refusal):
    assert rule not in dict(faults(session_of(CASES[rule][0], refusal)))
