"""The inner requests are as LiteLLM 1.108 writes them."""

import pytest

from inspector.rules.session import Session
from inspector.storage.writer import save_session
from tests.rules import wire
from tests.support.running import inspector
from tests.support.screen import in_event_loop, terminal

GATEWAY = "http://localhost:4000"
ASKED = {"days": {"type": "integer", "exclusiveMinimum": 0}, "at": {"oneOf": [wire.STRING]}}
SENT = {"days": {"type": "integer"}, "at": {}}


def schema(properties):
    return wire.OBJECT | {"properties": properties}


def outer(*said, call="call_0001", arguments='{"days": 2}', properties=SENT, **fields):
    usage = {"prompt_tokens": 600, "completion_tokens": 46}
    reply = wire.completion(wire.tool_call(call, arguments=arguments)) | {"usage": usage}
    usual = {"tools": [wire.chat_tool(schema(properties))], "reply": reply, "model": "flash"}
    return wire.chat(*said, host=GATEWAY, duration=2.5, **usual | fields)


def inner(*said, days=2, tokens=600, properties=SENT, **fields):
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 46}
    call = {"functionCall": {"name": "f", "args": {"days": days}}}
    usual = {"tools": [wire.declarations(schema(properties))]}
    usual["reply"] = wire.candidate(call) | {"usageMetadata": usage}
    return wire.gemini(*said, duration=0.5, **usual | fields)


def exchanges(*runs):
    """Each run's turns begin a second apart, and the runs ten."""
    made = [(n, each) for n, run in enumerate(runs) for each in wire.exchanges(*run)]
    for number, exchange in made:
        exchange.started += 1.8e9 + 10 * number
    return [exchange for _, exchange in made]


def faults(*runs):
    session = Session.of(exchanges(*runs))
    assert session.problems == []
    found = [f for f in session.ordered_findings() if f.severity != "note"]
    assert sum(f.is_problem for f in found) == session.counts["error"] + session.counts["warning"]
    return [(f.rule, f.turn, f.began, f.pointer) for f in found]


def test_dropped_keywords_are_named_in_the_agents_request():
    at = "/tools/0/function/parameters/properties"
    assert faults([outer(properties=ASKED), inner()]) == [
        ("gateway-request", 1, "gateway", at + "/days/exclusiveMinimum"),
        ("gateway-request", 1, "gateway", at + "/at/oneOf"),
    ]


def test_another_spelling_is_no_change():
    asked = {"days": {"anyOf": [{"$ref": "#/properties/n"}, {"type": "null"}], "title": "Days"}}
    asked |= {"n": {"type": "integer"}, "unit": {"const": "c"}}
    sent = {"days": {"type": "INTEGER", "nullable": True}, "n": {"type": "INTEGER"}}
    assert (
        faults([outer(properties=asked), inner(properties=sent | {"unit": {"enum": ["c"]}})]) == []
    )


def test_models_within_models_are_no_change():
    place = wire.closed(lat={"enum": ["n", "s"]})
    either = [{"type": "integer"}, wire.STRING]
    asked = {"place": place, "all": {"type": "array", "items": {"$ref": "#/properties/place"}}}
    asked["days"] = {"anyOf": [*either, {"type": "null"}]}
    sent = {"place": place, "all": {"type": "array", "items": place}}
    sent["days"] = {"anyOf": [each | {"nullable": True} for each in either]}
    found = faults([outer(properties=asked), inner(properties=sent)])
    assert [each for each in found if each[0] == "gateway-request"] == []


def test_a_setting_is_looked_for_in_any_spelling():
    found = faults(
        [outer(stop=["END"], seed=7), inner(generationConfig={"stopSequences": ["END"]})]
    )
    assert found == [("gateway-request", 1, "gateway", "/seed")]


def test_a_property_that_is_named_like_an_annotation_is_not_one():
    [(*_, pointer)] = faults([outer(properties=SENT | {"title": wire.STRING}), inner()])
    assert pointer.endswith("/properties/title")


def test_the_models_fault_is_listed_once():
    [fault] = faults([outer(arguments='{"days": "two"}'), inner(days="two")])
    assert fault[:3] == ("arguments-schema", 2, "provider")


