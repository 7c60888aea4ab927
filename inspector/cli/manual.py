"""The rules' manual, for the terminal and as the docs page."""

import textwrap
from collections.abc import Iterator
from difflib import get_close_matches

from inspector.cli.output import COLOURS, styled
from inspector.dialects import DIALECTS
from inspector.exporters.markdown import block, code, table
from inspector.model.errors import InspectorError
from inspector.providers.limits import PROFILES, Profile, known_limits
from inspector.rules.examples import examples
from inspector.rules.registry import GROUPS, RULES
from inspector.rules.rule import Rule

_WIDTH = 100
_INTRODUCTION = """# Rules

This page is the output of `inspector rules --format markdown`. [Checking](checking.md) explains
severities and profiles. In each example, the bad form has the `-` line and the good form the `+`
line; the tests run both. Fields that do not matter are left out.
"""


def _facts(rule: Rule) -> list[tuple[str, str]]:
    severity: str = rule.severity
    if severity == "error" and not rule.any_host:
        severity += " (a warning on other hosts than the vendor's)"
    dialects = (d.name for d in DIALECTS.values() if rule.holds_for(d.constraints.traits))
    facts = [
        ("Severity", severity),
        ("Dialects", ", ".join(dialects) if rule.needs else "all"),
        ("Fix", rule.fix),
        ("The provider says", "; ".join(map(code, rule.signatures))),
        ("Evidence", rule.evidence),
    ]
    return [(name, text) for name, text in facts if text]


def rule_list() -> Iterator[str]:
    for title, rules in GROUPS.items():
        yield styled(title, bold=True)
        for rule in rules:
            first_sentence = rule.meaning.partition(". ")[0].rstrip(".")
            summary = textwrap.shorten(first_sentence, 110, placeholder="…")
            yield f"  {rule.id:28} {styled(f'{rule.severity:8}', COLOURS[rule.severity])}{summary}"


def explanation(name: str) -> Iterator[str]:
    if (rule := RULES.get(name.lower())) is None:
        near = get_close_matches(name.lower(), RULES, 1)
        hint = f"the nearest is {near[0]}" if near else "`inspector rules` lists them"
        raise InspectorError(f"unknown rule {name!r}; {hint}")
    yield styled(rule.id, COLOURS[rule.severity], bold=True)
    yield textwrap.fill(rule.meaning, _WIDTH) + "\n"
    for label, text in _facts(rule):
        yield textwrap.fill(f"{label}: {text}", _WIDTH, subsequent_indent="  ")
    yield f"\nExample on {examples()[rule.id].dialect} (- bad, + good):"
    for line in examples()[rule.id].diff():
        yield styled(line, {"-": "red", "+": "green"}.get(line[0]))


def limit_list(profile: Profile) -> Iterator[str]:
    for dialect in DIALECTS.values():
        yield styled(dialect.name, bold=True)
        sources = {limit.name: limit for limit in known_limits() if dialect.name in limit.dialects}
        for name in dict.fromkeys(limit.name for limit in known_limits()):
            if (value := profile.allowed(dialect, name)) is None:
                continue
            limit, source = sources.get(name), "your file"
            if limit and value == limit.current:
                source = f"{limit.confidence}, {limit.date}: {limit.source}"
            elif limit and value == limit.conservative:
                source = "widely taught" + ("" if limit.current else f"; {limit.source}")
            yield f"  {name:30}{value:>12,}  {styled(source, dim=True)}"


def page() -> Iterator[str]:
    yield _INTRODUCTION
    rows = []
    for limit in known_limits():
        values = ("none" if n is None else f"{n:,}" for n in map(limit.value, PROFILES))
        evidence = limit.confidence, limit.date, limit.source
        rows.append((code(limit.name), ", ".join(limit.dialects), *values, *evidence))
    yield "## Limits\n"
    yield table(("Limit", "Dialects", *PROFILES, "Confidence", "As of", "Source"), rows)
    for title, rules in GROUPS.items():
        yield f"\n## {title}"
        for rule in rules:
            example = examples()[rule.id]
            yield f"\n### {rule.id}\n\n{rule.meaning}\n"
            yield from (f"- {label}: {text}" for label, text in _facts(rule))
            yield f"\nOn {example.dialect}:\n\n" + block("\n".join(example.diff()), "diff")
