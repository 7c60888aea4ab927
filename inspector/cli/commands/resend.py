"""`inspector resend`."""

import os
import sys
from pathlib import Path

import click

from inspector.cli import options
lazy from inspector.cli import findings, output, reading
lazy from inspector.cli.mended import tell_of_changes
lazy from inspector.dialects import named
lazy from inspector.importers.loading import load_profile
lazy from inspector.mending.fixing import fix, with_body
lazy from inspector.privacy.display import escape_unsafe
lazy from inspector.privacy.masking import MaskedText
lazy from inspector.privacy.secrets import PLACEHOLDER
lazy from inspector.proxy.resend import Draft, send
lazy from inspector.rules.session import Session
lazy from inspector.storage.writer import save_session
lazy from inspector.translation.diff import reply_lines


@click.command()
@click.argument("file", type=options.FILE)
@click.option("--turn", "number", type=int, required=True, metavar="N", help="The turn to send.")
@options.dialect
@options.model
@click.option("--mended", is_flag=True, help="Mend the request first, as `fix` does.")
@click.option("--edit", is_flag=True, help="Edit the request in $EDITOR first.")
@click.option(
    "--upstream", metavar="URL", help="Send it, and the key, here instead of to the provider."
)
@click.option(
    "--dry-run", is_flag=True, help="Print the request and its findings, and send nothing."
)
@options.output("destination", metavar="PATH", help="Save the exchange as a new session.")
@options.limits
def resend(
    file: str,
    number: int,
    dialect: str | None,
    model: str | None,
    mended: bool,
    edit: bool,
    upstream: str | None,
    dry_run: bool,
    destination: str | None,
    limits: str | None,
) -> None:
    """Send a turn again, edited or translated, and compare the replies.

    The key comes from the provider's usual variable, such as OPENAI_API_KEY, or from your AWS
    credentials. The exit status is 1 if the new turn has an error.

    \b
    Examples:
      inspector resend run.session --turn 7 --mended
      inspector resend run.session --turn 7 --edit
      inspector resend run.session --turn 7 --as anthropic --model claude-sonnet-5
    """
    profile = load_profile(limits)
    session = reading.load([file], profile)
    recorded = session.turn(number)
    if destination and os.path.lexists(destination):
        raise click.UsageError(f"{destination} already exists, and is never overwritten")
    turn = recorded
    if mended and recorded.request.raw:
        result = fix(session, recorded)
        tell_of_changes(result.changes)
        turn = with_body(session, recorded, result.body)
    draft = Draft.of(turn, named(dialect) if dialect else None, model)
    masked = MaskedText(draft.text)
    if edit:
        draft.text = masked.restore(click.edit(masked.text, extension=".json") or masked.text)
    before = draft.checked(profile)
    for found in findings.entries(before, None, "text", notes=False):
        if found.finding.severity != "note":
            # A request alone lacks the earlier replies, from which the best patches are made.
            unpatched = found._replace(patch_lines=())
            click.echo("\n".join(findings.as_text("request", unpatched)), err=True)
    if PLACEHOLDER.search(draft.text):
        advice = "the request holds [redacted:…] placeholders; --edit lets you fill them in"
        output.complain(advice, "yellow")
    if dry_run:
        click.echo(escape_unsafe(MaskedText(draft.text).text))
        sys.exit(before.counts["error"] > 0)
    if before.counts["error"] and sys.stdin and sys.stdin.isatty():
        click.confirm("Send it anyway?", abort=True, err=True)
    exchange = send(draft, upstream)
    after = Session.of([exchange], profile)
    if destination:
        save_session([exchange], Path(destination))
    for title, lines in (
        (f"recorded, turn {number}", reply_lines(recorded, session)),
        (f"resent to {exchange.url}", reply_lines(after.turns[0], after)),
    ):
        click.echo(output.styled(title, bold=True))
        click.echo("\n".join(output.styled(f"  {line}") for line in lines))
    sys.exit(after.counts["error"] > 0)
