"""The saved sessions and the samples, to open or delete."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.cells import set_cell_size
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from inspector.importers.session_loader import SessionLoader
from inspector.model.errors import InspectorError
from inspector.model.figures import plural, size
from inspector.privacy.display import visible
from inspector.providers.limits import Profile
from inspector.storage.folders import known_sessions, sessions_folder
from inspector.tui.dialogs.prompt import Confirm
from inspector.tui.drawing.cells import fit
from inspector.tui.drawing.rows import Cell, Row, Span, badge, hints
from inspector.tui.messages import OpenSession, Tell
from inspector.tui.state.session import SLICE_SECONDS
from inspector.tui.widgets.canvas import Bar
from inspector.tui.widgets.row_table import RowTable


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

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile
        self._table, self._keys = RowTable(), Bar(id="keys", ground="surface")
        self._table.viewport.active = True
        self._paths = known_sessions()
        self._summaries: dict[Path, list[Span]] = {}
        self._summarizing = self._summarize()

    def compose(self) -> ComposeResult:
        yield from (self._table, self._keys)

    def on_mount(self) -> None:
        self._keys.show(
            Cell(hints([("Enter", "open"), ("x", "delete"), ("t", "theme"), ("q", "quit")]))
        )
        self._present()
        self._timer = self.set_interval(0.002, self._work)

    def _work(self) -> None:
        if self.is_current and next(self._summarizing, "done") == "done":
            self._timer.stop()

    def _summarize(self) -> Iterator[None]:
        for path in list(self._paths):
            try:
                loader = SessionLoader.following(path, self._profile)
                while loader.loading:
                    loader.read_for(SLICE_SECONDS)
                    yield
                state: list[Span] = (
                    [("  being recorded, or cut off", "warning")] if loader.growing else []
                )
                loader.close()
                problems = [f for f in loader.session.findings if f.severity != "note"]
                self._summaries[path] = [
                    (f"{plural(len(loader.session.turns), 'turn'):>12} ", "text"),
                    *fit(badge(problems) or [(" ✓", "ok")], 10),
                    (
                        ", ".join(dict.fromkeys(t.model for t in loader.session.turns))[:200],
                        "muted",
                    ),
                    *state,
                ]
            except InspectorError:
                self._summaries[path] = [("  unreadable", "error")]
            self._present()

    def _row(self, path: Path) -> Row:
        own, stat = path.parent == sessions_folder(), path.stat()
        when = (
            time.strftime("%Y-%m-%d %H:%M", time.localtime(stat.st_mtime))
            if own
            else "scripted sample"
        )
        spans = [
            (set_cell_size(visible(path.stem), 26), "*text"),
            (f"{when:17}{size(stat.st_size):>9}", "muted"),
        ]
        return Row([Cell([*spans, *self._summaries.get(path, [("  …", "muted")])])], str(path))

    def _present(self) -> None:
        self._paths = [path for path in self._paths if path.exists()]
        self._table.show(
            [self._row(path) for path in self._paths], [[("Sessions", "*text")]], keep=True
        )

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
            for path in self._paths[self._table.viewport.cursor :][:1]:
                loader = SessionLoader.following(path, self._profile)
                self.post_message(OpenSession(loader))
        except InspectorError as problem:
            self.post_message(Tell(str(problem), "error"))

    def action_delete(self) -> None:
        for path in self._paths[self._table.viewport.cursor :][:1]:
            if path.parent == sessions_folder():
                self.app.push_screen(
                    Confirm(f"Delete {path.name} for good?", partial(self._delete, path))
                )
            else:
                self.post_message(Tell("Samples are part of the program, and stay"))

    def _delete(self, path: Path) -> None:
        try:
            path.unlink()
        except OSError as problem:
            self.post_message(Tell(f"cannot delete {path.name}: {problem.strerror}", "error"))
        self._present()
