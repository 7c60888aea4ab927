"""Rules on the form of what a request resends: fields, ids, sizes and changed calls."""

from collections.abc import Iterator

from inspector.analysis.turn import Step, Turn
from inspector.dialects.writing import arguments_text
from inspector.model.canonical import Call, Result, Text
from inspector.model.finding import Defect, Fault, Severity
from inspector.model.jsontext import Json, as_object, as_text
from inspector.model.pointer import resolve
from inspector.privacy.display import quote
from inspector.rules.arguments import is_encoded_twice
from inspector.rules.distrust import distrusting
from inspector.rules.history import describe, number_of
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with

FIELD_TYPE = Rule(
    Defect.FIELD_TYPE.value,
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
        "toolUse.input is invalid",
        "cannot unmarshal",
        "unknown field",
    ),
)


def _no_history(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    request = turn.request
    needs_one = "needs-history" in context.traits and not request.state_at
    if needs_one and resolve(request.raw, request.history_at) == [] and not turn.step.depth:
        yield Fault(request.history_at, "the history is empty", "Send at least one user message.")


def _blank(step: Step, context: TurnContext) -> Iterator[Fault]:
    parts = step.message.parts
    for part in parts:
        if isinstance(part, Call) or (isinstance(part, Text) and part.text.strip()):
            continue
        if isinstance(part, Result) and not part.is_error and part.text.strip():
            continue
        # Bedrock has been seen to take white space beside other words, but no empty text.
        has_words = any(isinstance(each, Text) and each.text.strip() for each in parts)
        at = step.pointer + part.pointer
        if isinstance(part, Text) and "needs-visible-text" in context.traits:
            is_noted = any(fault.pointer == part.pointer for fault in step.message.faults)
            is_last_word = step.message.role == "assistant" and step.message.raw["content"] == ""
            if not ((part.text and has_words) or is_noted or is_last_word):
                yield Fault(at, "this text is blank", "Leave it out, or put some words in it.")
        elif isinstance(part, Result) and part.is_error and "needs-error-text" in context.traits:
            has_media = any(not isinstance(each, Text) for each in part.content)
            if not (part.text or has_media or part.server):
                yield Fault(at, "this error result is empty", "Say what went wrong in its content.")


EMPTY_CONTENT = Rule(
    Defect.EMPTY_CONTENT.value,
    "error",
    "The history, or a `tool_calls` array or Gemini content in it, is empty. On Anthropic and "
    "Converse: a text is blank, or an error result is empty.",
    "Leave it out of the history.",
    "The providers' error messages.",
    signatures=(
        "empty array",
        "must be non-empty",
        "must not be empty",
        "non-whitespace text",
        "is blank",
        "cannot be empty",
    ),
    on_step=_blank,
    on_request=_no_history,
)


@only_with("calls", "item id")
def _id_form(step: Step, context: TurnContext, *, trusts: bool = True) -> Iterator[Fault]:
    legal = context.dialect.constraints.legal_id
    trusts = trusts and not context.turn.on_vendor_host
    for call in (sent.call for sent in step.calls):
        if trusts and step.origin and not step.origin.on_vendor_host:
            continue  # Another server takes back the ids that it has issued.
        if call.id == "":
            yield Fault(step.pointer + call.id_at, 'the id "" is empty')
        elif legal and call.id and not legal.fullmatch(call.id):
            message = f"the id {quote(call.id)} does not match {legal.pattern}"
            yield Fault(step.pointer + call.id_at, message)
    if not (item_id := step.message.item_id):
        return
    raw = as_object(step.message.raw)
    prefix = context.dialect.constraints.item_prefixes.get(as_text(raw.get("type")))
    # Other servers issue item ids of their own form.
    own_form = trusts and item_id != raw.get("call_id")
    if prefix and not item_id.startswith(prefix) and not own_form:
        message = f"the item id {quote(item_id)} does not begin with {quote(prefix)}"
        yield Fault(step.pointer + "/id", message, "Resend the item's own `id`, or leave it out.")


_ILL_FORMED_ID = "String should match pattern", "Expected an ID that begins with"
ID_FORM = Rule(
    "id-form",
    "error",
    "A call's id has characters that the API refuses, or a Responses item's `id` has the "
    "wrong prefix.",
    "Rewrite the id the same way in the call and in its result.",
    "Anthropic's API specification; nodetool-ai/nodetool#4252.",
    needs="needs-well-formed-ids",
    signatures=_ILL_FORMED_ID,
    on_step=_id_form,
    on_refusal=distrusting(_id_form, _ILL_FORMED_ID),
)


@only_with("calls", "item id")
def _id_length(step: Step, context: TurnContext) -> Iterator[Fault]:
    if not (step.calls or step.message.item_id) or (most := context.allowed("id-length")) is None:
        return
    severity: Severity | None = "warning" if "takes-some-long-ids" in context.traits else None
    ids = [(sent.call.id, sent.call.id_at) for sent in step.calls]
    for value, at in (*ids, (step.message.item_id, "/id")):
        if value and len(value) > most:
            what = f"characters in the id {quote(value, 30)}"
            yield from context.breach("id-length", len(value), step.pointer + at, what, severity)


ID_LENGTH = Rule(
    "id-length",
    "error",
    "An id is too long. Chat's limit has moved, so there it is a warning.",
    "Shorten the id the same way in the call and in its result.",
    "See the limit `id-length`.",
    signatures=("id': string too long",),
    on_step=_id_length,
)


@only_with("item id")
def _duplicate_item(step: Step, _context: TurnContext) -> Iterator[Fault]:
    if step.repeats_item:
        message = f"the item {quote(step.message.item_id)} is already in the input"
        yield Fault(step.pointer + "/id", message)


DUPLICATE_ITEM = Rule(
    "duplicate-item",
    "error",
    "One Responses item is resent twice.",
    "Send each item once.",
    "vercel/ai#7883.",
    needs="item-ids",
    signatures=("Duplicate item found",),
    on_step=_duplicate_item,
)


_OF_MESSAGES = "arguments-length", "arguments-bytes", "calls-per-message", "result-length"


def _call_size(call: Call, prefix: str, context: TurnContext, *limits: str) -> Iterator[Fault]:
    for limit in limits:
        if call.kind == "function" and (most := context.allowed(limit)) is not None:
            text = arguments_text(call)
            unit = "bytes" if limit == "arguments-bytes" else "characters"
            used = len(text.encode(errors="replace")) if unit == "bytes" else len(text)
            if used > most:
                what = f"{unit} in the arguments of {call.name}"
                yield from context.breach(limit, used, prefix + call.arguments_at, what)


def _made_size(call: Call, context: TurnContext) -> Iterator[Fault]:
    return _call_size(call, "", context, "arguments-bytes")


@only_with("calls", "results")
def _resent_size(step: Step, context: TurnContext) -> Iterator[Fault]:
    if context.limits.keys().isdisjoint(_OF_MESSAGES):
        return
    for sent in step.calls:
        limits = ("arguments-length",) if sent.source else ("arguments-length", "arguments-bytes")
        yield from _call_size(sent.call, step.pointer, context, *limits)
    if step.calls:
        at = step.pointer + "/tool_calls"
        yield from context.breach("calls-per-message", len(step.calls), at, "calls in one message")
    for result in (link.result for link in step.links):
        at = step.pointer + result.pointer + result.layout.payload
        yield from context.breach("result-length", len(result.text), at, "characters in a result")


def _request_size(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    yield from context.breach("body-bytes", turn.exchange.request.size, "", "bytes in the request")
    yield from context.breach("messages", turn.step.depth, turn.request.history_at, "messages")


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
    on_call=_made_size,
    on_step=_resent_size,
    on_request=_request_size,
)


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


def _changes(call: Call, source: Call, step: Step, context: TurnContext) -> Iterator[Fault]:
    number, arguments = number_of(step.origin), call.arguments_or_text
    if call.name != source.name:
        message = f"the {describe(call)} was named {quote(source.name)} in turn {number}"
        yield Fault(step.pointer + call.name_at, message, origin_turn=number)
    # Mending arguments that were broken is what a client should do.
    elif call.arguments != source.arguments and type(source.arguments) is dict:
        is_wrong_type = call.text is None and type(arguments) is str
        if not is_wrong_type and _essence(call, context) != _essence(source, context):
            had = f"the {describe(call)} had {quote(source.arguments)} in turn {number}"
            message = f"{had}, but is resent with {quote(arguments)}"
            yield Fault(step.pointer + call.arguments_at, message, origin_turn=number)


@only_with("calls")
def _altered(step: Step, context: TurnContext) -> Iterator[Fault]:
    for sent in (sent for sent in step.calls if sent.call.kind == "function"):
        call, source = sent.call, sent.source
        if source and source.kind == "function" and step.origin and step.origin_is_sure:
            yield from _changes(call, source, step, context)
        elif not source and call.text is not None and (call.problem or is_encoded_twice(call)):
            problem = "not JSON" if call.problem else "encoded twice"
            message = f"the resent arguments of the {describe(call)} are {problem}"
            fix = "Resend the arguments as one JSON object in a string."
            yield Fault(step.pointer + call.arguments_at, message, fix)


CALL_ALTERED = Rule(
    "call-altered",
    "warning",
    "The client changed a call's name or arguments before resending it, or resends broken "
    "arguments that no recorded reply had.",
    "Resend calls as they came: the model learns from its own history.",
    "The reply that made the call.",
    on_step=_altered,
)


RULES = (
    *(FIELD_TYPE, EMPTY_CONTENT, ID_FORM),
    *(ID_LENGTH, DUPLICATE_ITEM, SIZE_LIMIT),
    CALL_ALTERED,
)
