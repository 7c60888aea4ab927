"""Which reply a history repeats, and so which turn a request continues."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.dialects.base import Dialect
from inspector.model.body import History
from inspector.model.canonical import Call, Layout, Media, Message, Part, Reasoning, Result, Text
from inspector.model.finding import Fault
from inspector.model.jsontext import encode, loads
from inspector.model.pointer import within

_MOST_CANDIDATES = 256
_MOST_ANCESTORS = 32
_UNIQUE_ID_LENGTH = 12
_UNIQUE_TEXT_LENGTH = 40


class HistoryReader:
    """Reads each distinct history item of one dialect once."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._messages: dict[bytes, Message] = {}
        self._meanings: dict[History | None, int] = {None: 0}

    def message(self, node: History) -> Message:
        message = self._messages.get(node.item)
        if message is None:
            try:
                message = self._dialect.read_message(loads(node.item))
            except ValueError as problem:
                fault = Fault("", f"this item is unreadable: {problem}", rule="unreadable-body")
                message = Message("user", raw=node.item.decode(errors="replace"), faults=(fault,))
            self._messages[node.item] = message
        return message

    def meaning(self, history: History | None) -> int:
        """A digest that ignores spelling, cache marks, reasoning and system messages."""
        unread = []
        while history and history not in self._meanings:
            unread.append(history)
            history = history.before
        meaning = self._meanings[history]
        for node in reversed(unread):
            message = self.message(node)
            for part in message.parts if message.role != "system" else ():
                if gist := _gist(part):
                    meaning = hash((meaning, gist))
            self._meanings[node] = meaning
        return meaning

    def meaning_before_run(self, node: History) -> int:
        """The meaning of what precedes the assistant's run of items that this one is in."""
        before = node.before
        while before and self.message(before).role == "assistant":
            before = before.before
        return self.meaning(before)

    def backwards(self, history: History | None) -> Iterator[tuple[History, Message]]:
        while history:
            yield history, self.message(history)
            history = history.before


def _gist(part: Part) -> object:
    if isinstance(part, Text):
        return part.text
    if isinstance(part, Call):
        return part.id, part.name
    if isinstance(part, Result):
        return part.id, part.text
    return (part.url, part.file_id, len(part.data)) if isinstance(part, Media) else None


def _handles(parts: Iterable[Part], *, resent: bool = False) -> Iterator[str | int]:
    """What a reply can be recognized by when its parts are resent."""
    for part in parts:
        if isinstance(part, Call):
            yield from filter(None, [part.id])
            # Clients invent ids for calls that came with none.
            if resent or not part.id:
                yield hash((part.name, encode(part.arguments, sort=True)))
        elif isinstance(part, Reasoning) and (part.item_id or part.signature):
            yield part.item_id or hash(part.signature)
        elif isinstance(part, Text) and len(part.text) >= _UNIQUE_TEXT_LENGTH:
            yield hash(part.text)


def source_of(call: Call, origin: Turn, taken: Container[Call | None] = ()) -> Call | None:
    """The call in a reply that a resent call stands for."""
    calls = [made for made in origin.reply.calls if made not in taken]
    if call.id and (same_id := next((made for made in calls if made.id == call.id), None)):
        return same_id
    named = [made for made in calls if made.name == call.name]
    same = next((made for made in named if made.arguments == call.arguments), None)
    return same or next((made for made in named if not made.id or not call.id), None)


def _likeness(message: Message, turn: Turn) -> int:
    """0 if the message cannot repeat the turn's reply, up to 3 if it does so exactly."""
    if calls := message.calls:
        source = next(filter(None, (source_of(call, turn) for call in calls)), None)
        if source is None:
            return 0
        same_id = not source.id or any(call.id == source.id for call in calls)
        return 1 + same_id + any(call.arguments == source.arguments for call in calls)
    text = "".join(part.text for part in message.parts if isinstance(part, Text)).strip()
    if text:
        return 3 if text in turn.reply.text else 0
    return 3 if set(_handles(message.parts)) & set(_handles(turn.reply.parts)) else 0


