"""Findings as compiler-style text and as JSON."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from inspector.cli.output import COLOURS, diff_lines, styled
from inspector.model.finding import MOST_PATCHED, SEVERITIES, Finding
from inspector.model.jsontext import Object, present
from inspector.privacy.display import safe_json, visible
from inspector.privacy.secrets import mask
from inspector.rules.excerpt import Excerpts
from inspector.rules.rejections import PROVIDER_ERROR
from inspector.rules.session import Session
lazy from inspector.mending.menders import Patches
lazy from inspector.translation.audit import targets
lazy from inspector.translation.checking import check_translation


class Entry(NamedTuple):
    """A finding with all that is printed of it, so that its session can be let go."""

    finding: Finding
    evidence: Sequence[str] = ()
    patch_lines: Sequence[str] = ()
    patch_fields: Object | None = None


def place_of(finding: Finding) -> str:
    target = f" as {finding.target}" if finding.target else ""
    inner = f" → {finding.inner}" if finding.inner else ""
    return f"{finding.side}{target} {finding.pointer}{inner}".rstrip()


def _evidence(finding: Finding, excerpts: Excerpts) -> Iterator[str]:
    cited = f", from {finding.citation}" if finding.citation else ""
    yield styled(f"  at {place_of(finding)}{cited}", dim=True)
    if finding.began:
        yield styled(f"  it began at the {finding.began}", dim=True)
    shown, colour = finding, COLOURS[finding.severity]
    if finding.request_pointer and not finding.follows_from:
        shown = finding.in_request()
        yield styled(f"  it names {place_of(shown)}", dim=True)
    if shown is not finding or (finding.severity != "note" and finding.rule != PROVIDER_ERROR.id):
        for line, blamed in excerpts.of(shown):
            yield styled(f"  > {line}", colour) if blamed else styled(f"  | {line}", dim=True)


def _entries(session: Session, found: list[Finding], format_: str, notes: bool) -> Iterator[Entry]:
    """They come turn by turn, so each turn's bodies are read once."""
    excerpts = lru_cache(1)(Excerpts)

    @cache
    def patches() -> Patches:
        return Patches(session)

    for finding in found:
        patch = patches().of(finding) if finding.may_have_patch and format_ != "junit" else None
        if format_ != "text" or (finding.severity == "note" and not notes):
            yield Entry(finding, patch_fields=patch and patch.to_json())
            continue
        evidence, lines = list(_evidence(finding, excerpts(session.turn(finding.turn)))), []
        if patch:
            lines.append(f"  {styled('patch:', 'green')} {visible(str(patch))}")
            lines += diff_lines(patch.diff(patches().body(finding)))
        yield Entry(finding, evidence, lines)


def entries(session: Session, target: str | None, format_: str, *, notes: bool) -> list[Entry]:
    """The session's findings, then those that only its translations have."""
    entries_of = partial(_entries, format_=format_, notes=notes)
    found = list(entries_of(session, session.ordered_findings()))
    for dialect in targets(target, session) if target else ():
        checked = check_translation(session, dialect, entries_of)
        new = {each.finding: each for each in checked.taken}
        found += with_first_patches([new[finding] for finding in checked.joined(new)])
    return found


def with_first_patches(found: list[Entry]) -> list[Entry]:
    """Of entries that were made in shares, each with its own allowance of patches."""
    late = set([each.finding for each in found if each.finding.may_have_patch][MOST_PATCHED:])
    return [Entry(each.finding, each.evidence) if each.finding in late else each for each in found]


def for_reading(found: list[Entry], *, notes: bool) -> list[Entry]:
    """Errors first, then warnings, each in the order of their turns."""
    kept = (each for each in found if notes or each.finding.severity != "note")
    return sorted(kept, key=lambda each: SEVERITIES.index(each.finding.severity))


def headline(prefix: str, finding: Finding) -> str:
    label = styled(f"{finding.severity}[{finding.rule}]", COLOURS[finding.severity], bold=True)
    return f"{styled(f'{prefix}{finding.span()}:', bold=True)} {label} {visible(finding.message)}"


def as_text(file: str, entry: Entry) -> Iterator[str]:
    finding = entry.finding
    yield headline(f"{file}: ", finding)
    yield from entry.evidence
    if finding.recovered_in:
        yield styled(f"  recovered in turn {finding.recovered_in}", "green")
    yield f"  {styled('fix:', 'green')} {visible(finding.fix)}"
    yield from entry.patch_lines
    yield ""


def as_json(file: str, found: list[Entry], problems: list[str]) -> str:
    findings = [each.finding.to_json() | (each.patch_fields or {}) for each in found]
    unchecked = [mask(problem) for problem in problems]
    return safe_json(present(file=file, findings=findings, unchecked=unchecked or None))
