"""`inspector fix`."""

import sys

import click

from inspector.cli import options
lazy from inspector.analysis.turn import Turn
lazy from inspector.cli import mended
lazy from inspector.cli.reading import load
lazy from inspector.importers.loading import load_profile
lazy from inspector.mending import transcripts
lazy from inspector.rules.session import Session


def _chosen(session: Session, number: int | None) -> Turn:
    if number is not None:
        return session.turn(number)
    errors = (
        f for f in session.ordered_findings() if f.severity == "error" and f.side == "request"
    )
    refused = [turn.number for turn in session.turns if turn.reply.error and not turn.outer]
    last = max([f.last_turn for f in errors] or refused, default=session.turns[-1].number)
    return session.turn(last)


@click.command()
@click.argument("file", type=options.FILE)
@click.option(
    "--turn",
    "number",
    type=click.IntRange(1),
    metavar="N",
    help="By default, the last request with an error.",
)
@options.output(help="A new file. For a Claude Code or Codex transcript: a copy to resume.")
@options.limits
def fix(file: str, number: int | None, output: str | None, limits: str | None) -> None:
    """Print a request, mended, and say what was changed.

    FILE is never changed. The exit status is 0 if no error is left in the request, and 1 if one is.

    \b
    Examples:
      inspector fix run.session > request.json
      inspector fix ~/.claude/projects/shop/1f0c.jsonl -o mended.jsonl
    """
    profile = load_profile(limits)
    session = load([file], profile)
    if output and number is None and (writer := transcripts.resumable(file, session)):
        sys.exit(mended.write_transcript(file, writer, profile, output))
    sys.exit(mended.write_request(session, _chosen(session, number), output))
