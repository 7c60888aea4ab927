"""Runs of one loop, side by side."""

from collections.abc import Sequence

from inspector.analysis.turn import Turn
from inspector.rules.session import Session
from inspector.translation.alignment import aligned
from inspector.translation.diff import differences


class RunComparison:
    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions = sessions
        self.longest = max(sessions, key=lambda session: len(aligned([session])))
        """The list shows its turns, so that every turn can be reached."""
        self.differing: set[int | None] = set()
        """The listed turns in which the runs part, or any of them has a fault."""
        self._lengths: list[int] = []
        self._rows: dict[Turn | None, tuple[Turn | None, ...]] = {}

    def partners(self, turn: Turn) -> tuple[Turn | None, ...]:
        """The turn of each run that stands beside this one."""
        sessions, own = self.sessions, self.sessions.index(self.longest)
        if self._lengths != (lengths := [len(session.turns) for session in sessions]):
            self._lengths = lengths
            self._rows = {row[own]: row for row in aligned(sessions)}
            others = [other for other in sessions if other is not self.longest]
            self.differing = {d.turns[0] for run in others for d in differences(self.longest, run)}
            for listed, row in self._rows.items():
                pairs = zip(sessions, row, strict=True)
                if listed and any(each and session.faults_in(each) for session, each in pairs):
                    self.differing.add(listed.number)
        row = self._rows.get(self.longest.turn(turn.number), (None,) * len(sessions))
        return *row[:own], turn, *row[own + 1 :]
