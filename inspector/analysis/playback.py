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
_SPREAD = 1e-3
"""The share of a turn's time that keeps apart the events of one chunk."""


class Playback:
    """A clock over the turns. Where the recording has no times, they are spaced evenly."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = list(turns)
        self.playing, self.speed = False, 1.0
        self._index = {turn.number: index for index, turn in enumerate(turns)}
        self._events: dict[int, list[tuple[float, int]]] = {}
        self._starts: list[float] = []
        self._ends: list[float] = []
        starts = [turn.exchange.started for turn in turns]
        timed = all(turn.exchange.duration for turn in turns) and len(set(starts)) > 1
        for turn in turns:
            if not self._starts:
                start = 0.0
            elif timed:
                start = max(self._starts[-1] + _TICK, turn.exchange.started - starts[0])
            else:
                start = self._ends[-1] + _UNTIMED_SECONDS / 2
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
            length = self._ends[index] - start
            offsets = [end for _, _, end in read_events(exchange.response)]
            chunk_ends = list(accumulate(exchange.chunks[1::2]))
            first = min(exchange.first_byte, length) or length / 4
            times = []
            for number, offset in enumerate(offsets):
                if len(chunk_ends) > 1:
                    chunk = min(bisect_left(chunk_ends, offset), len(chunk_ends) - 1)
                    time = min(exchange.chunks[2 * chunk] / 1e6, length)
                else:
                    time = first + (length - first) * number / len(offsets)
                spread = length * _SPREAD * (number + 1) / (len(offsets) + 1)
                times.append((start + time * (1 - _SPREAD) + spread, offset))
            self._events[index] = times[:-1]
        return self._events[index]

    def _moments(self) -> list[float]:
        """The times around the clock at which something happens."""
        begun = self.begun
        recent = range(max(0, begun - _MOST_AT_ONCE), begun)
        moments = [*self._starts[max(0, begun - 2) : begun + 1], *(self._ends[n] for n in recent)]
        under_way = (n for n in recent if self._ends[n] >= self.clock)
        return moments + [time for n in under_way for time, _ in self._arrivals(n)]

    def step_event(self, direction: int) -> None:
        moments = [time for time in self._moments() if (time - self.clock) * direction > 0]
        self.clock = (min if direction > 0 else max)(moments, default=self.clock)

    def seek(self, index: int, *, to_end: bool = True) -> None:
        """To where a turn has just ended, or has just begun."""
        times = self._ends if to_end else self._starts
        self.clock = times[max(0, min(index, len(times) - 1))]

    def index_of(self, turn: Turn) -> int:
        return self._index.get(turn.number, len(self.turns) - 1)

    def advance(self, seconds: float) -> None:
        """Play on. Long silences are skipped."""
        upcoming = min((time for time in self._moments() if time > self.clock), default=self.length)
        clock = max(self.clock + seconds * self.speed, upcoming - _LONGEST_WAIT * self.speed)
        self.clock = min(self.length, clock)
        self.playing = self.clock < self.length

    def knows(self, finding: Finding) -> bool:
        times = self._starts if finding.side == "request" else self._ends
        return finding.turn in self._index and times[self._index[finding.turn]] <= self.clock

    def as_of(self, turn: Turn) -> Turn:
        """The turn with only the part of its reply, and the answers, that have arrived."""
        index = self.index_of(turn)
        if self._ends[index] <= self.clock:
            begun, last = self.begun, len(self.turns) - 1
            sent = {c: a for c, a in turn.answers.items() if self._index.get(a.turn, last) < begun}
            return turn if len(sent) == len(turn.answers) else replace(turn, answers=sent)
        arrived = max((end for time, end in self._arrivals(index) if time <= self.clock), default=0)
        response = turn.exchange.response[:arrived]
        status = turn.exchange.status if arrived else 0
        cut = replace(turn.exchange, status=status, received=response, finished=False, failure=None)
        reply = read_reply(turn.dialect, status, response)[0] if arrived else Reply()
        return replace(turn, exchange=cut, reply=reply, answers={})
