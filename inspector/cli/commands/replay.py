"""`inspector replay`."""

from typing import Any

import click

from inspector.cli import options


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
    default="dates",
    metavar="KINDS",
    help="What may differ from the recording: dates (the default), system, results, tools, "
    "settings, history, faults, repeats, unplayed, or none.",
)
@click.option("--live", is_flag=True, help="From the first mismatch, go on upstream and record.")
@click.option(
    "--until",
    type=click.IntRange(0),
    metavar="N",
    help="Replay up to turn N, then go on as --live does.",
)
@options.serving
@options.command
def replay(
    file: str, pace: str, tolerate: str, live: bool, until: int | None, **chosen: Any
) -> None:
    """Serve a recording as the provider, so that the agent reruns offline.

    Nothing is sent upstream without --live or --until. Headless, the exit status is the
    COMMAND's, or 1 unless it asked for each recorded turn, as often as recorded, and no other.

    \b
    Examples:
      inspector replay bug.trace.json -- python agent.py
      inspector replay run.session --tolerate dates,results -- pytest
      inspector replay run.session --until 6 -- python agent.py
    """
    from inspector.cli.serving import Serving, serve_replay
    from inspector.cli.terminal import exit_as_command_did
    from inspector.proxy.messages import TOLERANCES, ReplaySettings

    kinds = tuple(kind for kind in tolerate.lower().replace(" ", "").split(",") if kind != "none")
    if unknown := set(kinds) - set(TOLERANCES):
        choices = ", ".join(TOLERANCES)
        raise click.UsageError(f"cannot tolerate {unknown.pop()!r}; choose from {choices}")
    live = live or until is not None
    settings = ReplaySettings(file, pace == "recorded", kinds, live, until, bool(chosen["command"]))
    exit_as_command_did(serve_replay(Serving(**chosen), settings))
