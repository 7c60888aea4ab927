"""A turn's findings with their causes and fixes, then those of the whole session."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.mending.menders import patch_for
from inspector.mending.site import Subject
from inspector.model.figures import plural
from inspector.model.finding import SEVERITIES, SYMBOLS, Finding, Mark
from inspector.rules.excerpt import Excerpts
from inspector.rules.registry import RULES
from inspector.tui.drawing.rows import BLANK, Cell, LazyRows, Row, heading, line, more_row, prose
from inspector.tui.views.view import Scene, View

_EXPLAINED = 12


def _finding_row(finding: Finding, lead: str = "") -> Row:
    rule = f"{SYMBOLS[finding.severity]} {lead}{finding.rule}  ", "*" + finding.severity
    recovered = f"✓ recovered in turn {finding.recovered_in}  " if finding.recovered_in else ""
    spans = [rule, (recovered, "ok"), (finding.message, "text")]
    cell = Cell(spans, wraps=not lead, value=finding.message, findings=[finding])
    return Row([cell], finding=finding)


def _explanation(mark: Mark, excerpts: Excerpts) -> Iterator[Row]:
    finding, severity = mark.finding, mark.finding.severity
    where = f"{finding.side} {mark.pointer}{finding.inner or ''}"
    began = f"; it goes back to turn {finding.origin_turn}" if finding.origin_turn else ""
    began += f"; it began at the {finding.began}" if finding.began else ""
    yield from prose(f"{where}, {finding.span()}{began}", "muted", 1)
    shown = replace(finding, pointer=mark.pointer)
    if finding.request_pointer:
        shown = finding.in_request()
        yield from prose(f"it names request {shown.pointer}", "muted", 1)
    if severity != "note":
        for text, is_blamed in excerpts.of(shown):
            margin = ("> ", severity) if is_blamed else ("│ ", "border")
            yield line(margin, (text, severity if is_blamed else "json"), indent=1)
    yield line(("why ", "muted"), (RULES[finding.rule].meaning, "text"), indent=1, wraps=True)
    if finding.provider_message:
        yield line(("provider ", "muted"), (finding.provider_message, "text"), indent=1, wraps=True)
    yield line(("fix ", "*ok"), (finding.fix, "text"), indent=1, wraps=True)


def _patch_rows(mark: Mark, subject: Subject) -> Iterator[Row]:
    if mark.finding.may_have_patch and (patch := patch_for(subject, mark)):
        hint = "  F opens the mended request", "muted"
        yield line(("patch ", "*ok"), (str(patch), "text"), hint, indent=1, wraps=True)
        for text in patch.diff(subject.body):
            yield line((text, "ok" if text[0] == "+" else "error"), indent=2)


def _rows(turn: Turn, scene: Scene) -> Sequence[Row]:
    faults, excerpts = scene.selection.problems(), Excerpts(turn)
    marks = sorted(scene.session.marks(turn), key=lambda m: SEVERITIES.index(m.finding.severity))
    # A provider's error that confirms another finding is shown as part of that one.
    present = {mark.finding for mark in marks}
    marks = [mark for mark in marks if mark.finding.follows_from not in present]
    rows = [heading(f"IN TURN {turn.number}", plural(len(marks), "finding"))]
    shown = scene.look.folds.shown("findings", _EXPLAINED)
    subject = Subject(turn, scene.session.profile)
    for mark in marks[:shown]:
        rows += [_finding_row(mark.finding), *_explanation(mark, excerpts)]
        rows += [*_patch_rows(mark, subject), BLANK]
    if len(marks) > shown:
        rows += [more_row("findings", f"{len(marks) - shown:,} more"), BLANK]
    if not marks:
        rows += [line(("✓ nothing is wrong in this turn", "ok")), BLANK]
    rows.append(heading("IN THE SESSION", f"{len(faults):,} errors and warnings"))
    return LazyRows(rows, len(faults), lambda n: _finding_row(faults[n], faults[n].span() + "  "))


FINDINGS = View("Findings", "causes and fixes", of_turn=_rows)
