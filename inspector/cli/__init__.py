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


_ALL = (
    demo,
    record,
    open_,
    check,
    show,
    stats,
    fix,
    export,
    replay,
    audit,
    diff,
    resend,
    rules,
    completion,
)
_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


@click.group(cls=_Commands, commands=_ALL, context_settings=_SETTINGS)
@click.version_option(package_name="inspector")
def inspector() -> None:
    """Record, check, translate and replay LLM tool calling.

    \b
    Examples:
      inspector demo                       a scripted loop with faults; no key needed
      inspector record -- python agent.py  watch your own agent
      inspector capture.har                open a session, HAR, transcript or log
    """


def main() -> None:
    from inspector.cli.streams import guard_streams
    from inspector.model.errors import InspectorError

    guard_streams()
    try:
        try:
            inspector(prog_name="inspector")
        finally:
            sys.stdout.flush()
    except InspectorError as problem:
        from inspector.cli.output import complain

        complain(str(problem))
        sys.exit(problem.exit_status)
