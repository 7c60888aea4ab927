"""OTLP JSON in OpenTelemetry's GenAI conventions: a trace a conversation, a span a turn or call."""

from base64 import urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import urlsplit

lazy from google.protobuf.json_format import ParseDict
lazy from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from inspector.analysis.records import outcome_of, tool_seconds
from inspector.analysis.turn import Turn
from inspector.dialects.detection import host_and_path
from inspector.exporters.sharing import Shareable
from inspector.importers.otlp import DIALECT, FOLLOWS, TURN
from inspector.model.canonical import Call, Part, Reasoning, Result, Text, Tool, Usage
from inspector.model.exchange import DEFAULT_PORTS
from inspector.model.finding import Finding, Mark
from inspector.model.jsontext import Json, Object, dumps, loads, present
from inspector.model.pointer import resolve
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
        elif isinstance(part, Call) and part.server:
            run = {"type": part.kind, "arguments": part.arguments_or_text}
            yield {
                "type": "server_tool_call",
                "id": part.id,
                "name": part.name,
                "server_tool_call": run,
            }
        elif isinstance(part, Result) and part.server:
            given = {"type": "result", "response": part.text}
            yield {
                "type": "server_tool_call_response",
                "id": part.id,
                "server_tool_call_response": given,
            }
        elif isinstance(part, Call):
            arguments = part.arguments_or_text
            yield {"type": "tool_call", "id": part.id, "name": part.name, "arguments": arguments}
        elif isinstance(part, Result):
            named = {"name": part.name} if part.name else {}
            yield {"type": "tool_call_response", "id": part.id, **named, "response": part.text}


def _followed(turn: Turn) -> Turn | None:
    """The turn whose history and reply this one resends as they were, and so need not repeat."""
    step = next((step for step in turn.step.backwards() if step.origin), None)
    if step is None or (origin := step.origin) is None or not step.origin_is_sure:
        return None
    run = takewhile(lambda each: each.origin is origin, step.backwards())
    resent = sorted((sent.call.id or "", sent.call.name) for each in run for sent in each.calls)
    made = sorted((call.id or "", call.name) for call in origin.reply.calls if not call.server)
    return origin if step.node is None or (step.prefix_is_intact and resent == made) else None


def _input(turn: Turn, followed: Turn | None) -> list[Object]:
    steps = takewhile(lambda step: not (followed and step.origin), turn.step.backwards())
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


def _declarations(turn: Turn, followed: Turn | None) -> Object:
    """What has not changed is on an earlier span."""
    request, fields = turn.request, {}
    if request.system and not (followed and followed.request.system_text == request.system_text):
        fields["gen_ai.system_instructions"] = dumps(list(_parts(request.system)))
    if turn.tools and not (followed and followed.tools == turn.tools):
        fields["gen_ai.tool.definitions"] = dumps([_definition(tool) for tool in turn.tools])
    return fields


def _definition(tool: Tool) -> Object:
    return present(
        type=tool.kind, name=tool.name, description=tool.description, parameters=tool.schema
    )


def _port(url: str) -> int | None:
    with suppress(ValueError):
        parts = urlsplit(url)
        return parts.port or DEFAULT_PORTS.get(parts.scheme)
    return None


def _event(finding: Finding, time: str) -> Object:
    fields = {f"inspector.{k}": v for k, v in present(**finding.to_json()).items() if k != "turns"}
    return {"timeUnixNano": time, "name": "inspector.finding", "attributes": _attributes(fields)}


def _usage(usage: Usage) -> Object:
    return {
        "gen_ai.usage.input_tokens": usage.input,
        "gen_ai.usage.cache_read.input_tokens": usage.cached,
        "gen_ai.usage.cache_creation.input_tokens": usage.written or None,
        "gen_ai.usage.output_tokens": usage.output,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning or None,
    }


def _turn_span(turn: Turn, trace: str, *, is_relayed: bool) -> Object:
    exchange, reply = turn.exchange, turn.reply
    provider, operation = turn.provider or vendor_of(turn.dialect), turn.dialect.operation
    followed = _followed(turn)
    parts = list(_parts(reply.parts))
    output = {"role": "assistant", "parts": parts, "finish_reason": reply.stop_text}
    error = (reply.error and reply.error.code) or str(exchange.status)
    fields = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": provider.telemetry_name or provider.name,
        "gen_ai.conversation.id": trace,
        "gen_ai.request.model": turn.request.model,
        "gen_ai.request.max_tokens": turn.request.max_tokens,
        "gen_ai.response.model": reply.model,
        "gen_ai.response.id": reply.id,
        "gen_ai.response.finish_reasons": [reply.stop_text] if reply.stop_text else None,
        **({} if is_relayed else _usage(reply.usage)),  # The gateway's own turn has it.
        **_declarations(turn, followed),
        "gen_ai.input.messages": dumps(_input(turn, followed)),
        "gen_ai.output.messages": dumps([output]) if reply.parts else None,
        "server.address": host_and_path(exchange.url)[0],
        "server.port": _port(exchange.url),
        "http.response.status_code": exchange.status or None,
        "error.type": error if reply.error or (turn.failed and exchange.status) else None,
        TURN: turn.number,
        FOLLOWS: followed and followed.number,
        DIALECT: turn.dialect.name,
        "inspector.rebuilt": exchange.rebuilt and str(exchange.rebuilt),
    }
    times = _Times(exchange.started, exchange.duration)
    span = _span(trace, turn.number, f"{operation} {turn.model}", _CLIENT, times, fields)
    if reply.error:
        span["status"]["message"] = _value(reply.error.message)["stringValue"]
    return span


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
            "error.type": "tool_error" if outcome_of(turn, call, marks) else None,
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
        span = _turn_span(turn, trace, is_relayed=bool(session.graph.hops.inner_of(turn)))
        span["events"] = [_event(each, span["endTimeUnixNano"]) for each in first_seen[turn.number]]
        yield (",\n" if index else "\n") + safe_json(span)
        for child in _call_spans(turn, trace, session.reply_marks(turn)):
            yield ",\n" + safe_json(child | {"parentSpanId": span["spanId"]})
    yield "\n]}]}]}\n"


def as_protobuf(document: str) -> bytes:
    spans = loads(document)
    for span in resolve(spans, "/resourceSpans/0/scopeSpans/0/spans"):
        # OTLP's JSON has its ids in hex, and protobuf's own has them in base64.
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = urlsafe_b64encode(bytes.fromhex(span[key])).decode()
    return bytes(ParseDict(spans, ExportTraceServiceRequest()).SerializeToString())
