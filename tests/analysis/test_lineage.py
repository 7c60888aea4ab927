from tests.support.traffic import Turn, analyse

USER = {"role": "user", "content": "Hi"}
CALL = {"id": "call_1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
CALLING = {"role": "assistant", "tool_calls": [CALL]}


def turn(history, reply):
    choice = {"message": reply, "finish_reason": "stop"}
    return Turn("openai-chat", {"model": "m", "messages": history}, {"choices": [choice]})


def test_of_two_equal_turns_the_parent_is_the_one_that_is_answered():
    result = {"role": "tool", "tool_call_id": "call_1", "content": "ok"}
    opening = turn([USER], CALLING)
    sequel = turn([USER, CALLING, result], {"role": "assistant", "content": "Done."})
    turns = analyse([opening, opening, sequel, sequel]).turns
    assert [each.parent and each.parent.number for each in turns] == [None, None, 2, 1]
    assert [[answer.turn for answer in each.answers.values()] for each in turns[:2]] == [[4], [3]]
