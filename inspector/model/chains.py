"""Backward-linked chains. Resent history shares its links, so work on a link is done once."""

from collections.abc import Callable, Container
from typing import Protocol, Self


class Linked(Protocol):
    @property
    def before(self) -> Self | None: ...


def new_links[Link: "Linked"](
    last: Link | None, known: Container[object]
) -> tuple[Link | None, list[Link]]:
    """The latest link that is known, and the links after it, oldest first."""
    new = []
    while last is not None and last not in known:
        new.append(last)
        last = last.before
    new.reverse()
    return last, new


def fold_chain[Link: "Linked", Value](
    last: Link | None,
    cache: dict[Link, Value],
    start: Value,
    advance: Callable[[Value, Link], Value],
) -> Value:
    """Reduce a chain from its first link, going on from the latest link that is in the cache."""
    known, new = new_links(last, cache)
    value = start if known is None else cache[known]
    for link in new:
        value = cache[link] = advance(value, link)
    return value
