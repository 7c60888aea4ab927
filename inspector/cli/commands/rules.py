"""`inspector rules`."""

import click

from inspector.cli import options
lazy from inspector.cli import manual
lazy from inspector.importers.loading import load_profile
lazy from inspector.rules.registry import RULES


def _rule_ids(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return [rule for rule in RULES if rule.startswith(typed)]


@click.command()
@click.argument("rule", required=False, metavar="[ID]", shell_complete=_rule_ids)
@click.option("--limits", metavar="NAME|FILE", help="List the limits of this profile instead.")
@options.format_("text", "markdown")
def rules(rule: str | None, limits: str | None, format_: str) -> None:
    """List the rules, or explain one with examples.

    \b
    Examples:
      inspector rules
      inspector rules orphan-result
      inspector rules --limits conservative
    """
    if format_ == "markdown":
        lines = manual.page()
    elif rule:
        lines = manual.explanation(rule)
    else:
        lines = manual.limit_list(load_profile(limits)) if limits else manual.rule_list()
    click.echo("\n".join(lines))
