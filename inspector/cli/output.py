"""Everything that the commands print. Data goes to stdout, and messages to stderr."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache

import click

from inspector.model.errors import InspectorError
from inspector.model.figures import plural
from inspector.model.finding import SEVERITIES, Finding
from inspector.model.provenance import labels_of
from inspector.privacy.display import visible
from inspector.rules.session import Session

COLOURS = {"error": "red", "warning": "yellow", "note": "blue"}


@cache
def _template(colour: str | None, bold: bool, dim: bool) -> str:
    return click.style("{}", colour, bold=bold or None, dim=dim or None)


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """Recorded text is made visible here, so that no escape in it reaches the terminal."""
    if os.environ.get("NO_COLOR"):
        return visible(text)
    return _template(colour, bold, dim).format(visible(text))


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


def caused(rejections: int) -> str:
    return f"the errors caused {plural(rejections, 'rejection')}"


def summary(
    turns: int, found: Sequence[Finding], remarks: Sequence[str], *, is_partial: bool
) -> str:
    """A provider's error that only confirms another finding is not counted."""
    counts = Counter(each.severity for each in found if each.follows_from is None)
    counted = (plural(counts[kind], kind) for kind in SEVERITIES if counts[kind] or kind == "error")
    partly = " in what could be checked" if is_partial else ""
    said = [f"{plural(turns, 'turn')}, {', '.join(counted)}{partly}"]
    if rejected := len(found) - counts.total():
        said.append(caused(rejected))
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
