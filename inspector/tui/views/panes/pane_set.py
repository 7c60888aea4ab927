"""Which panes a turn is shown in."""

from collections.abc import Sequence
from pathlib import Path

from inspector.analysis.turn import Turn
from inspector.dialects import DIALECTS, dialects_of
from inspector.dialects.base import Dialect
from inspector.importers.session_loader import SessionLoader
from inspector.providers import main_vendors
from inspector.tui.state.comparison import RunComparison
from inspector.tui.views.panes.content import Projection, TranslatedPane, WirePane


class PaneSet:
    """One for each of three vendors, the wire's among them; or each compared run; or each hop."""

    def __init__(self, loaders: Sequence[SessionLoader], comparison: RunComparison | None) -> None:
        self._loaders, self._comparison = loaders, comparison
        self.wire_as: Dialect | None = None
        """Another of its vendor's dialects that the wire's pane shows, until the user moves on."""
        self._chosen: dict[str, Dialect] = {}
        self._projections: dict[tuple[Dialect, Dialect], Projection] = {}
        self._shown: list[WirePane | None] = []

    def at(self, column: int) -> WirePane | None:
        return self._shown[column] if column < len(self._shown) else None

    def wire_column(self, turn: Turn | None) -> int:
        if turn is None or self._comparison:
            return 0
        if hops := self._hops(turn):
            return int(hops[1].number == turn.number)
        return _vendors(turn).index(turn.dialect.provider)

    def _hops(self, turn: Turn) -> tuple[Turn, Turn] | None:
        return self._loaders[0].session.graph.hops.pair_of(turn)

    def translates(self, turn: Turn | None) -> bool:
        return turn is not None and not (self._comparison or self._hops(turn))

    def switch_dialect(self, pane: WirePane) -> bool:
        """Show a pane in the next dialect that it may have. False if it has no other."""
        if not self.translates(pane.turn):
            return False
        vendor = _vendors(pane.turn)[self._shown.index(pane)]
        own = self._choices(pane.turn, vendor)
        following = own[(own.index(pane.dialect) + 1) % len(own)]
        if vendor == pane.turn.dialect.provider:
            self.wire_as = None if following is pane.turn.dialect else following
        else:
            self._chosen[vendor] = following
        return len(own) > 1

    def _choices(self, turn: Turn, vendor: str) -> list[Dialect]:
        """A vendor's own dialects and, but for the wire's pane, those that no pane stands for."""
        columns = _vendors(turn)
        elsewhere = {
            self._chosen.get(other)
            for other in columns
            if other not in (vendor, turn.dialect.provider)
        }
        others = [d for d in DIALECTS.values() if d.provider not in columns and d not in elsewhere]
        return dialects_of(vendor) + ([] if vendor == turn.dialect.provider else others)

    def show(self, turn: Turn) -> list[tuple[WirePane | None, str]]:
        """Each pane, with what its title says of it."""
        if self._comparison:
            shown: list[tuple[WirePane | None, str]] = []
            for loader, each in zip(self._loaders, self._comparison.partners(turn), strict=True):
                name = Path(loader.name).name
                pane = WirePane(each, loader.session) if each else None
                shown.append((pane, f"turn {each.number} of {name}" if each else name))
        elif hops := self._hops(turn):
            legs = "agent → gateway", "gateway → provider"
            shown = [
                (WirePane(hop, self._loaders[0].session), f"turn {hop.number}, {leg}")
                for hop, leg in zip(hops, legs, strict=True)
            ]
        else:
            shown = [self._pane(turn, vendor) for vendor in _vendors(turn)]
        self._shown = [pane for pane, _ in shown]
        return shown

    def _pane(self, turn: Turn, vendor: str) -> tuple[WirePane, str]:
        session, own = self._loaders[0].session, turn.dialect
        choices, chosen = self._choices(turn, vendor), self._chosen.get(vendor)
        dialect = chosen if chosen and chosen in choices else choices[0]
        dialect = (self.wire_as or own) if vendor == own.provider else dialect
        if dialect is own:
            return WirePane(turn, session), "rebuilt" if turn.exchange.rebuilt else "on the wire"
        if (own, dialect) not in self._projections:
            self._projections[own, dialect] = Projection(own, dialect, session.profile)
        return TranslatedPane(turn, session, self._projections[own, dialect]), "translated"


def _vendors(turn: Turn) -> list[str]:
    first = [vendor.name for vendor in main_vendors()]
    return first if turn.dialect.provider in first else [*first[:-1], turn.dialect.provider]
