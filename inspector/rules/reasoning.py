"""Rules on the reasoning state that each provider wants back untouched."""

from collections.abc import Iterator
from itertools import takewhile

from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Part, Reasoning, Text, before_fallback
from inspector.model.finding import Fault, Severity
from inspector.model.pointer import resolve
from inspector.privacy.display import quote
from inspector.providers import quirks_of, vendor_of, vendors
from inspector.rules.distrust import distrusting
from inspector.rules.history import describe, number_of
from inspector.rules.rule import Rule, TurnContext
from inspector.rules.signs import only_with

_RESEND = "Append the reply's content to the history exactly as it came."


def _reasoning(parts: tuple[Part, ...]) -> list[Reasoning]:
    return [part for part in parts if isinstance(part, Reasoning)]


def assistant_run(step: Step) -> list[Step]:
    """The assistant's consecutive steps that end with this one."""
    return list(takewhile(lambda each: each.message.role == "assistant", step.backwards()))[::-1]


def latest_reply(turn: Turn) -> Step | None:
    step = turn.step
    while step.before and step.message.role != "assistant":
        step = step.before
    return step if step.before else None


def is_stored(turn: Turn) -> bool:
    return turn.request.raw.get("store") is not False


@only_with("item id")
def _item_missing(step: Step, _context: TurnContext) -> Iterator[Fault]:
    origin = step.origin
    if not (origin and step.lacks_item and step.origin_is_sure) or _reasoning(step.message.parts):
        return
    if any(part.item_id == step.lacks_item for part in _reasoning(origin.reply.parts)):
        lacking = f"the reasoning item that led to it in turn {origin.number}"
        message = f"the item {quote(step.message.item_id)} is resent without {lacking}"
        yield Fault(step.pointer, message, origin_turn=origin.number)


REASONING_ITEM_MISSING = Rule(
    "reasoning-item-missing",
    "error",
    "An item is resent with its id, but without the reasoning item that came before it.",
    "Resend the reasoning item too, or leave the `id` out.",
    "TanStack/ai#1212; continuedev/continue#12056.",
    needs="item-ids",
    signatures=("without its required 'reasoning' item",),
    on_step=_item_missing,
)


def _alone(step: Step, following: Step | None, context: TurnContext) -> Iterator[Fault]:
    found = _reasoning(step.message.parts)
    if not found or not found[0].item_id or step.depth <= step.stored:
        return
    origin = step.origin
    is_followed = following and following.message.role == "assistant"
    # With its content attached, a reasoning item does not depend on stored items' ids.
    by_id = origin and not found[0].signature and context.turn.on_vendor_host
    if not is_followed or (by_id and following and not following.message.item_id):
        made = f" in turn {origin.number}" if origin else ""
        lacking = "the id of the item" if is_followed else "the item"
        item = f"the reasoning item {quote(found[0].item_id)}"
        message = f"{item} is resent without {lacking} that followed it{made}"
        self_contained = found[0].signature and not is_stored(context.turn)
        severity: Severity | None = "warning" if self_contained else None
        yield Fault(step.pointer, message, severity=severity, origin_turn=number_of(origin))


def _alone_before(step: Step, context: TurnContext) -> Iterator[Fault]:
    if step.before:
        yield from _alone(step.before, step, context)