def test_a_reply_that_the_gateway_breaks_is_its_fault():
    found = faults([outer(arguments='{"days": 2}{"days": 2}'), inner()])
    assert ("arguments-concatenated", 1, "gateway") in [each[:3] for each in found]


CALLED = wire.model_turn({"functionCall": {"name": "f", "args": {"days": 2}}})
RESENT = wire.HI, wire.chat_calls(wire.tool_call("call_0001", arguments='{"days": 2}'))
ANSWERED = wire.GEMINI_HI, CALLED, wire.function_response(response={"content": "ok"})
LOOP = (
    [outer(), inner()],
    [outer(*RESENT, wire.tool_message("call_0001"), call="call_0002"), inner(*ANSWERED)],
)


def test_a_result_that_the_gateway_loses_began_there():
    first, (second, _) = LOOP
    found = faults(
        first, [second, inner(wire.GEMINI_HI, CALLED, {"role": "user", "parts": [{"text": "ok"}]})]
    )
    assert [each[:3] for each in found] == [("missing-result", 4, "gateway")]


def test_two_faults_of_one_rule_are_told_apart():
    sent = outer(wire.HI, wire.tool_message("agents"))
    strays = wire.tool_message("gateways"), wire.tool_message("agents")
    relayed = outer(wire.HI, *strays) | {"url": "https://api.openai.com/v1/chat/completions"}
    found = Session.of(exchanges([sent, relayed])).ordered_findings()
    orphans = [(f.began, f.message.split('"')[1]) for f in found if f.rule == "orphan-result"]
    assert orphans == [("agent", "agents"), ("gateway", "gateways")]


def test_each_side_continues_itself_where_both_have_the_same_ids():
    def both(*said, call):
        turn = outer(*said, call=call)
        return [turn, turn | {"url": "https://api.openai.com/v1/chat/completions", "duration": 0.5}]

    again = both(*RESENT, wire.tool_message("call_0001"), call="call_0002")
    turns = Session.of(exchanges(both(call="call_0001"), again)).turns
    assert [t.parent and t.parent.number for t in turns] == [None, None, 1, 2]
    assert [t.outer and t.outer.number for t in turns] == [None, 1, None, 3]


def test_two_models_that_are_asked_at_once_are_not_hops():
    assert [t.outer for t in Session.of(exchanges([outer(), inner(tokens=580)])).turns] == [
        None
    ] * 2


def test_a_retry_belongs_to_the_same_turn():
    busy = inner(reply={"error": {"message": "Overloaded"}}, status=503)
    session = Session.of(exchanges([outer(), busy, inner()]))
    [record] = session.records()
    assert [t.outer and t.outer.number for t in session.turns] == [None, 1, 1]
    assert (record.usage.input, record.model, record.failed) == (600, "gemini-2.5-pro", False)


def test_hops_are_linked_while_they_are_recorded():
    session, (first, second) = Session(), exchanges([outer(properties=ASKED), inner()])
    first.finished = second.finished = False
    turns = session.add(first), session.add(second)
    for exchange in (second, first):
        assert turns[1].outer is None
        exchange.finished = True
        session.refresh()
    assert turns[1].outer is turns[0] and session.counts["warning"] == 2


@pytest.mark.parametrize("options", [None, (), ("--anonymize",)])
def test_every_figure_counts_once(tmp_path, options):
    path = save_session(exchanges(*LOOP), tmp_path / "both.session")
    if options is not None:
        inspector("export", path, "-o", path := tmp_path / "both.trace.json", *options)
    printed = inspector("stats", path, "--format", "json").stdout
    assert '"turns":2,"failed_turns":0,"input_tokens":1200' in printed and '"calls":2' in printed


@in_event_loop
async def test_the_panes_are_the_two_wires(tmp_path):
    async with terminal(save_session(exchanges(*LOOP), tmp_path / "both.session")) as screen:
        for said in ("turn 1, agent → gateway", "turn 2, gateway → provider", "1.2k in / 92 out"):
            assert said in screen.text
        assert "translated" not in screen.text
