from tests.rules.wire import (
    GEMINI_HI,
    HI,
    LOCAL,
    VERTEX,
    anthropic,
    assistant,
    call_output,
    candidate,
    chat,
    chat_calls,
    chat_tool,
    completion,
    declarations,
    found,
    function,
    function_call,
    function_response,
    gemini,
    message,
    model_turn,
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

CALL = assistant(tool_use())
CALLED = anthropic(tools=[tool()], reply=message(tool_use()))
STORED = responses(tools=[function()], reply=response(function_call()))
GEMINI_CALL = model_turn({"functionCall": {"name": "f"}})
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
SEARCHED = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}


def test_a_call_with_no_result():
    assert found(anthropic(HI, CALL, user(tool_result()))) == []
    assert found(anthropic(HI, CALL, user(text()))) == [
        "turn 1 request error missing-result /messages/1/content/0",
        '  the f call "t1" has no result',
    ]
    assert found(
        chat(HI, chat_calls(tool_call("c1"), tool_call("c2")), tool_message("c1"), host=LOCAL)
    ) == [
        "turn 1 request error missing-result /messages/1/tool_calls/1",
        '  the f call "c2" has no result',
    ]
    assert found(gemini(GEMINI_HI, GEMINI_CALL, GEMINI_HI)) == [
        "turn 1 request error missing-result /contents/1/parts/0",
        "  the f call has no result",
    ]


def test_a_missing_result_names_the_turn_of_its_call():
    assert found(CALLED, anthropic(HI, CALL, user(text()))) == [
        "turn 2 request error missing-result /messages/1/content/0 from turn 1",
        '  the f call "t1" has no result; it was made in turn 1',
    ]


def test_a_result_that_an_earlier_turn_had():
    assert found(
        CALLED, anthropic(HI, CALL, user(tool_result())), anthropic(HI, CALL, user(text()))
    ) == [
        "turn 3 request error missing-result /messages/1/content/0 from turn 1",
        '  the f call "t1" has no result: turn 2 had one; the history dropped it in turn 3',
    ]


def test_an_async_call_may_wait():
    assert found(responses(HI, function_call() | {"async": True}, HI)) == []


def test_a_stored_call_with_no_result():
    assert found(STORED, responses(call_output(), previous_response_id="resp_1")) == []
    assert found(STORED, responses(previous_response_id="resp_1")) == [
        "turn 2 request error missing-result /input from turn 1",
        '  the f call "c1" has no result; it was made in turn 1',
    ]


def test_a_result_may_be_out_of_sight():
    first = responses(tools=[function()], conversation="conv_1", reply=response(function_call()))
    assert found(first, responses(conversation="conv_1")) == [
        "turn 2 request warning missing-result /input from turn 1",
        '  the f call "c1" has no result; it was made in turn 1',
    ]
    assert found(responses(HI, function_call(), {"type": "item_reference", "id": "fco_1"})) == [
        "turn 1 request warning missing-result /input/1",
        '  the f call "c1" has no result',
    ]


def test_a_call_after_unseen_history_still_needs_its_result():
    assert found(responses(function_call(), HI, previous_response_id="resp_0")) == [
        "turn 1 request error missing-result /input/0",
        '  the f call "c1" has no result',
    ]


def test_a_result_with_no_call():
    assert found(chat(HI, tool_message(), host=LOCAL)) == [
        "turn 1 request error orphan-result /messages/1/tool_call_id",
        '  the result for "c1" has no call before it',
    ]
    assert found(gemini(GEMINI_HI, function_response())) == [
        "turn 1 request error orphan-result /contents/1/parts/0",
        '  the result for "f" has no call before it',
    ]


def test_a_result_whose_call_was_trimmed_away():
    assert found(CALLED, anthropic(HI, user(tool_result()))) == [
        "turn 2 request error orphan-result /messages/1/content/0/tool_use_id from turn 1",
        '  the result for "t1" has no call before it: the call was in turn 1; the history '
        "dropped it in turn 2",
        "  fix: Keep a call and its result together when you trim or rebuild the history.",
    ]


