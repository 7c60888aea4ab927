"""The analysis of a session, which the app, `check` and `export` all read."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

from inspector.analysis.checker import Checker, severity_of
from inspector.analysis.limits import Profile
from inspector.analysis.lineage import Lineage
from inspector.analysis.requests import RequestReader, dialect_of, unread_api_of
from inspector.analysis.rules import RULES
from inspector.analysis.steps import ROOT, StepBuilder
from inspector.analysis.turn import Turn
from inspector.dialects import DIALECTS, host_and_path, on_vendor_host
from inspector.dialects.base import Dialect
from inspector.dialects.replies import read_reply
from inspector.model.canonical import Reply
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange
from inspector.model.finding import SEVERITIES, Fault, Finding, Mark, Side
from inspector.model.pointer import nearest, parent
from inspector.model.secrets import mask
from inspector.model.text import plural

_CARRIED_CONVERSATIONS = 512
_number = attrgetter("number")


class Session:
    """Takes exchanges in order of start. Work is proportional to what is new in each."""

    def __init__(self, profile: Profile | None = None, *, check: bool = True) -> None:
        self.profile = profile or Profile()
        self.exchanges: list[Exchange] = []
        self.turns: list[Turn] = []
        self.findings: list[Finding] = []
        self.counts = dict.fromkeys(SEVERITIES, 0)
        self.read_problems: list[str] = []
        """What could not be read or analysed."""
        self._unchecked: Counter[str] = Counter()
        """Numbers of requests, by what to say of them."""
        self.turn_of: dict[Exchange, Turn] = {}
        self.next_number = 1
        self._check = check
        self._unfinished: list[Turn] = []
        self._lineage = Lineage()
        self._requests = RequestReader()
        self._steps = StepBuilder(self._lineage)
        self._checkers: dict[tuple[Dialect, bool], Checker] = {}
        self._resent: dict[tuple[object, ...], Finding] = {}

    @classmethod
    def of(
        cls, exchanges: Iterable[Exchange], profile: Profile | None = None, *, check: bool = True
    ) -> "Session":
        session = cls(profile, check=check)
        for exchange in exchanges:
            session.add(exchange)
        session.refresh()
        return session

    @property
    def problems(self) -> list[str]:
        """All that went unchecked, each as a line."""
        counted = (plural(count, "request") + why for why, count in self._unchecked.items())
        return [*self.read_problems, *counted]

    def successor(self) -> "Session":
        """An empty session that goes on from this one, so that a long recording can be let go.

        It keeps the counts, and knows each recent conversation and the faults that it resends.
        """
        new = Session(self.profile)
        latest = {turn.conversation: turn for turn in self.turns}
        recent = sorted(latest.values(), key=_number)[-_CARRIED_CONVERSATIONS:]
        for turn in sorted({*recent, *self._unfinished}, key=_number):
            new._lineage.conversations, new.next_number = turn.conversation - 1, turn.number
            if carried := new.add(turn.exchange):
                carried.conversation = turn.conversation
        scopes = {*DIALECTS.values(), *(turn.conversation for turn in new.turns)}
        new._resent |= {key: found for key, found in self._resent.items() if key[0] in scopes}
        new._lineage.conversations, new.next_number = self.conversations, self.next_number
        new.findings, new.counts = [], self.counts
        new.read_problems, new._unchecked = self.read_problems, self._unchecked
        return new

    @property
    def conversations(self) -> int:
        return self._lineage.conversations

    def turn(self, number: int) -> Turn:
        index = bisect_left(self.turns, number, key=_number)
        if index == len(self.turns) or self.turns[index].number != number:
            known = f"{self.turns[0].number} to {self.turns[-1].number}"
            raise InspectorError(f"there is no turn {number}; the turns are {known}")
        return self.turns[index]

    def ordered_findings(self) -> list[Finding]:
        """By turn, the request first, the most severe first."""
        return sorted(self.findings, key=lambda f: (f.turn, f.side, SEVERITIES.index(f.severity)))

    def add(self, exchange: Exchange) -> Turn | None:
        """Take in an exchange, which may still be under way. None if it is not a turn."""
        self.exchanges.append(exchange)
        dialect = dialect_of(exchange)
        if dialect is None:
            if api := unread_api_of(exchange):
                self._unchecked[f" in {api} went unchecked: inspector cannot read that API"] += 1
            return None
        self._settle()
        turn = Turn(
            number=max(exchange.turn or 0, self.next_number),
            exchange=exchange,
            dialect=dialect,
            request=self._requests.read(dialect, exchange.url, exchange.request),
            on_vendor_host=on_vendor_host(dialect, exchange.url),
            step=ROOT,
        )
        self.next_number = turn.number + 1
        self.turns.append(turn)
        self.turn_of[exchange] = turn
        self._guarded(turn, "request")
        if exchange.finished:
            self._guarded(turn, "response")
        else:
            self._unfinished.append(turn)
        return turn

    def refresh(self, *, partial: bool = True) -> None:
        """Catch up with the exchanges that were under way. With `partial`, read replies so far."""
        self._settle()
        for turn in self._unfinished if partial else ():
            if turn.exchange.response:
                turn.reply = read_reply(turn.dialect, turn.exchange.status, turn.exchange.response)[
                    0
                ]

    def adopt_reply(self, turn: Turn, reply: Reply) -> None:
        """Give a turn that had no reply one that was read and checked elsewhere."""
        turn.reply = reply
        self._lineage.add_reply(turn)

    def _settle(self) -> None:
        if any(turn.exchange.finished for turn in self._unfinished):
            for turn in self._unfinished:
                if turn.exchange.finished:
                    self._guarded(turn, "response")
            self._unfinished = [turn for turn in self._unfinished if not turn.exchange.finished]

    def _guarded(self, turn: Turn, side: Side) -> None:
        """A bug of ours in one turn must not hide the other turns or stop a recording."""
        try:
            checker = self._checker(turn)
            (self._read_request if side == "request" else self._read_reply)(turn, checker)
        except Exception as problem:
            self.read_problems.append(
                f"turn {turn.number}: the {side} could not be analysed ({problem!r})"
            )

    def _checker(self, turn: Turn) -> Checker:
        path = host_and_path(turn.exchange.url)[1]
        key = turn.dialect, "/publishers/" in path or "v1internal" in path
        if key not in self._checkers:
            self._checkers[key] = Checker(self.profile, *key, enabled=self._check)
        checker = self._checkers[key]
        checker.context.turn, checker.context.lineage = turn, self._lineage
        return checker

    def _read_request(self, turn: Turn, checker: Checker) -> None:
        self._steps.build(turn, checker)
        request = turn.request
        for fault in (*request.faults, *checker.toolset(request.toolset)):
            self._report(turn, "request", fault, turn.dialect)
        for fault in (*turn.step.faults, *checker.run("request", turn)):
            self._report(turn, "request", fault, turn.conversation)

    def _read_reply(self, turn: Turn, checker: Checker) -> None:
        exchange = turn.exchange
        turn.reply, body = read_reply(turn.dialect, exchange.status, exchange.response)
        self._lineage.add_reply(turn)
        has_no_reply = exchange.status == 200 and not exchange.response
        if (has_no_reply or (exchange.url and not exchange.request.head)) and not exchange.failure:
            self._unchecked[" went partly unchecked: a body is not in the file"] += 1
        if not (exchange.status or exchange.failure):
            return
        faults = [] if exchange.failure and not turn.reply.streamed else list(turn.reply.faults)
        for call in (*turn.reply.calls, *turn.reply.other_calls):
            faults += checker.run("call", call)
        for fault in (*faults, *checker.run("reply", turn)):
            # A reply's fault is its own, unless the rule says what makes it the same again.
            began = self.turn(fault.origin_turn) if fault.origin_turn else turn
            scope = began.conversation if fault.subject else turn
            self._report(turn, "response", fault, scope, nearest(body, fault.pointer))
        for finding in (mark.finding for mark in turn.marks if exchange.status == 400):
            # What we only suspected, the provider has now rejected in so many words.
            if finding.provider_message and finding.severity == "warning":
                finding.severity = "error"
                self.counts["warning"] -= 1
                self.counts["error"] += 1

    def _report(
        self, turn: Turn, side: Side, fault: Fault, scope: object, pointer: str | None = None
    ) -> None:
        if fault.rule in self.profile.disabled or not self._check:
            return
        severity = severity_of(fault, turn.on_vendor_host)
        key: tuple[object, ...] = (
            scope,
            side,
            fault.rule,
            severity,
            fault.subject or fault.message,
        )
        finding = self._resent.get(key)
        if finding and finding.last_turn == turn.number:
            # The same words for another node of one turn are another finding.
            key += (fault.pointer, fault.inner)
            finding = self._resent.get(key)
        if finding is None:
            finding = self._resent[key] = Finding(
                rule=fault.rule,
                severity=severity,
                turn=turn.number,
                side=side,
                pointer=turn.nearest_in_request(fault.pointer) if pointer is None else pointer,
                message=mask(fault.message),
                fix=mask(fault.fix) or RULES[fault.rule].fix,
                inner=fault.inner,
                schema_pointer=fault.schema_pointer,
                origin_turn=fault.origin_turn,
            )
            self.findings.append(finding)
            self.counts[severity] += 1
        finding.seen_in(turn.number)
        if pointer is None:
            pointer = finding.pointer if finding.pointer == parent(fault.pointer) else fault.pointer
        turn.marks.append(Mark(finding, pointer))
