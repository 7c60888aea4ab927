"""Rules on how the calls and results in a request's history pair up."""

from collections.abc import Iterator

from msgspec.structs import replace

from inspector.analysis.comparison import call_value
from inspector.analysis.turn import SentCall, Step, Turn
from inspector.dialects.base import Dialect
from inspector.model.canonical import Call, Result
from inspector.model.finding import Fault, Severity
from inspector.model.pointer import resolve
from inspector.privacy.display import clip, quote
from inspector.rules.calls import may_be_declared_unseen
from inspector.rules.distrust import distrusting
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with


def describe(call: Call) -> str:
    return f"{clip(call.name, 60) or 'nameless'} call" + (f" {quote(call.id)}" if call.id else "")


def number_of(turn: Turn | None) -> int | None:
    return turn.number if turn else None


def _pairing_severity(context: TurnContext) -> Severity | None:
    return "warning" if "takes-broken-pairs" in context.traits else None


def _missing(sent: SentCall, context: TurnContext) -> Iterator[Fault]:
    turn, call, origin = context.turn, sent.call, sent.origin
    if call.may_wait:
        return
    message = f"the {describe(call)} has no result"
    answer = origin.answers.get(sent.source) if origin and sent.source else None
    if answer and answer.result and answer.turn != turn.number:
        message += f": turn {answer.turn} had one; the history dropped it in turn {turn.number}"
    elif origin:
        message += f"; it was made in turn {origin.number}"
    # Items can join a stored conversation, or hide behind a reference, out of our sight.
    stored = sent.depth <= turn.step.stored
    unsure = (stored and turn.request.conversation_id) or (turn.step.blind and not sent.blind)
    # A history may have been printed before its last calls were run.
    unsure = unsure or (turn.exchange.lacks("settings") and turn.step.message.role == "assistant")
    yield Fault(
        turn.request.history_at if stored else sent.step_at + call.pointer,
        message,
        severity="warning" if unsure else _pairing_severity(context),
        origin_turn=number_of(origin),
        subject=f"{describe(call)} {number_of(origin)} {call.pointer}",
    )


MISSING_RESULT = Rule(
    "missing-result",
    "error",
    "A call in the history has no result. Ollama takes that, so there it is a warning.",
    "Answer every call, with an error result if it failed or was interrupted.",
    "BerriAI/litellm#10083; anthropics/claude-code#8210; google-gemini/gemini-cli#16543.",
    signatures=(
        "must be followed by tool messages",
        "No tool output found",
        "ids were found without",
        "number of function response parts",
        "Expected toolResult blocks at",
    ),
    any_host=True,
    is_portable=True,
    on_waiting=_missing,
)


def _label(result: Result) -> str:
    name = result.id or result.name
    return f"the result for {quote(name)}" if name else "this result"


def _wrong_id(result: Result, meant: SentCall, step: Step, dialect: Dialect) -> Fault:
    call = meant.call
    made = f" from turn {meant.origin.number}" if meant.origin else ""
    if not result.id:
        problem = "this result has no id"
    elif result.id == call.item_id:
        problem = f"this result carries the item id {quote(result.id)}, not the `call_id`"
    else:
        problem = f"this result answers {quote(result.id)}, which no call has"
    message = f"{problem}; the {describe(call)}{made} is waiting"
    fix = f"Set `{dialect.id_fields[1]}` to {quote(call.id)}."
    at = step.pointer + result.id_at
    return Fault(at, message, fix, origin_turn=number_of(meant.origin), subject=problem)


@only_with("odd pairing")
def _orphans(step: Step, context: TurnContext) -> Iterator[Fault]:
    for link in step.links:
        if link.kind == "wrong-id" and link.sent:
            fault = _wrong_id(link.result, link.sent, step, context.dialect)
            yield replace(fault, severity=_pairing_severity(context))
        elif link.kind == "orphan" and not step.blind:
            label, maker = _label(link.result), number_of(link.dropped_from)
            message, fix = f"{label} has no call before it", ""
            if maker:
                dropped = f"the history dropped it in turn {context.turn.number}"
                message += f": the call was in turn {maker}; {dropped}"
                fix = "Keep a call and its result together when you trim or rebuild the history."
            at = step.pointer + link.result.id_at
            severity = _pairing_severity(context)
            yield Fault(at, message, fix, severity=severity, origin_turn=maker, subject=label)
    if not step.blind:
        for result in step.stray_results:
            message = f"the server's result for {quote(result.id)} has no call before it"
            yield Fault(step.pointer + result.id_at, message)


ORPHAN_RESULT = Rule(
    "orphan-result",
    "error",
    "A result answers no call: its id is wrong, or the call is gone from the history.",
    "Resend the call before it, or drop the result.",
    "microsoft/semantic-kernel#12708; anthropics/claude-code#18947.",
    signatures=(
        "must be a response to a prec",
        "No tool call found for",
        "unexpected `tool_use_id`",
        "unexpected tool_use_id",
        "comes immediately after a function call turn",
        "not found in 'tool_calls'",
        "exceeds the number of toolUse blocks",
        *MISSING_RESULT.signatures,
    ),
    any_host=True,
    is_portable=True,
    on_step=_orphans,
)


