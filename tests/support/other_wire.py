"""Bedrock's, Ollama's and Cohere's wire, written out with none of the product's writers.

`behave` makes the mock provider play them, and check each AWS signature as AWS does.
"""

import hmac
import json
import re
import struct
from base64 import b64encode
from hashlib import sha256
from urllib.parse import quote
from zlib import crc32

AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "ASIASTANDIN7EXAMPLE4",
    "AWS_SECRET_ACCESS_KEY": "standInSecretForTheMock0123456789abcdefg",
    "AWS_SESSION_TOKEN": "FwoGZXIvYXdzStandInSessionToken0123456789",
    "AWS_EC2_METADATA_DISABLED": "true",
}
PIECES = ('{"city"', ': "Oslo"}')


def frame(name, payload, message_type="event"):
    fields = {
        f":{message_type}-type": name,
        ":content-type": "application/json",
        ":message-type": message_type,
    }
    headers = b"".join(
        bytes([len(key)]) + key.encode() + b"\x07" + struct.pack(">H", len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    whole = prelude + struct.pack(">I", crc32(prelude)) + headers + body
    return whole + struct.pack(">I", crc32(whole))


def chunk(event):
    return frame("chunk", {"bytes": b64encode(json.dumps(event).encode()).decode(), "p": "abc"})


def converse_frames(*pieces, calls=False):
    start = {"toolUse": {"toolUseId": "tooluse_A1b2C3d4E5f6", "name": "weather"}}
    deltas = [{"toolUse": {"input": each}} if calls else {"text": each} for each in pieces]
    usage = {"inputTokens": 9, "outputTokens": 3, "totalTokens": 12}
    return [
        frame("messageStart", {"role": "assistant", "p": "abcd"}),
        *[frame("contentBlockStart", {"contentBlockIndex": 0, "start": start})][:calls],
        *(frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": each}) for each in deltas),
        frame("contentBlockStop", {"contentBlockIndex": 0}),
        frame("messageStop", {"stopReason": "tool_use" if calls else "end_turn"}),
        frame("metadata", {"usage": usage, "metrics": {"latencyMs": 5}}),
    ]


def converse_reply(calls):
    call = {"toolUseId": "tooluse_A1b2C3d4E5f6", "name": "weather", "input": {"city": "Oslo"}}
    content = [{"toolUse": call} if calls else {"text": "Mild."}]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "tool_use" if calls else "end_turn",
        "usage": {"inputTokens": 9, "outputTokens": 3, "totalTokens": 12},
        "metrics": {"latencyMs": 5},
    }


def claude_reply(calls):
    call = {
        "type": "tool_use",
        "id": "toolu_bdrk_01AbCdEf",
        "name": "weather",
        "input": {"city": "Oslo"},
    }
    return {
        "id": f"msg_{calls}",
        "type": "message",
        "role": "assistant",
        "model": "claude-opus-5",
        "content": [call if calls else {"type": "text", "text": "Mild."}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 9, "output_tokens": 3},
    }


def claude_events(*pieces, calls=False):
    reply = claude_reply(calls)
    block = reply["content"][0] | ({"input": {}} if calls else {"text": ""})
    kind, key = ("input_json_delta", "partial_json") if calls else ("text_delta", "text")
    return [
        {"type": "message_start", "message": reply | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *(
            {"type": "content_block_delta", "index": 0, "delta": {"type": kind, key: each}}
            for each in pieces
        ),
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": reply["stop_reason"]},
            "usage": {"output_tokens": 3},
        },
        {"type": "message_stop"},
    ]


def ollama_reply(calls):
    call = {
        "id": "call_k2f9",
        "function": {"index": 0, "name": "weather", "arguments": {"city": "Oslo"}},
    }
    message = {"content": "", "tool_calls": [call]} if calls else {"content": "Mild."}
    counts = {"prompt_eval_count": 9, "eval_count": 3}
    return {
        "model": "qwen3",
        "message": {"role": "assistant", **message},
        "done": True,
        "done_reason": "stop",
        **counts,
    }


def ollama_lines(*pieces, calls=False):
    whole, empty = ollama_reply(calls), {"role": "assistant", "content": ""}
    messages = [whole["message"]] if calls else [empty | {"content": each} for each in pieces]
    lines = [{"model": "qwen3", "message": each, "done": False} for each in messages]
    return [json.dumps(line).encode() + b"\n" for line in (*lines, whole | {"message": empty})]


_COHERE_CALL = {"id": "weather_8x2m4k6p0q1r", "type": "function"}


def cohere_reply(calls):
    call = _COHERE_CALL | {"function": {"name": "weather", "arguments": "".join(PIECES)}}
    said = (
        {"tool_plan": "I will look.", "tool_calls": [call]}
        if calls
        else {"content": [{"type": "text", "text": "Mild."}]}
    )
    return {
        "id": "a",
        "message": {"role": "assistant", **said},
        "finish_reason": "TOOL_CALL" if calls else "COMPLETE",
        "usage": {"tokens": {"input_tokens": 9, "output_tokens": 3}},
    }


def cohere_events(*pieces, calls=False):
    def event(kind, **piece):
        return {"type": kind, "index": 0, "delta": {"message": piece}}

    if calls:
        start = event(
            "tool-call-start",
            tool_calls=_COHERE_CALL | {"function": {"name": "weather", "arguments": ""}},
        )
        middle = [event("tool-plan-delta", tool_plan="I will look."), start]
        middle += (
            event("tool-call-delta", tool_calls={"function": {"arguments": each}})
            for each in pieces
        )
    else:
        middle = [event("content-start", content={"type": "text", "text": ""})]
        middle += (event("content-delta", content={"text": each}) for each in pieces)
    ending = {key: cohere_reply(calls)[key] for key in ("finish_reason", "usage")}
    return [
        {"id": "a", **event("message-start", role="assistant")},
        *middle,
        {"type": "message-end", "delta": ending},
    ]


def named_events(events):
    return [f"event: {each['type']}\ndata: {json.dumps(each)}\n\n".encode() for each in events]


def has_valid_signature(request):
    """AWS Signature Version 4, for a request with no query."""
    found = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=\w+/(\S+), SignedHeaders=(\S+), Signature=(\w+)",
        request.headers.get("authorization", ""),
    )
    if found is None:
        return False
    scope, names, signature = found.groups()
    headers = "".join(
        f"{name}:{request.headers.get(name, '').strip()}\n" for name in names.split(";")
    )
    canonical = "\n".join(
        ("POST", quote(request.path), "", headers, names, sha256(request.body).hexdigest())
    )
    said = (
        "AWS4-HMAC-SHA256",
        request.headers["x-amz-date"],
        scope,
        sha256(canonical.encode()).hexdigest(),
    )
    key = b"AWS4" + AWS_KEYS["AWS_SECRET_ACCESS_KEY"].encode()
    for part in (*scope.split("/"), "\n".join(said)):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature and "host" in names.split(";")


def behave(handler):
    body, path = json.loads(handler.body), handler.path.partition("?")[0]
    if path.startswith("/model/") and not has_valid_signature(handler):
        # As AWS does, it repeats the signed headers.
        handler.answer(json.dumps({"message": f"Wrong signature: {handler.headers}"}).encode(), 403)
        return
    calls = b"mild" not in handler.body
    pieces, frames = PIECES if calls else ("Mi", "ld."), "application/vnd.amazon.eventstream"
    events = claude_events(*pieces, calls=calls)
    reply, chunks, kind = {
        "converse": (converse_reply, converse_frames(*pieces, calls=calls), frames),
        "invoke": (claude_reply, list(map(chunk, events)), frames),
        "/messages": (claude_reply, named_events(events), "text/event-stream"),
        "/api/chat": (ollama_reply, ollama_lines(*pieces, calls=calls), "application/x-ndjson"),
        "/v2/chat": (
            cohere_reply,
            named_events(cohere_events(*pieces, calls=calls)),
            "text/event-stream",
        ),
    }[re.search("converse|invoke|/messages|/api/chat|/v2/chat", path)[0]]
    if not (body.get("stream") or path.endswith("-stream")):
        handler.answer(json.dumps(reply(calls)).encode())
        return
    handler.open_stream(content_type=kind)
    for data in (*chunks, b""):
        handler.chunk(data)
