"""Shrinks a session to the little that still gives one finding, and no new one."""

from collections.abc import Iterator

from msgspec.structs import replace

from inspector.analysis.rules.replies import PROVIDER_ERROR
from inspector.analysis.session import Session
from inspector.analysis.turn import Turn
from inspector.formats.minimize.drafts import draft_of
from inspector.formats.minimize.shrinking import Minimizer, shrunk
from inspector.model.exchange import Exchange
from inspector.model.finding import Finding

_LONGEST_ANCESTRY = 8
_SHORT_BYTES = 1_300
"""Of bodies. Their trace is then under 4 KB."""


def _ancestry(turn: Turn | None) -> Iterator[Turn]:
    while turn:
        yield turn
        turn = turn.parent


def _rejected_turn(turn: Turn) -> list[Exchange]:
    """Any part of its request could be the cause, so only the turns that it does not need go."""
    needed = [turn]
    while needed[-1].request.state_at and (earlier := needed[-1].parent):
        needed.append(earlier)
    return [replace(each.exchange, edits=(), turn=None) for each in reversed(needed)]


def minimize(session: Session, finding: Finding) -> list[Exchange] | None:
    """None if not even the finding's whole conversation gives it alone.

    The turn in which the fault began is kept too, unless that makes the result long.
    """
    last = session.turn(finding.turn)
    if finding.rule == PROVIDER_ERROR.id:
        return _rejected_turn(last)
    line = list(_ancestry(last))
    with_origin = [[session.turn(finding.origin_turn), last]] if finding.origin_turn else []
    longer = [line[:count][::-1] for count in (2, 3, _LONGEST_ANCESTRY, len(line))]
    minimizer, best = Minimizer(session, finding), None
    for choices in (with_origin, [[last]], longer):
        if best and (
            choices is longer or sum(e.request.size + len(e.response) for e in best) <= _SHORT_BYTES
        ):
            break
        if any(minimizer.attempt([draft_of(turn) for turn in choice]) for choice in choices):
            best = shrunk(minimizer)
    return best
