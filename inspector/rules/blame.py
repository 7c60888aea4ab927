"""Which hop of a gateway each fault began in. One that both hops have counts once."""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol

from inspector.model.finding import SEVERITIES, Finding, Mark, Party, Severity
from inspector.rules.gateway import RULES as GATEWAY_RULES
from inspector.rules.registry import RULES

_OF_GATEWAY = {rule.id for rule in GATEWAY_RULES}


class Counts(Protocol):
    def regrade(self, finding: Finding, severity: Severity) -> None: ...
    def count_with(self, finding: Finding, cause: Finding) -> None: ...


def _gist(finding: Finding) -> object:
    """The ids and values that it quotes are the same in every dialect, and its words are not."""
    return finding.rule, re.findall(r'"[^"]*"', finding.message)


def _pairs(source: list[Finding], relayed: list[Finding]) -> Iterator[tuple[Finding, Finding]]:
    """Takes those that are paired out of both lists. A gateway may have changed an id."""
    for key in (_gist, lambda finding: finding.rule):
        for finding in relayed[:]:
            if first := next((each for each in source if key(each) == key(finding)), None):
                source.remove(first)
                relayed.remove(finding)
                yield first, finding


def blame(source: Sequence[Mark], relayed: Sequence[Mark], sender: Party, counts: Counts) -> None:
    """`source` is what the gateway got from the sender, and `relayed` what it made of that."""
    got, made = (list(dict.fromkeys(m.finding for m in marks)) for marks in (source, relayed))
    for first, repeat in _pairs(got, made):
        if first is not repeat and repeat.began is None:
            if SEVERITIES.index(repeat.severity) < SEVERITIES.index(first.severity):
                counts.regrade(first, repeat.severity)
            counts.count_with(repeat, first)
            repeat.is_repeat, repeat.began = True, sender
        first.began = first.began or sender
    for finding in made:
        finding.began = finding.began or "gateway"
    for finding in (each for each in got if each.began is None):
        finding.began = "gateway" if finding.rule in _OF_GATEWAY else sender
        is_vendors_demand = (
            finding.severity == "warning" and RULES[finding.rule].severity == "error"
        )
        if sender == "agent" and is_vendors_demand:
            counts.regrade(finding, "note")  # The provider never saw it.
