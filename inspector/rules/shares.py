"""Splits a session of many conversations into shares that can be checked apart, and joins them.

The split is a guess. Each share tells what it has looked up, and if another share has that, the
session is checked whole instead. So the findings never depend on the number of cores.
"""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from inspector.dialects.detection import dialect_of
from inspector.model.body import History
from inspector.model.chains import new_links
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


def split(exchanges: Sequence[Exchange], count: int, profile: Profile) -> list[list[Exchange]]:
    """By the opening of each history. Empty if that would gain nothing. It numbers the turns."""
    if count < 2 or len(exchanges) < LEAST_TURNS or profile.budget != Budget():
        return []
    addresses = {address_of(exchange.url) for exchange in exchanges} - {""}
    if len(addresses) > 1 or any(each.rebuilt or each.citation for each in exchanges):
        return []
    shares: list[list[Exchange]] = [[] for _ in range(count)]
    share_of: dict[History | None, list[Exchange]] = {None: shares[0]}
    number = 0
    for exchange in exchanges:
        if dialect_of(exchange):
            exchange.turn = number = max(exchange.turn or 0, number + 1)
        known, new = new_links(exchange.request.history, share_of)
        share = min(shares, key=len) if new and not known else share_of[known]
        share_of |= dict.fromkeys(new, share)
        share.append(exchange)
    if max(map(len, shares)) > _LARGEST_SHARE * len(exchanges):
        return []
    probes = [checked(share[: _PROBED_TURNS // count], profile)[1] for share in shares]
    return shares if are_apart(probes) else []
