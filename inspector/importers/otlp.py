"""Spans of model calls, by OpenTelemetry's GenAI conventions, OpenInference's or OpenLLMetry's."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect
from inspector.importers.base import Import, body_of, timestamp
from inspector.importers.neutral import Said, parts_in, said_in, written
from inspector.importers.pasted.errors import stated
from inspector.importers.pasted.requests import request_in
from inspector.importers.rebuilding import ONLY_MEANING, Rebuilder, envelope_for, path_for
from inspector.model.body import History
from inspector.model.canonical import Call, Reply, Request, Result, Stop, Tool, Toolset, Usage
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange, seconds
from inspector.model.jsontext import (
    Json,
    Object,
    as_count,
    as_list,
    as_object,
    as_text,
    encode,
    loads,
    try_loads,
)
from inspector.model.pointer import resolve
from inspector.model.provenance import Rebuilt
from inspector.providers.transcripts import dialect_for

DIALECT, TURN, FOLLOWS = "inspector.dialect", "inspector.turn", "inspector.follows"
"""Our own attributes. With FOLLOWS, a span's input goes on from that turn's reply."""
_SOURCE = "OpenTelemetry spans"
_OPERATIONS = ("chat", "generate_content", "text_completion")
_INPUT = ("gen_ai.input.messages", "ai.prompt.messages")
_BLOCK_TYPES = ("text", "tool_use", "tool_result")
_USAGE = {
    "input": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "cached": ("gen_ai.usage.cache_read.input_tokens", "llm.token_count.prompt_details.cache_read"),
    "written": (
        "gen_ai.usage.cache_creation.input_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
    "output": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "reasoning": (
        "gen_ai.usage.reasoning.output_tokens",
        "llm.token_count.completion_details.reasoning",
    ),
}
_STOPS: dict[str, Stop] = {"length": "length", "max_tokens": "length", "content_filter": "refusal"}
_NO_CONTENT = (
    "its spans of model calls hold no messages. Turn the capture of content on, as with "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental"
)
_MOST_KEY_STEPS = 12
_SAME_CALL_SECONDS = 0.5


class _Span(NamedTuple):
    trace: str
    id: str
    parent: str
    start: float
    end: float
    fields: Object
    error: str | None
    is_short: bool
    """The SDK has dropped attributes, so some of its messages may be missing."""

    def get(self, *keys: str) -> Json:
        return next((self.fields[key] for key in keys if self.fields.get(key) is not None), None)

    def parsed(self, *keys: str) -> Json:
        """Raises ValueError if the attribute was cut to a length limit."""
        value = self.get(*keys)
        return loads(value) if type(value) is str else value

    def flattened(self, *prefixes: str) -> list[Json]:
        """The list that attributes such as `PREFIX.0.message.role` spell."""
        tree: Object = {}
        for key, value in self.fields.items():
            if prefix := next((p for p in prefixes if key.startswith(p + ".")), None):
                *steps, last = key[len(prefix) + 1 :].split(".", _MOST_KEY_STEPS)
                node = tree
                for step in steps:
                    node[step] = as_object(node.get(step))
                    node = node[step]
                node[last] = value
        return as_list(_with_lists(tree))


def _with_lists(node: Json) -> Json:
    """Also without OpenInference's wrappers, which only repeat what an element is."""
    if type(node) is not dict:
        return node
    if node and all(key.isdecimal() and len(key) < 10 for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=int)]
    fields: Object = {}
    for key, value in node.items():
        if key in ("message", "message_content", "tool_call", "tool") and type(value) is dict:
            fields |= _with_lists(value)
        else:
            fields["parts" if key == "contents" else key] = _with_lists(value)
    return fields


def _value(value: Json) -> Json:
    kind, inner = next(iter(as_object(value).items()), ("", None))
    if kind == "arrayValue":
        return [_value(each) for each in as_list(as_object(inner).get("values"))]
    if kind == "kvlistValue":
        return _attributes(as_object(inner).get("values"))
    return try_loads(inner) if kind == "intValue" and type(inner) is str else inner


def _attributes(listed: Json) -> Object:
    pairs = map(as_object, as_list(listed))
    return as_object(listed) or {as_text(p.get("key")): _value(p.get("value")) for p in pairs}


def _time(span: Object, name: str) -> float:
    value = span.get(name + "TimeUnixNano")
    nanoseconds: Json = try_loads(value) if type(value) is str else value
    return (
        seconds(nanoseconds / 1e9)
        if type(nanoseconds) in (int, float)
        else timestamp(span.get(name + "_time"))
    )


