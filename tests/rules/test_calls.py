import pytest

from inspector.rules.calls import suggestion
from tests.rules.wire import (
    HI,
    LOCAL,
    OBJECT,
    STRING,
    anthropic,
    assistant,
    call_output,
    candidate,
    chat,
    chat_calls,
    chat_tool,
    closed,
    completion,
    declarations,
    events,
    found,
    function,
    function_call,
    gemini,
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

CUT = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
NEEDS_A = closed(a=STRING)


def called_with(arguments, schema=OBJECT, **reply):
    return responses(
        tools=[function(schema)], reply=response(function_call(arguments=arguments), **reply)
    )


def test_arguments_that_are_no_json_object():
    assert found(called_with('{"a": 1}')) == []
    assert found(called_with("{a: 1}")) == [
        "turn 1 response error arguments-not-json /output/0/arguments",
        "  the arguments of f are not JSON: Expecting property name enclosed in double "
        "quotes: line 1 column 2 (char 1)",
    ]
    assert found(called_with("[1]")) == [
        "turn 1 response error arguments-not-json /output/0/arguments",
        "  the arguments of f are an array, not an object",
    ]
    assert found(called_with('"Oslo"')) == [
        "turn 1 response error arguments-not-json /output/0/arguments",
        "  the arguments of f are a string, not an object",
    ]


def test_broken_arguments_are_an_error_on_any_host():
    assert found(
        chat(host=LOCAL, tools=[chat_tool()], reply=completion(tool_call(arguments="{")))
    ) == [
        "turn 1 response error arguments-not-json "
        "/choices/0/message/tool_calls/0/function/arguments",
        "  the arguments of f are not JSON: Expecting property name enclosed in double "
        "quotes: line 1 column 2 (char 1)",
    ]


def test_a_custom_tool_takes_free_text():
    call = {"type": "custom_tool_call", "call_id": "c1", "name": "f", "input": "ls -l"}
    tools = [{"type": "custom", "name": "f", "description": "Runs it."}]
    assert found(responses(tools=tools, reply=response(call))) == []


def test_only_the_last_call_of_a_cut_stream_is_excused():
    calls = [tool_call("c1", arguments="{a", index=0), tool_call("c2", arguments="{b", index=1)]
    stream = events({"choices": [{"delta": {"tool_calls": calls}}]})
    assert found(chat(tools=[chat_tool()], reply=stream)) == [
        "turn 1 response error arguments-not-json "
        "/choices/0/message/tool_calls/0/function/arguments",
        "  the arguments of f are not JSON: Expecting property name enclosed in double "
        "quotes: line 1 column 2 (char 1)",
        "turn 1 response error stream-incomplete "
        "/choices/0/message/tool_calls/1/function/arguments",
        "  the stream ends in the call of f, with no closing event",
    ]


def test_the_last_call_of_a_reply_with_an_error_is_excused():
    assert found(called_with("{a", error={"message": "Overloaded"})) == [
        "turn 1 response error provider-error /error",
        "  HTTP 200 with an error inside: Overloaded",
        "  fix: Retry with backoff.",
    ]


def test_arguments_cut_by_the_token_limit():
    assert found(called_with('{"a":', **CUT)) == [
        "turn 1 response error arguments-truncated /output/0/arguments",
        "  the arguments of f are cut off by the token limit",
    ]
    assert found(called_with("", **CUT)) == [
        "turn 1 response error arguments-truncated /output/0/arguments",
        "  the arguments of f are cut off by the token limit",
    ]
    assert found(called_with("{}", NEEDS_A, **CUT)) == [
        "turn 1 response error arguments-truncated /output/0/arguments",
        "  the arguments of f are cut off by the token limit",
    ]


def test_valid_arguments_at_the_token_limit_may_be_cut():
    reply = message(tool_use("t1"), tool_use("t2"), stop="max_tokens")
    assert found(anthropic(tools=[tool()], reply=reply)) == [
        "turn 1 response warning arguments-truncated /content/1/input",
        "  the arguments of f may be cut off by the token limit of 1,024",
    ]


def test_arguments_cut_by_the_context_window():
    reply = message(tool_use(), stop="model_context_window_exceeded")
    assert found(anthropic(tools=[tool(NEEDS_A)], reply=reply)) == [
        "turn 1 response error arguments-truncated /content/0/input",
        "  the arguments of f are cut off by the end of the context window",
        "  fix: Shorten the history. Do not run the call.",
    ]


def test_objects_back_to_back():
    assert found(called_with('{"a": 1} {}{} ')) == [
        "turn 1 response error arguments-concatenated /output/0/arguments",
        "  the arguments of f are 3 JSON objects back to back",
    ]


def test_other_values_back_to_back_are_just_not_json():
    assert found(called_with("{}[]")) == [
        "turn 1 response error arguments-not-json /output/0/arguments",
        "  the arguments of f are not JSON: Extra data: line 1 column 3 (char 2)",
    ]
    assert found(called_with("{}{} x")) == [
        "turn 1 response error arguments-not-json /output/0/arguments",
        "  the arguments of f are not JSON: Extra data: line 1 column 3 (char 2)",
    ]
    assert found(called_with("{},{}")) == [
        "turn 1 response error arguments-not-json /output/0/arguments",
        "  the arguments of f are not JSON: Extra data: line 1 column 3 (char 2)",
    ]


def test_arguments_encoded_twice():
    assert found(called_with('"{}"')) == [
        "turn 1 response error arguments-double-encoded /output/0/arguments",
        "  the arguments of f are a string that holds the JSON object",
    ]
    assert found(called_with('"[]"')) == [
        "turn 1 response error arguments-not-json /output/0/arguments",
        "  the arguments of f are a string, not an object",
    ]


def test_arguments_nested_too_deep_to_read():
    assert found(called_with("[" * 2000 + "]" * 2000)) == [
        "turn 1 response error unreadable-body /output/0/arguments",
        "  the arguments of f are nested deeper than the limit of 200 levels",
    ]


def test_empty_arguments_matter_only_to_a_tool_with_parameters():
    assert found(called_with("")) == [
        "turn 1 response note arguments-doubtful /output/0/arguments",
        "  the arguments of f are an empty string",
    ]
    assert found(called_with(" ", NEEDS_A | {"required": []})) == [
        "turn 1 response warning arguments-doubtful /output/0/arguments",
        "  the arguments of f are an empty string",
    ]


def test_a_repeated_key():
    assert found(called_with('{"a": {"b": 1, "c": 2, "c": 3}}')) == [
        "turn 1 response warning arguments-doubtful /output/0/arguments",
        '  the arguments of f repeat the key "c"',
    ]
    assert found(called_with('{"a": {"a": "12:00"}}')) == []


def test_an_object_where_a_string_is_due():
    assert found(called_with({"a": 1})) == [
        "turn 1 response warning arguments-doubtful /output/0/arguments",
        "  the arguments of f are not in a string",
    ]
    assert found(anthropic(tools=[tool()], reply=message(tool_use(input={"a": 1})))) == []


def test_a_violation_in_an_object_is_pointed_at():
    reply = message(tool_use(input={"a": 1, "b/c": 2}))
    assert found(anthropic(tools=[tool(NEEDS_A)], reply=reply)) == [
        "turn 1 response error arguments-schema /content/0/input/a",
        "  f.a: 1 is an integer, but its type must be string",
        "  schema: /tools/0/input_schema/properties/a/type",
        "turn 1 response error arguments-schema /content/0/input/b~1c",
        "  f.b/c: no such property is declared, and the object is closed",
        "  schema: /tools/0/input_schema/additionalProperties",
    ]


def test_a_violation_in_a_string_has_an_inner_pointer():
    assert found(called_with('{"a": "x"}', NEEDS_A)) == []
    assert found(called_with('{"a": 1}', NEEDS_A)) == [
        "turn 1 response error arguments-schema /output/0/arguments inner /a",
        "  f.a: 1 is an integer, but its type must be string",
        "  schema: /tools/0/parameters/properties/a/type",
    ]


def test_a_violation_of_a_strict_tool_blames_the_server():
    assert found(
        chat(host=LOCAL, tools=[chat_tool(NEEDS_A, strict=True)], reply=completion(tool_call()))
    ) == [
        "turn 1 response error arguments-schema /choices/0/message/tool_calls/0/function/arguments",
        '  f: the required property "a" is missing',
        "  fix: Return the problem as the call's result, so that the model tries again. The "
        "server did not enforce `strict`.",
        "  schema: /tools/0/function/parameters/required",
    ]


def test_a_tool_that_the_reply_loaded_has_no_schema_in_the_request():
    loaded = {"type": "tool_search_output", "execution": "server", "tools": [function(NEEDS_A)]}
    assert found(responses(reply=response(loaded, function_call()))) == [
        "turn 1 response error arguments-schema /output/1/arguments",
        '  f: the required property "a" is missing',
    ]


@pytest.mark.parametrize(("count", "ending"), [(200, "string"), (203, "(and 3 more violations)")])
def test_at_most_200_violations_are_listed(count, ending):
    schema = closed(a={"type": "array", "items": STRING})
    reply = message(tool_use(input={"a": [0] * count}))
    messages = found(anthropic(tools=[tool(schema)], reply=reply))[1::3]
    assert len(messages) == 200
    assert messages[-2].endswith("must be string")
    assert messages[-1].endswith(ending)


def test_a_list_sent_as_a_string():
    assert found(called_with('{"a": "[1]"}', closed(a={"type": "array", "items": {}}))) == [
        "turn 1 response error argument-stringified /output/0/arguments inner /a",
        '  f.a: "[1]" is an array sent as a string',
        "  schema: /tools/0/parameters/properties/a/type",
    ]


def test_a_schema_that_cannot_be_evaluated_is_noted_once_in_a_conversation():
    call = function_call("c2", arguments='{"a": "y"}')
    first = called_with('{"a": "x"}', closed(a={"pattern": "("}))
    second = responses(
        call_output(),
        previous_response_id="resp_1",
        tools=first["request"]["tools"],
        reply=response(call, id="resp_2"),
    )
    assert found(first, second) == [
        "turns 1-2 response note schema-uncheckable /output/0/arguments",
        '  the schema of f cannot be evaluated in full: the pattern "(" is not valid, '
        "or is too large",
    ]


@pytest.mark.parametrize(
    ("name", "declared", "nearest"),
    [
        ("get_wether", ["get_weather", "search"], "get_weather"),
        ("functions.workspace.read", ["read", "write"], "read"),
        ("read", ["mcp__workspace__read", "reap"], "mcp__workspace__read"),
        ("list_all_tools", ["ls"], None),
        ("ls", ["list_all_tools"], None),
        ("search", [], None),
    ],
)
def test_the_nearest_declared_name_is_suggested(name, declared, nearest):
    expected = f'The nearest declared name is "{nearest}".' if nearest else ""
    assert suggestion(name, declared) == expected


def test_a_call_of_an_undeclared_tool():
    assert found(
        anthropic(tools=[tool(name="read_file")], reply=message(tool_use(name="readFile")))
    ) == [
        "turn 1 response error unknown-tool /content/0/name",
        '  "readFile" is called, but is not declared',
        '  fix: The nearest declared name is "read_file".',
    ]
    assert found(chat(host=LOCAL, reply=completion(tool_call()))) == [
        "turn 1 response error unknown-tool /choices/0/message/tool_calls/0/function/name",
        '  "f" is called, but is not declared',
    ]


def test_a_nameless_call_counts_only_in_a_whole_reply():
    call = tool_call(name="", index=0)
    assert found(chat(reply=completion(call))) == [
        "turn 1 response error unknown-tool /choices/0/message/tool_calls/0/function/name",
        '  "" is called, but is not declared',
        "  fix: The server or a gateway has lost the name. Update it, or ask for a plain reply.",
    ]
    assert found(chat(reply=events({"choices": [{"delta": {"tool_calls": [call]}}]}))) == [
        "turn 1 response error stream-incomplete "
        "/choices/0/message/tool_calls/0/function/arguments",
        "  the stream ends in a call, with no closing event",
    ]


def test_a_call_of_a_removed_tool():
    removal = {"role": "system", "content": [{"type": "tool_removal", "tool": {"name": "f"}}]}
    assert found(anthropic(HI, removal, tools=[tool()], reply=message(tool_use()))) == [
        "turn 1 response error unknown-tool /content/0/name",
        '  "f" is called after it was removed',
    ]


def test_a_tool_may_be_in_a_stored_prompt_or_a_cache():
    assert found(responses(prompt={"id": "pmpt_1"}, reply=response(function_call()))) == [
        "turn 1 response note unverifiable /output/0/name",
        '  "f" may be among the tools that the provider holds',
    ]
    assert found(
        gemini(cachedContent="cachedContents/1", reply=candidate({"functionCall": {"name": "f"}}))
    ) == [
        "turn 1 response note unverifiable /candidates/0/content/parts/0/functionCall/name",
        '  "f" may be among the tools that the provider holds',
    ]


def test_a_declared_tool_is_certain_beside_a_stored_prompt():
    reply = response(function_call())
    assert found(responses(prompt={"id": "pmpt_1"}, tools=[function()], reply=reply)) == []


def test_a_tool_may_have_been_found_by_a_search_out_of_sight():
    search, reply = [{"type": "tool_search"}], response(function_call())
    assert found(responses(tools=search, previous_response_id="resp_0", reply=reply)) == [
        "turn 1 response note unverifiable /output/0/name",
        '  "f" may be among the tools that the provider holds',
    ]
    assert found(responses(tools=search, reply=reply)) == [
        "turn 1 response error unknown-tool /output/0/name",
        '  "f" is called, but is not declared',
    ]
    assert found(
        responses(tools=[{"type": "web_search"}], previous_response_id="resp_0", reply=reply)
    ) == [
        "turn 1 response error unknown-tool /output/0/name",
        '  "f" is called, but is not declared',
    ]


def test_a_tool_may_be_in_a_built_in_toolset():
    tools = [{"type": "browser_toolset_20260801"}]
    assert found(anthropic(tools=tools, reply=message(tool_use(toolset_name="browser")))) == [
        "turn 1 response note unverifiable /content/0/name",
        '  "f" may be among the tools that the provider holds',
    ]
    assert found(anthropic(tools=tools, reply=message(tool_use()))) == [
        "turn 1 response error unknown-tool /content/0/name",
        '  "f" is called, but is not declared',
    ]
    assert found(
        gemini(tools=[{"computerUse": {}}], reply=candidate({"functionCall": {"name": "click_at"}}))
    ) == [
        "turn 1 response note unverifiable /candidates/0/content/parts/0/functionCall/name",
        '  "click_at" may be among the tools that the provider holds',
    ]


def test_a_result_that_loads_an_undeclared_tool():
    def loading(name, *tools, **fields):
        result = tool_result(content=[text(), {"type": "tool_reference", "tool_name": name}])
        return anthropic(HI, assistant(tool_use()), user(result), tools=[tool(), *tools], **fields)

    assert found(loading("f")) == []
    assert found(loading("g", {"type": "mcp_toolset", "mcp_server_name": "files"})) == []
    assert found(loading("g")) == [
        "turn 1 request error unknown-tool /messages/2/content/0/content/1/tool_name",
        '  this result loads "g", which is not declared',
        "  fix: Keep the tool in `tools`, with `defer_loading`.",
    ]
    assert found(loading("g", host=LOCAL)) == [
        "turn 1 request warning unknown-tool /messages/2/content/0/content/1/tool_name",
        '  this result loads "g", which is not declared',
        "  fix: Keep the tool in `tools`, with `defer_loading`.",
    ]


def test_call_ids_that_are_shared_or_missing():
    def with_ids(*ids):
        return chat(tools=[chat_tool()], reply=completion(*map(tool_call, ids)))

    assert found(with_ids("c1", "c2")) == []
    assert found(with_ids("c1", "c1")) == [
        "turn 1 response error call-id /choices/0/message/tool_calls/1/id",
        '  two calls of this reply have the id "c1"',
    ]
    assert found(with_ids(None, None)) == [
        "turn 1 response warning call-id /choices/0/message/tool_calls/0",
        "  the call of f has no id",
        "turn 1 response warning call-id /choices/0/message/tool_calls/1",
        "  the call of f has no id",
    ]


def test_gemini_needs_no_call_ids():
    call = {"functionCall": {"name": "f"}}
    assert found(gemini(tools=[declarations()], reply=candidate(call, call))) == []


def looping(rounds, then, *after):
    """Each round is the name of a call and its result."""
    history = [HI]
    for number, (name, result) in enumerate(rounds):
        history += [function_call(f"c{number}", name), call_output(f"c{number}", result)]
    tools = [function(name=name) for name in "abcde"]
    return responses(*history, *after, tools=tools, reply=response(function_call("c99", then)))


def test_the_same_call_after_the_same_result_twice():
    assert found(looping([("a", "busy")] * 2, "a")) == [
        "turn 1 response warning repeated-call /output/0",
        "  a is called again with {}, after the same result twice",
    ]


def test_a_cycle_of_up_to_four_calls():
    assert found(looping([(name, "busy") for name in "abcdabcd"], "a")) == [
        "turn 1 response warning repeated-call /output/0",
        "  a is called again with {}, after the same result twice",
    ]
    assert found(looping([(name, "busy") for name in "abcdeabcde"], "a")) == []


def test_a_call_that_makes_progress_is_no_loop():
    assert found(looping([("a", "busy")], "a")) == []
    assert found(looping([("a", "10%"), ("a", "20%")], "a")) == []
    assert found(looping([("a", "busy")] * 2, "b")) == []
    assert found(looping([("a", "busy")] * 2, "a", HI)) == []


def test_a_round_counts_if_its_result_came_after_the_user_spoke():
    history = HI, function_call("c1"), HI, call_output("c1"), function_call("c2"), call_output("c2")
    assert found(responses(*history, tools=[function()], reply=response(function_call("c3")))) == [
        "turn 1 response warning repeated-call /output/0",
        "  f is called again with {}, after the same result twice",
    ]


def test_parallel_calls_repeat_as_one_round():
    history = [HI]
    for a, b in ("12", "34"):
        history += [chat_calls(tool_call(a), tool_call(b, "g")), tool_message(a), tool_message(b)]
    tools = [chat_tool(), chat_tool(name="g")]
    assert found(
        chat(*history, tools=tools, reply=completion(tool_call("5"), tool_call("6", "g")))
    ) == [
        "turn 1 response warning repeated-call /choices/0/message/tool_calls/0",
        "  f is called again with {}, after the same result twice",
    ]
    assert found(chat(*history, tools=tools, reply=completion(tool_call("5")))) == []


def asking(number, arguments="{}", **fields):
    return chat(
        tools=[chat_tool()],
        reply=completion(tool_call(f"c{number}", arguments=arguments)),
        **fields,
    )


def test_a_request_sent_again_and_again_with_its_calls_unanswered():
    assert found(*map(asking, range(4))) == [
        "turns 3-4 response warning calls-ignored /choices/0/message/tool_calls/0 from turn 1",
        "  the request of turn 1 keeps being sent, and its call of f is never answered",
    ]


def test_retries_samples_and_forced_calls_are_not_ignored_calls():
    assert found(asking(1), asking(2)) == []
    assert found(asking(1), asking(2), asking(3, '{"a": 1}')) == []
    assert found(asking(1, '{"a": 1}'), asking(2), asking(3)) == []
    assert found(*(asking(n, duration=5.0) for n in range(3))) == []
    assert found(*(asking(n, tool_choice="required") for n in range(3))) == []
    assert found(asking(1), chat({"role": "user", "content": "Other"}), asking(2), asking(3)) == []
    answer = chat(HI, chat_calls(tool_call("c1")), tool_message("c1"), tools=[chat_tool()])
    assert found(asking(1), answer, asking(2), asking(3)) == []
