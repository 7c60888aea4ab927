"""Arguments and options that several commands share."""

import click

DIALECT = click.Choice(
    ["openai-chat", "openai-responses", "anthropic", "gemini", "gemini-interactions", "openai"],
    case_sensitive=False,
)
TARGET = click.Choice([*DIALECT.choices, "all"], case_sensitive=False)
FILE = click.Path(allow_dash=True, readable=False)

files = click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...")
limits = click.option(
    "--limits", metavar="NAME|FILE", help="current (the default), conservative, or a TOML file."
)
dialect = click.option(
    "--as",
    "dialect",
    type=DIALECT,
    metavar="DIALECT",
    help=f"Translate to {', '.join(DIALECT.choices[:-1])}.",
)
model = click.option("--model", help="The model to name in the translation.")


def formats(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)
