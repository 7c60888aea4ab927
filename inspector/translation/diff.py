"""Where two runs of one loop part, whatever their dialects and ids."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from inspector.analysis.comparison import differing_nodes, result_value, setup_of
from inspector.analysis.turn import Turn
from inspector.analysis.volatile import Volatility
from inspector.model.canonical import Call
from inspector.model.figures import duration
from inspector.model.finding import SYMBOLS
from inspector.model.jsontext import Json
from inspector.model.pointer import ABSENT, dotted, resolve
from inspector.privacy.display import masked_members, quote, quote_all, where_they_part
from inspector.providers.coding_agents import agent_of
from inspector.rules.session import Session
from inspector.translation.alignment import aligned

_MOST_PER_VALUE = 20


class Difference(NamedTuple):
    turns: tuple[int | None, int | None]
    kind: str
    """`turn`, `tools`, `calls`, `arguments` or `result`."""
    subject: str
    left: str
    right: str


def differences(first: Session, second: Session) -> Iterator[Difference]:
    compared, both = set(), [*first.turns, *second.turns]
    # A coding agent stamps its results with times and ids, so no two runs would be the same.
    is_stamped = any(agent_of(turn.exchange.request_headers) for turn in both)
    stamps = Volatility(("dates", "ids", "clients"), both) if is_stamped else None
    names = Volatility(("ids", "clients"), both) if is_stamped else None
    for left, right in aligned([first, second]):
        turns = left.number if left else None, right.number if right else None
        if not (left and right):
            yield Difference(turns, "turn", "", _summary(left, first), _summary(right, second))
            continue
        found: list[tuple[str, str, Json, Json]] = []
        if (toolsets := (left.request.toolset, right.request.toolset)) not in compared:
            compared.add(toolsets)
            found.append(("tools", "", _declarations(left, names), _declarations(right, names)))
        pairs = _paired(left.reply.calls, right.reply.calls)
        same_calls = len(pairs) == len(left.reply.calls) == len(right.reply.calls)
        if not same_calls or left.failed != right.failed:
            yield Difference(turns, "calls", "", _summary(left, first), _summary(right, second))
        for one, other in pairs:
            arguments = one.arguments_or_text, other.arguments_or_text
            if not (names and names.steady(arguments[0]) == names.steady(arguments[1])):
                found.append(("arguments", one.name, *arguments))
            found.append(
                ("result", one.name, _result(left, one, stamps), _result(right, other, stamps))
            )
        for kind, name, *values in found:
            nodes = list(islice(differing_nodes(*values), _MOST_PER_VALUE))
            masked = [masked_members(value, whole=True) for value in values] if nodes else []
            for at, *_ in nodes:
                a, b = where_they_part(*(resolve(value, at, ABSENT) for value in masked))
                yield Difference(turns, kind, (name + dotted(at)).lstrip("."), a, b)


def _declarations(turn: Turn, volatility: Volatility | None) -> Json:
    listing = volatility.listing_tools if volatility else ()
    declared = setup_of(turn.request).declarations
    return {name: {} if name in listing else each for name, each in declared.items()}


def _summary(turn: Turn | None, session: Session) -> str:
    if turn is None:
        return "the run has ended"
    if turn.failed:
        cause = next((f for f in session.faults_in(turn) if f.severity == "error"), None)
        status = f"HTTP {turn.exchange.status}"
        return f"{status}: {cause.message}" if cause else f"{status}, and no whole reply"
    names = quote_all(call.name for call in turn.reply.calls)
    return f"calls of {names}" if names else "a reply with no call"


def _paired(left: list[Call], right: list[Call]) -> list[tuple[Call, Call]]:
    """Parallel calls may come in any order, so equal ones are paired first."""
    partners: dict[Call, Call] = {}
    for exactly in (True, False):
        for one in left:
            free = (o for o in right if o.name == one.name and o not in partners.values())
            fitting = (other for other in free if not exactly or other.arguments == one.arguments)
            if one not in partners and (partner := next(fitting, None)):
                partners[one] = partner
    return [(one, partners[one]) for one in left if one in partners]


def _result(turn: Turn, call: Call, stamps: Volatility | None) -> Json:
    answer = turn.answers.get(call)
    if not (answer and answer.result):
        return ABSENT
    value = result_value(answer.result)
    return stamps.steady(value) if stamps else value


def reply_lines(turn: Turn, session: Session) -> Iterator[str]:
    """A reply in a few lines that do not depend on its dialect, to set beside another."""
    reply, exchange = turn.reply, turn.exchange
    status = f"HTTP {exchange.status or '-'}"
    facts = status, turn.model, reply.stop_text, duration(exchange.duration)
    yield ", ".join(filter(None, facts))
    if reply.text:
        yield f"text {quote(reply.text, 400)}"
    for call in reply.calls:
        yield f"call {call.name}({quote(call.arguments_or_text, 400)})"
    for finding in session.faults_in(turn):
        yield f"{SYMBOLS[finding.severity]} {finding.rule}: {finding.message}"
