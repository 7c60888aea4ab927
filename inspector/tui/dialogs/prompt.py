"""Small questions: a line of text, and yes or no."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input

from inspector.model.errors import InspectorError
from inspector.tui.dialogs.base import Dialog


def line_input(value: str = "", placeholder: str = "") -> Input:
    field = Input(value, placeholder, compact=True)
    field.cursor_blink = False
    return field


class Prompt(Dialog):
    DEFAULT_CSS = "Prompt > Vertical { height: 7; max-width: 80; }"

    def __init__(self, title: str, hint: str, current: str, apply: Callable[[str], None]) -> None:
        """`apply` raises InspectorError to keep the prompt open."""
        super().__init__(title, {"Enter": "apply", "Esc": "cancel"})
        self._apply = apply
        self.content = [line_input(current)]
        self.say(hint)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        try:
            self._apply(submitted.value)
        except InspectorError as problem:
            self.say(str(problem), "error")
        else:
            self.dismiss()


class Confirm(Dialog):
    DEFAULT_CSS = "Confirm > Vertical { height: 5; max-width: 70; } Confirm #status { height: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "yes"), Binding("n", "dismiss")]

    def __init__(self, question: str, act: Callable[[], object]) -> None:
        super().__init__(question, {"y": "yes", "n": "no"})
        self._act = act

    def action_yes(self) -> None:
        self.dismiss()
        self._act()
