import pytest

from inspector.providers.limits import Profile
from tests.rules.wire import (
    HI,
    LOCAL,
    VERTEX,
    anthropic,
    assistant,
    call_output,
    chat,
    chat_calls,
    chat_tool,
    closed,
    completion,
    found,
    function,
    function_call,
    gemini,
    limits,
    message,
    response,
    responses,
    text,
    tool,
    tool_call,
    tool_message,
    tool_result,
    tool_use,
    user,
)


def test_a_field_of_the_wrong_type():
    history = HI, function_call(arguments={}), call_output()
    assert found(responses(*history)) == [
        "turn 1 request error field-type /input/1/arguments",
        "  `arguments` is an object, but must be a string",
    ]
    assert found(responses(*history, host=LOCAL)) == [
        "turn 1 request warning field-type /input/1/arguments",
        "  `arguments` is an object, but must be a string",
    ]


def test_empty_content():
    assert found(anthropic(user(text("")))) == [
        "turn 1 request error empty-content /messages/0/content/0",
        "  this text block is empty",
    ]
    assert found(anthropic(messages=[])) == [
        "turn 1 request error empty-content /messages",
        "  the history is empty",
        "  fix: Send at least one user message.",
    ]
    assert found(gemini(contents=[])) == [
        "turn 1 request error empty-content /contents",
        "  the history is empty",
        "  fix: Send at least one user message.",
    ]


def test_histories_that_may_be_empty():
    assert found(responses(input=[])) == []
    assert found(gemini(contents=[], cachedContent="cachedContents/1")) == []


def with_id(id, **fields):
    return anthropic(HI, assistant(tool_use(id)), user(tool_result(id)), **fields)


def test_the_form_of_a_call_id():
    assert found(with_id("toolu_01-A")) == []
    assert found(responses(HI, function_call("f:0"), call_output("f:0"))) == []
    assert found(with_id("f:0")) == [
        "turn 1 request error id-form /messages/1/content/0/id",
        '  the id "f:0" does not match [a-zA-Z0-9_-]+',
    ]
    assert found(responses(HI, function_call(""), call_output(""))) == [
        "turn 1 request error id-form /input/1/call_id",
        '  the id "" is empty',
    ]


def test_only_another_server_takes_back_the_odd_ids_that_it_issued():
    issuing = {"tools": [tool()], "reply": message(tool_use("f:0"))}
    assert found(anthropic(**issuing, host=LOCAL), with_id("f:0", host=LOCAL)) == []
    assert found(anthropic(**issuing, host=LOCAL), with_id("f:0")) == [
        "turn 2 request error id-form /messages/1/content/0/id",
        '  the id "f:0" does not match [a-zA-Z0-9_-]+',
    ]
    assert found(anthropic(**issuing), with_id("f:0", host=LOCAL)) == [
        "turn 2 request warning id-form /messages/1/content/0/id",
        '  the id "f:0" does not match [a-zA-Z0-9_-]+',
    ]


def test_the_prefix_of_an_item_id():
    def with_item(id, **fields):
        return responses(HI, function_call(id=id), call_output(), **fields)

    assert found(with_item("fc_1")) == []
    assert found(with_item("item_1", host=LOCAL)) == []
    assert found(with_item("item_1")) == [
        "turn 1 request error id-form /input/1/id",
        '  the item id "item_1" does not begin with "fc"',
        "  fix: Resend the item's own `id`, or leave it out.",
    ]
    assert found(with_item("c1", host=LOCAL)) == [
        "turn 1 request warning id-form /input/1/id",
        '  the item id "c1" does not begin with "fc"',
        "  fix: Resend the item's own `id`, or leave it out.",
    ]


def test_the_length_of_an_id():
    longest, too_long = "c" * 64, "c" * 65
    assert found(responses(HI, function_call(longest), call_output(longest))) == []
    assert found(with_id(too_long)) == []
    assert found(responses(HI, function_call(too_long), call_output(too_long))) == [
        "turn 1 request error id-length /input/1/call_id",
        '  characters in the id "cccccccccccccccccccccccccccc…: 65/64, over the current limit'
        " of OpenAI Responses",
    ]
    assert found(responses(HI, function_call(id="fc_" + longest), call_output())) == [
        "turn 1 request error id-length /input/1/id",
        '  characters in the id "fc_ccccccccccccccccccccccccc…: 67/64, over the current limit'
        " of OpenAI Responses",
    ]
    assert found(chat(HI, chat_calls(tool_call(too_long)), tool_message(too_long))) == [
        "turn 1 request warning id-length /messages/1/tool_calls/0/id",
        '  characters in the id "cccccccccccccccccccccccccccc…: 65/64, over the current limit'
        " of OpenAI Chat",
    ]


def test_an_item_sent_twice():
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": "Hello"}
    assert found(responses(HI, item, HI, item | {"id": "msg_2"})) == []
    assert found(responses(HI, item, HI, item)) == [
        "turn 1 request error duplicate-item /input/3/id",
        '  the item "msg_1" is already in the input',
    ]


def test_resent_arguments_are_measured_in_characters_and_in_bytes():
    turn = responses(HI, function_call(arguments='{"a":"é"}'), call_output())
    assert found(turn, profile=limits("openai", arguments_length=9, arguments_bytes=10)) == []
    assert found(turn, profile=limits("openai", arguments_length=8, arguments_bytes=9)) == [
        "turn 1 request error size-limit /input/1/arguments",
        "  characters in the arguments of f: 9/8, over your limit",
        "turn 1 request error size-limit /input/1/arguments",
        "  bytes in the arguments of f: 10/9, over your limit",
    ]


