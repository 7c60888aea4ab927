"""What is being looked at: which turn, in which view, under which filter. It has no widgets."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from inspector.analysis.compare import aligned, differences
from inspector.analysis.playback import Playback
from inspector.analysis.query import Search, parse_filter
from inspector.analysis.statistics import Statistics
from inspector.analysis.turn import Turn
from inspector.formats.feed import Feed
from inspector.model.exchange import Exchange
from inspector.model.finding import Finding
from inspector.tui.rows import Place


class Browser:
    def __init__(self, feeds: Sequence[Feed]) -> None:
        for feed in feeds if len(feeds) > 1 else ():
            feed.read_all()
        # Of compared runs, the list shows the longest, so that every turn can be reached.
        self.feeds, self.session = (
            feeds,
            max((f.session for f in feeds), key=lambda s: len(aligned([s]))),
        )
        self.index = 0
        self.following = feeds[0].growing
        self.playback: Playback | None = None
        self.filter_text = self.needle = ""
        self.hits: list[Place] = []
        self.hit = -1
        self.finding: Finding | None = None
        """The one that the user last went to."""
        self.statistics = Statistics()
        self.jobs: dict[str, Iterator[object]] = {}
        """Work that is done a slice at a time, between keys."""
        self._filtered: list[Exchange] | None = None
        self._problems: tuple[int, list[Finding]] = 0, []
        self._compared: object = None
        self._partners: dict[Turn | None, tuple[Turn | None, ...]] = {}
        self.differing: set[int | None] = set()
        """The listed turns in which compared runs part, or any of them has a fault."""

    @property
    def exchanges(self) -> Sequence[Exchange]:
        if self.playback:
            return [turn.exchange for turn in self.playback.turns[: self.playback.begun]]
        return self.session.exchanges if self._filtered is None else self._filtered

    @property
    def exchange(self) -> Exchange | None:
        exchanges = self.exchanges
        self.index = max(0, min(self.index, len(exchanges) - 1))
        return exchanges[self.index] if exchanges else None

    @property
    def turn(self) -> Turn | None:
        exchange = self.exchange
        return self.turn_of(exchange) if exchange else None

    def turn_of(self, exchange: Exchange) -> Turn | None:
        turn = self.session.turn_of.get(exchange)
        return self.playback.as_of(turn) if turn and self.playback else turn

    def partners(self, turn: Turn) -> tuple[Turn | None, ...]:
        """The turn of each compared run that stands beside this one."""
        sessions = [feed.session for feed in self.feeds]
        own = sessions.index(self.session)
        if self._compared != (state := [len(session.turns) for session in sessions]):
            rows, self._compared = aligned(sessions), state
            self._partners = {row[own]: row for row in rows}
            others = (other for other in sessions if other is not self.session)
            self.differing = {
                found.turns[0] for other in others for found in differences(self.session, other)
            }
            faulty = (
                row[own] for row in rows if any(t and t.worst in ("error", "warning") for t in row)
            )
            self.differing |= {each.number for each in faulty if each}
        row = self._partners.get(self.session.turn(turn.number), (None,) * len(sessions))
        return *row[:own], turn, *row[own + 1 :]

    def problems(self) -> list[Finding]:
        """The errors and warnings known so far, in order."""
        done, ordered = self._problems
        if done < len(self.session.findings):
            ordered += (f for f in self.session.findings[done:] if f.severity != "note")
            ordered.sort(key=lambda finding: (finding.turn, finding.side))
            self._problems = len(self.session.findings), ordered
        return list(filter(self.playback.knows, ordered)) if self.playback else ordered

    def next_finding(self, direction: int) -> Finding | None:
        problems, turn = self.problems(), self.turn
        if not problems:
            return None
        number = turn.number if turn else 0
        at = bisect_left(problems, number, key=lambda finding: finding.turn)
        if self.finding and self.finding.turn == number and self.finding in problems[at:]:
            at = problems.index(self.finding, at) + direction
        elif direction < 0:
            at -= 1
        return problems[at % len(problems)]

    def go_to(self, number: int) -> None:
        """Raises InspectorError if there is no such turn. A filter that hides it is lifted."""
        turn, self.following = self.session.turn(number), False
        if self.playback and self.playback.index_of(turn) >= self.playback.begun:
            self.playback.seek(self.playback.index_of(turn))
        if turn.exchange not in self.exchanges:
            self.set_filter("")
        self.index = self.exchanges.index(turn.exchange)

    def set_filter(self, text: str) -> None:
        test, current = parse_filter(text), self.exchange
        self.filter_text, self._filtered = text.strip(), [] if text.strip() else None
        self.jobs.pop("filter", None)
        if self._filtered is not None:
            self.index, self.jobs["filter"] = 0, self._filtering(test, self._filtered)
        elif current:
            self.index = self.exchanges.index(current)

    def refilter(self) -> None:
        """Catch up with turns that have come or ended since."""
        if self.filter_text and "filter" not in self.jobs:
            self.jobs["filter"] = self._filtering(parse_filter(self.filter_text), [])

    def _filtering(self, test: Callable[[Turn], bool], found: list[Exchange]) -> Iterator[None]:
        for turn in self.session.turns:
            if test(turn):
                found.append(turn.exchange)
            yield
        self._filtered = found

    def search(self, text: str) -> None:
        self.needle, self.hits, self.hit = text, [], -1
        self.jobs.pop("search", None)
        if text:
            self.jobs["search"] = self._searching(Search(text), self.hits)

    def _searching(self, search: Search, hits: list[Place]) -> Iterator[None]:
        for turn in self.session.turns:
            for side, pointer in search.hits(turn):
                hits.append(Place(turn.number, side, pointer))
                yield
            yield

    def count_statistics(self) -> None:
        if "statistics" not in self.jobs:
            self.jobs["statistics"] = self._counting()

    def _counting(self) -> Iterator[None]:
        totals = Statistics()
        for turn in self.visible_turns():
            totals.add(self.playback.as_of(turn) if self.playback else turn)
            yield
        self.statistics = totals

    def visible_turns(self) -> Sequence[Turn]:
        return self.playback.turns[: self.playback.begun] if self.playback else self.session.turns

    def work_for(self, seconds: float) -> list[str]:
        """Advance the jobs. Returns the names of those that are done."""
        deadline, done = time.perf_counter() + seconds, []
        for name, job in list(self.jobs.items()):
            if all(time.perf_counter() < deadline for _ in job):
                del self.jobs[name]
                done.append(name)
        return done
