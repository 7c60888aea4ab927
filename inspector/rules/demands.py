"""Rules that apply what single services and models refuse."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache, partial

from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Tool
from inspector.model.finding import Fault, Severity
from inspector.model.jsontext import Json, as_list, as_object, dumps
from inspector.model.pointer import ABSENT, child, resolve
from inspector.providers.demands import DEMANDS
from inspector.providers.demands.record import Demand, Scope
from inspector.rules.history import number_of
from inspector.rules.rule import Context, Rule, TurnContext


@cache
def _listed(scope: Scope, dialect: str, provider: str, doubtful: bool) -> tuple[Demand, ...]:
    return tuple(
        each
        for each in DEMANDS
        if (each.scope, each.is_doubtful) == (scope, doubtful) and dialect in each.dialects.split()
        if not each.providers or provider in each.providers.split()
    )


@lru_cache(maxsize=1024)
def _fitting(
    scope: Scope, dialect: str, provider: str, doubtful: bool, model: str, url: str
) -> list[Demand]:
    listed = _listed(scope, dialect, provider, doubtful)
    return [
        d for d in listed if re.search(d.models, model, re.IGNORECASE) and re.search(d.url, url)
    ]


def _demands(scope: Scope, context: Context, turn: Turn | None, doubtful: bool) -> list[Demand]:
    provider = context.provider.name if context.provider else ""
    model, url = (turn.model, turn.exchange.url) if turn else ("", "")
    return _fitting(scope, context.dialect.name, provider, doubtful, model, url)


_compiled = cache(re.compile)


def _fits(expression: str, node: Json, pointer: str) -> bool:
    value = resolve(node, pointer, ABSENT)
    return _compiled(expression).fullmatch("" if value is ABSENT else dumps(value)) is not None


def _blamed(demand: Demand, node: Json) -> list[str]:
    """Going by the conditions on the node itself."""
    first = next(iter(demand.refused))
    listed, star, rest = first.partition("/*")
    places = [first]
    if star:
        holder = resolve(node, listed)
        steps = as_object(holder) or range(len(as_list(holder)))
        places = [child(listed, step) + rest for step in steps]
    if not (blamed := [at for at in places if _fits(demand.refused[first], node, at)]):
        return []
    _, *others = demand.refused.items()
    is_refused = all(_fits(each, node, at) for at, each in others if at[:1] == "/")
    # A block's type only says which block is meant.
    return [at.removesuffix("/type") if star else at for at in blamed] if is_refused else []


def _fault(demand: Demand, at: str, origin_turn: int | None = None) -> Fault:
    severity: Severity = "warning" if demand.is_doubtful or demand.is_silent else "error"
    return Fault(
        at,
        demand.message,
        demand.fix,
        severity=severity,
        origin_turn=origin_turn,
        phrase=demand.signature,
        remedy=demand.remedy,
    )


def _settings(turn: Turn, context: TurnContext, doubtful: bool = False) -> Iterator[Fault]:
    key, known = (turn.request, turn.model, doubtful), context.memo.demanded
    if key not in known:
        demands = _demands("request", context, turn, doubtful)
        known[key] = [
            _fault(each, at) for each in demands for at in _blamed(each, turn.request.raw)
        ]
    return iter(known[key])


def _related(name: str, step: Step, turn: Turn) -> Json:
    if name == "before":
        return step.before and step.before.message.raw
    if name == "reply":
        return step.origin and resolve(step.origin.reply_body(), step.origin.reply.parts_at)
    return turn.request.raw


def _messages(step: Step, context: TurnContext, doubtful: bool = False) -> Iterator[Fault]:
    demands = _demands("message", context, context.turn, doubtful)
    raw = step.message.raw if demands else None
    for demand in demands:
        if not (blamed := _blamed(demand, raw)):
            continue
        others = ((*at.split(":", 1), each) for at, each in demand.refused.items() if at[:1] != "/")
        if all(_fits(e, _related(name, step, context.turn), at) for name, at, e in others):
            yield from (_fault(demand, step.pointer + at, number_of(step.origin)) for at in blamed)


def _tools(tool: Tool, context: Context, doubted_in: Turn | None = None) -> Iterator[Fault]:
    for demand in _demands("tool", context, doubted_in, bool(doubted_in)):
        yield from (_fault(demand, tool.pointer + at) for at in _blamed(demand, tool.raw))
    for demand in _demands("schema", context, doubted_in, bool(doubted_in)):
        for node in context.schemas.nodes(tool):
            yield from (_fault(demand, node.pointer + at) for at in _blamed(demand, node.schema))


def _doubted_tools(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    for tool in turn.request.toolset.tools:
        yield from _tools(tool, context, turn)


def _doubted_messages(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    for step in turn.sent_steps_backwards():
        yield from _messages(step, context, doubtful=True)


def _rule(name: str, what: str, *scopes: Scope, **checks: Json) -> Rule:
    own = [each for each in DEMANDS if each.scope in scopes]
    listed = dict.fromkeys(f"{each.message} ({each.evidence})" for each in own)
    return Rule(
        name,
        "error",
        f"This service or model refuses {what} that the dialect allows. What has also been seen "
        "to pass is a warning, and only in a request that was refused.",
        "Each finding says what this service takes.",
        "; ".join(listed) + ".",
        signatures=tuple(each.signature for each in own if each.signature),
        any_host=True,
        **checks,
    )


REFUSED_SETTING = _rule(
    "refused-setting",
    "a setting",
    "request",
    on_request=_settings,
    on_refusal=partial(_settings, doubtful=True),
)
REFUSED_TOOL = _rule(
    "refused-tool", "a declaration", "tool", "schema", on_tool=_tools, on_refusal=_doubted_tools
)
REFUSED_MESSAGE = _rule(
    "refused-message", "a message", "message", on_step=_messages, on_refusal=_doubted_messages
)
RULES = (REFUSED_SETTING, REFUSED_TOOL, REFUSED_MESSAGE)
