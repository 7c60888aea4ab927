from tests.rules.wire import (
    GEMINI_HI,
    GOOGLE,
    HI,
    LOCAL,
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
    interactions,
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

ITEM = {"type": "reasoning", "id": "rs_1", "summary": []}
ENCRYPTED = ITEM | {"encrypted_content": "gAAA"}
CALL = function_call(id="fc_1")
THINKING = {"type": "thinking", "thinking": "Hm", "signature": "c2ln"}
UNSIGNED = {"type": "thinking", "thinking": "Hm", "signature": ""}
ENABLED = {"type": "enabled", "budget_tokens": 1024}
BOUND = "claude-opus-5-5"


def reasoned(*output, **fields):
    return responses(tools=[function()], reply=response(*output or (ITEM, CALL)), **fields)


def test_an_item_without_the_reasoning_that_led_to_it():
    assert found(reasoned(), responses(HI, ITEM, CALL, call_output())) == []
    assert found(reasoned(), responses(HI, function_call(), call_output())) == []
    assert found(reasoned(), responses(HI, CALL, call_output())) == [
        "turn 2 request error reasoning-item-missing /input/1 from turn 1",
        '  the item "fc_1" is resent without the reasoning item that led to it in turn 1',
    ]


def test_an_item_may_lose_an_earlier_item_that_is_not_reasoning():
    said = {"type": "message", "id": "msg_1", "role": "assistant", "content": "Hello"}
    assert found(reasoned(said, CALL), responses(HI, CALL, call_output())) == []


def test_reasoning_without_the_item_that_it_led_to():
    assert found(responses(HI, ITEM)) == [
        "turn 1 request error reasoning-item-alone /input/1",
        '  the reasoning item "rs_1" is resent without the item that followed it',
    ]
    assert found(reasoned(), responses(HI, ITEM, HI)) == [
        "turn 2 request error reasoning-item-alone /input/1 from turn 1",
        '  the reasoning item "rs_1" is resent without the item that followed it in turn 1',
    ]
    assert found(responses(HI, {"type": "reasoning", "summary": []}, HI)) == []


def test_stored_reasoning_is_not_resent():
    assert (
        found(reasoned(ITEM, CALL), responses(call_output(), previous_response_id="resp_1")) == []
    )


def test_encrypted_reasoning_alone_is_a_warning_if_nothing_is_stored():
    assert found(responses(HI, ENCRYPTED, HI, store=False)) == [
        "turn 1 request warning reasoning-item-alone /input/1",
        '  the reasoning item "rs_1" is resent without the item that followed it',
    ]
    assert found(responses(HI, ENCRYPTED, HI)) == [
        "turn 1 request error reasoning-item-alone /input/1",
        '  the reasoning item "rs_1" is resent without the item that followed it',
    ]


def test_reasoning_by_id_needs_the_id_of_the_next_item():
    rest = function_call(), call_output()
    assert found(reasoned(), responses(HI, ITEM, *rest)) == [
        "turn 2 request error reasoning-item-alone /input/1 from turn 1",
        '  the reasoning item "rs_1" is resent without the id of the item that followed it in'
        " turn 1",
    ]
    assert found(reasoned(ENCRYPTED, CALL), responses(HI, ENCRYPTED, *rest)) == []
    assert found(reasoned(host=LOCAL), responses(HI, ITEM, *rest, host=LOCAL)) == []
    assert found(responses(HI, ITEM, *rest)) == []


def test_reasoning_that_was_not_stored_needs_its_content():
    resent = responses(HI, ITEM, CALL, call_output(), store=False)
    assert found(resent) == [
        "turn 1 request error reasoning-not-stored /input/1",
        '  the reasoning item "rs_1" has no `encrypted_content`, and was not stored',
    ]
    assert found(reasoned(store=False), resent) == [
        "turn 2 request error reasoning-not-stored /input/1",
        '  the reasoning item "rs_1" has no `encrypted_content`, and was not stored',
    ]
    assert found(reasoned(), resent) == []
    assert found(responses(HI, ENCRYPTED, CALL, call_output(), store=False)) == []


def test_a_reference_to_an_item_that_was_not_stored():
    references = [{"type": "item_reference", "id": each} for each in ("rs_1", "fc_1")]
    second = responses(HI, *references, call_output(), store=False)
    assert found(reasoned(), second) == []
    assert found(reasoned(store=False), second) == [
        "turn 2 request error state-not-stored /input/1/id from turn 1",
        '  the item "rs_1" of turn 1 was not stored',
        "turn 2 request error state-not-stored /input/2/id from turn 1",
        '  the item "fc_1" of turn 1 was not stored',
    ]


def test_going_on_from_a_reply_that_was_not_stored():
    second = responses(call_output(), previous_response_id="resp_1")
    assert found(reasoned(store=False), second) == [
        "turn 2 request error state-not-stored /previous_response_id from turn 1",
        "  the reply of turn 1 was not stored",
    ]
    assert found(reasoned(store=False), second | {"method": "WS"}) == []
    assert found(reasoned(CALL, store=False), responses(HI, CALL, call_output())) == []


def thought(*blocks, **fields):
    return anthropic(tools=[tool()], reply=message(*blocks or (THINKING, tool_use())), **fields)


def resending(*blocks, **fields):
    return anthropic(HI, assistant(*blocks), user(tool_result()), **fields)


def test_thinking_that_the_reply_never_had_is_not_said_to_have_been_signed():
    assert found(thought(tool_use()), resending(UNSIGNED, tool_use())) == [
        "turn 2 request error thinking-signature /messages/1/content/0 from turn 1",
        "  this thinking block has no signature",
    ]


def test_thinking_with_no_signature():
    assert found(thought(), resending(THINKING, tool_use())) == []
    assert found(resending(UNSIGNED, tool_use())) == [
        "turn 1 request error thinking-signature /messages/1/content/0",
        "  this thinking block has no signature",
    ]
    assert found(thought(), resending(UNSIGNED, tool_use())) == [
        "turn 2 request error thinking-signature /messages/1/content/0 from turn 1",
        "  this thinking block has no signature; it had one in turn 1",
    ]


def test_another_server_may_never_have_signed_its_thinking():
    blocks = UNSIGNED, tool_use()
    assert found(thought(*blocks, host=LOCAL), resending(*blocks, host=LOCAL)) == []
    assert found(thought(*blocks), resending(*blocks)) == [
        "turn 2 request error thinking-signature /messages/1/content/0 from turn 1",
        "  this thinking block has no signature",
    ]
    assert found(thought(host=LOCAL), resending(*blocks, host=LOCAL)) == [
        "turn 2 request warning thinking-signature /messages/1/content/0 from turn 1",
        "  this thinking block has no signature; it had one in turn 1",
    ]


def test_edited_thinking():
    assert found(thought(), resending(THINKING | {"thinking": "Ah"}, tool_use())) == [
        "turn 2 request error thinking-altered /messages/1/content/0 from turn 1",
        "  the text of this thinking differs from the reply of turn 1",
    ]
    assert found(thought(), resending(THINKING | {"signature": "b3Ro"}, tool_use())) == [
        "turn 2 request error thinking-altered /messages/1/content/0 from turn 1",
        "  the signature of this thinking differs from the reply of turn 1",
    ]


def test_dropped_thinking():
    assert found(thought(), resending(tool_use()))[0].startswith("turn 2 request warning")
    assert found(thought(), resending(tool_use(), thinking=ENABLED)) == [
        "turn 2 request error thinking-altered /messages/1/content from turn 1",
        "  thinking that came with the calls of turn 1 is not resent",
    ]
    other = THINKING | {"signature": "b3Ro"}
    assert found(thought(THINKING, other, tool_use()), resending(other, tool_use())) == [
        "turn 2 request warning thinking-altered /messages/1/content from turn 1",
        "  thinking that came with the calls of turn 1 is not resent",
    ]


def test_thinking_may_be_dropped_once_it_is_not_needed():
    assert found(thought(), resending(tool_use(), model="claude-haiku-4-5")) == []
    assert found(thought(), resending(tool_use(), thinking={"type": "disabled"})) == []
    assert found(thought(thinking=ENABLED), resending(tool_use())) == []
    assert found(thought(), anthropic(HI, assistant(tool_use()), user(tool_result()), HI)) == []
    spoken = anthropic(reply=message(THINKING, text(), stop="end_turn"))
    assert found(spoken, anthropic(HI, assistant(text()))) == []


def test_moved_thinking():
    blocks = text(), THINKING, tool_use()
    assert found(thought(*blocks), resending(*blocks)) == []
    assert found(thought(THINKING, text(), tool_use()), resending(*blocks)) == [
        "turn 2 request error thinking-altered /messages/1/content/1 from turn 1",
        "  the thinking of turn 1 no longer opens its message",
    ]


def test_interactions_wants_only_the_signature_of_a_thought_back():
    prompt = {"type": "user_input", "content": [text("Hi")]}
    made = {"type": "thought", "signature": "c2ln", "summary": [text("Hm")]}
    call = {"type": "function_call", "id": "c1", "name": "f", "arguments": {}}
    result = {"type": "function_result", "call_id": "c1", "name": "f", "result": "ok"}
    reply = {"id": "i1", "status": "requires_action", "steps": [made, call]}
    first = interactions(prompt, tools=[function()], reply=reply)
    assert found(first, interactions(prompt, made | {"summary": []}, call, result)) == []
    assert found(first, interactions(result, previous_interaction_id="i1")) == []
    assert found(first, interactions(prompt, made | {"signature": ""}, call, result)) == [
        "turn 2 request error thinking-altered /input/1 from turn 1",
        "  the signature of this thinking differs from the reply of turn 1",
    ]
    assert found(first, interactions(prompt, call, result)) == [
        "turn 2 request warning thinking-altered /input/1 from turn 1",
        "  thinking that came with the calls of turn 1 is not resent",
    ]


def after_a_change(model=BOUND, behavior=None, prompt=HI, system="It is 9:00."):
    thinking = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": behavior}}
    history = prompt, assistant(THINKING, tool_use()), user(tool_result())
    second = anthropic(*history, model=model, system=system, thinking=thinking)
    return found(thought(model=model, system="It is 9:00."), second)


def test_bound_thinking_after_its_prefix_has_changed():
    assert after_a_change(system="It is 9:01.") == [
        "turn 2 request warning thinking-prefix /messages/1/content/0 from turn 1",
        "  the system prompt has changed since this thinking was made in turn 1",
    ]
    assert after_a_change(prompt=user(text("Other")), behavior="error") == [
        "turn 2 request error thinking-prefix /messages/1/content/0 from turn 1",
        "  an earlier message has changed since this thinking was made in turn 1",
    ]


def test_changes_that_leave_thinking_valid():
    assert after_a_change() == []
    assert after_a_change(system=[text("x-anthropic-billing-header: 1"), text("It is 9:00.")]) == []
    assert after_a_change(system="It is 9:01.", behavior="drop_block") == []
    assert after_a_change(system="It is 9:01.", model="claude-sonnet-4-5") == []


def test_a_prefix_matters_only_to_thinking_that_a_recorded_reply_had():
    changed = {"model": BOUND, "system": "New."}
    assert found(resending(THINKING, tool_use(), **changed)) == []
    assert found(thought(tool_use(), model=BOUND), resending(THINKING, tool_use(), **changed)) == []
    assert (
        found(thought(model=BOUND), resending(tool_use(), thinking={"type": "disabled"}, **changed))
        == []
    )


def signed(signature):
    return {"functionCall": {"name": "f", "id": "c1"}, "thoughtSignature": signature}


def gemini_loop(made, resent, *after, model="gemini-3-pro", **fields):
    first = gemini(tools=[declarations()], reply=candidate(signed(made)), model=model, **fields)
    history = GEMINI_HI, model_turn(signed(resent)), function_response(id="c1"), *after
    return found(first, gemini(*history, model=model, **fields))


def test_a_thought_signature_that_is_lost_or_replaced():
    assert gemini_loop("c2ln", "") == [
        "turn 2 request error thought-signature /contents/1/parts/0 from turn 1",
        '  the f call "c1" has no thought signature; it had one in turn 1',
    ]
    assert gemini_loop("", "") == [
        "turn 2 request error thought-signature /contents/1/parts/0 from turn 1",
        '  the f call "c1" has no thought signature',
    ]
    assert gemini_loop("c2ln", "", host=LOCAL + "/v1beta") == [
        "turn 2 request warning thought-signature /contents/1/parts/0 from turn 1",
        '  the f call "c1" has no thought signature; it had one in turn 1',
    ]
    assert gemini_loop("c2ln", "b3Ro") == [
        "turn 2 request error thought-signature /contents/1/parts/0 from turn 1",
        '  the thought signature of the f call "c1" differs from that of turn 1',
        "  fix: Append the reply's content to the history exactly as it came.",
    ]
    assert gemini_loop("c2ln", "skip_thought_signature_validator") == [
        "turn 2 request warning thought-signature /contents/1/parts/0 from turn 1",
        '  the thought signature of the f call "c1" is a stand-in for that of turn 1',
        "  fix: Append the reply's content to the history exactly as it came.",
    ]


def test_thought_signatures_that_are_accepted():
    assert gemini_loop("a+b/cw==", "a-b_cw") == []
    assert gemini_loop("", "skip_thought_signature_validator") == []
    assert gemini_loop("c2ln", "", model="gemini-2.5-pro") == []
    assert gemini_loop("c2ln", "", GEMINI_HI) == []


def test_only_the_first_call_of_a_step_is_signed():
    calls = model_turn(signed("c2ln"), {"functionCall": {"name": "f", "id": "c2"}})
    parts = [*function_response(id="c1")["parts"], *function_response(id="c2")["parts"]]
    assert (
        found(gemini(GEMINI_HI, calls, {"role": "user", "parts": parts}, model="gemini-3-pro"))
        == []
    )


def test_chat_needs_a_signature_at_google_or_where_one_came():
    history = HI, chat_calls(tool_call()), tool_message()
    gateway = {"model": "gemini-3-pro", "host": LOCAL}
    assert found(chat(*history, **gateway)) == []
    assert found(
        chat(*history, model="gemini-3-pro", url=GOOGLE + "/v1beta/openai/chat/completions")
    ) == [
        "turn 1 request error thought-signature /messages/1/tool_calls/0",
        '  the f call "c1" has no thought signature',
    ]
    made = tool_call(extra_content={"google": {"thought_signature": "c2ln"}})
    assert found(
        chat(tools=[chat_tool()], reply=completion(made), **gateway), chat(*history, **gateway)
    ) == [
        "turn 2 request warning thought-signature /messages/1/tool_calls/0 from turn 1",
        '  the f call "c1" has no thought signature; it had one in turn 1',
    ]
