"""A request or reply that is held at a breakpoint."""

from collections.abc import Iterable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget

from inspector.model.errors import InspectorError
from inspector.proxy.messages import Held, Release
from inspector.proxy.recorder import Recorder
from inspector.tui.dialogs.editor import EditorDialog
from inspector.tui.drawing.rows import Cell


class HeldDialog(EditorDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "proceed", priority=True),
        Binding("ctrl+f", "reject", priority=True),
        Binding("escape", "proceed_unedited", priority=True),
    ]

    def __init__(self, held: Held, recorder: Recorder) -> None:
        side = "request" if held.side == "request" else "reply"
        super().__init__(
            f"Holding a {side}: {held.reason}",
            [("^s", "continue"), ("^f", "fail it"), ("Esc", "continue unedited")],
        )
        self._held, self._recorder = held, recorder

    def content(self) -> Iterable[Widget]:
        yield self.area

    def on_mount(self) -> None:
        self.load(self._held.body, self._held.secrets)
        lines = [
            (text, "error" if text.startswith("✗") else "warning")
            for text in self._held.findings[:4]
        ]
        self.status.show(*(Cell([each], wraps=True) for each in lines or [("✓ no finding", "ok")]))

    def on_text_area_changed(self) -> None:
        if self.is_edited:
            try:
                self.edited_text()
                self.say("Edited. It is checked again once it has passed.")
            except InspectorError as problem:
                self.say(str(problem), "error")

    def _release(self, release: Release) -> None:
        self._recorder.send(release)
        self.dismiss()

    def action_proceed(self) -> None:
        try:
            self._release(
                Release(self._held.id, "continue", self.edited_text() if self.is_edited else None)
            )
        except InspectorError as problem:
            self.say(str(problem), "error")

    def action_proceed_unedited(self) -> None:
        self._release(Release(self._held.id, "continue"))

    def action_reject(self) -> None:
        self._release(Release(self._held.id, "fail"))
