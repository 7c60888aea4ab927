"""`inspector record`."""

from typing import Any

import click

from inspector.cli import options
lazy from inspector.cli.serving import Serving, serve
lazy from inspector.cli.terminal import exit_as_command_did


@click.command(context_settings={"allow_interspersed_args": False})
@options.serving
@click.option(
    "--break",
    "breakpoints",
    multiple=True,
    metavar="WHEN",
    help="Hold traffic in the app: error, always or tool:NAME. Repeatable.",
)
@click.option(
    "--repair", is_flag=True, help="Mend requests on their way. The session keeps the originals."
)
@options.command
def record(**chosen: Any) -> None:
    """Record the traffic of a COMMAND, or of any client that you point here.

    Headless, with a COMMAND, it ends when that does, with its exit status.

    \b
    Examples:
      inspector record -- python agent.py
      inspector record --headless -- claude        then `inspector open` elsewhere
      inspector record --upstream openai=http://localhost:11434/v1
    """
    exit_as_command_did(serve(Serving(**chosen)))
