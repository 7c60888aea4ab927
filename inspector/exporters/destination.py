"""Writes an export to a file. It may replace an earlier export, but never a recording."""

from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from inspector.importers.source import Source
from inspector.model.errors import InspectorError
from inspector.model.patterns import lazy_pattern
from inspector.storage.folders import write_atomically

_OPENINGS = (
    rb'\{"format": "inspector-trace"',
    rb'\{"log": \{"version": "1.2", "creator": \{"name":"inspector"',
    rb'\{"resourceSpans": [^\n]*?\{"key":"inspector\.redacted"',
    rb"#!/bin/sh\n# Sends recorded requests again",
    rb"## (?:No error or warning in \d|[a-z-]+ in turns? [^\n]+\n\n\*\*Cause:)",
)
_OUR_EXPORT = lazy_pattern(b"|".join(_OPENINGS))


def _is_recording(path: Path) -> bool:
    """Any traffic that we can read and did not export: a session, a HAR, a cassette, a log."""
    with path.open("rb") as file:
        if _OUR_EXPORT.match(file.read(200)):
            return False
    with suppress(InspectorError), closing(Source(str(path))) as source:
        return source.is_session or any(source.read())
    return False


def write_export(path: Path, pieces: Iterable[str], inputs: Iterable[Path]) -> None:
    try:
        if path.is_file():
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise InspectorError(f"{path} is an input, and is never overwritten")
            if _is_recording(path):
                raise InspectorError(f"{path} is a recording, and is never overwritten")
    except OSError as problem:
        raise InspectorError(f"cannot write {path}: {problem.strerror}") from None
    write_atomically(path, pieces)
