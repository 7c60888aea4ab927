"""Findings as compiler-style text, as JSON and as JUnit XML."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from inspector.cli.output import COLOURS, diff_lines, styled
from inspector.model.finding import SEVERITIES, Finding, Severity
from inspector.model.jsontext import present
from inspector.privacy.display import safe_json, visible
from inspector.privacy.secrets import mask
from inspector.rules.excerpt import Excerpts
from inspector.rules.rejections import PROVIDER_ERROR
from inspector.rules.session import Session

if TYPE_CHECKING:
    from inspector.mending.menders import Patches
    from inspector.mending.patch import Patch


class Located(NamedTuple):
    finding: Finding
    session: Session
    """The source or the translation that the finding's pointer refers to."""


_excerpts = lru_cache(1)(Excerpts)
"""Findings are shown turn by turn, so each turn's bodies are read once."""


@lru_cache(1)
def _patches(session: Session) -> "Patches":
    from inspector.mending.menders import Patches  # A clean file never needs the menders.

    return Patches(session)


def _patch(found: Located) -> "Patch | None":
    return _patches(found.session).of(found.finding) if found.finding.may_have_patch else None


def _place(finding: Finding) -> str:
    target = f" as {finding.target}" if finding.target else ""
    inner = f" → {finding.inner}" if finding.inner else ""
    return f"{finding.side}{target} {finding.pointer}{inner}".rstrip()


def located(session: Session, target: str | None) -> list[Located]:
    """The session's findings, then those that only its translation has."""
    found = [Located(finding, session) for finding in session.ordered_findings()]
    if target:
        from inspector.translation.audit import check_translation, new_findings, targets

        for dialect in targets(target, session):
            translated = check_translation(session, dialect)[0]
            found += (Located(f, translated) for f in new_findings(session, translated))
    return found


def for_reading(found: list[Located], *, notes: bool) -> list[Located]:
    """Errors first, then warnings, each in the order of their turns."""
    kept = (each for each in found if notes or each.finding.severity != "note")
    return sorted(kept, key=lambda each: SEVERITIES.index(each.finding.severity))


def headline(prefix: str, finding: Finding) -> str:
    label = styled(f"{finding.severity}[{finding.rule}]", COLOURS[finding.severity], bold=True)
    return f"{styled(f'{prefix}{finding.span()}:', bold=True)} {label} {visible(finding.message)}"


def as_text(file: str, found: Located) -> Iterator[str]:
    finding, colour = found.finding, COLOURS[found.finding.severity]
    yield headline(f"{file}: ", finding)
    cited = f", from {finding.citation}" if finding.citation else ""
    yield styled(f"  at {_place(finding)}{cited}", dim=True)
    if finding.began:
        yield styled(f"  it began at the {finding.began}", dim=True)
    shown = finding
    if finding.request_pointer and not finding.follows_from:
        shown = finding.in_request()
        yield styled(f"  it names {_place(shown)}", dim=True)
    if shown is not finding or (finding.severity != "note" and finding.rule != PROVIDER_ERROR.id):
        for line, blamed in _excerpts(found.session.turn(finding.turn)).of(shown):
            yield styled(f"  > {line}", colour) if blamed else styled(f"  | {line}", dim=True)
    if finding.recovered_in:
        yield styled(f"  recovered in turn {finding.recovered_in}", "green")
    yield f"  {styled('fix:', 'green')} {visible(finding.fix)}"
    if patch := _patch(found):
        yield f"  {styled('patch:', 'green')} {visible(str(patch))}"
        yield from diff_lines(patch.diff(_patches(found.session).body(finding)))
    yield ""


def as_json(file: str, found: list[Located], problems: list[str]) -> str:
    findings = [
        each.finding.to_json() | (patch.to_json() if (patch := _patch(each)) else {})
        for each in found
    ]
    unchecked = [mask(problem) for problem in problems]
    return safe_json(present(file=file, findings=findings, unchecked=unchecked or None))


def _suite(file: str, tests: int, failures: int, errors: int) -> Element:
    counts = {"tests": str(tests), "failures": str(failures), "errors": str(errors)}
    return Element("testsuite", {"name": visible(file), **counts})


def _junit_text(findings: list[Finding]) -> str:
    lines = (f"{f.severity}[{f.rule}] {f.message} at {_place(f)}. Fix: {f.fix}" for f in findings)
    return "\n".join(map(visible, lines))


def junit_suite(file: str, session: Session, found: list[Located], fail_on: Severity) -> Element:
    """A case a turn. The findings that do not fail it are its output."""
    by_turn: dict[int, list[Finding]] = {turn.number: [] for turn in session.turns}
    for finding, _ in found:
        by_turn[finding.turn].append(finding)
    failed = {finding.turn for finding, _ in found if finding.fails(fail_on)}
    suite = _suite(file, len(by_turn), failures=len(failed), errors=0)
    for number, own in by_turn.items():
        case = SubElement(suite, "testcase", classname=visible(file), name=f"turn {number}")
        if errors := [finding for finding in own if finding.fails(fail_on)]:
            summary = {"type": errors[0].rule, "message": visible(errors[0].message)}
            SubElement(case, "failure", summary).text = _junit_text(errors)
        if others := [finding for finding in own if not finding.fails(fail_on)]:
            SubElement(case, "system-out").text = _junit_text(others)
    return suite


def as_junit(suites: list[Element], unreadable: dict[str, str]) -> str:
    root = Element("testsuites", name="inspector")
    root.extend(suites)
    for file, reason in unreadable.items():
        root.append(suite := _suite(file, 1, failures=0, errors=1))
        case = SubElement(suite, "testcase", classname=visible(file), name="read")
        SubElement(case, "error", message=visible(reason))
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, "unicode")
