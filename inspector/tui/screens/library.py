"""Sessions, transcripts and samples, to open or delete."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.cells import set_cell_size
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from inspector.importers.folders import InputFile
from inspector.importers.session_loader import SessionLoader
from inspector.model.errors import InspectorError, NoTrafficError
from inspector.model.figures import plural, size
from inspector.privacy.display import visible
from inspector.providers.limits import Profile
from inspector.storage.folders import bundled, sessions_folder
from inspector.tui.dialogs.prompt import Confirm
from inspector.tui.drawing.cells import fit
from inspector.tui.drawing.rows import Cell, Row, Span, badge, hints
from inspector.tui.messages import Tell
from inspector.tui.screens.session import SessionScreen
from inspector.tui.state.session import SLICE_SECONDS
from inspector.tui.widgets.canvas import Bar
from inspector.tui.widgets.row_table import RowTable


def _summary(loader: SessionLoader, listed: InputFile) -> list[Span]:
    turns = loader.session.turns
    faults = [finding for finding in loader.session.findings if finding.severity != "note"]
    state = "running" if listed.agent else "being recorded, or cut off"
    return [
        (f"{plural(len(turns), 'turn'):>12} ", "text"),
        *fit(badge(faults) or [(" ✓", "ok")], 10),
        (", ".join(dict.fromkeys(turn.model for turn in turns))[:200], "muted"),
        (f"  {state}" if loader.growing else "", "warning"),
    ]


class LibraryScreen(Screen[None]):
    DEFAULT_CSS = "LibraryScreen > Bar { height: 1; } LibraryScreen > RowTable { height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown", "move(15)"),
        Binding("pageup", "move(-15)"),
        Binding("enter", "open"),
        Binding("x,delete", "delete"),
        Binding("t", "app.next_theme"),
        Binding("escape", "back"),
        Binding("q,ctrl+c", "app.quit"),
    ]

    def __init__(self, profile: Profile, listed: list[InputFile]) -> None:
        super().__init__()
        self._profile = profile
        self._table, self._keys = RowTable(), Bar(id="keys", ground="surface")
        self._table.viewport.active = True
        self._listed = listed
        self._summaries: dict[InputFile, list[Span]] = {}
        self._summarizing = self._summarize()

    def compose(self) -> ComposeResult:
        yield from (self._table, self._keys)

    def on_mount(self) -> None:
        self._keys.show(
            Cell(
                hints(
                    {
                        "Enter": "open",
                        "paste": "a request or a log",
                        "x": "delete",
                        "t": "theme",
                        "q": "quit",
                    }
                )
            )
        )
        self._present()
        self._timer = self.set_interval(0.002, self._work)

    def _work(self) -> None:
        if self.is_current and next(self._summarizing, "done") == "done":
            self._timer.stop()

    def _summarize(self) -> Iterator[None]:
        for listed in list(self._listed):
            try:
                with closing(SessionLoader.following(listed.name, self._profile)) as loader:
                    while loader.loading:
                        loader.read_for(SLICE_SECONDS)
                        yield
                    self._summaries[listed] = _summary(loader, listed)
            except NoTrafficError:
                self._summaries[listed] = [("  no traffic", "muted")]
            except InspectorError:
                self._summaries[listed] = [("  unreadable", "error")]
            self._present()

    def _row(self, listed: InputFile) -> Row:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(listed.changed))
        if Path(listed.name).parent == bundled("sessions"):
            when = "scripted sample"
        name = set_cell_size(visible(listed.title), 25) + " ", "*text"
        figures = f"{when:17}{size(listed.size) if listed.size else '':>9}", "muted"
        summary = self._summaries.get(listed, [("  …", "muted")])
        return Row([Cell([name, figures, *summary])], listed.name)

    def _present(self) -> None:
        rows = [self._row(listed) for listed in self._listed]
        self._table.show(rows, [[("Sessions", "*text")]], keep=True)

    @property
    def _chosen(self) -> InputFile | None:
        return self._listed[self._table.viewport.cursor] if self._listed else None

    def action_move(self, rows: int) -> None:
        self._table.viewport.move_to(self._table.viewport.cursor + rows)
        self._table.redraw()

    def on_row_table_clicked(self, clicked: RowTable.Clicked) -> None:
        if clicked.again:
            self.action_open()

    def action_back(self) -> None:
        if len(self.app.screen_stack) > 2:
            self.app.pop_screen()

    def action_open(self) -> None:
        try:
            if self._chosen:
                loader = SessionLoader.following(self._chosen.name, self._profile)
                self.app.push_screen(SessionScreen([loader], None))
        except InspectorError as problem:
            self.post_message(Tell(str(problem), "error"))

    def action_delete(self) -> None:
        if (listed := self._chosen) and Path(listed.name).parent == sessions_folder():
            question = f"Delete {Path(listed.name).name} for good?"
            self.app.push_screen(Confirm(question, partial(self._delete, listed)))
        elif listed:
            self.post_message(Tell("Only your own recordings can be deleted here"))

    def _delete(self, listed: InputFile) -> None:
        try:
            Path(listed.name).unlink(missing_ok=True)
            self._listed.remove(listed)
        except OSError as problem:
            self.post_message(Tell(f"cannot delete {listed.title}: {problem.strerror}", "error"))
        self._present()
