import json

import pytest

from inspector import api
from inspector.rules.session import Session
from tests.rules import wire

CALLS = wire.chat_calls(
    wire.tool_call("c1", "read"), wire.tool_call("c2", "grep"), wire.tool_call("c3", "grep")
)
SIZES = {"c1": 3000, "c2": 2000, "c3": 5000}
SAID = wire.HI, CALLS, *(wire.tool_message(id, content="x" * size) for id, size in SIZES.items())


def session_of(**fields):
    return Session.of(wire.exchanges(wire.chat(*SAID, model="gpt-4o", **fields)))


def test_an_overflow_names_the_results_and_counts_with_its_refusal_as_one():
    error = {"message": "Your input exceeds the window.", "code": "context_length_exceeded"}
    session = session_of(reply={"error": error}, status=400)
    overflow, refusal = session.ordered_findings()
    assert (overflow.rule, overflow.pointer) == ("context-overflow", "/messages/4/content")
    assert "of 128,000 tokens. By estimate: grep results 70%, read results 30%" in overflow.message
    assert (refusal.cause, refusal.follows_from) == ("context-overflow", overflow)
    assert session.counts["error"] == 1


@pytest.mark.parametrize(("tokens", "is_near"), [(100_000, False), (120_000, True)])
def test_a_prompt_near_the_limit_names_what_fills_it(tokens, is_near):
    reply = wire.completion(finish="stop") | {"usage": {"prompt_tokens": tokens}}
    found = [f.message for f in session_of(reply=reply).findings if f.rule == "context-nearly-full"]
    said = (
        "the prompt fills 94% of the context window (120,000/128,000). By estimate: grep results "
        "70%, read results 30%; the largest of 2 results has about 59.9k tokens"
    )
    assert found == [said] * is_near


def test_a_prompt_that_proves_the_table_wrong_takes_the_warning_back():
    def turn(tokens, *said):
        reply = wire.completion(wire.tool_call(f"c{tokens}")) | {"usage": {"prompt_tokens": tokens}}
        return wire.chat(*said, model="gpt-4o", tools=[wire.chat_tool()], reply=reply)

    round_ = wire.chat_calls(wire.tool_call("c120000")), wire.tool_message("c120000")
    session = Session.of(wire.exchanges(turn(120_000), turn(130_000, wire.HI, *round_)))
    [finding] = (each for each in session.findings if each.rule == "context-nearly-full")
    assert (finding.severity, session.counts["warning"]) == ("note", 0)
    assert finding.message.endswith("is accepted, so the window is not 128,000")


def test_usage_that_adds_up_the_servers_passes_is_no_prompt_size():
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    reply = wire.message(search, stop="pause_turn") | {"usage": {"input_tokens": 190_000}}
    assert not any("context" in line for line in wire.found(wire.anthropic(reply=reply)))


@pytest.mark.parametrize(
    ("words", "pointer", "window"),
    [
        ("This model's maximum context length is 2048 tokens.", "/messages/4/content", "2,048"),
        ("prompt is too long: 210000 tokens > 200000 maximum", "/messages/4/content", "200,000"),
        (
            "input length and `max_tokens` exceed context limit: 8000 + 31000 > 32768",
            "/max_tokens",
            "32,768",
        ),
    ],
)
def test_the_providers_own_figures_come_first(words, pointer, window):
    session = session_of(max_tokens=31000, reply={"error": {"message": words}}, status=400)
    overflow = session.ordered_findings()[0]
    assert overflow.pointer == pointer and f"window of {window} tokens" in overflow.message


def test_a_minimized_report_keeps_what_has_filled_the_window():
    session = session_of(reply={"error": {"message": "prompt is too long"}}, status=400)
    [overflow, _] = json.loads(api.export(session, minimize=True))["findings"]
    assert overflow["message"] == session.ordered_findings()[0].message
