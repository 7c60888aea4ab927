"""The keys, made from the bindings."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import ClassVar

from textual.binding import Binding, BindingType

from inspector.tui.dialogs.base import Dialog
from inspector.tui.drawing.rows import Cell, Row
from inspector.tui.keys import KEYS, shown
from inspector.tui.widgets.row_table import RowTable

_LEGEND = (
    "✗ error   ✗ ✓ error that the agent recovered from   ▲ warning   · note   "
    "↯ lost in translation   ↻ retry of   ✎ edited   ≠ differs"
)


def _cells(groups: Iterable[str]) -> list[Cell | None]:
    cells: list[Cell | None] = []
    for group in groups:
        cells.append(Cell([(group, "*text")]))
        for key in KEYS[group]:
            cells.append(Cell([(f"{shown(key):9}", "*accent"), (key.description, "text")]))
        cells.append(None)
    return cells[:-1]


class Help(Dialog):
    DEFAULT_CSS = "Help > Vertical { max-width: 110; max-height: 40; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,q", "dismiss"),
        Binding("down,j", "scroll(1)"),
        Binding("up,k", "scroll(-1)"),
        Binding("pagedown,space", "scroll(12)"),
        Binding("pageup", "scroll(-12)"),
    ]

    def __init__(self) -> None:
        super().__init__("Keys", {"↑↓": "scroll", "Esc": "close"})
        self._table = RowTable()
        self.content = [self._table]

    def on_mount(self) -> None:
        groups = list(KEYS)
        is_wide = self.app.size.width >= 104
        columns = [_cells(groups[:2]), _cells(groups[2:])] if is_wide else [_cells(groups)]
        self._table.show([Row(cells) for cells in zip_longest(*columns)], [()] * len(columns))
        self.say(_LEGEND)

    def action_scroll(self, rows: int) -> None:
        self._table.scroll_rows(rows)
