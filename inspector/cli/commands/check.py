"""`inspector check`."""

import sys
from functools import partial
from itertools import chain

import click

from inspector.cli import options
lazy from inspector.cli import output
lazy from inspector.cli.checking import Checking, check_batch, check_file
lazy from inspector.cli.junit import as_junit
lazy from inspector.importers.folders import listed
lazy from inspector.importers.loading import shared_profile
lazy from inspector.importers.workers import in_workers, is_worth_workers
lazy from inspector.model.finding import Severity
lazy from inspector.rules.own import add_rules_from


@click.command()
@options.files
@options.format_("text", "json", "junit")
@options.target(help="Also check the translation to this provider or dialect.")
@options.limits
@click.option("--notes", is_flag=True, help="In text, also list the notes, which are advice.")
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"], case_sensitive=False),
    default="error",
    help="The least severity that gives exit status 1.",
)
@click.option("--rules", multiple=True, metavar="FILE.py", help="Run your own rules too.")
def check(
    files: tuple[str, ...],
    format_: str,
    target: str | None,
    limits: str | None,
    notes: bool,
    fail_on: Severity,
    rules: tuple[str, ...],
) -> None:
    """Say what is wrong in saved traffic.

    The exit status is 0 if no error is found, 1 if one is, and 2 if a file is unusable.

    \b
    Examples:
      inspector check run.session
      inspector check --format junit cassettes/*.yaml > report.xml
      inspector check --target all --limits conservative request.json
    """
    for path in rules:
        add_rules_from(path)
    shared_profile(limits)  # A bad one is refused once, and not for each file.
    checking, found = Checking(format_, target, limits, notes, fail_on), listed(files)
    # The user's own rules may keep state, and are known only to this process.
    if is_worth_workers(found) and not rules:
        outcomes = chain.from_iterable(in_workers(partial(check_batch, checking), found))
    else:
        outcomes = chain(check_file(file, checking, is_alone=not rules) for file in found)
    status, passed_over, suites, unreadable = 0, 0, [], {}
    for outcome in outcomes:
        if outcome.is_passed_over:
            passed_over += 1
            continue
        status = max(status, outcome.status)
        for problem in outcome.problems:
            output.complain(problem, "yellow" if outcome.summary else "red")
        if outcome.problems:
            unreadable[outcome.file] = "; ".join(outcome.problems[:10])
        if outcome.suite is not None:
            suites.append(outcome.suite)
        if outcome.printed:
            click.echo(outcome.printed)
        if outcome.summary and format_ == "text":
            output.say(f"{outcome.file}: {outcome.summary}")
    output.tell_of_passed_over(passed_over, len(found))
    if format_ == "junit":
        click.echo(as_junit(suites, unreadable))
    sys.exit(status)
