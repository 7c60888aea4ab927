"""The sums over a session that the Overview and the Context view show."""

from collections.abc import Iterator
from threading import Thread

from inspector.analysis.resends import Resends
from inspector.analysis.statistics import Statistics
from inspector.rules.session import Session
from inspector.tui.state.selection import Selection

_WAIT_SECONDS = 0.004


def _looking_up_prices(session: Session) -> Iterator[None]:
    """In a thread, since a model that is new to this install loads the whole price table."""
    turns = {(turn.exchange.url, turn.price_model): turn for turn in session.turns}.values()
    thread = Thread(target=list, args=(map(session.record_of, turns),), daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(_WAIT_SECONDS)
        yield


class Figures:
    def __init__(self, session: Session) -> None:
        self.statistics = Statistics()
        self.resends = Resends(session.report.meter, session.profile.prices)

    def count(self, selection: Selection) -> Iterator[None]:
        """It yields wherever it is fine to pause. A gateway's two hops count once."""
        session, playback = selection.session, selection.playback
        yield from _looking_up_prices(session)
        for whole in selection.visible_turns():
            turn = playback.as_of(whole) if playback else whole
            if not whole.outer:
                self.statistics.add(session.record_of(turn))
            if not session.graph.hops.inner_of(whole):
                self.resends.add(turn)
            yield
        yield from self.resends.rank()
