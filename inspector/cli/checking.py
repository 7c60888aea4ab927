"""`check` on one file, as far as the text that is to be printed."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from inspector.cli import findings, output, reading
from inspector.cli.findings import Entry
from inspector.importers.folders import InputFile
from inspector.importers.loading import load_exchanges, shared_profile
from inspector.importers.workers import cores, in_forks
from inspector.model.errors import InspectorError, NoTrafficError
from inspector.model.exchange import Exchange
from inspector.model.finding import Severity
from inspector.providers.limits import Profile
from inspector.rules import shares
from inspector.rules.session import Session, reading_order
lazy from inspector.cli.junit import suite_of

if TYPE_CHECKING:  # A NamedTuple would resolve a lazy import.
    from xml.etree.ElementTree import Element


class Checking(NamedTuple):
    """The command's options."""

    format: str
    target: str | None
    limits: str | None
    notes: bool
    fail_on: Severity

    def entries(self, session: Session) -> list[Entry]:
        return findings.entries(session, self.target, self.format, notes=self.notes)


class FileResult(NamedTuple):
    file: str
    status: int
    problems: list[str]
    printed: str = ""
    summary: str = ""
    """Empty if the file is unusable."""
    suite: Element | None = None
    is_passed_over: bool = False


class _Found(NamedTuple):
    entries: list[Entry]
    turns: list[int]
    problems: Sequence[str] = ()
    remarks: Sequence[str] = ()


def _whole(exchanges: list[Exchange], checking: Checking) -> _Found:
    session = Session.of(exchanges, shared_profile(checking.limits))
    entries, turns = checking.entries(session), [turn.number for turn in session.turns]
    return _Found(entries, turns, session.problems, output.remarks_on(session))


def _share(
    share: list[Exchange], checking: Checking, profile: Profile
) -> tuple[_Found, shares.Lookups]:
    session, lookups = shares.checked(share, profile)
    return _Found(checking.entries(session), [turn.number for turn in session.turns]), lookups


def _in_shares(exchanges: list[Exchange], checking: Checking) -> _Found | None:
    """It forks, so that the exchanges need not be sent. None if the session must stay whole."""
    profile = shared_profile(checking.limits)
    count = cores() if sys.platform == "linux" and not checking.target else 1
    if not (split := shares.split(exchanges, count, profile)):
        return None
    results = in_forks([partial(_share, share, checking, profile) for share in split])
    if results is None:
        return None
    if not shares.are_apart(lookups := [each for _, each in results]):
        return None
    repeats = shares.merge_repeats(each.common for each in lookups)
    entries = (
        each for found, _ in results for each in found.entries if each.finding not in repeats
    )
    ordered = sorted(entries, key=lambda each: reading_order(each.finding))
    return _Found(
        findings.with_first_patches(ordered), sorted(n for found, _ in results for n in found.turns)
    )


def check_file(file: InputFile, checking: Checking, *, is_alone: bool) -> FileResult:
    """`is_alone`: no other file is being checked, so the cores and the terminal are free."""
    try:
        with reading.progress_bar() as progress:
            exchanges, problems = load_exchanges([file.name], progress if is_alone else None)
        found = (_in_shares(exchanges, checking) if is_alone else None) or _whole(
            exchanges, checking
        )
    except InspectorError as problem:
        is_passed_over = file.is_in_folder and isinstance(problem, NoTrafficError)
        return FileResult(file.name, 2, [str(problem)], is_passed_over=is_passed_over)
    problems += found.problems
    every = [each.finding for each in found.entries]
    own = [finding for finding in every if finding.target is None]
    status = 1 if any(each.fails(checking.fail_on) for each in every) else 2 if problems else 0
    summary = output.summary(len(found.turns), own, found.remarks, is_partial=bool(problems))
    outcome = FileResult(file.name, status, problems, summary=summary)
    if checking.format == "json":
        return outcome._replace(printed=findings.as_json(file.name, found.entries, problems))
    if checking.format == "junit":
        return outcome._replace(suite=suite_of(file.name, found.turns, every, checking.fail_on))
    listed = findings.for_reading(found.entries, notes=checking.notes)
    summary += f"; {len(every) - len(own)} more in translation" if checking.target else ""
    summary += "; --notes lists the notes" if len(listed) < len(every) else ""
    printed = "\n".join(line for each in listed for line in findings.as_text(file.name, each))
    return outcome._replace(printed=printed, summary=summary)


def check_batch(checking: Checking, files: list[InputFile]) -> list[FileResult]:
    return [check_file(file, checking, is_alone=False) for file in files]
