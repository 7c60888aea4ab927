"""Prompt caches that are lost, and what that costs."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.changes import Change, changes_since
from inspector.analysis.turn import Turn
from inspector.analysis.window import CHARACTERS_A_TOKEN, WindowMeter, reported_prompt
from inspector.model.canonical import Usage
from inspector.model.figures import duration
from inspector.model.finding import Fault, Waste
from inspector.privacy.display import clip, contrast, shared_length
from inspector.privacy.secrets import mask
from inspector.providers import quirks_of
from inspector.providers.caching import LEAST_CACHED_TOKENS, has_cache_marks, lifetime
from inspector.providers.prices import PriceList
from inspector.rules.rule import Rule, TurnContext

_LEAST_LOSS = 256
_MOST_READS = 50
_LEEWAY = 1.3
"""For the estimate of where in the prompt a change is."""
_ADVICE = {
    "model": "Each model has a cache of its own. Keep one model through a conversation.",
    "tools": "Send the same tools, in the same order and spelling. Narrow them by the tool choice.",
    "system": "Keep the system prompt fixed. Put the time and other state in the newest message.",
    "setting": "Keep this setting the same through a conversation.",
    "edited": "Resend the history as it was. If it must be trimmed, trim seldom and by a lot.",
    "inserted": "Add to the history only at its end.",
    "dropped": "A window that slides in every turn is never cached. Trim seldom and by a lot.",
}


class CacheLoss(NamedTuple):
    tokens: int
    change: Change | None
    """None if nothing in the request explains it."""
    is_reported: bool
    idle: float = 0.0
    """Seconds, if the cache has expired meanwhile."""


def describe(change: Change) -> str:
    if change.values is None:
        return clip(change.what, 200)
    old, new = change.values
    place = ""
    if type(old) is str and type(new) is str and change.kind != "model":
        place = f" at character {shared_length(old, new) + 1:,}"
        if mask(old) == mask(new):
            return f"{clip(change.what, 200)} changes{place}, inside a secret"
    return f"{clip(change.what, 200)} changes{place}: {contrast(old, new, 50)}"


def _held(earlier: Turn, meter: WindowMeter) -> int:
    """The tokens that a turn has left in the cache."""
    usage = earlier.reply.usage
    needs_marks = earlier.dialect.has("marked-cache") or "is-claude" in quirks_of(earlier.model)
    if needs_marks and usage:
        held = usage.cached + usage.written
    elif needs_marks and not has_cache_marks(earlier.exchange.request):
        return 0
    else:
        held = usage.input or _estimate(earlier, meter)
        held = held if held >= LEAST_CACHED_TOKENS else 0
    return held if not held or reported_prompt(earlier) else min(held, _estimate(earlier, meter))


def _last_write(turn: Turn | None) -> Usage | None:
    """A turn that has only read the cache has renewed it for as long again."""
    for _ in range(_MOST_READS):
        if turn is None or turn.reply.usage.written:
            return turn.reply.usage if turn else None
        turn = turn.last_accepted() if turn.reply.usage.cached else None
    return None


def _estimate(turn: Turn, meter: WindowMeter) -> int:
    return meter.characters(turn, turn.step) // CHARACTERS_A_TOKEN


def cache_loss(turn: Turn, meter: WindowMeter) -> CacheLoss | None:
    """What the turn could have read from the cache of the one that it continues, and has not."""
    usage = turn.reply.usage
    if usage.input and usage.input - usage.cached < _LEAST_LOSS:
        return None
    earlier = turn.last_accepted()
    if not earlier or earlier.dialect is not turn.dialect or earlier.request.is_warm_up:
        return None
    if turn.failed or not (held := _held(earlier, meter)):
        return None
    prompt = usage.input or _estimate(turn, meter)
    lost = min(held, prompt) - usage.cached
    # A prompt that has shrunk by half was compacted on purpose.
    if lost < min(LEAST_CACHED_TOKENS, max(_LEAST_LOSS, held // 2)) or prompt < held // 2:
        return None
    idle = turn.exchange.started - earlier.exchange.started
    if earlier.exchange.started and idle > lifetime(_last_write(earlier)):
        return CacheLoss(lost, None, bool(usage), idle)
    whole = max(1, meter.characters(earlier, earlier.step))
    for change in changes_since(earlier, turn):
        if not change.in_prefix or (change.step and turn.exchange.rebuilt):
            continue
        # The usage must agree: nothing after the change can have been read from the cache.
        before = meter.characters(turn, change.step.before if change.step else None)
        upto = meter.characters(turn, change.step) if change.step else before
        tokens = reported_prompt(earlier) or _estimate(earlier, meter)
        is_placed = change.kind not in ("model", "setting") and not turn.exchange.rebuilt
        if is_placed and usage.cached > _LEEWAY * tokens * upto / whole + _LEAST_LOSS:
            continue
        if change.step and not earlier.reply.usage.written:
            # A cache that needs no marks is kept up to the change, so only the rest is its doing.
            lost = min(lost, tokens * (whole - before) // whole)
        return CacheLoss(lost, change, bool(usage)) if lost >= _LEAST_LOSS else None
    return CacheLoss(lost, None, bool(usage))


def _waste(turn: Turn, loss: CacheLoss, prices: PriceList) -> Waste:
    """What those tokens have cost more than a cache read would have."""
    usage = turn.reply.usage
    rates = prices.rates(turn.price_url, turn.price_model, usage, turn.exchange.started)
    if rates is None:
        return Waste(loss.tokens, None, loss.is_reported)
    written = min(loss.tokens, usage.written)
    write_rate = rates.cache_write_hour if usage.written_for_hour else rates.cache_write
    paid = written * write_rate + (loss.tokens - written) * rates.input
    return Waste(loss.tokens, (paid - loss.tokens * rates.cache_read) / 1e6, loss.is_reported)


def _break(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    loss = cache_loss(turn, context.meter)
    if loss and (change := loss.change):
        causes = context.memo.causes
        if change.cause not in causes:
            causes[change.cause] = f"the prompt cache breaks, as {describe(change)}"
        yield Fault(
            change.pointer,
            causes[change.cause],
            _ADVICE[change.kind],
            severity="note" if change.kind == "model" else None,
            subject=change.cause,
            waste=_waste(turn, loss, context.profile.prices),
        )


CACHE_BREAK = Rule(
    "cache-break",
    "warning",
    "A request changes what an earlier one had put in the prompt cache, so all that follows the "
    "change is paid for again. Where usage is reported, it shows the loss too.",
    "Keep the tools, the system prompt and the earlier history byte for byte the same.",
    "Anthropic's and OpenAI's prompt caching guides.",
    any_host=True,
    on_usage=_break,
)


def _miss(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    """A cache that needs no marks promises no hit, so its misses are not reported."""
    usage = turn.reply.usage
    is_promised = usage.input - usage.cached >= _LEAST_LOSS and _last_write(turn.last_accepted())
    loss = cache_loss(turn, context.meter) if is_promised else None
    if loss and not loss.change:
        waste = _waste(turn, loss, context.profile.prices)
        if loss.idle:
            message = f"the prompt cache has expired, {duration(loss.idle)} after its last use"
            fix = "If such pauses are usual, ask for a cache that lasts longer."
            yield Fault("", message, fix, subject="expired", waste=waste)
        else:
            message = "the prompt cache is missed, though the file shows no change before its end"
            yield Fault("", message, subject="missed", waste=waste)


CACHE_MISS = Rule(
    "cache-miss",
    "note",
    "The usage shows that a cache which was written is not read, and no change explains it.",
    "Keep a cache mark within 20 blocks of the previous one, and stay with one account and region.",
    "Anthropic's prompt caching guide.",
    any_host=True,
    on_usage=_miss,
)
RULES = (CACHE_BREAK, CACHE_MISS)
