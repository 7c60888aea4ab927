"""`inspector diff`."""

import sys

import click

from inspector.cli import options
lazy from inspector.cli import output, reading
lazy from inspector.privacy.display import safe_json
lazy from inspector.privacy.secrets import mask
lazy from inspector.translation.diff import differences


@click.command()
@click.argument("first", type=options.FILE, metavar="A")
@click.argument("second", type=options.FILE, metavar="B")
@options.format_("text", "json")
def diff(first: str, second: str, format_: str) -> None:
    """Say where two runs of one loop part, whatever their dialects and ids.

    Tools, calls, arguments and results are compared, conversation by conversation. The exit status
    is 0 if they are the same, 1 if they differ, and 2 if a file is unusable.

    \b
    Example:
      inspector diff on-openai.session on-gemini.session
    """
    sessions = reading.load([first]), reading.load([second])
    found = list(differences(*sessions))
    if format_ == "json":
        click.echo(mask(safe_json({"differences": [each._asdict() for each in found]})))
    else:
        for each in found:
            what = "in one run only" if each.kind == "turn" else f"{each.kind} {each.subject}"
            turns = "/".join(map(str, dict.fromkeys(filter(None, each.turns))))
            click.echo(output.styled(f"turn {turns}: {what}".rstrip(), bold=True))
            click.echo(output.styled(f"- {each.left}", "red"))
            click.echo(output.styled(f"+ {each.right}", "green"))
    if not (status := output.exit_status(bool(found), *sessions)):
        output.say("the runs have the same tools, calls, arguments and results")
    sys.exit(status)
