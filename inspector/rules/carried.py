"""Faults that turn after turn resends. Each is held once, so a turn costs only its new ones."""

from collections import Counter
from collections.abc import Callable, Iterable

from msgspec import Struct

from inspector.model.chains import new_links
from inspector.model.finding import Fault, Finding, Mark, Sighting
from inspector.rules.registry import RULES


class Carried(Struct, eq=False):
    """The faults of a history, as a chain. A turn keeps the last link of its own."""

    before: Carried | None
    fault: Fault
    rules: frozenset[str]
    """Of this link and those before it."""
    may_lapse: bool
    """This fault or an earlier one goes once the user speaks."""
    mark: Mark | None = None
    """Set when a turn first carries it. A fault may lapse before any does."""

    def marks(self) -> list[Mark]:
        return [link.mark for link in new_links(self, ())[1] if link.mark]


def with_faults(last: Carried | None, faults: Iterable[Fault]) -> Carried | None:
    for fault in faults:
        rules = last.rules if last else frozenset()
        rules = rules if fault.rule in rules else rules | {fault.rule}
        may_lapse = RULES[fault.rule].lapses_at_prompt or bool(last and last.may_lapse)
        last = Carried(last, fault, rules, may_lapse)
    return last


def after_prompt(last: Carried | None) -> Carried | None:
    lasting = []
    while last and last.may_lapse:
        if not RULES[last.fault.rule].lapses_at_prompt:
            lasting.append(last.fault)
        last = last.before
    return with_faults(last, reversed(lasting))


class Carriers:
    """Successive turns, and which of them carry each finding.

    A finding gets a Sighting that stays open for as long as the turns carry it, so an inherited
    finding is not touched.
    """

    def __init__(self) -> None:
        self._turns: list[int] = []
        self._open: dict[Carried, tuple[Finding, Sighting]] = {}
        """The links of the latest turn's chain, oldest first."""
        self.present: Counter[Finding] = Counter()

    def add(self, turn: int, last: Carried | None, mark_of: Callable[[Fault], Mark]) -> None:
        kept, new = new_links(last, self._open)
        while self._open and next(reversed(self._open)) is not kept:
            finding, sighting = self._open.popitem()[1]
            sighting.stop = len(self._turns)
            self.present[finding] -= 1
        for link in new:
            link.mark = link.mark or mark_of(link.fault)
            self._open[link] = link.mark.finding, self._sighting(link.mark.finding)
            self.present[link.mark.finding] += 1
        self._turns.append(turn)

    def _sighting(self, finding: Finding) -> Sighting:
        """A finding that has only moved to another step keeps its sighting."""
        latest = finding.sightings[-1] if finding.sightings else None
        if latest and latest.turns is self._turns and latest.stop == len(self._turns):
            latest.stop = None
        else:
            finding.sightings.append(latest := Sighting(self._turns, len(self._turns)))
        return latest
