"""Load, check and export from Python. docs/python-api.md describes it."""

import os
from collections.abc import Iterable

from inspector.exporters import EXPORTERS
from inspector.exporters.sharing import Options
from inspector.importers.loading import load_profile, load_session
from inspector.model.errors import InspectorError
from inspector.model.finding import Finding
from inspector.rules.own import rule
from inspector.rules.session import Session
from inspector.translation.audit import targets
from inspector.translation.checking import check_translation

__all__ = ["Finding", "InspectorError", "Session", "check", "export", "load", "rule"]

type File = str | os.PathLike[str]


def load(*files: File, limits: File | None = None) -> Session:
    """Read and analyse files of any readable format as one session."""
    profile = load_profile(os.fspath(limits) if limits else None)
    return load_session([os.fspath(file) for file in files], profile)


def check(
    source: Session | File, *, target: str | None = None, notes: bool = False
) -> list[Finding]:
    """The errors and warnings, so that an empty list means clean.

    Raises InspectorError if part of the source went unchecked and the rest has no error.
    """
    session = source if isinstance(source, Session) else load(source)
    findings = session.ordered_findings()
    for dialect in targets(target, session) if target else ():
        checked = check_translation(session, dialect, lambda _part, new: new)
        findings += checked.joined(checked.taken)
    if session.problems and not any(finding.severity == "error" for finding in findings):
        raise InspectorError(f"not all of it was checked: {session.problems[0]}")
    return [finding for finding in findings if notes or finding.severity != "note"]


def export(
    source: Session | File,
    format: str = "trace",
    *,
    turns: str | None = None,
    dialect: str | None = None,
    model: str | None = None,
    minimize: bool = False,
    anonymize: bool = False,
    redact: Iterable[str] = (),
) -> str:
    """The text of an export, redacted."""
    if format not in EXPORTERS:
        raise InspectorError(f"unknown format {format!r}; choose from {', '.join(EXPORTERS)}")
    session = source if isinstance(source, Session) else load(source)
    options = Options(turns, dialect, model, minimize, None, anonymize, tuple(redact))
    exporter = EXPORTERS[format]
    return "".join(exporter.write(exporter.prepare(session.exchanges, options, session.profile)))
