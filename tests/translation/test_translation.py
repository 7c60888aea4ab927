import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from inspector.dialects import DIALECTS
from inspector.model import schemas
from inspector.model.canonical import Call, Media, Result, Text, Tool, ToolChoice
from inspector.model.pointer import ABSENT, replaced, resolve
from inspector.translation.audit import audit
from inspector.translation.diff import differences
from inspector.translation.fixes import fix_tools
from tests.support.meaning import calls_and_results, validate_reply, validate_request
from tests.support.running import inspector
from tests.support.traffic import (
    SCHEMA,
    WEATHER,
    analyse,
    loop,
    problems,
    rules,
    save,
    weather_call,
)
from tests.support.translating import check_translation

PAIRS = list(permutations(DIALECTS, 2))
PICTURE = Media("image/png", "aGVsbG8=")
WORDS = st.text('abc {}"é\n', min_size=1, max_size=8)
CHOICES = [
    ToolChoice(),
    ToolChoice("auto", pointer="/"),
    ToolChoice("required", pointer="/"),
    ToolChoice("required", ("get_weather",), pointer="/"),
    ToolChoice("required", ("get_weather", "other"), pointer="/"),
    ToolChoice("auto", (), False, "/"),
    ToolChoice("none", pointer="/"),
    ToolChoice("validated", ("get_weather",), pointer="/"),
]


def translated(session, target):
    return check_translation(session, DIALECTS[target])


@given(pair=st.sampled_from(PAIRS), data=st.data())
def test_there_and_back_changes_nothing_but_the_listed_losses(pair, data):
    source, target = pair
    features = DIALECTS[source].constraints.traits
    rounds = [
        [
            *data.draw(st.lists(WORDS.map(Text), max_size=1)),
            *(weather_call(f"{n}{k}", city=data.draw(WORDS)) for k in range(width)),
        ]
        for n, width in enumerate(data.draw(st.lists(st.integers(1, 3), min_size=1, max_size=3)))
    ]
    results = {
        part.id: Result(
            part.id,
            part.name,
            (
                Text("r" + data.draw(WORDS)),
                *[PICTURE] * ("media-results" in features and data.draw(st.booleans())),
            ),
            data.draw(st.booleans()),
        )
        for parts in rounds
        for part in parts
        if isinstance(part, Call)
    }
    choice = data.draw(
        st.sampled_from(
            [c for c in CHOICES if c.mode != "validated" or "validated-mode" in features]
        )
    )
    tools = (
        WEATHER,
        Tool(
            name="other",
            schema=SCHEMA | {"required": ["city", "unit"]},
            strict=data.draw(st.sampled_from([None, True])),
        ),
    )
    turns = loop(
        source,
        rounds,
        tools=tools,
        results=results,
        choice=choice,
        system=(Text("Be brief."),),
        max_tokens=99,
    )
    session = analyse(turns)
    there, losses = translated(session, target)
    back, more = translated(there, source)
    for turn, away in zip(session.turns, there.turns, strict=True):
        assert calls_and_results(away) == calls_and_results(turn)
    real = [loss for loss in (*losses, *more) if loss.what != "reasoning state"]
    if not real:
        assert [turn.request_body() for turn in back.turns] == [turn.request for turn in turns]
    for loss in losses:
        assert resolve(session.turn(loss.turn).body(loss.side), loss.pointer, ABSENT) is not ABSENT


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_the_sdks_own_types_accept_a_translation(source, target):
    call = weather_call("a")
    results = {call.id: Result(call.id, call.name, (Text("See:"), PICTURE), is_error=True)}
    turns = loop(
        source,
        [[Text("Looking."), call, weather_call("b")]],
        results=results,
        choice=CHOICES[1],
        system=(Text("Be brief."),),
    )
    there, _ = translated(analyse(turns), target)
    assert problems(there) == []
    for turn in there.turns:
        validate_request(target, turn.request_body())
        validate_reply(target, turn.reply_body())


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_faults_stay_visible(source, target):
    turns = loop(source, [[weather_call("a", city=1)], [weather_call("b")]])
    last = json.dumps(turns[2].history[-1]).replace('"call_b_', '"call_x_')
    turns[2].history[-1] = json.loads(last)
    assert rules(translated(analyse(turns), target)[0]) == ["arguments-schema", "orphan-result"]


