"""Bytes that are kept compressed in memory, together with their neighbours."""

from collections.abc import Sequence
from compression import zstd
from functools import lru_cache
from itertools import accumulate

from msgspec import Struct

_LEVEL = 1


class _Block(Struct, eq=False, gc=False):
    compressed: bytes


@lru_cache(4)
def _expanded(block: _Block) -> bytes:
    """Neighbours are mostly read one after another."""
    return zstd.decompress(block.compressed)


class Packed(Struct, frozen=True, gc=False):
    block: _Block
    start: int
    length: int

    def __bytes__(self) -> bytes:
        return _expanded(self.block)[self.start : self.start + self.length]

    def __len__(self) -> int:
        return self.length


def pack_together(pieces: Sequence[bytes]) -> list[Packed]:
    block = _Block(zstd.compress(b"".join(pieces), _LEVEL))
    starts = accumulate(map(len, pieces), initial=0)
    return [Packed(block, at, len(piece)) for piece, at in zip(pieces, starts, strict=False)]
