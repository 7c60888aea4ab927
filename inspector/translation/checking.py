"""A session's translation, judged by the target's own rules.

It goes a few conversations at a time, so that two whole sessions are not held at once. If those
parts turn out to bear on each other, it starts again with all of them together.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from inspector.analysis.turn import Turn
from inspector.dialects.base import Dialect
from inspector.model.finding import Finding
from inspector.providers.limits import Budget
from inspector.rules import shares
from inspector.rules.session import Session, reading_order
from inspector.translation.adapt import Loss
from inspector.translation.translate import Translator

PART_TURNS = 1_000

type Take[Taken] = Callable[[Session, list[Finding]], Iterable[Taken]]
"""What to keep of a part, given the findings that it has and the source has not."""


class CheckedTranslation[Taken](NamedTuple):
    taken: list[Taken]
    losses: list[Loss]
    repeats: set[Finding]
    """Those that another part has had first."""

    def joined(self, found: Iterable[Finding]) -> list[Finding]:
        return sorted((each for each in found if each not in self.repeats), key=reading_order)


def _in_parts(turns: Sequence[Turn]) -> list[list[Turn]]:
    """Each has whole conversations, and is in the order of its turns."""
    part_of, before = {}, 0
    for conversation, size in Counter(turn.conversation for turn in turns).items():
        part_of[conversation] = before // PART_TURNS
        before += size
    parts = defaultdict(list)
    for turn in turns:
        parts[part_of[turn.conversation]].append(turn)
    return list(parts.values())


class _SourceFindings:
    def __init__(self, found: Sequence[Finding]) -> None:
        self._known = Counter((f.rule, f.turn, f.side, f.severity) for f in found)
        self._failed = {f.turn for f in found if f.side == "response" and f.severity == "error"}

    def is_new(self, finding: Finding) -> bool:
        """Each of the source's accounts for one of the translation's."""
        key = finding.rule, finding.turn, finding.side, finding.severity
        self._known[key] -= 1
        is_restated = finding.side == "response" and finding.turn in self._failed
        return self._known[key] < 0 and finding.severity != "note" and not is_restated


def _checked[Taken](
    source: Session, parts: list[list[Turn]], target: Dialect, take: Take[Taken]
) -> CheckedTranslation[Taken] | None:
    """None if there are several parts, and they are not apart."""
    translator, known = Translator(target), _SourceFindings(source.findings)
    earlier = shares.Lookups(set(), set(), {}, is_fully_checked=True)
    taken, common = list[Taken](), list[shares.Common]()
    for turns in parts:
        exchanges = translator.exchanges(turns)
        part, lookups = shares.checked(exchanges, source.profile, is_translation=True)
        if len(parts) > 1 and not shares.are_apart([earlier, lookups]):
            return None
        earlier.add(lookups)
        common.append(lookups.common)
        problems = *part.read_problems, *part.report.failures.values()
        source.read_problems += (f"as {target.name}, {problem}" for problem in problems)
        for finding in part.findings:
            finding.target = target.name
        taken += take(part, list(filter(known.is_new, part.ordered_findings())))
    return CheckedTranslation(taken, translator.losses, shares.merge_repeats(common))


def check_translation[Taken](
    source: Session, target: Dialect, take: Take[Taken]
) -> CheckedTranslation[Taken]:
    whole = [source.turns]
    parts = _in_parts(source.turns) if source.profile.budget == Budget() else whole
    attempts = (_checked(source, each, target, take) for each in (parts, whole))
    return next(each for each in attempts if each is not None)
