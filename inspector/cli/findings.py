"""Findings as compiler-style text, as JSON and as JUnit XML."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from xml.etree import ElementTree

from inspector.analysis.turn import TurnNodes
from inspector.cli.output import COLOURS, styled
from inspector.exporters.excerpt import excerpt
from inspector.model.finding import Finding
from inspector.model.jsontext import present
from inspector.privacy.display import safe_json, visible
from inspector.privacy.secrets import mask
from inspector.rules.replies import PROVIDER_ERROR
from inspector.rules.session import Session


class Located(NamedTuple):
    finding: Finding
    session: Session
    """The source or the translation that the finding's pointer refers to."""


_nodes_of = lru_cache(1)(TurnNodes)
"""Findings are shown turn by turn, so each turn's bodies are read once."""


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


def headline(prefix: str, finding: Finding) -> str:
    label = styled(f"{finding.severity}[{finding.rule}]", COLOURS[finding.severity], bold=True)
    return f"{styled(f'{prefix}{finding.span()}:', bold=True)} {label} {visible(finding.message)}"


def as_text(file: str, found: Located) -> Iterator[str]:
    finding, colour = found.finding, COLOURS[found.finding.severity]
    yield headline(f"{file}: ", finding)
    yield styled(f"  at {_place(finding)}", dim=True)
    if finding.severity != "note" and finding.rule != PROVIDER_ERROR.id:
        for line, blamed in excerpt(_nodes_of(found.session.turn(finding.turn)), finding):
            yield styled(f"  > {line}", colour) if blamed else styled(f"  | {line}", dim=True)
    yield f"  {styled('fix:', 'green')} {visible(finding.fix)}\n"


def as_json(file: str, found: list[Located], problems: list[str]) -> str:
    findings = [each.finding.to_json() for each in found]
    return safe_json(
        present(file=file, findings=findings, unchecked=[*map(mask, problems)] or None)
    )


def as_junit(
    reports: list[tuple[str, list[int], list[Finding]]], unreadable: dict[str, str]
) -> str:
    """A suite a file and a case a turn. Errors fail it; the rest is its output."""
    root = ElementTree.Element("testsuites", name="inspector")
    for file, turns, findings in reports:
        by_turn: dict[int, list[Finding]] = {number: [] for number in turns}
        for finding in findings:
            by_turn[finding.turn].append(finding)
        failures = len({f.turn for f in findings if f.severity == "error"})
        suite = ElementTree.SubElement(
            root,
            "testsuite",
            name=visible(file),
            tests=str(len(turns)),
            failures=str(failures),
            errors="0",
        )
        for number, own in by_turn.items():
            case = ElementTree.SubElement(
                suite, "testcase", classname=visible(file), name=f"turn {number}"
            )
            lines = [
                (f, visible(f"{f.severity}[{f.rule}] {f.message} at {_place(f)}. Fix: {f.fix}"))
                for f in own
            ]
            if errors := [(f, line) for f, line in lines if f.severity == "error"]:
                failure = ElementTree.SubElement(
                    case, "failure", type=errors[0][0].rule, message=visible(errors[0][0].message)
                )
                failure.text = "\n".join(line for _, line in errors)
            if others := [line for f, line in lines if f.severity != "error"]:
                ElementTree.SubElement(case, "system-out").text = "\n".join(others)
    for file, reason in unreadable.items():
        suite = ElementTree.SubElement(
            root, "testsuite", name=visible(file), tests="1", failures="0", errors="1"
        )
        case = ElementTree.SubElement(suite, "testcase", classname=visible(file), name="read")
        ElementTree.SubElement(case, "error", message=visible(reason))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode")