def test_a_result_with_the_wrong_id():
    assert found(CALLED, anthropic(HI, CALL, user(tool_result("t9")))) == [
        "turn 2 request error orphan-result /messages/2/content/0/tool_use_id from turn 1",
        '  this result answers "t9", which no call has; the f call "t1" from turn 1 is waiting',
        '  fix: Set `tool_use_id` to "t1".',
    ]
    assert found(responses(HI, function_call(id="fc_1"), call_output("fc_1"))) == [
        "turn 1 request error orphan-result /input/2/call_id",
        '  this result carries the item id "fc_1", not the `call_id`; the f call "c1" is waiting',
        '  fix: Set `call_id` to "c1".',
    ]
    assert found(chat(HI, chat_calls(tool_call()), tool_message(""))) == [
        "turn 1 request error orphan-result /messages/2/tool_call_id",
        '  this result has no id; the f call "c1" is waiting',
        '  fix: Set `tool_call_id` to "c1".',
    ]


def test_a_result_for_a_call_that_the_provider_holds():
    assert found(responses(call_output(), previous_response_id="resp_0")) == [
        "turn 1 request note unverifiable /input/0/call_id",
        '  the result for "c1" answers a call in history that the provider holds',
    ]


def test_a_servers_result_with_no_call():
    assert found(anthropic(HI, assistant(SEARCH, SEARCHED), HI)) == []
    assert (
        found(anthropic(HI, assistant({"type": "compaction", "content": "…"}, SEARCHED), HI)) == []
    )
    assert found(anthropic(HI, assistant(SEARCHED), HI)) == [
        "turn 1 request error orphan-result /messages/1/content/0/tool_use_id",
        '  the server\'s result for "s1" has no call before it',
    ]


def test_two_results_for_one_call():
    assert found(CALLED, anthropic(HI, CALL, user(tool_result(), tool_result()))) == [
        "turn 2 request error duplicate-result /messages/2/content/1/tool_use_id from turn 1",
        '  the f call "t1" already has a result',
    ]
    assert found(responses(HI, function_call(), call_output(), call_output())) == [
        "turn 1 request warning duplicate-result /input/3/call_id",
        '  the f call "c1" already has a result',
    ]


def test_a_result_out_of_place():
    assert found(anthropic(HI, CALL, user(tool_result(), text()))) == []
    assert found(responses(HI, function_call(), HI, call_output())) == []
    assert found(CALLED, anthropic(HI, CALL, user(text(), tool_result()))) == [
        "turn 2 request error result-order /messages/2/content/0 from turn 1",
        '  this block stands before the result of the f call "t1"',
        "  fix: Put every `tool_result` at the start of the next user message, before text.",
    ]
    assert found(anthropic(HI, CALL, assistant(tool_result()))) == [
        "turn 1 request error result-order /messages/2/content/0",
        '  the result of the f call "t1" is in an assistant message',
        "  fix: Put every `tool_result` at the start of the next user message, before text.",
    ]
    assert found(chat(HI, chat_calls(tool_call()), HI, tool_message())) == [
        "turn 1 request error result-order /messages/3",
        '  the result of the f call "c1" does not directly follow the call',
        "  fix: Put the `tool` messages directly after the assistant message with the calls.",
    ]
    assert found(gemini(GEMINI_HI, GEMINI_CALL, GEMINI_HI, function_response())) == [
        "turn 1 request error result-order /contents/3/parts/0",
        "  the result of the f call does not directly follow the call",
        "  fix: Put all the responses together in the content that follows the calls.",
    ]


def test_one_id_twice_in_a_message():
    history = HI, chat_calls(tool_call(), tool_call(name="g")), tool_message(), tool_message()
    assert found(chat(*history, host=LOCAL)) == [
        "turn 1 request error duplicate-call-id /messages/1/tool_calls/1/id",
        '  the id "c1" is also the id of another call of the same message',
    ]


def test_one_id_twice_in_a_history():
    assert found(anthropic(HI, *[CALL, user(tool_result())] * 2)) == [
        "turn 1 request error duplicate-call-id /messages/3/content/0/id",
        '  the id "t1" is also the id of an earlier call',
    ]
    assert found(chat(HI, *[chat_calls(tool_call()), tool_message()] * 2, host=LOCAL)) == [
        "turn 1 request warning duplicate-call-id /messages/3/tool_calls/0/id",
        '  the id "c1" is also the id of an earlier call',
    ]


def test_a_server_that_numbers_each_replys_calls_afresh_gets_one_note():
    def loop(count, **host):
        history = [HI]
        for number in range(count):
            call = tool_call("call_0", arguments=f'{{"page": {number}}}')
            yield chat(*history, tools=[chat_tool()], reply=completion(call), **host)
            history += [chat_calls(call), tool_message("call_0")]

    assert found(*loop(4, host=LOCAL)) == [
        "turns 3-4 request note duplicate-call-id /messages/3/tool_calls/0/id",
        '  the id "call_0" is also the id of an earlier call',
    ]
    assert found(*loop(3)) == [
        "turn 3 request warning duplicate-call-id /messages/3/tool_calls/0/id from turn 2",
        '  the id "call_0" is also the id of an earlier call',
    ]