def _span(raw: Object) -> _Span:
    fields, status = _attributes(raw.get("attributes")), as_object(raw.get("status"))
    events = [
        _attributes(as_object(event).get("attributes")) for event in as_list(raw.get("events"))
    ]
    for event in events:  # Some instrumentations put the messages on an event.
        fields = {k: v for k, v in event.items() if k.startswith("gen_ai.")} | fields
    code = status.get("code", status.get("status_code"))
    words = (
        status.get("message"),
        status.get("description"),
        *(e.get("exception.message") for e in events),
    )
    said = next(filter(None, map(as_text, (*words, fields.get("error.type")))), "no reason given")
    return _Span(
        as_text(raw.get("traceId") or resolve(raw, "/context/trace_id")),
        as_text(raw.get("spanId") or resolve(raw, "/context/span_id")),
        as_text(raw.get("parentSpanId") or raw.get("parent_id")),
        _time(raw, "start"),
        _time(raw, "end"),
        fields,
        said if code in (2, "2") or "ERROR" in as_text(code) else None,
        bool(raw.get("droppedAttributesCount")),
    )


def _raw_spans(document: Object) -> Iterator[Json]:
    if "span_id" in as_object(document.get("context")):  # As the console exporter prints one.
        yield document
    for resource in map(
        as_object, as_list(document.get("resourceSpans") or document.get("batches"))
    ):
        for scope in as_list(
            resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans")
        ):
            yield from as_list(as_object(scope).get("spans"))


def is_telemetry(document: Object) -> bool:
    is_otlp = not document.keys().isdisjoint(("resourceSpans", "resourceLogs", "resourceMetrics"))
    return is_otlp or next(_raw_spans(document), None) is not None


def _is_model_call(span: _Span) -> bool:
    operation = span.get("gen_ai.operation.name", "llm.request.type")
    return (
        operation in _OPERATIONS
        or span.get("openinference.span.kind") == "LLM"
        or bool(not operation and _has_input(span))
    )


def _has_input(span: _Span) -> bool:
    return any(
        key.startswith((*_INPUT, "llm.input_messages.", "gen_ai.prompt.")) for key in span.fields
    )


def _is_same_call(outer: _Span, inner: _Span) -> bool:
    """A framework's span and its SDK's. The inner one is nearer to the wire."""
    return min(abs(outer.start - inner.start), abs(outer.end - inner.end)) <= _SAME_CALL_SECONDS


def _with_blocks(message: Json) -> Json:
    """OpenLLMetry writes a message's blocks as one string."""
    fields = as_object(message)
    blocks = as_list(try_loads(as_text(fields.get("content"))))
    has_blocks = any(as_object(each).get("type") in _BLOCK_TYPES for each in blocks)
    return fields | {"content": blocks} if has_blocks else message


def _is_near(span: _Span, starts: list[float]) -> bool:
    """Whether another instrumentation's span begins with it, and so is of the same call."""
    index = bisect_left(starts, span.start - _SAME_CALL_SECONDS)
    return index < len(starts) and starts[index] <= span.start + _SAME_CALL_SECONDS


def _tool(definition: Json) -> Tool:
    fields = as_object(try_loads(definition) if type(definition) is str else definition)
    fields = as_object(try_loads(as_text(fields.get("json_schema")))) or fields
    fields = as_object(fields.get("function")) or fields
    schema = fields.get("parameters") or fields.get("input_schema") or fields.get("inputSchema")
    return Tool(
        name=as_text(fields.get("name")),
        description=as_text(fields.get("description")),
        schema=try_loads(schema) if type(schema) is str else schema,
    )


class _Left(NamedTuple):
    """What a turn leaves for a span that holds only what is new."""

    dialect: Dialect
    history: History | None
    request: Request


