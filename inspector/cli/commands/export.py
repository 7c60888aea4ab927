"""`inspector export`."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from inspector.cli import options
lazy from inspector.cli import output, reading
lazy from inspector.exporters import EXPORTERS, format_for
lazy from inspector.exporters.destination import write_export
lazy from inspector.exporters.sharing import Options
lazy from inspector.importers.folders import expanded
lazy from inspector.importers.loading import load_profile
lazy from inspector.model.errors import InspectorError, NoTrafficError
lazy from inspector.proxy.resend import send_spans


@click.command()
@options.files
@options.output(
    "destination",
    type=options.FILE,
    metavar="FILE|DIR/",
    help="Standard output by default. DIR/ gets a file for each input.",
)
@click.option(
    "--format",
    "format_",
    type=click.Choice(["trace", "markdown", "har", "curl", "otlp"], case_sensitive=False),
    help="By default the one that -o ends with, else trace.",
)
@options.dialect
@options.model
@click.option("--turns", metavar="3-5", help="Only these turns, such as 3-5 or 2,7-.")
@click.option("--minimize", is_flag=True, help="Shrink to the first lasting error.")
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
    if send and (destination or format_ not in (None, "otlp")):
        raise click.UsageError("--send posts OTLP, and goes with neither -o nor another --format")
    exporter = EXPORTERS["otlp" if send else format_ or format_for(destination or "")]
    profile = load_profile(limits)
    failed = False
    inputs = [each.name for each in expanded(files)]
    jobs, passed_over = _jobs(files, inputs, destination, exporter.suffix), 0
    for names, path in jobs:
        try:
            shared = exporter.prepare(reading.read(names), Options(**chosen), profile)
            if send:
                shared.remarks.append(f"sent to {send_spans(exporter.write(shared), send)}")
            elif path:
                write_export(path, exporter.write(shared), map(Path, inputs))
            else:
                sys.stdout.writelines(exporter.write(shared))
                sys.stdout.flush()
            for remark in shared.remarks:
                output.say(f"{path}: {remark}" if path else remark)
        except InspectorError as problem:
            if names[0] not in files and isinstance(problem, NoTrafficError):
                passed_over += 1
                continue
            output.complain(str(problem))
            failed = True
    output.tell_of_passed_over(passed_over, len(jobs))
    sys.exit(2 if failed else 0)


def _jobs(
    files: tuple[str, ...], inputs: Iterable[str], destination: str | None, suffix: str
) -> list[tuple[tuple[str, ...], Path | None]]:
    """Into a folder, each input is exported alone. Otherwise they become one session."""
    if not destination or destination == "-":
        return [(files, None)]
    if not (destination.endswith(("/", os.sep)) or Path(destination).is_dir()):
        return [(files, Path(destination))]
    jobs: dict[Path, str] = {}
    for file in inputs:
        name = Path(file).name.rpartition(".db#")[2]
        stem = Path(name.removesuffix(".gz")).stem.removesuffix(".trace")
        path = Path(destination, ("stdin" if file == "-" else stem) + suffix)
        if jobs.setdefault(path, file) != file:
            raise click.UsageError(f"{jobs[path]} and {file} would both be written to {path}")
    return [((file,), path) for path, file in jobs.items()]
