import pytest

from inspector.rules.session import Session
from tests.rules import wire
from tests.support import costly_loop

RULES = "Keep to the rules. " * 600
MARK = {"cache_control": {"type": "ephemeral"}}
LOST = {"cache_creation_input_tokens": 3000}
READ = {"cache_read_input_tokens": 3000, "cache_creation_input_tokens": 20}
A, B = wire.tool(name="a"), wire.tool(name="b")


def history(rounds, content="ok"):
    said = [wire.HI]
    for n in range(rounds):
        said += (
            wire.assistant(wire.tool_use(f"t{n}", "a")),
            wire.user(wire.tool_result(f"t{n}", content=content)),
        )
    return said


def claude(rounds, usage, said=None, **fields):
    reply = wire.message(wire.tool_use(f"t{rounds}", "a")) | ({"usage": usage} if usage else {})
    usual = {"system": [wire.text(RULES) | MARK], "tools": [A, B]}
    return wire.anthropic(*said or history(rounds), reply=reply, **usual | fields)


def losses(*turns, pause=1):
    exchanges = wire.exchanges(*turns)
    for number, exchange in enumerate(exchanges):
        exchange.started = 1.8e9 + number * pause
    session = Session.of(exchanges)
    assert session.problems == []
    return [f for f in session.findings if f.rule.startswith("cache-")]


def system(*texts):
    return {"system": [wire.text(each) | MARK for each in texts]}


CHANGES = {
    "/system/0/text": (system(RULES + "09:01"), "the system prompt changes at character 11,401"),
    "/tools/0": ({"tools": [B, A]}, "the tools are in another order: b stands where a did"),
    "/tools/2": ({"tools": [A, B, wire.tool(name="c")]}, "the tool c is added"),
    "/tools": ({"tools": [A]}, "the tool b is removed"),
    "/tools/1/description": ({"tools": [A, B | {"description": "Does that."}]}, "at character 6"),
    "/tools/1": ({"tools": [A, dict(reversed(B.items()))]}, "has its keys in another order"),
    "/tool_choice": ({"tool_choice": {"type": "any"}}, "tool_choice changes: absent →"),
}


@pytest.mark.parametrize("pointer", CHANGES)
def test_a_change_is_named_only_if_the_usage_agrees(pointer):
    fields, words = CHANGES[pointer]
    [finding] = losses(claude(0, LOST), claude(1, LOST, **fields))
    assert (finding.rule, finding.turn, finding.pointer) == ("cache-break", 2, pointer)
    assert words in finding.message
    # 3,000 tokens written at $3.75 a million, and not read at $0.30.
    assert finding.to_json()["lost_usd"] == 0.01035
    assert losses(claude(0, LOST), claude(1, READ, **fields)) == []


def test_one_cause_is_one_finding_with_the_sum_of_its_losses():
    [finding] = [f for f in Session.of(costly_loop.exchanges()).findings if f.rule == "cache-break"]
    assert finding.span() == "turns 3, 5, 7, 9-10"
    assert finding.message.count("went uncached") == 1
    assert finding.message.endswith("; 296,245 tokens went uncached in 5 turns, for $1.02 more")


def test_harmless_changes_are_passed_over_for_the_one_that_counts():
    first = claude(0, LOST, **system("x-anthropic-billing-header: 1", RULES + "a"))
    tools = [A, B, wire.tool(name="late", defer_loading=True)]
    second = claude(1, LOST, **system("x-anthropic-billing-header: 2", RULES + "b"), tools=tools)
    assert [f.pointer for f in losses(first, second)] == ["/system/1/text"]


def test_a_moved_mark_is_no_change():
    marked = [wire.user(wire.text("Hi") | MARK)]
    assert losses(claude(0, None, marked), claude(1, None)) == []


def test_a_change_before_what_was_read_is_not_the_cause():
    big = "row " * 9000
    first = claude(1, {"cache_creation_input_tokens": 12_000}, history(1, big), **system("a"))
    usage = {"cache_read_input_tokens": 9000, "cache_creation_input_tokens": 3000}
    [finding] = losses(first, claude(2, usage, history(2, big), **system("b")))
    assert finding.rule == "cache-miss"


def test_with_no_usage_the_loss_is_an_estimate_and_needs_a_mark():
    [finding] = losses(claude(0, None), claude(1, None, **system(RULES + "!")))
    assert "an estimated 2," in finding.message
    assert losses(claude(0, None, system=RULES), claude(1, None, system=RULES + "!")) == []


def test_what_was_never_cached_cannot_be_lost():
    plain = {"input_tokens": 3000}
    assert losses(claude(0, plain), claude(1, plain, **system(RULES + "!"))) == []


def test_after_a_pause_the_cache_was_gone_anyway():
    [finding] = losses(claude(0, LOST), claude(1, LOST, **system(RULES + "!")), pause=600)
    assert (finding.rule, finding.severity) == ("cache-miss", "note")
    assert "expired, 10 min after" in finding.message


def test_a_turn_that_only_reads_does_not_lengthen_the_caches_life():
    turns = claude(0, LOST), claude(1, {"cache_read_input_tokens": 3000})
    [finding] = losses(*turns, claude(2, LOST, **system(RULES + "!")), pause=1200)
    assert (finding.rule, finding.turn) == ("cache-miss", 3)


def gpt(said, cached, call):
    usage = {"prompt_tokens": 6000, "prompt_tokens_details": {"cached_tokens": cached}}
    reply = wire.completion(wire.tool_call(call)) | {"usage": usage}
    return wire.chat(*said, tools=[wire.chat_tool()], reply=reply)


def chat_round(call, content):
    return wire.chat_calls(wire.tool_call(call)), wire.tool_message(call, content=content)


def test_an_edited_result_is_charged_only_for_what_follows_it():
    opening = {"role": "system", "content": RULES}, wire.HI
    first = gpt([*opening, *chat_round("c1", RULES)], 0, "c2")
    second = gpt([*opening, *chat_round("c1", "[trimmed]"), *chat_round("c2", RULES)], 0, "c3")
    [finding] = losses(first, second)
    assert finding.pointer == "/messages/3/content"
    assert finding.waste.tokens == pytest.approx(3000, rel=0.02)


def test_a_cache_without_marks_may_miss_for_no_reason():
    assert losses(gpt([wire.HI], 0, "c1"), gpt([wire.HI, *chat_round("c1", "ok")], 0, "c2")) == []


def test_a_sliding_window_is_one_cause():
    rounds = [chat_round(f"call_{n:012}", RULES + str(n)) for n in range(5)]
    turns = (gpt([wire.HI, *rounds[n], *rounds[n + 1]], 0, f"call_{n + 2:012}") for n in range(4))
    [finding] = losses(*turns)
    assert (finding.span(), finding.pointer) == ("turns 2-4", "/messages/1")
    assert "the history loses 2 items" in finding.message
