"""One small conversation, as two dialects put it on the wire."""

import json

from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange

MESSAGES, CHAT = "http://mock.test/v1/messages", "http://mock.test/v1/chat/completions"
SCHEMA = {"type": "object", "properties": {"n": {"type": "number"}}}
ASK = {"role": "user", "content": "Go"}
REPLY = {
    "id": "m1",
    "type": "message",
    "role": "assistant",
    "model": "m",
    "content": [{"type": "text", "text": "Done"}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 1, "output_tokens": 1},
}


def call(identifier, n, name="f"):
    return {"type": "tool_use", "id": identifier, "name": name, "input": {"n": n}}


def result(identifier, content, **more):
    return {"type": "tool_result", "tool_use_id": identifier, "content": content, **more}


def messages(*history, **fields):
    """With no history, it is the second turn: two calls and their results."""
    history = history or (
        ASK,
        {
            "role": "assistant",
            "content": [{"type": "text", "text": "Wait"}, call("a", 1), call("b", 2)],
        },
        {"role": "user", "content": [result("a", "one"), result("b", "two")]},
    )
    tools = [{"name": "f", "description": "Finds", "input_schema": SCHEMA}]
    body = {"model": "m", "max_tokens": 9, "system": "It is 2027-01-01.", "tools": tools}
    return body | {"messages": list(history)} | fields


def chat(*results, **fields):
    """The same second turn. Each result is an id and a text."""
    calls = [
        {"id": name, "type": "function", "function": {"name": "f", "arguments": f'{{"n": {n}}}'}}
        for name, n in (("x", 1), ("y", 2))
    ]
    history = [{"role": "system", "content": "It is 2027-01-01."}, ASK]
    history.append({"role": "assistant", "content": "Other words", "tool_calls": calls})
    for name, text in results or (("x", "one"), ("y", "two")):
        history.append({"role": "tool", "tool_call_id": name, "content": text})
    tools = [{"type": "function", "function": {"name": "f", "parameters": SCHEMA}}]
    return {"model": "other", "tools": tools, "messages": history} | fields


def edited(body, old, new):
    text = json.dumps(body)
    assert old in text
    return json.loads(text.replace(old, new))


def url_of(body):
    return MESSAGES if "max_tokens" in body else CHAT


def exchange(body, reply=REPLY, **fields):
    data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
    fields = {"url": url_of(body), "status": 200, "received": data} | fields
    return Exchange(request=BodyPool().split(json.dumps(body).encode()), **fields)
