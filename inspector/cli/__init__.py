"""The command line."""

import os
import sys

import click

from inspector.cli.commands.audit import audit
from inspector.cli.commands.check import check
from inspector.cli.commands.completion import completion
from inspector.cli.commands.demo import demo
from inspector.cli.commands.diff import diff
from inspector.cli.commands.export import export
from inspector.cli.commands.fix import fix
from inspector.cli.commands.open import open_
from inspector.cli.commands.record import record
from inspector.cli.commands.replay import replay
from inspector.cli.commands.resend import resend
from inspector.cli.commands.rules import rules
from inspector.cli.commands.show import show
from inspector.cli.commands.stats import stats
lazy from inspector.cli.output import complain
lazy from inspector.cli.streams import guard_streams
lazy from inspector.model.errors import InspectorError

_GROUPS = {
    "See the traffic": {
        demo: "Watch a scripted loop with faults. It needs no key.",
        record: "Record your agent's traffic, and watch it live.",
        open_: "Open a recording, transcript, HAR or log in the app.",
        show: "List the turns, or print one.",
    },
    "Find the cause": {
        check: "Say what is wrong, where, and how to fix it.",
        stats: "Add up tokens, cost, time and failed tools.",
        diff: "Say where two runs of one loop part.",
        audit: "Say whether a loop would work on other providers.",
    },
    "Fix it and report it": {
        fix: "Print a rejected request, mended.",
        resend: "Send a turn again, edited or translated.",
        replay: "Rerun your agent against a recording, with no key.",
        export: "Write a redacted trace, bug report, HAR or spans.",
    },
    "Look things up": {
        rules: "List the rules, or explain one.",
        completion: "Print the script for tab completion.",
    },
}


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """`inspector FILE` is `inspector open FILE`."""
        word = args[0]
        looks_like_file = word == "-" or os.path.lexists(word) or "." in word or os.sep in word
        if word not in self.commands and looks_like_file and not ctx.resilient_parsing:
            args = ["open", *args]
        return super().resolve_command(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:10}", said) for each, said in group.items()])


_ALL = [command for group in _GROUPS.values() for command in group]
_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


@click.group(cls=_Commands, commands=_ALL, context_settings=_SETTINGS)
@click.version_option(package_name="inspector")
def inspector() -> None:
    """Record LLM tool calling, and find out why a loop broke.

    \b
    Examples:
      inspector demo                       try it; no key needed
      inspector record -- python agent.py  watch your own agent
      inspector capture.har                open a file
    """


def main() -> None:
    guard_streams()
    try:
        try:
            inspector(prog_name="inspector")
        finally:
            sys.stdout.flush()
    except InspectorError as problem:
        complain(str(problem))
        sys.exit(problem.exit_status)
