"""Which turns a minimized session keeps."""

import json

import pytest

from inspector.privacy.minimize import minimize, rejected_turn
from inspector.rules.session import Session
from tests.privacy.samples import MESSAGES, RESPONSES, assistant, exchange, sent, user
from tests.privacy.test_shrinking import finding


def kept_turns(needed, origin_turn=None, model="m"):
    """Of five turns, where the last one's finding needs the replies of the `needed` ones."""
    history, exchanges = [], []
    for number in range(1, 6):
        content = [{"type": "text", "text": f"answer {number}"}]
        history.append(user(f"question {number}"))
        reply = {"id": str(number), "role": "assistant", "content": content}
        exchanges.append(exchange({"model": model, "messages": history}, reply, MESSAGES))
        history.append(assistant(content))
    wanted = finding(turn=5, origin_turn=origin_turn)

    def numbers(tried):
        return [int(json.loads(each.response)["id"]) for each in tried]

    def findings_of(tried):
        return [wanted] if set(needed) <= set(numbers(tried)) else []

    small = minimize(Session.of(exchanges, check=False).graph, wanted, [wanted], findings_of)
    return small and numbers(small)


@pytest.mark.parametrize(
    ("needed", "kept"),
    [([5], [5]), ([4], [4, 5]), ([3], [3, 4, 5]), ([2], [1, 2, 3, 4, 5]), ([9], None)],
)
def test_as_few_earlier_turns_stay_as_the_finding_needs(needed, kept):
    assert kept_turns(needed) == kept


def test_the_turn_of_origin_stays_unless_it_is_long_and_not_needed():
    assert kept_turns([5], origin_turn=2) == [2, 5]
    assert kept_turns([5], origin_turn=2, model="m" * 700) == [5]
    assert kept_turns([2], origin_turn=2, model="m" * 700) == [2, 5]


def test_a_rejected_request_stays_whole_with_the_turns_that_hold_its_state():
    requests = [{"input": "a"}, {"input": "b"}, {"input": "c", "previous_response_id": "r1"}]
    exchanges = [exchange(each, {"id": f"r{n}"}, RESPONSES) for n, each in enumerate(requests)]
    turns = Session.of(exchanges, check=False).turns
    assert list(map(sent, rejected_turn(turns[2]))) == requests[1:]


def test_a_real_finding_keeps_its_cause_and_little_else():
    result = {"type": "tool_result", "tool_use_id": "toolu_gone", "content": "ok"}
    history = [user("Hi"), assistant("Hello"), user("And?"), assistant("Well"), user([result])]
    request = {"model": "claude-x", "max_tokens": 9, "temperature": 1, "messages": history}
    reply = {"content": [{"type": "text", "text": "a"}], "stop_reason": "end_turn"}
    session = Session.of([exchange(request, reply, MESSAGES)])
    [wanted] = [each for each in session.findings if each.severity == "error"]
    [after] = minimize(
        session.graph, wanted, session.findings, lambda tried: Session.of(tried).findings
    )
    assert sent(after) == {
        "model": "claude-x",
        "max_tokens": 9,
        "messages": [user("Hi"), user([result])],
    }
