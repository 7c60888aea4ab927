import pytest

from inspector.rules.session import Session
from tests.rules.wire import (
    HI,
    STRING,
    anthropic,
    assistant,
    closed,
    exchanges,
    message,
    text,
    tool,
    tool_result,
    tool_use,
    user,
)

TOOLS = [tool(closed(city=STRING, unit={"enum": ["c"]}), name) for name in "fg"]
BAD, GOOD = {"city": "Oslo", "unit": "k"}, {"city": "Oslo", "unit": "c"}


def recoveries(*calls, answer=tool_result):
    history, turns = [HI], []
    for number, (name, arguments) in enumerate(calls):
        call = tool_use(f"toolu_number_{number}", name, input=arguments)
        turns.append(anthropic(*history, tools=TOOLS, reply=message(call)))
        history += [assistant(call), user(answer(call["id"]))]
    findings = Session.of(exchanges(*turns)).findings
    return [f.to_json().get("recovered_in") for f in findings if f.side == "response"]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([("f", BAD), ("f", GOOD)], [2]),
        ([("f", BAD), ("f", BAD | {"unit": "x"}), ("g", GOOD), ("f", GOOD)], [4, 4]),
        ([("functions.f", GOOD), ("f", GOOD)], [2]),
        ([("delete", GOOD), ("f", GOOD)], [None]),
        ([("f", BAD), ("f", GOOD | {"city": "Rome"})], [None]),
        ([("f", BAD), ("g", GOOD)], [None]),
    ],
)
def test_a_bad_call_is_made_good_by_a_valid_one_for_the_same_thing(calls, expected):
    assert recoveries(*calls) == expected


def test_a_call_whose_error_the_model_never_got_is_not_recovered():
    assert recoveries(("f", BAD), ("f", GOOD), answer=lambda _id: text("Again")) == [None]
