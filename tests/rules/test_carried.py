from inspector.rules.session import Session
from tests.rules.wire import (
    GEMINI_HI,
    HI,
    anthropic,
    assistant,
    chat,
    chat_calls,
    chat_tool,
    exchanges,
    found,
    function_response,
    gemini,
    model_turn,
    text,
    tool,
    tool_call,
    tool_message,
    user,
)

ORPHAN = tool_message("c9")


def going_on(*histories, **fields):
    """Turns of one conversation. Each sends the shared opening, then a history."""
    hello = {"role": "assistant", "content": "Hello"}
    first = chat(reply={"choices": [{"message": hello, "finish_reason": "stop"}]})
    return first, *(chat(HI, hello, *history, **fields) for history in histories)


def session_of(*histories):
    return Session.of(exchanges(*going_on(*histories)))


def test_a_resent_fault_is_one_finding_for_as_long_as_it_is_resent():
    turns = going_on([ORPHAN], [ORPHAN, HI], [HI], [ORPHAN, HI, HI])
    assert found(*turns) == [
        "turns 2-3, 5 request error orphan-result /messages/2/tool_call_id",
        '  the result for "c9" has no call before it',
    ]


def test_a_fault_that_moves_is_the_same_finding_and_is_marked_where_it_is():
    session = session_of([ORPHAN], [HI, ORPHAN])
    [finding] = session.findings
    assert (finding.span(), len(finding.sightings)) == ("turns 2-3", 1)
    pointers = [[mark.pointer for mark in session.marks(turn)] for turn in session.turns]
    assert pointers == [[], ["/messages/2/tool_call_id"], ["/messages/3/tool_call_id"]]


def test_the_same_words_for_two_nodes_of_a_turn_are_two_findings():
    assert found(chat(HI, ORPHAN, ORPHAN)) == [
        "turn 1 request error orphan-result /messages/1/tool_call_id",
        '  the result for "c9" has no call before it',
        "turn 1 request error orphan-result /messages/2/tool_call_id",
        '  the result for "c9" has no call before it',
    ]
    assert found(anthropic(HI, assistant(text(""), text("")))) == [
        "turn 1 request error empty-content /messages/1/content/0",
        "  this text block is empty",
        "turn 1 request error empty-content /messages/1/content/1",
        "  this text block is empty",
    ]


def test_a_fault_of_the_declarations_is_one_finding_across_conversations():
    tools = [tool(name="a b")]
    assert found(
        anthropic(tools=tools), anthropic(), anthropic(user(text("Other")), tools=tools)
    ) == ["turns 1, 3 request error tool-name /tools/0/name", '  the name "a b" may not hold " "']


def test_a_missing_field_is_marked_at_its_parent():
    session = Session.of(exchanges(chat(tools=[chat_tool(strict=True)])))
    assert [mark.pointer for mark in session.marks(session.turn(1))] == [
        "/tools/0/function/parameters"
    ]


def test_a_missing_result_ends_when_the_result_comes():
    call = chat_calls(tool_call())
    assert found(*going_on([call], [call, tool_message()])) == [
        "turn 2 request error missing-result /messages/2/tool_calls/0",
        '  the f call "c1" has no result',
    ]


def test_a_turn_knows_the_rules_that_its_request_breaks():
    turn = chat(HI, ORPHAN, chat_calls(tool_call(name="a.b")), HI, tool_choice="auto")
    report = Session.of(exchanges(turn)).report
    assert report.broken_rules(1) == {
        "orphan-result",
        "tool-name",
        "missing-result",
        "choice-without-tools",
    }
    assert (report.broken_rules(2), report.marks(2, "request")) == (set(), ())


def test_when_the_user_speaks_only_the_faults_that_lapse_go():
    unsigned = model_turn({"functionCall": {"name": "f"}})
    history = GEMINI_HI, unsigned, function_response("g"), unsigned, function_response("h")
    turns = (gemini(*history, *after, model="gemini-3-pro") for after in ([], [GEMINI_HI]))
    session = Session.of(exchanges(*turns))
    assert [[mark.finding.rule for mark in session.marks(turn)] for turn in session.turns] == [
        ["thought-signature", "result-echo", "thought-signature", "result-echo"],
        ["result-echo", "result-echo"],
    ]
