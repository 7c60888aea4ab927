"""Judges a replay: the run passes only if it asks for each recorded turn, as often as recorded."""

from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.analysis.turn import Turn
from inspector.model.figures import plural
from inspector.proxy.messages import Notice, ReplaySettings

_MOST_NAMED = 8


def _named(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - _MOST_NAMED:,} more" if len(numbers) > _MOST_NAMED else ""
    noun = "turns" if len(numbers) > 1 else "turn"
    return f"{noun} {', '.join(map(str, numbers[:_MOST_NAMED]))}{more}"


class Tally:
    def __init__(self, recorded: Sequence[Turn], settings: ReplaySettings) -> None:
        self._recorded, self._settings = recorded, settings
        self.requests = self.mismatches = self.forwarded = 0
        self.played: Counter[int] = Counter()

    def verdict(self) -> Iterator[Notice]:
        if not self.requests:
            yield Notice("mismatch", "no turn was asked for, so nothing was replayed")
            return
        if repeated := sorted(number for number, times in self.played.items() if times > 1):
            extra = plural(self.played.total() - len(self.played), "more time")
            yield self._fault("repeats", f"{_named(repeated)} had to be served {extra}")
        # A warm-up is the client's own business, and a run that went live left the recording.
        due = (turn.number for turn in self._recorded if not turn.request.is_warm_up)
        unplayed = [number for number in due if number not in self.played]
        if unplayed and not (self.forwarded or self.mismatches):
            yield self._fault("unplayed", f"the run never asked for {_named(unplayed)}")
        live = f", {self.forwarded:,} sent upstream" if self._settings.live else ""
        played = f"{len(self.played):,} of {plural(len(self._recorded), 'recorded turn')}"
        asked = f"{plural(self.requests, 'request')}; {self.mismatches:,} had no match{live}"
        yield Notice("summary", f"replayed {played} for {asked}")

    def _fault(self, kind: str, text: str) -> Notice:
        if kind in self._settings.tolerate:
            return Notice("tolerated", text)
        return Notice("mismatch", f"{text}; --tolerate {kind} would accept that")
