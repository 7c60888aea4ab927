from tests.rules.wire import (
    HI,
    LOCAL,
    STRING,
    anthropic,
    assistant,
    chat,
    chat_calls,
    chat_tool,
    closed,
    declarations,
    found,
    function,
    gemini,
    limits,
    message,
    responses,
    text,
    tool,
    tool_call,
    tool_message,
    tool_result,
    tool_use,
    user,
)

SEARCH = {"type": "web_search_20250305", "name": "web_search"}
OPEN = {"type": "object", "properties": {"a": STRING}}


def test_a_tool_in_another_shape_is_an_error_on_any_host():
    assert found(responses(tools=[chat_tool()], host=LOCAL)) == [
        "turn 1 request error tool-shape /tools/0",
        '  tool "f" has the Chat Completions shape',
        '  fix: Declare it as {"type": "function", "name", "description", "parameters"}, with'
        " no wrapper.",
    ]


def test_strict_where_it_is_not_read():
    assert found(chat(tools=[chat_tool() | {"strict": True}])) == [
        "turn 1 request warning strict-misplaced /tools/0/strict",
        '  `strict` of "f" is beside `function`, not inside it',
    ]


def test_a_tool_with_no_name_is_an_error_on_any_host():
    assert found(chat(tools=[chat_tool(name="")], host=LOCAL)) == [
        "turn 1 request error tool-name /tools/0/function/name",
        "  this tool has no name",
        "  fix: Give it a name.",
    ]


def test_the_characters_of_a_name_depend_on_the_dialect():
    assert found(gemini(tools=[declarations(name="files.read:v1")])) == []
    assert found(anthropic(tools=[tool(name="1st-file_")])) == []
    assert found(anthropic(tools=[tool(name="files.read")])) == [
        "turn 1 request error tool-name /tools/0/name",
        '  the name "files.read" may not hold "."',
    ]
    assert found(gemini(tools=[declarations(name="1st")])) == [
        "turn 1 request error tool-name /tools/0/functionDeclarations/0/name",
        '  the name "1st" may not start with "1"',
    ]
    assert found(chat(tools=[chat_tool(name="a b")], host=LOCAL)) == [
        "turn 1 request warning tool-name /tools/0/function/name",
        '  the name "a b" may not hold " "',
    ]


def test_the_length_of_a_name():
    assert found(chat(tools=[chat_tool(name="n" * 64)])) == []
    assert found(anthropic(tools=[tool(name="n" * 128)])) == []
    assert found(chat(tools=[chat_tool(name="n" * 65)])) == [
        "turn 1 request warning tool-name /tools/0/function/name",
        "  characters in the name "
        '"nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn": 65/64, over the'
        " current limit of OpenAI Chat",
    ]
    assert found(chat(tools=[chat_tool(name="n" * 129)])) == [
        "turn 1 request error tool-name /tools/0/function/name",
        "  characters in the name "
        '"nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn…: 129/128, '
        "over the current limit of OpenAI Chat",
    ]


def test_openai_checks_the_name_of_a_resent_call():
    history = HI, chat_calls(tool_call(name="a.b")), tool_message()
    assert found(chat(*history)) == [
        "turn 1 request error tool-name /messages/1/tool_calls/0/function/name",
        '  the name "a.b" of a resent call may not hold "."',
        "  fix: Give the call a legal name before you resend it.",
    ]
    assert found(chat(*history, host=LOCAL)) == [
        "turn 1 request note tool-name /messages/1/tool_calls/0/function/name",
        '  the name "a.b" of a resent call may not hold "."',
        "  fix: Give the call a legal name before you resend it.",
    ]
    assert found(anthropic(HI, assistant(tool_use(name="a.b")), user(tool_result()))) == []


def test_a_resent_call_with_an_empty_name():
    call = tool_use(name="")
    assert found(
        anthropic(reply=message(call)), anthropic(HI, assistant(call), user(tool_result()))
    ) == [
        "turn 1 response error unknown-tool /content/0/name",
        '  "" is called, but is not declared',
        "  fix: The server or a gateway has lost the name. Update it, or ask for a plain reply.",
        "turn 2 request error tool-name /messages/1/content/0/name from turn 1",
        '  the name "" of a resent call is empty',
        "  fix: Give the call a legal name before you resend it.",
    ]


def test_two_tools_with_one_name():
    assert found(anthropic(tools=[tool(), tool(name="g"), tool()])) == [
        "turn 1 request error duplicate-tool /tools/2/name",
        '  the name "f" is already declared at /tools/0',
    ]
    assert found(chat(tools=[chat_tool(), chat_tool()])) == [
        "turn 1 request warning duplicate-tool /tools/1/function/name",
        '  the name "f" is already declared at /tools/0',
    ]


