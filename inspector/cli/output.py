"""Everything that the commands print. Data goes to stdout, and messages to stderr."""

import gc
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from inspector.importers.loading import load_exchanges, load_session
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange
from inspector.model.figures import plural
from inspector.model.finding import SEVERITIES, Finding
from inspector.model.provenance import labels_of
from inspector.privacy.display import visible
from inspector.providers.limits import Profile
from inspector.rules.session import Session

COLOURS = {"error": "red", "warning": "yellow", "note": "blue"}
_QUIET_SECONDS = 0.4
_BAR_WIDTH = 30


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """Recorded text is made visible here, so that no escape in it reaches the terminal."""
    if os.environ.get("NO_COLOR"):
        return visible(text)
    return click.style(visible(text), colour, bold=bold or None, dim=dim or None)


def diff_lines(lines: Iterable[str]) -> Iterator[str]:
    return ("    " + styled(line, {"+": "green", "-": "red"}.get(line[0])) for line in lines)


def columns(
    titles: Sequence[str], rows: Sequence[Sequence[str]], left: Container[int] = (0,)
) -> Iterator[str]:
    """A table of recorded text. The columns that are not `left` hold figures."""
    cells = [[title.upper() for title in titles], *([visible(c) for c in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        padded = (
            c.ljust(widths[n]) if n in left else c.rjust(widths[n]) for n, c in enumerate(row)
        )
        line = "  ".join(padded).rstrip()
        yield line if number else styled(line, bold=True)


def say(text: str) -> None:
    click.echo(visible(text), err=True)


def complain(text: str, colour: str = "red") -> None:
    click.echo(f"{styled('inspector:', colour, bold=True)} {visible(text)}", err=True)


def remarks_on(session: Session) -> list[str]:
    relayed = sum(turn.outer is not None for turn in session.turns)
    said = [f"{relayed:,} of the turns are a gateway's own"] if relayed else []
    return said + labels_of(each.rebuilt for each in session.exchanges)


def summary(
    turns: int, found: Sequence[Finding], remarks: Sequence[str], *, is_partial: bool
) -> str:
    """A provider's error that only confirms another finding is not counted."""
    counts = Counter(each.severity for each in found if each.follows_from is None)
    counted = (plural(counts[kind], kind) for kind in SEVERITIES if counts[kind] or kind == "error")
    partly = " in what could be checked" if is_partial else ""
    said = [f"{plural(turns, 'turn')}, {', '.join(counted)}{partly}"]
    if rejected := len(found) - counts.total():
        said.append(f"they caused {plural(rejected, 'rejection')}")
    return "; ".join((*said, *remarks))


def tell_of_passed_over(count: int, total: int) -> None:
    """Of the files in a folder."""
    if count == total:
        raise InspectorError("no file in the folder holds a model's traffic")
    if count:
        say(f"passed over {plural(count, 'file')} with no traffic")


def exit_status(failed: bool, *sessions: Session) -> int:
    """1 for a failure. Without one, 2 if anything went unchecked, since that is no success."""
    if failed:
        return 1
    return 2 if any(session.problems for session in sessions) else 0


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