def test_ids_are_made_or_adapted_the_same_way_every_time():
    for source, identifier in (("gemini", None), ("openai-chat", "functions.get_weather:0")):
        turns = loop(source, [[Call(identifier, "get_weather", {"city": city})] for city in "AB"])
        one, other = (translated(analyse(turns), "anthropic")[0] for _ in range(2))
        assert problems(one) == []
        assert one.turns[2].request_body() == other.turns[2].request_body()


def test_stored_history_is_written_out_or_listed_as_lost():
    turns = loop("openai-responses")[:2]
    turns[1].request |= {
        "previous_response_id": turns[0].reply["id"],
        "input": turns[1].history[-1:],
    }
    whole, _ = translated(analyse(turns), "anthropic")
    assert whole.turns[1].request_body()["messages"] == loop("anthropic")[1].history
    alone, losses = translated(analyse(turns[1:]), "gemini")
    assert problems(alone) == []
    assert "/previous_response_id" in [loss.pointer for loss in losses if loss.material]


def test_what_cannot_cross_is_listed_with_its_pointer():
    turns = loop("anthropic")[:2]
    turns[1].request["tools"].append({"type": "web_search_20250305", "name": "web_search"})
    turns[1].request["tools"][0]["cache_control"] = {"type": "ephemeral"}
    turns[1].history[1]["content"].insert(
        0, {"type": "thinking", "thinking": "Hm", "signature": "s"}
    )
    losses = {loss.pointer: loss.what for loss in translated(analyse(turns), "openai-chat")[1]}
    assert losses == {
        "/tools/1": "the built-in tool web_search",
        "/tools/0/cache_control": "a cache mark",
        "/messages/1/content/0": "reasoning state",
    }


def test_verdicts():
    def verdicts(*tools):
        session = analyse(loop("gemini", [], tools=tools, max_tokens=9))
        return [
            audit(session, DIALECTS[name]).verdict
            for name in ("openai-chat", "anthropic", "gemini")
        ]

    assert verdicts(WEATHER) == ["portable"] * 3
    assert verdicts(Tool(name="files.read", schema=SCHEMA)) == [
        "needs changes",
        "needs changes",
        "portable",
    ]
    assert verdicts(*(Tool(name=f"t{n}") for n in range(129))) == [
        "blocked",
        "portable",
        "portable",
    ]


