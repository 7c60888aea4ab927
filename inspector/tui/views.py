"""The views that explain a turn: its findings, and what changed since the last."""

from collections.abc import Sequence

from msgspec.structs import replace

from inspector.analysis.changes import changes_since_parent
from inspector.analysis.rules import RULES
from inspector.analysis.turn import Turn
from inspector.formats.excerpt import excerpt
from inspector.model.finding import SEVERITIES, SYMBOLS, Finding
from inspector.model.text import plural
from inspector.tui.alignment import Look
from inspector.tui.rows import BLANK, MORE, Cell, LazyRows, Place, Row, Span, heading, line, prose

_EXPLAINED = 12


def _finding_row(finding: Finding, lead: str = "") -> Row:
    spans = [
        (f"{SYMBOLS[finding.severity]} {lead}{finding.rule}  ", "*" + finding.severity),
        (finding.message, "text"),
    ]
    return Row(
        [Cell(spans, wraps=not lead, value=finding.message, findings=[finding])], finding=finding
    )


def findings_view(turn: Turn, everything: Sequence[Finding], look: Look) -> Sequence[Row]:
    marks = sorted(turn.marks, key=lambda mark: SEVERITIES.index(mark.finding.severity))
    rows = [heading(f"IN TURN {turn.number}", (plural(len(marks), "finding"), "muted"))]
    shown = look.folds.shown("findings", _EXPLAINED)
    for mark in marks[:shown]:
        finding = mark.finding
        rows.append(_finding_row(finding))
        began = f"; it goes back to turn {finding.origin_turn}" if finding.origin_turn else ""
        rows += prose(
            f"{finding.side} {mark.pointer}{finding.inner or ''}, {finding.span()}{began}",
            "muted",
            1,
        )
        for text, blamed in (
            excerpt(turn, replace(finding, pointer=mark.pointer))
            if finding.severity != "note"
            else ()
        ):
            rows.append(
                line(
                    ("> ", finding.severity) if blamed else ("│ ", "border"),
                    (text, finding.severity if blamed else "json"),
                    indent=1,
                )
            )
        said = [("provider ", finding.provider_message)] if finding.provider_message else []
        for label, words in (("why ", RULES[finding.rule].meaning), *said, ("fix ", finding.fix)):
            rows.append(
                line(
                    (label, "*ok" if label == "fix " else "muted"),
                    (words, "text"),
                    indent=1,
                    wraps=True,
                )
            )
        rows.append(BLANK)
    if len(marks) > shown:
        rows += [
            Row([Cell([(f"▸ {len(marks) - shown:,} more", "muted")])], "findings" + MORE, False),
            BLANK,
        ]
    if not marks:
        rows += [line(("✓ nothing is wrong in this turn", "ok")), BLANK]
    rows.append(heading("IN THE SESSION", (f"{len(everything):,} errors and warnings", "muted")))
    return LazyRows(
        rows, len(everything), lambda n: _finding_row(everything[n], everything[n].span() + "  ")
    )


def changes_view(turn: Turn) -> Sequence[Row]:
    if turn.parent is None:
        retry = f" It retries turn {turn.retry_of}." if turn.retry_of else ""
        return [line((f"This turn opens conversation {turn.conversation}.{retry}", "muted"))]
    changes = changes_since_parent(turn)
    breaker = next((change for change in changes if change.breaks_cache), None)
    verdict: Span = ("✓ The earlier prompt is intact, so its cache can be used.", "ok")
    if breaker:
        verdict = (
            f"▲ The prompt cache breaks at {breaker.pointer or 'the start'} ({breaker.kind}).",
            "*warning",
        )
    retry = f"a retry of turn {turn.retry_of}" if turn.retry_of else ""

    def row(index: int) -> Row:
        change = changes[index]
        place = Place(turn.number, "request", change.pointer)
        spans = [
            (f"{change.kind:9}", "warning" if change.breaks_cache else "ok"),
            (change.pointer + "  ", "muted"),
            (change.what, "text"),
        ]
        right = [(" ▲ first cache break", "*warning")] if change is breaker else []
        return Row(
            [Cell(spans, right=right, wraps=True, place=place, value=change.what)], jump=place
        )

    return LazyRows(
        [
            heading(f"SINCE TURN {turn.parent.number}", (retry, "muted")),
            line(verdict, wraps=True),
            BLANK,
        ],
        len(changes),
        row,
    )
