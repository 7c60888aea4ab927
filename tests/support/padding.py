"""A short session, made long: more tools, and more rounds before its own."""

from msgspec.structs import replace

from inspector.model.body import BodyPool
from inspector.model.canonical import Call, Reply, Request, Result, Text, Tool, Toolset
from inspector.model.exchange import Exchange
from inspector.model.jsontext import encode
from inspector.model.pointer import replaced, resolve
from inspector.rules.session import Session


def padded(session, turns=100, tools=50):
    first, pool = session.turns[0], BodyPool()
    dialect, at = first.dialect, first.request.history_at
    schema = {"type": "object", "properties": {f"p{n}": {"type": "string"} for n in range(6)}}
    spare = [
        Tool(name=f"pad_{n}", description="Padding. " * 30, schema=schema)
        for n in range(tools - len(first.tools))
    ]
    tools_at = dialect.tool_fields[0]
    extra_tools = resolve(
        dialect.write_request(Request(toolset=Toolset(tuple(spare)))), tools_at, []
    )
    name = spare[0].name if spare else first.tools[-1].name
    opening = resolve(first.request_body(), at)
    lead = opening[: 1 + (opening[0].get("role") in ("system", "developer"))]
    exchanges, rounds = [], []

    def request(turn, history):
        body = turn.request_body()
        body = replaced(body, tools_at, resolve(body, tools_at, []) + extra_tools)
        return pool.split(encode(body | {at[1:]: history}))

    for number in range(turns - len(session.turns)):
        call = Call(f"call_pad_{number:08}", name, {"p0": f"value {number}"} if spare else {})
        reply = dialect.write_reply(Reply(id=f"pad_{number}", parts=(call,), stop="calls"))
        exchanges.append(
            Exchange(
                url=first.exchange.url,
                request=request(first, lead + rounds),
                status=200,
                received=encode(reply),
            )
        )
        rounds += dialect.write_messages("assistant", [call])
        rounds += dialect.write_messages(
            "user", [Result(call.id, name, (Text(f"Result {number}. " * 40),))]
        )
    for turn in session.turns:
        history = resolve(turn.request_body(), at)
        grown = lead + rounds + history[len(lead) :] if history[: len(lead)] == lead else history
        exchanges.append(replace(turn.exchange, request=request(turn, grown)))
    return Session.of(exchanges)