def obj(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


STRING = {"type": "string"}
AWKWARD = [
    (
        obj(
            ["a"],
            a={"type": "integer", "minimum": 1, "exclusiveMaximum": 9},
            b={"enum": [1, "x", None]},
        ),
        {"a": 3, "b": 1},
    ),
    (
        obj(a={"$ref": "#/$defs/P", "description": "P"})
        | {"$defs": {"P": obj(["x"], x=STRING, y=STRING)}},
        {"a": {"x": "1"}},
    ),
    (obj(["v"], v=STRING, next={"$ref": "#"}), {"v": "a", "next": {"v": "b", "next": {"v": "c"}}}),
    (
        obj(a={"oneOf": [{"const": "x"}, {"type": ["integer", "null"]}]}, b={"type": "array"}),
        {"a": None, "b": [1, {}]},
    ),
    (
        obj(env={"type": "object", "additionalProperties": STRING}, anything={}),
        {"env": {"K": "v"}, "anything": [1]},
    ),
    (obj(a={"allOf": [obj(["x"], x=STRING), obj(y=STRING)]}), {"a": {"x": "1", "y": "2"}}),
    (
        {"anyOf": [obj(["id"], id=STRING), obj(["ids"], ids={"type": "array", "items": STRING})]},
        {"ids": ["a"]},
    ),
    (
        obj(
            ["u"],
            u={"type": "string", "format": "uri-reference", "pattern": "^(?!x)", "minLength": 1},
        )
        | {"$schema": "x"},
        {"u": "a"},
    ),
    (obj(pair={"type": "array", "prefixItems": [STRING, {"type": "integer"}]}), {"pair": ["a", 1]}),
]


def with_nulls(value, schema, root):
    """Absent properties as null, which is how a strict OpenAI schema expresses them."""
    schema = schemas.target_of(schema["$ref"], root) if "$ref" in schema else schema
    if type(value) is not dict:
        return value
    if "anyOf" in schema:
        return with_nulls(value, schema["anyOf"][0], root)
    return {
        name: with_nulls(value.get(name), inner, root)
        for name, inner in schema["properties"].items()
    }


@pytest.mark.parametrize("target", DIALECTS)
@pytest.mark.parametrize(("schema", "arguments"), AWKWARD)
def test_fixed_tools_pass_the_targets_rules_and_take_the_same_arguments(target, schema, arguments):
    assert Draft202012Validator(schema).is_valid(arguments)
    tool = Tool(name="9 files/read" + "x" * 130, description="D.", schema=schema)
    fixed = fix_tools(analyse(loop("gemini", [], tools=[tool])), DIALECTS[target], strict=True)
    [turn] = loop(target, [])
    turn.request = replaced(turn.request, DIALECTS[target].tool_fields[0], fixed.tools)
    session = analyse([turn])
    assert (problems(session), fixed.remaining) == ([], [])
    [new] = session.turns[0].tools
    filled = (
        with_nulls(arguments, new.schema, new.schema)
        if new.strict and target not in ("anthropic", "bedrock-converse")
        else arguments
    )
    assert Draft202012Validator(schemas.json_schema(new)).is_valid(filled)


def test_audit_reads_an_mcp_list_and_says_what_a_fix_changes():
    listing = json.dumps(
        {
            "jsonrpc": "2.0",
            "result": {"tools": [{"name": "fs.read", "inputSchema": obj(path=STRING)}]},
        }
    ).encode()
    report = inspector("audit", "-", "--format", "json", stdin=listing)
    assert [target["verdict"] for target in json.loads(report.stdout)["targets"]] == [
        "needs changes",
        "needs changes",
        "portable",
    ]
    fixed = inspector("audit", "-", "--fix", "--target", "openai-chat", stdin=listing)
    function = json.loads(fixed.stdout)[0]["function"]
    assert (function["name"], function["strict"], function["parameters"]["required"]) == (
        "fs_read",
        True,
        ["path"],
    )
    assert "null means absent [changes the meaning]" in fixed.stderr
    assert inspector("check", "-", stdin=fixed.stdout.encode()).returncode == 0


def test_check_with_a_target_runs_its_rules_on_the_translation(tmp_path):
    path = save(loop("gemini", [], tools=[Tool(name="a.b", description="D.")]), tmp_path / "s")
    assert inspector("check", path).returncode == 0
    run = inspector("check", path, "--target", "all", "--format", "json")
    assert [(f["rule"], f["target"]) for f in json.loads(run.stdout)["findings"]] == [
        ("tool-name", "openai-chat"),
        ("tool-name", "anthropic"),
    ]


def test_diff_ignores_dialects_ids_and_the_order_of_parallel_calls(tmp_path):
    def run(dialect, label, cities, result="Mild"):
        calls = [weather_call(f"{label}{n}", city=city) for n, city in enumerate(cities)]
        return loop(
            dialect, [calls], results={c.id: Result(c.id, c.name, (Text(result),)) for c in calls}
        )

    first = run("anthropic", "a", "AB")
    assert list(differences(analyse(first), analyse(run("gemini", "b", "BA")))) == []
    paths = [
        save(turns, tmp_path / name)
        for name, turns in (("a", first), ("b", run("openai-chat", "c", "AC", "Wet")))
    ]
    differing = inspector("diff", *paths)
    assert (
        'turn 1: arguments get_weather.city\n- "B"\n+ "C"' in differing.stdout
        and '+ "Wet"' in differing.stdout
    )
    assert [
        r.returncode
        for r in (
            inspector("diff", paths[0], paths[0]),
            differing,
            inspector("diff", paths[0], "gone"),
        )
    ] == [0, 1, 2]


def test_a_fix_keeps_what_only_the_tools_own_provider_has():
    [turn] = loop("anthropic", [])
    turn.request["tools"][0]["cache_control"] = {"type": "ephemeral"}
    turn.request["tools"].append({"type": "web_search_20250305", "name": "web_search"})
    fixed = fix_tools(analyse([turn]), DIALECTS["anthropic"])
    assert (fixed.tools, fixed.changes) == (turn.request["tools"], [])


def test_a_renamed_tool_does_not_take_the_name_of_another():
    tools = [Tool(name=name, description="D.", schema=obj()) for name in ("fs.read", "fs_read")]
    fixed = fix_tools(analyse(loop("gemini", [], tools=tools)), DIALECTS["anthropic"])
    renamed, untouched = (tool["name"] for tool in fixed.tools)
    assert untouched == "fs_read" != renamed


def test_a_loop_that_every_target_would_reject_is_not_called_portable():
    turns = loop("openai-chat")
    turns[1].history[2]["tool_call_id"] = "call_never_made"
    report = audit(analyse(turns[:2]), DIALECTS["anthropic"])
    assert report.verdict == "needs changes"
    assert "the source has 1 error of its own" in report.advice[0]
