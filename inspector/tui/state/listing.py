"""The order of the list: a sub-agent under the turn that started it, and side requests folded."""

from inspector.dialects.endpoints import carries_work, unread_api_of
from inspector.model.exchange import Exchange
from inspector.providers.coding_agents import agent_of
from inspector.rules.session import Session


class Listing:
    """It follows a growing session, at a cost of what is new."""

    def __init__(self, session: Session, *, folds: bool) -> None:
        self._session, self.folds = session, folds
        self.exchanges: list[Exchange] = []
        self._taken = 0
        self._undecided: list[Exchange] = []
        """Side requests that are under way, and may yet fail."""
        self.nests = False
        """Some conversation has a name of its own to show."""

    @property
    def folded(self) -> int:
        return self._taken - len(self.exchanges)

    def catch_up(self) -> None:
        new = [*self._undecided, *self._session.exchanges[self._taken :]]
        self._taken, self._undecided = len(self._session.exchanges), []
        for exchange in new:
            if not (self.folds and self._is_side(exchange)) or self._has_failed(exchange):
                self.exchanges.insert(self._place_of(exchange), exchange)
            elif not exchange.finished:
                self._undecided.append(exchange)

    def _is_side(self, exchange: Exchange) -> bool:
        if turn := self._session.turn_of.get(exchange):
            return self._session.conversations.of(turn).is_side
        return unread_api_of(exchange) is None

    def _has_failed(self, exchange: Exchange) -> bool:
        """A coding agent does without the settings that it is refused, so those stay folded."""
        if turn := self._session.turn_of.get(exchange):
            return any(finding.turn == turn.number for finding in self._session.faults_in(turn))
        is_routine = agent_of(exchange.request_headers)
        matters = not is_routine or carries_work(exchange.method, exchange.url)
        return matters and bool(exchange.status >= 400 or exchange.failure)

    def _depth(self, exchange: Exchange) -> int:
        turn = self._session.turn_of.get(exchange)
        return self._session.conversations.of(turn).depth if turn else 0

    def _place_of(self, exchange: Exchange) -> int:
        """A sub-agent's turn follows its last one, or else the call, and all that those started."""
        listed, turn = self.exchanges, self._session.turn_of.get(exchange)
        conversation = self._session.conversations.of(turn) if turn else None
        if conversation and conversation.kind not in ("main", "other"):
            self.nests = True
        if not (turn and conversation and conversation.spawn):
            return len(listed)
        earlier = (each for each in reversed(conversation.turns) if each.number < turn.number)
        anchor = next(earlier, conversation.spawn.turn).exchange
        backwards = (at for at in reversed(range(len(listed))) if listed[at] is anchor)
        place, depth = next(backwards, len(listed) - 1) + 1, self._depth(anchor)
        while place < len(listed) and self._depth(listed[place]) > depth:
            place += 1
        return place
