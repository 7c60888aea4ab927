"""What a gateway drops or changes, where both of its sides are recorded."""

from collections.abc import Iterator
from itertools import takewhile

from inspector.analysis.comparison import differing_nodes, result_value
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Media, Part, Result, Text, Tool
from inspector.model.figures import plural
from inspector.model.finding import Fault, Severity
from inspector.model.jsontext import Json, as_list, as_object, encode
from inspector.model.pointer import ABSENT, dotted, keys, parent, resolve
from inspector.model.schemas import NAMED, json_schema, rewrite, target_of, types_of
from inspector.privacy.display import clip, contrast, quote, quote_all
from inspector.providers import vendor_of
from inspector.providers.caching import CACHE_MARKS
from inspector.rules.rule import Rule, TurnContext

_ANNOTATIONS = {"title", "$schema", "$id", "$comment", "$defs", "definitions", "propertyOrdering"}
"""They do not change which arguments fit."""
_HINTS = {"additionalProperties", "default", "examples", "format", "description"}
_MOST_PER_TOOL, _MOST_INLINED = 20, 200
_SCHEMA_ADVICE = (
    "The model never sees this, so it cannot keep to it. Say it in the description, use a keyword "
    "that the gateway keeps, or check the arguments yourself."
)


def _comparable(tool: Tool) -> Json:
    """A gateway may inline references and respell a nullable type, which changes nothing."""
    root, inlined = json_schema(tool), 0

    def plain(node: dict[str, Json], _at: str) -> dict[str, Json]:
        nonlocal inlined
        if type(target := target_of(node.get("$ref"), root)) is dict and inlined < _MOST_INLINED:
            inlined += 1
            node = rewrite(target, plain) | {k: v for k, v in node.items() if k != "$ref"}
        branches = [as_object(each) for each in as_list(node.get("anyOf"))]
        if len(real := [each for each in branches if types_of(each) != ["null"]]) == 1:
            node = real[0] | {k: v for k, v in node.items() if k != "anyOf"}
        if "const" in node:
            node = {k: v for k, v in node.items() if k != "const"} | {"enum": [node["const"]]}
        sets = {
            k: sorted(map(encode, v)) for k in ("required", "enum") if (v := as_list(node.get(k)))
        }
        node |= {key: [value.decode() for value in values] for key, values in sets.items()}
        if "type" in node:
            node["type"] = "|".join(sorted(set(types_of(node)) - {"null"})) or "null"
        return {
            k: v
            for k, v in node.items()
            if (k not in _ANNOTATIONS and v not in ({}, [], None)) or k in NAMED - _ANNOTATIONS
        }

    return rewrite(root, plain)


def _schema_changes(tool: Tool, sent: Tool) -> Iterator[Fault]:
    try:
        changes = list(differing_nodes(_comparable(tool), _comparable(sent)))
    except RecursionError:
        return
    for at, was, now in [each for each in changes if each[1] is not ABSENT][:_MOST_PER_TOOL]:
        keyword, path = (keys(at) or ["schema"])[-1], dotted(parent(at).replace("/properties", ""))
        was = resolve(tool.schema, at, was)
        what = f"{keyword}: {quote(was)}" if now is ABSENT else f"{keyword}: {contrast(was, now)}"
        verb = "drops" if now is ABSENT else "changes"
        message = f"the gateway {verb} {what}, in {clip(tool.name + path, 120)}"
        severity: Severity | None = "note" if keyword in _HINTS else None
        yield Fault(tool.schema_at + at, message, _SCHEMA_ADVICE, severity=severity)


