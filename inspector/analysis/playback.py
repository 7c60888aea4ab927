"""A session as it stood at a moment."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.dialects.replies import read_reply
from inspector.dialects.streams import read_events
from inspector.model.canonical import Reply
from inspector.model.finding import Finding

_TICK = 1e-5
_LONGEST_WAIT = 2.0
_MOST_AT_ONCE = 256
_UNTIMED_SECONDS = 1.0


class Playback:
    """A clock over the turns. Where the recording has no times, they are spaced evenly."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = list(turns)
        self.playing, self.speed = False, 1.0
        self._index = {turn.number: index for index, turn in enumerate(turns)}
        self._events: dict[int, list[tuple[float, int]]] = {}
        self._starts: list[float] = []
        self._ends: list[float] = []
        timed = (
            all(turn.exchange.duration for turn in turns)
            and len({t.exchange.started for t in turns}) > 1
        )
        for turn in turns:
            previous = self._starts[-1] + _TICK if self._starts else 0.0
            untimed = self._ends[-1] + _UNTIMED_SECONDS / 2 if self._ends else 0.0
            start = (
                max(previous, turn.exchange.started - turns[0].exchange.started)
                if timed
                else untimed
            )
            self._starts.append(start)
            self._ends.append(start + (turn.exchange.duration or _UNTIMED_SECONDS))
        self.clock = 0.0
        self.length = max(self._ends)

    @property
    def begun(self) -> int:
        """How many turns have started."""
        return bisect_right(self._starts, self.clock)

    def _arrivals(self, index: int) -> list[tuple[float, int]]:
        """When each event of a turn is complete, and where it ends. No two times are equal."""
        if index not in self._events:
            exchange = self.turns[index].exchange
            start = self._starts[index]
            end = self._ends[index]
            offsets = [end for _, _, end in read_events(exchange.response)]
            chunk_ends, times = list(accumulate(exchange.chunks[1::2])), []
            for number, offset in enumerate(offsets):
                if len(chunk_ends) > 1:
                    time = (
                        exchange.chunks[
                            2 * min(bisect_left(chunk_ends, offset), len(chunk_ends) - 1)
                        ]
                        / 1e6
                    )
                else:
                    first = min(exchange.first_byte, end - start) or (end - start) / 4
                    time = first + (end - start - first) * number / len(offsets)
                squeezed = min(time, end - start) * (1 - 1e-3) + (end - start) * 1e-3 * (
                    number + 1
                ) / (len(offsets) + 1)
                times.append((start + squeezed, offset))
            self._events[index] = times[:-1]
        return self._events[index]

    def _moments(self) -> list[float]:
        """The times around the clock at which something happens."""
        begun = self.begun
        recent = range(max(0, begun - _MOST_AT_ONCE), begun)
        moments = [*self._starts[max(0, begun - 2) : begun + 1], *(self._ends[n] for n in recent)]
        return moments + [
            time for n in recent if self._ends[n] >= self.clock for time, _ in self._arrivals(n)
        ]

    def step_event(self, direction: int) -> None:
        moments = [time for time in self._moments() if (time - self.clock) * direction > 0]
        self.clock = (min if direction > 0 else max)(moments, default=self.clock)

    def seek(self, index: int, *, to_end: bool = True) -> None:
        """To where a turn has just ended, or has just begun."""
        self.clock = (self._ends if to_end else self._starts)[
            max(0, min(index, len(self.turns) - 1))
        ]

    def index_of(self, turn: Turn) -> int:
        return self._index.get(turn.number, len(self.turns) - 1)

    def advance(self, seconds: float) -> None:
        """Play on. Long silences are skipped."""
        upcoming = min((time for time in self._moments() if time > self.clock), default=self.length)
        self.clock = min(
            self.length,
            max(self.clock + seconds * self.speed, upcoming - _LONGEST_WAIT * self.speed),
        )
        self.playing = self.clock < self.length

    def knows(self, finding: Finding) -> bool:
        times = self._starts if finding.side == "request" else self._ends
        return finding.turn in self._index and times[self._index[finding.turn]] <= self.clock

    def as_of(self, turn: Turn) -> Turn:
        index, begun = self.index_of(turn), self.begun
        answers = {
            call: a
            for call, a in turn.answers.items()
            if self._index.get(a.turn, len(self.turns) - 1) < begun
        }
        if self._ends[index] <= self.clock:
            return turn if len(answers) == len(turn.answers) else replace(turn, answers=answers)
        arrived = max(
            (offset for time, offset in self._arrivals(index) if time <= self.clock), default=0
        )
        exchange = replace(
            turn.exchange,
            response=turn.exchange.response[:arrived],
            finished=False,
            failure=None,
            status=turn.exchange.status if arrived else 0,
        )
        reply = (
            read_reply(turn.dialect, exchange.status, exchange.response)[0] if arrived else Reply()
        )
        return replace(turn, exchange=exchange, reply=reply, answers={})
