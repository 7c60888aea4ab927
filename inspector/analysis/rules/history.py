"""Rules on how the calls and results in a request's history pair up."""

from collections.abc import Iterator

from inspector.analysis.pairing import describe, record_answer
from inspector.analysis.rules.base import GOOGLE, Rule, TurnContext
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Result
from inspector.model.finding import Fault, Severity
from inspector.model.pointer import resolve
from inspector.model.text import quote

MISSING_RESULT = Rule(
    "missing-result",
    "error",
    "A call in the history has no result.",
    "Answer every call, with an error result if it failed or was interrupted.",
    "BerriAI/litellm#10083; anthropics/claude-code#8210; google-gemini/gemini-cli#16543.",
    signatures=(
        "must be followed by tool messages",
        "No tool output found",
        "ids were found without",
        "number of function response parts",
    ),
    any_host=True,
)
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
        *MISSING_RESULT.signatures,
    ),
    any_host=True,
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
        "number of function response parts",
    ),
    any_host=True,
)
RESULT_ORDER = Rule(
    "result-order",
    "error",
    "A result is not where the provider requires it. Only Responses and Interactions take one "
    "anywhere after its call.",
    "Put the results directly after their calls.",
    "Anthropic's guide to handling tool calls; QwenLM/qwen-code#8161.",
    signatures=ORPHAN_RESULT.signatures,
    any_host=True,
)
DUPLICATE_CALL_ID = Rule(
    "duplicate-call-id",
    "error",
    "Two calls in a history share an id. It is an error on Anthropic, and within one message on "
    "OpenAI; otherwise a warning.",
    "Give each call its own id.",
    "trycua/cua#524.",
    signatures=("ids must be unique",),
    any_host=True,
)
UNVERIFIABLE = Rule(
    "unverifiable",
    "note",
    "A result or a call depends on state that the provider holds and the session does not show.",
    "Record from the start of the conversation to have it checked.",
    "`previous_response_id`, `conversation`, `prompt`, `cachedContent` and their kin.",
)
CALL_TURN_ORDER = Rule(
    "call-turn-order",
    "error",
    "The history opens with the model's call, with no user turn before it.",
    "Keep a user turn at the start when you trim the history.",
    "diegosouzapw/OmniRoute#13573.",
    ("gemini",),
    ("function call turn comes immediately after",),
)
RESULT_ECHO = Rule(
    "result-echo",
    "error",
    "A result does not repeat what its call had: Gemini's name or id, or Anthropic's "
    "`toolset_name`. Where Gemini answers 200 with an empty reply, it is a warning.",
    "Copy the field from the call.",
    "archestra-ai/archestra#7583; Anthropic's guide to handling tool calls.",
    ("anthropic", *GOOGLE),
    ("function response name", "toolset_name"),
)
RUNNING_RESULT = Rule(
    "running-result",
    "error",
    "A result with the status `running` needs the wait tool, and cannot have `is_error`.",
    "Declare the `wait_20261101` tool, and leave `is_error` out.",
    "anthropic 2.25.0.",
    ("anthropic",),
)
SERVER_CALL_OPEN = Rule(
    "server-call-open",
    "error",
    "While a server tool's call is open, the user message may hold only results of client calls.",
    "Send the results alone, and let the server finish its own call.",
    "Anthropic's guide to handling tool calls.",
    ("anthropic",),
    ("was found without a corresponding",),
)


@MISSING_RESULT.on("request")
def _missing(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    for pending in turn.step.waiting:
        call, origin = pending.call, pending.step.origin
        if call.may_wait:
            continue
        record_answer(pending, "missing", turn, turn.step, None)
        stored = pending.step.depth <= turn.step.stored
        message = f"the {describe(call)} has no result"
        answer = origin.answers.get(pending.source) if origin and pending.source else None
        if answer and answer.result and answer.turn is not turn:
            message += (
                f": turn {answer.turn.number} had one; the history dropped it in turn {turn.number}"
            )
        elif origin:
            message += f"; it was made in turn {origin.number}"
        # Items can join a stored conversation, or hide behind a reference, out of our sight.
        unsure = (stored and turn.request.conversation_id) or _hidden_since(pending.step, turn)
        yield Fault(
            turn.request.history_at if stored else pending.step.pointer + call.pointer,
            message,
            severity="warning" if unsure else None,
            origin_turn=origin.number if origin else None,
            subject=f"{describe(call)} {origin.number if origin else ''} {call.pointer}",
        )


def _hidden_since(step: Step, turn: Turn) -> bool:
    return turn.step.blind and not step.blind


@CALL_TURN_ORDER.on("step")
def _call_first(step: Step, _context: TurnContext) -> Iterator[Fault]:
    if (
        step.calls
        and not step.blind
        and all(s.message.role == "assistant" for s in step.backwards())
    ):
        call, origin = step.calls[0].call, step.origin
        made = f", which was made in turn {origin.number}" if origin else ""
        message = f"the history opens with the {describe(call)}{made}"
        yield Fault(
            step.pointer + call.pointer, message, origin_turn=origin.number if origin else None
        )


@RESULT_ECHO.on("step")
def _echo(step: Step, context: TurnContext) -> Iterator[Fault]:
    for link in step.links:
        if link.pending is None or link.wrong_id:
            continue
        result, call, at = link.result, link.pending.call, step.pointer + link.result.pointer
        if result.namespace != call.namespace:
            yield Fault(at, f"the result of the {describe(call)} does not echo its `toolset_name`")
        elif result.name and result.name != call.name:
            rejected = context.on_vertex or context.dialect.name != "gemini"
            severity: Severity | None = None if rejected else "warning"
            message = f"this result is named {quote(result.name)}, but answers the {describe(call)}"
            yield Fault(at + result.layout.name, message, severity=severity)
        elif call.id and not result.id and link.pending.source and link.pending.source.id:
            yield Fault(at, f"this result lacks the id of the {describe(call)}", severity="warning")


@RUNNING_RESULT.on("step")
def _running(step: Step, context: TurnContext) -> Iterator[Fault]:
    for result in (link.result for link in step.links if link.result.running):
        at = step.pointer + result.pointer
        if resolve(step.message.raw, result.pointer + "/is_error") is not None:
            yield Fault(
                at + "/is_error",
                f"the result for {quote(result.id)} has both `status` and `is_error`",
            )
        if not any(tool.kind.startswith("wait_") for tool in context.turn.request.toolset.tools):
            yield Fault(
                at + "/status",
                f"the result for {quote(result.id)} is running, but no wait tool is declared",
            )


@SERVER_CALL_OPEN.on("step")
def _server_call(step: Step, context: TurnContext) -> Iterator[Fault]:
    message, before = step.message, step.before
    for result in (result for result in message.results if result.server and not step.blind):
        made_here = any(call.id == result.id for call in message.calls)
        if not made_here and not context.thread.with_id("server-call", result.id):
            said = f"the server's result for {quote(result.id)} has no call before it"
            yield Fault(step.pointer + result.id_at, said, rule=ORPHAN_RESULT.id)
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
            yield Fault(
                before.pointer + call.pointer, said, "Resend its result too, or drop the call."
            )