def test_gemini_needs_a_prompt_before_a_call():
    assert found(gemini(GEMINI_HI, GEMINI_CALL, function_response())) == []
    assert found(gemini(GEMINI_CALL, function_response(), cachedContent="cachedContents/1")) == []
    assert found(anthropic(CALL, user(tool_result()))) == []
    assert found(gemini(GEMINI_CALL, function_response())) == [
        "turn 1 request error call-turn-order /contents/0/parts/0",
        "  the history opens with the f call",
    ]


def test_an_opening_call_names_the_turn_that_made_it():
    call = {"functionCall": {"name": "f", "id": "c1"}}
    first = gemini(tools=[declarations()], reply=candidate(call))
    assert found(first, gemini(model_turn(call), function_response(id="c1"))) == [
        "turn 2 request error call-turn-order /contents/0/parts/0 from turn 1",
        '  the history opens with the f call "c1", which was made in turn 1',
    ]


def test_a_result_under_another_name_is_refused_by_vertex_only():
    history = GEMINI_HI, GEMINI_CALL, function_response("g")
    assert found(gemini(*history)) == [
        "turn 1 request warning result-echo /contents/2/parts/0/functionResponse/name",
        '  this result is named "g", but answers the f call',
    ]
    assert found(gemini(*history, host=VERTEX + "/google")) == [
        "turn 1 request error result-echo /contents/2/parts/0/functionResponse/name",
        '  this result is named "g", but answers the f call',
    ]


def test_a_result_must_repeat_only_an_id_that_gemini_issued():
    call = {"functionCall": {"name": "f", "id": "c1"}}
    second = gemini(GEMINI_HI, model_turn(call), function_response())
    assert found(second) == []
    assert (
        found(
            gemini(tools=[declarations()], reply=candidate({"functionCall": {"name": "f"}})), second
        )
        == []
    )
    assert found(gemini(tools=[declarations()], reply=candidate(call)), second) == [
        "turn 2 request warning result-echo /contents/2/parts/0",
        '  this result lacks the id of the f call "c1"',
    ]


def test_a_result_echoes_its_toolset():
    call = assistant(tool_use(toolset_name="browser"))
    assert found(anthropic(HI, call, user(tool_result(toolset_name="browser")))) == []
    assert found(anthropic(HI, call, user(tool_result()))) == [
        "turn 1 request error result-echo /messages/2/content/0",
        '  the result of the f call "t1" does not echo its `toolset_name`',
    ]
    assert found(anthropic(HI, call, user(tool_result("t9")))) == [
        "turn 1 request error orphan-result /messages/2/content/0/tool_use_id",
        '  this result answers "t9", which no call has; the f call "t1" is waiting',
        '  fix: Set `tool_use_id` to "t1".',
    ]


def test_a_running_result():
    def running(*tools, **fields):
        return anthropic(
            HI, CALL, user(tool_result(status="running", **fields)), tools=[tool(), *tools]
        )

    wait = {"type": "wait_20261101", "name": "wait"}
    assert found(running(wait)) == []
    assert found(running()) == [
        "turn 1 request error running-result /messages/2/content/0/status",
        '  the result for "t1" is running, but no wait tool is declared',
    ]
    assert found(running(wait, is_error=False)) == [
        "turn 1 request error running-result /messages/2/content/0/is_error",
        '  the result for "t1" has both `status` and `is_error`',
    ]


def test_an_open_server_call():
    assert found(anthropic(HI, assistant(SEARCH, tool_use()), user(tool_result()))) == []
    assert found(anthropic(HI, assistant(SEARCH), assistant(text()))) == []
    assert found(anthropic(HI, assistant(SEARCH, tool_use()), user(tool_result(), text()))) == [
        "turn 1 request error server-call-open /messages/2/content/1",
        '  this block is sent while the server\'s web_search call "s1" is open',
    ]
    assert found(anthropic(HI, assistant(SEARCH), HI)) == [
        "turn 1 request error server-call-open /messages/1/content/0",
        '  the server\'s web_search call "s1" has no result, and the user speaks again',
        "  fix: Resend its result too, or drop the call.",
    ]
