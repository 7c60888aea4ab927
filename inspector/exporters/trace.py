"""The canonical trace. docs/trace.md describes it, and trace.schema.json defines it."""

from collections.abc import Iterable, Iterator
from itertools import starmap

import msgspec

from inspector.analysis.turn import Step, Turn
from inspector.dialects.base import Dialect
from inspector.exporters.sharing import Shareable
from inspector.exporters.times import iso_time, milliseconds
from inspector.importers.trace import FORMAT, VERSION
from inspector.mending.menders import Patches
from inspector.model import canonical
from inspector.model.body import HistoryDeltas
from inspector.model.canonical import Call, Part, Reasoning, Request, Result, Text, Tool, Usage
from inspector.model.exchange import Exchange, Headers, without
from inspector.model.finding import Defect
from inspector.model.jsontext import Json, Object, as_list, as_object, encode, present
from inspector.model.pointer import child, replaced, resolve
from inspector.privacy.display import safe_json
from inspector.rules.session import Session
from inspector.storage.records import pack

_SHORTEST_SHARED = 12
_FRAMING = ("content-length", "transfer-encoding", "content-encoding", "connection", "keep-alive")


def _call(call: Call) -> Object:
    entry: Object = {"id": call.id or None, "name": call.name, "kind": call.kind}
    entry["arguments"] = call.arguments
    if call.problem:
        entry["raw_arguments"] = call.text
    return entry


def _part(part: Part) -> Object:
    if isinstance(part, Call):
        return {"type": "call", **_call(part)}
    if isinstance(part, Result):
        content = [_part(inner) for inner in part.content]
        failure = present(is_error=part.is_error or None)
        return {"type": "result", "id": part.id, **failure, "content": content}
    if isinstance(part, Text | Reasoning):
        return {"type": "text" if isinstance(part, Text) else "reasoning", "text": part.text}
    if isinstance(part, canonical.Media):
        return {"type": "media", "mime": part.mime}
    return {"type": "other", "kind": part.kind if isinstance(part, canonical.Other) else ""}


def _nodes(node: Json, at: str) -> Iterator[tuple[str, Json]]:
    """The large values of a neutral entry, which its wire form need not repeat."""
    children: Iterable[tuple[str | int, Json]] = as_object(node).items() or enumerate(as_list(node))
    for key, value in children:
        if key in ("schema", "arguments", "text", "description"):
            if type(value) in (str, dict) and len(encode(value)) >= _SHORTEST_SHARED:
                yield child(at, key), value
        else:
            yield from _nodes(value, child(at, key))


def _thinned(node: Json, at: str, sources: dict[int, str], shared: dict[str, str]) -> Json:
    if at and id(node) in sources:
        shared[at] = sources[id(node)]
        return None
    if type(node) is dict:
        return {k: _thinned(item, child(at, k), sources, shared) for k, item in node.items()}
    if type(node) is list:
        return [_thinned(item, f"{at}/{n}", sources, shared) for n, item in enumerate(node)]
    return node


def _with_wire(entry: Object, wire: Json) -> Object:
    """Add the wire form, with null wherever `shared` says that the entry has the same value."""
    sources = {id(value): at for at, value in _nodes(entry, "")}
    shared: dict[str, str] = {}
    return entry | {"wire": _thinned(wire, "", sources, shared)} | present(shared=shared or None)


def _message(step: Step, dialect: Dialect) -> Object:
    message, raw = step.message, step.message.raw
    is_unreadable = any(fault.rule == Defect.UNREADABLE_BODY for fault in message.faults)
    # Read anew, so that its parts hold the very values of `raw`.
    parts = message.parts if is_unreadable or step.is_reference else dialect.read_message(raw).parts
    entry: Object = {"role": message.role, "parts": [_part(part) for part in parts]}
    if step.node and is_unreadable:
        return entry | {"text": _data(step.node.item)}
    return _with_wire(entry, raw)


def _lines(headers: Headers) -> list[str]:
    return [f"{name}: {value}" for name, value in without(headers, *_FRAMING)]


def _data(data: bytes) -> Json:
    return msgspec.to_builtins(pack(data))


def _chunks(exchange: Exchange) -> list[list[Json]]:
    """Timed pieces, each extended to the end of its line, so that each is readable text."""
    chunks: list[tuple[float, bytearray]] = []
    for time, data in exchange.timed_chunks():
        if chunks and not chunks[-1][1].endswith(b"\n"):
            chunks[-1][1].extend(data)
        else:
            chunks.append((time, bytearray(data)))
    return [[milliseconds(time), _data(bytes(data))] for time, data in chunks]


