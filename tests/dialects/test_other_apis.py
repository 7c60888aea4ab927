"""Converse, Ollama and Cohere: their faults, their streams, and what exports keep of them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector import api
from inspector.dialects import DIALECTS
from inspector.dialects.replies import read_reply
from inspector.dialects.streams import read_events
from inspector.dialects.streams.aws_frames import AWS_FRAMES, as_text_stream
from inspector.rules.session import Session
from inspector.storage.writer import save_session
from tests.rules.wire import (
    HI,
    OBJECT,
    _turn,
    chat_calls,
    chat_tool,
    exchanges,
    found,
    tool_call,
    tool_message,
)
from tests.support import other_wire as wire
from tests.support.screen import in_event_loop, terminal

BEDROCK = "https://bedrock-runtime.eu-west-1.amazonaws.com/model/"
SPEC = {"name": "weather", "description": "Does it.", "inputSchema": {"json": OBJECT}}
KEY = "sk-ant-api03-Zk4Qm9Xw2Lp7Rt5Vb8Nc3Hd6"


def said(role, *blocks):
    return {"role": role, "content": blocks}


def converse(*messages, model="anthropic.claude-opus-5", path="/converse", config=None, **fields):
    body = {"messages": [said("user", {"text": "Hi"}), *messages]}
    body["toolConfig"] = {"tools": [{"toolSpec": SPEC}]} | (config or {})
    return _turn(BEDROCK + model + path, body, **fields)


def use(identifier="a", **fields):
    return {"toolUse": {"toolUseId": identifier, "name": "weather", "input": {}, **fields}}


def result(identifier="a", **fields):
    return {"toolResult": {"toolUseId": identifier, "content": [{"text": "ok"}], **fields}}


def ollama(*messages, **fields):
    body = {"model": "qwen3", "messages": [HI, *messages], "tools": [chat_tool(name="weather")]}
    return _turn("http://gpu-box:11434/api/chat", body, **fields)


def cohere(*messages, **fields):
    body = {"model": "command-a", "messages": [HI, *messages], "tools": [chat_tool(name="weather")]}
    return _turn("https://api.cohere.com/v2/chat", body, **fields)


def places(*turns):
    lines = (line.split()[3:] for line in found(*turns) if line.startswith("turn"))
    return [" ".join(words) for words in lines if words[0] != "note"]


CALLING, TWO = said("assistant", use()), said("assistant", use(), use("b"))
THINKING = {"thinking": {"type": "enabled"}}
ASKING = {"role": "assistant", "tool_calls": [{"function": {"name": "weather", "arguments": {}}}]}


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        (converse(TWO, said("user", result(), {"cachePoint": {}}, result("b"))), []),
        (converse(TWO, said("user", result())), ["error missing-result /messages/1/content/1"]),
        (
            converse(TWO, said("user", result()), said("user", result("b"))),
            ["error result-order /messages/3/content/0"],
        ),
        (
            converse(said("user", result())),
            ["error orphan-result /messages/1/content/0/toolResult/toolUseId"],
        ),
        (
            converse(CALLING, said("user", result(status="error", content=[]))),
            ["error empty-content /messages/2/content/0"],
        ),
        (converse(CALLING, said("user", result(content=[{"text": " "}]))), []),
        (converse(said("user", {"text": " "})), ["error empty-content /messages/1/content/0"]),
        (
            converse(said("assistant", use(input="{}")), said("user", result())),
            ["error field-type /messages/1/content/0/toolUse/input"],
        ),
        (
            converse(CALLING, said("user", result(content=[{"json": [1]}]))),
            ["error field-type /messages/2/content/0/toolResult/content/0/json"],
        ),
        (
            converse(said("assistant", use("a b")), said("user", result("a b"))),
            ["error id-form /messages/1/content/0/toolUse/toolUseId"],
        ),
        (
            converse(said("user", {"type": "text", "text": "a"})),
            ["error field-type /messages/1/content/0"],
        ),
        (converse(config={"tools": []}), ["error tool-shape /toolConfig/tools"]),
        (converse(config={"tools": [chat_tool()]}), ["error tool-shape /toolConfig/tools/0"]),
        (
            converse(config={"tools": [{"toolSpec": SPEC | {"description": ""}}]}),
            ["error tool-shape /toolConfig/tools/0/toolSpec/description"],
        ),
        (
            converse(config={"tools": [{"toolSpec": SPEC | {"name": "n" * 65}}]}),
            ["error tool-name /toolConfig/tools/0/toolSpec/name"],
        ),
        (
            converse(config={"toolChoice": {"none": {}}}),
            ["error choice-shape /toolConfig/toolChoice"],
        ),
        (
            converse(config={"toolChoice": {"any": {}}}, additionalModelRequestFields=THINKING),
            ["error choice-with-thinking /toolConfig/toolChoice"],
        ),
        (
            converse(
                config={"toolChoice": {"any": {}}},
                additionalModelRequestFields=THINKING,
                model="qwen",
            ),
            [],
        ),
        (
            converse(reply=wire.converse_reply(False) | {"stopReason": "malformed_tool_use"}),
            ["error reply-failed /stopReason"],
        ),
        (ollama(ASKING, {"role": "Tool", "content": "ok"}), []),
        (ollama(ASKING, HI), ["warning missing-result /messages/1/tool_calls/0"]),
        (
            ollama(chat_calls(tool_call()), tool_message()),
            ["error field-type /messages/1/tool_calls/0/function/arguments"],
        ),
        (
            ollama(ASKING, {"role": "tool", "content": {"a": 1}}),
            ["error field-type /messages/2/content"],
        ),
        (ollama(tool_choice="required"), ["warning field-type /tool_choice"]),
        (ollama(reply=wire.ollama_lines("a")[0]), ["error stream-incomplete /message"]),
        (
            ollama(reply=wire.ollama_lines("a")[0] + b'{"error": "out of memory"}\n'),
            ["error provider-error /error"],
        ),
        (
            cohere(
                chat_calls(tool_call()),
                tool_message(content=[{"type": "document", "document": {"data": {}}}]),
            ),
            [],
        ),
        (
            cohere(chat_calls(tool_call()), tool_message("c2")),
            ["error orphan-result /messages/2/tool_call_id"],
        ),
        (cohere(tool_choice="auto"), ["error choice-shape /tool_choice"]),
        (cohere(top_p=0.5), ["error field-type /top_p"]),
        (
            cohere(response_format={"type": "json_object", "json_schema": {"properties": {}}}),
            ["error schema-root /response_format/json_schema"],
        ),
    ],
)
def test_findings(turn, expected):
    assert places(turn) == expected


def test_a_web_applications_own_chat_route_is_no_turn():
    own = _turn("https://shop.test/api/chat", {"id": "1", "model": "m", "messages": [HI]})
    assert Session.of(exchanges(own)).turns == []


STREAMS = {
    "converse": lambda *pieces, **options: converse(
        path="/converse-stream", reply=b"".join(wire.converse_frames(*pieces, **options))
    ),
    "invoke": lambda *pieces, **options: _turn(
        BEDROCK
        + "arn%3Aaws%3Abedrock%3Aeu-west-1%3A123456789012%3A"
        + "application-inference-profile%2Fabc/invoke-with-response-stream",
        {
            "anthropic_version": "bedrock-2023-05-31",
            "max_tokens": 9,
            "messages": [HI],
            "tools": [{"name": "weather", "input_schema": OBJECT}],
        },
        reply=b"".join(map(wire.chunk, wire.claude_events(*pieces, **options))),
    ),
    "ollama": lambda *pieces, **options: ollama(
        reply=b"".join(wire.ollama_lines(*pieces, **options))
    ),
    "cohere": lambda *pieces, **options: cohere(
        stream=True, reply=b"".join(wire.named_events(wire.cohere_events(*pieces, **options)))
    ),
}


def exported(turn, tmp_path, **options):
    (path := tmp_path / "t").write_text(api.export(Session.of(exchanges(turn)), **options))
    [again] = api.load(path).turns
    return again, path.read_text() + as_text_stream(again.exchange.response).decode()


@pytest.mark.parametrize("name", STREAMS)
def test_a_key_in_a_stream_is_removed_and_the_stream_stays_whole(name, tmp_path):
    turn, text = exported(STREAMS[name](f"Use {KEY[:19]}", f"{KEY[19:]} now"), tmp_path)
    assert (turn.reply.text, turn.reply.faults, turn.failed) == (
        "Use [redacted:api-key] now",
        (),
        False,
    )
    assert KEY[19:] not in text and "123456789012" not in text


@pytest.mark.parametrize("name", STREAMS)
def test_an_anonymized_stream_keeps_its_call_and_none_of_its_values(name, tmp_path):
    turn, text = exported(STREAMS[name](*wire.PIECES, calls=True), tmp_path, anonymize=True)
    [call] = turn.reply.calls
    assert (call.name, len(call.arguments), turn.failed, turn.reply.stop) == (
        "weather",
        1,
        False,
        "calls",
    )
    assert "Oslo" not in text and turn.on_vendor_host


def test_a_results_own_keys_are_anonymized(tmp_path):
    content = [{"json": {"name": "weather", "type": "text", "Kari": {"text": "Oslo"}}}]
    text = exported(
        converse(CALLING, said("user", result(content=content))), tmp_path, anonymize=True
    )[1]
    assert "toolResult" in text and "Kari" not in text and "Oslo" not in text


FRAMES = wire.converse_frames(*wire.PIECES, calls=True)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"".join(FRAMES[:3]) + FRAMES[3][:20], "the stream ends in the call of weather"),
        (b"".join(FRAMES).replace(b"abcd", b"abce"), "the checksum of its frame is wrong"),
        (FRAMES[0] + b"\0" + FRAMES[1], "the length of its frame is damaged"),
        (
            FRAMES[0] + wire.frame("throttlingException", {"message": "Slow down"}, "exception"),
            "HTTP 200 with an error inside: Slow down",
        ),
    ],
)
def test_a_broken_stream_of_frames_says_how(data, words):
    assert words in " ".join(found(converse(reply=data)))


@given(st.lists(st.sampled_from(FRAMES) | st.binary(max_size=30), max_size=6))
def test_any_mix_of_frames_and_noise_is_read(pieces):
    data = FRAMES[0] + b"".join(pieces)
    ends = [end for _, _, end in read_events(data)]
    assert ends == sorted(set(ends)) and ends[-1] <= len(data)
    assert read_reply(DIALECTS["bedrock-converse"], 200, data)[0].streamed


def test_frames_are_written_as_botocore_reads_them():
    from botocore.eventstream import EventStreamBuffer

    buffer = EventStreamBuffer()
    events = (
        b'{"messageStop":{"stopReason":"x"}}',
        b'{"type":"ping"}',
        b'{"error":{"type":"e","message":"m"}}',
    )
    buffer.add_data(b"".join(AWS_FRAMES.write(("", each) for each in events)))
    read = [(list(each.headers.values())[::2], json.loads(each.payload)) for each in buffer]
    assert read == [
        (["messageStop", "event"], {"stopReason": "x"}),
        (["chunk", "event"], {"bytes": "eyJ0eXBlIjoicGluZyJ9"}),
        (["e", "exception"], {"message": "m"}),
    ]


@in_event_loop
async def test_the_wire_keeps_its_pane_and_v_picks_the_others():
    path = save_session(exchanges(STREAMS["converse"](*wire.PIECES, calls=True)), None)
    async with terminal(path, size=(160, 40)) as screen:
        await screen.press("left")
        seen = []
        for _ in range(5):
            seen.append(screen.state.pane.dialect.label)
            assert "Bedrock Converse · on the wire" in screen.text
            await screen.press("v")
        assert seen == ["Anthropic", "Gemini", "Gemini Interactions", "Ollama", "Cohere"]