@only_with("odd pairing")
def _duplicate_results(step: Step, context: TurnContext) -> Iterator[Fault]:
    for link in step.links:
        if link.kind == "duplicate" and link.sent:
            yield Fault(
                step.pointer + link.result.id_at,
                f"the {describe(link.sent.call)} already has a result",
                severity="warning" if "takes-duplicate-results" in context.traits else None,
                origin_turn=number_of(link.sent.origin),
            )


DUPLICATE_RESULT = Rule(
    "duplicate-result",
    "error",
    "A call has two results. Responses is not known to reject this, so there it is a warning.",
    "Send one result for each call.",
    "Anthropic's guide to handling tool calls.",
    signatures=(
        "must have a single result",
        "Duplicate value for 'tool_call_id'",
        "duplicate Ids",
        "number of function response parts",
    ),
    any_host=True,
    is_portable=True,
    on_step=_duplicate_results,
)


@only_with("results")
def _order(step: Step, context: TurnContext) -> Iterator[Fault]:
    by_assistant = step.message.role == "assistant"
    follows_results = step.before and step.before.links
    is_apart = "needs-results-together" in context.traits and follows_results
    for link in step.links:
        if (
            link.kind != "answer"
            or not link.sent
            or not (by_assistant or link.cut_off_at or is_apart)
        ):
            continue
        at = step.pointer + link.result.pointer
        result = f"the result of the {describe(link.sent.call)}"
        if by_assistant:
            message = f"{result} is in an assistant message"
        elif link.cut_off_at and link.cut_off_at.startswith(step.pointer + "/"):
            at, message = link.cut_off_at, f"this block stands before {result}"
        elif not link.cut_off_at:
            message = f"{result} is not in the same message as the results before it"
        else:
            message = f"{result} does not directly follow the call"
        advice, origin = context.dialect.constraints.result_advice, number_of(link.sent.origin)
        is_taken = "takes-split-results" in context.traits and follows_results and not by_assistant
        yield Fault(
            at, message, advice, severity="warning" if is_taken else None, origin_turn=origin
        )


RESULT_ORDER = Rule(
    "result-order",
    "error",
    "A result is not where the provider requires it. Only Responses and Interactions take one "
    "anywhere after its call. Gemini's results in consecutive contents are a warning, except on "
    "Vertex, which has refused them.",
    "Put the results directly after their calls.",
    "Anthropic's guide to handling tool calls; QwenLM/qwen-code#8161.",
    signatures=ORPHAN_RESULT.signatures,
    any_host=True,
    on_step=_order,
)


def is_repeated(call: Call, step: Step) -> bool:
    twins = (each for each in step.message.calls if each is not call and each.id == call.id)
    return any(call_value(twin) == call_value(call) for twin in twins)


@only_with("odd pairing")
def _shared_ids(step: Step, context: TurnContext, *, trusts: bool = True) -> Iterator[Fault]:
    for sent in (sent for sent in step.calls if sent.shares_id_in):
        at = step.pointer + sent.call.id_at
        in_one_message = sent.shares_id_in == "message"
        where = "another call of the same message" if in_one_message else "an earlier call"
        message = f"the id {quote(sent.call.id)} is also the id of {where}"
        if in_one_message or not sent.source or context.turn.on_vendor_host or not trusts:
            rejected = context.dialect.constraints.unique_call_ids in ("history", sent.shares_id_in)
            severity: Severity | None = None if rejected else "warning"
            fix = ""
            if in_one_message and is_repeated(sent.call, step):
                message = f"the {describe(sent.call)} is in its message twice"
                fix = "Drop the copy, and any second result: the call was recorded twice."
            yield Fault(at, message, fix, severity=severity, origin_turn=number_of(step.origin))
        # Some servers number the calls of each reply afresh, and take their own ids back.
        elif not (step.before and step.before.has_shared_ids):
            yield Fault(at, message, severity="note")


_SHARED_ID = "ids must be unique", "duplicate Ids"
DUPLICATE_CALL_ID = Rule(
    "duplicate-call-id",
    "error",
    "Two calls in a history share an id. It is an error on Anthropic, and within one message on "
    "OpenAI; otherwise a warning.",
    "Give each call its own id.",
    "trycua/cua#524.",
    signatures=_SHARED_ID,
    any_host=True,
    on_step=_shared_ids,
    on_refusal=distrusting(_shared_ids, _SHARED_ID),
)


@only_with("odd pairing")
def _unseen_calls(step: Step, _context: TurnContext) -> Iterator[Fault]:
    for link in step.links:
        if step.blind and link.kind == "orphan":
            message = f"{_label(link.result)} answers a call in history that the provider holds"
            yield Fault(step.pointer + link.result.id_at, message)


