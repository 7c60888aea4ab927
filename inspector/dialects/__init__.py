"""The wire formats, behind one interface. No I/O."""

from functools import lru_cache
from urllib.parse import urlsplit

from inspector.dialects.anthropic import ANTHROPIC
from inspector.dialects.base import Dialect
from inspector.dialects.chat import CHAT
from inspector.dialects.gemini import GEMINI
from inspector.dialects.interactions import INTERACTIONS
from inspector.dialects.responses import RESPONSES
from inspector.model.errors import InspectorError
from inspector.model.jsontext import Object

DIALECTS = {d.name: d for d in (CHAT, RESPONSES, ANTHROPIC, GEMINI, INTERACTIONS)}
PROVIDERS = {"openai": "OpenAI", "anthropic": "Anthropic", "gemini": "Gemini"}

# Chat is the least distinctive, so it is tried last.
_BY_DISTINCTNESS = (GEMINI, INTERACTIONS, RESPONSES, ANTHROPIC, CHAT)
_NOT_TURNS = (
    "count_tokens",
    "count-tokens",
    "counttokens",
    "input_tokens",
    "/compact",
    "/embeddings",
    "embedcontent",
    "/moderations",
    "/speech",
    "/batches",
    "/cachedcontents",
    "/tokenize",
    "/threads",
    "/api/chat",
    "/api/embed",
    "/converse",
    "/converse-stream",
)


def named(name: str) -> Dialect:
    """A dialect by its name, or a provider's first dialect by the provider's."""
    for dialect in DIALECTS.values():
        if name.lower() in (dialect.name, dialect.provider):
            return dialect
    raise InspectorError(f"unknown dialect {name!r}; choose from {', '.join(DIALECTS)}")


@lru_cache(maxsize=256)
def host_and_path(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.path.rstrip("/").replace("%3A", ":")
    except ValueError:
        return "", ""


def may_be_turn(method: str, url: str) -> bool:
    path = host_and_path(url)[1].lower()
    counts_tokens = "count-tokens:" in path
    return method.upper() in ("POST", "WS") and not path.endswith(_NOT_TURNS) and not counts_tokens


@lru_cache(maxsize=256)
def by_path(url: str) -> Dialect | None:
    path = host_and_path(url)[1]
    return next((dialect for dialect in _BY_DISTINCTNESS if dialect.path.search(path)), None)


def by_request(body: Object) -> Dialect | None:
    return next((dialect for dialect in _BY_DISTINCTNESS if dialect.fits_request(body)), None)


def by_reply(body: Object) -> Dialect | None:
    return next((dialect for dialect in _BY_DISTINCTNESS if dialect.fits_reply(body)), None)


def on_vendor_host(dialect: Dialect, url: str) -> bool:
    """A body that comes with no host is taken to be meant for the vendor."""
    host = host_and_path(url)[0]
    return not host or dialect.vendor_host.search(host) is not None
