"""Splits a session of many conversations into shares that can be checked apart, and joins them.

The split is a guess. Each share tells what it has looked up, and if another share has that, the
session is checked whole instead. So the findings never depend on the number of cores.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple

from inspector.analysis.lineage import HistoryReader
from inspector.dialects.base import Dialect
from inspector.dialects.detection import dialect_of
from inspector.model.body import History
from inspector.model.chains import fold_chain
from inspector.model.exchange import Exchange, address_of
from inspector.model.finding import Finding
from inspector.providers.limits import Budget, Profile
from inspector.rules.session import Session

LEAST_TURNS = 1_500
_PROBED_TURNS = 100
_LARGEST_SHARE = 0.8


type Common = dict[tuple[object, ...], Finding]
"""Findings that belong to no one conversation, by what makes them the same."""


class Lookups(NamedTuple):
    """How a share may bear on the others."""

    sought: set[object]
    offered: set[object]
    common: Common
    is_fully_checked: bool

    def add(self, other: Lookups) -> None:
        self.sought.update(other.sought)
        self.offered.update(other.offered)
        self.common.update(other.common)


def checked(
    share: Sequence[Exchange], profile: Profile, *, is_translation: bool = False
) -> tuple[Session, Lookups]:
    session = Session(profile, is_translation=is_translation)
    lineage = session.graph.lineage
    lineage.sought = sought = set[object]()
    session.add_all(share)
    session.refresh()
    return session, Lookups(
        sought, lineage.offered(), session.report.common(), not session.problems
    )


def are_apart(lookups: Sequence[Lookups]) -> bool:
    for one, other in permutations(lookups, 2):
        # A finding that a provider has confirmed, or that sums up a loss, cannot be merged.
        both = (one.common[key] for key in one.common.keys() & other.common.keys())
        if any(f.provider_message or f.waste for f in both) or not one.sought.isdisjoint(
            other.offered
        ):
            return False
    return all(each.is_fully_checked for each in lookups)


def merge_repeats(shares: Iterable[Common]) -> set[Finding]:
    """The findings that another share has had first. Their turns are added to that one's."""
    firsts: dict[object, Finding] = {}
    later = set()
    common = (pair for each in shares for pair in each.items())
    for key, finding in sorted(common, key=lambda pair: pair[1].turn):
        if (first := firsts.setdefault(key, finding)) is not finding:
            first.sightings += finding.sightings
            later.add(finding)
    return later


class _Openings:
    """What the first message of each history means. Its bytes may change, as cache marks move."""

    def __init__(self, dialect: Dialect) -> None:
        self._reader, self._known = HistoryReader(dialect), dict[History, int]()

    def of(self, history: History | None) -> int:
        return fold_chain(history, self._known, 0, self._first)

    def _first(self, found: int, node: History) -> int:
        return found or self._reader.meaning(node)


def split(exchanges: Sequence[Exchange], count: int, profile: Profile) -> list[list[Exchange]]:
    """By the opening of each history. Empty if that would gain nothing. It numbers the turns."""
    if count < 2 or len(exchanges) < LEAST_TURNS or profile.budget != Budget():
        return []
    addresses = {address_of(exchange.url) for exchange in exchanges} - {""}
    if len(addresses) > 1 or any(each.rebuilt or each.citation for each in exchanges):
        return []
    shares: list[list[Exchange]] = [[] for _ in range(count)]
    share_of: dict[int, list[Exchange]] = {}
    openings, number = cache(_Openings), 0
    for exchange in exchanges:
        opening = 0
        if dialect := dialect_of(exchange):
            exchange.turn = number = max(exchange.turn or 0, number + 1)
            opening = openings(dialect).of(exchange.request.history)
        if opening not in share_of:
            share_of[opening] = min(shares, key=len)
        share_of[opening].append(exchange)
    if max(map(len, shares)) > _LARGEST_SHARE * len(exchanges):
        return []
    probes = [checked(share[: _PROBED_TURNS // count], profile)[1] for share in shares]
    return shares if are_apart(probes) else []