@only_with("odd call")
def _unseen_tool(call: Call, context: TurnContext) -> Iterator[Fault]:
    if may_be_declared_unseen(call, context):
        message = f"{quote(call.name)} may be among the tools that the provider holds"
        yield Fault(call.name_at, message, subject=call.name)


UNVERIFIABLE = Rule(
    "unverifiable",
    "note",
    "A result or a call depends on state that the provider holds and the session does not show.",
    "Record from the start of the conversation to have it checked.",
    "`previous_response_id`, `conversation`, `prompt`, `cachedContent` and their kin.",
    on_step=_unseen_calls,
    on_call=_unseen_tool,
)


@only_with("calls")
def _call_first(step: Step, _context: TurnContext) -> Iterator[Fault]:
    if not step.calls or step.blind:
        return
    if all(earlier.message.role == "assistant" for earlier in step.backwards()):
        call, origin = step.calls[0].call, step.origin
        made = f", which was made in turn {origin.number}" if origin else ""
        message = f"the history opens with the {describe(call)}{made}"
        yield Fault(step.pointer + call.pointer, message, origin_turn=number_of(origin))


CALL_TURN_ORDER = Rule(
    "call-turn-order",
    "error",
    "The history opens with the model's call, with no user turn before it.",
    "Keep a user turn at the start when you trim the history.",
    "diegosouzapw/OmniRoute#13573.",
    needs="needs-opening-prompt",
    signatures=("function call turn comes immediately after",),
    on_step=_call_first,
)


@only_with("results")
def _echo(step: Step, context: TurnContext) -> Iterator[Fault]:
    for link in step.links:
        if link.sent is None or link.kind == "wrong-id":
            continue
        result, call = link.result, link.sent.call
        at = step.pointer + result.pointer
        if result.namespace != call.namespace:
            yield Fault(at, f"the result of the {describe(call)} does not echo its `toolset_name`")
        elif result.name and result.name != call.name:
            rejected = "needs-result-names" in context.traits
            message = f"this result is named {quote(result.name)}, but answers the {describe(call)}"
            yield Fault(at + result.layout.name, message, severity=None if rejected else "warning")
        elif call.id and not result.id and link.sent.source and link.sent.source.id:
            yield Fault(at, f"this result lacks the id of the {describe(call)}", severity="warning")


RESULT_ECHO = Rule(
    "result-echo",
    "error",
    "A result does not repeat what its call had: Gemini's name or id, or Anthropic's "
    "`toolset_name`. Where Gemini answers 200 with an empty reply, it is a warning.",
    "Copy the field from the call.",
    "archestra-ai/archestra#7583; Anthropic's guide to handling tool calls.",
    needs="echoed-results",
    signatures=("function response name", "toolset_name"),
    on_step=_echo,
)


@only_with("results")
def _running(step: Step, context: TurnContext) -> Iterator[Fault]:
    for result in [link.result for link in step.links if link.result.has_status]:
        block = resolve(step.message.raw, result.pointer)
        at, label = step.pointer + result.pointer, _label(result)
        if block.get("is_error") is not None:
            yield Fault(
                at + "/is_error", f"{label} has both `status` and `is_error`", remedy=("drop",)
            )
        can_wait = context.turn.request.hides_tools or any(
            tool.kind.startswith("wait_") for tool in context.turn.tools
        )
        if result.running and not can_wait:
            yield Fault(at + "/status", f"{label} is running, but no wait tool is declared")


RUNNING_RESULT = Rule(
    "running-result",
    "error",
    "A result with the status `running` needs the wait tool, and one with any status cannot have "
    "`is_error`.",
    "Declare the `wait_20261101` tool, and leave `is_error` out.",
    "anthropic 2.25.0.",
    needs="running-results",
    on_step=_running,
)


def _server_call(step: Step, _context: TurnContext) -> Iterator[Fault]:
    message, before = step.message, step.before
    others = [part for part in message.parts if not isinstance(part, Result)]
    if message.role != "user" or not others or not before:
        return
    finished = {result.id for result in before.message.results}
    for call in (call for call in before.message.calls if call.server and call.id not in finished):
        if step.links:
            said = f"this block is sent while the server's {describe(call)} is open"
            yield Fault(step.pointer + others[0].pointer, said)
        else:
            said = f"the server's {describe(call)} has no result, and the user speaks again"
            fix = "Resend its result too, or drop the call."
            yield Fault(before.pointer + call.pointer, said, fix)


SERVER_CALL_OPEN = Rule(
    "server-call-open",
    "error",
    "While a server tool's call is open, the user message may hold only results of client calls.",
    "Send the results alone, and let the server finish its own call.",
    "Anthropic's guide to handling tool calls.",
    needs="open-server-calls",
    signatures=("was found without a corresponding",),
    on_step=_server_call,
)


RULES = (
    *(MISSING_RESULT, ORPHAN_RESULT, DUPLICATE_RESULT),
    *(RESULT_ORDER, DUPLICATE_CALL_ID, UNVERIFIABLE),
    *(CALL_TURN_ORDER, RESULT_ECHO, RUNNING_RESULT),
    SERVER_CALL_OPEN,
)
