"""The one owner of what a session's screen shows."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from textual.message import Message
from textual.notifications import SeverityLevel

from inspector.importers.session_loader import SessionLoader
from inspector.model.exchange import Exchange
from inspector.model.finding import Finding
from inspector.tui.drawing.rows import Folds, Look, Place
from inspector.tui.messages import StateChanged, Tell
from inspector.tui.state.comparison import RunComparison
from inspector.tui.state.figures import Figures
from inspector.tui.state.jobs import Jobs
from inspector.tui.state.live import Live
from inspector.tui.state.search import TextSearch
from inspector.tui.state.selection import Selection
from inspector.tui.state.viewport import TABS_BELOW, Viewport
from inspector.tui.views.panes.content import WirePane
from inspector.tui.views.panes.pane_set import PaneSet
from inspector.tui.views.panes.sections import PANES
from inspector.tui.views.raw import RAW
from inspector.tui.views.registry import VIEWS, build_view
from inspector.tui.views.view import Scene

SLICE_SECONDS = 0.007
_LOADING_REDRAW_SECONDS = 0.25
_BARS_AND_BORDERS = 5


class SessionState:
    """Actions and the passing of time change it, and widgets only read it.

    `rebuild` makes the rows of the current view at once, so that an action can go on to put the
    cursor among them. Drawing follows on a StateChanged message.
    """

    def __init__(
        self, loaders: Sequence[SessionLoader], live: Live | None, post: Callable[[Message], object]
    ) -> None:
        self.loaders, self.live, self.post = loaders, live, post
        self.loader = loaders[0]
        self.comparison: RunComparison | None = None
        if len(loaders) > 1:
            for loader in loaders:
                loader.read_all()
            self.comparison = RunComparison([loader.session for loader in loaders])
        self.session = self.comparison.longest if self.comparison else loaders[0].session
        self.jobs = Jobs()
        self.selection = Selection(self.session, self.jobs, following=loaders[0].growing)
        self.selection.catch_up(is_whole=self.comparison is not None)
        self.search = TextSearch(self.session, self.jobs)
        self.panes = PaneSet(loaders, self.comparison)
        self.viewport, self.folds = Viewport(), Folds()
        self.figures = Figures(self.session)
        self.views = [view for view in VIEWS if live or not view.needs_recorder]
        self.view = PANES
        self.sought: Place | None = None
        """A node that must be on show."""
        self._column_is_chosen = False
        """The user has picked a pane, so it no longer follows the wire."""
        self.input_tokens = self.output_tokens = 0
        self.width = self.height = 0
        self._shown: Exchange | None = None
        self._redrawn = self._ticked = 0.0
        self._problems_told = 0
        self._was_live = False

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        self.post(Tell(text, severity))

    @property
    def is_busy(self) -> bool:
        return bool(self.jobs) or any(loader.busy for loader in self.loaders)

    @property
    def list_height(self) -> int:
        most, listed = max(4, self.height // 5), len(self.selection.listing.exchanges)
        if self.viewport.zoomed or not listed:
            return 0
        return most if self.loader.growing else min(most, 1 + max(2, listed))

    @property
    def detail_height(self) -> int:
        return 3 if self.height >= 30 or self.width < TABS_BELOW else 2

    @property
    def pane(self) -> WirePane | None:
        """The one with the cursor."""
        return self.panes.at(self.viewport.column) if self.view is PANES else None

    def note_column(self) -> None:
        self._column_is_chosen = self.viewport.column != self.panes.wire_column(self.selection.turn)

    def findings_here(self) -> Sequence[Finding]:
        """The cursor's own, else any in its row. In the list, the turn's."""
        row, turn = self.viewport.row, self.selection.turn
        if not self.viewport.active:
            return self.session.faults_in(turn) if turn else []
        cells = (self.viewport.cell, *(row.cells if row else ()))
        return next((cell.findings for cell in cells if cell and cell.findings), ())

    def rebuild(self, *, keep: bool = True) -> None:
        """With `keep`, the cursor stays on the row of the same meaning."""
        selection, viewport, view = self.selection, self.viewport, self.view
        if selection.exchange is not self._shown:
            keep = keep and (not view.is_of_turn or (viewport.active and view is PANES))
            self._shown, self.panes.wire_as = selection.exchange, None
            self.folds = Folds(unfold_strings=self.folds.unfold_strings)
            if not self._column_is_chosen:
                viewport.column = self.panes.wire_column(selection.turn)
        viewport.needle = self.search.needle
        width_of = partial(viewport.text_width, self.width)
        room = self.height - self.list_height - self.detail_height - _BARS_AND_BORDERS
        look = Look(self.folds, width_of(1), self.sought, self.search.needle, room)
        scene = Scene(
            selection, look, width_of, self.loader, self.live, self.figures, self.panes, self.jobs
        )
        viewport.show(*build_view(view, scene), keep=keep)
        if view.opens_at_end and not keep:
            viewport.move_to(len(viewport.rows))
        self.post(StateChanged())

    def aim_at(self, place: Place) -> None:
        """The next rows will show this node, as it was on the wire."""
        self.sought = place
        self.panes.wire_as = None
        self.viewport.active = True

    def go(self, place: Place, finding: Finding | None = None) -> None:
        """Put the cursor on a node: in the panes if they show it, else in the raw view."""
        if place.turn != self.selection.number:
            self.selection.go_to(place.turn)
        self.selection.following, self.selection.finding = False, finding
        self.aim_at(place)
        for view in (PANES, RAW):
            self.view = view
            self.rebuild(keep=False)
            if self.viewport.seek(place, finding) or (place == Place(place.turn) and not finding):
                break

    def count_statistics(self) -> None:
        self.jobs.setdefault("statistics", self._counting())

    def _counting(self) -> Iterator[None]:
        figures = Figures(self.session)
        yield from figures.count(self.selection)
        self.figures = figures

    def tick(self) -> None:
        """Let playback and the recorder move on."""
        now, playback = time.monotonic(), self.selection.playback
        if playback and playback.playing:
            playback.advance(min(now - self._ticked, 0.5))
            self.selection.index = playback.begun - 1
            self.rebuild()
        self._ticked = now
        if self.live is None:
            return
        for notice in self.live.poll()[:3]:
            if notice.kind not in ("tolerated", "unread"):
                self.tell(
                    notice.text, "information" if notice.kind in ("saved", "repaired") else "error"
                )
        if self.live.has_news():
            at_end = self.viewport.cursor >= len(self.viewport.rows) - 1
            self.rebuild()
            if self.view.needs_recorder and at_end:
                self.viewport.move_to(len(self.viewport.rows))

    def work(self) -> None:
        """Read and compute for one slice. Raises InspectorError if a file is unusable."""
        changed = [loader for loader in self.loaders if loader.read_for(SLICE_SECONDS)]
        is_reading = any(loader.busy for loader in self.loaders)
        is_stale = time.monotonic() - self._redrawn > _LOADING_REDRAW_SECONDS
        if due := bool(changed) and (not is_reading or is_stale or not self._shown):
            self._catch_up()
        done = self.jobs.work_for(SLICE_SECONDS)
        if hit := self.search.first_hit(self.selection.number, is_done="search" in done):
            self.go(hit)
        elif "search" in done and not self.search.hits:
            self.tell(f"“{self.search.needle}” is not in this session")
        if due or done:
            self.rebuild()

    def _catch_up(self) -> None:
        selection, loader = self.selection, self.loader
        self._redrawn = time.monotonic()
        selection.catch_up(is_whole=not (loader.busy or loader.growing))
        if not loader.busy:
            hops = self.session.graph.hops
            used = [turn.reply.usage for turn in self.session.turns if not hops.inner_of(turn)]
            self.input_tokens = sum(usage.input for usage in used)
            self.output_tokens = sum(usage.output for usage in used)
            selection.refilter()
        if selection.following and not selection.playback and not loader.loading:
            # A saved session opens at its start. Only one that is still recorded is followed.
            selection.following = self._was_live = self._was_live or loader.growing
            if self._was_live:
                selection.follow()
        if self.view.needs_statistics:
            self.count_statistics()
        problems = [problem for each in self.loaders for problem in each.problems]
        for problem in problems[self._problems_told :][:3]:
            self.tell(problem, "warning")
        self._problems_told = len(problems)
