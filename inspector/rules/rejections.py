"""The rule on a provider's error: its cause, the node that it names, and the finding behind it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.named_nodes import named_node
from inspector.analysis.turn import Turn
from inspector.model.canonical import ProviderError
from inspector.model.figures import plural
from inspector.model.finding import PROVIDER_ERROR_ID, Fault, Finding, Mark
from inspector.model.pointer import overlap
from inspector.privacy.display import clip, quote_all
from inspector.providers.demands import DEMANDS
from inspector.providers.failures import Cause, cause_of
from inspector.rules import demands, suspects
from inspector.rules.rule import Rule, TurnContext

BLAMING_THE_REQUEST = (400, 413, 422)
_SUSPECTED = {rule.id for rule in suspects.RULES + demands.RULES}
_READ_LENGTH = 4_000
_TEMPLATE_ERROR = re.compile(r"jinja|template", re.IGNORECASE)
_OTHER_SUBJECT = re.compile(r"context|\btokens|credit|quota|image|model", re.IGNORECASE)
"""An error about one of these is not put down to a finding that it does not name."""


class _Suspicion(NamedTuple):
    """How well a request's finding fits a provider's error. The earlier fields weigh more."""

    is_confirmed: bool
    """The error has a signature of the finding's rule."""
    is_named: bool
    is_error: bool


def _is_about(finding: Finding, words: str) -> bool:
    """Where one rule covers many faults, its signature alone does not tell which is meant."""
    if finding.rule not in _SUSPECTED:
        return True
    if own := [each.signature.lower() for each in DEMANDS if each.message == finding.message]:
        return any(signature and signature in words for signature in own)
    return any(name.lower() in words for name in re.findall(r'"(\w+)"', finding.message)[:1])


def _suspect(
    context: TurnContext, said: str, named: str | None, cause: Cause | None
) -> tuple[Mark | None, bool]:
    """The request finding behind an error reply, and whether the provider's words confirm it."""
    words = said.lower()
    confirmed = {r.id for r in context.rules if any(s.lower() in words for s in r.signatures)}

    def suspicion(mark: Mark) -> _Suspicion:
        at, finding = mark.pointer, mark.finding
        is_named = bool(named and at and overlap(at, named))
        is_confirmed = finding.rule in confirmed and _is_about(finding, words)
        return _Suspicion(is_confirmed, is_named, finding.severity == "error")

    marks = [mark for mark in context.request_marks() if mark.finding.severity != "note"]
    if (best := max(marks, key=suspicion, default=None)) is None:
        return None, False
    fit = suspicion(best)
    is_open = context.turn.exchange.status in BLAMING_THE_REQUEST and not cause
    is_open = is_open and not _OTHER_SUBJECT.search(said)
    is_at_named = fit.is_named and (not cause or cause.is_in_loop)
    is_likely = is_at_named or (
        is_open and not named and (fit.is_error or best.finding.rule in _SUSPECTED)
    )
    return (best, fit.is_confirmed) if fit.is_confirmed or is_likely else (None, False)


def open_question(turn: Turn, marks: list[Mark]) -> tuple[bool, str | None]:
    """Whether a request was refused and nothing tells why, and the node that is named."""
    error = turn.reply.error
    # llama.cpp answers 500 where a chat template refuses the history.
    is_template_error = error and _TEMPLATE_ERROR.search(error.message)
    is_refused = turn.exchange.status in BLAMING_THE_REQUEST or is_template_error
    if not (error and turn.request.raw and is_refused):
        return False, None
    cause = _cause(turn, error)
    if (cause and not cause.is_in_loop) or any(m.finding.severity == "error" for m in marks):
        return False, None
    named = named_node(turn)
    has_other_reason = cause or _OTHER_SUBJECT.search(error.message)
    return bool(named or is_template_error or not has_other_reason), named


def _cause(turn: Turn, error: ProviderError) -> Cause | None:
    return cause_of(turn.exchange.status, f"{error.code} {error.message[:_READ_LENGTH]}")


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


def _provider_error(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    error, status = turn.reply.error, turn.exchange.status
    if error is None or turn.exchange.failure:
        return
    if turn.is_redirected:
        message = f"HTTP {status}: the request is to be sent again, elsewhere"
        yield Fault("", message, "Use the new address as the base URL.", severity="note")
        return
    said = clip(error.message, 600)
    cause = _cause(turn, error)
    is_about_request = status in BLAMING_THE_REQUEST or not cause or cause.is_in_loop
    named = named_node(turn) if is_about_request else None
    if named and cause and not cause.words:
        cause = None  # A status says less than a node of the request.
    suspect, confirmed = _suspect(context, error.message, named, cause)
    if suspect:
        verb = "The cause is" if confirmed else "The likely cause is"
        fix = f"{verb} {suspect.finding.rule} at {suspect.pointer}: {suspect.finding.message}."
    elif cause:
        fix = cause.advice
    elif named:
        fix = f"The provider refuses {named}. Change it as the message says."
    else:
        fix = "Retry with backoff." if status >= 500 or status < 300 else _changes(turn)
    label = f"HTTP {status}" + (" with an error inside" if status < 300 else "")
    is_explained = suspect and confirmed and (not cause or cause.is_in_loop)
    yield Fault(
        error.pointer,
        f"{label}: {said or 'no reason given'}",
        fix,
        subject=label + said,
        explains=suspect.finding if suspect and confirmed else None,
        provider_message=said,
        cause="invalid-request" if is_explained or (named and not cause) else cause and cause.name,
        request_pointer=named,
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
