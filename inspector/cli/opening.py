"""Starts the app on files."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from inspector.importers.folders import files_in
from inspector.importers.library import library
from inspector.importers.loading import load_profile
from inspector.importers.source import Source
from inspector.model.errors import InspectorError
from inspector.privacy.display import visible
lazy from inspector.importers.session_loader import SessionLoader
lazy from inspector.tui.app import InspectorApp


def open_files(files: Sequence[str], compare: bool, limits: str | None) -> None:
    profile = load_profile(limits)
    is_folder = len(files) == 1 and Path(files[0]).is_dir()
    listed = files_in(files[0]) if is_folder else None
    names = [] if is_folder else files
    if folder := next((name for name in names if Path(name).is_dir()), None):
        raise InspectorError(f"{folder}: open a folder alone, and choose among its files")
    sources = [Source(name, follow=compare or len(files) == 1) for name in names]
    if not sys.stdout.isatty():
        if names:
            raise InspectorError("the app needs a terminal; `inspector check` prints the findings")
        click.echo("\n".join(visible(each.name) for each in listed or library()))
        return
    if "-" in files:
        _take_back_keyboard()
    groups = [[source] for source in sources] if compare else [sources]
    app = InspectorApp(
        [SessionLoader(group, profile) for group in groups if group], profile, listed=listed
    )
    app.take_terminal()
    if app.failure:
        raise InspectorError(app.failure)


def _take_back_keyboard() -> None:
    """Standard input carried the file, so keys must come from the terminal itself."""
    try:
        with Path("CON" if os.name == "nt" else "/dev/tty").open("rb") as terminal:
            os.dup2(terminal.fileno(), 0)
    except OSError as problem:
        raise InspectorError(f"cannot read keys from the terminal: {problem.strerror}") from None
