"""What holds across rules and dialects, on generated loops."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from inspector.dialects import DIALECTS
from inspector.model import schemas
from inspector.model.canonical import Call, Tool
from inspector.model.errors import InspectorError
from inspector.model.pointer import ABSENT, replaced, within
from inspector.providers.limits import Profile
from inspector.rules.registry import RULES
from tests.support.traffic import WEATHER, analyse, loop, problems, rules, weather_call


def _break_arguments(turn, part):
    path = turn.reply.calls[part].arguments_at
    bad = {"city": "Oslo", "unit": "kelvin"}
    return "response", path, json.dumps(bad) if turn.dialect.has("text-arguments") else bad


def _last_link(turn, part):
    links = [(step, link) for step in turn.step.backwards() for link in step.links]
    return links[part % len(links)]


def _break_result_id(turn, part):
    step, link = _last_link(turn, part)
    return "request", step.pointer + link.result.id_at, "call_never_made"


def _break_result_type(turn, part):
    step, link = _last_link(turn, part)
    return "request", step.pointer + link.result.pointer + link.result.layout.payload, 7


BREAKS = {
    "arguments-schema": _break_arguments,
    "unknown-tool": lambda turn, part: ("response", turn.reply.calls[part].name_at, "get_wether"),
    "orphan-result": _break_result_id,
    "field-type": _break_result_type,
    "tool-name": lambda turn, _: ("request", turn.tools[1].name_at, "has space"),
    "schema-root": lambda turn, _: ("request", turn.tools[1].schema_at + "/type", "string"),
}


@given(
    dialect=st.sampled_from(list(DIALECTS)),
    widths=st.lists(st.integers(1, 3), min_size=2, max_size=5),
    stream=st.booleans(),
    rule=st.sampled_from(list(BREAKS)),
    data=st.data(),
)
def test_break_one_thing_and_a_finding_points_there(dialect, widths, stream, rule, data):
    rounds = [[weather_call(f"{n}{k}") for k in range(width)] for n, width in enumerate(widths)]
    spare = Tool(name="spare", description="Unused.", schema={"type": "object"})
    turns = loop(dialect, rounds, tools=(WEATHER, spare), stream=stream)
    session = analyse(turns)
    assert problems(session) == []
    index = data.draw(st.integers(1, len(widths) - 1))
    side, pointer, value = BREAKS[rule](
        session.turns[index], data.draw(st.integers(0, widths[index] - 1))
    )
    field = "request" if side == "request" else "reply"
    setattr(turns[index], field, replaced(getattr(turns[index], field), pointer, value))
    [finding] = problems(analyse(turns[: index + 1]))
    assert (finding.rule, finding.turn, finding.side) == (rule, index + 1, side)
    assert within(finding.pointer, pointer)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dropped_result_is_blamed_on_its_call(dialect):
    turns = loop(dialect)
    session = analyse(turns)
    step, link = _last_link(session.turns[2], 0)
    turns[2].request = replaced(turns[2].request, step.pointer + link.result.pointer, ABSENT)
    [finding] = problems(analyse(turns))
    assert (finding.rule, finding.origin_turn) == ("missing-result", 2)
    assert finding.pointer == link.sent.step_at + link.sent.call.pointer


def with_property(schema, **rest):
    return {"type": "object", "properties": {"a": schema}, **rest}


VALUES = st.sampled_from(
    [None, True, -1, 0, 2, 1.5, "string", "str", [], ["a"], ["a", "a"], {}, [{}], {"a": {}}]
)


@given(
    st.dictionaries(
        st.sampled_from(
            [
                "type",
                "required",
                "enum",
                "minimum",
                "multipleOf",
                "minLength",
                "items",
                "not",
                "title",
                "uniqueItems",
            ]
        ),
        VALUES,
        max_size=2,
    )
)
def test_the_validity_check_agrees_with_the_metaschema(schema):
    metaschema = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    assert metaschema.is_valid(schema) == (not list(schemas.malformed_keywords(schema)))


def many_tools(dialect, count):
    return loop(dialect, [], tools=[Tool(name=f"t{n}", description="T.") for n in range(count)])


@pytest.mark.parametrize(
    ("dialect", "current", "conservative"),
    [
        ("openai-chat", 128, 128),
        ("openai-responses", None, 128),
        ("anthropic", None, 64),
        ("gemini", 512, 64),
    ],
)
def test_tool_limits_of_both_profiles(dialect, current, conservative):
    for name, limit in (("current", current), ("conservative", conservative)):
        assert rules(analyse(many_tools(dialect, limit or 700), Profile(name))) == []
        if limit:
            [finding] = problems(analyse(many_tools(dialect, limit + 1), Profile(name)))
            assert f"{limit + 1}/{limit}" in finding.message


def test_the_conservative_profile_holds_the_taught_figures():
    deep = {"type": "string"}
    for _ in range(6):
        deep = with_property(deep, required=["a"], additionalProperties=False)
    referring = with_property(
        {"$ref": "#/$defs/A"},
        required=["a"],
        additionalProperties=False,
        **{"$defs": {"A": {"type": "string"}}},
    )
    tools = [Tool(name="deep", schema=deep), Tool(name="f", schema=referring, strict=True)]
    turns = loop("openai-chat", [[Call("call_1", "f", {"a": "x" * 8200})]], tools=tools)
    assert rules(analyse(turns)) == []
    assert rules(analyse(turns, Profile("conservative"))) == [
        "schema-depth",
        "strict-size",
        "size-limit",
    ]


def test_a_users_file_sets_limits_and_turns_rules_off():
    profile = Profile.from_toml(
        'disable = ["no-description"]\n[limits.openai]\ntools = 2', RULES.keys()
    )
    turns = loop("openai-responses", [], tools=[Tool(name=name) for name in "abc"])
    turns[0].url = "http://localhost/v1/responses"
    assert [(f.rule, f.severity) for f in analyse(turns, profile).findings] == [
        ("tool-count", "error")
    ]


@pytest.mark.parametrize(
    "text",
    [
        'disable = ["nope"]',
        "[limits.acme]\ntools = 1",
        "[limits.openai]\ntols = 1",
        "=",
        'profile = "x"',
    ],
)
def test_a_mistake_in_a_limits_file_is_named(text):
    with pytest.raises(InspectorError):
        Profile.from_toml(text, RULES.keys())


def test_a_call_is_traced_to_its_turn_under_an_id_that_the_client_made_up():
    turns = loop("gemini", [[weather_call("a")]])
    del turns[0].reply["candidates"][0]["content"]["parts"][0]["functionCall"]["id"]
    session = analyse(turns)
    assert problems(session) == []
    assert [answer.outcome for answer in session.turns[0].answers.values()] == ["answered"]
