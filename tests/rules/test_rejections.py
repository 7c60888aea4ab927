"""A provider's error: its cause, the node that it names, and the suspects in its request."""

import json

import pytest

from inspector.dialects.request_types import GENERATED
from inspector.rules.session import Session
from tests.make_request_types import generated
from tests.rules.wire import (
    GOOGLE,
    HI,
    LOCAL,
    anthropic,
    assistant,
    chat,
    chat_calls,
    chat_tool,
    closed,
    completion,
    exchanges,
    gemini,
    responses,
    text,
    tool,
    tool_call,
    tool_message,
    tool_result,
    tool_use,
    user,
)

LOOP = HI, chat_calls(tool_call("call_a1b2")), tool_message("call_a1b2")
TOOLS = [chat_tool(closed(when={"type": "string"}))]
USED = HI, assistant(tool_use()), user(tool_result(content=[text()]))


def refusal(said="Bad request", status=400, **fields):
    return {"status": status, "reply": {"error": {"message": said, **fields}}}


def refused(turn):
    return turn | {"status": 400, "received": b'{"error":{"message":"Bad request"}}'}


def findings(*turns):
    session = Session.of(exchanges(*turns))
    assert session.problems == []
    return [each for each in session.findings if each.severity != "note"]


def error_of(*turns):
    return next(each for each in findings(*turns) if each.rule == "provider-error")


def suspects(*turns):
    return [(f.rule, f.severity, f.pointer) for f in findings(*turns) if f.side == "request"]


@pytest.mark.parametrize(
    ("said", "pointer"),
    [
        ("Invalid value: 'messages[1].tool_calls[0].id'.", "/messages/1/tool_calls/0/id"),
        ("'messages.2' : for 'role:tool' [('messages.2.content' : bad)]", "/messages/2/content"),
        ("Malformed input request: #/messages/2: extraneous key", "/messages/2"),
        ("Bad: messages[1].gone.further", "/messages/1"),
        ("Nothing answers call_a1b2.", "/messages/2"),
        ("messages.1: nothing answers call_a1b2", "/messages/1/tool_calls/0"),
        ("Invalid schema for function 'f'.", "/tools/0"),
        (
            "Invalid schema for function 'f': In context=('properties', 'when'), no.",
            "/tools/0/function/parameters/properties/when",
        ),
        ("Unknown parameter: 'top_p'.", "/top_p"),
        ("top_p is out of range", "/top_p"),
        ("messages.1.content.0.tool_use: of the gateway's own translation", None),
        ("See https://docs.test/tools/0 or messages[99999999999999].", None),
        ("The model is sad.", None),
        ("Unexpected role 'user' after role 'tool'", None),
    ],
)
def test_the_node_that_an_error_names(said, pointer):
    assert (
        error_of(chat(*LOOP, tools=TOOLS, top_p=1, user="u", **refusal(said))).request_pointer
        == pointer
    )


def test_the_names_of_a_unions_branches_and_snake_case_are_seen_through():
    said = "messages.2.content.0.tool_result.content.0.text.text: too odd"
    at = error_of(anthropic(*USED, tools=[tool()], **refusal(said))).request_pointer
    assert at == "/messages/2/content/0/content/0/text"
    said = "* GenerateContentRequest.generation_config.top_k: must be positive"
    at = error_of(gemini(generationConfig={"topK": 0}, **refusal(said))).request_pointer
    assert at == "/generationConfig/topK"


@pytest.mark.parametrize(
    "reply",
    [
        {"error": {"message": "Bad", "param": "messages.[2].content"}},
        {"detail": [{"loc": ["body", "messages", 2, "tool", "content"], "msg": "Bad"}]},
        {"message": {"detail": [{"loc": ["body", "messages", 2, "content"], "msg": "Bad"}]}},
        {"error": {"message": '{"error":{"message":"messages[2].content: Bad"}}'}},
        {"error": {"message": "Oops", "metadata": {"raw": '{"error":"messages.2.content: Bad"}'}}},
    ],
)
def test_an_error_is_read_through_its_wrappings(reply):
    error = error_of(chat(*LOOP, tools=TOOLS, status=422, reply=reply))
    assert (error.request_pointer, error.cause) == ("/messages/2/content", "invalid-request")
    assert error.message.endswith("Bad")


