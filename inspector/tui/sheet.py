"""Rows in one or several boxed columns. One cursor and one scroll position serve them all."""

from collections.abc import Sequence
from itertools import chain, pairwise

from textual import events
from textual.message import Message
from textual.strip import Strip

from inspector.tui.canvas import Canvas
from inspector.tui.drawing import cell_lines, fit, resolve, segments, width_of
from inspector.tui.rows import Cell, LazyRows, Row, Span

TABS_BELOW = 110
_SCROLL_ROWS = 3


class Sheet(Canvas):
    class Clicked(Message):
        def __init__(self, *, again: bool) -> None:
            super().__init__()
            self.again = again
            """The row had the cursor already."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.rows: Sequence[Row] = ()
        self.titles: Sequence[Sequence[Span]] = [()]
        self.cursor = self.column = self._top = 0
        self.active = self.wraps = self.zoomed = False
        self.needle = ""
        self._row_at: list[int] = []

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < len(self.rows) else None

    @property
    def cell(self) -> Cell | None:
        return _cell(self.row, self.column) if self.row else None

    def _columns(self, width: int) -> Sequence[int]:
        one = self.zoomed or width < TABS_BELOW * len(self.titles) // 3 or len(self.titles) == 1
        return [min(self.column, len(self.titles) - 1)] if one else range(len(self.titles))

    def text_width(self, width: int, columns: int) -> int:
        """The room for text in each of so many columns."""
        one = self.zoomed or width < TABS_BELOW * columns // 3
        return max(10, width // (1 if one else columns) - 4)

    def show(self, rows: Sequence[Row], titles: Sequence[Sequence[Span]], *, keep: bool) -> None:
        """With `keep`, the cursor stays on the row of the same meaning."""
        key, offset = self.row.key if self.row else "", self.cursor - self._top
        self.rows, self.titles = rows, titles
        fixed = rows.first if isinstance(rows, LazyRows) else rows
        same = next((n for n, row in enumerate(fixed) if key and row.key == key), self.cursor)
        self.cursor = max(0, min(same, len(rows) - 1)) if keep else 0
        self._top = max(0, self.cursor - offset) if keep else 0
        self.redraw()

    def _is_padding(self, index: int) -> bool:
        """A row that only lines this pane up with others, which are not on show."""
        cells = self.rows[index].cells
        alone = len(cells) > 1 and len(self._columns(self.size.width)) == 1
        return alone and _cell(self.rows[index], self.column) is None

    def move_to(self, index: int, *, centre: bool = False) -> None:
        index, page = max(0, min(index, len(self.rows) - 1)), self.page
        onward = range(index, len(self.rows)) if index > self.cursor else range(index, -1, -1)
        nearby = chain(onward, range(index, -1, -1)) if self.rows else ()
        self.cursor = next((n for n in nearby if not self._is_padding(n)), index)
        if centre and not self._top <= self.cursor < self._top + page - 2:
            self._top = max(0, min(self.cursor - page // 2, len(self.rows) - page))
        self.redraw()

    @property
    def page(self) -> int:
        return max(1, self.size.height - 2)

    def draw(self, width: int, height: int) -> list[Strip]:
        columns, room = self._columns(width), max(1, height - 2)
        edges = [width * n // len(columns) for n in range(len(columns) + 1)]
        widths = [max(0, right - left - 4) for left, right in pairwise(edges)]
        laid: dict[int, list[list[list[Span]]]] = {}

        def lay(index: int) -> list[list[list[Span]]]:
            if index not in laid:
                row = self.rows[index]
                laid[index] = (
                    [[]]
                    if self._is_padding(index)
                    else [
                        cell_lines(_cell(row, c), w, wraps=self.wraps, needle=self.needle)
                        for c, w in zip(columns, widths, strict=True)
                    ]
                )
            return laid[index]

        self._top = min(
            max(self._top, self.cursor - 2 * room), self.cursor, max(0, len(self.rows) - 1)
        )
        while (
            self._top < self.cursor
            and sum(max(map(len, lay(n))) for n in range(self._top, self.cursor + 1)) > room
        ):
            self._top += 1
        body: list[tuple[int, list[list[Span]]]] = []
        for index in range(self._top, len(self.rows)):
            cells = lay(index)
            for n in range(max(map(len, cells))):
                body.append(
                    (
                        index,
                        [
                            own[n] if n < len(own) else fit((), w)
                            for own, w in zip(cells, widths, strict=True)
                        ],
                    )
                )
            if len(body) >= room:
                break
        self._row_at = [index for index, _ in body[:room]]
        body += [(-1, [fit((), w) for w in widths])] * (room - len(body))
        return [
            self._border(
                "╭╮",
                [self._title(c, w, len(columns)) for c, w in zip(columns, widths, strict=True)],
                columns,
                widths,
            ),
            *(self._line(index, cells, columns) for index, cells in body[:room]),
            self._border(
                "╰╯",
                [*([[]] * (len(columns) - 1)), self._position(len(body) > room)],
                columns,
                widths,
            ),
        ]

    def _edge_role(self, column: int) -> str:
        return (
            "accent"
            if self.active and (column == self.column or len(self.titles) == 1)
            else "border"
        )

    def _title(self, column: int, width: int, shown: int) -> list[Span]:
        if shown == len(self.titles):
            return resolve(self.titles[column])
        tabs: list[Span] = []
        for index, title in enumerate(self.titles):
            own = (
                [("[", "accent"), *title, ("]", "accent")]
                if index == column
                else [(title[0][0], "muted")]
            )
            tabs += [(" ─ ", "border")] * bool(index) + own
        return resolve(tabs if width_of(tabs) <= width else self.titles[column])

    def _position(self, overflows: bool) -> list[Span]:
        below = overflows or (self._row_at and self._row_at[-1] < len(self.rows) - 1)
        arrows = "↑" * bool(self._top) + "↓" * bool(below)
        return [(f"{arrows} {self.cursor + 1:,}/{len(self.rows):,}", "muted")] if arrows else []

    def _border(
        self, corners: str, labels: list[list[Span]], columns: Sequence[int], widths: list[int]
    ) -> Strip:
        spans: list[Span] = []
        for label, column, width in zip(labels, columns, widths, strict=True):
            role, gap = self._edge_role(column), " " if label else "─"
            label = fit(label, width) if width_of(label) > width else label
            rule = ("─" * (width - width_of(label)), role)
            middle = [(gap, role), *label, (gap, role)]
            spans += [
                (corners[0], role),
                *([*middle, rule] if corners == "╭╮" else [rule, *middle]),
                (corners[1], role),
            ]
        return Strip(segments(spans, self.palette))

    def _line(self, index: int, cells: list[list[Span]], columns: Sequence[int]) -> Strip:
        palette, drawn = self.palette, []
        here = self.active and index == self.cursor
        ground = (
            "selection"
            if here
            else "surface"
            if index >= 0 and self.rows[index].heading
            else "background"
        )
        for spans, column in zip(cells, columns, strict=True):
            role = self._edge_role(column)
            mark = "▌" if here and role == "accent" else " "
            side = segments([("│", role)], palette)
            drawn += [
                *side,
                *segments([(mark, "accent"), *spans, (" ", "text")], palette, ground),
                *side,
            ]
        return Strip(drawn)

    def on_click(self, event: events.Click) -> None:
        columns, before = self._columns(self.size.width), (self.cursor, self.column, self.active)
        if len(columns) > 1:
            self.column = columns[min(len(columns) - 1, event.x * len(columns) // self.size.width)]
        elif event.y == 0:
            self.column = (self.column + 1) % len(self.titles)
        if 0 < event.y <= len(self._row_at):
            self.cursor = self._row_at[event.y - 1]
        self.redraw()
        self.post_message(
            self.Clicked(again=event.y > 0 and before == (self.cursor, self.column, True))
        )

    def scroll_rows(self, rows: int) -> None:
        self._top = max(0, min(self._top + rows, len(self.rows) - self.page))
        self.move_to(self.cursor + rows if self.active else self._top)

    def _scroll(self, rows: int) -> None:
        self.scroll_rows(rows)
        self.post_message(self.Clicked(again=False))

    def on_mouse_scroll_down(self) -> None:
        self._scroll(_SCROLL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-_SCROLL_ROWS)


def _cell(row: Row, column: int) -> Cell | None:
    return row.cells[min(column, len(row.cells) - 1)]
