"""What fills the context window, how that grows, and what costs most once resends are counted."""

from collections.abc import Iterator, Sequence

from rich.cells import set_cell_size

from inspector.analysis.resends import Expense, Resends
from inspector.analysis.turn import Turn
from inspector.analysis.window import Filling, Share, reported_prompt
from inspector.model.figures import compact, dollars, plural
from inspector.privacy.display import clip, visible
from inspector.rules.overflow import window_of
from inspector.tui.drawing.rows import (
    BLANK,
    Cell,
    LazyRows,
    Place,
    Row,
    Span,
    badge,
    heading,
    id_role,
    line,
    more_row,
)
from inspector.tui.views.view import Scene, View

_LOOKS = {
    "unseen": ("·", "muted"),
    "system": ("█", "accent"),
    "declarations": ("▓", "warning"),
    "rest": ("░", "text"),
}
_MOST_SHARES, _MOST_RANKED, _MOST_UNUSED = 8, 5, 3
_LABEL_WIDTH, _GROWTH_FIGURES_WIDTH = 36, 38


def _look(share: Share) -> tuple[str, str]:
    return _LOOKS.get(share.kind) or ("▒", id_role(share.tool))


def _bar(filling: Filling, whole: int, width: int) -> list[Span]:
    """`whole` tokens fill the width."""
    spans, tokens, drawn = [], 0, 0
    for share in filling.shares:
        tokens += share.tokens
        end = min(width, max(1, round(width * tokens / max(1, whole))))
        symbol, role = _look(share)
        spans.append((symbol * (end - drawn), role))
        drawn = end
    return [*spans, ("─" * (width - drawn), "border")]


def _label(text: str) -> str:
    return set_cell_size(visible(clip(text, _LABEL_WIDTH - 1)), _LABEL_WIDTH)


def _this_turn(turn: Turn, scene: Scene) -> Iterator[Row]:
    session, width = scene.session, max(8, scene.look.width - 10)
    filling, window = session.report.meter.filling(turn), window_of(turn, session.profile.prices)
    counted = "reported" if filling.is_reported else "estimated"
    limit = f" of {window:,} ({filling.tokens / window:.0%})" if window else ", window unknown"
    yield heading(f"TURN {turn.number}", f"{filling.tokens:,} tokens {counted}{limit}")
    if window:
        yield line(("window  ", "muted"), *_bar(filling, max(window, filling.tokens), width))
    if not window or 2 * filling.tokens < window:
        yield line(("prompt  ", "muted"), *_bar(filling, filling.tokens, width))
    shares = sorted(filling.shares, key=lambda share: -share.tokens)
    shown = scene.look.folds.shown("shares", _MOST_SHARES)
    for share in shares[:shown]:
        symbol, role = _look(share)
        figures = f"{'~' + compact(share.tokens):>8}{share.tokens / max(1, filling.tokens):>6.0%}"
        yield line((f"{symbol * 2} ", role), (_label(share.label) + figures, "text"), indent=4)
    if len(shares) > shown:
        yield more_row("shares", f"{len(shares) - shown:,} more", 4)
    how = "scaled to the reported total" if filling.is_reported else "from the text's length"
    yield line((f"~ marks an estimate, {how}", "muted"), indent=4)


def _expense(expense: Expense) -> Row:
    sends, cost = expense.sends, expense.dollars
    figures = f"{f'×{sends.count:,}':>7}{'~' + compact(round(sends.tokens)):>9}"
    price = f"{'' if cost is None else '~'}{dollars(cost)}"
    cell = Cell([(_label(expense.label), "text"), (f"{figures}{price:>11}", "text")])
    return Row([cell], jump=Place(expense.turn, "request", expense.pointer))


def _ranking(resends: Resends, scene: Scene) -> Iterator[Row]:
    unused = resends.never_called
    tokens = compact(round(sum(each.sends.tokens for each in unused)))
    sections = (
        ("COSTLIEST, WITH RESENDS", "all turns", resends.costliest, _MOST_RANKED),
        (
            "PAID FOR, NEVER CALLED",
            f"{plural(len(unused), 'tool')}, ~{tokens}",
            unused,
            _MOST_UNUSED,
        ),
    )
    for title, remark, expenses, page in sections:
        if expenses:
            shown = scene.look.folds.shown(title, page)
            yield BLANK
            yield heading(f"{title:{_LABEL_WIDTH}}{'sent':>7}{'tokens':>9}{'cost':>11}", remark)
            yield from map(_expense, expenses[:shown])
            if len(expenses) > shown:
                yield more_row(title, f"{len(expenses) - shown:,} more")


def _rows(turn: Turn, scene: Scene) -> Sequence[Row]:
    session, meter = scene.session, scene.session.report.meter
    conversation = session.conversations.of(turn)
    turns, width = conversation.turns, max(8, scene.look.width - _GROWTH_FIGURES_WIDTH)
    largest = max(max(map(reported_prompt, turns)), meter.filling(turns[-1]).tokens)
    window = window_of(turn, session.profile.prices)
    whole = window if window and window < 2 * largest and window >= largest else largest

    def row(index: int) -> Row:
        each = turns[index]
        filling, usage = meter.filling(each), each.reply.usage
        grown = filling.tokens - meter.filling(each.parent).tokens if each.parent else None
        change = "" if grown is None else f"{'-' if grown < 0 else '+'}{compact(abs(grown))}"
        tokens = ("" if filling.is_reported else "~") + compact(filling.tokens)
        cached = f"{usage.cached / usage.input:.0%}" if usage.input else "-"
        number = f"{'▶' if each.number == turn.number else ' '}{each.number:>5} ", "text"
        figures = f"{tokens:>8}{change:>8}{cached:>7}", "text"
        findings = session.faults_in(each)
        spans = [number, *_bar(filling, whole, width), figures]
        return Row([Cell(spans, right=badge(findings), findings=findings)], jump=Place(each.number))

    scale = f"the window, {compact(whole)}" if whole == window else compact(whole)
    axis = f"├{f' {conversation.name}: 0 to {scale} '.center(width - 2, '─')}┤"[:width]
    rows = [*_this_turn(turn, scene), *_ranking(scene.figures.resends, scene), BLANK]
    return LazyRows([*rows, heading(f"GROWTH {axis}  tokens  change cached")], len(turns), row)


CONTEXT = View(
    "Context", "what fills the window, and its cost", of_turn=_rows, needs_statistics=True
)
