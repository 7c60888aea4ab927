"""Traffic that looks wrong and is accepted, each beside the fault that it resembles."""

import json

import pytest

from inspector.model.canonical import Call, Reasoning, Text, Tool
from inspector.model.pointer import ABSENT, replaced
from tests.support.traffic import SCHEMA, analyse, loop, problems, rules, weather_call

ELSEWHERE = "http://localhost:8000/v1/chat/completions"


def verdicts(turns):
    return [(finding.rule, finding.severity) for finding in problems(analyse(turns))]


@pytest.mark.parametrize(("store", "expected"), [(True, []), (False, ["state-not-stored"])])
def test_a_reference_stands_for_the_call_that_it_names(store, expected):
    first, second = loop("openai-responses", [[weather_call("a")]])
    first.request["store"] = store
    first.reply["output"][0]["id"] = "fc_1"
    second.history[1] = {"type": "item_reference", "id": "fc_1"}
    session = analyse([first, second])
    assert rules(session) == expected
    assert session.turns[1].parent is session.turns[0]
    assert "unverifiable" not in [finding.rule for finding in session.findings]


@pytest.mark.parametrize(
    ("kept", "expected"), [((0, 1), []), ((0,), ["server-call-open"]), ((1,), ["orphan-result"])]
)
def test_a_server_call_and_its_result_are_resent_together(kept, expected):
    blocks = [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
    ]
    turn = loop("anthropic", [[Text("Found it.")]])[1]
    turn.history[1]["content"] = [*(blocks[n] for n in kept), {"type": "text", "text": "Found."}]
    assert rules(analyse([turn])) == expected


@pytest.mark.parametrize(
    ("resent", "expected"),
    [
        ("c2lnbmF0dXJl", []),
        ("skip_thought_signature_validator", ["warning"]),
        ("b3RoZXI=", ["error"]),
        (ABSENT, ["error"]),
    ],
)
def test_a_thought_signature_is_kept_replaced_or_lost(resent, expected):
    first, second = loop("gemini", [[weather_call("a")]])
    first.reply["candidates"][0]["content"]["parts"][0]["thoughtSignature"] = "c2lnbmF0dXJl"
    second.request = replaced(second.request, "/contents/1/parts/0/thoughtSignature", resent)
    assert [severity for _, severity in verdicts([first, second])] == expected


@pytest.mark.parametrize(("unit", "expected"), [("c", []), (None, []), ("f", ["call-altered"])])
def test_filling_in_a_default_does_not_alter_a_call(unit, expected):
    schema = replaced(SCHEMA, "/properties/unit/default", "c")
    tool = Tool(name="get_weather", description="The forecast.", schema=schema)
    turns = loop("anthropic", [[weather_call("a", city="Oslo")]], tools=[tool])
    turns[1].history[1]["content"][0]["input"] = {"city": "Oslo", "unit": unit}
    assert rules(analyse(turns)) == expected


@pytest.mark.parametrize(("url", "expected"), [(ELSEWHERE, []), (None, ["duplicate-call-id"])])
def test_a_compatible_server_may_number_each_replys_calls_afresh(url, expected):
    turns = loop("openai-chat", [[Call("call_0", "get_weather", {"city": c})] for c in "AB"])
    for turn in turns:
        turn.url = url
    assert rules(analyse(turns)) == expected


def test_a_call_is_traced_to_its_turn_under_an_id_that_the_client_made_up():
    turns = loop("gemini", [[weather_call("a")]])
    del turns[0].reply["candidates"][0]["content"]["parts"][0]["functionCall"]["id"]
    session = analyse(turns)
    assert problems(session) == []
    assert [answer.outcome for answer in session.turns[0].answers.values()] == ["answered"]


@pytest.mark.parametrize(("floor", "expected"), [(2, []), (3, ["arguments-schema"])])
def test_geminis_integer_enums_are_spelt_as_strings(floor, expected):
    [turn, _] = loop("gemini", [[Call("call_1", "lift", {"floor": floor})]])
    floors = {"type": "INTEGER", "format": "enum", "enum": ["1", "2"]}
    parameters = {"type": "OBJECT", "properties": {"floor": floors}}
    declaration = {"name": "lift", "description": "Go.", "parameters": parameters}
    turn.request["tools"] = [{"functionDeclarations": [declaration]}]
    assert rules(analyse([turn])) == expected


WRITTEN = json.dumps({"name": "get_weather", "arguments": {"city": "Oslo"}})


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([Text(WRITTEN)], ["call-as-text"]),
        ([Text(f"<tool_call>{WRITTEN}</tool_call>")], ["call-as-text"]),
        ([Text(f"A call looks like {WRITTEN}, as you see.")], []),
        ([Text("get_weather is called inside <tool_call> tags.")], []),
        ([Reasoning(text=WRITTEN, signature="c2ln"), Text("No need to look.")], []),
    ],
)
def test_explaining_a_call_is_not_writing_one(parts, expected):
    assert rules(analyse(loop("anthropic", [parts])[:1])) == expected


def test_a_resent_call_needs_a_legal_name_too():
    turn = loop("openai-chat")[1]
    turn.history[1]["tool_calls"][0]["function"]["name"] = "multi_tool_use.parallel"
    [finding] = problems(analyse([turn]))
    assert (finding.rule, finding.pointer) == (
        "tool-name",
        "/messages/1/tool_calls/0/function/name",
    )
