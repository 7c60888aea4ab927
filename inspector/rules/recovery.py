"""Which bad calls the agent recovered from: it returned the error, and the model did better."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.analysis.turn import Turn
from inspector.model.canonical import Call
from inspector.model.finding import Finding, Mark
from inspector.model.jsontext import as_object
from inspector.model.pointer import within
from inspector.rules.misnamed import likeliest

_MOST_FOLLOWED = 32


class BadCall(NamedTuple):
    turn: Turn
    call: Call
    findings: list[Finding]

    def is_retried_by(self, call: Call) -> bool:
        answer = self.turn.answers.get(self.call)
        if answer is None or answer.outcome != "answered":
            return False
        old, new = as_object(self.call.arguments), as_object(call.arguments)
        is_known = self.turn.tool_for(self.call) is not None
        if call.name != self.call.name and (is_known or not likeliest(self.call.name, [call.name])):
            return False
        # Each fault explains one changed argument. With one argument, nothing else can be the same.
        changed = sum(old[key] != new[key] for key in old.keys() & new.keys())
        shares_a_value = any(value in new.values() for value in old.values())
        return changed <= len(self.findings) and (shares_a_value or len(old) <= 1)


def note_recoveries(turn: Turn, marks: Sequence[Mark], earlier: Sequence[BadCall]) -> list[BadCall]:
    """Mark the earlier bad calls that this reply makes good. Gives those that are open after it."""
    errors = [mark for mark in marks if mark.finding.severity == "error"]
    still_open = [] if turn.step.is_prompt else list(earlier)
    for call in turn.reply.calls:
        if own := [mark.finding for mark in errors if within(mark.pointer, call.pointer)]:
            still_open.append(BadCall(turn, call, own))
            continue
        for bad in [bad for bad in still_open if bad.is_retried_by(call)]:
            still_open.remove(bad)
            for finding in bad.findings:
                finding.recovered_in = turn.number
    return still_open[-_MOST_FOLLOWED:]
