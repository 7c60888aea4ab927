"""Tools that keep failing."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from inspector.analysis.tool_failures import Failure, failure_of
from inspector.analysis.turn import Link, Turn
from inspector.analysis.window import tool_of
from inspector.model.finding import Fault
from inspector.model.patterns import lazy_pattern
from inspector.privacy.display import clip, quote
from inspector.rules.rule import Rule, TurnContext

_ROUNDS_ALIKE, _ROUNDS = 3, 5
_MOST_STEPS = 200
_FIGURES = lazy_pattern(r"\d+")


class _Failed(NamedTuple):
    link: Link
    how: Failure
    round: object
    """The same for parallel calls."""


def _streak(turn: Turn, name: str) -> tuple[list[_Failed], bool]:
    """The tool's failures since it last worked, latest first, and whether those are all."""
    streak, rounds, was_result = list[_Failed](), 0, False
    for step in islice(turn.step.backwards(), _MOST_STEPS):
        rounds += was_result and not step.links
        was_result = bool(step.links)
        for link in reversed(step.links):
            if tool_of(link) == name:
                if (how := failure_of(link.result, turn)) is None:
                    return streak, True
                streak.append(_Failed(link, how, rounds))
    return streak, turn.step.depth <= _MOST_STEPS


def _failing(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    if turn.step.depth < 2 * _ROUNDS_ALIKE:
        return
    latest: dict[str, str] = {}
    for step in turn.newest_steps():
        for link in step.links:
            if failure_of(link.result, turn):
                at = step.pointer + link.result.pointer + link.result.layout.payload
                latest.setdefault(tool_of(link), at)
    for name, at in latest.items():
        streak, is_whole = _streak(turn, name)
        by_round = {each.round: each.link.result.text for each in streak}
        words = {_FIGURES.sub("", text[:300]) for text in islice(by_round.values(), _ROUNDS_ALIKE)}
        if len(by_round) >= (_ROUNDS_ALIKE if len(words) == 1 else _ROUNDS):
            count = f"{'' if is_whole else 'at least '}{len(streak):,} times in a row"
            how = " (inferred from its words)" if streak[0].how == "inferred" else ""
            said = quote(streak[0].link.result.text, 120)
            message = f"{clip(name, 80)} has failed {count}{how}: {said}"
            yield Fault(at, message, subject=name, is_update=True)


TOOL_FAILING = Rule(
    "tool-failing",
    "warning",
    "A tool has failed in three rounds in a row with the same error, or in five with any. Where a "
    "result has no error mark, failure is inferred from its words.",
    "Mend the tool, or have its error say what to do instead. Stop the loop after a few failures.",
    "The results themselves.",
    any_host=True,
    is_portable=True,
    on_request=_failing,
)
RULES = (TOOL_FAILING,)
