"""Compresses replies in memory. Streams shrink tenfold, and would otherwise take most of it."""

from collections.abc import Iterable

from inspector.model.exchange import Exchange
from inspector.model.packing import pack_together

_PACKED_AT_ONCE, _BLOCK_BYTES = 32, 128_000


class ReplyPacker:
    """Changes exchanges in place, some time after they have ended."""

    def __init__(self) -> None:
        self._waiting: list[Exchange] = []
        self._due = _PACKED_AT_ONCE

    def add(self, exchange: Exchange) -> Exchange:
        """It may still be under way."""
        if len(self._waiting) >= self._due:
            ended = [each for each in self._waiting if each.finished]
            self._waiting = [each for each in self._waiting if not each.finished]
            self._due = len(self._waiting) + _PACKED_AT_ONCE
            _pack([each for each in ended if type(each.received) is bytes and each.received])
        self._waiting.append(exchange)
        return exchange


def _pack(exchanges: list[Exchange]) -> None:
    group, size = list[Exchange](), 0
    for exchange in exchanges:
        group.append(exchange)
        size += len(exchange.received)
        if size >= _BLOCK_BYTES or exchange is exchanges[-1]:
            replies = pack_together([each.response for each in group])
            for each, reply in zip(group, replies, strict=True):
                each.received = reply
            group, size = [], 0


def packed(exchanges: Iterable[Exchange]) -> list[Exchange]:
    return list(map(ReplyPacker().add, exchanges))
