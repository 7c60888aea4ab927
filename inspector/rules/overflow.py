"""Prompts that fill the context window, and what fills it."""

from collections.abc import Iterator

from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.analysis.window import (
    CHARACTERS_A_TOKEN,
    Filling,
    reported_prompt,
    results_in,
    tool_of,
)
from inspector.model.exchange import header
from inspector.model.figures import compact, plural
from inspector.model.finding import Fault
from inspector.model.pointer import child
from inspector.privacy.display import clip
from inspector.providers.caching import LONG_CONTEXT_BETA
from inspector.providers.failures import OVERFLOW, STATED_WINDOW
from inspector.providers.prices import PriceList
from inspector.rules.rejections import cause_in
from inspector.rules.rule import Rule, TurnContext

_NEARLY = 0.85
_SMALLEST_WINDOW = 8_000
"""Smaller prompts never need the price table, which is slow to load."""
_MOST_NAMED = 3
_ADVICE = {
    "results": "Cap or page what the tool returns, and drop or summarize old results.",
    "declarations": "Declare fewer tools, shorten their schemas, or defer them.",
    "system": "Shorten the system prompt.",
}


def _listed_window(turn: Turn, prices: PriceList) -> int | None:
    name, word = LONG_CONTEXT_BETA
    window = turn.request.context_size or prices.window(turn.price_url, turn.price_model)
    is_longer = window and word in header(turn.exchange.request_headers, name)
    return max(window or 0, 1_000_000) if is_longer else window


def window_of(turn: Turn, prices: PriceList) -> int | None:
    """None if it is unknown, or if a prompt that was accepted proves the table wrong."""
    window = _listed_window(turn, prices)
    return None if window and reported_prompt(turn) > window else window


def _blame(turn: Turn, filling: Filling, opening: str) -> Fault:
    """At the largest result of the tool that fills most, or at whatever else does."""
    shares = sorted(filling.shares, key=lambda share: -share.tokens)[:_MOST_NAMED]
    shares = [share for share in shares if share.tokens * 20 >= filling.tokens]
    named = [f"{clip(s.label, 80)} {s.tokens / filling.tokens:.0%}" for s in shares]
    message = f"{opening}. By estimate: {', '.join(named)}" if named else opening
    top = next((share for share in shares if share.kind != "unseen"), None)
    request, at = turn.request, turn.request.history_at
    if top and top.kind == "results":
        own = [each for each in results_in(turn.sent_steps()) if tool_of(each[1]) == top.tool]
        if own:
            step, link, size = max(own, key=lambda each: each[2])
            at = step.pointer + link.result.pointer + link.result.layout.payload
            largest = f"the largest of {plural(len(own), 'result')}" if own[1:] else "this result"
            message += f"; {largest} has about {compact(round(size * filling.scale))} tokens"
    elif top and top.kind == "declarations":
        at = request.toolset.pointer
    elif top and top.kind == "system" and request.system:
        at = request.system[0].pointer
    return Fault(at, message, _ADVICE.get(top.kind, "") if top else "", subject="window")


def _overflow(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    error, most = turn.reply.error, turn.request.max_tokens
    if not (error and turn.request.raw and cause_in(turn) is OVERFLOW):
        return
    filling, stated = context.meter.filling(turn), STATED_WINDOW.search(error.message)
    window = int(stated[1].replace(",", "")) if stated else window_of(turn, context.profile.prices)
    whole = f"the context window of {window:,} tokens" if window else "the context window"
    if most and most > filling.tokens and str(most) in error.message:
        at = next((child("", key) for key, value in turn.request.raw.items() if value == most), "")
        message = f"the prompt and the {most:,} tokens that are kept for the reply overflow {whole}"
        yield Fault(at, message, "Lower the output token limit.", subject="output")
    else:
        yield _blame(turn, filling, f"the prompt overflows {whole}")


CONTEXT_OVERFLOW = Rule(
    OVERFLOW.name,
    "error",
    "The provider has refused the request as too long for the model. This names what fills it.",
    "Drop or summarize old messages, or use a model with a longer context.",
    "The provider's error.",
    any_host=True,
    on_usage=_overflow,
)


def _nearly_full(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    prices, usage = context.profile.prices, turn.reply.usage
    rough = usage.input or turn.exchange.request.size // CHARACTERS_A_TOKEN
    least = min(_SMALLEST_WINDOW, prices.least_own_window or _SMALLEST_WINDOW)
    if rough < _NEARLY * least or turn.reply.error or turn.request.context_size:
        return
    if (window := _listed_window(turn, prices)) is None or rough < _NEARLY * window:
        return
    filling = context.meter.filling(turn)
    if filling.is_reported and filling.tokens > window:
        message = (
            f"a prompt of {filling.tokens:,} tokens is accepted, so the window is not {window:,}"
        )
        fix = "Give the model's `context_window` in a limits file."
        yield Fault("", message, fix, severity="note", subject="window", is_update=True)
    elif filling.tokens >= _NEARLY * window and not (usage and filling.tokens > window):
        about = "" if filling.is_reported else "about "
        share = f"{about}{filling.tokens / window:.0%} of the context window"
        fault = _blame(turn, filling, f"the prompt fills {share} ({filling.tokens:,}/{window:,})")
        # A transcript does not say whether a longer window was asked for.
        yield replace(fault, severity="note" if turn.exchange.rebuilt else None, is_update=True)


CONTEXT_NEARLY_FULL = Rule(
    "context-nearly-full",
    "warning",
    "The prompt fills 85% or more of the model's context window. If a later prompt proves the "
    "window larger, it becomes a note.",
    "Drop or summarize old messages before the provider refuses the request.",
    "The window is from the genai-prices table, or from `[models]` in your limits file.",
    any_host=True,
    on_usage=_nearly_full,
)
RULES = (CONTEXT_OVERFLOW, CONTEXT_NEARLY_FULL)
