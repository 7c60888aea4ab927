"""Keeps agents that ran side by side in their recorded order.

A main agent hears from its sub-agents as they finish. With instant replies they would finish in
another order, and its requests would no longer be the recorded ones.
"""

import asyncio
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from inspector.analysis.turn import Turn

_SETTLING_SECONDS = 0.3
"""For an agent to act on one reply before the next one comes."""
_SPARE_SECONDS = 3.0


class _Event(NamedTuple):
    time: float
    is_reply: bool
    turn: int


class RecordedOrder:
    """Holds a reply until what preceded it in the recording has happened again."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._ends = {t.number: t.exchange.started + t.exchange.duration for t in turns}
        events = [_Event(turn.exchange.started, False, turn.number) for turn in turns]
        self._events = sorted(events + [_Event(end, True, n) for n, end in self._ends.items()])
        self._happened: set[tuple[bool, int]] = set()
        self._due = 0
        """The index of the first event that has not happened."""
        self._changed = asyncio.Event()

    def _note(self, turn: int, *, is_reply: bool) -> None:
        self._happened.add((is_reply, turn))
        while self._due < len(self._events) and self._events[self._due][1:] in self._happened:
            self._due += 1
        self._changed.set()
        self._changed = asyncio.Event()

    async def wait_for_turn(self, number: int) -> None:
        if number not in self._ends or (True, number) in self._happened:
            return
        self._note(number, is_reply=False)
        end = self._ends[number]
        place = bisect_left(self._events, (end, True, number))
        if self._due < place:
            with suppress(TimeoutError):
                async with asyncio.timeout(end - self._events[self._due].time + _SPARE_SECONDS):
                    while self._due < place:
                        await self._changed.wait()
        if self._due < place:
            # The run has left the recording, so there is no order to keep.
            self._due = len(self._events)
        elif (before := self._events[place - 1]).is_reply:
            await asyncio.sleep(min(_SETTLING_SECONDS, end - before.time))
        self._note(number, is_reply=True)
