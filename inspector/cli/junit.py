"""Findings as JUnit XML."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from inspector.cli.findings import place_of
from inspector.model.finding import Finding, Severity
from inspector.privacy.display import visible


def _suite(file: str, tests: int, failures: int, errors: int) -> Element:
    counts = {"tests": str(tests), "failures": str(failures), "errors": str(errors)}
    return Element("testsuite", {"name": visible(file), **counts})


def _junit_text(findings: list[Finding]) -> str:
    lines = (f"{f.severity}[{f.rule}] {f.message} at {place_of(f)}. Fix: {f.fix}" for f in findings)
    return "\n".join(map(visible, lines))


def suite_of(file: str, turns: list[int], found: list[Finding], fail_on: Severity) -> Element:
    """A case a turn. The findings that do not fail it are its output."""
    by_turn: dict[int, list[Finding]] = {number: [] for number in turns}
    for finding in found:
        by_turn[finding.turn].append(finding)
    failed = {finding.turn for finding in found if finding.fails(fail_on)}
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
