"""The commands that open the app or a port: demo, record, replay and open."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from inspector.cli import options

_Command = TypeVar("_Command", bound=Callable[..., Any])
_ENDS_AT_COMMAND = {"allow_interspersed_args": False}
_SERVING = (
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help="8787 by default; any free one with a COMMAND.",
    ),
    click.option(
        "--upstream",
        multiple=True,
        metavar="[ROUTE=]URL",
        help=(
            "Send every route to this origin, or one route (openai, anthropic, gemini, azure, "
            "vertex) to this base URL. Repeatable."
        ),
    ),
    click.option(
        "-o",
        "--output",
        type=click.Path(),
        metavar="FILE",
        help="The new session file. By default it goes in your data folder.",
    ),
    click.option("--headless", is_flag=True, help="No app: the COMMAND keeps the terminal."),
    click.option(
        "--via",
        type=click.Choice(["auto", "proxy", "base-url", "both"]),
        default="auto",
        help=(
            "How the client is pointed here. By default as its proxy, with a base URL only where "
            "that cannot change a request's destination."
        ),
    ),
    click.option(
        "--decrypt",
        multiple=True,
        metavar="HOST[:PORT]",
        help="Also decrypt this host. Repeatable; * is a wildcard.",
    ),
    click.option(
        "--listen",
        metavar="ADDRESS",
        default="127.0.0.1",
        help="Beyond loopback, clients must give a token: INSPECTOR_TOKEN, or a random one.",
    ),
    click.option(
        "--allow-origin",
        multiple=True,
        metavar="ORIGIN",
        help="Accept requests from this web origin or for this host name.",
    ),
    options.limits,
)


def _serving(command: _Command) -> _Command:
    for option in reversed(_SERVING):
        command = option(command)
    return command


@click.command()
@click.option(
    "-o", "--output", type=click.Path(), metavar="FILE", help="Keep the session in this file."
)
@click.option("--headless", is_flag=True, help="No app: print the loop and its findings.")
def demo(output: str | None, headless: bool) -> None:
    """Watch a scripted loop with faults go through the real recorder.

    It needs no key and no network.

    \b
    Examples:
      inspector demo
      inspector demo --headless -o demo.session
    """
    from inspector.cli.serving import Serving, run_demo

    sys.exit(run_demo(Serving(output=output, headless=headless)))


@click.command(context_settings=_ENDS_AT_COMMAND)
@_serving
@click.option(
    "--break",
    "breakpoints",
    multiple=True,
    metavar="WHEN",
    help="Hold traffic in the app: error, always or tool:NAME. Repeatable.",
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
def record(**chosen: Any) -> None:
    """Record the traffic of a COMMAND, or of any client that you point here.

    Headless, with a COMMAND, it ends when that does, with its exit status.

    \b
    Examples:
      inspector record -- python agent.py
      inspector record --headless -- claude        then `inspector open` elsewhere
      inspector record --upstream openai=http://localhost:11434/v1
    """
    from inspector.cli.serving import Serving, serve
    from inspector.cli.terminal import exit_as_command_did

    exit_as_command_did(serve(Serving(**chosen)))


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
    help=(
        "What may differ from the recording: dates (the default), system, results, tools, "
        "settings, history, faults, repeats, unplayed, or none."
    ),
)
@click.option("--live", is_flag=True, help="From the first mismatch, go on upstream and record.")
@click.option(
    "--until",
    type=click.IntRange(0),
    metavar="N",
    help="Replay up to turn N, then go on as --live does.",
)
@_serving
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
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
        raise click.UsageError(
            f"cannot tolerate {unknown.pop()!r}; choose from {', '.join(TOLERANCES)}"
        )
    live, single_run = live or until is not None, bool(chosen["command"])
    settings = ReplaySettings(file, pace == "recorded", kinds, live, until, single_run)
    exit_as_command_did(serve_replay(Serving(**chosen), settings))


@click.command("open")
@click.argument("files", nargs=-1, type=options.FILE, metavar="[FILE...]")
@click.option("--compare", is_flag=True, help="Put two or three runs of one loop side by side.")
@options.limits
def open_(files: tuple[str, ...], compare: bool, limits: str | None) -> None:
    """Open saved traffic in the app, or follow a recording that is under way.

    With no FILE it lists your sessions and the samples.

    \b
    Examples:
      inspector open
      inspector open capture.har
      inspector open --compare on-openai.session on-gemini.session
    """
    from inspector.cli.opening import open_files

    if compare and len(files) not in (2, 3):
        raise click.UsageError("--compare takes two or three files")
    open_files(files, compare, limits)
