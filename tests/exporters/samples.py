"""A short session, written as it was on the wire, with one of most things that an export shows."""

import json

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"enum": ["c", "f"]}},
    "required": ["city"],
}
DESCRIPTION = "The forecast for a city."
ASK = {
    "model": "claude-sonnet-5",
    "max_tokens": 100,
    "tools": [{"name": "weather", "description": DESCRIPTION, "input_schema": SCHEMA}],
    "tool_choice": {"type": "auto"},
    "messages": [{"role": "user", "content": "Is it cold in Tromsø?"}],
}
CONTENT = [
    {"type": "thinking", "thinking": "I need the forecast.", "signature": "c2ln"},
    {"type": "text", "text": "Looking."},
    {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {"city": "T", "unit": "k"}},
]
REPLY = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-sonnet-5",
    "content": CONTENT,
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 30, "output_tokens": 9},
}
RESULTS = [
    {"type": "tool_result", "tool_use_id": "toolu_1", "content": "No such unit", "is_error": True},
    {"type": "tool_result", "tool_use_id": "toolu_9", "content": "-3"},
    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
]
NEW_MESSAGES = [{"role": "assistant", "content": CONTENT}, {"role": "user", "content": RESULTS}]
ANSWER = ASK | {"messages": ASK["messages"] + NEW_MESSAGES}
WORDS = "unexpected `tool_use_id` found in `tool_result` blocks: toolu_9"
REFUSAL = {"type": "error", "error": {"type": "invalid_request_error", "message": WORDS}}
FUNCTION = {"name": "weather", "description": DESCRIPTION, "parameters": SCHEMA}
CHAT = {
    "model": "gpt-5.5",
    "tools": [{"type": "function", "function": FUNCTION}],
    "messages": [{"role": "user", "content": "And in Faro?"}],
}
CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": "{city}"}}
CHOICE = {"message": {"role": "assistant", "tool_calls": [CALL]}, "finish_reason": "tool_calls"}


def record(second, url, request, status, reply, method="POST"):
    headers = {"user-agent": "sdk/1", "anthropic-beta": "b1", "content-length": "9"}
    return {
        "timestamp": f"2027-01-15T08:00:0{second}Z",
        "duration_ms": 750.5,
        "request": {"method": method, "url": url, "headers": headers, "body": request},
        "response": {"status": status, "headers": {"request-id": f"r{second}"}, "body": reply},
    }


RECORDS = [
    record(0, "https://api.anthropic.com/v1/messages", ASK, 200, REPLY),
    record(1, "https://api.anthropic.com/v1/models", None, 200, {"data": []}, "GET"),
    record(2, "https://api.anthropic.com/v1/messages", ANSWER, 400, REFUSAL),
    record(3, "https://gateway.test/v1/chat/completions", CHAT, 200, {"choices": [CHOICE]}),
]
DONE = REPLY | {"content": [{"type": "text", "text": "Yes."}], "stop_reason": "end_turn"}
CLEAN = [record(0, "https://api.anthropic.com/v1/messages", ASK, 200, DONE)]


def write(path, records=RECORDS):
    path.write_text("".join(json.dumps(each) + "\n" for each in records), encoding="utf-8")
    return path
