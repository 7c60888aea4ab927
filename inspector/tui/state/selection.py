"""Which exchanges are listed, and which of them is being looked at."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from inspector.analysis.playback import Playback
from inspector.analysis.query import Listed, TurnTest, parse_filter
from inspector.analysis.turn import Turn
from inspector.model.exchange import Exchange
from inspector.model.finding import Finding
from inspector.rules.session import Session
from inspector.tui.state.jobs import Jobs
from inspector.tui.state.listing import Listing

_MOST_SKIPPED = 20


class Selection:
    """The list has the session, the turns that fit a filter, or those that have played."""

    def __init__(self, session: Session, jobs: Jobs, *, following: bool) -> None:
        self.session, self._jobs = session, jobs
        self.index = 0
        self.following = following
        self.playback: Playback | None = None
        self.filter_text = ""
        self.finding: Finding | None = None
        """The one that the user last went to."""
        self._filtered: list[Exchange] | None = None
        self._problems: list[Finding] = []
        self._findings_seen = self._revision = 0
        self.listing = Listing(session, folds=True)
        self.has_opened = False
        """The cursor has found the main conversation, or the user has moved it."""

    @property
    def exchanges(self) -> Sequence[Exchange]:
        if self.playback:
            return [turn.exchange for turn in self.visible_turns()]
        return self.listing.exchanges if self._filtered is None else self._filtered

    @property
    def exchange(self) -> Exchange | None:
        exchanges = self.exchanges
        self.index = max(0, min(self.index, len(exchanges) - 1))
        return exchanges[self.index] if exchanges else None

    @property
    def turn(self) -> Turn | None:
        exchange = self.exchange
        return self.turn_of(exchange) if exchange else None

    @property
    def number(self) -> int:
        """0 where no turn is selected."""
        return turn.number if (turn := self.turn) else 0

    def catch_up(self, *, is_whole: bool = False) -> None:
        """List what has come since, and stay on the same exchange."""
        current = self.exchange
        self.listing.catch_up()
        if is_whole and self.listing.folded and not self.listing.exchanges:
            self.show_side_requests(True)
        self._stay_on(current)
        if not (self.has_opened or self.filter_text or self.playback):
            self._open_on_main()

    def _open_on_main(self) -> None:
        for index, exchange in enumerate(self.exchanges[:_MOST_SKIPPED]):
            turn = self.session.turn_of.get(exchange)
            if turn and self.session.conversations.of(turn).kind == "main":
                self.index, self.has_opened = index, True
                return

    def _stay_on(self, exchange: Exchange | None) -> None:
        """Or on the nearest one before it, if it is no longer listed."""
        if exchange is None or self.exchange is exchange or self.playback:
            return
        earlier = self.session.exchanges[: self.session.exchanges.index(exchange) + 1]
        places = {listed: index for index, listed in enumerate(self.exchanges)}
        self.index = next((places[each] for each in reversed(earlier) if each in places), 0)

    def follow(self) -> None:
        """Go to the newest that is listed, which a sub-agent's place keeps from being the last."""
        self._stay_on(self.session.exchanges[-1] if self.session.exchanges else None)

    def show_side_requests(self, shown: bool) -> None:
        current, self.listing = self.exchange, Listing(self.session, folds=not shown)
        self.listing.catch_up()
        self._stay_on(current)

    def turn_of(self, exchange: Exchange) -> Turn | None:
        turn = self.session.turn_of.get(exchange)
        return self.playback.as_of(turn) if turn and self.playback else turn

    def problems(self) -> list[Finding]:
        """The errors and warnings known so far, in order."""
        if self._revision != self.session.report.revision:
            self._revision = self.session.report.revision
            self._problems, self._findings_seen = [], 0
        ordered = self._problems
        if fresh := self.session.findings[self._findings_seen :]:
            self._findings_seen += len(fresh)
            ordered += (finding for finding in fresh if finding.is_problem)
            ordered.sort(key=lambda finding: (finding.turn, finding.side))
        return list(filter(self.playback.knows, ordered)) if self.playback else ordered

    def next_finding(self, direction: int) -> Finding | None:
        problems, number = self.problems(), self.number
        if not problems:
            return None
        at = bisect_left(problems, number, key=lambda finding: finding.turn)
        if self.finding and self.finding.turn == number and self.finding in problems[at:]:
            at = problems.index(self.finding, at) + direction
        elif direction < 0:
            at -= 1
        return problems[at % len(problems)]

    def go_to(self, number: int) -> None:
        """Raises InspectorError if there is no such turn. What hides it is lifted."""
        turn, self.following = self.session.turn(number), False
        if self.playback and self.playback.index_of(turn) >= self.playback.begun:
            self.playback.seek(self.playback.index_of(turn))
        self.catch_up()
        self.has_opened = True
        if turn.exchange not in self.exchanges:
            self.set_filter("")
        if turn.exchange not in self.exchanges:
            self.show_side_requests(True)
        self.index = self.exchanges.index(turn.exchange)

    def set_filter(self, text: str) -> None:
        test, current = parse_filter(text), self.exchange
        self.filter_text, self._filtered = text.strip(), None
        self._jobs.pop("filter", None)
        if self.filter_text:
            self.index, self._filtered = 0, []
            self._jobs["filter"] = self._filtering(test, self._filtered)
        else:
            self._stay_on(current)

    def refilter(self) -> None:
        """Catch up with turns that have come or ended since."""
        if self.filter_text and "filter" not in self._jobs:
            self._jobs["filter"] = self._filtering(parse_filter(self.filter_text), [])

    def _filtering(self, test: TurnTest, found: list[Exchange]) -> Iterator[None]:
        for turn in self.session.turns:
            if test(Listed(turn, self.session.marks(turn), self.session.conversations.of(turn))):
                found.append(turn.exchange)
            yield
        self._filtered = found

    def visible_turns(self) -> Sequence[Turn]:
        return self.playback.turns[: self.playback.begun] if self.playback else self.session.turns
