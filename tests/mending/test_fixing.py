"""Each request is scripted. A mended one must be clean, and must keep what the user wrote."""

import json

import jsonpatch
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.dialects.request_types import request_types
from inspector.mending.fixing import fix, with_body
from inspector.mending.menders import Patches
from inspector.mending.pairing import NO_RESULT
from inspector.rules.examples import examples
from inspector.rules.session import Session
from tests.rules import wire as w
from tests.rules.wire import HI

REFUSED = {"status": 400, "reply": {"error": {"message": "no"}}}
WITHOUT_PATCH = {
    *("tool-count", "description-length", "input-example", "size-limit"),
    *("schema-depth", "running-result", "context-overflow"),
}
"""Mending these would drop what the user wrote, or need a tool that the client lacks."""


def mended(*turns):
    session = Session.of(w.exchanges(*turns))
    return fix(session, session.turns[-1])


def request_errors(session):
    return [f for f in session.findings if f.side == "request" and f.severity == "error"]


def broken_examples():
    for rule, example in examples().items():
        if request_errors(Session.of(example.exchanges(good=False))):
            yield rule


@pytest.mark.parametrize("rule", list(broken_examples()))
def test_the_example_of_each_rule_is_mended_and_then_fits_the_sdks_types(rule):
    session = Session.of(examples()[rule].exchanges(good=False))
    finding = request_errors(session)[0]
    turn, patch = session.turn(finding.turn), Patches(session).of(finding)
    result = fix(session, turn)
    if rule in WITHOUT_PATCH:
        assert (patch, result.changes, len(result.left)) == (None, [], 1)
        return
    assert result.left == []
    assert jsonpatch.apply_patch(turn.request_body(), patch.operations) != turn.request_body()
    types, snake = request_types()[turn.dialect.name], turn.dialect.has("takes-snake-case")
    misfits = {m.pointer for m in types.misfits(result.body, takes_snake_case=snake)}
    assert misfits <= {
        m.pointer for m in types.misfits(turn.request_body(), takes_snake_case=snake)
    }


@pytest.mark.parametrize("rule", examples())
def test_a_clean_request_is_left_alone(rule):
    session = Session.of(examples()[rule].exchanges(good=True))
    result = fix(session, session.turns[-1])
    assert (result.changes, result.body) == ([], session.turns[-1].request_body())


def test_a_wrong_id_is_one_operation():
    [change] = mended(w.chat(HI, w.chat_calls(w.tool_call()), w.tool_message("x"))).changes
    operation = {"op": "replace", "path": "/messages/2/tool_call_id", "value": "c1"}
    assert (change.patch.operations, change.patch.changes_meaning) == ([operation], False)


def test_a_stand_in_takes_its_place_among_the_results_and_says_that_it_is_one():
    calls = w.assistant(w.tool_use("a"), w.tool_use("b"), w.tool_use("c"))
    result = mended(w.anthropic(HI, calls, w.user(w.tool_result("a"), w.tool_result("c"))))
    stand_in = {"type": "tool_result", "tool_use_id": "b", "content": NO_RESULT, "is_error": True}
    assert result.body["messages"][2]["content"][1] == stand_in
    assert result.changes[0].patch.changes_meaning


def test_a_result_that_the_history_dropped_is_restored():
    calls = w.chat_calls(w.tool_call())
    result = mended(
        w.chat(reply=w.completion(w.tool_call())),
        w.chat(HI, calls, w.tool_message(content="12 saws")),
        w.chat(HI, calls, HI),
    )
    assert result.body["messages"][2] == w.tool_message(content="12 saws")


def test_a_field_that_only_a_refusal_points_at_is_mended_in_every_message():
    said = {"role": "user", "content": "Hi", "seen_at": None}
    error = {"error": {"message": "Unknown parameter: 'messages[0].seen_at'."}}
    assert mended(w.chat(*[said] * 9, status=400, reply=error)).body["messages"] == [HI] * 9
    assert mended(w.chat(said)).changes == []


def test_a_refusal_that_nothing_explains_is_no_success():
    assert mended(w.chat(**REFUSED)).unexplained == "no"


def test_a_patch_shows_no_secret():
    key = "sk-ant-api03-" + "Zq7Lm2Xw9Rt4" * 7
    session = Session.of(w.exchanges(w.chat(HI, w.tool_message(content=f"my key is {key}"))))
    patches, [finding] = Patches(session), request_errors(session)
    patch = patches.of(finding)
    assert "Zq7Lm2" not in f"{patch.to_json()} {list(patch.diff(patches.body(finding)))}"


IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,T3Nsbw=="}}
CALLING, USING = w.chat_calls(w.tool_call()), w.assistant(w.tool_use("c1"))


@pytest.mark.parametrize(
    ("block", "kept"),
    [
        ({"city": "Oslo"}, "Oslo"),
        ("Oslo", "Oslo"),
        (IMAGE, "T3Nsbw=="),
        ({"type": "image", "data": "T3Nsbw==", "mimeType": "image/png"}, "T3Nsbw=="),
    ],
)
def test_what_a_result_holds_in_a_wrong_form_is_kept(block, kept):
    for turn in (
        w.chat(HI, CALLING, w.tool_message(content=[block])),
        w.anthropic(HI, USING, w.user(w.tool_result("c1", content=[block]))),
        w.responses(HI, w.function_call(), w.call_output(output=[block])),
    ):
        result = mended(turn)
        assert result.left == []
        assert kept in (text := json.dumps(result.body)) and NO_RESULT not in text


