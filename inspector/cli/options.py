"""Arguments and options that several commands share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click

lazy from inspector.dialects import DIALECTS


class _DialectChoice(click.Choice[str]):
    """A dialect or its vendor. The dialects are imported only when a name is needed."""

    def __init__(self, *others: str) -> None:
        self.case_sensitive, self._others = False, others

    @property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        vendors = (dialect.provider for dialect in DIALECTS.values())
        return list(dict.fromkeys((*DIALECTS, *vendors, *self._others)))


class _DialectOption(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        self.help = f"Translate to {', '.join(DIALECTS)}."
        return super().get_help_record(ctx)


FILE = click.Path(allow_dash=True, readable=False)

files = click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...")
limits = click.option(
    "--limits", metavar="NAME|FILE", help="current (the default), conservative, or a TOML file."
)
dialect = click.option(
    "--as", "dialect", cls=_DialectOption, type=_DialectChoice(), metavar="DIALECT"
)
model = click.option("--model", help="The model to name in the translation.")
command = click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
target = partial(click.option, "--target", type=_DialectChoice("all"), metavar="PROVIDER|all")
output = partial(click.option, "-o", "--output", type=click.Path(), metavar="FILE")

_SERVING = (
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help="8787 by default; any free one with a COMMAND.",
    ),
    click.option(
        "--upstream",
        multiple=True,
        metavar="[ROUTE=]URL",
        help="Send every route to this origin, or one route (openai, anthropic, gemini, azure, "
        "vertex) to this base URL. Repeatable.",
    ),
    output(help="The new session file. By default it goes in your data folder."),
    click.option("--headless", is_flag=True, help="No app: the COMMAND keeps the terminal."),
    click.option(
        "--via",
        type=click.Choice(["auto", "proxy", "base-url", "both"]),
        default="auto",
        help="How the client is pointed here. By default as its proxy, with a base URL only where "
        "that cannot change a request's destination.",
    ),
    click.option(
        "--decrypt",
        multiple=True,
        metavar="HOST[:PORT]",
        help="Also decrypt this host. Repeatable; * is a wildcard.",
    ),
    click.option(
        "--listen",
        metavar="ADDRESS",
        default="127.0.0.1",
        help="Beyond loopback, clients must give a token: INSPECTOR_TOKEN, or a random one.",
    ),
    click.option(
        "--allow-origin",
        multiple=True,
        metavar="ORIGIN",
        help="Accept requests from this web origin or for this host name.",
    ),
    limits,
)


def serving[Command: Callable[..., Any]](function: Command) -> Command:
    for option in reversed(_SERVING):
        function = option(function)
    return function


def format_[Command: Callable[..., Any]](*names: str) -> Callable[[Command], Command]:
    """The first is the default."""
    choice = click.Choice(names, case_sensitive=False)
    return click.option("--format", "format_", type=choice, default=names[0])
