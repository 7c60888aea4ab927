"""A scripted loop in which every reply is a 200, and much money is lost."""

import json

from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange

_START = 1_799_226_000
_RULES = "".join(
    f"Rule {n}: refunds of class {n} need a ticket and a reason.\n" for n in range(150)
)
_TOOLS = {
    "search_logs": 6,
    "read_file": 4,
    "query_orders": 8,
    "create_chart": 90,
    "send_invoice": 60,
}
_CALLS = (
    ("search_logs", "refund", 330),
    ("read_file", "billing/refund.py", 140),
    ("search_logs", "order 7741", 520),
    *(("query_orders", f"id = {7741 + n}", 0) for n in range(4)),
    ("search_logs", "timeout", 900),
    ("read_file", "db/pool.py", 90),
    ("search_logs", "pool", 1250),
)
"""Each with the lines of its result."""


def _tool(name, fields):
    described = {"type": "string", "description": "An option that narrows what the tool does."}
    properties = {"query": described} | {f"option_{n}": described for n in range(fields)}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {
        "name": name,
        "description": name.replace("_", " ").capitalize(),
        "input_schema": schema,
    }


def _result(name, lines):
    if name == "read_file":
        return "    connection = pool.acquire(timeout=settings.POOL_TIMEOUT)\n" * lines
    logged = "WARN billing.refund retrying order=7741 pool=primary waiters=32 " * 3
    return (
        "".join(f"09:{n % 60:02} {logged}\n" for n in range(lines)) or "Error: timed out after 30 s"
    )


def exchanges():
    """The system prompt tells the minute, so the cache holds only within one."""
    pool, tools = BodyPool(), [_tool(*each) for each in _TOOLS.items()]
    messages = [{"role": "user", "content": "Why was order 7741 refunded twice?"}]
    held, last_minute = 0, None
    for number, (name, query, lines) in enumerate((*_CALLS, (None, None, 0))):
        minute = number * 34 // 60
        system = f"You are a support agent. The time is 09:{minute:02}.\n{_RULES}"
        request = {
            "model": "claude-sonnet-4-5",
            "max_tokens": 1024,
            "system": system,
            "tools": tools,
        }
        body = json.dumps(request | {"cache_control": {"type": "ephemeral"}, "messages": messages})
        tokens, read = len(body) * 10 // 37, held if minute == last_minute else 0
        usage = {"input_tokens": 3, "cache_creation_input_tokens": tokens - read}
        usage |= {"cache_read_input_tokens": read, "output_tokens": 70}
        block = {
            "type": "tool_use",
            "id": f"toolu_{number:02}",
            "name": name,
            "input": {"query": query},
        }
        block = (
            block if name else {"type": "text", "text": "The refund was retried after a timeout."}
        )
        reply = {
            "id": f"msg_{number:02}",
            "type": "message",
            "role": "assistant",
            "content": [block],
        }
        reply |= {"model": request["model"], "stop_reason": "tool_use" if name else "end_turn"}
        yield Exchange(
            url="https://api.anthropic.com/v1/messages",
            request=pool.split(body.encode()),
            started=_START + number * 34,
            duration=2.4 + tokens / 90_000,
            status=200,
            response_headers=(("content-type", "application/json"),),
            received=json.dumps(reply | {"usage": usage}).encode(),
        )
        result = {
            "type": "tool_result",
            "tool_use_id": block.get("id"),
            "content": _result(name, lines),
        }
        messages += {"role": "assistant", "content": [block]}, {"role": "user", "content": [result]}
        held, last_minute = tokens, minute
