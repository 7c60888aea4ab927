"""How a stream frames its events."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

type Event = tuple[str, bytes, int]
"""Its name, its data, and the offset at which it ends."""
DAMAGED = "(damaged)"
"""The name of an event whose framing is broken. Its data says how."""


class StreamCodec(NamedTuple):
    """Events are always read from all the bytes so far, so how they were cut cannot matter."""

    content_type: str
    fits: Callable[[bytes], object]
    read: Callable[[bytes], Iterator[Event]]
    write: Callable[[Iterable[tuple[str, bytes]]], list[bytes]]
    """Names and data, as the chunks to send."""
