"""`inspector stats`."""

import sys

import click

from inspector.cli import options
lazy from inspector.analysis.statistics import Statistics
lazy from inspector.cli import output, reading, totals
lazy from inspector.importers.folders import each_once, listed
lazy from inspector.importers.loading import shared_profile
lazy from inspector.importers.tallying import tallies


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.FILE, metavar="FILE|DIR...")
@options.format_("text", "json", "csv")
@options.limits
@click.option("--findings", is_flag=True, help="Run the rules on over 20 MB of transcripts too.")
def stats(files: tuple[str, ...], format_: str, limits: str | None, findings: bool) -> None:
    """Add up tokens, cost, time and failed tools.

    By model, tool, rule and day. CSV has a row for each turn. The exit status is 2 if part of a
    file could not be read, and else 0.

    \b
    Examples:
      inspector stats run.session
      inspector stats ~/.claude/projects ~/.codex/sessions
      inspector stats recordings/ --format csv > turns.csv
    """
    shared_profile(limits)  # A bad one is refused once, and not for each file.
    found = each_once(listed(files))
    statistics, seen = Statistics(), set[int]()
    table = totals.CsvTable(sys.stdout) if format_ == "csv" else None
    problems, passed_over = list[str](), 0
    with reading.progress_bar() as progress:
        for done, tally in enumerate(tallies(found, limits, check_all=findings)):
            if tally.has_no_traffic and found[done].is_in_folder:
                passed_over += 1
                continue
            problems += tally.problems
            for turn in tally.turns:
                # A resumed session's file repeats the replies of the one before it.
                if turn.key:
                    if (digest := hash(turn.key)) in seen:
                        continue
                    seen.add(digest)
                statistics.add(turn)
                if table:
                    table.add(tally.file, turn)
            if progress:
                progress((done + 1) / len(found))
    for problem in problems:
        output.complain(problem, "yellow")
    output.tell_of_passed_over(passed_over, len(found))
    if statistics.totals().turns or not problems:
        if format_ == "json":
            click.echo(totals.as_json(statistics, problems))
        elif format_ == "text":
            click.echo("\n".join(totals.as_text(statistics)))
    sys.exit(2 if problems else 0)
