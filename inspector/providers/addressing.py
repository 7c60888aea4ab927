"""Where a recorded turn is sent again, and with which headers."""

from urllib.parse import unquote, urlsplit, urlunsplit

from inspector.dialects.base import Dialect
from inspector.model.exchange import Headers
from inspector.providers import PROVIDERS, vendor_of
from inspector.providers.record import Authentication


def is_feature_header(name: str) -> bool:
    return any(name.lower() in provider.feature_headers for provider in PROVIDERS.values())


def request_headers(dialect: Dialect) -> Headers:
    return (("content-type", "application/json"), *vendor_of(dialect).headers)


def authentication_for(dialect: Dialect) -> Authentication:
    vendor = vendor_of(dialect)
    usual = Authentication((f"{vendor.name.upper()}_API_KEY",), "authorization", "Bearer ")
    return vendor.authentication or usual


def recorded_target(dialect: Dialect, url: str, model: str, stream: bool) -> tuple[bool, str]:
    """Whether a recorded URL is on the provider's own API host, and its path and query.

    A URL from a file is never trusted with a key. Callers put an origin of their own before it.
    """
    try:
        parts = urlsplit(url or dialect.url(model, stream))
    except ValueError:
        parts = urlsplit(dialect.url(model, stream))
    own = not parts.netloc or f"{parts.scheme}://{parts.netloc}" == vendor_of(dialect).origin
    if own or not dialect.path.search(parts.path) or ".." in unquote(parts.path):
        parts = urlsplit(dialect.url(model, stream))
    query = "&".join(field for field in parts.query.split("&") if "[redacted:" not in field)
    return own, urlunsplit(("", "", "/" + parts.path.lstrip("/"), query, ""))
