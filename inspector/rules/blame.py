"""Which hop of a gateway each fault began in. One that both hops have counts once."""

from collections.abc import Callable, Sequence

from inspector.model.finding import SEVERITIES, Finding, Mark, Party, Severity
from inspector.rules.gateway import RULES as GATEWAY_RULES
from inspector.rules.registry import RULES

_OF_GATEWAY = {rule.id for rule in GATEWAY_RULES}


def blame(
    source: Sequence[Mark],
    relayed: Sequence[Mark],
    sender: Party,
    regrade: Callable[[Finding, Severity | None], None],
) -> None:
    """`source` is what the gateway got from the sender, and `relayed` what it made of that.

    `regrade` gives a finding another severity, or with None, takes it out of the counts.
    """
    unmatched = list(dict.fromkeys(mark.finding for mark in source))
    for finding in dict.fromkeys(mark.finding for mark in relayed):
        first = next((each for each in unmatched if each.rule == finding.rule), None)
        if first is None:
            finding.began = finding.began or "gateway"
            continue
        unmatched.remove(first)
        if first is not finding and finding.began is None:
            if SEVERITIES.index(finding.severity) < SEVERITIES.index(first.severity):
                regrade(first, finding.severity)
            regrade(finding, None)
            finding.follows_from, finding.is_repeat, finding.began = first, True, sender
        first.began = first.began or sender
    for finding in unmatched:
        if finding.began is None:
            finding.began = "gateway" if finding.rule in _OF_GATEWAY else sender
            is_vendors_demand = (
                finding.severity == "warning" and RULES[finding.rule].severity == "error"
            )
            if sender == "agent" and is_vendors_demand:
                regrade(finding, "note")  # The provider never saw it.
