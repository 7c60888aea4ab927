"""The frame that the dialogs share."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from inspector.tui.drawing.rows import Cell, hints
from inspector.tui.widgets.canvas import Bar


class Dialog(ModalScreen[None]):
    """A heading, the widgets that a subclass puts in `content`, a status and the keys."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: transparent; }
    Dialog > Vertical {
        width: 100%; max-width: 130; height: 100%; max-height: 50;
        border: round $accent; background: $background;
    }
    Dialog Bar { height: 1; }
    Dialog #status { height: 2; }
    Dialog RowTable, Dialog TextArea { height: 1fr; }
    Dialog Input { margin: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, title: str, keys: dict[str, str]) -> None:
        super().__init__()
        self.heading = Bar(id="heading")
        self.status = Bar(id="status")
        self._keys = Bar(id="keys", ground="surface")
        self.heading.cells = [Cell([(title, "*accent")])]
        self._keys.cells = [Cell(hints(keys))]
        self.content: list[Widget] = []

    def compose(self) -> ComposeResult:
        yield Vertical(self.heading, *self.content, self.status, self._keys)

    def say(self, text: str, role: str = "muted") -> None:
        self.status.show(Cell([(("✗ " if role == "error" else "") + text, role)], wraps=True))
