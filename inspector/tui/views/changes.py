"""What changed since the previous turn."""

from collections.abc import Sequence

from inspector.analysis.turn import Turn
from inspector.tui.drawing.rows import BLANK, Cell, LazyRows, Place, Row, Span, heading, line
from inspector.tui.views.request_changes import changes_since_parent
from inspector.tui.views.view import Scene, View


def _rows(turn: Turn, _scene: Scene) -> Sequence[Row]:
    if turn.parent is None:
        retry = f" It retries turn {turn.retry_of}." if turn.retry_of else ""
        return [line((f"This turn opens conversation {turn.conversation}.{retry}", "muted"))]
    changes = changes_since_parent(turn)
    breaker = next((change for change in changes if change.breaks_cache), None)
    verdict: Span = ("✓ The earlier prompt is intact, so its cache can be used.", "ok")
    if breaker:
        where = breaker.pointer or "the start"
        verdict = f"▲ The prompt cache breaks at {where} ({breaker.kind}).", "*warning"
    retry = f"a retry of turn {turn.retry_of}" if turn.retry_of else ""

    def row(index: int) -> Row:
        change = changes[index]
        place = Place(turn.number, "request", change.pointer)
        kind = f"{change.kind:9}", "warning" if change.breaks_cache else "ok"
        spans = [kind, (change.pointer + "  ", "muted"), (change.what, "text")]
        right = [(" ▲ first cache break", "*warning")] if change is breaker else []
        cell = Cell(spans, right=right, wraps=True, place=place, value=change.what)
        return Row([cell], jump=place)

    first = [heading(f"SINCE TURN {turn.parent.number}", retry), line(verdict, wraps=True), BLANK]
    return LazyRows(first, len(changes), row)


CHANGES = View("Changes", "since the previous turn", of_turn=_rows)
