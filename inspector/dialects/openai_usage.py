"""The usage of OpenAI's two APIs, and of the services that copy them."""

from inspector.model.canonical import Usage
from inspector.model.jsontext import Json, Object, as_count, as_object, as_text

_CACHE_READS = ("prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens")
"""Beside the totals, as DeepSeek, Mistral and Moonshot have them."""
_TICKS_A_DOLLAR = 1e10


def read_usage(body: Object, input_name: str, output_name: str) -> Usage:
    usage = as_object(body.get("usage"))
    if not usage:
        return Usage()
    get = usage.get
    details = as_object(get(input_name + "_details"))
    cached = details.get("cached_tokens") or next(filter(None, map(get, _CACHE_READS)), 0)
    # The second name is LiteLLM's, for Claude.
    written = details.get("cache_write_tokens") or get("cache_creation_input_tokens")
    prompt, output = as_count(get(input_name)), as_count(get(output_name))
    reasoning = as_count(as_object(get(output_name + "_details")).get("reasoning_tokens"))
    if as_count(cached) > prompt:  # Some servers leave the cache reads out of the input.
        prompt += as_count(cached)
    # xAI and Gemini count reasoning in the total, but not in the output.
    if prompt and (uncounted := as_count(get("total_tokens")) - prompt - output) > 0:
        output, reasoning = output + uncounted, reasoning or uncounted
    return Usage(
        prompt,
        as_count(cached),
        output,
        written=as_count(written),
        reasoning=reasoning,
        tier=as_text(body.get("service_tier")),
        stated_cost=_stated_cost(usage),
    )


def _stated_cost(usage: Object) -> float | None:
    """OpenRouter's and xAI's. With the user's own key, OpenRouter's figure is only its fee."""
    cost: Json = usage.get("cost")
    if ticks := as_count(usage.get("cost_in_usd_ticks")):
        return ticks / _TICKS_A_DOLLAR
    if type(cost) in (int, float) and 0 <= cost < 1e6 and not usage.get("is_byok"):
        return float(cost)
    return None


def write_usage(usage: Usage, input_name: str, output_name: str) -> Object:
    return {
        input_name: usage.input,
        input_name + "_details": {
            "cached_tokens": usage.cached,
            "cache_write_tokens": usage.written,
        },
        output_name: usage.output,
        output_name + "_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.input + usage.output,
    }
