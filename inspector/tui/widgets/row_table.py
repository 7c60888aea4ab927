"""Draws a viewport, each column in a box."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

from textual import events
from textual.message import Message
from textual.strip import Strip

from inspector.tui.drawing.cells import cell_lines, fit, resolve, segments, width_of
from inspector.tui.drawing.rows import Row, Span
from inspector.tui.state.viewport import Viewport
from inspector.tui.widgets.canvas import Canvas

_SCROLL_ROWS = 3
_Line = dict[int, list[Span]]
"""One line of the screen, by column."""


class RowTable(Canvas):
    """It lays out only the rows that are on screen, however many there are."""

    @dataclass
    class Clicked(Message):
        again: bool
        """The row had the cursor already."""

    def __init__(self, viewport: Viewport | None = None) -> None:
        super().__init__()
        self.viewport = viewport or Viewport()
        self._row_at: list[int] = []

    def show(
        self, rows: Sequence[Row], titles: Sequence[Sequence[Span]], *, keep: bool = False
    ) -> None:
        self.viewport.show(rows, titles, keep=keep)
        self.redraw()

    def on_resize(self) -> None:
        self.viewport.width, self.viewport.height = self.size

    def draw(self, width: int, height: int) -> list[Strip]:
        view = self.viewport
        self.on_resize()
        columns, room = view.columns(), max(1, height - 2)
        edges = pairwise(width * n // len(columns) for n in range(len(columns) + 1))
        widths = {
            c: max(0, right - left - 4) for c, (left, right) in zip(columns, edges, strict=True)
        }
        lines_of = cache(lambda index: self._row_lines(index, widths))
        view.top = max(view.top, view.cursor - 2 * room)
        view.top = min(view.top, view.cursor, max(0, len(view.rows) - 1))
        to_cursor = range(view.top, min(view.cursor + 1, len(view.rows)))
        excess = sum(len(lines_of(index)) for index in to_cursor) - room
        while excess > 0 and view.top < view.cursor:
            excess -= len(lines_of(view.top))
            view.top += 1
        body: list[tuple[int, _Line]] = []
        for index in range(view.top, len(view.rows)):
            body += ((index, each) for each in lines_of(index))
            if len(body) >= room:
                break
        self._row_at = [index for index, _ in body[:room]]
        titles = {column: self._title(column, widths) for column in columns}
        position = {columns[-1]: self._position(len(body) > room)}
        blank = self._strip(None, {column: fit((), each) for column, each in widths.items()})
        strips = [self._strip(index, each) for index, each in body[:room]]
        strips += [blank] * (room - len(strips))
        return [self._border("╭╮", titles, widths), *strips, self._border("╰╯", position, widths)]

    def _row_lines(self, index: int, widths: dict[int, int]) -> list[_Line]:
        view = self.viewport
        if view.is_padding(index):
            return []
        row, lay_out = view.rows[index], partial(cell_lines, wraps=view.wraps, needle=view.needle)
        cells = {column: lay_out(row.cell(column), width) for column, width in widths.items()}
        return [
            {c: own[n] if n < len(own) else fit((), widths[c]) for c, own in cells.items()}
            for n in range(max(map(len, cells.values())))
        ]

    def _edge_role(self, column: int) -> str:
        view = self.viewport
        has_cursor = column == view.column or len(view.titles) == 1
        return "accent" if view.active and has_cursor else "border"

    def _title(self, column: int, widths: dict[int, int]) -> list[Span]:
        """Where only one of the columns is on show, the others are named too, as tabs."""
        titles = self.viewport.titles
        if len(widths) == len(titles):
            return resolve(titles[column])
        tabs: list[Span] = []
        for index, title in enumerate(titles):
            tabs.append((" ─ " if index else "", "border"))
            chosen = [("[", "accent"), *title, ("]", "accent")]
            tabs += chosen if index == column else [(title[0][0], "muted")]
        return resolve(tabs if width_of(tabs) <= widths[column] else titles[column])

    def _position(self, overflows: bool) -> list[Span]:
        view = self.viewport
        below = overflows or (self._row_at and self._row_at[-1] < len(view.rows) - 1)
        arrows = ("↑" if view.top else "") + ("↓" if below else "")
        return [(f"{arrows} {view.cursor + 1:,}/{len(view.rows):,}", "muted")] if arrows else []

    def _border(self, corners: str, labels: _Line, widths: dict[int, int]) -> Strip:
        spans: list[Span] = []
        for column, width in widths.items():
            role, label = self._edge_role(column), labels.get(column, [])
            gap = " " if label else "─", role
            label = fit(label, width) if width_of(label) > width else label
            rule = "─" * (width - width_of(label)), role
            middle = [gap, *label, gap, rule] if corners == "╭╮" else [rule, gap, *label, gap]
            spans += [(corners[0], role), *middle, (corners[1], role)]
        return Strip(segments(spans, self.palette))

    def _strip(self, index: int | None, line: _Line) -> Strip:
        view, palette = self.viewport, self.palette
        here = view.active and index == view.cursor
        is_heading = index is not None and view.rows[index].heading
        unselected = "surface" if is_heading else "background"
        drawn = []
        for column, spans in line.items():
            role = self._edge_role(column)
            side = segments([("│", role)], palette)
            inside = [("▌" if here and role == "accent" else " ", "accent"), *spans, (" ", "text")]
            drawn += [*side, *segments(inside, palette, "selection" if here else unselected), *side]
        return Strip(drawn)

    def on_click(self, event: events.Click) -> None:
        view = self.viewport
        columns, cursor, column = view.columns(), view.cursor, view.column
        if len(columns) > 1:
            view.column = columns[min(len(columns) - 1, event.x * len(columns) // self.size.width)]
        elif event.y == 0:
            view.column = (view.column + 1) % len(view.titles)
        if 0 < event.y <= len(self._row_at):
            view.cursor = self._row_at[event.y - 1]
        self.redraw()
        stayed = view.active and view.cursor == cursor and view.column == column
        self.post_message(self.Clicked(again=stayed and event.y > 0))

    def scroll_rows(self, rows: int) -> None:
        self.viewport.scroll(rows)
        self.redraw()

    def _scroll(self, rows: int) -> None:
        self.scroll_rows(rows)
        self.post_message(self.Clicked(again=False))

    def on_mouse_scroll_down(self) -> None:
        self._scroll(_SCROLL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-_SCROLL_ROWS)
