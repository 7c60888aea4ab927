"""What a view is, and what it may read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inspector.analysis.turn import Turn
from inspector.importers.session_loader import SessionLoader
from inspector.rules.session import Session
from inspector.tui.drawing.rows import Look, Row, Span
from inspector.tui.state.figures import Figures
from inspector.tui.state.jobs import Jobs
from inspector.tui.state.live import Live
from inspector.tui.state.selection import Selection
from inspector.tui.views.panes.pane_set import PaneSet

type Page = tuple[Sequence[Row], Sequence[Sequence[Span]]]
"""Rows, and the title of each column."""


class Scene(NamedTuple):
    """The part of the state that views are made from."""

    selection: Selection
    look: Look
    width_of: Callable[[int], int]
    """The room in each of so many columns."""
    loader: SessionLoader
    live: Live | None
    figures: Figures
    panes: PaneSet
    jobs: Jobs

    @property
    def session(self) -> Session:
        return self.selection.session


@dataclass(frozen=True, eq=False)
class View:
    """It gives one of `of_turn`, `of_session` and `columns`."""

    name: str
    summary: str
    of_turn: Callable[[Turn, Scene], Sequence[Row]] | None = None
    of_session: Callable[[Scene], Sequence[Row]] | None = None
    columns: Callable[[Turn, Scene], Page] | None = None
    opens_at_end: bool = False
    needs_statistics: bool = False
    needs_recorder: bool = False

    @property
    def is_of_turn(self) -> bool:
        return self.of_session is None