def _tool_changes(outer: Turn, inner: Turn) -> Iterator[Fault]:
    sent = {tool.name: tool for tool in inner.tools}
    own = [tool for tool in outer.request.toolset.tools if tool.user_defined and not tool.deferred]
    if lacking := [tool for tool in own if tool.name not in sent]:
        names, added = quote_all(t.name for t in lacking), sent.keys() - {t.name for t in own}
        if len(added) >= len(lacking):
            yield Fault(lacking[0].name_at, f"the gateway renames {names}", severity="note")
        else:
            yield Fault(
                lacking[0].pointer, f"the gateway drops {plural(len(lacking), 'tool')}: {names}"
            )
    for tool in own:
        if other := sent.get(tool.name):
            if tool.description.strip() not in other.description:
                said = contrast(tool.description, other.description)
                yield Fault(
                    tool.description_at,
                    f"the gateway changes the description of {tool.name}: {said}",
                )
            if tool.strict and not other.strict:
                yield Fault(tool.pointer, f"the gateway drops `strict` from {tool.name}")
            yield from _schema_changes(tool, other)


def _setting_changes(outer: Turn, inner: Turn) -> Iterator[Fault]:
    asked, sent = outer.request, inner.request
    choices = [f"{c.mode} {' '.join(c.names)}".strip() for c in (asked.choice, sent.choice)]
    if asked.choice.pointer and choices[0] != choices[1]:
        yield Fault(
            asked.choice.pointer,
            f"the gateway changes the tool choice: {contrast(choices[0], choices[1])}",
        )
    if asked.choice.parallel is False and sent.choice.parallel is not False:
        yield Fault(asked.choice.parallel_at, "the gateway drops the ban on parallel calls")
    if asked.output and not sent.output and len(inner.tools) <= len(outer.tools):
        yield Fault(asked.output.pointer, "the gateway drops the format that the reply must have")
    for name in ("max_tokens", "temperature", "top_p"):
        was, now = getattr(asked, name), getattr(sent, name)
        if was is not None and was != now:
            said = contrast(was, ABSENT if now is None else now)
            yield Fault("/" + name, f"the gateway changes {name}: {said}", severity="note")
    if inner.dialect.has("marked-cache") and _has_marks(outer) and not _has_marks(inner):
        yield Fault("", "the gateway drops the cache marks, so nothing is cached")


def _has_marks(turn: Turn) -> bool:
    body = bytes(turn.exchange.request)
    return any(mark in body for mark in CACHE_MARKS)


def _steps_after(turn: Turn, depth: int) -> list[Step]:
    return list(takewhile(lambda step: step.depth > depth, turn.sent_steps_backwards()))[::-1]


def _strings(value: Json) -> str:
    """Its keys and values, so that wrapping does not matter."""
    if type(value) is dict:
        return "".join(key + _strings(value[key]) for key in sorted(value))
    if type(value) is float and value.is_integer():
        return str(int(value))
    return "".join(map(_strings, value)) if type(value) is list else "".join(str(value).split())


class _Carried:
    """What one side of a gateway says, to look the other side's parts up in."""

    def __init__(self, parts: list[Part]) -> None:
        results = [part for part in parts if isinstance(part, Result)]
        inside = [*parts, *(part for result in results for part in result.content)]
        self._words = _strings([part.text for part in parts if isinstance(part, Text)])
        self._results = _strings([[result_value(r), r.text] for r in results]) + self._words
        self._calls = [part for part in parts if isinstance(part, Call)]
        self._has_media = any(isinstance(part, Media) for part in inside)
        self._error_marks = any(result.is_error for result in results)

    def lacks(self, part: Part, keeps_marks: bool = False) -> tuple[str, str] | None:
        """The kind of the loss, and words for it."""
        if isinstance(part, Text) and _strings(part.text) not in self._words:
            return "text", f"drops or changes the text {quote(part.text)}"
        if isinstance(part, Call) and not part.server:
            return self._call_loss(part)
        if isinstance(part, Media) and not self._has_media:
            return "media", "drops an image or a file"
        if isinstance(part, Result) and not part.server:
            plain = Result(None, content=(Text(part.text),))
            if (
                _strings(result_value(plain)) not in self._results
                and _strings(part.text) not in self._results
            ):
                return "result", f"drops or changes the result {quote(part.text)}"
            if not self._has_media and any(isinstance(each, Media) for each in part.content):
                return "media", "drops the image or file in a result"
            if part.is_error and keeps_marks and not self._error_marks:
                return "error mark", "drops a result's error mark"
        return None

    def _call_loss(self, call: Call) -> tuple[str, str] | None:
        own = _strings(call.arguments_or_text or {})
        same_id = [
            c for c in self._calls if c.id and call.id and (c.id in call.id or call.id in c.id)
        ]
        alike = same_id or [each for each in self._calls if each.name == call.name]
        if any(own in _strings(each.arguments_or_text or {}) for each in alike or self._calls):
            return None
        if not same_id and len(alike) != 1:
            return "call", f"drops a call of {call.name}, or changes its arguments"
        said = contrast(call.arguments_or_text, alike[0].arguments_or_text)
        return "arguments", f"changes the arguments of {call.name}: {said}"


