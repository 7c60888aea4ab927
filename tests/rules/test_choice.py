from tests.rules.wire import (
    LOCAL,
    anthropic,
    chat,
    chat_tool,
    declarations,
    found,
    function,
    gemini,
    message,
    responses,
    text,
    tool,
    tool_use,
)

FORCED = {"type": "any"}
THINKING = {"type": "enabled", "budget_tokens": 1024}


def config(mode, *names):
    return {"functionCallingConfig": {"mode": mode, "allowedFunctionNames": names}}


def test_a_choice_in_another_shape():
    assert found(anthropic(tools=[tool()], tool_choice="required")) == [
        "turn 1 request error choice-shape /tool_choice",
        '  the tool choice "required" has no shape that this API knows',
        '  fix: Use {"type": "auto" | "any" | "none"} or {"type": "tool", "name": …}.',
    ]
    assert found(chat(tools=[chat_tool()], tool_choice="any", host=LOCAL)) == [
        "turn 1 request note choice-shape /tool_choice",
        '  OpenAI spells the tool choice "any" as "required"',
        '  fix: Use "required".',
    ]


def test_a_choice_of_an_undeclared_tool():
    def choosing(name, **fields):
        return responses(
            tools=[function(name="search")],
            tool_choice={"type": "function", "name": name},
            **fields,
        )

    assert found(choosing("search")) == []
    assert found(choosing("other", prompt={"id": "pmpt_1"})) == []
    assert found(choosing("serch", host=LOCAL)) == [
        "turn 1 request error choice-undeclared /tool_choice/name",
        '  the tool choice names "serch", which is not declared',
        '  fix: The nearest declared name is "search".',
    ]
    assert found(gemini(tools=[declarations()], toolConfig=config("ANY", "f", "g"))) == [
        "turn 1 request error choice-undeclared "
        "/toolConfig/functionCallingConfig/allowedFunctionNames/1",
        '  the tool choice names "g", which is not declared',
    ]


def test_chat_refuses_any_choice_without_tools():
    assert found(chat()) == []
    assert found(chat(tool_choice="auto", parallel_tool_calls=True)) == [
        "turn 1 request error choice-without-tools /tool_choice",
        "  `tool_choice` is set, but there are no tools",
        "turn 1 request error choice-without-tools /parallel_tool_calls",
        "  `parallel_tool_calls` is set, but there are no tools",
    ]
    assert found(chat(tool_choice="auto", host=LOCAL)) == [
        "turn 1 request warning choice-without-tools /tool_choice",
        "  `tool_choice` is set, but there are no tools",
    ]


def test_the_others_refuse_only_a_forced_call_without_tools():
    assert found(anthropic(tool_choice={"type": "auto"})) == []
    assert found(anthropic(tool_choice={"type": "tool", "name": "f"})) == [
        "turn 1 request error choice-without-tools /tool_choice",
        "  a call is forced, but there are no tools",
    ]


def test_tools_that_are_out_of_sight_or_unreadable_may_be_forced():
    assert found(responses(tool_choice="required", prompt={"id": "pmpt_1"})) == []
    assert found(responses(tool_choice="required", previous_response_id="resp_0")) == []
    assert found(responses(tool_choice="required", tools="f")) == [
        "turn 1 request error tool-shape /tools",
        "  `tools` is a string, but must be an array",
    ]


def test_gemini_takes_names_only_in_some_modes():
    def choosing(mode, *names):
        return gemini(tools=[declarations()], toolConfig=config(mode, *names))

    assert found(choosing("ANY", "f")) == []
    assert found(choosing("VALIDATED", "f")) == []
    assert found(choosing("AUTO")) == []
    assert found(choosing("AUTO", "f")) == [
        "turn 1 request error choice-names-mode "
        "/toolConfig/functionCallingConfig/allowedFunctionNames",
        "  function names are listed, but the mode is AUTO",
    ]
    assert found(choosing("NONE", "f")) == [
        "turn 1 request error choice-names-mode "
        "/toolConfig/functionCallingConfig/allowedFunctionNames",
        "  function names are listed, but the mode is NONE",
    ]


