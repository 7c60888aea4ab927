"""The newest forms of the three vendors' own APIs."""

import pytest

from inspector.dialects import DIALECTS
from inspector.dialects.replies import read_reply
from inspector.exporters.sharing import Options, prepare
from inspector.providers import locate
from inspector.proxy.origins import Origin
from inspector.proxy.scope import is_provider
from inspector.rules.session import Session
from inspector.translation.translate import Translator
from tests.rules.wire import (
    HI,
    anthropic,
    assistant,
    closed,
    events,
    exchanges,
    found,
    function,
    function_call,
    interactions,
    message,
    response,
    responses,
    text,
    tool,
    tool_result,
    tool_use,
    user,
)
from tests.support.translating import check_translation

TOOL = tool(closed())


def places(*turns):
    return [line for line in found(*turns) if line.startswith("turn") and " note " not in line]


def thread(*items, after="msg_1", **fields):
    return anthropic(*items, thread={"type": "continue", "previous_message_id": after}, **fields)


def opening(*calls):
    return anthropic(
        tools=[TOOL], thread={"type": "create"}, reply=message(*calls) | {"id": "msg_1"}
    )


def test_a_thread_keeps_its_history_and_its_tools():
    second = thread(user(tool_result()), reply=message(tool_use("t2")) | {"id": "msg_2"})
    third = thread(user(tool_result("t2")), after="msg_2", reply=message(tool_use("t3", "g")))
    assert places(opening(tool_use()), second, third) == [
        "turn 3 response error unknown-tool /content/0/name"
    ]


def test_a_call_that_a_thread_leaves_unanswered_is_found():
    assert places(opening(tool_use(), tool_use("t2")), thread(user(tool_result()))) == [
        "turn 2 request error missing-result /messages from turn 1"
    ]


def test_a_thread_that_began_before_the_recording_draws_no_error():
    assert places(thread(user(tool_result()), reply=message(tool_use("t2")))) == []


def test_a_failed_status_is_an_error_result():
    turn = anthropic(HI, assistant(tool_use()), user(tool_result(status="failed")), tools=[TOOL])
    assert Session.of(exchanges(turn)).turns[0].step.links[0].result.is_error
    both = anthropic(HI, assistant(tool_use()), user(tool_result(status="failed", is_error=True)))
    assert places(both) == ["turn 1 request error running-result /messages/2/content/0/is_error"]


def test_a_block_that_closes_as_incomplete_is_left_out_and_frees_its_index():
    stream = events(
        {"type": "message_start", "message": {"type": "message", "content": [], "usage": {}}},
        {"type": "content_block_start", "index": 0, "content_block": tool_use()},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": '{"a'},
        },
        {"type": "content_block_stop", "index": 0, "incomplete": True},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "fallback"}},
        {"type": "content_block_start", "index": 1, "content_block": text()},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {}},
        {"type": "message_stop"},
    )
    reply, body = read_reply(DIALECTS["anthropic"], 200, stream)
    assert (reply.calls, reply.faults, body["incomplete_content"][0]["id"]) == ([], (), "t1")


def test_thinking_from_before_a_fallback_need_not_be_resent():
    old, new = ({"type": "thinking", "thinking": each, "signature": each} for each in "ab")
    kept = {"type": "fallback"}, new, tool_use()
    first = anthropic(tools=[TOOL], reply=message(old, *kept))
    assert places(first, anthropic(HI, assistant(*kept), user(tool_result()), tools=[TOOL])) == []
    dropped = anthropic(HI, assistant(kept[0], kept[2]), user(tool_result()), tools=[TOOL])
    assert "thinking-altered" in places(first, dropped)[0]


def change(kind, **fields):
    return {"type": f"tool_{kind}", "tool": {"type": "tool_reference", "name": "f"} | fields}


@pytest.mark.parametrize(
    ("changes", "is_offered"),
    [
        ([change("removal")], False),
        ([change("removal"), change("addition")], True),
        ([change("addition"), change("removal")], False),
        ([change("removal", type="mcp_tool_reference", server_name="s")], True),
    ],
)
@pytest.mark.parametrize("compacted", [False, True])
def test_anthropics_changes_of_tools(changes, is_offered, compacted):
    item = (
        assistant({"type": "compaction", "tool_changes": changes})
        if compacted
        else {"role": "system", "content": changes}
    )
    turn = anthropic(HI, item, HI, tools=[TOOL], reply=message(tool_use()))
    assert (places(turn) == []) is is_offered


