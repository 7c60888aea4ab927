"""Rows in one or several columns, with the one cursor and scroll position that serve them all."""

from collections.abc import Sequence
from itertools import chain
from operator import itemgetter

from inspector.model.finding import Finding
from inspector.tui.drawing.rows import Cell, Place, Row, Span, fixed_rows

TABS_BELOW = 110
"""The width under which three columns become tabs."""


class Viewport:
    def __init__(self) -> None:
        self.rows: Sequence[Row] = ()
        self.titles: Sequence[Sequence[Span]] = [()]
        self.cursor = self.column = self.top = 0
        self.width = self.height = 0
        self.active = self.wraps = self.zoomed = False
        self.needle = ""

    def _is_one_at_a_time(self, width: int, columns: int) -> bool:
        return self.zoomed or width < TABS_BELOW * columns // 3

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < len(self.rows) else None

    @property
    def active_row(self) -> Row | None:
        return self.row if self.active else None

    @property
    def cell(self) -> Cell | None:
        return self.row.cell(self.column) if self.row else None

    def columns(self) -> Sequence[int]:
        count = len(self.titles)
        one = self._is_one_at_a_time(self.width, count)
        return [min(self.column, count - 1)] if one else range(count)

    def text_width(self, width: int, columns: int) -> int:
        """The room for text in each of so many columns."""
        one = self._is_one_at_a_time(width, columns)
        return max(10, width // (1 if one else columns) - 4)

    def show(self, rows: Sequence[Row], titles: Sequence[Sequence[Span]], *, keep: bool) -> None:
        """With `keep`, the cursor stays on the row of the same meaning."""
        key, offset = self.row.key if self.row else "", self.cursor - self.top
        self.rows, self.titles = rows, titles
        keyed = (n for n, row in enumerate(fixed_rows(rows)) if row.key == key)
        same = next(keyed, self.cursor) if key else self.cursor
        self.cursor = max(0, min(same, len(rows) - 1)) if keep else 0
        self.top = max(0, self.cursor - offset) if keep else 0

    def is_padding(self, index: int) -> bool:
        """A row that only lines this pane up with others, which are not on show."""
        cells = self.rows[index].cells
        alone = len(cells) > 1 and len(self.columns()) == 1
        return alone and self.rows[index].cell(self.column) is None

    def move_to(self, index: int, *, centre: bool = False) -> None:
        index, page = max(0, min(index, len(self.rows) - 1)), self.page
        onward = range(index, len(self.rows)) if index > self.cursor else range(index, -1, -1)
        nearby = chain(onward, range(index, -1, -1)) if self.rows else ()
        self.cursor = next((n for n in nearby if not self.is_padding(n)), index)
        if centre and not self.top <= self.cursor < self.top + page - 2:
            self.top = max(0, min(self.cursor - page // 2, len(self.rows) - page))

    @property
    def page(self) -> int:
        return max(1, self.height - 2)

    def scroll(self, rows: int) -> None:
        self.top = max(0, min(self.top + rows, len(self.rows) - self.page))
        self.move_to(self.cursor + rows if self.active else self.top)

    def seek(self, place: Place, finding: Finding | None = None) -> bool:
        """Put the cursor on the cell that best shows a node or a finding. False if none does."""

        def shows(row: Row, cell: Cell) -> bool:
            is_on_wire = cell.place is None or cell.place.turn
            has_finding = finding in cell.findings and is_on_wire and not row.key.startswith("id")
            return cell.place == place or bool(has_finding)

        def fit(cell: Cell) -> tuple[bool, bool, bool]:
            has_hit = any(self.needle.lower() in text.lower() for text, _ in cell.spans)
            return bool(self.needle) and has_hit, cell.place == place, finding in cell.findings

        found = [
            (fit(cell), index, column)
            for index, row in enumerate(fixed_rows(self.rows))
            for column, cell in enumerate(row.cells)
            if cell and shows(row, cell)
        ]
        if found:
            _, index, column = max(found, key=itemgetter(0))
            self.column = column if len(self.rows[index].cells) > 1 else self.column
            self.move_to(index, centre=True)
        return bool(found)