class Spans:
    """Collects a file's spans, since a collector writes them in any order."""

    def __init__(self, sink: Import) -> None:
        self._sink, self._rebuilder = sink, Rebuilder(sink, "")
        self._spans: dict[tuple[str, str], _Span] = {}
        self._count = 0
        self.were_seen = False
        self._left: dict[object, _Left] = {}
        """By our own number of a turn, and by the id of each of its calls."""

    def take(self, document: Object) -> None:
        self.were_seen = True
        for span in (_span(as_object(raw)) for raw in _raw_spans(document)):
            self._count += 1
            if _is_model_call(span):
                self._spans[span.trace, span.id or str(self._count)] = span

    def exchanges(self) -> Iterator[Exchange]:
        spans = [span for span in self._spans.values() if _has_input(span)]
        if not spans:
            raise InspectorError(
                _NO_CONTENT
                if self._spans
                else "it is OpenTelemetry data with no span of a model call"
            )
        pairs = ((self._spans.get((span.trace, span.parent)), span) for span in spans)
        repeated = {id(outer) for outer, inner in pairs if outer and _is_same_call(outer, inner)}
        own = [span for span in spans if id(span) not in repeated]
        starts = sorted(span.start for span in spans)
        silent = (span for span in self._spans.values() if not _has_input(span))
        if count := sum(not _is_near(span, starts) for span in silent):
            self._sink.problems.append(f"{count:,} of its spans of model calls hold no messages")
        for span in sorted(own, key=lambda span: span.start):
            try:
                yield self._exchange(span)
            except (ValueError, TypeError, AttributeError) as problem:
                self._sink.problems.append(
                    f"the messages of span {span.id[:32]} are cut off or unreadable: {problem}"
                )

    def _exchange(self, span: _Span) -> Exchange:
        model = as_text(
            span.get("gen_ai.request.model", "llm.model_name", "llm.request.model_name")
        )
        provider = as_text(
            span.get("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system")
        )
        dialect = DIALECTS.get(as_text(span.get(DIALECT))) or dialect_for(provider, model)
        sent = as_object(try_loads(as_text(span.get("input.value"))))
        printed = request_in({"model": model} | sent) if sent else None
        status, error = stated(span.error) if span.error else (0, None)
        if printed:  # OpenInference keeps the arguments of the SDK's call.
            dialect, body = printed.dialect, encode(printed.body)
            exchange = self._sink.exchange(
                url=path_for(dialect, model),
                request=body,
                response=body_of(error),
                rebuilt=Rebuilt(_SOURCE, ONLY_MEANING[1:]),
                withheld=printed.withheld,
            )
            left = None
        else:
            left, rebuilt = self._request(span, dialect, model)
            envelope = self._rebuilder.envelope(dialect, envelope_for(dialect, left.request))
            exchange = self._rebuilder.exchange(
                path_for(dialect, model), envelope, left.history, rebuilt
            )
            exchange.received = body_of(error)
        exchange.started, exchange.duration = span.start, max(0.0, span.end - span.start)
        reply = _reply(span, model)
        if span.error:
            exchange.status = as_count(span.get("http.response.status_code")) or status
        elif reply:
            exchange.status, exchange.received = 200, encode(dialect.write_reply(reply))
            if left:
                self._leave(span, left, reply)
        return exchange

    def _request(self, span: _Span, dialect: Dialect, model: str) -> tuple[_Left, Rebuilt]:
        messages = as_list(span.parsed(*_INPUT)) or span.flattened(
            "llm.input_messages", "gen_ai.prompt"
        )
        said = [said_in(_with_blocks(message)) for message in messages]
        instructions = span.get("gen_ai.system_instructions")
        system = list(parts_in(try_loads(as_text(instructions)) or instructions))
        while said and said[0].role == "system":
            system += said.pop(0).parts
        definitions = as_list(
            span.parsed("gen_ai.tool.definitions", "ai.prompt.tools")
        ) or span.flattened("llm.tools", "llm.request.functions")
        tools = tuple(tool for tool in map(_tool, definitions) if tool.name)
        request = Request(model=model, system=tuple(system), toolset=Toolset(tools))
        opening = next((part for each in said[:1] for part in each.parts), None)
        call_id = opening.id if isinstance(opening, Result) else None
        before = self._left.get((span.trace, span.get(FOLLOWS))) or self._left.get(call_id)
        history = None
        if before and before.dialect is dialect:
            history = before.history
            request = replace(request, system=request.system or before.request.system)
            request.toolset = request.toolset if tools else before.request.toolset
        for item in written(dialect, said):
            history = self._rebuilder.extended(history, item, ())
        # The provider may hold the history, as it does for `previous_response_id`.
        may_lack = span.is_short or (isinstance(opening, Result) and not before and not span.error)
        lacks = (*ONLY_MEANING, "earlier history") if may_lack else ONLY_MEANING
        return _Left(dialect, history, request), Rebuilt(_SOURCE, lacks)

    def _leave(self, span: _Span, left: _Left, reply: Reply) -> None:
        history = left.history
        for item in left.dialect.write_messages("assistant", reply.parts):
            history = self._rebuilder.extended(history, item, ())
        own = [(span.trace, span.get(TURN))] if span.get(TURN) else []
        keys = [*own, *filter(None, (call.id for call in reply.calls))]
        self._left |= dict.fromkeys(keys, left._replace(history=history))


def _reply(span: _Span, model: str) -> Reply | None:
    messages = as_list(span.parsed("gen_ai.output.messages"))[:1] or span.flattened(
        "llm.output_messages", "gen_ai.completion"
    )
    if not messages and span.get("ai.response.finishReason"):  # The Vercel AI SDK's own.
        calls, text = span.parsed("ai.response.toolCalls"), span.get("ai.response.text")
        messages = [{"role": "assistant", "content": text, "tool_calls": calls}]
    if not messages:
        return None
    said: list[Said] = [said_in(message) for message in messages]
    parts = tuple(part for each in said for part in each.parts if not isinstance(part, Result))
    reason = as_text(as_object(messages[0]).get("finish_reason") or span.get("llm.finish_reason"))
    usual: Stop = "calls" if any(isinstance(part, Call) for part in parts) else "end"
    usage = replace(
        Usage(), **{field: as_count(span.get(*names)) for field, names in _USAGE.items()}
    )
    return Reply(
        id=as_text(span.get("gen_ai.response.id")),
        model=as_text(span.get("gen_ai.response.model")) or model,
        parts=parts,
        stop=_STOPS.get(reason.lower(), usual),
        usage=usage,
    )
