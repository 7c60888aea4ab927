"""How prompt caches and windows behave. Sources: Anthropic's, OpenAI's and Bedrock's guides."""

from inspector.model.body import Body
from inspector.model.canonical import Usage

LEAST_CACHED_TOKENS = 1_024
"""No shorter prompt is cached unasked."""
_CACHE_MARKS = (b'"cache_control"', b'"cachePoint"')
LONG_CONTEXT_BETA = "anthropic-beta", "context-1m"
"""A header and a word in it, with which the window is larger than the price table says."""
INPUT_LIMITS = {400_000: 272_000, 1_050_000: 922_000}
"""By the window of a GPT model, which keeps 128,000 tokens of it for the reply."""


def has_cache_marks(body: Body) -> bool:
    """Clients put them on the tools, the system prompt and the newest messages."""
    newest = body.history.nodes(body.history.length - 4) if body.history else []
    pieces = body.head, body.lead, body.tail, *(node.item for node in newest)
    return any(mark in piece for piece in pieces for mark in _CACHE_MARKS)


def lifetime(written: Usage | None) -> int:
    """Seconds, by the usage that last wrote to a cache. One with no marks lasts up to an hour."""
    return 300 if written and not written.written_for_hour else 3_600
