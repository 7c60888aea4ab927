"""The commands that send traffic somewhere: export and resend."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from inspector.cli import options


@click.command()
@options.files
@click.option(
    "-o",
    "--output",
    "destination",
    type=options.FILE,
    metavar="FILE|DIR/",
    help="Standard output by default. DIR/ gets a file for each input.",
)
@click.option(
    "--format",
    "format_",
    type=options.formats("trace", "markdown", "har", "curl", "otlp"),
    help="By default the one that -o ends with, else trace.",
)
@options.dialect
@options.model
@click.option("--turns", metavar="3-5", help="Only these turns, such as 3-5 or 2,7-.")
@click.option("--minimize", is_flag=True, help="Shrink to what still gives the first error.")
@click.option("--finding", metavar="RULE[@TURN]", help="Minimize to this finding instead.")
@click.option("--anonymize", is_flag=True, help="Replace prompts, values, results and media.")
@click.option(
    "--redact", multiple=True, metavar="REGEX", help="Also remove what matches. Repeatable."
)
@click.option("--send", metavar="URL", help="Post the spans to this OTLP/HTTP collector.")
@options.limits
def export(
    files: tuple[str, ...],
    destination: str | None,
    format_: str | None,
    send: str | None,
    limits: str | None,
    **chosen: Any,
) -> None:
    """Write a trace, a bug report, a HAR, a curl script or OTLP spans.

    Credentials, secrets and account data are always removed. Prompts, arguments and results
    remain, unless you add --anonymize.

    \b
    Examples:
      inspector export run.session -o run.trace.json
      inspector export run.session --minimize --anonymize --format markdown
      inspector export run.session --turns 3 --as gemini --format curl
    """
    from inspector.cli import output
    from inspector.formats.destination import write_export
    from inspector.formats.exporters import EXPORTERS, format_for
    from inspector.formats.loading import load_profile
    from inspector.formats.sharing import Options
    from inspector.model.errors import InspectorError

    if send and (destination or format_ not in (None, "otlp")):
        raise click.UsageError("--send posts OTLP, and goes with neither -o nor another --format")
    exporter = EXPORTERS["otlp" if send else format_ or format_for(destination or "")]
    profile, failed = load_profile(limits), False
    for names, path in _jobs(files, destination, exporter.suffix):
        try:
            shared = exporter.prepare(output.read(names)[0], Options(**chosen), profile)
            if send:
                from inspector.proxy.resend import send_spans

                shared.remarks.append(f"sent to {send_spans(exporter.write(shared), send)}")
            elif path:
                write_export(path, exporter.write(shared), map(Path, files))
            else:
                sys.stdout.writelines(exporter.write(shared))
                sys.stdout.flush()
            for remark in shared.remarks:
                output.say(f"{path}: {remark}" if path else remark)
        except InspectorError as problem:
            output.complain(str(problem))
            failed = True
    sys.exit(2 if failed else 0)


def _jobs(
    files: tuple[str, ...], destination: str | None, suffix: str
) -> list[tuple[tuple[str, ...], Path | None]]:
    """Into a folder, each input is exported alone. Otherwise they become one session."""
    if destination in (None, "-") or not destination:
        return [(files, None)]
    if not (destination.endswith(("/", os.sep)) or Path(destination).is_dir()):
        return [(files, Path(destination))]
    jobs: dict[Path, str] = {}
    for file in files:
        stem = Path(Path(file).name.removesuffix(".gz")).stem.removesuffix(".trace")
        path = Path(destination, ("stdin" if file == "-" else stem) + suffix)
        if jobs.setdefault(path, file) != file:
            raise click.UsageError(f"{jobs[path]} and {file} would both be written to {path}")
    return [((file,), path) for path, file in jobs.items()]


@click.command()
@click.argument("file", type=options.FILE)
@click.option("--turn", "number", type=int, required=True, metavar="N", help="The turn to send.")
@options.dialect
@options.model
@click.option("--edit", is_flag=True, help="Edit the request in $EDITOR first.")
@click.option(
    "--upstream", metavar="URL", help="Send it, and the key, here instead of to the provider."
)
@click.option(
    "--dry-run", is_flag=True, help="Print the request and its findings, and send nothing."
)
@click.option(
    "-o",
    "--output",
    "destination",
    type=click.Path(path_type=Path),
    help="Save the exchange as a new session.",
)
@options.limits
def resend(
    file: str,
    number: int,
    dialect: str | None,
    model: str | None,
    edit: bool,
    upstream: str | None,
    dry_run: bool,
    destination: Path | None,
    limits: str | None,
) -> None:
    """Send a turn again, edited or translated, and compare the replies.

    The key comes from OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY. The exit status is 1
    if the new turn has an error.

    \b
    Examples:
      inspector resend run.session --turn 7 --edit
      inspector resend run.session --turn 7 --as anthropic --model claude-sonnet-5
    """
    from inspector.analysis.compare import reply_lines
    from inspector.analysis.session import Session
    from inspector.cli import findings, output
    from inspector.dialects import named
    from inspector.formats.loading import load_profile
    from inspector.formats.masking import MaskedText
    from inspector.model.secrets import PLACEHOLDER
    from inspector.model.text import escape_unsafe
    from inspector.proxy.resend import Draft, send
    from inspector.storage.writer import save_session

    profile = load_profile(limits)
    recorded = output.load([file], profile).turn(number)
    if destination and os.path.lexists(destination):
        raise click.UsageError(f"{destination} already exists, and is never overwritten")
    draft = Draft.of(recorded, named(dialect) if dialect else None, model)
    masked = MaskedText(draft.text)
    if edit:
        draft.text = masked.restore(click.edit(masked.text, extension=".json") or masked.text)
    before = draft.checked(profile)
    for mark in before.marks:
        if mark.finding.severity != "note":
            click.echo(
                "\n".join(findings.as_text("request", findings.Located(mark.finding, before))),
                err=True,
            )
    if PLACEHOLDER.search(draft.text):
        output.complain(
            "the request holds [redacted:…] placeholders; --edit lets you fill them in", "yellow"
        )
    if dry_run:
        click.echo(escape_unsafe(MaskedText(draft.text).text))
        sys.exit(before.count("error") > 0)
    if before.count("error") and sys.stdin.isatty():
        click.confirm("Send it anyway?", abort=True, err=True)
    exchange = send(draft, upstream)
    [turn] = Session.of([exchange], profile).turns
    if destination:
        save_session([exchange], destination)
    for title, each in (
        (f"recorded, turn {number}", recorded),
        (f"resent to {exchange.url}", turn),
    ):
        click.echo(output.styled(title, bold=True))
        click.echo("\n".join(output.styled(f"  {line}") for line in reply_lines(each)))
    sys.exit(turn.count("error") > 0)
