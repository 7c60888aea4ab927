import pytest

from inspector.analysis.tool_failures import tells_of_failure
from inspector.rules.session import Session
from tests.rules import wire


@pytest.mark.parametrize(
    "text",
    [
        "Error: timed out",
        "An error occurred while running the tool. Please try again. Error: no route",
        "Error executing tool lookup: 503",
        "No such city.\n\nFix the errors and try again.",
        "requests.exceptions.ConnectionError: refused",
        "Traceback (most recent call last):\n  File",
        "Tool 'lookup' not found.",
        "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\n",
        '{"error": "no route"}',
        '"Error: quoted"',
        '{"result": "Error: wrapped"}',
        '{"success": false, "order": 7}',
        '{"content": [], "isError": true}',
    ],
)
def test_a_failure_is_recognized(text):
    assert tells_of_failure(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Errors: 0, warnings: 2",
        "Error handling\n====",
        "09:00 ERROR: disk full",
        "src/app.py:3: raise ValueError('x')",
        "Process exited with code 0\nOutput:\nError: from the log",
        '{"error": null, "rows": 3}',
        '{"order": 7, "status": "failed"}',
        '{"ok": true, "error": "none"}',
        '{"errors": []}',
    ],
)
def test_a_result_that_only_mentions_errors_is_not_one(text):
    assert not tells_of_failure(text)


def failing(*results):
    """A turn for each result, and one before them."""
    said, turns = [wire.HI], []
    for number, content in enumerate((*results, None)):
        call = wire.tool_call(f"c{number}", arguments=f'{{"page": {number}}}')
        turns.append(wire.chat(*said, tools=[wire.chat_tool()], reply=wire.completion(call)))
        said += wire.chat_calls(call), wire.tool_message(call["id"], content=content)
    found = Session.of(wire.exchanges(*turns)).findings
    return [(f.span(), f.pointer, f.message) for f in found if f.rule == "tool-failing"]


def test_twenty_failures_are_one_finding():
    said = 'f has failed 20 times in a row (inferred from its words): "Error: timed out"'
    assert failing(*["Error: timed out"] * 20) == [("turns 4-21", "/messages/6/content", said)]


def test_a_success_ends_the_run_and_changing_errors_get_more_tries():
    assert failing("Error: a", "Error: a", "ok", "Error: a", "Error: a") == []
    assert failing(*(f"Error: {each}" for each in "abcd")) == []
    assert [span for span, *_ in failing(*(f"Error: {each}" for each in "abcde"))] == ["turn 6"]


def test_parallel_failures_are_one_round():
    ids = [f"c{n}" for n in range(6)]
    results = (wire.tool_message(id, content="Error: cancelled") for id in ids)
    assert (
        wire.found(wire.chat(wire.HI, wire.chat_calls(*map(wire.tool_call, ids)), *results)) == []
    )