def _alone_at_end(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    return _alone(turn.step, None, context)


REASONING_ITEM_ALONE = Rule(
    "reasoning-item-alone",
    "error",
    "A reasoning item is resent without the item that it led to.",
    "Resend the item that followed it, with its `id`, or drop the reasoning item too.",
    "vercel/ai#7099.",
    needs="item-ids",
    signatures=("required following item",),
    on_step=_alone_before,
    on_request=_alone_at_end,
)


@only_with("reasoning")
def _not_stored(step: Step, _context: TurnContext) -> Iterator[Fault]:
    if step.is_reference or (step.origin and is_stored(step.origin)):
        return
    for part in _reasoning(step.message.parts):
        if part.item_id.startswith("rs_") and not part.signature:
            item = f"the reasoning item {quote(part.item_id)}"
            yield Fault(step.pointer, f"{item} has no `encrypted_content`, and was not stored")


REASONING_NOT_STORED = Rule(
    "reasoning-not-stored",
    "error",
    "With `store: false`, a reasoning item is resent by its id alone.",
    'Ask for "include": ["reasoning.encrypted_content"], and resend that field.',
    "earendil-works/pi#5059.",
    needs="item-ids",
    signatures=("Items are not persisted",),
    applies=lambda request: request.raw.get("store") is False,
    on_step=_not_stored,
)


@only_with("item id")
def _item_not_stored(step: Step, _context: TurnContext) -> Iterator[Fault]:
    is_by_id = step.is_reference and not resolve(step.message.raw, "/encrypted_content")
    if is_by_id and (origin := step.origin) and not is_stored(origin):
        message = f"the item {quote(step.message.item_id)} of turn {origin.number} was not stored"
        yield Fault(step.pointer + "/id", message, origin_turn=origin.number)


def _reply_not_stored(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    parent = turn.parent if turn.request.previous_id else None
    # A WebSocket keeps its last reply in memory, stored or not.
    if parent and not is_stored(parent) and turn.exchange.method != "WS":
        message = f"the reply of turn {parent.number} was not stored"
        yield Fault(turn.request.state_at, message, origin_turn=parent.number)


STATE_NOT_STORED = Rule(
    "state-not-stored",
    "error",
    "A request refers by id to a reply or an item that was made with `store: false`.",
    "Store the earlier reply, or resend its items in full.",
    "OpenAI's error messages; earendil-works/pi#5059.",
    needs="stored-replies",
    signatures=("Items are not persisted", "Previous response with id"),
    on_step=_item_not_stored,
    on_request=_reply_not_stored,
)


@only_with("reasoning")
def _unsigned(step: Step, _context: TurnContext, *, trusts: bool = True) -> Iterator[Fault]:
    origin = step.origin
    for part in (part for part in _reasoning(step.message.parts) if not part.signature):
        message = "this thinking block has no signature"
        signed = [bool(made.signature) for made in _reasoning(origin.reply.parts)] if origin else []
        if origin and signed and all(signed):
            message += f"; it had one in turn {origin.number}"
        elif trusts and origin and not origin.on_vendor_host and not all(signed):
            continue  # Another server may never sign its thinking.
        yield Fault(step.pointer + part.pointer, message, origin_turn=number_of(origin))


_UNSIGNED = "signature: Field required", "Invalid `signature`"
THINKING_SIGNATURE = Rule(
    "thinking-signature",
    "error",
    "A thinking block is resent without its signature.",
    _RESEND,
    "dirge-code/dirge#823.",
    needs="signed-thinking",
    signatures=_UNSIGNED,
    on_step=_unsigned,
    on_refusal=distrusting(_unsigned, _UNSIGNED),
)


def _needs_thinking(turn: Turn, origin: Turn, run: list[Step]) -> bool:
    """The request answers the calls of `run`, and thinking is still on."""
    setting = resolve(turn.request.raw, turn.request.thinking_at)
    was_left_out = resolve(origin.request.raw, origin.request.thinking_at) and not setting
    if was_left_out or resolve(setting, "/type") == "disabled":
        return False
    later = takewhile(lambda step: step is not run[-1], turn.step.backwards())
    return any(step.calls for step in run) and not any(step.is_prompt for step in later)


def _thinking_altered(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    latest = latest_reply(turn)
    if not (latest and latest.origin and latest.origin_is_sure) or latest.depth <= turn.step.stored:
        return
    origin, number = latest.origin, latest.origin.number
    made = _reasoning(parts := origin.reply.parts)
    made = made and _reasoning(parts[len(before_fallback(parts)) :])
    if not made or origin.dialect is not turn.dialect or origin.request.model != turn.request.model:
        return
    run = assistant_run(latest)
    sent = [(s.pointer + part.pointer, part) for s in run for part in _reasoning(s.message.parts)]
    covers_text = "signed-thinking" in context.traits
    if len(sent) < len(made):
        if _needs_thinking(turn, origin, run):
            at = run[0].pointer + ("/content" if covers_text else "")
            said = f"thinking that came with the calls of turn {number} is not resent"
            # Claude has been seen to take the loss where thinking was its own default.
            is_refused = covers_text and resolve(turn.request.raw, turn.request.thinking_at)
            yield Fault(at, said, severity=None if is_refused else "warning", origin_turn=number)
        return
    for (at, part), was in zip(sent[-len(made) :], made, strict=True):
        differs = part.signature != was.signature or (covers_text and part.text != was.text)
        if differs and (part.signature or not covers_text):
            field = "signature" if part.signature != was.signature else "text"
            said = f"the {field} of this thinking differs from the reply of turn {number}"
            yield Fault(at, said, origin_turn=number)
    must_open = covers_text and len(run) == 1 and origin.reply.parts[0] is made[0]
    is_moved = must_open and isinstance(latest.message.parts[0], Text | Call)
    if is_moved and _needs_thinking(turn, origin, run):
        said = f"the thinking of turn {number} no longer opens its message"
        yield Fault(sent[0][0], said, origin_turn=number)


THINKING_ALTERED = Rule(
    "thinking-altered",
    "error",
    "The thinking of the reply whose calls are being answered is dropped, edited or moved. "
    "Dropping it is a warning where the request does not set `thinking`.",
    _RESEND,
    "Anthropic's thinking guide and error reference.",
    needs="kept-thinking",
    signatures=(
        "cannot be modified",
        "Invalid `signature`",
        "Expected `thinking`",
        "thought signature",
    ),
    on_request=_thinking_altered,
)


def _system_texts(turn: Turn, volatile: tuple[str, ...]) -> list[str]:
    texts = (part.text for part in turn.request.system if isinstance(part, Text))
    return [text for text in texts if not text.startswith(volatile)]


def _prefix(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    setting = resolve(turn.request.raw, "/thinking/block_binding/prefix_mismatch_behavior")
    step = latest_reply(turn)
    if setting == "drop_block" or not (step and step.origin):
        return
    origin, blocks = step.origin, _reasoning(step.message.parts)
    if not (blocks and _reasoning(origin.reply.parts)):
        return
    volatile = vendor_of(turn.dialect).volatile_system
    is_new_system = _system_texts(origin, volatile) != _system_texts(turn, volatile)
    if is_new_system or not step.prefix_is_intact:
        changed = "the system prompt" if is_new_system else "an earlier message"
        message = f"{changed} has changed since this thinking was made in turn {origin.number}"
        severity: Severity | None = "error" if setting == "error" else None
        at = step.pointer + blocks[0].pointer
        yield Fault(at, message, severity=severity, origin_turn=origin.number)


THINKING_PREFIX = Rule(
    "thinking-prefix",
    "warning",
    "On the newest Claude models, a thinking block is void once the system prompt or a message "
    "before it changes. Accounts made before 31 August 2026 are exempt unless they opt in, so "
    "it is an error only where the request does.",
    "Only append to the history, or set `thinking.block_binding.prefix_mismatch_behavior` to "
    '"drop_block".',
    "Anthropic's guide to preserved thinking.",
    needs="signed-thinking",
    signatures=("bound to a different conversation",),
    applies=lambda request: "bound-thinking" in quirks_of(request.model),
    on_request=_prefix,
)


def _standard_base64(signature: str) -> str:
    """Google's SDK resends a signature in the URL-safe alphabet."""
    return signature.replace("-", "+").replace("_", "/").rstrip("=")


@only_with("calls")
def _thought_signature(step: Step, context: TurnContext) -> Iterator[Fault]:
    if not step.calls or any(earlier.calls for earlier in assistant_run(step)[:-1]):
        return
    call, source = step.calls[0].call, step.calls[0].source
    at = step.pointer + call.pointer
    came_with = source.signature if source and step.origin_is_sure else ""
    number = number_of(step.origin)
    # A gateway that sent no signature with the call keeps it by its own means.
    if not (came_with or "needs-call-signatures" in context.traits):
        return
    if not call.signature:
        had = f"; it had one in turn {number}" if came_with else ""
        message = f"the {describe(call)} has no thought signature{had}"
        is_needed = context.provider and "needs-call-signatures" in context.provider.traits
        yield Fault(at, message, origin_turn=number, elsewhere="error" if is_needed else None)
    elif came_with and _standard_base64(call.signature) != _standard_base64(came_with):
        # A stand-in is accepted, but the model then goes on without its reasoning.
        stand_in = any(call.signature.startswith(each.signature_stand_ins) for each in vendors())
        problem = "is a stand-in for" if stand_in else "differs from"
        message = f"the thought signature of the {describe(call)} {problem} that of turn {number}"
        severity: Severity | None = "warning" if stand_in else None
        yield Fault(at, message, _RESEND, severity=severity, origin_turn=number)


THOUGHT_SIGNATURE = Rule(
    "thought-signature",
    "error",
    "From Gemini 3, the first call of each model step since the user last spoke needs the "
    "`thoughtSignature` that it came with.",
    "Resend the part as it came. For a call from another model, use "
    "`skip_thought_signature_validator`.",
    "Gemini's guide to thought signatures.",
    needs="call-signatures",
    signatures=("thought_signature", "thought signature"),
    applies=lambda request: "signs-calls" in quirks_of(request.model),
    lapses_at_prompt=True,
    on_step=_thought_signature,
)


RULES = (
    *(REASONING_ITEM_MISSING, REASONING_ITEM_ALONE, REASONING_NOT_STORED),
    *(STATE_NOT_STORED, THINKING_SIGNATURE, THINKING_ALTERED),
    *(THINKING_PREFIX, THOUGHT_SIGNATURE),
)
