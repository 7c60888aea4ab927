"""The rule on a provider's error: its cause, the node that it names, and the finding behind it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.analysis.named_nodes import named_node
from inspector.analysis.turn import Turn
from inspector.model.figures import plural
from inspector.model.finding import PROVIDER_ERROR_ID, Fault, Mark
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import overlap
from inspector.privacy.display import clip, quote_all
from inspector.providers.failures import Cause, cause_of
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with

BLAMING_THE_REQUEST = (0, 400, 413, 422)
"""0 is an error whose status the source does not give."""
_READ_LENGTH = 4_000
_TEMPLATE_ERROR = lazy_pattern(r"jinja|template", re.IGNORECASE)
_OTHER_SUBJECT = lazy_pattern(r"context|\btokens|credit|quota|image|model", re.IGNORECASE)
"""An error about one of these is not put down to a finding that it does not name."""


def cause_in(turn: Turn) -> Cause | None:
    if (error := turn.reply.error) is None:
        return None
    return cause_of(turn.exchange.status, f"{error.code} {error.message[:_READ_LENGTH]}")


def words_of(turn: Turn) -> str:
    """The start of the provider's error, in lower case."""
    return turn.reply.error.message[:_READ_LENGTH].lower() if turn.reply.error else ""


def signatures_in(words: str, signatures: Iterable[str]) -> list[str]:
    return [each for each in signatures if each.lower() in words]


class _Rejection(NamedTuple):
    """What a provider's error says by itself."""

    words: str
    status: int
    cause: Cause | None
    named: str | None
    """The node of the request."""

    @classmethod
    def of(cls, turn: Turn) -> _Rejection:
        status, cause = turn.exchange.status, cause_in(turn)
        may_name_node = status in BLAMING_THE_REQUEST or not cause or cause.is_in_loop
        named = named_node(turn) if may_name_node else None
        if named and cause and not cause.words:
            cause = None  # A status says less than a node of the request.
        return cls(words_of(turn), status, cause, named)

    @property
    def is_in_loop(self) -> bool:
        """A fault in the tools or the history may be behind it."""
        return not self.cause or self.cause.is_in_loop

    @property
    def gives_no_reason(self) -> bool:
        return not (self.cause or self.named or _OTHER_SUBJECT.search(self.words))


class _Fit(NamedTuple):
    """How well a request's finding fits a provider's error. The earlier fields weigh more."""

    is_confirmed: bool
    """The error has a signature of the finding's rule."""
    is_named: bool
    is_error: bool


def _suspect(rejection: _Rejection, context: TurnContext) -> tuple[Mark | None, bool]:
    """The request finding behind an error reply, and whether the provider's words confirm it."""
    words, named = rejection.words, rejection.named
    signed = {r.id for r in context.rules if signatures_in(words, r.signatures)}
    signed |= {rejection.cause.name} if rejection.cause else set()

    def fit_of(mark: Mark) -> _Fit:
        finding, phrase = mark.finding, mark.finding.phrase
        has_phrase = phrase is None or (phrase != "" and phrase.lower() in words)
        is_named = bool(named and mark.pointer and overlap(mark.pointer, named))
        return _Fit(finding.rule in signed and has_phrase, is_named, finding.severity == "error")

    marks = [mark for mark in context.request_marks() if mark.finding.severity != "note"]
    if (best := max(marks, key=fit_of, default=None)) is None:
        return None, False
    fit = fit_of(best)
    if fit.is_confirmed or (fit.is_named and rejection.is_in_loop):
        return best, fit.is_confirmed
    is_unexplained = rejection.status in BLAMING_THE_REQUEST and rejection.gives_no_reason
    may_be_refused = fit.is_error or best.finding.phrase is not None
    return (best if is_unexplained and may_be_refused else None), False


def open_question(turn: Turn, marks: list[Mark]) -> tuple[bool, str | None]:
    """Whether a request was refused and nothing tells why, and the node that is named."""
    error = turn.reply.error
    if not (error and turn.request.raw) or any(m.finding.severity == "error" for m in marks):
        return False, None
    # llama.cpp answers 500 where a chat template refuses the history.
    is_template_error = _TEMPLATE_ERROR.search(error.message) is not None
    if turn.exchange.status not in BLAMING_THE_REQUEST and not is_template_error:
        return False, None
    rejection = _Rejection.of(turn)
    is_open = bool(rejection.named) or is_template_error or rejection.gives_no_reason
    return rejection.is_in_loop and is_open, rejection.named


def _changes(turn: Turn) -> str:
    """What sets a request apart from the last one of its conversation that was accepted."""
    if (accepted := turn.last_accepted()) is None or accepted.dialect is not turn.dialect:
        return ""
    old, new = accepted.request.raw, turn.request.raw
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    said = [f"{quote_all(changed)} changed"] if changed else []
    if steps := list(turn.newest_steps()):
        said.append(f"the history has {plural(len(steps), 'new item')}, from {steps[-1].pointer}")
    since = f"No rule explains it. Since turn {accepted.number}, which was accepted"
    return f"{since}, {' and '.join(said)}." if said else ""


def _advice(rejection: _Rejection, turn: Turn) -> str:
    """Where no finding explains the error."""
    if rejection.cause:
        return rejection.cause.advice
    if rejection.named:
        return f"The provider refuses {rejection.named}. Change it as the message says."
    is_providers_own = rejection.status >= 500 or 200 <= rejection.status < 300
    return "Retry with backoff." if is_providers_own else _changes(turn)


@only_with("odd ending")
def _provider_error(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    error, status = turn.reply.error, turn.exchange.status
    if error is None or turn.exchange.failure:
        return
    if turn.is_redirected:
        message = f"HTTP {status}: the request is to be sent again, elsewhere"
        yield Fault("", message, "Use the new address as the base URL.", severity="note")
        return
    rejection = _Rejection.of(turn)
    suspect, is_confirmed = _suspect(rejection, context)
    if suspect:
        verb = "The cause is" if is_confirmed else "The likely cause is"
        fix = f"{verb} {suspect.finding.rule} at {suspect.pointer}: {suspect.finding.message}."
    else:
        fix = _advice(rejection, turn)
    cause = rejection.cause.name if rejection.cause else None
    if (is_confirmed and rejection.is_in_loop) or (rejection.named and not cause):
        cause = "invalid-request"
    said = clip(error.message, 600)
    label = f"HTTP {status}" if status else "the provider said"
    label += " with an error inside" if 200 <= status < 300 else ""
    yield Fault(
        error.pointer,
        f"{label}: {said or 'no reason given'}",
        fix,
        subject=label + said,
        explains=suspect.finding if suspect and is_confirmed else None,
        provider_message=said,
        cause=cause,
        request_pointer=rejection.named,
    )


PROVIDER_ERROR = Rule(
    PROVIDER_ERROR_ID,
    "error",
    "The provider answered with an error, by its status or inside a stream.",
    "No rule explains it; go by the provider's message.",
    "The reply itself.",
    any_host=True,
    on_reply=_provider_error,
)
