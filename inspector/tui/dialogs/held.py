"""A request or reply that is held at a breakpoint."""

from typing import ClassVar, Literal

from textual.binding import Binding, BindingType

from inspector.model.errors import InspectorError
from inspector.proxy.messages import Held, Release
from inspector.proxy.recorder import Recorder
from inspector.tui.dialogs.editor import EditorDialog, for_editing
from inspector.tui.drawing.rows import Cell


class HeldDialog(EditorDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "proceed", priority=True),
        Binding("ctrl+f", "release('fail')", priority=True),
        Binding("escape", "release('continue')", priority=True),
    ]

    def __init__(self, held: Held, recorder: Recorder) -> None:
        side = "request" if held.side == "request" else "reply"
        keys = {"^s": "continue", "^f": "fail it", "Esc": "continue unedited"}
        super().__init__(f"Holding a {side}: {held.reason}", keys)
        self._held, self._recorder = held, recorder

    def on_mount(self) -> None:
        self.load(for_editing(self._held.body, self._held.secrets))
        findings = self._held.findings[:4]
        lines = [(text, "error" if text.startswith("✗") else "warning") for text in findings]
        self.status.show(*(Cell([each], wraps=True) for each in lines or [("✓ no finding", "ok")]))

    def on_text_area_changed(self) -> None:
        if self.is_edited:
            try:
                self.edited_text()
                self.say("Edited. It is checked again once it has passed.")
            except InspectorError as problem:
                self.say(str(problem), "error")

    def action_release(self, verdict: Literal["continue", "fail"], body: str | None = None) -> None:
        self._recorder.send(Release(self._held.id, verdict, body))
        self.dismiss()

    def action_proceed(self) -> None:
        try:
            self.action_release("continue", self.edited_text() if self.is_edited else None)
        except InspectorError as problem:
            self.say(str(problem), "error")
