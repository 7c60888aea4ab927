"""How prompt caches and windows behave. Sources: Anthropic's, OpenAI's and Bedrock's guides."""

from inspector.model.canonical import Usage

LEAST_CACHED_TOKENS = 1_024
"""No shorter prompt is cached unasked."""
CACHE_MARKS = (b'"cache_control"', b'"cachePoint"')
LONG_CONTEXT_BETA = "anthropic-beta", "context-1m"
"""A header and a word in it, with which the window is larger than the price table says."""
INPUT_LIMITS = {400_000: 272_000, 1_050_000: 922_000}
"""By the window of a GPT model, which keeps 128,000 tokens of it for the reply."""


def lifetime(usage: Usage) -> int:
    """Seconds, for the cache that a reply has left. One without marks lasts up to an hour."""
    return 300 if usage.written and not usage.written_for_hour else 3_600
