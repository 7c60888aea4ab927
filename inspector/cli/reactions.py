"""What an agent did about each injected fault, in words."""

from collections.abc import Sequence
from typing import NamedTuple

import click

from inspector.privacy.display import visible
from inspector.proxy.messages import Reaction

_WORDS = {
    "retried": "retried",
    "reported": "returned the error to the model",
    "ran": "answered the call, with no sign of an error",
    "went on": "went on with a new message",
    "rejected": "sent a request that the provider would reject",
    "hung": "hung",
    "unfired": "not injected",
}
_FAILURES = ("rejected", "hung", "unfired")


class Verdict(NamedTuple):
    injection: str
    words: str
    is_failure: bool

    @classmethod
    def of(cls, reaction: Reaction, status: int | None) -> Verdict:
        """`status` is the command's, if there is one."""
        if reaction.kind == "ended":
            words = f"crashed: exit status {status}" if status else "gave that conversation up"
            return cls(reaction.injection, words, bool(status))
        words = _WORDS[reaction.kind] + (reaction.detail and f": {reaction.detail}")
        return cls(reaction.injection, words, reaction.kind in _FAILURES)


def print_table(verdicts: Sequence[Verdict]) -> None:
    width = max((len(each.injection) for each in verdicts), default=0)
    for injection, words, is_failure in verdicts:
        click.echo(f"{'✗' if is_failure else '✓'} {injection:{width}}  {visible(words)}")