def test_a_forced_call_with_budgeted_thinking():
    assert found(anthropic(tools=[tool()], tool_choice=FORCED, thinking={"type": "adaptive"})) == []
    assert found(anthropic(tools=[tool()], tool_choice={"type": "auto"}, thinking=THINKING)) == []
    assert found(anthropic(tools=[tool()], tool_choice=FORCED, thinking=THINKING)) == [
        "turn 1 request error choice-with-thinking /tool_choice/type",
        "  a call is forced while `thinking.type` is `enabled`",
    ]


def test_models_that_cannot_be_forced():
    assert found(anthropic(tools=[tool()], tool_choice=FORCED, model="claude-opus-5")) == []
    assert found(anthropic(tools=[tool()], model="claude-opus-5-5")) == []
    assert found(chat(tools=[chat_tool()], tool_choice="required", model="claude-opus-5-5")) == []
    assert found(anthropic(tools=[tool()], tool_choice=FORCED, model="claude-opus-5-5")) == [
        "turn 1 request error choice-unsupported-by-model /tool_choice/type",
        '  "claude-opus-5-5" cannot be forced to call a tool',
    ]


def test_chat_refuses_tools_with_reasoning_on_newer_models():
    assert found(chat(tools=[chat_tool()], model="gpt-5.4", reasoning_effort="low")) == [
        "turn 1 request error tools-with-reasoning /reasoning_effort",
        '  gpt-5.4 takes no function tools with the effort "low" here',
    ]
    assert found(chat(tools=[chat_tool()], model="gpt-5.6")) == [
        "turn 1 request error tools-with-reasoning /model",
        "  gpt-5.6 reasons by default, and then takes no function tools here",
    ]


def test_tools_and_reasoning_that_go_together():
    assert found(chat(tools=[chat_tool()], model="gpt-5.2", reasoning_effort="low")) == []
    assert found(chat(tools=[chat_tool()], model="gpt-5.4")) == []
    assert found(chat(tools=[chat_tool()], model="gpt-5.6", reasoning_effort="none")) == []
    assert found(chat(model="gpt-5.6", reasoning_effort="low")) == []
    assert found(responses(tools=[function()], model="gpt-5.6")) == []


def replying(choice, *blocks, stop="tool_use"):
    return anthropic(
        tools=[tool(), tool(name="g")], tool_choice=choice, reply=message(*blocks, stop=stop)
    )


def test_a_call_although_the_choice_is_none():
    assert found(replying({"type": "none"}, text(), stop="end_turn")) == []
    assert found(replying({"type": "none"}, tool_use())) == [
        "turn 1 response warning choice-disobeyed /content/0",
        '  "f" is called, although the tool choice is none',
    ]


def test_no_call_although_one_is_required():
    assert found(replying(FORCED, tool_use())) == []
    assert found(replying(FORCED, text(), stop="max_tokens")) == []
    assert found(replying(FORCED, text(), stop="end_turn")) == [
        "turn 1 response warning choice-disobeyed /content",
        "  the reply has no call, although the tool choice requires one",
    ]


def test_a_call_of_another_tool_than_the_chosen_one():
    assert found(replying({"type": "tool", "name": "f"}, tool_use())) == []
    assert found(replying({"type": "tool", "name": "f"}, tool_use(name="g"))) == [
        "turn 1 response warning choice-disobeyed /content/0/name",
        '  "g" is called, although the choice is "f"',
    ]


def test_parallel_calls_although_they_are_off():
    serial = {"type": "auto", "disable_parallel_tool_use": True}
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    assert found(replying(serial, search, tool_use())) == []
    assert found(replying({"type": "auto"}, tool_use("t1"), tool_use("t2"))) == []
    assert found(replying(serial, tool_use("t1"), tool_use("t2"))) == [
        "turn 1 response warning choice-disobeyed /content/1",
        "  2 calls are made, although parallel calls are off",
    ]
