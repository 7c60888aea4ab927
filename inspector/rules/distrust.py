"""A compatible server is trusted to take back what it has issued, until it refuses just that.

A gateway that moves a conversation to another backend is the usual reason.
"""

from collections.abc import Iterable, Iterator
from typing import Protocol

from msgspec.structs import replace

from inspector.analysis.turn import Step, Turn
from inspector.model.finding import Fault
from inspector.rules.rejections import signatures_in, words_of
from inspector.rules.rule import TurnCheck, TurnContext


class TrustingCheck(Protocol):
    def __call__(self, step: Step, context: TurnContext, /, *, trusts: bool) -> Iterable[Fault]: ...


def distrusting(check: TrustingCheck, signatures: Iterable[str]) -> TurnCheck[Turn]:
    """For a refusal that has one of these phrases. It will promote the warning that it names."""

    def on_refusal(turn: Turn, context: TurnContext) -> Iterator[Fault]:
        if signatures_in(words_of(turn), signatures):
            for step in turn.sent_steps():
                for fault in check(step, context, trusts=False):
                    yield replace(fault, severity="warning")

    return on_refusal
