"""Where a recorded turn is sent again, and with which headers."""

import re
from urllib.parse import unquote, urlsplit, urlunsplit

from inspector.dialects.base import Dialect
from inspector.dialects.detection import host_and_path
from inspector.dialects.reading import bedrock_model
from inspector.model.exchange import Headers
from inspector.providers import PROVIDERS, vendor_of
from inspector.providers.record import Authentication, Provider


def is_feature_header(name: str) -> bool:
    return any(name.lower() in provider.feature_headers for provider in PROVIDERS.values())


def request_headers(dialect: Dialect) -> Headers:
    return (("content-type", "application/json"), *vendor_of(dialect).headers)


def service_of(dialect: Dialect, url: str) -> Provider:
    """Whose key a turn needs. On a cloud that signs, a vendor's own key is of no use."""
    host, path = host_and_path(url)
    for provider in PROVIDERS.values():
        signs = provider.authentication and provider.authentication.signs_for
        if (
            signs
            and dialect.name in provider.native
            and (re.fullmatch(provider.public_hosts, host) or bedrock_model(path))
        ):
            return provider
    return vendor_of(dialect)


def authentication_for(dialect: Dialect, url: str = "") -> Authentication:
    vendor = service_of(dialect, url)
    usual = Authentication((f"{vendor.name.upper()}_API_KEY",), "authorization", "Bearer ")
    return vendor.authentication or usual


def recorded_target(dialect: Dialect, url: str, model: str, stream: bool) -> tuple[str, str]:
    """A recorded URL's origin if that is the provider's own API, else "", and its path and query.

    Any other URL from a file is never trusted with a key. Callers ask the user for an origin.
    """
    usual, service = urlsplit(dialect.url(model, stream)), service_of(dialect, url)
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = usual
    origin = f"{parts.scheme}://{parts.netloc}" if parts.netloc else service.origin
    is_regional = authentication_for(dialect, url).signs_for != ""
    if is_regional:
        own = re.fullmatch(f"https://({service.public_hosts})", origin) is not None
    else:
        own = origin == service.origin
    is_odd = not dialect.path.search(parts.path) or ".." in unquote(parts.path)
    if is_odd or (own and not is_regional):
        parts = usual
    query = "&".join(field for field in parts.query.split("&") if "[redacted:" not in field)
    return origin if own else "", urlunsplit(("", "", "/" + parts.path.lstrip("/"), query, ""))
