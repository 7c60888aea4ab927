"""`inspector audit`."""

import sys

import click

from inspector.cli import options
lazy from inspector.cli import audits, output, reading
lazy from inspector.importers.loading import load_profile
lazy from inspector.privacy.display import safe_json
lazy from inspector.translation.audit import audit as audit_for
lazy from inspector.translation.audit import targets


@click.command()
@options.files
@options.target(default="all", help="A provider or dialect. All by default.")
@options.format_("text", "markdown", "json")
@click.option(
    "--fix", is_flag=True, help="Print the tools, rewritten so that the target accepts them."
)
@click.option(
    "--strict/--no-strict",
    default=None,
    help="With --fix: make the tools strict, or not. By default they are on OpenAI.",
)
@options.limits
def audit(
    files: tuple[str, ...],
    target: str,
    format_: str,
    fix: bool,
    strict: bool | None,
    limits: str | None,
) -> None:
    """Say whether a loop or its tools would work on other providers.

    FILE is a session, a request body, a list of tools in any dialect, or an MCP tools/list
    result. The exit status is 1 if a target would reject it.

    \b
    Examples:
      inspector audit tools.json
      inspector audit run.session --target gemini --format markdown
      inspector audit tools.json --fix --target openai > fixed.json
    """
    if fix and target == "all":
        raise click.UsageError("--fix needs one --target")
    session = reading.load(files, load_profile(limits))
    dialects = targets(target, session)
    if fix:
        sys.exit(output.exit_status(audits.print_fixed(session, dialects[0], strict), session))
    results = [audit_for(session, dialect) for dialect in dialects]
    if format_ == "json":
        reports = [audits.as_json(result) for result in results]
        click.echo(safe_json({"file": ", ".join(files), "targets": reports}))
    else:
        show = audits.as_markdown if format_ == "markdown" else audits.as_text
        click.echo("\n".join(line for result in results for line in show(result)), nl=False)
    failed = any(finding.severity == "error" for result in results for finding in result.findings)
    sys.exit(output.exit_status(failed, session))
