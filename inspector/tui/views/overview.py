"""The session at a glance: totals, the use of each tool, and a waterfall of its turns."""

from collections.abc import Sequence
from statistics import median

from rich.cells import set_cell_size

from inspector.analysis.statistics import Statistics, tool_seconds
from inspector.analysis.turn import Turn
from inspector.model.figures import compact, duration, plural, size
from inspector.privacy.display import clip, visible
from inspector.tui.drawing.rows import (
    BLANK,
    Cell,
    LazyRows,
    Look,
    Place,
    Row,
    Span,
    badge,
    heading,
    line,
    more_row,
)
from inspector.tui.views.view import Scene, View

_TURNS_AN_AXIS = 24
_MOST_TOOLS = 12
_FIGURES_WIDTH = 61


def _totals(totals: Statistics, turns: Sequence[Turn]) -> list[Row]:
    first = (
        f", first token after {duration(median(totals.first_bytes))} (median)"
        if totals.first_bytes
        else ""
    )
    share = f" ({totals.cached / totals.input:.0%})" if totals.input else ""
    return [
        heading("SESSION", (plural(len(turns), "turn"), "muted")),
        line(
            ("tokens  ", "muted"),
            (
                f"{totals.input:,} in, {totals.cached:,} of them cached{share}, {totals.output:,} "
                "out",
                "text",
            ),
            wraps=True,
        ),
        line(
            ("time    ", "muted"),
            ("█ ", "accent"),
            (f"model {duration(totals.model_seconds)}, ", "text"),
            ("▒ ", "warning"),
            (f"tools {duration(totals.tool_seconds)}{first}", "text"),
            wraps=True,
        ),
    ]


def _tools(totals: Statistics, look: Look) -> list[Row]:
    rows = [BLANK, heading(f"{'TOOL':28}{'calls':>7}{'failed':>8}{'time':>10}{'results':>10}")]
    ranked = sorted(totals.tools.items(), key=lambda pair: -pair[1].calls)
    shown = look.folds.shown("use", _MOST_TOOLS)
    for name, use in ranked[:shown]:
        failed = (
            f"{f'✗ {use.failures:,}' if use.failures else '-':>8}",
            "error" if use.failures else "muted",
        )
        rest = f"{duration(use.seconds):>10}{size(use.result_characters):>10}"
        rows.append(
            line(
                (set_cell_size(visible(clip(name, 27)), 28), "*text"),
                (f"{use.calls:>7,}", "text"),
                failed,
                (rest, "text"),
            )
        )
    if len(ranked) > shown:
        rows.append(more_row("use", f"{len(ranked) - shown:,} more"))
    if unused := totals.unused_tools():
        rows.append(
            line(
                (f"never used ({len(unused):,}): ", "muted"),
                (clip(", ".join(unused), 400), "text"),
                wraps=True,
            )
        )
    return [*rows, BLANK]


def _axis(turns: Sequence[Turn]) -> tuple[float, float]:
    start = turns[0].exchange.started
    return start, max(
        t.exchange.started + t.exchange.duration + tool_seconds(t) for t in turns
    ) - start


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
    turns, totals, look = scene.selection.visible_turns(), scene.statistics, scene.look
    width = max(8, look.width - _FIGURES_WIDTH)

    def row(index: int) -> Row:
        block, offset = divmod(index, _TURNS_AN_AXIS + 1)
        window = turns[block * _TURNS_AN_AXIS : (block + 1) * _TURNS_AN_AXIS]
        start, span = _axis(window)
        if offset == 0:
            axis = f"├{f' {duration(span)} '.center(width - 2, '─')}┤"
            return heading(
                f"{'TURN':>5} conv {axis[:width]} calls   model   first     in cached    out"
            )
        turn = window[offset - 1]
        usage, calls, exchange = turn.reply.usage, len(turn.reply.calls), turn.exchange
        first = duration(exchange.first_byte) if turn.reply.streamed else "-"
        figures = (
            f" {f'×{calls}' if calls else '-':>5}{duration(exchange.duration):>8}{first:>8}"
            + "".join(f"{compact(n):>7}" for n in (usage.input, usage.cached, usage.output))
        )
        spans = [
            (f"{turn.number:>5} ", "text"),
            (f"{turn.conversation:>4} ", f"id:{turn.conversation}"),
            *_bar(turn, start, span, width),
            (figures, "text"),
        ]
        findings = scene.session.faults_in(turn)
        return Row([Cell(spans, right=badge(findings), findings=findings)], jump=Place(turn.number))

    return LazyRows(
        [*_totals(totals, turns), *_tools(totals, look)],
        len(turns) + -(-len(turns) // _TURNS_AN_AXIS),
        row,
    )


OVERVIEW = View("Overview", "time, tokens and tools", of_session=_rows, needs_statistics=True)
