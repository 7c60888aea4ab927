"""Wire JSON written out by hand, with none of the product's writers, and the findings in it.

Each dialect's function makes one turn. Its positional arguments are the history, and its keywords
are fields of the request, apart from `reply` and those of `Exchange` that `_turn` names.
"""

import json

from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange
from inspector.providers.limits import Profile
from inspector.rules.registry import RULES
from inspector.rules.session import Session

HI = {"role": "user", "content": "Hi"}
GEMINI_HI = {"role": "user", "parts": [{"text": "Hi"}]}
STRING = {"type": "string"}
OBJECT = {"type": "object"}

GOOGLE = "https://generativelanguage.googleapis.com"
VERTEX = "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers"
LOCAL = "http://localhost:8000"


def _turn(usual_url, body, *, url=None, reply=None, method="POST", failure=None, **fields):
    status = fields.pop("status", 0 if reply is None else 200)
    times = {key: fields.pop(key) for key in ("duration", "finished") if key in fields}
    response = json.dumps(reply).encode() if isinstance(reply, dict) else reply or b""
    exchange = {"method": method, "status": status, "received": response, "failure": failure}
    return {"url": url or usual_url, "request": body | fields, **exchange, **times}


def chat(*messages, host="https://api.openai.com", **fields):
    body = {"model": "gpt-4.1", "messages": messages or [HI]}
    return _turn(host + "/v1/chat/completions", body, **fields)


def responses(*items, host="https://api.openai.com", **fields):
    return _turn(host + "/v1/responses", {"model": "gpt-4.1", "input": items or [HI]}, **fields)


def anthropic(*messages, host="https://api.anthropic.com", **fields):
    body = {"model": "claude-sonnet-4-5", "max_tokens": 1024, "messages": messages or [HI]}
    return _turn(host + "/v1/messages", body, **fields)


def gemini(*contents, host=GOOGLE + "/v1beta", model="gemini-2.5-pro", **fields):
    url = f"{host}/models/{model}:generateContent"
    return _turn(url, {"contents": contents or [GEMINI_HI]}, **fields)


def interactions(*steps, **fields):
    body = {"model": "gemini-2.5-pro", "input": steps or "Hi"}
    return _turn(GOOGLE + "/v1beta/interactions", body, **fields)


def closed(**properties):
    """An object that every strict mode takes."""
    required = list(properties)
    return OBJECT | {"properties": properties, "required": required, "additionalProperties": False}


def events(*data):
    return "".join(f"data: {json.dumps(each)}\n\n" for each in data).encode()


# Chat Completions


def chat_tool(schema=OBJECT, name="f", **fields):
    function = {"name": name, "description": "Does it.", "parameters": schema}
    return {"type": "function", "function": function | fields}


def tool_call(id="c1", name="f", arguments="{}", **fields):
    function = {"name": name, "arguments": arguments}
    return {"id": id, "type": "function", "function": function, **fields}


def chat_calls(*calls):
    return {"role": "assistant", "tool_calls": calls}


def tool_message(id="c1", **fields):
    return {"role": "tool", "tool_call_id": id, "content": "ok", **fields}


def completion(*calls, finish="tool_calls"):
    return {"choices": [{"message": chat_calls(*calls), "finish_reason": finish}]}


# Responses and Interactions


def function(schema=OBJECT, name="f", **fields):
    tool = {"type": "function", "name": name, "description": "Does it.", "parameters": schema}
    return tool | fields


def function_call(call_id="c1", name="f", arguments="{}", **fields):
    call = {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
    return call | fields


def call_output(call_id="c1", output="ok"):
    return {"type": "function_call_output", "call_id": call_id, "output": output}


def response(*output, **fields):
    return {"id": "resp_1", "status": "completed", "output": output, **fields}


# Anthropic


def tool(schema=OBJECT, name="f", **fields):
    return {"name": name, "description": "Does it.", "input_schema": schema, **fields}


def text(words="Hello"):
    return {"type": "text", "text": words}


def tool_use(id="t1", name="f", **fields):
    return {"type": "tool_use", "id": id, "name": name, "input": {}, **fields}


def tool_result(id="t1", **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": "ok", **fields}


def assistant(*blocks):
    return {"role": "assistant", "content": blocks}


def user(*blocks):
    return {"role": "user", "content": blocks}


def message(*blocks, stop="tool_use"):
    return {"type": "message", "role": "assistant", "content": blocks, "stop_reason": stop}


# Gemini


def declarations(schema=OBJECT, name="f", field="parameters"):
    return {"functionDeclarations": [{"name": name, "description": "Does it.", field: schema}]}


def model_turn(*parts):
    return {"role": "model", "parts": parts}


def function_response(name="f", **fields):
    answer = {"name": name, "response": {}, **fields}
    return {"role": "user", "parts": [{"functionResponse": answer}]}


def candidate(*parts, finish="STOP", **fields):
    return {"candidates": [{"content": model_turn(*parts), "finishReason": finish, **fields}]}


def exchanges(*turns):
    """They start a second apart."""
    pool = BodyPool()
    bodies = (pool.split(json.dumps(turn["request"]).encode()) for turn in turns)
    return [
        Exchange(**turn | {"request": body, "started": float(second)})
        for second, (turn, body) in enumerate(zip(turns, bodies, strict=True))
    ]


def found(*turns, profile=None):
    """Every finding, notes too: a line that places it, its message, and a fix of its own."""
    session = Session.of(exchanges(*turns), profile)
    assert session.problems == []
    lines = []
    for each in session.ordered_findings():
        place = f"{each.span()} {each.side} {each.severity} {each.rule} {each.pointer}".strip()
        if each.inner:
            place += f" inner {each.inner}"
        if each.origin_turn:
            place += f" from turn {each.origin_turn}"
        lines += [place, f"  {each.message}"]
        if each.fix != RULES[each.rule].fix:
            lines.append(f"  fix: {each.fix}")
        if each.schema_pointer:
            lines.append(f"  schema: {each.schema_pointer}")
    return lines


def limits(owner, **values):
    """A user's limits, which are small enough to pass cheaply."""
    lines = (f"{name.replace('_', '-')} = {value}" for name, value in values.items())
    return Profile.from_toml(f"[limits.{owner}]\n" + "\n".join(lines), RULES.keys())
