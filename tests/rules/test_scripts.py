import pytest

from tests.rules.wire import HI, found, response, responses
from tests.support.agent_traffic import RUNNER, script_call, script_output

OMITTING = RUNNER | {"description": "Some nested tools may be omitted. " + RUNNER["description"]}
FAILED = "Script failed\nWall time 0.0 seconds\nOutput:\nScript error:\n{}\n  at line 1"


def run(source, *outputs, runner=RUNNER):
    call = script_call(source)
    first = responses(tools=[runner], reply=response(call))
    return found(first, responses(HI, call, *outputs or [script_output("ok")], tools=[runner]))


@pytest.mark.parametrize(
    "source",
    [
        "await tools.run_command('tools.other()') // tools.more()",
        "/* tools.other() */ text(`tools.more()`); my.tools.list(); typeof tools.other",
        "const tools = ALL_TOOLS; tools.map(text)",
    ],
)
def test_only_real_calls_count(source):
    assert run(source) == []


@pytest.mark.parametrize("source", ["tools.runCommand()", 'tools["runCommand"] ()'])
def test_an_undeclared_tool_is_one_problem_though_the_script_then_fails(source):
    failure = script_output(FAILED.format("TypeError: tools.runCommand is not a function"))
    assert run(source, failure) == [
        "turn 1 response error script-unknown-tool /output/0/input",
        '  the script calls "runCommand", which exec does not declare',
        '  fix: The nearest declared name is "run_command".',
    ]


def test_a_list_that_leaves_tools_out_proves_less():
    assert run("tools.mcp__desk__lookup()", runner=OMITTING) == []
    assert run("tools.zzz()", runner=OMITTING)[0].startswith(
        "turn 1 response warning script-unknown"
    )


def test_a_compaction_that_is_resent_whole_need_not_have_been_stored():
    item = {"type": "compaction", "id": "cmp_1", "encrypted_content": "abc"}
    assert (
        found(responses(store=False, reply=response(item)), responses(item, HI, store=False)) == []
    )


def test_a_failed_script_is_named_with_its_reason():
    assert run("a.b", script_output(FAILED.format("ReferenceError: a is not defined"))) == [
        "turn 2 request warning script-failed /input/2/output from turn 1",
        '  the script of the exec call "c1" failed: ReferenceError: a is not defined',
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_notification_is_no_second_result(order):
    outputs = [script_output("ok"), script_output("started", name="exec")][::order]
    assert run("notify('started')", *outputs) == []
    assert "duplicate-result" in run("1", script_output("a"), script_output("b"))[0]
