"""A turn as a row of figures, small enough to keep for any number of files."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from inspector.analysis.hops import Hops
from inspector.analysis.tool_failures import failure_of, marks_failures
from inspector.analysis.turn import UNIQUE_ID_LENGTH, Turn
from inspector.analysis.window import part_size
from inspector.model.canonical import Call, Usage
from inspector.model.exchange import header
from inspector.model.finding import Mark, Severity
from inspector.model.pointer import within
from inspector.providers.prices import PriceList

type CallFailure = Literal["", "marked", "inferred", "broken"]
"""Empty unless a call has failed. A `broken` one had bad arguments, or never got its result."""
REQUEST_ID = "request-id"


class CallRecord(Struct, array_like=True, gc=False):
    name: str
    outcome: CallFailure = ""
    result_size: int | None = None
    """None while there is no result."""


class TurnRecord(Struct, array_like=True, gc=False):
    """With a gateway, it stands for both hops."""

    turn: int
    dialect: str
    model: str
    started: float
    seconds: float
    status: int
    failed: bool
    usage: Usage
    cost: float | None
    """None if the price or the usage is unknown."""
    calls: list[CallRecord]
    tool_seconds: float = 0.0
    key: str = ""
    """The same where several transcripts repeat one reply. Empty for anything else."""
    first_byte: float | None = None
    conversation: int | None = None
    findings: Sequence[tuple[str, Severity]] | None = None
    """Those that begin here. None if it was not checked."""


def transcript_key(reply_id: str, request_id: str, usage: Usage) -> str:
    return reply_id and f"{reply_id} {request_id or usage.input}"


def tool_seconds(turn: Turn) -> float:
    """From the end of a reply until its results are sent. Parallel calls share this time."""
    sent = [answer.sent_at for answer in turn.answers.values() if answer.result]
    return max(0.0, min(sent) - turn.exchange.started - turn.exchange.duration) if sent else 0.0


def outcome_of(turn: Turn, call: Call, reply_marks: Sequence[Mark]) -> CallFailure:
    answer = turn.answers.get(call)
    if answer and answer.result and (failure := failure_of(answer.result, turn)):
        return failure
    if turn.exchange.rebuilt and marks_failures(turn):
        return ""
    errors = (mark for mark in reply_marks if mark.finding.severity == "error")
    is_unanswered = answer and answer.outcome != "answered"
    return "broken" if is_unanswered or any(within(m.pointer, call.pointer) for m in errors) else ""


def cost_of(turn: Turn, prices: PriceList) -> float | None:
    """A request that is refused costs nothing, and one that was never sent is not billed."""
    usage, exchange = turn.reply.usage, turn.exchange
    if not usage:
        return None if 200 <= exchange.status < 300 and not turn.request.is_warm_up else 0.0
    cost = prices.cost(turn.price_url, turn.price_model, usage, exchange.started)
    if cost is None and turn.request.model not in ("", turn.price_model):
        return prices.cost(turn.price_url, turn.request.model, usage, exchange.started)
    return cost


def record_of(turn: Turn, reply_marks: Sequence[Mark], hops: Hops, prices: PriceList) -> TurnRecord:
    exchange, billed = turn.exchange, hops.innermost(turn)
    calls = []
    for call in turn.reply.calls:
        result = answer.result if (answer := turn.answers.get(call)) else None
        size = part_size(result) if result else None
        calls.append(CallRecord(call.name, outcome_of(turn, call, reply_marks), size))
    used = [each.reply.usage for each in billed if each.reply.usage] or [turn.reply.usage]
    usage = Usage.of_bills([("", each) for each in used]) if used[1:] else used[0]
    costs = [cost_of(each, prices) for each in billed]
    key = ""
    if exchange.rebuilt and exchange.rebuilt.agent is not None:
        ids = *turn.reply.item_ids, *(call.id or "" for call in turn.reply.calls)
        own = turn.reply.id or next((each for each in ids if len(each) >= UNIQUE_ID_LENGTH), "")
        key = transcript_key(own, header(exchange.response_headers, REQUEST_ID), usage)
    return TurnRecord(
        turn=turn.number,
        dialect=turn.dialect.name,
        model=billed[-1].price_model,
        started=exchange.started,
        seconds=exchange.duration,
        status=exchange.status,
        failed=turn.failed and bool(exchange.status or exchange.failure or turn.reply.error),
        usage=usage,
        cost=None if None in costs else sum(filter(None, costs)),
        calls=calls,
        tool_seconds=tool_seconds(turn),
        key=key,
        first_byte=exchange.first_byte if turn.reply.streamed else None,
        conversation=turn.conversation,
    )
