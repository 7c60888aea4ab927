"""Draws a viewport, each column in a box."""

from collections.abc import Sequence
from itertools import pairwise

from textual import events
from textual.message import Message
from textual.strip import Strip

from inspector.tui.drawing.cells import cell_lines, fit, resolve, segments, width_of
from inspector.tui.drawing.rows import Row, Span
from inspector.tui.state.viewport import Viewport
from inspector.tui.widgets.canvas import Canvas

_SCROLL_ROWS = 3


class RowTable(Canvas):
    """It lays out only the rows that are on screen, however many there are."""

    class Clicked(Message):
        def __init__(self, *, again: bool) -> None:
            super().__init__()
            self.again = again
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
        edges = [width * n // len(columns) for n in range(len(columns) + 1)]
        widths = [max(0, right - left - 4) for left, right in pairwise(edges)]
        laid: dict[int, list[list[list[Span]]]] = {}

        def lay(index: int) -> list[list[list[Span]]]:
            if index not in laid:
                row = view.rows[index]
                laid[index] = (
                    [[]]
                    if view.is_padding(index)
                    else [
                        cell_lines(row.cell(c), w, wraps=view.wraps, needle=view.needle)
                        for c, w in zip(columns, widths, strict=True)
                    ]
                )
            return laid[index]

        view.top = min(
            max(view.top, view.cursor - 2 * room), view.cursor, max(0, len(view.rows) - 1)
        )
        while (
            view.top < view.cursor
            and sum(max(map(len, lay(n))) for n in range(view.top, view.cursor + 1)) > room
        ):
            view.top += 1
        body: list[tuple[int, list[list[Span]]]] = []
        for index in range(view.top, len(view.rows)):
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
        view = self.viewport
        return (
            "accent"
            if view.active and (column == view.column or len(view.titles) == 1)
            else "border"
        )

    def _title(self, column: int, width: int, shown: int) -> list[Span]:
        view = self.viewport
        if shown == len(view.titles):
            return resolve(view.titles[column])
        tabs: list[Span] = []
        for index, title in enumerate(view.titles):
            own = (
                [("[", "accent"), *title, ("]", "accent")]
                if index == column
                else [(title[0][0], "muted")]
            )
            tabs += [(" ─ ", "border")] * bool(index) + own
        return resolve(tabs if width_of(tabs) <= width else view.titles[column])

    def _position(self, overflows: bool) -> list[Span]:
        view = self.viewport
        below = overflows or (self._row_at and self._row_at[-1] < len(view.rows) - 1)
        arrows = "↑" * bool(view.top) + "↓" * bool(below)
        return [(f"{arrows} {view.cursor + 1:,}/{len(view.rows):,}", "muted")] if arrows else []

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
        view = self.viewport
        palette, drawn = self.palette, []
        here = view.active and index == view.cursor
        ground = (
            "selection"
            if here
            else "surface"
            if index >= 0 and view.rows[index].heading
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
        view = self.viewport
        columns, before = view.columns(), (view.cursor, view.column, view.active)
        if len(columns) > 1:
            view.column = columns[min(len(columns) - 1, event.x * len(columns) // self.size.width)]
        elif event.y == 0:
            view.column = (view.column + 1) % len(view.titles)
        if 0 < event.y <= len(self._row_at):
            view.cursor = self._row_at[event.y - 1]
        self.redraw()
        self.post_message(
            self.Clicked(again=event.y > 0 and before == (view.cursor, view.column, True))
        )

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
