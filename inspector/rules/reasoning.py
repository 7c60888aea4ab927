"""Rules on the reasoning state that each provider wants back untouched."""

from collections.abc import Iterator
from itertools import takewhile

from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Part, Reasoning, Text
from inspector.model.finding import Fault, Severity
from inspector.model.pointer import resolve
from inspector.privacy.display import quote
from inspector.providers import quirks_of, vendor_of, vendors
from inspector.rules.history import describe, number_of
from inspector.rules.rule import Rule, TurnContext

_RESEND = "Append the reply's content to the history exactly as it came."


def _reasoning(parts: tuple[Part, ...]) -> list[Reasoning]:
    return [part for part in parts if isinstance(part, Reasoning)]


def _run(step: Step) -> list[Step]:
    """The assistant's consecutive steps that end with this one."""
    run = []
    for earlier in step.backwards():
        if earlier.message.role != "assistant":
            break
        run.append(earlier)
    return run[::-1]


def _item_missing(step: Step, _context: TurnContext) -> Iterator[Fault]:
    origin, item_id = step.origin, step.message.item_id
    if not (origin and step.lacks_item and step.origin_is_sure) or _reasoning(step.message.parts):
        return
    if any(part.item_id == step.lacks_item for part in _reasoning(origin.reply.parts)):
        message = (
            f"the item {quote(item_id)} is resent without the reasoning item that led to it in "
            f"turn {origin.number}"
        )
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
    led_on = following and following.message.role == "assistant"
    # With its content attached, a reasoning item does not depend on stored items' ids.
    by_id = origin and not found[0].signature and context.turn.on_vendor_host
    if not led_on or (by_id and following and not following.message.item_id):
        made = f" in turn {origin.number}" if origin else ""
        lacking = "the id of the item" if led_on else "the item"
        message = (
            f"the reasoning item {quote(found[0].item_id)} is resent without {lacking} that "
            f"followed it{made}"
        )
        self_contained = found[0].signature and context.turn.request.raw.get("store") is False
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


def _not_stored(step: Step, context: TurnContext) -> Iterator[Fault]:
    for part in _reasoning(step.message.parts):
        was_stored = step.origin and step.origin.request.raw.get("store") is not False
        if part.item_id.startswith("rs_") and not (
            part.signature or was_stored or step.is_reference
        ):
            message = (
                f"the reasoning item {quote(part.item_id)} has no `encrypted_content`, and was "
                "not stored"
            )
            yield Fault(step.pointer, message)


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


def _item_not_stored(step: Step, _context: TurnContext) -> Iterator[Fault]:
    if step.is_reference and step.origin and step.origin.request.raw.get("store") is False:
        message = (
            f"the item {quote(step.message.item_id)} of turn {step.origin.number} was not stored"
        )
        yield Fault(step.pointer + "/id", message, origin_turn=step.origin.number)


