"""Which reply a history repeats, and so which turn a request continues."""

from collections.abc import Container, Iterable, Iterator
from itertools import filterfalse, islice
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.hops import Hops
from inspector.analysis.turn import UNIQUE_TEXT_LENGTH, Turn
from inspector.dialects.base import Dialect
from inspector.model.body import History
from inspector.model.canonical import Call, Layout, Media, Message, Part, Reasoning, Result, Text
from inspector.model.chains import fold_chain
from inspector.model.finding import unreadable
from inspector.model.jsontext import encode, loads
from inspector.model.pointer import within

_EXACT = 3
_MOST_CANDIDATES = 256
_MOST_ANCESTORS = 32
_TELLING_ID_LENGTH = 12
_SMALL_ITEM_BYTES = 600
"""Parsed, such an item takes several times its bytes, and it is quickly parsed again."""


class HistoryReader:
    """Reads each distinct history item of one dialect once."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._messages: dict[bytes, Message] = {}
        self._meanings: dict[History, int] = {}
        self._last_run: tuple[History, History | None] | None = None
        """An item and what precedes its run. The next item is often asked about next."""

    def message(self, node: History) -> Message:
        message = self._messages.get(node.item)
        if message is None:
            try:
                message = self._dialect.read_message(loads(node.item))
                if len(node.item) < _SMALL_ITEM_BYTES:
                    message.wire = node.item
            except ValueError as problem:
                fault = unreadable(f"this item is unreadable: {problem}")
                message = Message("user", wire=node.item.decode(errors="replace"), faults=(fault,))
            self._messages[node.item] = message
        return message

    def meaning(self, history: History | None) -> int:
        """A digest that ignores spelling, cache marks, reasoning and system messages."""
        known = self._meanings.get(history) if history else 0
        return (
            fold_chain(history, self._meanings, 0, self._meaning_with) if known is None else known
        )

    def _meaning_with(self, meaning: int, node: History) -> int:
        message = self.message(node)
        if message.role != "system":
            for gist in filter(None, map(_gist, message.parts)):
                meaning = hash((meaning, gist))
        return meaning

    def meaning_before_run(self, node: History) -> int:
        """The meaning of what precedes the assistant's run of items that this one is in."""
        before = node.before
        while before and self.message(before).role == "assistant":
            if self._last_run and self._last_run[0] is before:
                before = self._last_run[1]
                break
            before = before.before
        self._last_run = node, before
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
        elif isinstance(part, Text) and len(part.text) >= UNIQUE_TEXT_LENGTH:
            yield hash(part.text)


def source_of(call: Call, origin: Turn, taken: Container[Call | None] = ()) -> Call | None:
    """The call in a reply that a resent call stands for."""
    for part in origin.reply.parts if call.id else ():
        if type(part) is Call and part.id == call.id and part not in taken:
            return part
    calls = [made for made in origin.reply.calls if made not in taken]
    named = [made for made in calls if made.name == call.name]
    same = next((made for made in named if made.arguments == call.arguments), None)
    return same or next((made for made in named if not made.id or not call.id), None)


def _likeness(message: Message, turn: Turn) -> int:
    """0 if the message cannot repeat the turn's reply, up to _EXACT if it does so exactly."""
    if calls := message.calls:
        source = source_of(calls[0], turn)
        if source and (source.id, source.arguments) == (calls[0].id, calls[0].arguments):
            return _EXACT
        source = next(filter(None, (source_of(call, turn) for call in calls)), None)
        if source is None:
            return 0
        same_id = not source.id or any(call.id == source.id for call in calls)
        return 1 + same_id + any(call.arguments == source.arguments for call in calls)
    text = "".join(part.text for part in message.parts if isinstance(part, Text)).strip()
    if text:
        return _EXACT if text in turn.reply.text else 0
    return _EXACT if set(_handles(message.parts)) & set(_handles(turn.reply.parts)) else 0


class _Rank(NamedTuple):
    """How well a turn fits as the origin of a message. The earlier fields weigh more."""

    follows_same_history: bool = False
    likeness: int = 0
    is_not_continued: bool = False


_BEST_RANK = _Rank(True, _EXACT, True)


class Placement(NamedTuple):
    conversation: int
    twin: Turn | None
    retry_of: int | None


class _TurnIndex[Key]:
    """Turns by a key. Nearly every key has one, and then needs no list."""

    def __init__(self) -> None:
        self.first: dict[Key, Turn] = {}
        self._all: dict[Key, list[Turn]] = {}

    def add(self, key: Key, turn: Turn) -> None:
        if (first := self.first.setdefault(key, turn)) is not turn:
            self._all.setdefault(key, [first]).append(turn)

    def get(self, key: Key) -> list[Turn]:
        """Oldest first."""
        return self._all.get(key) or ([first] if (first := self.first.get(key)) else [])