@pytest.mark.parametrize(
    ("update", "offered"),
    [
        ({"add": [{"definition": function(closed(), "g")}]}, "fg"),
        ({"remove": [{"type": "function", "name": "f"}]}, ""),
        ({"replace": [{"definition": function(closed(), "g")}]}, "g"),
        ({"replace": [{"reference": {"type": "function", "name": "f"}}]}, "f"),
    ],
)
def test_openais_changes_of_tools(update, offered):
    def is_offered(name):
        item, reply = (
            {"type": "configuration_update", "tools": update},
            response(function_call(name=name)),
        )
        return places(responses(HI, item, tools=[function(closed())], reply=reply)) == []

    assert "".join(filter(is_offered, "fg")) == offered


@pytest.mark.parametrize(
    "call",
    [
        {"type": "program"},
        {"type": "clock_call"},
        {"type": "shell_call", "environment": {"type": "container_reference"}},
    ],
)
def test_the_output_of_a_servers_own_call_is_no_orphan(call):
    items = call | {"call_id": "s"}, {"type": call["type"] + "_output", "call_id": "s"}
    assert (
        places(
            responses(reply=response(*items, function_call()), tools=[function()]),
            responses(HI, *items, HI),
        )
        == []
    )


def test_a_result_may_declare_a_function():
    call = {"type": "function_call", "id": "1", "name": "f", "arguments": {}}
    result = {"type": "function_result", "call_id": "1", "result": [function(name="g")]}
    reply = {"status": "requires_action", "steps": [call | {"id": "2", "name": "g"}]}
    assert places(interactions(call, result, tools=[function()], reply=reply)) == []


def test_a_chat_stream_may_mix_lists_and_strings_and_open_with_an_unknown_field():
    thought = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]
    chunks = (
        {"choices": [{"delta": {"content": each}}]}
        for each in ("", thought, thought, [text("A")], "B", "C")
    )
    stream = b"x-trace: 1\nping\n\n" + events(*chunks, {"choices": [{"finish_reason": "stop"}]})
    reply = read_reply(DIALECTS["openai-chat"], 200, stream)[0]
    assert ([part.text for part in reply.parts], reply.complete) == (["HmHm", "ABC"], True)


@pytest.mark.parametrize(
    ("host", "dialect", "name", "is_native"),
    [
        ("aiplatform.eu.rep.googleapis.com", "anthropic", "vertex", True),
        ("claude.googleapis.com", "anthropic", "anthropic-cloud", True),
        ("aws-external-anthropic.us-east-1.api.aws", "anthropic", "anthropic-cloud", True),
        ("bedrock-runtime-fips.us-gov-west-1.amazonaws.com", "bedrock-converse", "bedrock", True),
        ("bedrock-mantle.us-east-1.api.aws", "openai-chat", "bedrock", False),
        ("api.cohere.ai", "cohere", "cohere", True),
        ("openrouter.ai", "openai-chat", "openrouter", False),
    ],
)
def test_a_known_host_is_read_unasked(host, dialect, name, is_native):
    provider, native = locate(DIALECTS[dialect], f"https://{host}/")
    assert (provider.name, native, is_provider(Origin("https", host, 443))) == (
        name,
        is_native,
        True,
    )
    assert not is_provider(Origin("https", "sts.us-east-1.amazonaws.com", 443))


def test_a_threads_system_prompt_is_written_out_in_a_translation():
    first = opening(tool_use())
    first["request"]["system"] = "Be brief."
    second = thread(user(tool_result()), reply=message(text("Done.")) | {"id": "msg_2"})
    session = Session.of(exchanges(first, second, thread(HI, after="msg_2")))
    there, _ = check_translation(session, DIALECTS["openai-chat"])
    assert [turn.request.system_text for turn in there.turns] == ["Be brief."] * 3


def test_a_minimized_thread_keeps_its_opening_and_its_own_fault():
    counting = tool(closed(n={"type": "integer"}))
    first = anthropic(
        tools=[counting],
        thread={"type": "create"},
        reply=message(tool_use() | {"input": {"n": 1}}) | {"id": "msg_1"},
    )
    second = thread(user(tool_result()), reply=message(tool_use("t2") | {"input": {"n": 1.5}}))
    small = prepare(exchanges(first, second), Options(minimize=True)).session
    assert [f.keyword for f in small.findings if f.severity == "error"] == ['"type": "integer"']
    assert small.turns[0].request.raw["thread"] == {"type": "create"}


def test_another_model_on_bedrock_stays_on_bedrock():
    host = "https://bedrock-runtime.eu-west-1.amazonaws.com"
    turn = anthropic(url=f"{host}/model/us.anthropic.claude-a%3A0/invoke")
    del turn["request"]["model"]
    [turn] = Session.of(exchanges(turn)).turns
    moved = Translator(turn.dialect, "us.anthropic.claude-b:0").exchange(turn)
    assert moved.url == f"{host}/model/us.anthropic.claude-b%3A0/invoke"
