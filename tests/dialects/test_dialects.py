"""The variants that real servers send, written out as they are on the wire."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.dialects import DIALECTS
from inspector.dialects.detection import dialect_of
from inspector.dialects.replies import read_reply, write_stream
from inspector.dialects.streams.json_values import JSON_ARRAY
from inspector.dialects.streams.sse import SSE
from inspector.model.body import BodyPool
from inspector.model.canonical import Call, Reply, Text
from inspector.model.exchange import Exchange
from inspector.model.jsontext import encode
from tests.support.traffic import Turn, analyse, loop, problems, rules


def sse(*events):
    return b"".join(b"data: %s\n\n" % (e if isinstance(e, bytes) else encode(e)) for e in events)


def calls_of(dialect, data):
    reply = read_reply(DIALECTS[dialect], 200, data)[0]
    return [(call.id, call.name, call.arguments) for call in reply.calls]


def chat(*fragments):
    return sse(*({"choices": [{"delta": {"tool_calls": [f]}}]} for f in fragments), b"[DONE]")


def fragment(arguments, name=None, **rest):
    return {**rest, "function": {"arguments": arguments, **({"name": name} if name else {})}}


@pytest.mark.parametrize(
    "data",
    [
        chat(
            fragment("", "f", index=0, id="a"),
            fragment("", "g", index=1, id="b"),
            fragment('{"x"', index=0),
            fragment("{}", index=1),
            fragment(":1}", index=0),
        ),
        chat(fragment('{"x":1}', "f", id="a"), fragment("{}", "g", id="b")),
        chat(
            fragment('{"x":', "f", index=0, id="a"),
            fragment("1}", index=0),
            fragment("{}", "g", index=0, id="b"),
        ),
        chat(
            fragment('{"x":', "f", index=0, id="a"),
            fragment("1}", "f", index=0, id="a"),
            fragment("{}", "g", index=1, id="b"),
        ),
        chat(fragment({"x": 1}, "f", index=0, id="a"), fragment(None, "g", index=1, id="b")),
    ],
    ids=[
        "interleaved",
        "no index",
        "index always 0",
        "id and name repeated",
        "object or no arguments",
    ],
)
def test_chat_streams_of_compatible_servers(data):
    assert calls_of("openai-chat", data) == [("a", "f", {"x": 1}), ("b", "g", {})]


def test_chat_legacy_custom_and_zero_valued_calls():
    def body(**message):
        return encode({"choices": [{"message": message}]})

    assert calls_of("openai-chat", body(function_call={"name": "f", "arguments": "{}"})) == [
        (None, "f", {})
    ]
    assert calls_of(
        "openai-chat", body(tool_calls=[{"id": "a", "custom": {"name": "sh", "input": "ls"}}])
    ) == [("a", "sh", "ls")]
    zeroed = body(
        function_call={"name": "", "arguments": ""},
        tool_calls=[fragment("{}", "f", id="a", custom={"name": "", "input": ""})],
    )
    assert calls_of("openai-chat", zeroed) == [("a", "f", {})]


def test_vertex_streams_arguments_by_path():
    fragments = [
        {"name": "f", "willContinue": True},
        {
            "partialArgs": [{"jsonPath": "$.to.city", "stringValue": "Os", "willContinue": True}],
            "willContinue": True,
        },
        {
            "partialArgs": [
                {"jsonPath": "$.to.city", "stringValue": "lo"},
                {"jsonPath": "$.days[0]", "numberValue": 2},
            ],
            "willContinue": True,
        },
        {
            "partialArgs": [
                {"jsonPath": "$.days[1]", "nullValue": None},
                {"jsonPath": "$.fast", "boolValue": False},
            ],
            "willContinue": True,
        },
        {},
    ]
    data = sse(
        *({"candidates": [{"content": {"parts": [{"functionCall": f}]}}]} for f in fragments)
    )
    assert calls_of("gemini", data) == [
        (None, "f", {"to": {"city": "Oslo"}, "days": [2, None], "fast": False})
    ]


def test_codex_closes_its_stream_with_no_output():
    item = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "f", "arguments": "{}"}
    data = sse(
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"output": []}},
    )
    assert calls_of("openai-responses", data) == [("a", "f", {})]


def test_gemini_cli_wraps_its_bodies():
    turns = loop("gemini", [[Call("a", "get_weather", {"city": 1})]], stream=True)
    wrapped = [
        Turn(
            "gemini",
            {"model": "gemini-3-pro", "request": t.request},
            {"response": t.reply},
            url="https://cloudcode-pa.googleapis.com/v1internal:streamGenerateContent?alt=sse",
            stream=True,
        )
        for t in turns
    ]
    session = analyse(wrapped)
    assert [f.pointer for f in problems(session)] == [
        "/response/candidates/0/content/parts/0/functionCall/args/city"
    ]
    assert (session.turns[1].model, session.turns[1].step.pointer) == (
        "gemini-3-pro",
        "/request/contents/2",
    )


@pytest.mark.parametrize(
    "dialect", ["openai-chat", "openai-responses", "anthropic", "gemini-interactions"]
)
def test_a_cut_stream_keeps_the_raw_text_of_its_arguments(dialect):
    [turn, _] = loop(dialect, [[Call("a", "get_weather", {"city": "Llanfairpwllgwyngyll"})]])
    chunks = write_stream(DIALECTS[dialect], turn.reply)
    cut = next(index for index, chunk in enumerate(chunks) if b"Lla" in chunk)
    turn.reply = b"".join(chunks[: cut + 1]) + chunks[cut + 1][:25]
    session = analyse([turn])
    assert (session.turns[0].reply.calls[0].text, rules(session)) == (
        '{"city":"Lla',
        ["stream-incomplete"],
    )


@pytest.mark.parametrize("dialect", DIALECTS)
@given(text=st.text(min_size=1), value=st.text(), ending=st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_a_stream_reads_as_its_plain_reply_whatever_its_text_and_line_ends(
    dialect, text, value, ending
):
    writer = DIALECTS[dialect]
    body = writer.write_reply(
        Reply(id="r", parts=(Text(text + "\u2028"), Call("a", "f", {"x": value})), stop="calls")
    )
    data = b"".join(write_stream(writer, body))
    if writer.codecs[0] is SSE:
        data = (b": comment\n\n" + data).replace(b"\n", ending)
    reply = read_reply(writer, 200, data)[0]
    assert (reply.text, reply.calls[0].arguments, reply.complete) == (
        text + "\u2028",
        {"x": value},
        True,
    )


def test_geminis_array_stream_is_read_as_far_as_it_goes():
    chunks = write_stream(DIALECTS["gemini"], loop("gemini")[1].reply, JSON_ARRAY)
    pretty = json.dumps(json.loads(b"".join(chunks)), indent=2).encode()
    assert len(calls_of("gemini", pretty)) == 2
    cut = read_reply(DIALECTS["gemini"], 200, pretty[:-40])[0]
    assert (len(cut.calls), cut.complete, cut.faults) == (1, False, ())


@pytest.mark.parametrize(
    ("url", "dialect"),
    [
        (
            "https://x.openai.azure.com/openai/deployments/d/chat/completions?api-version=1",
            "openai-chat",
        ),
        ("https://generativelanguage.googleapis.com/v1beta/openai/chat/completions", "openai-chat"),
        ("https://chatgpt.com/backend-api/codex/responses", "openai-responses"),
        ("https://x.services.ai.azure.com/anthropic/v1/messages?beta=true", "anthropic"),
        (
            "https://aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/anthropic/models/m:streamRawPredict",
            "anthropic",
        ),
        (
            "https://aiplatform.googleapis.com/v1/publishers/google/models/m:generateContent",
            "gemini",
        ),
        ("https://generativelanguage.googleapis.com/v1beta/interactions", "gemini-interactions"),
        ("https://api.anthropic.com/v1/messages/count_tokens", None),
        ("https://api.openai.com/v1/responses/input_tokens", None),
        ("https://api.openai.com/v1/embeddings", None),
    ],
)
def test_the_path_tells_the_dialect(url, dialect):
    found = dialect_of(
        Exchange(url=url, request=BodyPool().split(b'{"model":"m","messages":[{}],"input":"x"}'))
    )
    assert (found and found.name) == dialect


@pytest.mark.parametrize("dialect", DIALECTS)
def test_on_an_unknown_path_the_shape_tells_the_dialect(dialect):
    # Cohere's request differs from Chat's only by the plan before its calls.
    turn = loop(dialect, [[Text("A plan."), Call("call_1", "f", {})]])[1]
    turn.url, turn.status, turn.reply = "https://gateway.example/llm", 0, b""
    assert analyse([turn]).turns[0].dialect.name == dialect
