"""What changed since the previous turn, and what became of the prompt cache."""

from collections.abc import Sequence

from inspector.analysis.changes import Change, changes_since
from inspector.analysis.turn import Step, Turn
from inspector.analysis.window import tool_of
from inspector.model.canonical import Text
from inspector.model.figures import duration
from inspector.privacy.display import shown
from inspector.rules.prompt_cache import CacheLoss, cache_loss, describe
from inspector.tui.drawing.rows import BLANK, Cell, LazyRows, Place, Row, Span, heading, line
from inspector.tui.views.view import Scene, View


def _gist(step: Step) -> str:
    message = step.message
    calls = [f"call {call.name}" for call in message.calls]
    results = [f"result of {tool_of(link)}" for link in step.links]
    texts = [shown(part.text) for part in message.parts if isinstance(part, Text)]
    return f"{message.role}: {', '.join([*texts[:1], *calls, *results]) or 'other content'}"


def _verdict(turn: Turn, loss: CacheLoss | None, changes: list[Change]) -> Span:
    usage = turn.reply.usage
    read = f"{usage.cached:,} of {usage.input:,} input tokens came from the cache."
    if loss and loss.change:
        lost = f"{'' if loss.is_reported else 'about '}{loss.tokens:,} tokens are lost"
        return (
            f"▲ The prompt cache breaks at {loss.change.pointer or 'the start'}: {lost}.",
            "*warning",
        )
    if loss and loss.idle:
        return f"The prompt cache has expired in {duration(loss.idle)}. {read}", "note"
    if not any(change.in_prefix for change in changes):
        return f"✓ The earlier prompt is intact. {read if usage else ''}", "ok"
    return (
        f"The earlier prompt has changed, with no cache loss to show. {read if usage else ''}",
        "text",
    )


def _rows(turn: Turn, scene: Scene) -> Sequence[Row]:
    if turn.parent is None:
        retry = f" It retries turn {turn.retry_of}." if turn.retry_of else ""
        return [line((f"This turn opens conversation {turn.conversation}.{retry}", "muted"))]
    changes = list(changes_since(turn.parent, turn))
    loss = cache_loss(turn, scene.session.report.meter) if turn.exchange.finished else None
    retry = f"a retry of turn {turn.retry_of}" if turn.retry_of else ""

    def row(index: int) -> Row:
        change = changes[index]
        is_new = change.kind in ("appended", "inserted")
        what = _gist(change.step) if is_new and change.step else describe(change)
        place = Place(turn.number, "request", change.pointer)
        kind = f"{change.kind:9}", "warning" if change.in_prefix else "ok"
        spans = [kind, (change.pointer + "  ", "muted"), (what, "text")]
        right = [(" ▲ breaks the cache", "*warning")] if loss and change == loss.change else []
        return Row([Cell(spans, right=right, wraps=True, place=place, value=what)], jump=place)

    verdict = line(_verdict(turn, loss, changes), wraps=True)
    return LazyRows(
        [heading(f"SINCE TURN {turn.parent.number}", retry), verdict, BLANK], len(changes), row
    )


CHANGES = View("Changes", "since the previous turn", of_turn=_rows)
