"""A turn as one HTTP request that anyone can send, with the history that only a connection held."""

from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.model.body import Body, BodyPool, History
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, Object, as_list, as_object, encode
from inspector.model.pointer import resolve


def rests_on_unstored_state(turn: Turn) -> bool:
    """It continues a reply that the provider kept for its connection alone, if at all."""
    was_not_stored = turn.parent and turn.parent.request.raw.get("store") is False
    is_unstored = turn.exchange.method == "WS" or (was_not_stored and turn.exchange.status == 200)
    return bool(turn.request.previous_id and is_unstored)


def _is_self_contained(item: Object) -> bool:
    """Reasoning that has only its id would be looked up in a store that does not have it."""
    return item.get("type") != "reasoning" or bool(item.get("encrypted_content"))


class StandaloneRequests:
    """Writes each history out once, however many turns continue it."""

    def __init__(self) -> None:
        self._pool = BodyPool()
        self._after: dict[Turn, History | None] = {}

    @staticmethod
    def is_incomplete(turn: Turn) -> bool:
        """The history that it needs began before the recording did."""
        if not rests_on_unstored_state(turn):
            return False
        while turn.request.previous_id and turn.parent:
            turn = turn.parent
        return bool(turn.request.previous_id)

    def exchange(self, turn: Turn) -> Exchange:
        exchange, request = turn.exchange, turn.request
        if not request.raw or not (exchange.method == "WS" or rests_on_unstored_state(turn)):
            return exchange
        kept = (h for h in exchange.request_headers if "websocket" not in "".join(h).lower())
        sent = replace(exchange, method="POST", request_headers=tuple(kept), turn=turn.number)
        sent.request = self._body(turn)
        return sent

    def _body(self, turn: Turn) -> Body:
        request = turn.request
        envelope = {k: v for k, v in request.raw.items() if k != "type"}
        envelope[request.history_at[1:]] = []
        if turn.exchange.method == "WS":
            envelope["stream"] = True
        # A request that was refused for its reference to that state must keep the reference.
        lost_state = turn.reply.error and "previous_response" in turn.reply.error.code
        earlier = None
        if rests_on_unstored_state(turn) and not (lost_state or self.is_incomplete(turn)):
            del envelope[request.state_at[1:]]
            earlier = self._history_after(turn.parent)
        history = self._with_own_items(earlier, turn)
        return self._pool.assemble(envelope, request.history_at, history)

    def _with_own_items(self, history: History | None, turn: Turn) -> History | None:
        own: Json = resolve(turn.request_body(), turn.request.history_at)
        items = [{"role": "user", "content": own}] if type(own) is str else as_list(own)
        return self._pool.extend(history, map(encode, items))

    def _history_after(self, last: Turn | None) -> History | None:
        """What the provider held once it had replied to this turn."""
        unwritten = []
        while last and last not in self._after:
            unwritten.append(last)
            last = last.parent if last.request.previous_id else None
        history = self._after[last] if last else None
        for turn in reversed(unwritten):
            output = as_list(resolve(turn.reply_body(), turn.reply.parts_at))
            kept = (encode(item) for item in output if _is_self_contained(as_object(item)))
            history = self._pool.extend(self._with_own_items(history, turn), kept)
            self._after[turn] = history
        return history
