"""The commands that judge saved traffic: check, audit, diff and rules."""

import sys

import click

from inspector.cli import options


@click.command()
@options.files
@click.option("--format", "format_", type=options.formats("text", "json", "junit"), default="text")
@click.option(
    "--target",
    type=options.TARGET,
    metavar="PROVIDER|all",
    help="Also check the translation to this provider or dialect.",
)
@options.limits
def check(files: tuple[str, ...], format_: str, target: str | None, limits: str | None) -> None:
    """Say what is wrong in saved traffic.

    The exit status is 0 if no error is found, 1 if one is, and 2 if a file is unusable.

    \b
    Examples:
      inspector check run.session
      inspector check --format junit cassettes/*.yaml > report.xml
      inspector check --target all --limits conservative request.json
    """
    from inspector.cli import findings, output
    from inspector.formats.loading import load_profile
    from inspector.model.errors import InspectorError

    profile, status = load_profile(limits), 0
    reports, unreadable = [], {}
    for file in files:
        try:
            session = output.load([file], profile)
        except InspectorError as problem:
            output.complain(str(problem))
            unreadable[file], status = str(problem), 2
            continue
        found = findings.located(session, target)
        failed = any(each.finding.severity == "error" for each in found)
        status = max(status, output.exit_status(failed, session))
        if session.problems:
            unreadable[file] = "; ".join(session.problems[:10])
        if format_ == "json":
            click.echo(findings.as_json(file, found, session.problems))
        elif format_ == "junit":
            reports.append(
                (file, [turn.number for turn in session.turns], [each.finding for each in found])
            )
        else:
            for each in found:
                click.echo("\n".join(findings.as_text(file, each)))
            added = sum(each.finding.target is not None for each in found)
            output.say(
                f"{file}: {output.tally(session)}"
                + (f"; {added} more in translation" if target else "")
            )
    if format_ == "junit":
        click.echo(findings.as_junit(reports, unreadable))
    sys.exit(status)


@click.command()
@options.files
@click.option(
    "--target",
    type=options.TARGET,
    default="all",
    metavar="PROVIDER|all",
    help="A provider or dialect. All by default.",
)
@click.option(
    "--format", "format_", type=options.formats("text", "markdown", "json"), default="text"
)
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
    from inspector.analysis.portability import audit as audits
    from inspector.cli import output, portability
    from inspector.formats.loading import load_profile
    from inspector.model.text import safe_json

    if fix and target == "all":
        raise click.UsageError("--fix needs one --target")
    session = output.load(files, load_profile(limits))
    dialects = audits.targets(target, session)
    if fix:
        sys.exit(output.exit_status(portability.print_fixed(session, dialects[0], strict), session))
    results = [audits.audit(session, dialect) for dialect in dialects]
    if format_ == "json":
        click.echo(
            safe_json({"file": ", ".join(files), "targets": [*map(portability.as_json, results)]})
        )
    else:
        show = portability.as_markdown if format_ == "markdown" else portability.as_text
        click.echo("\n".join(line for result in results for line in show(result)), nl=False)
    failed = any(finding.severity == "error" for result in results for finding in result.findings)
    sys.exit(output.exit_status(failed, session))


@click.command()
@click.argument("first", type=options.FILE, metavar="A")
@click.argument("second", type=options.FILE, metavar="B")
@click.option("--format", "format_", type=options.formats("text", "json"), default="text")
def diff(first: str, second: str, format_: str) -> None:
    """Say where two runs of one loop part, whatever their dialects and ids.

    Tools, calls, arguments and results are compared, turn by turn. The exit status is 0 if they
    are the same, 1 if they differ, and 2 if a file is unusable.

    \b
    Example:
      inspector diff on-openai.session on-gemini.session
    """
    from inspector.analysis.compare import differences
    from inspector.cli import output
    from inspector.model.secrets import mask
    from inspector.model.text import safe_json

    sessions = output.load([first]), output.load([second])
    found = list(differences(*sessions))
    if format_ == "json":
        click.echo(mask(safe_json({"differences": [each._asdict() for each in found]})))
    for each in found if format_ == "text" else ():
        what = "in one run only" if each.kind == "turn" else f"{each.kind} {each.subject}"
        turns = "/".join(map(str, dict.fromkeys(filter(None, each.turns))))
        click.echo(output.styled(f"turn {turns}: {what}".rstrip(), bold=True))
        click.echo(
            output.styled(f"- {each.left}", "red")
            + "\n"
            + output.styled(f"+ {each.right}", "green")
        )
    if not (status := output.exit_status(bool(found), *sessions)):
        output.say("the runs have the same tools, calls, arguments and results")
    sys.exit(status)


def _rule_ids(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from inspector.analysis.rules import RULES

    return [rule for rule in RULES if rule.startswith(typed)]


@click.command()
@click.argument("rule", required=False, metavar="[ID]", shell_complete=_rule_ids)
@click.option("--limits", metavar="NAME|FILE", help="List the limits of this profile instead.")
@click.option("--format", "format_", type=options.formats("text", "markdown"), default="text")
def rules(rule: str | None, limits: str | None, format_: str) -> None:
    """List the rules, or explain one with examples.

    \b
    Examples:
      inspector rules
      inspector rules orphan-result
      inspector rules --limits conservative
    """
    from inspector.cli import manual
    from inspector.formats.loading import load_profile

    if format_ == "markdown":
        lines = manual.page()
    elif rule:
        lines = manual.explanation(rule)
    else:
        lines = manual.limit_list(load_profile(limits)) if limits else manual.rule_list()
    click.echo("\n".join(lines))