def test_namespaces_and_built_in_tools_may_repeat_a_name():
    spaces = [{"type": "namespace", "name": name, "tools": [function()]} for name in "ab"]
    assert found(responses(tools=spaces)) == []
    assert found(responses(tools=[{"type": "mcp"}, {"type": "mcp"}])) == []


def test_too_many_tools():
    tools = [chat_tool(name=f"f{n}") for n in range(129)]
    assert found(chat(tools=tools[:128])) == []
    assert found(chat(tools=tools)) == [
        "turn 1 request error tool-count /tools",
        "  tools: 129/128, over the current limit of OpenAI Chat",
    ]
    assert found(chat(tools=tools, host=LOCAL)) == [
        "turn 1 request warning tool-count /tools",
        "  tools: 129/128, over the current limit of OpenAI Chat",
    ]


def test_deferred_tools_have_a_limit_of_their_own():
    tools = [SEARCH, tool(), tool(name="g", defer_loading=True)]
    assert (
        found(anthropic(tools=tools), profile=limits("anthropic", tools=2, deferred_tools=1)) == []
    )
    assert found(
        anthropic(tools=tools), profile=limits("anthropic", tools=1, deferred_tools=0)
    ) == [
        "turn 1 request error tool-count /tools",
        "  tools: 2/1, over your limit",
        "turn 1 request error tool-count /tools",
        "  deferred tools: 1/0, over your limit",
    ]


def test_gemini_counts_only_functions():
    turn = gemini(tools=[declarations(), {"googleSearch": {}}])
    assert found(turn, profile=limits("gemini", tools=1)) == []
    assert found(turn, profile=limits("gemini", tools=0)) == [
        "turn 1 request error tool-count /tools",
        "  tools: 1/0, over your limit",
    ]


def test_every_tool_is_deferred():
    assert found(anthropic(tools=[])) == []
    assert found(anthropic(tools=[SEARCH, tool(defer_loading=True)])) == []
    assert found(responses(tools=[function(defer_loading=True)])) == []
    assert found(anthropic(tools=[tool(defer_loading=True)])) == [
        "turn 1 request error all-tools-deferred /tools",
        "  every tool is deferred",
    ]


def test_the_length_of_a_description():
    assert found(chat(tools=[chat_tool()]), profile=limits("openai", description_length=8)) == []
    assert found(chat(tools=[chat_tool()]), profile=limits("openai", description_length=7)) == [
        "turn 1 request error description-length /tools/0/function/description",
        "  characters in the description of f: 8/7, over your limit",
    ]


def test_input_examples_are_held_to_the_schema():
    examples = [{"a": "x"}, {"a": 1}]
    assert found(anthropic(tools=[tool(closed(a=STRING), input_examples=examples)])) == [
        "turn 1 request error input-example /tools/0/input_examples/1/a",
        "  example of f.a: 1 is an integer, but its type must be string",
        "  schema: /tools/0/input_schema/properties/a/type",
    ]
    assert found(anthropic(tools=[tool(closed(a={"pattern": "("}), input_examples=examples)])) == []


def test_tools_with_no_description_share_one_note():
    tools = [SEARCH, tool(), tool(name="g", description=" "), tool(name="h", description="")]
    assert found(anthropic(tools=tools)) == [
        "turn 1 request note no-description /tools/2",
        '  no description for "g", "h"',
    ]


def test_open_objects_share_one_note():
    assert found(anthropic(tools=[tool(), tool(OPEN, "g"), tool(OPEN, "h")])) == [
        "turn 1 request note open-object /tools/1/input_schema",
        '  undeclared properties are allowed by "g", "h"',
    ]
    assert found(anthropic(tools=[tool(OPEN | {"additionalProperties": True})])) == []
    assert found(gemini(tools=[declarations(OPEN)])) == []


def test_a_tool_that_is_declared_in_the_history_is_checked_too():
    added = {"type": "additional_tools", "tools": [function(name="a b")]}
    assert found(responses(HI, added)) == [
        "turn 1 request error tool-name /input/1/tools/0/name",
        '  the name "a b" may not hold " "',
    ]


def test_a_schema_that_changes_within_a_conversation():
    first = anthropic(tools=[tool()], reply=message(text(), stop="end_turn"))
    history = HI, assistant(text()), user(text("More"))
    assert (
        found(first, anthropic(*history, tools=[tool(description="New."), tool(closed(), "g")]))
        == []
    )
    assert found(first, anthropic(user(text("Other")), tools=[tool(closed())])) == []
    assert found(first, anthropic(*history, tools=[tool(closed())])) == [
        "turn 2 request note schema-drift /tools/0/input_schema from turn 1",
        '  the schema of "f" differs from turn 1',
    ]
