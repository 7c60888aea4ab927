"""Lines of several panes into rows, so that what means the same stands side by side."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from inspector.model.canonical import Call
from inspector.model.finding import Finding, Mark
from inspector.model.pointer import ABSENT, resolve
from inspector.rules.registry import RULES
from inspector.translation.adapt import Loss
from inspector.tui.drawing.rows import Cell, Look, Place, Row, Span, badge, has_fault
from inspector.tui.drawing.tree import PAYLOAD, Element, Tree, revealing
from inspector.tui.views.panes.content import Item

_MOST_LOSSES = 4
_MOST_REVEALED = 50


def align(panes: Sequence[Sequence[Row]]) -> Iterator[Row]:
    """Each pane gives rows of one cell."""
    queues = [deque(lines) for lines in panes]
    remaining = Counter(line.key for lines in panes for line in lines)
    while any(queues):
        heads = Counter(queue[0].key for queue in queues if queue)
        # Lines that only one pane has go first, and share a row.
        unique = [key for key in heads if remaining[key] == 1]
        lined_up = [key for key, count in heads.items() if count == remaining[key]]
        ready = unique or lined_up[:1] or heads
        taken = [queue.popleft() if queue and queue[0].key in ready else None for queue in queues]
        lines = [line for line in taken if line]
        remaining.subtract(line.key for line in lines)
        first = next((line for line in lines if line.open is not None), lines[0])
        yield Row([line.cells[0] if line else None for line in taken], first.key, first.open)


def loss_lines(losses: Sequence[Loss], key: str, indent: int = 0) -> list[Row]:
    distinct = list({(loss.kind, loss.what): loss for loss in losses}.values())
    if (
        len(minor := [loss for loss in distinct if loss.kind == "dropped" and not loss.material])
        > 2
    ):
        # A coding agent's request has many, and they would push its call off the screen.
        names = ", ".join(loss.what.removeprefix("the field ") for loss in minor)
        gist = Row([Cell([(f"↯ dropped: {names}", "muted")], indent, value=names)], f"{key}↯")
        return [*loss_lines([loss for loss in distinct if loss not in minor], key, indent), gist]
    lines, left_out = [], len(distinct) - _MOST_LOSSES
    for index, loss in enumerate(distinct[:_MOST_LOSSES]):
        more = f" (and {left_out} more)" if left_out > 0 and index == _MOST_LOSSES - 1 else ""
        spans = [(f"↯ {loss.kind}: {loss.what}{more}", "warning" if loss.material else "muted")]
        lines.append(Row([Cell(spans, indent, wraps=True, value=loss.pointer)], f"{key}↯{index}"))
    return lines


def only_parameters(rows: Sequence[Row]) -> list[Row]:
    """Of an open tool's rows: its title and its schema's properties, moved to the left."""
    title, prefix = rows[0], f"{rows[0].key}/{PAYLOAD}/properties"
    inside = [row for row in rows if row.key.startswith(prefix + "/")]
    inside = inside or [row for row in rows if row.key == prefix]
    for column, cell in enumerate(title.cells):
        own = [each for row in inside if (each := row.cells[column])]
        shift = min((each.indent for each in own), default=1) - 1
        for each in own:
            each.indent -= shift
        if cell:
            cell.spans = [*cell.spans, (" parameters", "muted")]
    return [title, *inside] if inside else []


def any_flagged(items: Iterable[Item | None]) -> bool:
    return has_fault(mark.finding for item in items if item for mark in item.marks)


def _holds(element: Element, place: Place) -> bool:
    own = element.place
    if not (place.pointer and place.is_in(own.turn, own.side, own.pointer)):
        return False
    return resolve(element.value, place.pointer.removeprefix(own.pointer), ABSENT) is not ABSENT


class Slots:
    """A slot is one tool, call or result across the panes: a title that folds, and its JSON."""

    def __init__(self, look: Look, wire: int | None) -> None:
        """`wire` is the index of the pane that the others translate, if they do."""
        self._look, self._wire = look, wire
        self.placed: set[Mark] = set()
        """The marks that have a slot, whether or not it is listed."""

    def _findings(self, key: str, items: Sequence[Item | None]) -> list[dict[str, list[Finding]]]:
        """Each pane's, by meaning. The wire's portable ones are the translations' too."""
        panes: list[dict[str, list[Finding]]] = [defaultdict(list) for _ in items]
        for item, own in zip(items, panes, strict=True):
            if item and item.element:
                own |= item.element.findings_by_meaning(key, item.marks)
            elif item and item.marks:
                own[key] = [mark.finding for mark in item.marks]
        for index, item in enumerate(items):
            if self._wire is not None and index != self._wire and item and item.element:
                for meaning, findings in panes[self._wire].items():
                    panes[index][meaning] += [f for f in findings if RULES[f.rule].is_portable]
        return panes

    def rows(
        self,
        key: str,
        title: list[Span],
        items: Sequence[Item | None],
        opened: bool,
        call: Call | None = None,
        gist: str = "",
    ) -> list[Row]:
        """While it is folded, its gist follows its title, unless the panes show different runs."""
        look, place = self._look, self._look.sought
        self.placed.update(mark for item in items if item for mark in item.marks)
        items = [item and item.in_pane(index) for index, item in enumerate(items)]
        elements = [item.element for item in items if item and item.element]
        findings = self._findings(key, items)
        sought = [
            e.meaning(key, place.pointer, place.inner)
            for e in elements
            if place and _holds(e, place)
        ]
        flagged = [meaning for own in findings for meaning in own if has_fault(own[meaning])]
        revealed = revealing([*flagged[:_MOST_REVEALED], *sought])
        look.folds.forget(revealing(sought))
        is_open = look.folds.is_open(key, opened or bool(sought))
        if not is_open:
            title = [*title, (" " if self._wire is None else f" {gist}", "muted")]
        cells: list[Cell | None] = []
        panes: list[list[Row]] = [[] for _ in items]
        for item, own, lines in zip(items, findings, panes, strict=True):
            cells.append(_title_cell(item, title, own, key, is_open) if item else None)
            if item and item.element and is_open:
                lines += Tree(item.element, key, look, own, revealed).rows()
            if item and (is_open or not item.element):
                lines += loss_lines(item.losses, key, 1)
                lines += (
                    Row([cell], f"{key}:{len(cells)}.{n}") for n, cell in enumerate(item.remarks)
                )
        rows = [Row(cells, key, is_open if elements else None), *align(panes)]
        for row in rows:
            row.call = call
        return rows


def _title_cell(
    item: Item, title: list[Span], findings: dict[str, list[Finding]], key: str, is_open: bool
) -> Cell:
    everything = [finding for own in findings.values() for finding in own]
    right = badge(everything)
    if any(loss.material for loss in item.losses):
        right.insert(0, (" ↯", "warning"))
    if item.element is None:
        title = title if everything else [(text, "muted") for text, _ in title]
        return Cell([("  ", "muted"), *title], right=right, findings=everything)
    spans = [("▾ " if is_open else "▸ ", "muted"), *title]
    own = findings.get(key, []) if is_open else everything
    return Cell(
        spans, right=right, place=item.element.place, value=item.element.value, findings=own
    )
