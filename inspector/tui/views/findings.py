"""A turn's findings with their causes and fixes, then those of the whole session."""

from collections.abc import Sequence

from msgspec.structs import replace

from inspector.analysis.turn import Turn, TurnNodes
from inspector.exporters.excerpt import excerpt
from inspector.model.figures import plural
from inspector.model.finding import SEVERITIES, SYMBOLS, Finding
from inspector.rules.registry import RULES
from inspector.tui.drawing.rows import BLANK, Cell, LazyRows, Row, heading, line, more_row, prose
from inspector.tui.views.view import Scene, View

_EXPLAINED = 12


def _finding_row(finding: Finding, lead: str = "") -> Row:
    spans = [
        (f"{SYMBOLS[finding.severity]} {lead}{finding.rule}  ", "*" + finding.severity),
        (finding.message, "text"),
    ]
    return Row(
        [Cell(spans, wraps=not lead, value=finding.message, findings=[finding])], finding=finding
    )


def _rows(turn: Turn, scene: Scene) -> Sequence[Row]:
    everything, look, nodes = scene.selection.problems(), scene.look, TurnNodes(turn)
    marks = sorted(
        scene.session.marks(turn), key=lambda mark: SEVERITIES.index(mark.finding.severity)
    )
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
        here = replace(finding, pointer=mark.pointer)
        lines = excerpt(nodes, here) if finding.severity != "note" else []
        for text, blamed in lines:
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
        rows += [more_row("findings", f"{len(marks) - shown:,} more"), BLANK]
    if not marks:
        rows += [line(("✓ nothing is wrong in this turn", "ok")), BLANK]
    rows.append(heading("IN THE SESSION", (f"{len(everything):,} errors and warnings", "muted")))
    return LazyRows(
        rows, len(everything), lambda n: _finding_row(everything[n], everything[n].span() + "  ")
    )


FINDINGS = View("Findings", "causes and fixes", of_turn=_rows)
