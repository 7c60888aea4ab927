"""A session's graph and findings together, which the app, `check` and `export` all read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import batched
from operator import attrgetter
from typing import Self

from inspector.analysis.conversations import Conversations
from inspector.analysis.graph import TurnGraph
from inspector.analysis.records import TurnRecord, record_of
from inspector.analysis.turn import Turn
from inspector.dialects import DIALECTS
from inspector.dialects.detection import dialect_of
from inspector.dialects.endpoints import unread_api_of
from inspector.dialects.replies import read_reply
from inspector.model.canonical import Reply
from inspector.model.exchange import Exchange
from inspector.model.figures import plural
from inspector.model.finding import SEVERITIES, Finding, Mark, Severity, Side
from inspector.model.jsontext import Json
from inspector.providers.limits import Profile
from inspector.rules.registry import RULES
from inspector.rules.report import Report

_CARRIED_CONVERSATIONS = 512
_READ_AHEAD = 48
_number = attrgetter("number")


def reading_order(finding: Finding) -> tuple[int, Side, int]:
    """By turn, the request first, the most severe first."""
    return finding.turn, finding.side, SEVERITIES.index(finding.severity)


class Session:
    """Takes exchanges in order of start. Work is proportional to what is new in each.

    It never raises on bad traffic or on a bug of ours: `problems` says what went unchecked.
    """

    def __init__(
        self, profile: Profile | None = None, *, check: bool = True, is_translation: bool = False
    ) -> None:
        """A translation's usage is its source's, and tells nothing of it."""
        self._is_translation = is_translation
        self.profile = profile or Profile()
        self.exchanges: list[Exchange] = []
        self.turn_of: dict[Exchange, Turn] = {}
        self.graph = TurnGraph()
        self.report = Report(self.profile, RULES.values())
        self.read_problems: list[str] = []
        """What could not be read or analysed."""
        self._unchecked: Counter[str] = Counter()
        """Numbers of requests, by what to say of them."""
        self._check = check
        self._unfinished: list[Turn] = []
        self._replies: dict[Exchange, tuple[Reply, Json]] = {}
        """Those that were read ahead."""

    @classmethod
    def of(
        cls, exchanges: Iterable[Exchange], profile: Profile | None = None, **options: bool
    ) -> Session:
        session = cls(profile, **options)
        session.add_all(exchanges)
        session.refresh()
        return session

    @property
    def turns(self) -> list[Turn]:
        return self.graph.turns

    @cached_property
    def conversations(self) -> Conversations:
        return Conversations(self.turns)

    @property
    def findings(self) -> list[Finding]:
        return self.report.findings

    @property
    def counts(self) -> dict[Severity, int]:
        return self.report.counts

    @property
    def problems(self) -> list[str]:
        """All that went unchecked, each as a line."""
        counted = (plural(count, "request") + why for why, count in self._unchecked.items())
        return [*self.read_problems, *self.report.failures.values(), *counted]

    def turn(self, number: int) -> Turn:
        return self.graph.turn(number)

    def ordered_findings(self) -> list[Finding]:
        own = (finding for finding in self.findings if not finding.is_repeat)
        return sorted(own, key=reading_order)

    def marks(self, turn: Turn) -> list[Mark]:
        """All the findings that a turn has, inherited ones too, and where they are in it."""
        return [*self.report.marks(turn.number, "request"), *self.reply_marks(turn)]

    def reply_marks(self, turn: Turn) -> Sequence[Mark]:
        """Empty for a turn as it stood before its reply had ended."""
        return self.report.marks(turn.number, "response") if turn.exchange.finished else ()

    def faults_in(self, turn: Turn) -> list[Finding]:
        """A turn's errors and warnings."""
        return [mark.finding for mark in self.marks(turn) if mark.finding.severity != "note"]

    def record_of(self, turn: Turn) -> TurnRecord:
        return record_of(turn, self.reply_marks(turn), self.graph.hops, self.profile.prices)

    def records(self) -> Iterator[TurnRecord]:
        """For each request that the agent has sent, with the findings that begin in it."""
        found = defaultdict(list)
        for finding in self.findings:
            if finding.follows_from is None:
                turn = self.turn(finding.turn)
                while turn.outer:
                    turn = turn.outer
                found[turn].append((finding.rule, finding.severity))
        for turn in self.turns:
            rebuilt = turn.exchange.rebuilt
            is_unsent = rebuilt and rebuilt.agent is not None and not turn.exchange.received
            if not (turn.outer or is_unsent):
                record = self.record_of(turn)
                record.findings = found.get(turn, ())
                yield record

    def successor(self) -> Session:
        """An empty session that goes on from this one, so that a long recording can be let go.

        It keeps the counts, and knows each recent conversation and the faults that it resends.
        """
        new = Session(self.profile, check=self._check)
        new.graph = TurnGraph(self.graph.next_number, self.graph.conversations)
        latest = {turn.conversation: turn for turn in self.turns}
        recent = sorted(latest.values(), key=_number)[-_CARRIED_CONVERSATIONS:]
        for turn in sorted({*recent, *self._unfinished}, key=_number):
            new.add(turn.exchange, resumes=turn)
        scopes = {*DIALECTS.values(), *(turn.conversation for turn in new.turns)}
        new.report.go_on_from(self.report, scopes)
        new.read_problems, new._unchecked = self.read_problems, self._unchecked
        return new

    def add_all(self, exchanges: Iterable[Exchange]) -> None:
        """Faster than one by one: each parser runs many times in a row, in a warm CPU cache."""
        for batch in batched(exchanges, _READ_AHEAD, strict=False):
            turns = [(e, dialect) for e in batch if e.finished and (dialect := dialect_of(e))]
            with suppress(Exception):  # `add` meets it again, and reports it.
                self._replies = {e: read_reply(d, e.status, e.response) for e, d in turns}
                for exchange, dialect in turns:
                    self.graph.read_ahead(exchange, dialect)
            for exchange in batch:
                self.add(exchange)
            self._replies = {}

    def add(self, exchange: Exchange, resumes: Turn | None = None) -> Turn | None:
        """Take in an exchange, which may still be under way. None if it is not a turn."""
        self.exchanges.append(exchange)
        dialect = dialect_of(exchange)
        if dialect is None:
            if api := unread_api_of(exchange):
                self._unchecked[f" in {api} went unchecked: inspector cannot read that API"] += 1
            return None
        if self._unfinished:
            self._read_ended_replies()
        turns = self.graph.turns
        count = len(turns)
        try:
            turn = self.graph.add(exchange, dialect, resumes)
            if self._check:
                self.report.check_request(turn)
        except Exception as problem:
            self._note_bug(self.graph.next_number - 1, "request", problem)
        if len(turns) == count:
            return None
        turn = self.turn_of[exchange] = turns[-1]
        if exchange.finished:
            self._read_reply(turn)
        else:
            self._unfinished.append(turn)
        return turn

    def seal(self) -> Self:
        """Let go of what only further exchanges would need, which is a tenth of its memory."""
        self.graph.seal()
        self.report.seal()
        return self

    def refresh(self, *, partial: bool = True) -> None:
        """Catch up with the exchanges that were under way. With `partial`, read replies so far."""
        self._read_ended_replies()
        for turn in self._unfinished:
            if partial and turn.exchange.received:
                reply, _ = read_reply(turn.dialect, turn.exchange.status, turn.exchange.response)
                self.graph.set_reply(turn, reply, is_final=False)

    def _read_ended_replies(self) -> None:
        if ended := [turn for turn in self._unfinished if turn.exchange.finished]:
            self._unfinished = [turn for turn in self._unfinished if not turn.exchange.finished]
            for turn in ended:
                self._read_reply(turn)

    def _read_reply(self, turn: Turn) -> None:
        exchange = turn.exchange
        has_no_reply = exchange.status == 200 and not exchange.received
        has_no_request = exchange.url and not exchange.request.head
        if (has_no_reply or has_no_request) and not exchange.failure:
            self._unchecked[" went partly unchecked: a body is not in the file"] += 1
        try:
            ready = self._replies.pop(exchange, None)
            reply, body = ready or read_reply(turn.dialect, exchange.status, exchange.response)
            self.graph.set_reply(turn, reply)
            inner_hops = self.graph.hops.end(turn)
            if self._check and not self._is_translation:
                self.report.check_usage(turn)
            if self._check and reply.error:
                self.report.check_refusal(turn)
            # A transcript or a paste may have an error's words without its status.
            is_stated = exchange.rebuilt and reply.error
            if self._check and (exchange.status or exchange.failure or is_stated):
                self.report.check_reply(turn, body)
            for inner in inner_hops:
                if self._check and inner.outer:
                    self.report.check_hops(inner.outer, inner)
        except Exception as problem:
            self._note_bug(turn.number, "response", problem)

    def _note_bug(self, number: int, side: Side, problem: Exception) -> None:
        """A bug of ours in one turn must not hide the other turns or stop a recording."""
        self.read_problems.append(f"turn {number}: the {side} could not be analysed ({problem!r})")