def test_the_bytes_of_a_recorded_call_are_blamed_on_its_reply_alone():
    call = function_call(arguments='{"a":"' + "x" * 8192 + '"}')
    turns = responses(tools=[function()], reply=response(call)), responses(HI, call, call_output())
    assert found(*turns) == []
    assert found(*turns, profile=Profile("conservative")) == [
        "turn 1 response error size-limit /output/0/arguments",
        "  bytes in the arguments of f: 8,200/8,192, over the conservative limit of OpenAI "
        "Responses",
    ]


def test_free_text_is_not_measured_as_arguments():
    call = {"type": "custom_tool_call", "call_id": "c1", "name": "f", "input": "ls -l"}
    result = {"type": "custom_tool_call_output", "call_id": "c1", "output": "ok"}
    assert found(responses(HI, call, result), profile=limits("openai", arguments_length=1)) == []


def test_the_sizes_of_a_message_a_result_and_a_request():
    turn = chat(HI, chat_calls(tool_call()), tool_message())
    assert (
        found(turn, profile=limits("openai", calls_per_message=1, result_length=2, messages=3))
        == []
    )
    assert found(
        turn,
        profile=limits("openai", calls_per_message=0, result_length=1, messages=2, body_bytes=99),
    ) == [
        "turn 1 request error size-limit /messages/1/tool_calls",
        "  calls in one message: 1/0, over your limit",
        "turn 1 request error size-limit /messages/2/content",
        "  characters in a result: 2/1, over your limit",
        "turn 1 request error size-limit",
        "  bytes in the request: 245/99, over your limit",
        "turn 1 request error size-limit /messages",
        "  messages: 3/2, over your limit",
    ]


@pytest.mark.parametrize(
    ("url", "limit"),
    [
        ("https://api.anthropic.com/v1/messages", "body-bytes"),
        (VERTEX + "/anthropic/models/claude-sonnet-4-5:rawPredict", "vertex-body-bytes"),
        (
            "https://bedrock-runtime.us-east-1.amazonaws.com/model/claude/invoke",
            "bedrock-body-bytes",
        ),
    ],
)
def test_each_cloud_has_its_own_limit_on_a_request(url, limit):
    turn = anthropic(url=url, anthropic_version="2023-06-01")
    others = {"body-bytes", "vertex-body-bytes", "bedrock-body-bytes"} - {limit}
    assert found(turn, profile=limits("anthropic", **dict.fromkeys(others, 99))) == []
    assert found(turn, profile=limits("anthropic", **{limit: 99})) == [
        "turn 1 request error size-limit",
        "  bytes in the request: 134/99, over your limit",
    ]


def resent(made, again, name="f"):
    schema = closed(a={"type": "integer"}, unit={"default": "c"}) | {"required": []}
    first = chat(tools=[chat_tool(schema)], reply=completion(tool_call(arguments=made)))
    history = HI, chat_calls(tool_call("c1", name, again)), tool_message()
    return found(first, chat(*history, tools=[chat_tool(schema)]))


def test_a_call_that_is_altered():
    assert resent("{}", "{}", name="g") == [
        "turn 2 request warning call-altered /messages/1/tool_calls/0/function/name from turn 1",
        '  the g call "c1" was named "f" in turn 1',
    ]
    assert resent('{"a": 1}', '{"a": 2}') == [
        "turn 2 request warning call-altered /messages/1/tool_calls/0/function/arguments from"
        " turn 1",
        '  the f call "c1" had {"a":1} in turn 1, but is resent with {"a":2}',
    ]
    assert resent('{"a": 1}', "{'a': 1}") == [
        "turn 2 request warning call-altered /messages/1/tool_calls/0/function/arguments from"
        " turn 1",
        '  the f call "c1" had {"a":1} in turn 1, but is resent with "{\'a\': 1}"',
    ]
    assert resent("{}", '{"unit": "f"}') == [
        "turn 2 request warning call-altered /messages/1/tool_calls/0/function/arguments from"
        " turn 1",
        '  the f call "c1" had {} in turn 1, but is resent with {"unit":"f"}',
    ]


def test_spacing_nulls_and_defaults_do_not_alter_a_call():
    assert resent('{"a": 1}', '{"a":1}') == []
    assert resent("{}", '{"a": null, "unit": "c"}') == []
    assert resent('{"unit": "c"}', "{}") == []


def test_mending_broken_arguments_is_no_fault():
    assert resent("{a", "{}") == [
        "turn 1 response error arguments-not-json "
        "/choices/0/message/tool_calls/0/function/arguments",
        "  the arguments of f are not JSON: Expecting property name enclosed in double "
        "quotes: line 1 column 2 (char 1)",
    ]


def test_a_string_in_place_of_an_object_is_only_a_wrong_type():
    first = anthropic(tools=[tool()], reply=message(tool_use(input={"a": 1})))
    assert found(
        first, anthropic(HI, assistant(tool_use(input='{"a": 1}')), user(tool_result()))
    ) == [
        "turn 2 request error field-type /messages/1/content/0/input",
        "  `input` is a string, but must be an object",
    ]


def test_broken_arguments_that_no_recorded_reply_had():
    assert found(chat(HI, chat_calls(tool_call(arguments="{a")), tool_message())) == [
        "turn 1 request warning call-altered /messages/1/tool_calls/0/function/arguments",
        '  the resent arguments of the f call "c1" are not JSON',
        "  fix: Resend the arguments as one JSON object in a string.",
    ]
    assert found(chat(HI, chat_calls(tool_call(arguments='"{}"')), tool_message())) == [
        "turn 1 request warning call-altered /messages/1/tool_calls/0/function/arguments",
        '  the resent arguments of the f call "c1" are encoded twice',
        "  fix: Resend the arguments as one JSON object in a string.",
    ]
    assert found(chat(HI, chat_calls(tool_call(arguments='"a"')), tool_message())) == []
