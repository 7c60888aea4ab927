"""Signs that a subject may have, so that a check is run only where it could find something."""

from collections.abc import Callable
from typing import Literal

from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Reasoning, ToolChoice

type Sign = Literal[
    # Of a step
    "calls",
    "results",
    "odd pairing",  # A result that is not a plain answer, or an id that is shared.
    "reasoning",
    "item id",
    # Of a call
    "odd call",  # Anything but a function's call with an object, to a tool that is on offer.
    # Of a reply
    "odd ending",  # Anything but a whole reply that ends by itself or with calls.
    "no calls",
    # Of a request
    "choice",
]
_NO_CHOICE = ToolChoice()
NEEDED: dict[object, frozenset[Sign]] = {}


def only_with[Check: Callable[..., object]](*signs: Sign) -> Callable[[Check], Check]:
    """The check finds nothing in a subject that has none of these."""

    def noted(check: Check) -> Check:
        NEEDED[check] = frozenset(signs)
        return check

    return noted


STEP_SIGNS: tuple[Sign, ...] = "calls", "results", "odd pairing", "reasoning", "item id"
CALL_SIGNS: tuple[Sign, ...] = ("odd call",)
REPLY_SIGNS: tuple[Sign, ...] = "odd ending", "no calls", "choice"
REQUEST_SIGNS: tuple[Sign, ...] = ("choice",)


def of_step(step: Step) -> tuple[bool, ...]:
    message, is_odd = step.message, step.has_shared_ids or bool(step.stray_results)
    for link in step.links:
        is_odd = is_odd or link.kind != "answer"
    has_reasoning = Reasoning in map(type, message.parts)
    return bool(step.calls), bool(step.links), is_odd, has_reasoning, bool(message.item_id)


def of_call(call: Call, turn: Turn) -> tuple[bool, ...]:
    is_plain = call.kind == "function" and type(call.arguments) is dict and not call.problem
    is_offered = call.name in turn.request.toolset.by_name and not turn.step.removed_tools
    return (not (is_plain and is_offered) or turn.reply.stop == "length",)


def of_reply(turn: Turn, has_calls: bool) -> tuple[bool, ...]:
    reply = turn.reply
    has_ended = reply.complete and reply.stop in ("end", "calls")
    is_odd = not has_ended or bool(reply.error or turn.exchange.failure)
    return is_odd, not has_calls, *of_request(turn)


def of_request(turn: Turn) -> tuple[bool, ...]:
    return (turn.request.choice != _NO_CHOICE,)