def _history_changes(outer: Turn, inner: Turn) -> Iterator[Fault]:
    """Only what is new is compared, unless the gateway has shortened the history."""
    known = inner.parent.step.depth if inner.parent and inner.parent.outer else 0
    earlier = outer.parent if inner.step.depth > known > 0 else None
    if earlier and earlier.request.system_text != outer.request.system_text:
        earlier = None
    new = _steps_after(outer, earlier.step.depth if earlier else 0)
    sent = _steps_after(inner, known - 2 if earlier else 0)
    system = inner.request.system or inner.request.held_system
    carried = _Carried([*system, *(part for step in sent for part in step.message.parts)])
    own = (part for step in new for part in step.message.parts_under(step.pointer))
    volatile = vendor_of(outer.dialect).volatile_system
    told = set()
    for part in (*(() if earlier else outer.request.system), *own):
        if isinstance(part, Text) and part.text.startswith(volatile):
            continue
        loss = carried.lacks(part, inner.dialect.has("error-results"))
        if loss and loss[0] not in told:
            told.add(loss[0])
            severity: Severity | None = "note" if loss[0] == "error mark" else None
            yield Fault(part.pointer, f"the gateway {loss[1]}", severity=severity, subject=loss[0])


def _request_changes(inner: Turn, context: TurnContext) -> Iterator[Fault]:
    outer = context.turn
    if not (outer.request.raw and inner.request.raw):
        return
    pair = outer.request.toolset, inner.request.toolset
    if pair not in context.schemas.relayed:
        context.schemas.relayed[pair] = list(_tool_changes(outer, inner))
    yield from context.schemas.relayed[pair]
    yield from _setting_changes(outer, inner)
    if not (inner.request.state_at and not outer.request.state_at and inner.step.blind):
        yield from _history_changes(outer, inner)


GATEWAY_REQUEST = Rule(
    "gateway-request",
    "warning",
    "A gateway has dropped or changed part of a request on its way to the provider.",
    "Check the gateway's settings and version, or send this request to the provider itself.",
    "The two requests, both recorded.",
    any_host=True,
    on_relayed_request=_request_changes,
)


def _reply_changes(inner: Turn, context: TurnContext) -> Iterator[Fault]:
    outer = context.turn
    if inner.failed or outer.failed:
        return
    carried, reply = _Carried(list(outer.reply.parts)), outer.reply
    # A gateway gets structured output from a tool of its own, and returns the call as text.
    declared = {tool.name for tool in outer.tools}
    own = (p for p in inner.reply.parts if not isinstance(p, Call) or p.name in declared)
    for kind, said in dict(filter(None, map(carried.lacks, own))).items():
        yield Fault(reply.parts_at, f"the gateway {said}", subject=kind)
    if inner.reply.stop in ("length", "refusal", "failed") and reply.stop in ("end", "calls"):
        said = contrast(inner.reply.stop_text, reply.stop_text)
        yield Fault(reply.stop_at, f"the gateway hides why the reply has stopped: {said}")


GATEWAY_REPLY = Rule(
    "gateway-reply",
    "warning",
    "A gateway has dropped or changed part of the provider's reply.",
    "Update the gateway. If the reply was streamed, try a plain one.",
    "The two replies, both recorded.",
    any_host=True,
    on_relayed_reply=_reply_changes,
)
RULES = (GATEWAY_REQUEST, GATEWAY_REPLY)
