"""Ties a request that a gateway has sent on to the one that it received.

The outer hop goes from the agent to the gateway, and the inner hop from there to the provider.
Nothing on the wire joins them, so it goes by time, by the question and by the reply.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from msgspec.structs import force_setattr

from inspector.analysis.turn import UNIQUE_ID_LENGTH, UNIQUE_TEXT_LENGTH, Turn
from inspector.model.canonical import Result, Text
from inspector.model.exchange import address_of
from inspector.model.patterns import lazy_pattern

_MOST_OPEN = 1_024
_WORD = lazy_pattern(r"[A-Za-z0-9]+|[^\x00-\x7f]")
_READ_LENGTH, _READ_STEPS = 2_000, 8


def _has_ended_by(turn: Turn, moment: float) -> bool:
    exchange = turn.exchange
    return exchange.finished and exchange.started + exchange.duration <= moment


def _newest_words(turn: Turn) -> set[str]:
    parts = (p for step in islice(turn.newest_steps(), _READ_STEPS) for p in step.message.parts)
    texts = (part.text[:_READ_LENGTH] for part in parts if isinstance(part, Text | Result))
    return {word for text in texts for word in _WORD.findall(text)}


def _asks_the_same(outer: Turn, inner: Turn) -> bool:
    """By words, since a gateway wraps and escapes what it sends on."""
    words = _newest_words(outer)
    return 2 * len(words & _newest_words(inner)) >= len(words)


def _shares_an_id(outer: Turn, inner: Turn) -> bool:
    """A gateway may add to a call's id, as LiteLLM adds a signature."""
    own = " ".join(filter(None, (outer.reply.id, *(call.id for call in outer.reply.calls))))
    given = filter(None, (inner.reply.id, *(call.id for call in inner.reply.calls)))
    shared = [each for each in given if each in own]
    is_unique = any(len(each) >= UNIQUE_ID_LENGTH for each in shared)
    return is_unique or (
        bool(shared) and _says_the_same(outer, inner) and _asks_the_same(outer, inner)
    )


def _says_the_same(outer: Turn, inner: Turn) -> bool:
    one, other = ([(c.name, c.arguments) for c in turn.reply.calls] for turn in (outer, inner))
    return one == other and outer.reply.text == inner.reply.text


def _has_the_same_reply(outer: Turn, inner: Turn) -> bool:
    """Two models that are asked one thing at once may well make the same call."""
    one, other = outer.reply.usage, inner.reply.usage
    if one and (one.input, one.output) == (other.input, other.output):
        return True
    is_telling = not (one and other) or len(outer.reply.text) >= UNIQUE_TEXT_LENGTH
    return is_telling and _says_the_same(outer, inner)


class Hops:
    """Told of each turn as it begins and as its reply ends. It sets `Turn.outer`."""

    def __init__(self) -> None:
        self._inner: dict[Turn, list[Turn]] = {}
        self._joined: dict[str, set[str]] = defaultdict(set)
        """The addresses of gateways and of what is behind them, each way."""
        self._open: dict[Turn, list[Turn]] = {}
        """Turns that may be an outer hop, with those that have begun elsewhere meanwhile."""
        self._within: dict[Turn, list[Turn]] = {}
        self._unended: set[Turn] = set()
        self._far_addresses: set[str] = set()
        self._enclosing: list[Turn] = []
        """For the turn that is being added: what is across a gateway, and under way elsewhere."""

    def __bool__(self) -> bool:
        return bool(self._inner)

    def inner_of(self, turn: Turn) -> Sequence[Turn]:
        """Several, if the gateway has retried or fallen back."""
        return self._inner.get(turn, ())

    def innermost(self, turn: Turn) -> list[Turn]:
        """Those that a provider has answered and billed."""
        inner = self._inner.get(turn)
        return [last for each in inner for last in self.innermost(each)] if inner else [turn]

    def pair_of(self, turn: Turn) -> tuple[Turn, Turn] | None:
        """The outer and the inner hop, if the turn is either."""
        if inner := self.inner_of(turn):
            return turn, inner[-1]
        return (turn.outer, turn) if turn.outer else None

    def expect(self, turn: Turn) -> None:
        """Call it before the turn is given a parent, for `is_other_side`."""
        address, within = address_of(turn.exchange.url), []
        for each in list(self._open):
            if _has_ended_by(each, turn.exchange.started) and each not in self._unended:
                del self._open[each]
            elif address_of(each.exchange.url) != address:
                within.append(each)
        self._far_addresses, self._enclosing = self._joined.get(address, set()), within

    @property
    def hides_any(self) -> bool:
        return bool(self._far_addresses or self._enclosing)

    def is_other_side(self, earlier: Turn) -> bool:
        """Both hops carry the same ids and words, but each continues only its own side."""
        return earlier in self._enclosing or address_of(earlier.exchange.url) in self._far_addresses

    def begin(self, turn: Turn) -> None:
        if not address_of(turn.exchange.url):
            return
        if within := self._enclosing:
            self._within[turn] = within
            for each in within:
                self._open[each].append(turn)
        may_be_gateway = not turn.on_vendor_host or (turn.provider and turn.provider.is_self_hosted)
        if may_be_gateway and len(self._open) < _MOST_OPEN:
            self._open[turn] = []
        if within or turn in self._open:
            self._unended.add(turn)

    def end(self, turn: Turn) -> list[Turn]:
        """The inner hops that are recognized now."""
        if turn not in self._unended:
            return []
        self._unended.remove(turn)
        pairs = [(outer, turn) for outer in reversed(self._within.pop(turn, ()))]
        pairs += ((turn, inner) for inner in self._open.get(turn, ()))
        pairs = [pair for pair in pairs if self._unended.isdisjoint(pair)]
        found = []
        for fits in (_shares_an_id, self._is_alike):
            for outer, inner in pairs:
                if not (inner.outer or self._is_answered(outer)) and fits(outer, inner):
                    found += self._link(outer, inner)
        return found

    def _is_answered(self, outer: Turn) -> bool:
        return any(not inner.failed for inner in self.inner_of(outer))

    def _is_alike(self, outer: Turn, inner: Turn) -> bool:
        is_behind = address_of(inner.exchange.url) in self._joined.get(
            address_of(outer.exchange.url), ()
        )
        if inner.failed:
            has_sign = is_behind or outer.failed
        else:
            has_sign = is_behind or _has_the_same_reply(outer, inner)
        return has_sign and _asks_the_same(outer, inner)

    def _link(self, outer: Turn, inner: Turn) -> list[Turn]:
        """With the attempts that failed before it."""
        earlier = (t for t in self._open.get(outer, ()) if t.number < inner.number and t.failed)
        linked = [*(t for t in earlier if not t.outer and _asks_the_same(outer, t)), inner]
        for each in linked:
            force_setattr(each, "outer", outer)
            near, far = address_of(outer.exchange.url), address_of(each.exchange.url)
            self._joined[near].add(far)
            self._joined[far].add(near)
        self._inner.setdefault(outer, []).extend(linked)
        return linked
