"""OTLP JSON in OpenTelemetry's GenAI conventions: a trace a conversation, a span a turn or call."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import takewhile
from typing import NamedTuple

from inspector.analysis.statistics import call_failed, tool_seconds
from inspector.analysis.turn import Turn
from inspector.dialects.detection import host_and_path
from inspector.exporters.sharing import Shareable
from inspector.model.canonical import Call, Part, Reasoning, Result, Text
from inspector.model.finding import Finding, Mark
from inspector.model.jsontext import Json, Object, dumps, present
from inspector.privacy.display import safe_json
from inspector.providers import vendor_of

_INTERNAL, _CLIENT, _ERROR = 1, 3, 2


class _Times(NamedTuple):
    start: float
    duration: float


def _value(value: Json) -> Object:
    if type(value) is list:
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    if type(value) is int:
        return {"intValue": str(value)}
    if type(value) is float:
        return {"doubleValue": value}
    return {"stringValue": value.encode(errors="replace").decode()}


def _attributes(fields: Object) -> list[Object]:
    return [{"key": k, "value": _value(v)} for k, v in fields.items() if v not in (None, "", [])]


def _identifier(length: int, *parts: object) -> str:
    return sha256(repr(parts).encode(errors="replace")).hexdigest()[:length]


def _nanoseconds(seconds: float) -> str:
    return str(round(seconds * 1e6) * 1000)


def _parts(parts: Iterable[Part]) -> Iterator[Object]:
    for part in parts:
        if isinstance(part, Text | Reasoning):
            yield {"type": "text" if isinstance(part, Text) else "reasoning", "content": part.text}
        elif isinstance(part, Call):
            arguments = part.arguments_or_text
            yield {"type": "tool_call", "id": part.id, "name": part.name, "arguments": arguments}
        elif isinstance(part, Result):
            yield {"type": "tool_call_response", "id": part.id, "response": part.text}


def _new_input(turn: Turn) -> list[Object]:
    """What follows the last reply. Earlier messages are on the earlier spans."""
    steps = takewhile(lambda step: step.origin is None, turn.step.backwards())
    return [{"role": s.message.role, "parts": list(_parts(s.message.parts))} for s in steps][::-1]


def _span(trace: str, key: object, name: str, kind: int, times: _Times, fields: Object) -> Object:
    return {
        "traceId": trace,
        "spanId": _identifier(16, trace, key),
        "name": _value(name)["stringValue"],
        "kind": kind,
        "startTimeUnixNano": _nanoseconds(times.start),
        "endTimeUnixNano": _nanoseconds(times.start + times.duration),
        "attributes": _attributes(fields),
        **present(status={"code": _ERROR} if fields.get("error.type") else None),
    }


def _new_tools(turn: Turn) -> Iterator[Object]:
    """Tools that have not changed are on an earlier span."""
    if turn.parent is None or turn.parent.request.toolset is not turn.request.toolset:
        for t in turn.request.toolset.tools:
            yield present(type=t.kind, name=t.name, description=t.description, parameters=t.schema)


def _event(finding: Finding, time: str) -> Object:
    fields = {f"inspector.{k}": v for k, v in present(**finding.to_json()).items() if k != "turns"}
    return {"timeUnixNano": time, "name": "inspector.finding", "attributes": _attributes(fields)}


def _turn_span(turn: Turn, trace: str) -> Object:
    exchange, reply = turn.exchange, turn.reply
    vendor, operation = vendor_of(turn.dialect).telemetry or (turn.dialect.provider, "chat")
    parts = list(_parts(reply.parts))
    output = {"role": "assistant", "parts": parts, "finish_reason": reply.stop_text}
    tools = list(_new_tools(turn))
    error = (reply.error and reply.error.code) or str(exchange.status)
    fields = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": vendor,
        "gen_ai.conversation.id": trace,
        "gen_ai.request.model": turn.request.model,
        "gen_ai.request.max_tokens": turn.request.max_tokens,
        "gen_ai.response.model": reply.model,
        "gen_ai.response.id": reply.id,
        "gen_ai.response.finish_reasons": [reply.stop_text] if reply.stop_text else None,
        "gen_ai.usage.input_tokens": reply.usage.input,
        "gen_ai.usage.cache_read.input_tokens": reply.usage.cached,
        "gen_ai.usage.output_tokens": reply.usage.output,
        "gen_ai.tool.definitions": dumps(tools) if tools else None,
        "gen_ai.input.messages": dumps(_new_input(turn)),
        "gen_ai.output.messages": dumps([output]) if reply.parts else None,
        "server.address": host_and_path(exchange.url)[0],
        "error.type": error if turn.failed and exchange.status else None,
        "inspector.turn": turn.number,
    }
    times = _Times(exchange.started, exchange.duration)
    return _span(trace, turn.number, f"{operation} {turn.model}", _CLIENT, times, fields)


def _call_spans(turn: Turn, trace: str, marks: Sequence[Mark]) -> Iterator[Object]:
    times = _Times(turn.exchange.started + turn.exchange.duration, tool_seconds(turn))
    for index, call in enumerate(turn.reply.calls):
        answer = turn.answers.get(call)
        fields = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.name,
            "gen_ai.tool.type": "extension" if call.server else "function",
            "gen_ai.tool.call.id": call.id,
            "gen_ai.tool.call.arguments": call.text if call.problem else dumps(call.arguments),
            "gen_ai.tool.call.result": answer.result.text if answer and answer.result else None,
            "error.type": "tool_error" if call_failed(turn, call, marks) else None,
        }
        name = f"execute_tool {call.name}"
        yield _span(trace, (turn.number, index), name, _INTERNAL, times, fields)


def write(shared: Shareable) -> Iterator[str]:
    session = shared.session
    service = {"service.name": "inspector", "inspector.redacted": dumps(shared.redactions)}
    yield f'{{"resourceSpans": [{{"resource": {safe_json({"attributes": _attributes(service)})}, '
    yield '"scopeSpans": [{"scope": {"name": "inspector"}, "spans": ['
    first_seen = defaultdict(list)
    for finding in session.findings:
        first_seen[finding.turn].append(finding)
    traces: dict[int, str] = {}
    for index, turn in enumerate(session.turns):
        fresh = _identifier(32, turn.number, turn.exchange.started, turn.reply.id)
        trace = traces.setdefault(turn.conversation, fresh)
        span = _turn_span(turn, trace)
        span["events"] = [_event(each, span["endTimeUnixNano"]) for each in first_seen[turn.number]]
        yield (",\n" if index else "\n") + safe_json(span)
        for child in _call_spans(turn, trace, session.reply_marks(turn)):
            yield ",\n" + safe_json(child | {"parentSpanId": span["spanId"]})
    yield "\n]}]}]}\n"