class _Pools:
    """Each distinct tool and envelope once, and each message once for each spelling."""

    def __init__(self) -> None:
        self.tools: dict[str, int] = {}
        """The entries as lines of JSON, with their indexes."""
        self.envelopes: dict[str, int] = {}
        self.messages: list[tuple[Step, Dialect]] = []
        """There are many, so they become entries only as they are written."""
        self._indexes: dict[object, int] = {}
        self._deltas = HistoryDeltas()

    @staticmethod
    def _index(pool: dict[str, int], entry: Object) -> int:
        return pool.setdefault(_line(entry), len(pool))

    def _tool(self, tool: Tool) -> int:
        if tool not in self._indexes:
            entry = present(name=tool.name, kind=tool.kind, description=tool.description or None)
            entry |= present(schema=tool.schema, strict=tool.strict)
            self._indexes[tool] = self._index(self.tools, _with_wire(entry, tool.raw))
        return self._indexes[tool]

    def envelope(self, request: Request) -> int:
        if request not in self._indexes:
            body = request.raw
            tools = {tool.pointer: self._tool(tool) for tool in request.toolset.tools}
            for at in tools:
                body = replaced(body, at, None)
            entry = present(body=body, tools=tools or None)
            self._indexes[request] = self._index(self.envelopes, entry)
        return self._indexes[request]

    def message(self, step: Step, dialect: Dialect) -> int:
        index = self._indexes.setdefault(step.message, len(self.messages))
        if index == len(self.messages):
            self.messages.append((step, dialect))
        return index

    def request(self, turn: Turn) -> Object:
        if not turn.request.raw:
            return {"text": _data(bytes(turn.exchange.request))}
        written = {"envelope": self.envelope(turn.request)}
        if type(resolve(turn.request.raw, turn.request.history_at)) is not list:
            return written
        base, keep, items = self._deltas.describe(turn.number, turn.step.node)
        added = [step for step, _ in zip(turn.step.backwards(), items, strict=False)][::-1]
        history = present(
            from_turn=base, keep=keep or None, add=[self.message(s, turn.dialect) for s in added]
        )
        return {**written, "history": history}


def _exchange(exchange: Exchange, body: Object) -> Object:
    edits = [{"side": edit.side, "original": _data(edit.original)} for edit in exchange.edits]
    headers = _lines(exchange.request_headers)
    return {
        "started": iso_time(exchange.started),
        "duration_ms": milliseconds(exchange.duration),
        "request": {"method": exchange.method, "url": exchange.url, "headers": headers, **body},
        "response": present(
            status=exchange.status,
            headers=_lines(exchange.response_headers),
            failure=msgspec.to_builtins(exchange.failure),
            chunks=_chunks(exchange),
        ),
        **present(edits=edits or None, rebuilt=msgspec.to_builtins(exchange.rebuilt)),
    }


def _usage(usage: Usage) -> Object:
    rarer = present(cache_write=usage.written or None, reasoning=usage.reasoning or None)
    return {"input": usage.input, "cached": usage.cached, "output": usage.output, **rarer}


def _turn(turn: Turn, pools: _Pools) -> Object:
    reply, usage, choice = turn.reply, turn.reply.usage, turn.request.choice
    calls = []
    for call in (*reply.calls, *reply.other_calls):
        entry = _call(call)
        if answer := turn.answers.get(call):
            entry["result"] = {"outcome": answer.outcome, "turn": answer.turn}
        calls.append(entry)
    tool_choice = present(mode=choice.mode, names=choice.names or None, parallel=choice.parallel)
    awaits_results = reply.stop == "end" and any(not call.server for call in reply.calls)
    return {
        "turn": turn.number,
        "dialect": turn.dialect.name,
        "model": turn.model,
        "conversation": turn.conversation,
        **present(
            continues=turn.parent and turn.parent.number,
            relays=turn.outer and turn.outer.number,
            tool_choice=tool_choice if choice.pointer or choice.parallel_at else None,
            text=reply.text or None,
            stop="calls" if awaits_results else reply.stop,
            usage=_usage(usage) if usage else None,
            error=reply.error and reply.error.message,
        ),
        "calls": calls,
        **_exchange(turn.exchange, pools.request(turn)),
    }


def _line(entry: Object) -> str:
    return " " + safe_json(entry)


def _findings(session: Session) -> Iterator[Object]:
    patches = Patches(session)
    for finding in session.ordered_findings():
        patch = patches.of(finding)
        yield finding.to_json() | (patch.to_json() if patch else {})


def _section(name: str, entries: Iterable[str]) -> Iterator[str]:
    yield f',\n"{name}": ['
    separator = "\n"
    for entry in entries:
        yield separator + entry
        separator = ",\n"
    yield "]" if separator == "\n" else "\n]"


def _spread(turn: Object) -> str:
    """A turn on a few lines: its summary, its calls, its request and its response."""
    members = []
    for key, value in turn.items():
        line_break = "\n  " if key in ("calls", "request", "response") else ""
        members.append(f'{line_break}"{key}":{safe_json(value)}')
    return " {" + ",".join(members) + "}"


def write(shared: Shareable) -> Iterator[str]:
    session = shared.session
    pools = _Pools()
    yield f'{{"format": "{FORMAT}", "version": {VERSION},\n'
    yield f'"redacted": {safe_json(shared.redactions)}'
    yield from _section("findings", map(_line, _findings(session)))
    yield from _section("turns", (_spread(_turn(turn, pools)) for turn in session.turns))
    yield from _section("tools", pools.tools)
    yield from _section("envelopes", pools.envelopes)
    yield from _section("messages", map(_line, starmap(_message, pools.messages)))
    if others := [each for each in session.exchanges if each not in session.turn_of]:
        entries = (_exchange(each, {"text": _data(bytes(each.request))}) for each in others)
        yield from _section("other_exchanges", map(_line, entries))
    if shared.losses:
        yield from _section("losses", map(_line, msgspec.to_builtins(shared.losses)))
    yield "}\n"
