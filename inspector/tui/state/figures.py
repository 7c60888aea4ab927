"""The sums over a session that the Overview and the Context view show."""

from collections.abc import Iterator

from inspector.analysis.resends import Resends
from inspector.analysis.statistics import Statistics
from inspector.rules.session import Session
from inspector.tui.state.selection import Selection


class Figures:
    def __init__(self, session: Session) -> None:
        self.statistics = Statistics()
        self.resends = Resends(session.report.meter, session.profile.prices)

    def count(self, selection: Selection) -> Iterator[None]:
        """It yields wherever it is fine to pause. A gateway's two hops count once."""
        session, playback = selection.session, selection.playback
        for whole in selection.visible_turns():
            turn = playback.as_of(whole) if playback else whole
            if not whole.outer:
                self.statistics.add(session.record_of(turn))
            if not session.graph.hops.inner_of(whole):
                self.resends.add(turn)
            yield
        yield from self.resends.rank()
