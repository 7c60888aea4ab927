"""The turns of a session, correlated. Rules, translation, exports and the app all read this."""

from bisect import bisect_left
from operator import attrgetter
from typing import cast

from msgspec.structs import force_setattr

from inspector.analysis.hops import Hops
from inspector.analysis.lineage import Lineage
from inspector.analysis.requests import RequestReader
from inspector.analysis.steps import ROOT, StepBuilder
from inspector.analysis.turn import Answer, Outcome, SentCall, Step, Turn, Waiting
from inspector.dialects.base import Dialect
from inspector.model.canonical import Call, Reply
from inspector.model.chains import new_links
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange
from inspector.providers import locate

_number = attrgetter("number")


class TurnGraph:
    """Takes exchanges in order of start. It alone changes a turn, and it judges nothing."""

    def __init__(self, first_number: int = 1, conversations: int = 0) -> None:
        """The arguments are for going on from an earlier graph."""
        self.turns: list[Turn] = []
        self.next_number = first_number
        self.hops = Hops()
        self.lineage = Lineage(self.hops)
        self.lineage.conversations = conversations
        self._requests = RequestReader()
        self._steps = StepBuilder(self.lineage)
        self._missed: set[Waiting] = set()

    @property
    def conversations(self) -> int:
        return self.lineage.conversations

    def turn(self, number: int) -> Turn:
        index = bisect_left(self.turns, number, key=_number)
        if index == len(self.turns) or self.turns[index].number != number:
            known = f"{self.turns[0].number} to {self.turns[-1].number}"
            raise InspectorError(f"there is no turn {number}; the turns are {known}")
        return self.turns[index]

    def read_ahead(self, exchange: Exchange, dialect: Dialect) -> None:
        """Parse the history of a turn that is about to be added."""
        self._steps.reader_for(dialect).meaning(exchange.request.history)

    def add(self, exchange: Exchange, dialect: Dialect, resumes: Turn | None = None) -> Turn:
        """Add a turn with no reply yet. `resumes` is the same turn in an earlier graph.

        If correlating it raises, the turn is there all the same, with no history.
        """
        provider, on_vendor_host = locate(dialect, exchange.url)
        number = resumes.number if resumes else max(exchange.turn or 0, self.next_number)
        self.next_number = max(self.next_number, number + 1)
        bare = Turn(
            number=number,
            exchange=exchange,
            dialect=dialect,
            request=self._requests.read(dialect, exchange.url, exchange.request),
            provider=provider,
            on_vendor_host=on_vendor_host,
            step=ROOT,
            conversation=resumes.conversation if resumes else 0,
        )
        self.turns.append(bare)
        self.hops.expect(bare)
        turn, new_steps = self._steps.placed(bare)
        self.turns[-1] = turn
        self.hops.begin(turn)
        self.lineage.add_request(turn)
        self._note_answers(turn, new_steps)
        return turn

    def seal(self) -> None:
        """No turn may follow."""
        del self._requests, self._steps, self._missed
        self.lineage.seal()

    def set_reply(self, turn: Turn, reply: Reply, *, is_final: bool = True) -> None:
        force_setattr(turn, "reply", reply)
        if is_final:
            self.lineage.add_reply(turn)

    def _note_answers(self, turn: Turn, new_steps: list[Step]) -> None:
        """Tell the turns that made calls what has become of them in this request."""
        sent_at = turn.exchange.started
        for step in new_steps:
            for link in step.links:
                if link.sent and link.kind != "duplicate":
                    outcome: Outcome = "wrong-id" if link.kind == "wrong-id" else "answered"
                    answer = Answer(outcome, turn.number, sent_at, step.pointer, link.result)
                    _note(link.sent, answer)
        for waiting in new_links(turn.step.waiting, self._missed)[1]:
            self._missed.add(waiting)
            for sent in waiting.calls:
                if not sent.call.may_wait:
                    _note(sent, Answer("missing", turn.number, sent_at))


def _note(sent: SentCall, answer: Answer) -> None:
    """A good answer is never overruled, unless it said that the tool was still running."""
    if sent.origin and sent.source:
        known = sent.origin.answers.get(sent.source)
        ends_progress = known and known.result and known.result.running and answer.result
        is_better = not known or (known.outcome != "answered" and answer.outcome == "answered")
        if is_better or ends_progress:
            cast(dict[Call, Answer], sent.origin.answers)[sent.source] = answer
