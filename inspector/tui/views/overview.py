"""The session at a glance: totals, the use of each tool, and a waterfall of its turns."""

from collections.abc import Iterator, Sequence
from math import ceil

from rich.cells import set_cell_size

from inspector.analysis.records import tool_seconds
from inspector.analysis.statistics import Statistics, cost_in_words, tokens_in_words
from inspector.analysis.turn import Turn
from inspector.model.figures import compact, duration, plural, size
from inspector.privacy.display import clip, visible
from inspector.tui.drawing.rows import (
    BLANK,
    Cell,
    LazyRows,
    Place,
    Row,
    Span,
    badge,
    heading,
    line,
    more_row,
)
from inspector.tui.state.figures import Figures
from inspector.tui.views.view import Scene, View

_TURNS_AN_AXIS = 24
_MOST_TOOLS = 12
_FIGURES_WIDTH = 61


def _totals(statistics: Statistics) -> list[Row]:
    totals = statistics.totals()
    model = [("█ ", "accent"), (f"model {duration(totals.model_seconds)}, ", "text")]
    tools = [("▒ ", "warning"), (f"tools {duration(totals.tool_seconds)}", "text")]
    if first := statistics.median_first_byte:
        tools.append((f", first token after {duration(first)} (median)", "text"))
    return [
        line(("tokens  ", "muted"), (tokens_in_words(totals), "text"), wraps=True),
        line(("cost    ", "muted"), (cost_in_words(statistics), "text"), wraps=True),
        line(("time    ", "muted"), *model, *tools, wraps=True),
    ]


def _tools(figures: Figures, shown: int) -> Iterator[Row]:
    yield heading(f"{'TOOL':28}{'calls':>7}{'failed':>8}{'time':>10}{'results':>10}")
    ranked = list(figures.statistics.by_tool().items())
    for name, use in ranked[:shown]:
        failed, role = (f"✗ {use.failures:,}", "error") if use.failures else ("-", "muted")
        yield line(
            (set_cell_size(visible(clip(name, 27)), 28), "*text"),
            (f"{use.calls:>7,}", "text"),
            (f"{failed:>8}", role),
            (f"{duration(use.seconds):>10}{size(use.result_size):>10}", "text"),
            (
                f"  {use.inferred:,} inferred from the result's words" if use.inferred else "",
                "muted",
            ),
        )
    if len(ranked) > shown:
        yield more_row("use", f"{len(ranked) - shown:,} more")
    if unused := [each.tool for each in figures.resends.never_called]:
        names = clip(", ".join(unused), 400)
        yield line((f"never used ({len(unused):,}): ", "muted"), (names, "text"), wraps=True)


def _bar(turn: Turn, start: float, span: float, width: int) -> list[Span]:
    exchange, scale = turn.exchange, (width - 1) / (span or 1)
    left = min(width - 1, max(0, round((exchange.started - start) * scale)))
    model = min(width - left, max(1, round(exchange.duration * scale)))
    tools = min(width - left - model, max(bool(turn.answers), round(tool_seconds(turn) * scale)))
    return [
        (" " * left, "text"),
        ("█" * model, "error" if turn.failed else "accent"),
        ("▒" * tools, "warning"),
        (" " * (width - left - model - tools), "text"),
    ]


def _rows(scene: Scene) -> Sequence[Row]:
    turns, figures, look = scene.selection.visible_turns(), scene.figures, scene.look
    width = max(8, look.width - _FIGURES_WIDTH)

    def row(index: int) -> Row:
        block, offset = divmod(index, _TURNS_AN_AXIS + 1)
        window = turns[block * _TURNS_AN_AXIS : (block + 1) * _TURNS_AN_AXIS]
        start = window[0].exchange.started
        span = (
            max(t.exchange.started + t.exchange.duration + tool_seconds(t) for t in window) - start
        )
        if offset == 0:
            axis = f"├{f' {duration(span)} '.center(width - 2, '─')}┤"[:width]
            return heading(f"{'TURN':>5} conv {axis} calls   model   first     in cached    out")
        turn = window[offset - 1]
        usage, calls, exchange = turn.reply.usage, len(turn.reply.calls), turn.exchange
        first = duration(exchange.first_byte) if turn.reply.streamed else "-"
        numbers = f" {f'×{calls}' if calls else '-':>5}{duration(exchange.duration):>8}{first:>8}"
        numbers += "".join(f"{compact(n):>7}" for n in (usage.input, usage.cached, usage.output))
        spans = [
            (f"{turn.number:>5} ", "text"),
            (f"{turn.conversation:>4} ", f"id:{turn.conversation}"),
            *_bar(turn, start, span, width),
            (numbers, "text"),
        ]
        findings = scene.session.faults_in(turn)
        return Row([Cell(spans, right=badge(findings), findings=findings)], jump=Place(turn.number))

    rows = [heading("SESSION", plural(len(turns), "turn")), *_totals(figures.statistics), BLANK]
    rows += [*_tools(figures, look.folds.shown("use", _MOST_TOOLS)), BLANK]
    return LazyRows(rows, len(turns) + ceil(len(turns) / _TURNS_AN_AXIS), row)


OVERVIEW = View("Overview", "time, tokens, cost and tools", of_session=_rows, needs_statistics=True)
