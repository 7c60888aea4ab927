"""Finds the recorded turn that a new request means."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from msgspec import Struct

from inspector.analysis.comparison import newest_values
from inspector.analysis.turn import Turn
from inspector.analysis.volatile import Volatility
from inspector.proxy.interceptors.replay.differences import differences_in_words
from inspector.proxy.interceptors.replay.digests import Digests, SteadyDigests
from inspector.proxy.interceptors.replay.folders import Folders
from inspector.proxy.messages import VOLATILE, ReplaySettings
from inspector.rules.registry import RULES
from inspector.rules.session import Session

_MOST_DIFFERENCES = 3
_MOST_CANDIDATES = 64


class Asked(NamedTuple):
    """A request, and the session that has checked it."""

    turn: Turn
    session: Session

    @property
    def errors(self) -> frozenset[str]:
        """The rules that it breaks, of those that are errors on the vendor's host."""
        broken = self.session.report.broken_rules(self.turn.number)
        return frozenset(rule for rule in broken if RULES[rule].severity == "error")

    @property
    def side_job(self) -> str:
        """What a client wants of it for its own ends, such as a title. Empty for the loop's own."""
        conversation = self.session.conversations.of(self.turn)
        return conversation.kind if conversation.is_side else ""


class _Group(Struct, eq=False):
    """Recorded turns whose requests mean exactly the same. They are served in order."""

    turns: list[Turn]
    served: int = 0

    @property
    def is_used_up(self) -> bool:
        return self.served >= len(self.turns)

    @property
    def first(self) -> Turn:
        return self.turns[0]


class _Rank(NamedTuple):
    """Of a recorded turn that a request may get. The lowest wins."""

    has_other_ids: bool
    differences: int
    is_streamed_otherwise: bool
    is_used_up: bool
    is_elsewhere: bool
    """It is at the same position only once the volatile is left out."""
    number: int


class Match(NamedTuple):
    turn: Turn
    tolerated: list[str]
    """The kinds in which it differs, besides the volatile ones."""
    is_exact: bool
    repeated: bool
    is_by_position: bool = False


class _Index:
    """The recorded requests by their position, with nothing volatile in it."""

    def __init__(self, groups: Iterable[_Group], digests: SteadyDigests) -> None:
        self.digests = digests
        self.at: dict[int, list[_Group]] = defaultdict(list)
        self.with_ids: dict[tuple[int, int], list[_Group]] = defaultdict(list)
        self.passing: dict[int, Turn] = {}
        """By position, the first turn whose history passes through it."""
        for group in groups:
            position = digests.position(group.first)
            self.at[position].append(group)
            self.with_ids[position, digests.course(group.first.step).ids].append(group)
            for step in group.first.step.backwards():
                if (position := digests.course(step).position) in self.passing:
                    break
                self.passing[position] = group.first


