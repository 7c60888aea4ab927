"""`inspector replay`."""

import re
from typing import Any

import click

from inspector.cli import options
lazy from inspector.cli.serving import Serving, serve_replay
lazy from inspector.cli.terminal import exit_as_command_did
lazy from inspector.proxy.messages import TOLERANCES, VOLATILE, Injection, ReplaySettings


def _patterns(_context: object, _option: object, patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as problem:
            raise click.BadParameter(f"{pattern!r} is not valid: {problem.msg}") from None
    return patterns


@click.command()
@click.argument("file", type=options.FILE)
@click.option(
    "--pace",
    type=click.Choice(["instant", "recorded"]),
    default="instant",
    help="How fast replies come.",
)
@click.option(
    "--tolerate",
    default="",
    metavar="KINDS",
    help="What else may differ from the recording: system, results, tools, settings, history, "
    "faults, repeats, unplayed. `none` drops the defaults: dates, ids, folders, clients.",
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="REGEX",
    callback=_patterns,
    help="Do not compare text that matches. May be repeated.",
)
@click.option(
    "--by-position",
    is_flag=True,
    help="Serve the next turn of the conversation whatever the request says, and report how it "
    "differs.",
)
@click.option("--live", is_flag=True, help="From the first mismatch, go on upstream and record.")
@click.option(
    "--until",
    type=click.IntRange(0),
    metavar="N",
    help="Replay up to turn N, then go on as --live does.",
)
@click.option(
    "--inject",
    multiple=True,
    metavar="KIND@TURN",
    help="Serve a fault once, and say what the agent does: an HTTP status, overloaded, cut, stall, "
    "bad-json, truncated, wrong-type, unknown-tool, duplicate-ids or refusal. May be repeated. "
    "`each` tries them all, and prints a table.",
)
@click.option(
    "--patience",
    type=click.FloatRange(0, min_open=True),
    default=30.0,
    metavar="SECONDS",
    help="How long after an injected fault a silent agent counts as hung. 30 by default.",
)
@options.serving
@options.command
def replay(
    file: str,
    pace: str,
    tolerate: str,
    ignore: tuple[str, ...],
    by_position: bool,
    live: bool,
    until: int | None,
    inject: tuple[str, ...],
    patience: float,
    **chosen: Any,
) -> None:
    """Serve a recording as the provider, so that the agent reruns offline.

    Nothing is sent upstream without --live or --until. Headless, the exit status is the
    COMMAND's, or 1 unless it asked for each recorded turn, as often as recorded, and no other.
    Dates, generated ids, home and working folders, and coding agents' own fields may differ.

    \b
    Examples:
      inspector replay bug.trace.json -- python agent.py
      inspector replay run.session --ignore 'ticket-\\d+' -- pytest
      inspector replay run.session --until 6 -- python agent.py
      inspector replay run.session --inject 429@2 -- python agent.py
    """
    named = tolerate.lower().replace(",", " ").split()
    kinds = (
        tuple(kind for kind in named if kind != "none") if "none" in named else (*VOLATILE, *named)
    )
    if unknown := set(kinds) - set(TOLERANCES):
        choices = ", ".join(TOLERANCES)
        raise click.UsageError(f"cannot tolerate {unknown.pop()!r}; choose from {choices}")
    # An agent may rightly start again, or fall back to another model.
    kinds += ("repeats", "settings") if inject else ()
    live = live or until is not None
    paced, is_single = pace == "recorded", bool(chosen["command"])
    settings = ReplaySettings(file, paced, kinds, live, until, is_single, ignore, by_position)
    settings.injections, settings.patience = tuple(map(Injection.parse, inject)), patience
    exit_as_command_did(serve_replay(Serving(**chosen), settings))