def test_an_image_is_not_dropped_as_an_unknown_field():
    block = {"type": "image", "data": "T3Nsbw==", "mimeType": "image/png"}
    turn = w.anthropic(HI, USING, w.user(w.tool_result("c1", content=[block])), **REFUSED)
    [image] = mended(turn).body["messages"][2]["content"][0]["content"]
    assert image["source"] == {"type": "base64", "media_type": "image/png", "data": "T3Nsbw=="}


@pytest.mark.parametrize(("data", "count"), [("QQ==", 1), ("Qg==", 2)])
def test_a_second_result_is_dropped_only_if_its_image_is_the_same_too(data, count):
    sources = ({"type": "base64", "media_type": "image/png", "data": d} for d in ("QQ==", data))
    results = (w.tool_result("c1", content=[{"type": "image", "source": s}]) for s in sources)
    result = mended(w.anthropic(HI, USING, w.user(*results)))
    assert (result.left, json.dumps(result.body).count("image/png")) == ([], count)


def test_a_pair_in_another_dialects_form_stays_a_pair():
    result = mended(w.anthropic(HI, CALLING, w.tool_message(content="2")))
    assert result.body["messages"][2] == {
        "role": "user",
        "content": [w.tool_result("c1", content="2")],
    }


def test_renamed_tools_keep_apart():
    result = mended(w.chat(tools=[w.chat_tool(name=name) for name in ("a.b", "a/b", "a b")]))
    assert len({tool["function"]["name"] for tool in result.body["tools"]}) == 3


def test_more_open_calls_than_there_are_rounds():
    result = mended(w.anthropic(HI, w.assistant(*(w.tool_use(f"t{n}") for n in range(300))), HI))
    assert (result.left, len(result.body["messages"][2]["content"])) == ([], 300)


def _chat(kind, id, words):
    if kind == "prompt":
        return {"role": "user", "content": words}
    return w.chat_calls(w.tool_call(id)) if kind == "call" else w.tool_message(id, content=words)


def _responses(kind, id, words):
    if kind == "prompt":
        return {"role": "user", "content": words}
    return w.function_call(id) if kind == "call" else w.call_output(id, words)


def _anthropic(kind, id, words):
    if kind == "call":
        return w.assistant(w.tool_use(id))
    return w.user(w.text(words) if kind == "prompt" else w.tool_result(id, content=words))


def _gemini(kind, id, words):
    if kind == "call":
        return w.model_turn({"functionCall": {"name": "f", "id": id}})
    answer = {"functionResponse": {"name": "f", "id": id, "response": {"output": words}}}
    return {"role": "user", "parts": [{"text": words} if kind == "prompt" else answer]}


def _joined(items):
    """Neighbours of one role become one message, where the dialect has blocks."""
    whole = []
    for item in items:
        key = next((k for k in ("parts", "content", "tool_calls") if type(item.get(k)) is list), "")
        if key and whole and whole[-1]["role"] == item["role"]:
            whole[-1] = whole[-1] | {key: whole[-1][key] + item[key]}
        else:
            whole.append(item)
    return whole


FORMS = [(w.chat, _chat), (w.responses, _responses), (w.anthropic, _anthropic), (w.gemini, _gemini)]
STEPS = st.tuples(st.sampled_from(["prompt", "call", "result"]), st.sampled_from(["a", "b", "c.d"]))


@given(st.sampled_from(FORMS), st.lists(STEPS, min_size=1, max_size=9), st.booleans())
def test_any_history_comes_out_clean_with_all_its_words_and_is_then_left_alone(form, steps, joins):
    request, write = form
    items = [write(kind, id, f"words {n}.") for n, (kind, id) in enumerate(steps)]
    session = Session.of(w.exchanges(request(*(_joined(items) if joins else items))))
    [turn] = session.turns
    result = fix(session, turn)
    assert result.left == []
    assert bool(result.changes) == bool(request_errors(session))
    kept = json.dumps(result.body)
    assert all(f"words {n}." in kept for n, (kind, _) in enumerate(steps) if kind != "call")
    again = Session.of([with_body(session, turn, result.body).exchange])
    assert request_errors(again) == []
    assert fix(again, again.turns[0])[:2] == (result.body, [])


def test_the_dropped_calls_of_one_reply_are_restored_together():
    calls = w.tool_call("c1"), w.tool_call("c2")
    results = w.tool_message("c1"), w.tool_message("c2")
    later = w.chat_calls(w.tool_call("c3")), w.tool_message("c3")
    result = mended(w.chat(reply=w.completion(*calls)), w.chat(HI, *results, *later, **REFUSED))
    assert [each.patch.changes_meaning for each in result.changes] == [False]
    assert result.body["messages"][1]["tool_calls"] == list(calls)
    assert result.body["messages"][2:4] == list(results)


def test_a_call_is_restored_from_a_turn_long_before(monkeypatch):
    monkeypatch.setattr("inspector.mending.fixing._RECENT_TURNS", 1)
    call = w.tool_call("call_0123456789abcdef", arguments='{"a":1}')
    others = [w.chat({"role": "user", "content": str(n)}, reply=w.completion()) for n in range(3)]
    orphan = w.chat(HI, w.tool_message(call["id"]))
    body = mended(w.chat(reply=w.completion(call)), *others, orphan).body
    assert body["messages"][1]["tool_calls"] == [call]
