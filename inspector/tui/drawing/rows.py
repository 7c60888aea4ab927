"""What views are made of: rows of cells, each cell a run of text with roles."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, overload
from zlib import crc32

from msgspec import Struct

from inspector.model.canonical import Call
from inspector.model.finding import SEVERITIES, SYMBOLS, Finding, Side
from inspector.model.jsontext import Json
from inspector.model.pointer import within

MORE = "…more"
"""Ends the key of a row that shows the next page of something."""
type Span = tuple[str, str]
"""Text, and its role in the palette or `json`. The text is made visible when it is drawn."""


class Place(NamedTuple):
    """A node of a turn."""

    turn: int
    side: Side = "request"
    pointer: str = ""
    inner: str | None = None
    """The path inside a string that holds JSON."""

    def is_in(self, turn: int, side: Side, pointer: str = "") -> bool:
        return self.turn == turn and self.side == side and within(self.pointer, pointer)


class Cell(Struct):
    """One column's part of a row, and the node that it shows."""

    spans: Sequence[Span] = ()
    indent: int = 0
    right: Sequence[Span] = ()
    """Kept at the right edge when the rest is cut."""
    wraps: bool = False
    place: Place | None = None
    value: Json = None
    """What copying gives."""
    findings: Sequence[Finding] = ()
    fold: tuple[str, bool] | None = None
    """Its own key and state, where the cells of one row fold apart."""


class Row(Struct):
    cells: Sequence[Cell | None]
    key: str = ""
    """Its meaning, which the cursor and the folds hold on to."""
    open: bool | None = None
    """None if it does not fold."""
    jump: Place | None = None
    finding: Finding | None = None
    call: Call | None = None
    heading: bool = False

    def cell(self, column: int) -> Cell | None:
        return self.cells[min(column, len(self.cells) - 1)]


class Folds:
    """What the user has opened, closed or asked more of, by meaning."""

    def __init__(self, *, unfold_strings: bool = False) -> None:
        self.chosen: dict[str, bool] = {}
        self.unfold_strings = unfold_strings
        self._pages: dict[str, int] = {}

    def is_open(self, key: str, default: bool = False) -> bool:
        return self.chosen.get(key, default)

    def keep_open(self, rows: Sequence[Row]) -> None:
        """What a jump has opened stays open, though the next change no longer asks for it."""
        self.chosen |= {row.key: True for row in fixed_rows(rows) if row.open}

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.chosen.pop(key, None)

    def toggle(self, key: str, is_open: bool) -> None:
        if key.endswith(MORE):
            self._pages[key] = self._pages.get(key, 1) + 1
        else:
            self.chosen[key] = not is_open

    def shown(self, key: str, page: int) -> int:
        """How many items to show of something that is shown a page at a time."""
        return page * self._pages.get(key + MORE, 1)


class Look(NamedTuple):
    """How the user wants things shown."""

    folds: Folds
    width: int
    sought: Place | None = None
    """A node that must be on show."""
    needle: str = ""
    height: int = 0
    """The lines that can be seen at once."""


class LazyRows(Sequence[Row]):
    """Fixed rows, then as many as wanted that are made only when they are looked at."""

    def __init__(self, first: Sequence[Row], count: int, make: Callable[[int], Row]) -> None:
        self.first, self._count, self._make = first, count, make

    def __len__(self) -> int:
        return len(self.first) + self._count

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Sequence[Row]:
        position = range(len(self))[index]
        if isinstance(position, range):
            return [self[each] for each in position]
        fixed = len(self.first)
        return self.first[position] if position < fixed else self._make(position - fixed)


def line(*spans: Span, indent: int = 0, wraps: bool = False) -> Row:
    return Row([Cell(spans, indent, wraps=wraps)])


def prose(text: str, role: str = "text", indent: int = 0) -> Iterator[Row]:
    return (line((each, role), indent=indent, wraps=True) for each in text.split("\n"))


def heading(title: str, remark: str = "") -> Row:
    return Row([Cell([(title, "*accent")], right=[(remark, "muted")])], heading=True)


BLANK = Row([None])


def more_row(key: str, label: str, indent: int = 0) -> Row:
    """It shows the next page of what has this key."""
    return Row([Cell([(f"▸ {label}", "muted")], indent)], key + MORE, False)


def fixed_rows(rows: Sequence[Row]) -> Sequence[Row]:
    return rows.first if isinstance(rows, LazyRows) else rows


def line_count(rows: Iterable[Row], width: int) -> int:
    """About how many lines they take, in columns of this width."""

    def lines(cell: Cell) -> int:
        length = sum(len(text) for text, _ in cell.spans)
        return 1 + length // max(1, width - 2 * cell.indent - 6) if cell.wraps else 1

    return sum(max(map(lines, filter(None, row.cells)), default=1) for row in rows)


def id_role(identifier: str) -> str:
    return f"id:{crc32(identifier.encode(errors='replace')) % 840}"


def worst(findings: Iterable[Finding]) -> Finding | None:
    return min(findings, key=lambda finding: SEVERITIES.index(finding.severity), default=None)


def has_fault(findings: Iterable[Finding]) -> bool:
    return any(finding.severity != "note" for finding in findings)


def badge(findings: Sequence[Finding]) -> list[Span]:
    """A symbol for each severity present, with its count. Notes show only when alone."""
    spans: list[Span] = []
    for severity in SEVERITIES:
        count = sum(f.severity == severity and f.follows_from not in findings for f in findings)
        if count and not (spans and severity == "note"):
            spans.append((f" {SYMBOLS[severity]}{count if count > 1 else ''}", "*" + severity))
    return spans


def hints(labels: dict[str, str], width: int = 1000) -> list[Span]:
    """As many keys with their labels as fit."""
    spans: list[Span] = []
    for key, label in labels.items():
        width -= len(key) + len(label) + 3
        if width < 0:
            break
        spans += [(key, "*accent"), (f" {label}  ", "text")]
    return spans