def _reply_not_stored(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    parent = turn.parent if turn.request.previous_id else None
    # A WebSocket keeps its last reply in memory, stored or not.
    if parent and parent.request.raw.get("store") is False and turn.exchange.method != "WS":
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


def _unsigned(step: Step, _context: TurnContext) -> Iterator[Fault]:
    for part in _reasoning(step.message.parts):
        origin = step.origin
        never_signed = origin and any(not made.signature for made in _reasoning(origin.reply.parts))
        if not part.signature and not (never_signed and origin and not origin.on_vendor_host):
            had = f"; it had one in turn {origin.number}" if origin and not never_signed else ""
            yield Fault(
                step.pointer + part.pointer,
                f"this thinking block has no signature{had}",
                origin_turn=number_of(origin),
            )


THINKING_SIGNATURE = Rule(
    "thinking-signature",
    "error",
    "A thinking block is resent without its signature.",
    _RESEND,
    "dirge-code/dirge#823.",
    needs="signed-thinking",
    signatures=("signature: Field required", "Invalid `signature`"),
    on_step=_unsigned,
)


def _thinking_altered(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    latest = next((s for s in turn.step.backwards() if s.message.role == "assistant"), None)
    origin = latest and latest.origin_is_sure and latest.origin
    if (
        not (latest and origin)
        or latest.depth <= turn.step.stored
        or origin.dialect is not turn.dialect
    ):
        return
    made, run = _reasoning(origin.reply.parts), _run(latest)
    if not made or origin.request.model != turn.request.model:
        return
    sent = [(step, part) for step in run for part in _reasoning(step.message.parts)]
    covers_text = "signed-thinking" in context.traits
    pairs = zip(sent[-len(made) :], made, strict=False) if len(sent) >= len(made) else ()
    for (step, part), was in pairs:
        differs = part.signature != was.signature or (covers_text and part.text != was.text)
        if differs and (part.signature or not covers_text):
            field = "signature" if part.signature != was.signature else "text"
            message = f"the {field} of this thinking differs from the reply of turn {origin.number}"
            yield Fault(step.pointer + part.pointer, message, origin_turn=origin.number)
    thinking_off = resolve(turn.request.raw, "/thinking/type") == "disabled" or (
        origin.request.raw.get("thinking") and not turn.request.raw.get("thinking")
    )
    moved_on = any(
        step.is_prompt for step in takewhile(lambda s: s is not latest, turn.step.backwards())
    )
    if thinking_off or moved_on or not any(step.calls for step in run):
        return
    at = run[0].pointer + ("/content" if covers_text else "")
    if len(sent) < len(made):
        message = f"thinking that came with the calls of turn {origin.number} is not resent"
        yield Fault(
            at, message, severity=None if covers_text else "warning", origin_turn=origin.number
        )
    elif (
        covers_text
        and origin.reply.parts[0] is made[0]
        and isinstance(run[-1].message.parts[0], Text | Call)
        and len(run) == 1
    ):
        message = f"the thinking of turn {origin.number} no longer opens its message"
        yield Fault(sent[0][0].pointer + sent[0][1].pointer, message, origin_turn=origin.number)


THINKING_ALTERED = Rule(
    "thinking-altered",
    "error",
    "The thinking of the reply whose calls are being answered is dropped, edited or moved.",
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


def _prefix(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
    setting = resolve(turn.request.raw, "/thinking/block_binding/prefix_mismatch_behavior")
    step = next((s for s in turn.step.backwards() if s.message.role == "assistant"), None)
    origin = step and step.origin
    if setting == "drop_block" or not (
        step and origin and (blocks := _reasoning(step.message.parts))
    ):
        return
    if not _reasoning(origin.reply.parts):
        return
    volatile = vendor_of(turn.dialect).volatile_system
    old, new = (
        [
            p.text
            for p in each.request.system
            if isinstance(p, Text) and not p.text.startswith(volatile)
        ]
        for each in (origin, turn)
    )
    changed = "the system prompt" if old != new else "an earlier message"
    if old != new or not step.prefix_is_intact:
        yield Fault(
            step.pointer + blocks[0].pointer,
            f"{changed} has changed since this thinking was made in turn {origin.number}",
            severity="error" if setting == "error" else None,
            origin_turn=origin.number,
        )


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


def _thought_signature(step: Step, context: TurnContext) -> Iterator[Fault]:
    if not step.calls or any(earlier.calls for earlier in _run(step)[:-1]):
        return
    call = step.calls[0].call
    source = step.calls[0].source
    at = step.pointer + step.calls[0].call.pointer
    came_with = source.signature if source and step.origin_is_sure else ""
    number = number_of(step.origin)
    # A gateway before a provider that needs it keeps it in its own way.
    if not (came_with or "needs-call-signatures" in context.traits):
        return
    provider = context.provider
    if not call.signature:
        had = f"; it had one in turn {number}" if came_with else ""
        message = f"the {describe(call)} has no thought signature{had}"
        is_needed = provider and "needs-call-signatures" in provider.traits
        yield Fault(at, message, origin_turn=number, elsewhere="error" if is_needed else None)
    elif came_with and _bits(call.signature) != _bits(came_with):
        # A stand-in is accepted, but the model then goes on without its reasoning.
        stand_in = any(call.signature.startswith(each.signature_stand_ins) for each in vendors())
        problem = "is a stand-in for" if stand_in else "differs from"
        message = f"the thought signature of the {describe(call)} {problem} that of turn {number}"
        yield Fault(
            at, message, _RESEND, severity="warning" if stand_in else None, origin_turn=number
        )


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


def _bits(signature: str) -> str:
    """Google's SDK resends a signature in the URL-safe alphabet."""
    return signature.replace("-", "+").replace("_", "/").rstrip("=")


RULES = (
    *(REASONING_ITEM_MISSING, REASONING_ITEM_ALONE, REASONING_NOT_STORED),
    *(STATE_NOT_STORED, THINKING_SIGNATURE, THINKING_ALTERED),
    *(THINKING_PREFIX, THOUGHT_SIGNATURE),
)
