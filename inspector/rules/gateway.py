"""What a gateway drops or changes, where both of its sides are recorded."""

from collections.abc import Iterator
from itertools import takewhile

from inspector.analysis.comparison import setup_of
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Request, Text
from inspector.model.finding import Fault, Severity
from inspector.model.jsontext import as_object
from inspector.model.pointer import ABSENT, child
from inspector.privacy.display import contrast
from inspector.providers import vendor_of
from inspector.providers.caching import has_cache_marks
from inspector.providers.settings import SPELLINGS
from inspector.rules.gateway_parts import CarriedParts
from inspector.rules.gateway_tools import schema_changes, tool_changes
from inspector.rules.rule import Rule, TurnContext


def _settings(request: Request) -> dict[str, str]:
    """The pointer of each that is in use, by name, at the top or in a group."""
    top = setup_of(request).settings
    groups = {"": top, **{child("", key): as_object(value) for key, value in top.items()}}
    return {
        name: child(at, name)
        for at, group in groups.items()
        for name, value in group.items()
        if value and value not in ("none", {"type": "disabled"})
    }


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
    if asked.output and sent.output:
        yield from schema_changes(asked.output, sent.output)
    own, kept = _settings(asked), _settings(sent)
    for spellings in SPELLINGS:
        if kept.keys().isdisjoint(spellings):
            for name in filter(own.__contains__, spellings):
                yield Fault(own[name], f"the gateway drops `{name}`")
    for name in ("max_tokens", "temperature", "top_p"):
        was, now = getattr(asked, name), getattr(sent, name)
        if was is not None and was != now:
            said = contrast(was, ABSENT if now is None else now)
            yield Fault("/" + name, f"the gateway changes {name}: {said}", severity="note")
    if (
        inner.dialect.has("marked-cache")
        and has_cache_marks(outer.exchange.request)
        and not has_cache_marks(inner.exchange.request)
    ):
        yield Fault("", "the gateway drops the cache marks, so nothing is cached")


def _steps_after(turn: Turn, depth: int) -> list[Step]:
    return list(takewhile(lambda step: step.depth > depth, turn.sent_steps_backwards()))[::-1]


def _history_changes(outer: Turn, inner: Turn) -> Iterator[Fault]:
    """Only what is new is compared, unless the gateway has shortened the history."""
    known = inner.parent.step.depth if inner.parent and inner.parent.outer else 0
    earlier = outer.parent if inner.step.depth > known > 0 else None
    if earlier and earlier.request.system_text != outer.request.system_text:
        earlier = None
    new = _steps_after(outer, earlier.step.depth if earlier else 0)
    sent = _steps_after(inner, known - 2 if earlier else 0)
    system = inner.request.system or inner.request.held_system
    carried = CarriedParts([*system, *(part for step in sent for part in step.message.parts)])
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
    if pair not in context.memo.relayed:
        context.memo.relayed[pair] = list(tool_changes(outer, inner))
    yield from context.memo.relayed[pair]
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
    carried, reply = CarriedParts(list(outer.reply.parts)), outer.reply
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
