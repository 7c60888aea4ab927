"""Rules on the reasoning state that each provider wants back untouched."""

import re
from collections.abc import Iterator

from inspector.analysis.pairing import describe
from inspector.analysis.rules.base import Rule, TurnContext
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Part, Reasoning, Text
from inspector.model.finding import Fault
from inspector.model.pointer import resolve
from inspector.model.text import quote

_RESEND = "Append the reply's content to the history exactly as it came."
_GEMINI_VERSION = re.compile(r"gemini-(\d{1,3})")
_BOUND_MODELS = re.compile(r"(opus|sonnet|haiku)-5[-.]5(?!\d)|(fable|mythos)-5[-.][1-9](?!\d)")
_STAND_INS = (
    "skip_thought",
    "context_engineering",
    "c2tpcF90aG91Z2h0",
    "Y29udGV4dF9lbmdpbmVlcmluZ",
)


def _signs_calls(turn: Turn) -> bool:
    version = _GEMINI_VERSION.search(turn.request.model)
    return version is not None and int(version[1]) >= 3


REASONING_ITEM_MISSING = Rule(
    "reasoning-item-missing",
    "error",
    "An item is resent with its id, but without the reasoning item that came before it.",
    "Resend the reasoning item too, or leave the `id` out.",
    "TanStack/ai#1212; continuedev/continue#12056.",
    ("openai-responses",),
    ("without its required 'reasoning' item",),
)
REASONING_ITEM_ALONE = Rule(
    "reasoning-item-alone",
    "error",
    "A reasoning item is resent without the item that it led to.",
    "Resend the item that followed it, with its `id`, or drop the reasoning item too.",
    "vercel/ai#7099.",
    ("openai-responses",),
    ("required following item",),
)
REASONING_NOT_STORED = Rule(
    "reasoning-not-stored",
    "error",
    "With `store: false`, a reasoning item is resent by its id alone.",
    'Ask for "include": ["reasoning.encrypted_content"], and resend that field.',
    "earendil-works/pi#5059.",
    ("openai-responses",),
    ("Items are not persisted",),
    applies=lambda turn: turn.request.raw.get("store") is False,
)
THINKING_SIGNATURE = Rule(
    "thinking-signature",
    "error",
    "A thinking block is resent without its signature.",
    _RESEND,
    "dirge-code/dirge#823.",
    ("anthropic",),
    ("signature: Field required", "Invalid `signature`"),
)
THINKING_ALTERED = Rule(
    "thinking-altered",
    "error",
    "The thinking of the reply whose calls are being answered is dropped, edited or moved.",
    _RESEND,
    "Anthropic's thinking guide and error reference.",
    ("anthropic", "gemini-interactions"),
    ("cannot be modified", "Invalid `signature`", "Expected `thinking`", "thought signature"),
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
    ("anthropic",),
    ("bound to a different conversation",),
    applies=lambda turn: _BOUND_MODELS.search(turn.request.model) is not None,
)
THOUGHT_SIGNATURE = Rule(
    "thought-signature",
    "error",
    "From Gemini 3, the first call of each model step since the user last spoke needs the "
    "`thoughtSignature` that it came with.",
    "Resend the part as it came. For a call from another model, use "
    "`skip_thought_signature_validator`.",
    "Gemini's guide to thought signatures.",
    ("gemini",),
    ("thought_signature", "thought signature"),
    applies=_signs_calls,
)

UNTIL_NEXT_PROMPT = {THOUGHT_SIGNATURE.id}
"""Rules whose faults the provider forgets once the user speaks again."""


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


@REASONING_ITEM_MISSING.on("step")
def _item_missing(step: Step, context: TurnContext) -> Iterator[Fault]:
    origin, item_id = step.origin, step.message.item_id
    if not (origin and item_id and step.origin_is_sure) or _reasoning(step.message.parts):
        return
    if not _reasoning(origin.reply.parts):
        return
    output = resolve(origin.reply_body(), "/output") or []
    ids = [resolve(item, "/id") for item in output]
    before = output[ids.index(item_id) - 1] if item_id in ids[1:] else None
    if resolve(before, "/type") == "reasoning" and not context.thread.with_id(
        "item", str(resolve(before, "/id"))
    ):
        message = (
            f"the item {quote(item_id)} is resent without the reasoning item that led to it in "
            f"turn {origin.number}"
        )
        yield Fault(step.pointer, message, origin_turn=origin.number)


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
        yield Fault(step.pointer, message, origin_turn=origin.number if origin else None)