class Lineage:
    def __init__(self) -> None:
        self._by_meaning: dict[int, list[Turn]] = defaultdict(list)
        self._by_handle: dict[str | int, list[Turn]] = defaultdict(list)
        self._by_state: dict[str, Turn] = {}
        self.conversations = 0

    def add_request(self, turn: Turn) -> None:
        """Place a turn whose parent is known in its conversation."""
        twins = self._by_meaning[turn.meaning]
        earlier = turn.parent.last_child if turn.parent else twins[-1] if twins else None
        if earlier and earlier.meaning == turn.meaning and (turn.parent or earlier.failed):
            turn.retry_of, turn.conversation = earlier.number, earlier.conversation
        elif turn.parent:
            turn.conversation = turn.parent.conversation
        else:
            self.conversations += 1
            turn.conversation = self.conversations
        if turn.parent:
            turn.parent.last_child = turn
        twins.append(turn)

    def add_reply(self, turn: Turn) -> None:
        for handle in {*_handles(turn.reply.parts), *filter(None, turn.reply.item_ids)}:
            self._by_handle[handle].append(turn)
        if not turn.reply.error:
            for state in (turn.reply.id, turn.request.conversation_id):
                if state:
                    self._by_state[state] = turn

    def add_alias(self, identifier: str, maker: Turn) -> None:
        """Remember an id that a client has given to one of the maker's calls."""
        self._by_handle.setdefault(identifier, [maker])

    def twins_of(self, turn: Turn) -> list[Turn]:
        """The turns so far whose histories say the same, oldest first."""
        return self._by_meaning[turn.meaning]

    def holder_of(self, state: str) -> Turn | None:
        """The turn that a stored reply's id, or a stored conversation's id, leads to."""
        return self._by_state.get(state)

    def maker_of(self, handle: str | None) -> Turn | None:
        """The latest turn whose reply has a call or reasoning item with this id."""
        makers = self._by_handle.get(handle or "")
        return makers[-1] if makers else None

    def resolved(self, reference: Message) -> tuple[Message, Turn | None]:
        """The item that a reference stands for and the turn that made it, if that is recorded."""
        maker = self.maker_of(reference.item_id)
        if maker is None or reference.item_id not in maker.reply.item_ids:
            return reference, None
        at = f"{maker.reply.parts_at}/{maker.reply.item_ids.index(reference.item_id)}"
        parts = (
            replace(part, pointer="") for part in maker.reply.parts if within(part.pointer, at)
        )
        own = tuple(replace(p, layout=Layout()) if isinstance(p, Call) else p for p in parts)
        return Message("assistant", own, reference.raw, item_id=reference.item_id), maker

    def origin(self, message: Message, meaning: int) -> tuple[Turn | None, bool]:
        """The turn whose reply an assistant message repeats, and whether that is certain."""
        handle = next(
            (
                h
                for h in _handles(message.calls or message.parts, resent=True)
                if h in self._by_handle
            ),
            None,
        )
        candidates = (
            self._by_handle[handle] if handle is not None else self._by_meaning.get(meaning, [])
        )
        best, best_rank = None, (False, 0, False)
        for turn in islice(reversed(candidates), _MOST_CANDIDATES):
            rank = turn.meaning == meaning, _likeness(message, turn), turn.last_child is None
            if rank[1] and rank > best_rank:
                best, best_rank = turn, rank
                if rank == (True, 3, True):
                    break
        unique = type(handle) is str and len(handle) >= _UNIQUE_ID_LENGTH and len(candidates) == 1
        if not (best_rank[0] or unique or best_rank[1] == 3):
            return None, False
        return best, best_rank[0] or unique

    def parent(self, reader: HistoryReader, history: History | None) -> Turn | None:
        spoken = False
        for node, message in reader.backwards(history):
            if message.role == "assistant":
                spoken = True
                if message.hides_history and (maker := self.maker_of(message.item_id)):
                    return maker
                if origin := self.origin(message, reader.meaning_before_run(node))[0]:
                    return origin
            elif spoken:
                break
        # The reply was dropped, rewritten or never arrived: go by what else is resent.
        for node, message in islice(reader.backwards(history), _MOST_ANCESTORS):
            if maker := next(filter(None, (self.maker_of(r.id) for r in message.results)), None):
                return maker
            earlier = self._by_meaning.get(reader.meaning(node))
            continues = node is not history and earlier and (spoken or earlier[-1].failed)
            if earlier and (continues or (spoken and earlier[-1].failed)):
                return earlier[-1]
        return None
