"""Request bodies, held so that resent history exists once.

A tool loop resends its whole history in every request. A body is therefore cut into the history's
items and the envelope around them, and histories that begin alike share those items.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Self

import msgspec
from msgspec import Raw, Struct

from inspector.model.chains import fold_chain, new_links
from inspector.model.jsontext import Json, Object, as_object, encode, loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import replaced, resolve


class History(Struct, eq=False):
    """A list of JSON items, as its last item and the list before it."""

    before: History | None
    item: bytes
    length: int
    size: int
    """The bytes of all its items."""

    def nodes(self, after: int = 0) -> list[Self]:
        """The nodes past the first `after`, oldest first."""
        found: list[Self] = []
        node: Json = self
        while node and node.length > after:
            found.append(node)
            node = node.before
        return found[::-1]

    def first(self, length: int) -> History | None:
        node: History | None = self
        while node and node.length > length:
            node = node.before
        return node


class Body(Struct, frozen=True, gc=False):
    """The bytes `head`, then `lead` and the history joined by `separator`, then `tail`."""

    head: bytes = b""
    lead: bytes = b""
    """An opening system message. It is kept apart because it may change in every turn."""
    history: History | None = None
    separator: bytes = b","
    tail: bytes = b""

    def items(self) -> list[bytes]:
        return [node.item for node in self.history.nodes()] if self.history else []

    def envelope(self) -> bytes:
        """The same document without its history."""
        return self.head + self.lead + self.tail

    @property
    def size(self) -> int:
        count, size = (self.history.length, self.history.size) if self.history else (0, 0)
        separators = count if self.lead else max(0, count - 1)
        envelope = len(self.head) + len(self.lead) + len(self.tail)
        return envelope + size + separators * len(self.separator)

    def __bytes__(self) -> bytes:
        items = [self.lead, *self.items()] if self.lead else self.items()
        return b"".join((self.head, self.separator.join(items), self.tail))


class _Lists(Struct):
    messages: list[Raw] | None = None
    contents: list[Raw] | None = None
    input: list[Raw] | None = None


class _Envelope(_Lists):
    request: _Lists | None = None


_HISTORY_POINTERS = ("/messages", "/contents", "/input", "/request/contents")
_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_HISTORY_START = lazy_pattern(rb'"(?:messages|contents|input)"\s*:\s*\[\s*')
_SEPARATOR = lazy_pattern(rb"\s*,\s*")
_SYSTEM_ROLE = lazy_pattern(rb'"role"\s*:\s*"(?:system|developer)"')
_SURROGATE_ESCAPE = lazy_pattern(rb"(?<=\\u)[dD]")
_WORTH_RESUMING_BYTES = 32_000
_OFTEN_EDITED_ITEMS = 3


def history_pointer(document: Json) -> str | None:
    """Where `BodyPool.split` looks for a history. A body that has it elsewhere is kept whole."""
    return next((at for at in _HISTORY_POINTERS if type(resolve(document, at)) is list), None)


def _history_items(data: bytes) -> list[Raw]:
    envelope = _decode_envelope(data)
    wrapped = envelope.request and envelope.request.contents
    return envelope.messages or envelope.contents or envelope.input or wrapped or []


def _cut(data: bytes) -> tuple[bytes, list[bytes], bytes, bytes] | None:
    """Head, items, separator and tail; None if the bytes hold no regular history."""
    try:
        try:
            scanned, raws = data, _history_items(data)
        except msgspec.ValidationError:
            return None
        except msgspec.DecodeError:
            # Only lengths are needed, so lone surrogates can be swapped for other escapes.
            scanned = _SURROGATE_ESCAPE.sub(b"0", data)
            raws = _history_items(scanned)
    except ValueError, RecursionError:
        return None
    if not raws:
        return None
    for opening in _HISTORY_START.finditer(data):
        start = opening.end()
        if not scanned.startswith(raws[0], start):
            continue
        gap = _SEPARATOR.match(data, start + len(raws[0]))
        separator = gap[0] if gap else b","
        items, position = list[bytes](), start
        for raw in raws:
            if items:
                if not data.startswith(separator, position):
                    return None
                position += len(separator)
            items.append(data[position : position + len(raw)])
            position += len(raw)
        try:
            if not _history_items(scanned[:start] + scanned[position:]):
                return data[:start], items, separator, data[position:]
        except ValueError:
            return None
    return None


class BodyPool:
    """Makes bodies that share their equal parts."""

    def __init__(self) -> None:
        self._pieces: dict[bytes, bytes] = {}
        self._nodes: dict[tuple[History | None, bytes], History] = {}
        self._recent: deque[tuple[memoryview, Body]] = deque(maxlen=4)

    def piece(self, data: bytes) -> bytes:
        return self._pieces.setdefault(data, data)

    def extend(self, history: History | None, items: Iterable[bytes]) -> History | None:
        for item in items:
            node = self._nodes.get((history, item))
            if node is None:
                length, size = (history.length, history.size) if history else (0, 0)
                node = History(history, self.piece(item), length + 1, size + len(item))
                self._nodes[history, node.item] = node
            history = node
        return history

    def split(self, data: bytes) -> Body:
        """A body with exactly these bytes."""
        body = self._resume(data) or self._split_whole(data)
        if len(data) > _WORTH_RESUMING_BYTES and body.history:
            self._remember(data, body, body.history)
        return body

    def _split_whole(self, data: bytes) -> Body:
        cut = _cut(data)
        if cut is None:
            return Body(self.piece(data))
        head, items, separator, tail = cut
        lead = items.pop(0) if _is_system_message(items[0]) else b""
        history = self.extend(None, items)
        return Body(self.piece(head), self.piece(lead), history, separator, self.piece(tail))

    def _remember(self, data: bytes, body: Body, history: History) -> None:
        """Keep the opening of a body, less the last items, where clients move cache marks."""
        if stable := history.first(history.length - _OFTEN_EDITED_ITEMS):
            rest = sum(len(n.item) + len(body.separator) for n in history.nodes(stable.length))
            opening = memoryview(data)[: len(data) - len(body.tail) - rest]
            self._recent.appendleft((opening, msgspec.structs.replace(body, history=stable)))

    def _resume(self, data: bytes) -> Body | None:
        """Parse only what follows the opening of a recent body."""
        for index, (opening, known) in enumerate(self._recent):
            if not data.startswith(opening):
                continue
            cut = _cut(known.head + b"{}" + data[len(opening) :])
            if cut and cut[0] == known.head and cut[2] == known.separator:
                del self._recent[index]
                history = self.extend(known.history, cut[1][1:])
                return Body(known.head, known.lead, history, known.separator, self.piece(cut[3]))
        return None

    def assemble(self, envelope: Object, at: str, history: History | None) -> Body:
        """A body with this history at the pointer, after any lead that the envelope has there."""
        if type(resolve(envelope, at)) is not list:
            return Body(self.piece(encode(envelope)))
        hole = "\0history\0"
        head, _, tail = encode(replaced(envelope, at, [hole])).partition(encode(hole))
        lead = b",".join(map(encode, resolve(envelope, at)))
        return Body(self.piece(head), self.piece(lead), history, b",", self.piece(tail))


def _is_system_message(item: bytes) -> bool:
    if not _SYSTEM_ROLE.search(item):
        return False
    try:
        message = as_object(loads(item))
    except ValueError:
        return False
    return message.get("role") in ("system", "developer") and type(message.get("content")) is str


class BodyRewriter:
    """Applies one function to every piece of many bodies, once for each distinct piece."""

    def __init__(self, rewrite: Callable[[bytes], bytes]) -> None:
        self._rewrite = rewrite
        self._pieces: dict[bytes, bytes] = {}
        self._done: dict[History, History | None] = {}
        self.pool = BodyPool()

    def _piece(self, data: bytes) -> bytes:
        if data not in self._pieces:
            self._pieces[data] = self._rewrite(data) if data else data
        return self._pieces[data]

    def history(self, history: History | None) -> History | None:
        return fold_chain(history, self._done, None, self._extended)

    def _extended(self, history: History | None, node: History) -> History | None:
        return self.pool.extend(history, [self._piece(node.item)])

    def body(self, body: Body) -> Body:
        head, lead, tail = map(self._piece, (body.head, body.lead, body.tail))
        return Body(head, lead, self.history(body.history), body.separator, tail)


class HistoryDeltas:
    """Describes each history as the opening of an earlier one, plus new items."""

    def __init__(self) -> None:
        self._owners: dict[History, int] = {}

    def describe(self, owner: int, history: History | None) -> tuple[int | None, int, list[bytes]]:
        """The earlier owner, how many of its items are kept, and the items that follow."""
        kept, new = new_links(history, self._owners)
        self._owners.update(dict.fromkeys(new, owner))
        added = [node.item for node in new]
        return (self._owners[kept], kept.length, added) if kept else (None, 0, added)