class Lineage:
    """Indexes the turns so far by what their requests say and by what their replies hold.

    A request names no parent, so that is inferred: from a stored reply's id, else from the reply
    that its history repeats, else from an earlier request that it extends.
    """

    def __init__(self, hops: Hops) -> None:
        self._hops = hops
        self._by_meaning = _TurnIndex[int]()
        self._by_handle = _TurnIndex[str | int]()
        self._by_state = _TurnIndex[str]()
        self._last_child: dict[Turn, Turn] = {}
        self._last_origin: tuple[Message, int, tuple[Turn | None, bool]] | None = None
        """Finding a request's parent and building its steps ask the same."""
        self.conversations = 0
        self.sought: set[object] | None = None
        """If it is given a set, it notes there what it looks up."""

    def offered(self) -> set[object]:
        """All by which a later turn could find one of these."""
        return {*self._by_meaning.first, *self._by_handle.first, *self._by_state.first}

    def seal(self) -> None:
        del self._by_meaning, self._by_handle, self._by_state, self._last_child

    def place(self, parent: Turn | None, meaning: int, known: int = 0) -> Placement:
        """Where a new turn belongs. With no parent and no failed twin, it opens a conversation.

        `known` is its conversation, if an earlier graph has told that already.
        """
        twin = self._latest(meaning)
        if known:
            return Placement(known, twin, None)
        earlier = self._last_child.get(parent) if parent else twin
        if earlier and earlier.meaning == meaning and (parent or earlier.failed):
            return Placement(earlier.conversation, twin, earlier.number)
        if parent:
            return Placement(parent.conversation, twin, None)
        self.conversations += 1
        return Placement(self.conversations, twin, None)

    def add_request(self, turn: Turn) -> None:
        self._last_origin = None
        self._by_meaning.add(turn.meaning, turn)
        if turn.parent:
            self._last_child[turn.parent] = turn

    def add_reply(self, turn: Turn) -> None:
        for handle in {*_handles(turn.reply.parts), *filter(None, turn.reply.item_ids)}:
            self._by_handle.add(handle, turn)
        if not turn.reply.error:
            for state in (turn.reply.id, turn.request.conversation_id):
                if state:
                    self._by_state.add(state, turn)

    def add_alias(self, identifier: str, maker: Turn) -> None:
        """Remember an id that a client has given to one of the maker's calls."""
        self._last_origin = None
        self._by_handle.first.setdefault(identifier, maker)

    def _candidates[Key](self, index: _TurnIndex[Key], key: Key) -> list[Turn]:
        """Oldest first, without those on the other side of a gateway."""
        if self.sought is not None:
            self.sought.add(key)
        if (turns := index.get(key)) and self._hops.hides_any:
            return list(filterfalse(self._hops.is_other_side, turns[-_MOST_CANDIDATES:]))
        return turns

    def _last[Key](self, index: _TurnIndex[Key], key: Key) -> Turn | None:
        candidates = self._candidates(index, key)
        return candidates[-1] if candidates else None

    def _latest(self, meaning: int) -> Turn | None:
        return self._last(self._by_meaning, meaning)

    def holder_of(self, state: str) -> Turn | None:
        """The turn that a stored reply's id, or a stored conversation's id, leads to."""
        return self._last(self._by_state, state)

    def maker_of(self, handle: str | None) -> Turn | None:
        """The latest turn whose reply has a call or reasoning item with this id."""
        return self._last(self._by_handle, handle or "")

    def resolved(self, reference: Message) -> tuple[Message, Turn | None]:
        """The item that a reference stands for and the turn that made it, if that is recorded."""
        maker = self.maker_of(reference.item_id)
        if maker is None or reference.item_id not in maker.reply.item_ids:
            return reference, None
        at = f"{maker.reply.parts_at}/{maker.reply.item_ids.index(reference.item_id)}"
        parts = (replace(p, pointer="") for p in maker.reply.parts if within(p.pointer, at))
        own = tuple(replace(p, layout=Layout()) if isinstance(p, Call) else p for p in parts)
        return Message("assistant", own, reference.raw, item_id=reference.item_id), maker

    def origin(self, message: Message, meaning: int) -> tuple[Turn | None, bool]:
        """The turn whose reply an assistant message repeats, and whether that is certain."""
        if self._last_origin is None or self._last_origin[:2] != (message, meaning):
            self._last_origin = message, meaning, self._find_origin(message, meaning)
        return self._last_origin[2]

    def _find_origin(self, message: Message, meaning: int) -> tuple[Turn | None, bool]:
        handles = _handles(message.calls or message.parts, resent=True)
        handle, makers = None, []
        for handle in handles:
            if makers := self._candidates(self._by_handle, handle):
                break
        best, best_rank = None, _Rank()
        candidates = reversed(makers or self._candidates(self._by_meaning, meaning))
        for turn in islice(candidates, _MOST_CANDIDATES):
            likeness = _likeness(message, turn)
            rank = _Rank(turn.meaning == meaning, likeness, turn not in self._last_child)
            if likeness and rank > best_rank:
                best, best_rank = turn, rank
                if rank == _BEST_RANK:
                    break
        is_unique = type(handle) is str and len(handle) >= _TELLING_ID_LENGTH and len(makers) == 1
        is_sure = best_rank.follows_same_history or is_unique
        return (best, is_sure) if is_sure or best_rank.likeness == _EXACT else (None, False)

    def parent(self, reader: HistoryReader, history: History | None) -> Turn | None:
        """The turn that a request with this history continues."""
        has_reply = False
        for node, message in reader.backwards(history):
            if message.role == "assistant":
                has_reply = True
                if message.hides_history and (maker := self.maker_of(message.item_id)):
                    return maker
                if origin := self.origin(message, reader.meaning_before_run(node))[0]:
                    return origin
            elif has_reply:
                break
        # The reply was dropped, rewritten or never arrived: go by what else is resent.
        for node, message in islice(reader.backwards(history), _MOST_ANCESTORS):
            if maker := next(filter(None, (self.maker_of(r.id) for r in message.results)), None):
                return maker
            earlier = self._latest(reader.meaning(node))
            if earlier is None:
                continue
            # A shorter history is a parent on either sign. The very same history needs both.
            signs = has_reply, earlier.failed
            if all(signs) if node is history else any(signs):
                return earlier
        return None