@REASONING_ITEM_ALONE.on("step")
def _alone_before(step: Step, context: TurnContext) -> Iterator[Fault]:
    if step.before:
        yield from _alone(step.before, step, context)


@REASONING_ITEM_ALONE.on("request")
def _alone_at_end(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    return _alone(turn.step, None, context)


@REASONING_NOT_STORED.on("step")
def _not_stored(step: Step, context: TurnContext) -> Iterator[Fault]:
    for part in _reasoning(step.message.parts):
        was_stored = step.origin and step.origin.request.raw.get("store") is not False
        if part.item_id.startswith("rs_") and not part.signature and not was_stored:
            message = (
                f"the reasoning item {quote(part.item_id)} has no `encrypted_content`, and was "
                "not stored"
            )
            yield Fault(step.pointer, message)


@THINKING_SIGNATURE.on("step")
def _unsigned(step: Step, _context: TurnContext) -> Iterator[Fault]:
    for part in _reasoning(step.message.parts):
        origin = step.origin
        never_signed = origin and any(not made.signature for made in _reasoning(origin.reply.parts))
        if not part.signature and not (never_signed and origin and not origin.on_vendor_host):
            had = f"; it had one in turn {origin.number}" if origin and not never_signed else ""
            yield Fault(
                step.pointer + part.pointer,
                f"this thinking block has no signature{had}",
                origin_turn=origin.number if origin else None,
            )


@THINKING_ALTERED.on("request")
def _thinking_altered(turn: Turn, _context: TurnContext) -> Iterator[Fault]:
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
    anthropic = turn.dialect.name == "anthropic"
    for (step, part), was in (
        zip(sent[-len(made) :], made, strict=False) if len(sent) >= len(made) else ()
    ):
        unsigned = anthropic and not part.signature
        if not unsigned and (
            part.signature != was.signature or (anthropic and part.text != was.text)
        ):
            field = "signature" if part.signature != was.signature else "text"
            message = f"the {field} of this thinking differs from the reply of turn {origin.number}"
            yield Fault(step.pointer + part.pointer, message, origin_turn=origin.number)
    thinking_off = resolve(turn.request.raw, "/thinking/type") == "disabled" or (
        origin.request.raw.get("thinking") and not turn.request.raw.get("thinking")
    )
    if thinking_off or not any(step.calls for step in run):
        return
    at = run[0].pointer + ("/content" if anthropic else "")
    if len(sent) < len(made):
        message = f"thinking that came with the calls of turn {origin.number} is not resent"
        yield Fault(
            at, message, severity=None if anthropic else "warning", origin_turn=origin.number
        )
    elif (
        anthropic
        and origin.reply.parts[0] is made[0]
        and isinstance(run[-1].message.parts[0], Text | Call)
        and len(run) == 1
    ):
        message = f"the thinking of turn {origin.number} no longer opens its message"
        yield Fault(sent[0][0].pointer + sent[0][1].pointer, message, origin_turn=origin.number)


@THINKING_PREFIX.on("request")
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
    systems = [[p.text for p in t.request.system if isinstance(p, Text)] for t in (origin, turn)]
    changed = (
        "the system prompt"
        if systems[0] != systems[1]
        else "an earlier message"
        if not step.prefix_is_intact
        else ""
    )
    if changed:
        yield Fault(
            step.pointer + blocks[0].pointer,
            f"{changed} has changed since this thinking was made in turn {origin.number}",
            severity="error" if setting == "error" else None,
            origin_turn=origin.number,
        )


@THOUGHT_SIGNATURE.on("step")
def _thought_signature(step: Step, _context: TurnContext) -> Iterator[Fault]:
    if not step.calls or any(earlier.calls for earlier in _run(step)[:-1]):
        return
    call, source, origin = step.calls[0].call, step.calls[0].source, step.origin
    came_with = source.signature if source and step.origin_is_sure else ""
    number = origin.number if origin else None
    if not call.signature:
        had = f"; it had one in turn {number}" if came_with else ""
        yield Fault(
            step.pointer + call.pointer,
            f"the {describe(call)} has no `thoughtSignature`{had}",
            origin_turn=number,
        )
    elif (
        came_with
        and not call.signature.startswith(_STAND_INS)
        and _bits(call.signature) != _bits(came_with)
    ):
        message = (
            f"the `thoughtSignature` of the {describe(call)} differs from that of turn {number}"
        )
        yield Fault(step.pointer + call.pointer, message, origin_turn=number)


def _bits(signature: str) -> str:
    """Google's SDK resends a signature in the URL-safe alphabet."""
    return signature.replace("-", "+").replace("_", "/").rstrip("=")
