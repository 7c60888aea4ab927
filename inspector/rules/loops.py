"""Loops that go round and get nowhere."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Text
from inspector.model.finding import Fault
from inspector.model.jsontext import Json
from inspector.model.pointer import resolve
from inspector.privacy.display import quote
from inspector.rules.rule import Rule, TurnContext

_LONGEST_CYCLE = 4


class _Round(NamedTuple):
    """The calls of one reply, each as its name and arguments, and their results."""

    calls: list[tuple[str, Json]]
    results: list[Json]


def _recent_rounds(turn: Turn) -> list[_Round]:
    """Those since the user last spoke, latest first."""
    rounds: list[_Round] = []
    current = _Round([], [])
    for step in turn.step.backwards():
        if step.is_prompt or len(rounds) == 2 * _LONGEST_CYCLE:
            break
        for link in reversed(step.links):
            if link.sent:
                at = link.result.pointer + link.result.layout.payload
                current.calls.insert(0, (link.sent.call.name, link.sent.call.arguments))
                current.results.insert(0, resolve(step.message.raw, at))
        if step.calls and current.calls:
            rounds.append(current)
            current = _Round([], [])
    return [*rounds, current] if current.calls else rounds


def _loop_cause(turn: Turn) -> str:
    """Advice, where the request shows why the model calls again."""
    if turn.request.choice.mode == "required":
        return 'The tool choice forces a call in every turn. Set it to "auto" after the first.'
    results = [link.result for step in turn.newest_steps() for link in step.links]
    if any(result.is_error for result in results):
        return "The tool fails each time. Mend it, or have its error say what to do instead."
    said = (r.text.strip() for r in results if all(isinstance(p, Text) for p in r.content))
    if any(text in ("", "{}", "[]", "null", "None") for text in said):
        return "The result is empty, so the model cannot tell that the call ran. Say what happened."
    return ""


def _was_made_lately(call: Call, turn: Turn) -> bool:
    """Far cheaper than the rounds, and seldom true."""
    step, rounds, has_results = turn.step, 0, False
    while step.before and rounds < _LONGEST_CYCLE and not step.is_prompt:
        for link in step.links:
            if link.sent and link.sent.call.arguments == call.arguments:
                return True
            has_results |= link.sent is not None
        if step.calls and has_results:
            rounds, has_results = rounds + 1, False
        step = step.before
    return False


def _repeated(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    calls = turn.reply.calls
    if not calls or turn.step.depth < 4:
        return
    if not _was_made_lately(calls[0], turn):
        return
    rounds = _recent_rounds(turn)
    now = [(call.name, call.arguments) for call in calls]
    for period in range(1, len(rounds) // 2 + 1):
        if rounds[:period] == rounds[period : 2 * period] and now == rounds[period - 1].calls:
            again = f"{calls[0].name} is called again with {quote(calls[0].arguments)}"
            message = f"{again}, after the same result twice"
            yield Fault(calls[0].pointer, message, _loop_cause(turn), subject=message)
            return


REPEATED_CALL = Rule(
    "repeated-call",
    "warning",
    "The model makes the same call a third time running, after the same result twice.",
    "Make the result say what to do next, check that it reaches the model, and cap the loop.",
    "router-for-me/CLIProxyAPI#565.",
    is_portable=True,
    on_reply=_repeated,
)


def _ignored(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    if not (turn.twin and turn.twin.twin) or turn.twin.twin.number != turn.number - 2:
        return
    if not (calls := [call for call in turn.reply.calls if not call.server]):
        return
    # A forced call is an answer in itself, as in structured output, and gets no result.
    if turn.request.choice.mode == "required":
        return
    run = turn.twin.twin, turn.twin, turn
    made = [[(call.name, call.arguments) for call in each.reply.calls] for each in run]
    exchanges = (each.exchange for each in run)
    waited = all(a.started + a.duration <= b.started for a, b in pairwise(exchanges))
    if made[0] == made[1] == made[2] and waited and not any(each.answers for each in run):
        resent = f"the request of turn {turn.first_twin} keeps being sent"
        message = f"{resent}, and its call of {calls[0].name} is never answered"
        yield Fault(calls[0].pointer, message, origin_turn=turn.first_twin, subject=message)


CALLS_IGNORED = Rule(
    "calls-ignored",
    "warning",
    "The same request is sent a third time running, and the same calls come back, none of which "
    "was ever answered.",
    "Add the calls and their results to the history. Trimming, or a repair after it, may be "
    "dropping them.",
    "Frameworks that drop orphaned results turn a trimming bug into this endless loop.",
    on_reply=_ignored,
)


RULES = (REPEATED_CALL, CALLS_IGNORED)