@pytest.mark.parametrize(
    ("status", "said", "cause"),
    [
        (400, "prompt is too long: 9 tokens > 8 maximum", "context-overflow"),
        (404, 'model "llama9" not found, try pulling it first', "unknown-model"),
        (400, "API key not valid. Please pass a valid API key.", "authentication"),
        (401, "No.", "authentication"),
        (413, "Request too large on tokens per minute (TPM)", "request-too-large"),
        (429, "Too many tokens, please wait before trying again.", "rate-limit"),
        (403, "Country, region, or territory not supported", "permission"),
        (400, "Invalid schema for function 'rate_limit'", None),
        (429, "Insufficient balance", "billing"),
        (200, "Overloaded", "overloaded"),
        (400, "Unsupported parameter: 'stop'", "unsupported"),
        (400, "Request contains an invalid argument.", None),
    ],
)
def test_the_cause_of_an_error(status, said, cause):
    assert error_of(chat(**refusal(said, status))).to_json()["cause"] == cause


def test_an_unexplained_error_tells_what_changed_since_the_last_accepted_request():
    first = chat(tools=TOOLS, reply=completion(tool_call("call_a1b2")))
    assert error_of(first, chat(*LOOP, tools=TOOLS, seed=1, **refusal())).fix == (
        'No rule explains it. Since turn 1, which was accepted, "seed" changed and the history '
        "has 1 new item, from /messages/2."
    )


@pytest.mark.parametrize(
    ("turn", "pointer", "message"),
    [
        (chat(maxTokens=5), "/maxTokens", 'the API has no field "maxTokens" here'),
        (chat(seed="1"), "/seed", '"seed" is a string, but its type must be number'),
        (
            responses(tools=[{"type": "web_browser"}]),
            "/tools/0/type",
            '"web_browser" is no "type" for this place',
        ),
        (anthropic(thinking={"type": "enabled"}), "/thinking", "the required field"),
        (
            gemini({"role": "user", "parts": [{"text": "Hi", "cache_control": {}}]}),
            "/contents/0/parts/0/cache_control",
            "the API has no field",
        ),
    ],
)
def test_only_a_refused_request_is_held_to_the_apis_types(turn, pointer, message):
    assert findings(turn) == []
    suspect, error = findings(refused(turn))
    assert (suspect.rule, suspect.severity, suspect.pointer) == ("request-type", "warning", pointer)
    assert suspect.message.startswith(message)
    assert error.fix.startswith("The likely cause is request-type")


def test_a_suspect_is_an_error_only_in_the_providers_own_words():
    confirmed = chat(newer=1, odd=1, **refusal("Unknown parameter: 'odd'."))
    assert suspects(confirmed) == [("request-type", "error", "/odd")]
    other = chat(newer=1, **refusal("Input should be less than 2"))
    assert suspects(other) == [("request-type", "warning", "/newer")]
    too_long = chat(newer=1, **refusal("The maximum context length is 8."))
    assert suspects(too_long) == [("context-overflow", "error", "/messages")]
    assert suspects(chat(host=LOCAL, enable_thinking=True, **refusal())) == []


def test_what_an_accepted_request_had_is_no_suspect():
    first = chat(tools=TOOLS, newer=1, reply=completion(tool_call("call_a1b2")))
    assert suspects(first, chat(*LOOP, tools=TOOLS, newer=1, **refusal())) == []


def test_the_types_are_those_of_the_installed_sdks():
    assert json.loads(GENERATED.read_text()) == json.loads(json.dumps(generated()))


@pytest.mark.parametrize(
    ("url", "body", "pointer"),
    [
        ("https://api.cohere.com/v2/chat", {"messages": [HI], "top_z": 1}, "/top_z"),
        ("http://localhost:11434/api/chat", {"messages": [HI], "stream": "no"}, "/stream"),
        (GOOGLE + "/v1beta/interactions", {"input": "Hi", "max_tokens": 9}, "/max_tokens"),
    ],
)
def test_the_types_of_the_other_apis(url, body, pointer):
    turn = refused({"url": url, "request": {"model": "m", **body}})
    assert suspects(turn) == [("request-type", "warning", pointer)]


def test_a_field_that_is_resent_under_another_name():
    reply = completion(tool_call("call_a1b2"))
    reply["choices"][0]["message"]["reasoning_content"] = "Look."
    history = HI, LOOP[1] | {"thought": "Look."}, LOOP[2]
    common = {"tools": [chat_tool()], "host": LOCAL}
    first, _error = findings(chat(reply=reply, **common), refused(chat(*history, **common)))
    assert (first.pointer, first.message) == (
        "/messages/1/thought",
        '"reasoning_content" came in turn 1, and is resent as "thought"',
    )


def test_a_failed_generation_is_told_by_its_field():
    assert error_of(chat(**refusal(failed_generation="f{"))).cause == "failed-generation"


def test_a_call_that_is_written_as_tags():
    said = {"role": "assistant", "content": "I will look.\n<f>\n<when>now</when>\n</f>"}
    reply = {"choices": [{"message": said, "finish_reason": "stop"}]}
    assert [each.rule for each in findings(chat(tools=TOOLS, reply=reply))] == ["call-as-text"]