class Matcher:
    """Matches by meaning: exactly if it can, and else without what is volatile.

    Only turns at the same position in a conversation are candidates, and a candidate may differ in
    nothing but the kinds that are tolerated.
    """

    def __init__(self, recorded: list[Turn], session: Session, settings: ReplaySettings) -> None:
        self._recorded, self._session, self._settings = recorded, session, settings
        self._tolerate = set(settings.tolerate)
        self._exact = Digests()
        self._groups: dict[object, _Group] = {}
        self._after: dict[int, list[_Group]] = defaultdict(list)
        """By the number of replies in their histories."""
        for turn in recorded:
            group = self._groups.setdefault(self._key(Asked(turn, session)), _Group([]))
            if not group.turns:
                self._after[self._replies(turn)].append(group)
            group.turns.append(turn)
        self.folders = Folders(is_on="folders" in self._tolerate)
        self._built: _Index | None = None

    def _volatility(self, kinds: set[str]) -> Volatility:
        folders = self.folders.tokens if "folders" in kinds else {}
        return Volatility(kinds, self._recorded, self._settings.ignore, folders)

    @property
    def _index(self) -> _Index:
        """A run that repeats the recording exactly never needs it."""
        if self._built is None:
            digests = SteadyDigests(self._volatility(self._tolerate), self._recorded)
            self._built = _Index(self._groups.values(), digests)
        return self._built

    @property
    def steady(self) -> SteadyDigests:
        return self._index.digests

    def _replies(self, turn: Turn) -> int:
        return self._exact.course(turn.step).replies

    def _key(self, asked: Asked) -> object:
        turn, exact = asked.turn, self._exact
        meaning = exact.position(turn), exact.course(turn.step), exact.setup(turn.request)
        return turn.dialect, turn.request.stream, meaning, asked.errors

    def _as_far_along(self, turn: Turn) -> Iterator[_Group]:
        unused = (group for group in self._after[self._replies(turn)] if not group.is_used_up)
        return islice(unused, _MOST_CANDIDATES)

    def match(self, asked: Asked) -> Match | None:
        """Requests that mean the same get their recorded replies in order, then the last again."""
        turn, twin = asked.turn, self._groups.get(self._key(asked))
        if twin and not twin.is_used_up:
            return self._take(twin, [], is_exact=True)
        if self.folders.learn(turn, (group.first for group in self._as_far_along(turn))):
            self._built = None
        ranked = []
        for group in self._groups_for(turn):
            if self._tolerate.issuperset(differences := self._differences(asked, group.first)):
                ranked.append((self._rank(turn, group, differences), group, differences))
        if not ranked:
            return None
        _, group, differences = min(ranked, key=lambda each: each[0])
        return self._take(group, differences, is_exact=group is twin)

    def match_by_position(self, asked: Asked) -> Match | None:
        """The unplayed turn with the same job that is as far along, whatever its request says."""
        turn, job = asked.turn, asked.side_job
        course = self._exact.course(turn.step)
        # Its calls were served from the recording, so their ids tell its conversation.
        along = self._after[course.replies]
        same_ids = (g for g in along if self._exact.course(g.first.step).ids == course.ids)
        unused = (g for g in chain(same_ids, along) if not g.is_used_up)
        groups = (g for g in unused if Asked(g.first, self._session).side_job == job)

        def distance(group: _Group) -> tuple[bool, bool, _Rank]:
            rank = self._rank(turn, group, self._differences(asked, group.first))
            says_other = self.steady.position(turn) != self.steady.position(group.first)
            return rank.has_other_ids, says_other, rank

        best = min(islice(groups, _MOST_CANDIDATES), key=distance, default=None)
        if best is None:
            return None
        return self._take(best, [], is_exact=False)._replace(is_by_position=True)

    def _take(self, group: _Group, tolerated: list[str], *, is_exact: bool) -> Match:
        turn = group.turns[min(group.served, len(group.turns) - 1)]
        match = Match(turn, tolerated, is_exact, group.is_used_up)
        group.served += 1
        return match

    def _rank(self, turn: Turn, group: _Group, differences: list[str]) -> _Rank:
        first, exact = group.first, self._exact
        return _Rank(
            exact.course(first.step).ids != exact.course(turn.step).ids,
            len(differences),
            first.request.stream != turn.request.stream,
            group.is_used_up,
            exact.position(first) != exact.position(turn),
            first.number,
        )

    def _groups_for(self, turn: Turn) -> list[_Group]:
        """Another provider's turn stands in only where the request's own has none."""
        index, position = self._index, self.steady.position(turn)
        groups = index.with_ids.get((position, self.steady.course(turn.step).ids), [])
        groups = [*groups, *index.at.get(position, ())]
        own = [group for group in groups if group.first.dialect is turn.dialect] or groups
        unused = (group for group in own if not group.is_used_up)
        return [*dict.fromkeys([*islice(unused, _MOST_CANDIDATES), *own[:_MOST_CANDIDATES]])]

    def _differences(self, asked: Asked, recorded: Turn) -> list[str]:
        turn, steady = asked.turn, self.steady
        new, old = steady.course(turn.step), steady.course(recorded.step)
        new_setup, old_setup = steady.setup(turn.request), steady.setup(recorded.request)
        differs = {
            "system": steady.system(turn) != steady.system(recorded),
            "results": new.results != old.results,
            "tools": new_setup.outline != old_setup.outline,
            "settings": new_setup.choice != old_setup.choice,
        }
        if turn.dialect is recorded.dialect:
            differs["results"] |= new.errors != old.errors
            differs["tools"] |= new_setup.tools != old_setup.tools
            differs["settings"] |= new_setup.settings != old_setup.settings
            differs["history"] = (new.wording, new.details) != (old.wording, old.details)
            differs["faults"] = any(self._changed_faults(asked, recorded))
        return [name for name, found in differs.items() if found]

    def explain(self, asked: Asked) -> str:
        """How a request with no match differs from the nearest recorded turn."""
        turn = asked.turn
        if firsts := [group.first for group in self._groups_for(turn)]:
            nearest = min(firsts, key=lambda other: len(self._differences(asked, other)))
            kinds = [k for k in self._differences(asked, nearest) if k not in self._tolerate]
            hint = f"--tolerate {','.join(kinds)} would accept it"
        else:
            nearest, hint = self._nearest_elsewhere(asked), "--by-position would go on"
        rejected_for = Asked(nearest, self._session).errors
        is_mended = nearest.exchange.status == 400 and asked.errors < rejected_for
        if is_mended and turn.dialect is nearest.dialect:
            return (
                f"turn {nearest.number} was rejected for "
                f"{' and '.join(sorted(rejected_for - asked.errors))}, and this request is free of "
                "that. The recording has no reply to the mended request; --live would send it on"
            )
        details = self.in_words(asked, nearest) or "its results answer other calls"
        advice = f"{hint}, and --live would send it on"
        return f"the nearest is turn {nearest.number}, but {details}; {advice}"

    def _nearest_elsewhere(self, asked: Asked) -> Turn:
        """The turn that is as far along, in the conversation that begins most like it."""
        turn, conversations = asked.turn, self._session.conversations
        positions = (self.steady.course(step).position for step in turn.step.backwards())
        nearest = next(filter(None, map(self._index.passing.get, filter(None, positions))), None)
        if nearest is None or conversations.of(nearest).is_side:
            in_loop = (each for each in self._recorded if not conversations.of(each).is_side)
            nearest = next(in_loop, self._recorded[0])
        own = conversations.of(nearest).turns
        reached = [each for each in own if self._replies(each) <= self._replies(turn)]
        return reached[-1] if reached else nearest

    def volatile_kinds(self, turn: Turn, recorded: Turn) -> list[str]:
        """Those without which the newest values of the two would differ more."""

        def differing(kinds: set[str]) -> int:
            steady = self._volatility(kinds).steady
            old, new = (set(map(steady, newest_values(each))) for each in (recorded, turn))
            return len(new - old)

        least = differing(self._tolerate)
        return [kind for kind in VOLATILE if differing(self._tolerate - {kind}) > least]

    def in_words(self, asked: Asked, recorded: Turn, *, exactly: bool = False) -> str:
        digests = self._exact if exactly else self.steady
        found = differences_in_words(recorded, asked.turn, digests)
        found = chain(self._changed_faults(asked, recorded), found)
        return "; ".join(islice(found, 1 if exactly else _MOST_DIFFERENCES))

    def _changed_faults(self, asked: Asked, recorded: Turn) -> Iterator[str]:
        """A mended request must not get its old rejection, nor a broken one its old success."""
        if asked.turn.dialect is not recorded.dialect:
            return
        old, new = Asked(recorded, self._session).errors, asked.errors
        if recorded.exchange.status == 400:
            for rule in sorted(old - new):
                yield f"it was rejected for {rule}, and this request is free of that"
        elif new - old:
            found = (mark.finding for mark in asked.session.marks(asked.turn))
            yield from (f"this has a new fault: {f.message}" for f in found if f.rule in new - old)
