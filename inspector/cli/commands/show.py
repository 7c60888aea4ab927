"""`inspector show`."""

import sys

import click

from inspector.cli import options
lazy from inspector.cli import output, reading, turns
lazy from inspector.exporters.sharing import redacted
lazy from inspector.importers.loading import load_exchanges, load_profile
lazy from inspector.privacy.display import safe_json


@click.command()
@click.argument("file", type=options.FILE)
@click.option("--turn", "number", type=click.IntRange(1), metavar="N", help="Print this turn.")
@options.format_("text", "json")
@click.option("--full", is_flag=True, help="With --turn: the whole history, and no text cut short.")
@options.limits
def show(file: str, number: int | None, format_: str, full: bool, limits: str | None) -> None:
    """List the turns, or print one.

    It is short and redacted, for a pipe or a coding assistant. A turn has what is new in its
    request, its reply, the results of its calls and its findings.

    \b
    Examples:
      inspector show run.session
      inspector show run.session --turn 7
      inspector show run.session --format json | jq '.turns[].tools'
    """
    if full and number is None:
        raise click.UsageError("--full goes with --turn N")
    profile = load_profile(limits)
    with reading.progress_bar() as progress:
        exchanges, problems = load_exchanges([file], progress)
        session = redacted(exchanges, profile)
        del exchanges
    for problem in (*problems, *session.problems):
        output.complain(problem, "yellow")
    if number is None:
        listed = turns.listing(session)
        lines = [turns.listing_json(listed)] if format_ == "json" else turns.listing_text(listed)
    else:
        shown = turns.detail(session, session.turn(number), full=full)
        lines = [safe_json(shown)] if format_ == "json" else turns.detail_text(shown)
    click.echo("\n".join(lines))
    sys.exit(2 if problems or session.problems else 0)
