"""Lines of several panes into rows, so that what means the same stands side by side."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

from inspector.model.canonical import Call
from inspector.model.finding import Finding
from inspector.model.pointer import ABSENT, resolve, within
from inspector.rules.registry import RULES
from inspector.translation.adapt import Loss
from inspector.tui.drawing.rows import Cell, Look, Place, Row, Span, badge
from inspector.tui.drawing.tree import Line, Tree, revealing
from inspector.tui.views.panes.content import Item

_MOST_LOSSES = 4


def align(panes: Sequence[Sequence[Line]]) -> Iterator[Row]:
    queues = [deque(lines) for lines in panes]
    remaining = Counter(line.key for lines in panes for line in lines)
    while any(queues):
        heads = Counter(queue[0].key for queue in queues if queue)
        # Lines that only one pane has go first, and share a row.
        ready = {key for key in heads if remaining[key] == 1}
        ready = (
            ready
            or set([key for key, count in heads.items() if count == remaining[key]][:1])
            or set(heads)
        )
        taken = [queue.popleft() if queue and queue[0].key in ready else None for queue in queues]
        lines = [line for line in taken if line]
        remaining.subtract(line.key for line in lines)
        first = next((line for line in lines if line.open is not None), lines[0])
        yield Row([line.cell if line else None for line in taken], first.key, first.open)


def loss_lines(losses: Sequence[Loss], key: str, indent: int) -> list[Line]:
    distinct = list({(loss.kind, loss.what): loss for loss in losses}.values())
    lines = []
    for index, loss in enumerate(distinct[:_MOST_LOSSES]):
        role = "warning" if loss.material else "muted"
        more = (
            f" (and {len(distinct) - index - 1} more)"
            if index == _MOST_LOSSES - 1 < len(distinct) - 1
            else ""
        )
        spans = [("↯ ", role), (f"{loss.kind}: {loss.what}{more}", role)]
        lines.append(Line(f"{key}↯{index}", Cell(spans, indent, wraps=True, value=loss.pointer)))
    return lines


def holds(item: Item | None, place: Place | None) -> bool:
    if not (item and item.element and place) or item.element.place[:2] != place[:2]:
        return False
    value, own = item.element.value, item.element.place
    inside = resolve(value, place.pointer.removeprefix(own.pointer), ABSENT) is not ABSENT
    return within(place.pointer, own.pointer) and inside and bool(place.pointer)


def is_flagged(item: Item | None) -> bool:
    return bool(item and any(mark.finding.severity != "note" for mark in item.marks))


def _by_meaning(item: Item | None, key: str) -> dict[str, list[Finding]]:
    marks: dict[str, list[Finding]] = defaultdict(list)
    element = item.element if item else None
    for mark in item.marks if item else ():
        meaning = element.meaning(key, mark.pointer, mark.finding.inner) if element else key
        marks[meaning].append(mark.finding)
    return marks


def slot(
    key: str,
    title: Sequence[Span],
    items: Sequence[Item | None],
    look: Look,
    *,
    opened: bool,
    shared: int | None = None,
    call: Call | None = None,
    gist: str = "",
) -> list[Row]:
    """One tool, call or result across the panes. While it is folded, its gist follows its title.

    Faults of the pane `shared` in its id, name and payload are faults in the others too.
    """
    items = [
        item._replace(element=item.element._replace(pane=index)) if item and item.element else item
        for index, item in enumerate(items)
    ]
    marks = [_by_meaning(item, key) for item in items]
    if shared is not None:
        for index, item in enumerate(items):
            if index != shared and item and item.element:
                for meaning, findings in marks[shared].items():
                    marks[index][meaning] += [f for f in findings if RULES[f.rule].is_portable]
    sought = [
        item.element.meaning(key, look.sought.pointer, look.sought.inner)
        for item in items
        if item and item.element and look.sought and holds(item, look.sought)
    ]
    flagged = [
        meaning
        for own in marks
        for meaning, findings in own.items()
        if any(f.severity != "note" for f in findings)
    ]
    revealed = revealing([*flagged[:50], *sought])
    for meaning in revealing(sought):
        look.folds.chosen.pop(meaning, None)
    is_open = look.folds.is_open(key, opened or bool(sought))
    title = title if is_open else [*title, (" " + gist, "muted")]
    foldable = any(item and item.element for item in items)
    cells: list[Cell | None] = []
    panes: list[list[Line]] = []
    for item, own in zip(items, marks, strict=True):
        element = item.element if item else None
        everything = [finding for findings in own.values() for finding in findings]
        findings = own.get(key, []) if is_open and element else everything
        lost: list[Span] = (
            [(" ↯", "warning")] if item and any(x.material for x in item.losses) else []
        )
        arrow = ("▾ " if is_open else "▸ ") if element else "  "
        spans = [
            (arrow, "muted"),
            *(title if element or everything else ((text, "muted") for text, _ in title)),
        ]
        place = element.place if element else None
        cells.append(
            Cell(
                spans,
                0,
                [*lost, *badge(everything)],
                False,
                place,
                element.value if element else None,
                findings,
            )
            if item
            else None
        )
        tree = (
            Tree(element, key, look.folds, look.width, own, revealed, look.needle).lines(1)
            if element and is_open
            else []
        )
        panes.append(
            tree + (loss_lines(item.losses, key, 1) if item and (is_open or not element) else [])
        )
    rows = [Row(cells, key, is_open if foldable else None), *align(panes)]
    for row in rows:
        row.call = call
    return rows
