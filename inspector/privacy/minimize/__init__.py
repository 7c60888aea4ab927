"""Shrinks a session to the little that still gives one finding, and no new one."""

from collections.abc import Iterable

from msgspec.structs import replace

from inspector.analysis.graph import TurnGraph
from inspector.analysis.turn import Turn
from inspector.model.exchange import Exchange
from inspector.model.finding import Finding
from inspector.privacy.minimize.drafts import drafts_of
from inspector.privacy.minimize.shrinking import FindingsOf, Minimizer

_LONGEST_ANCESTRY = 8
_SHORT_BYTES = 1_300
"""Of bodies. Their trace is then under 4 KB."""


def rejected_turn(turn: Turn) -> list[Exchange]:
    """Any part of its request could be the cause, so only the turns that it does not need go."""
    needed = [turn]
    while needed[-1].request.state_at and (earlier := needed[-1].parent):
        needed.append(earlier)
    return [replace(each.exchange, edits=(), turn=None) for each in reversed(needed)]


def minimize(
    graph: TurnGraph, finding: Finding, known: Iterable[Finding], findings_of: FindingsOf
) -> list[Exchange] | None:
    """None if not even the finding's whole conversation gives it alone.

    The turn in which the fault began is kept too, unless that makes the result long.
    """
    last = graph.turn(finding.turn)
    minimizer = Minimizer(finding, known, findings_of)

    def shrunk(turns: list[Turn]) -> list[Exchange] | None:
        return minimizer.shrink() if minimizer.attempt(drafts_of(turns)) else None

    with_origin = shrunk([graph.turn(finding.origin_turn), last]) if finding.origin_turn else None
    if with_origin and sum(e.request.size + len(e.response) for e in with_origin) <= _SHORT_BYTES:
        return with_origin
    if best := shrunk([last]) or with_origin:
        return best
    line = [last]
    while earlier := line[-1].parent:
        line.append(earlier)
    longer = (shrunk(line[:count][::-1]) for count in (2, 3, _LONGEST_ANCESTRY, len(line)))
    return next(filter(None, longer), None)
