"""Rules on the history that a request resends."""

import re
from collections.abc import Iterator

from inspector.analysis.pairing import describe, record_answer
from inspector.analysis.rules.base import GOOGLE, Rule, TurnContext
from inspector.analysis.turn import Step, Turn
from inspector.dialects import host_and_path
from inspector.dialects.writing import arguments_text
from inspector.model.canonical import Call, Result
from inspector.model.finding import Fault, Severity
from inspector.model.jsontext import Json, as_object, as_text, try_loads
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
FIELD_TYPE = Rule(
    "field-type",
    "error",
    "A field is missing, has the wrong type, or belongs to another API.",
    "Send the field with the type that this API takes.",
    "The request types of the official SDKs.",
    signatures=(
        "Invalid type for",
        "Missing required parameter",
        "Input should be",
        "Field required",
        "Proto field is not repeating",
        "Invalid value",
    ),
)
EMPTY_CONTENT = Rule(
    "empty-content",
    "error",
    "The history, or a `tool_calls` array, Anthropic text block or Gemini content in it, is empty.",
    "Leave it out of the history.",
    "The providers' error messages.",
    signatures=("empty array", "must be non-empty", "must not be empty"),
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
ID_FORM = Rule(
    "id-form",
    "error",
    "A call's id has characters that Anthropic refuses, or a Responses item's `id` has the "
    "wrong prefix.",
    "Rewrite the id the same way in the call and in its result.",
    "Anthropic's API specification; nodetool-ai/nodetool#4252.",
    ("anthropic", "openai-responses"),
    ("String should match pattern", "Expected an ID that begins with"),
)
ID_LENGTH = Rule(
    "id-length",
    "error",
    "An id is too long. Chat's limit has moved, so there it is a warning.",
    "Shorten the id the same way in the call and in its result.",
    "See the limit `id-length`.",
    signatures=("id': string too long",),
)
DUPLICATE_ITEM = Rule(
    "duplicate-item",
    "error",
    "One Responses item is resent twice.",
    "Send each item once.",
    "vercel/ai#7883.",
    ("openai-responses",),
    ("Duplicate item found",),
)
SIZE_LIMIT = Rule(
    "size-limit",
    "error",
    "A request, a message, a call's arguments or a result is larger than the provider takes.",
    "Shorten it, or pass large data by reference.",
    "See the limits on lengths, bytes, messages and calls.",
    signatures=(
        "string_above_max_length",
        "string too long",
        "request_too_large",
        "exceeds the maximum",
        "tool_calls': array too long",
    ),
)
CALL_ALTERED = Rule(
    "call-altered",
    "warning",
    "The client changed a call's name or arguments before resending it, or resends broken "
    "arguments that no recorded reply had.",
    "Resend calls as they came: the model learns from its own history.",
    "The reply that made the call.",
)

_ANTHROPIC_ID = re.compile(r"[a-zA-Z0-9_-]+")
_ITEM_PREFIXES = {
    "function_call": "fc",
    "custom_tool_call": "ctc",
    "reasoning": "rs",
    "message": "msg",
}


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


@EMPTY_CONTENT.on("request")
def _no_history(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    request = turn.request
    needs_one = turn.dialect.name in ("anthropic", "gemini") and not request.state_at
    if needs_one and resolve(request.raw, request.history_at) == [] and not turn.step.depth:
        yield Fault(request.history_at, "the history is empty", "Send at least one user message.")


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


@ID_FORM.on("step")
def _id_form(step: Step, context: TurnContext) -> Iterator[Fault]:
    anthropic = context.dialect.name == "anthropic"
    for call in (pending.call for pending in step.calls):
        if step.origin and not step.origin.on_vendor_host and not context.turn.on_vendor_host:
            continue  # Another server takes back the ids that it has issued.
        if call.id == "" or (anthropic and call.id and not _ANTHROPIC_ID.fullmatch(call.id)):
            problem = "is empty" if not call.id else f"does not match {_ANTHROPIC_ID.pattern}"
            yield Fault(step.pointer + call.id_at, f"the id {quote(call.id)} {problem}")
    item_id, raw = step.message.item_id, step.message.raw
    prefix = item_id and _ITEM_PREFIXES.get(as_text(raw.get("type")))
    # Other servers issue item ids of their own form.
    own_form = not context.turn.on_vendor_host and item_id != as_object(raw).get("call_id")
    if prefix and not item_id.startswith(prefix) and not own_form:
        message = f"the item id {quote(item_id)} does not begin with {quote(prefix)}"
        yield Fault(step.pointer + "/id", message, "Resend the item's own `id`, or leave it out.")


@ID_LENGTH.on("step")
def _id_length(step: Step, context: TurnContext) -> Iterator[Fault]:
    severity: Severity | None = "warning" if context.dialect.name == "openai-chat" else None
    ids = [(pending.call.id, pending.call.id_at) for pending in step.calls]
    for identifier, at in (*ids, (step.message.item_id, "/id")):
        if identifier and context.exceeds("id-length", len(identifier)):
            what = f"characters in the id {quote(identifier, 30)}"
            yield from context.breach(
                "id-length", len(identifier), step.pointer + at, what, severity
            )


@DUPLICATE_ITEM.on("step")
def _duplicate_item(step: Step, context: TurnContext) -> Iterator[Fault]:
    if context.thread.with_id("item", step.message.item_id):
        yield Fault(
            step.pointer + "/id", f"the item {quote(step.message.item_id)} is already in the input"
        )


def _call_size(call: Call, prefix: str, context: TurnContext, *limits: str) -> Iterator[Fault]:
    for limit in limits:
        if call.kind == "function" and context.profile.allowed(context.dialect, limit) is not None:
            text = arguments_text(call)
            unit = "bytes" if limit == "arguments-bytes" else "characters"
            used = len(text.encode(errors="replace")) if unit == "bytes" else len(text)
            what = f"{unit} in the arguments of {call.name}"
            yield from context.breach(limit, used, prefix + call.arguments_at, what)


@SIZE_LIMIT.on("call")
def _made_size(call: Call, context: TurnContext) -> Iterator[Fault]:
    return _call_size(call, "", context, "arguments-bytes")


@SIZE_LIMIT.on("step")
def _resent_size(step: Step, context: TurnContext) -> Iterator[Fault]:
    for pending in step.calls:
        limits = (
            ("arguments-length",) if pending.source else ("arguments-length", "arguments-bytes")
        )
        yield from _call_size(pending.call, step.pointer, context, *limits)
    if step.calls:
        at = step.pointer + "/tool_calls"
        yield from context.breach("calls-per-message", len(step.calls), at, "calls in one message")
    for result in (link.result for link in step.links):
        at = step.pointer + result.pointer + result.layout.payload
        yield from context.breach("result-length", len(result.text), at, "characters in a result")


@SIZE_LIMIT.on("request")
def _request_size(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    bedrock = host_and_path(turn.exchange.url)[0].startswith("bedrock")
    cloud = "vertex-" if context.on_vertex else "bedrock-" if bedrock else ""
    limit = cloud + "body-bytes" if turn.dialect.name == "anthropic" else "body-bytes"
    yield from context.breach(limit, turn.exchange.request.size, "", "bytes in the request")
    yield from context.breach("messages", turn.step.depth, turn.request.history_at, "messages")


def _essence(call: Call, context: TurnContext) -> Json:
    """Arguments without nulls and the schema's defaults, which clients drop or fill in."""
    if type(call.arguments) is not dict:
        return call.arguments
    tool = context.turn.tool_for(call)
    properties = as_object(resolve(tool.schema, "/properties")) if tool else {}
    return {
        key: value
        for key, value in call.arguments.items()
        if value not in (None, as_object(properties.get(key)).get("default"))
    }


@CALL_ALTERED.on("step")
def _altered(step: Step, context: TurnContext) -> Iterator[Fault]:
    for pending in step.calls:
        call, source, origin = pending.call, pending.source, step.origin
        at = step.pointer + call.arguments_at
        if call.kind != "function":
            continue
        if not (source and origin and step.origin_is_sure and source.kind == "function"):
            double = (
                type(call.arguments) is str
                and call.text
                and type(try_loads(call.arguments)) is dict
            )
            if not source and call.text is not None and (call.problem or double):
                problem = "encoded twice" if double else "not JSON"
                yield Fault(
                    at,
                    f"the resent arguments of the {describe(call)} are {problem}",
                    "Resend the arguments as one JSON object in a string.",
                )
        elif call.name != source.name:
            message = f"the {describe(call)} was named {quote(source.name)} in turn {origin.number}"
            yield Fault(step.pointer + call.name_at, message, origin_turn=origin.number)
        # Mending arguments that were broken is what a client should do.
        elif (
            call.arguments != source.arguments
            and type(source.arguments) is dict
            and _essence(call, context) != _essence(source, context)
        ):
            sent = call.text if call.problem else call.arguments
            if call.text is None and type(sent) is str:
                continue
            message = (
                f"the {describe(call)} had {quote(source.arguments)} in turn {origin.number}, but "
                f"is resent with {quote(sent)}"
            )
            yield Fault(at, message, origin_turn=origin.number)
