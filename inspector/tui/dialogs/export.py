"""Export, in any format, with a preview."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input

from inspector.dialects import DIALECTS
from inspector.exporters import EXPORTERS
from inspector.exporters.destination import write_export
from inspector.exporters.sharing import Options, Shareable
from inspector.importers.session_loader import SessionLoader
from inspector.model.errors import InspectorError
from inspector.model.figures import size
from inspector.privacy.display import clip
from inspector.storage.folders import unused_path
from inspector.tui.dialogs.base import Dialog
from inspector.tui.dialogs.prompt import Confirm, line_input
from inspector.tui.drawing.rows import Cell, Span, hints, line
from inspector.tui.messages import LARGEST_COPY, Tell
from inspector.tui.widgets.canvas import Bar
from inspector.tui.widgets.row_table import RowTable

_PREVIEW_CHARACTERS = 70_000
_PREVIEW_TURNS = 30
_PREVIEW_LINES = 2_000


def _after[T](current: T, choices: Sequence[T], step: int = 1) -> T:
    return choices[(choices.index(current) + step) % len(choices)]


def _opening(pieces: Iterator[str], most: int) -> str:
    text = ""
    while len(text) < most and (piece := next(pieces, None)) is not None:
        text += piece
    return text


class ExportDialog(Dialog):
    AUTO_FOCUS = ""
    DEFAULT_CSS = "ExportDialog #choices { height: 2; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l,f", "format(1)"),
        Binding("left,h", "format(-1)"),
        Binding("m", "switch('minimize')"),
        Binding("a", "switch('anonymize')"),
        Binding("t", "turns"),
        Binding("d", "dialect"),
        Binding("down,j", "scroll(1)"),
        Binding("up,k", "scroll(-1)"),
        Binding("pagedown", "scroll(12)"),
        Binding("pageup", "scroll(-12)"),
        Binding("tab", "name", priority=True),
        Binding("y", "deliver(True)"),
        Binding("enter", "save"),
    ]

    def __init__(self, loader: SessionLoader, turn: int) -> None:
        keys = {"Enter": "save", "y": "copy", "←→": "format", "Tab": "file name", "Esc": "cancel"}
        super().__init__("Export", keys)
        self._loader, self._turn = loader, turn
        self._format, self._options = "trace", Options()
        self._choices, self._preview, self._path = Bar(id="choices"), RowTable(), line_input()
        self.content = [self._choices, self._preview, self._path]
        stem = Path(loader.sources[0].name).stem.removesuffix(".trace")
        self._stem = "stdin" if loader.name == "-" else stem

    def on_mount(self) -> None:
        self.action_format(0)

    def action_format(self, step: int) -> None:
        self._format = _after(self._format, list(EXPORTERS), step)
        self._path.value = str(unused_path(Path(), self._stem, EXPORTERS[self._format].suffix))
        self._change()

    def action_switch(self, name: str) -> None:
        self._change(**{name: not getattr(self._options, name)})

    def action_turns(self) -> None:
        self._change(turns=None if self._options.turns else str(self._turn))

    def action_dialect(self) -> None:
        self._change(dialect=_after(self._options.dialect, [None, *DIALECTS]))

    def action_scroll(self, rows: int) -> None:
        self._preview.scroll_rows(rows)

    def action_name(self) -> None:
        self.set_focus(None if self.focused else self._path)

    def _change(self, **changes: Any) -> None:
        options = self._options = replace(self._options, **changes)
        formats: list[Span] = [
            (f"[{name}] ", "*accent") if name == self._format else (f" {name}  ", "muted")
            for name in EXPORTERS
        ]
        switches = {
            "m": f"[{'x' if options.minimize else ' '}] minimize",
            "a": f"[{'x' if options.anonymize else ' '}] anonymize",
            "t": f"turn {options.turns}" if options.turns else "all turns",
            "d": f"as {options.dialect or 'recorded'}",
        }
        self._choices.show(Cell(formats), Cell(hints({k: f"{v} " for k, v in switches.items()})))
        self.say("Preparing…")
        self.run_worker(partial(self._make_preview, self._format, options), thread=True)

    def _prepared(self, name: str, options: Options) -> Shareable:
        session = self._loader.session
        return EXPORTERS[name].prepare(session.exchanges[:], options, session.profile)

    def _make_preview(self, name: str, options: Options) -> None:
        turns, shortened, title = self._loader.session.turns, options, "Preview"
        needs_all = options.turns or options.minimize or name == "markdown"
        if len(turns) > _PREVIEW_TURNS and not needs_all:
            first, last = turns[0].number, turns[_PREVIEW_TURNS - 1].number
            shortened = replace(options, turns=f"{first}-{last}")
            title = f"Preview of the first {_PREVIEW_TURNS} turns"
        try:
            shared = self._prepared(name, shortened)
            text = _opening(EXPORTERS[name].write(shared), _PREVIEW_CHARACTERS)
            remark = "; ".join(shared.remarks), "muted"
        except InspectorError as problem:
            text, remark = "", (str(problem), "error")

        def show() -> None:
            if name == self._format and options == self._options:
                role = "json" if EXPORTERS[name].suffix.endswith((".json", ".har")) else "text"
                lines = text.removesuffix("\n").split("\n")
                rows = [line((clip(each, 600), role)) for each in lines[:_PREVIEW_LINES]]
                is_cut = len(text) >= _PREVIEW_CHARACTERS or len(lines) > _PREVIEW_LINES
                if is_cut or shortened != options:
                    rows.append(line(("… the preview ends here; the export goes on", "muted")))
                elif text:
                    rows.append(line(("─ end of the export", "muted")))
                self._preview.show(rows, [[(title, "muted")]])
                self.say(*remark)

        self.call_later(show)

    def on_input_submitted(self, _submitted: Input.Submitted) -> None:
        self.action_save()

    def action_save(self) -> None:
        save = partial(self.action_deliver, copy=False)
        if os.path.lexists(self._target()):
            self.app.push_screen(Confirm(f"Replace {self._path.value}?", save))
        else:
            save()

    def _target(self) -> Path:
        return Path(os.path.expanduser(self._path.value.strip()))  # noqa: PTH111  It never raises.

    def action_deliver(self, copy: bool) -> None:
        self.say("Exporting…")
        self.run_worker(partial(self._export, None if copy else self._target()), thread=True)

    def _export(self, path: Path | None) -> None:
        try:
            pieces = EXPORTERS[self._format].write(self._prepared(self._format, self._options))
            text = ""
            if path:
                write_export(path, pieces, (Path(source.name) for source in self._loader.sources))
            elif len(text := _opening(pieces, LARGEST_COPY)) >= LARGEST_COPY:
                raise InspectorError("it is too large to copy; save it, or minimize it")
        except InspectorError as problem:
            self.call_later(self.say, str(problem), "error")
        else:
            self.call_later(self._delivered, path, text)

    def _delivered(self, path: Path | None, text: str) -> None:
        if path is None:
            self.app.copy_to_clipboard(text)
        self.app.post_message(Tell(f"Saved {path}" if path else f"Copied {size(len(text))}"))
        if self.is_current:
            self.dismiss()
