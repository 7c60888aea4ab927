"""Reads the files of a command, with a progress bar."""

import gc
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from inspector.cli.output import complain
from inspector.importers.loading import load_exchanges, load_session
from inspector.model.exchange import Exchange
from inspector.providers.limits import Profile
from inspector.rules.session import Session

_QUIET_SECONDS = 0.4
_BAR_WIDTH = 30


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None] | None]:
    """It is drawn only if reading takes a while."""
    due, drawn = time.monotonic() + _QUIET_SECONDS, False

    def progress(fraction: float) -> None:
        nonlocal due, drawn
        if time.monotonic() > due:
            due, drawn = time.monotonic() + 0.1, True
            bar = ("█" * round(fraction * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
            click.echo(f"\rreading {bar} {fraction:4.0%}", err=True, nl=False)

    # Nearly all that loading allocates stays alive, so frequent collections would only cost time.
    gc.set_threshold(1_000_000, 10, 1)
    try:
        yield progress if sys.stderr.isatty() else None
    finally:
        if drawn:
            click.echo("\r\x1b[K", err=True, nl=False)


def read(names: Sequence[str]) -> list[Exchange]:
    with progress_bar() as progress:
        exchanges, problems = load_exchanges(names, progress)
    for problem in problems:
        complain(problem, "yellow")
    return exchanges


def load(names: Sequence[str], profile: Profile | None = None) -> Session:
    with progress_bar() as progress:
        session = load_session(names, profile, progress)
    for problem in session.problems:
        complain(problem, "yellow")
    return session
