"""Statistics as text, as JSON, and as CSV with a row for each turn."""

import csv
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import TextIO

from inspector.analysis.records import TurnRecord
from inspector.analysis.statistics import (
    Statistics,
    Totals,
    cost_in_words,
    day_of,
    short_cost,
    tokens_in_words,
)
from inspector.cli.output import columns, styled
from inspector.model.figures import compact, duration, plural, size
from inspector.model.finding import SEVERITIES, Severity
from inspector.model.jsontext import Json, Object
from inspector.privacy.display import clip, safe_json, visible
from inspector.privacy.secrets import mask

_MOST_TOOLS = 30
_FIGURES = "turns", "uncached", "cache read", "written", "output", "cost"


def _figures(name: str, totals: Totals) -> tuple[str, ...]:
    tokens = totals.uncached, totals.cached, totals.written, totals.output
    return (
        clip(name or "(unknown)", 48),
        f"{totals.turns:,}",
        *map(compact, tokens),
        short_cost(totals),
    )


def _by_rule(statistics: Statistics) -> list[tuple[str, Severity, int]]:
    found = ((rule, severity, n) for (rule, severity), n in statistics.findings.items())
    return sorted(found, key=lambda each: (SEVERITIES.index(each[1]), -each[2], each[0]))


def as_text(statistics: Statistics) -> Iterator[str]:
    totals, first = statistics.totals(), statistics.median_first_byte
    waits = f"model {duration(totals.model_seconds)}, tools {duration(totals.tool_seconds)}"
    summary = {
        "turns": f"{totals.turns:,}" + (f", {totals.failed:,} failed" if totals.failed else ""),
        "tokens": tokens_in_words(totals),
        "cost": cost_in_words(statistics),
        "time": waits + (f", first token after {duration(first)} (median)" if first else ""),
    }
    yield from (styled(f"{name:8}", dim=True) + visible(said) for name, said in summary.items())
    for title, groups in (("model", statistics.by_model()), ("day", statistics.by_day())):
        yield ""
        yield from columns((title, *_FIGURES), [_figures(*each) for each in groups.items()])
    yield from _tools(statistics)
    if rules := _by_rule(statistics):
        yield ""
        rows = [(f"{severity}[{rule}]", f"{count:,}") for rule, severity, count in rules]
        yield from columns(("rule", "findings"), rows)
    if statistics.unchecked:
        yield ""
        unchecked = plural(statistics.unchecked, "turn")
        yield f"For speed, no rule was run on {unchecked}. --findings runs them."


def _tools(statistics: Statistics) -> Iterator[str]:
    ranked = list(statistics.by_tool().items())
    rows = [
        (
            clip(name, 48),
            f"{use.calls:,}",
            f"{use.failures:,}",
            duration(use.seconds),
            size(use.result_size),
        )
        for name, use in ranked[:_MOST_TOOLS]
    ]
    if rows:
        yield ""
        yield from columns(("tool", "calls", "failed", "time", "results"), rows)
    if more := len(ranked[_MOST_TOOLS:]):
        yield f"and {plural(more, 'more tool')}, which --format json lists"
    if inferred := sum(use.inferred for _, use in ranked):
        yield f"Of the failures, {inferred:,} had no error mark, and are inferred from their words."


def _rounded(value: float | None, digits: int = 3) -> float | None:
    return None if value is None else round(value, digits)


def _fields(totals: Totals) -> Object:
    return {
        "turns": totals.turns,
        "failed_turns": totals.failed,
        "input_tokens": totals.input,
        "uncached_input_tokens": totals.uncached,
        "cache_read_tokens": totals.cached,
        "cache_write_tokens": totals.written,
        "output_tokens": totals.output,
        "reasoning_tokens": totals.reasoning,
        "cost_usd": _rounded(totals.cost, 8),
        "known_cost_usd": _rounded(totals.known_cost or totals.cost, 8),
        "turns_without_price": totals.unpriced,
        "turns_without_usage": totals.unmetered,
        "model_seconds": _rounded(totals.model_seconds),
        "tool_seconds": _rounded(totals.tool_seconds),
    }


def as_json(statistics: Statistics, problems: list[str]) -> str:
    tools = [
        {
            "name": mask(name),
            "calls": use.calls,
            "failed": use.failures,
            "failed_inferred": use.inferred,
            "seconds": _rounded(use.seconds),
            "result_size": use.result_size,
        }
        for name, use in statistics.by_tool().items()
    ]
    rules = [{"rule": r, "severity": s, "findings": n} for r, s, n in _by_rule(statistics)]
    return safe_json(
        {
            "totals": _fields(statistics.totals()),
            "models": [
                {"model": mask(m) or None, **_fields(t)} for m, t in statistics.by_model().items()
            ],
            "days": [{"day": day or None, **_fields(t)} for day, t in statistics.by_day().items()],
            "tools": tools,
            "rules": rules,
            "turns_without_rules": statistics.unchecked,
            "unchecked": [mask(problem) for problem in problems],
        }
    )


def turn_fields(turn: TurnRecord) -> Object:
    """Its names are recorded text, and not yet masked."""
    usage, severities = turn.usage, [severity for _, severity in turn.findings or ()]
    started = datetime.fromtimestamp(turn.started, UTC).isoformat(timespec="milliseconds")

    def used(count: int) -> int | None:
        return count if usage else None

    return {
        "turn": turn.turn,
        "conversation": turn.conversation,
        "started": started if turn.started else None,
        "day": day_of(turn) or None,
        "dialect": turn.dialect,
        "model": turn.model,
        "status": turn.status or None,
        "failed": turn.failed,
        "input_tokens": used(usage.input),
        "uncached_input_tokens": used(usage.uncached),
        "cache_read_tokens": used(usage.cached),
        "cache_write_tokens": used(usage.written),
        "output_tokens": used(usage.output),
        "reasoning_tokens": used(usage.reasoning),
        "cost_usd": _rounded(turn.cost, 8),
        "model_seconds": _rounded(turn.seconds),
        "first_byte_seconds": _rounded(turn.first_byte),
        "tool_seconds": _rounded(turn.tool_seconds),
        "calls": len(turn.calls),
        "failed_calls": sum(call.outcome != "" for call in turn.calls),
        "tools": " ".join(call.name for call in turn.calls),
        "errors": None if turn.findings is None else severities.count("error"),
        "warnings": None if turn.findings is None else severities.count("warning"),
    }


@lru_cache(maxsize=4096)
def _cell(text: str) -> str:
    """A spreadsheet would run text that begins like a formula."""
    text = visible(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


class CsvTable:
    """An empty cell is a value that is unknown."""

    def __init__(self, stream: TextIO) -> None:
        self._writer, self._has_header = csv.writer(stream, lineterminator="\n"), False

    def add(self, file: str, turn: TurnRecord) -> None:
        fields: dict[str, Json] = {"file": _cell(file), **turn_fields(turn)}
        fields |= {name: _cell(fields[name]) for name in ("model", "tools")}
        fields["failed"] = str(turn.failed).lower()
        if not self._has_header:
            self._writer.writerow(fields)
            self._has_header = True
        self._writer.writerow(fields.values())
