"""How each provider is addressed and authenticated."""

from typing import NamedTuple
from urllib.parse import unquote, urlsplit, urlunsplit

from inspector.dialects.base import Dialect
from inspector.model.secrets import PLACEHOLDER


class Access(NamedTuple):
    origin: str
    key_variables: tuple[str, ...]
    key_header: str
    key_prefix: str = ""


ACCESS = {
    "openai": Access("https://api.openai.com", ("OPENAI_API_KEY",), "authorization", "Bearer "),
    "anthropic": Access("https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "x-api-key"),
    "gemini": Access(
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "x-goog-api-key",
    ),
}
RESENT_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta", "api-revision")


def recorded_target(dialect: Dialect, url: str, model: str, stream: bool) -> tuple[bool, str]:
    """Whether a recorded URL is on the provider's own API host, and its path and query.

    A URL from a file is never trusted with a key. Callers put an origin of their own before it.
    """
    try:
        parts = urlsplit(url or dialect.url(model, stream))
    except ValueError:
        parts = urlsplit(dialect.url(model, stream))
    own = not parts.netloc or f"{parts.scheme}://{parts.netloc}" == ACCESS[dialect.provider].origin
    if own or not dialect.path.search(parts.path) or ".." in unquote(parts.path):
        parts = urlsplit(dialect.url(model, stream))
    query = "&".join(field for field in parts.query.split("&") if not PLACEHOLDER.search(field))
    return own, urlunsplit(("", "", "/" + parts.path.lstrip("/"), query, ""))
