"""The base of the widgets, which draw only the lines that are on screen."""

from collections.abc import Sequence
from typing import cast

from textual.strip import Strip
from textual.widget import Widget

from inspector.tui.drawing.cells import cell_lines, fit, segments
from inspector.tui.drawing.rows import Cell, Span
from inspector.tui.drawing.themes import Palette, Themed


class Canvas(Widget):
    """A subclass gives `draw`, which runs again only after `redraw`, a resize or a new theme."""

    ALLOW_SELECT = False
    _drawn_for: object = None

    @property
    def palette(self) -> Palette:
        return cast(Themed, self.app).palette

    def draw(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def redraw(self) -> None:
        self._drawn_for = None
        self.refresh()

    def render_line(self, y: int) -> Strip:
        if self._drawn_for != (self.size, self.palette):
            self._drawn_for = self.size, self.palette
            self._lines = self.draw(*self.size)
        if y < len(self._lines):
            return self._lines[y]
        return Strip.blank(self.size.width, self.palette.style("text"))


class Bar(Canvas):
    """A few lines of text."""

    def __init__(self, *, id: str, ground: str = "background") -> None:
        super().__init__(id=id)
        self.cells: Sequence[Cell] = ()
        self._ground = ground

    def show(self, *cells: Cell) -> None:
        if cells != self.cells:
            self.cells = cells
            self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        wrapped = [cell_lines(cell, width - 2) for cell in self.cells]
        # Every cell keeps at least one line, the earlier ones as many as are left.
        lines: list[list[Span]] = []
        for index, own in enumerate(wrapped):
            room = max(1, height - len(lines) - (len(wrapped) - index - 1))
            lines += own[:room]
            if len(own) > room:
                lines[-1] = fit([*lines[-1], ("…", "muted")], width - 2)
        lines += cell_lines(None, width - 2) * (height - len(lines))
        edge = (" ", "text")
        return [Strip(segments([edge, *each, edge], self.palette, self._ground)) for each in lines]
