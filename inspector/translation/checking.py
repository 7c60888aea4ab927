"""A session's translation, judged by the target's own rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from inspector.analysis.turn import Turn
from inspector.dialects.base import Dialect
from inspector.model.finding import Finding
from inspector.rules.session import Session, reading_order
from inspector.rules.shares import Common, merge_repeats
from inspector.translation.translate import Translator

PART_TURNS = 1_000


def _in_parts(turns: Sequence[Turn]) -> list[list[Turn]]:
    """Each has whole conversations, and is in the order of its turns."""
    sizes = Counter(turn.conversation for turn in turns)
    part_of, before = {}, 0
    for conversation, size in sizes.items():
        part_of[conversation] = before // PART_TURNS
        before += size
    parts = defaultdict(list)
    for turn in turns:
        parts[part_of[turn.conversation]].append(turn)
    return list(parts.values())


class TranslationCheck:
    """It goes a few conversations at a time, so that two whole sessions are never held."""

    def __init__(self, source: Session, target: Dialect) -> None:
        self._source, self.translator = source, Translator(target)
        self._common: list[Common] = []
        found = source.findings
        self._known = Counter((f.rule, f.turn, f.side, f.severity) for f in found)
        self._failed = {f.turn for f in found if f.side == "response" and f.severity == "error"}

    def parts(self) -> Iterator[Session]:
        source, name = self._source, self.translator.target.name
        for turns in _in_parts(source.turns):
            part = Session.of(self.translator.exchanges(turns), source.profile, is_translation=True)
            problems = *part.read_problems, *part.report.failures.values()
            source.read_problems += (f"as {name}, {problem}" for problem in problems)
            for finding in part.findings:
                finding.target = name
            self._common.append(part.report.common())
            yield part

    def new_in(self, part: Session) -> list[Finding]:
        """What a part has and the source has not."""
        found = []
        for finding in part.ordered_findings():
            key = finding.rule, finding.turn, finding.side, finding.severity
            self._known[key] -= 1
            restated = finding.side == "response" and finding.turn in self._failed
            if self._known[key] < 0 and finding.severity != "note" and not restated:
                found.append(finding)
        return found

    def joined(self, found: Iterable[Finding]) -> list[Finding]:
        """Call it once, with findings of all parts. What several parts have becomes one finding."""
        repeats = merge_repeats(self._common)
        return sorted((each for each in found if each not in repeats), key=reading_order)
