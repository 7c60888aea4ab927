"""`inspector open`."""

import click

from inspector.cli import options
lazy from inspector.cli.opening import open_files


@click.command("open")
@click.argument("files", nargs=-1, type=options.FILE, metavar="[FILE...]")
@click.option("--compare", is_flag=True, help="Put two or three runs of one loop side by side.")
@options.limits
def open_(files: tuple[str, ...], compare: bool, limits: str | None) -> None:
    """Open saved traffic in the app, or follow a recording that is under way.

    With no FILE it lists your sessions, your coding agents' recent transcripts and the samples.
    With a folder it lists the files in that. Text that you paste into the app opens too.

    \b
    Examples:
      inspector open
      inspector open capture.har
      inspector open --compare on-openai.session on-gemini.session
    """
    if compare and len(files) not in (2, 3):
        raise click.UsageError("--compare takes two or three files")
    open_files(files, compare, limits)
