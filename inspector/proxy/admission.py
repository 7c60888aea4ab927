"""Who may use the recorder. A web page must not, since it could spend the user's local models."""

from base64 import b64encode
lazy from hmac import compare_digest

from inspector.proxy.messages import Settings
from inspector.proxy.origins import is_loopback
from inspector.proxy.wire import Head

PROXY_USER = "inspector"
_REFUSED = "was refused; see --allow-origin"


class RefusedError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def _same(given: str, wanted: str) -> bool:
    return compare_digest(given.encode(), wanted.encode())


def admit_to_proxy(head: Head, settings: Settings) -> None:
    """Raises RefusedError."""
    if token := settings.token:
        wanted = "Basic " + b64encode(f"{PROXY_USER}:{token}".encode()).decode()
        if not _same(head.fields.get("proxy-authorization", ""), wanted):
            raise RefusedError(407, "the proxy URL lacks the recorder's token")


def admit(head: Head, target: str, settings: Settings, token: str | None) -> str:
    """For a request to the recorder itself: its target without the token. Raises RefusedError."""
    host, origin = head.fields.get("host", "localhost"), head.fields.get("origin")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if token:
        given, slash, rest = target[1:].partition("/")
        if not _same(given, token):
            raise RefusedError(403, "the base URL lacks the recorder's token")
        target = slash + rest or "/"
    elif not is_loopback(name.lower()) and not {name, host} & set(settings.allowed_origins):
        raise RefusedError(403, f"a request for the host {host[:80]!r} {_REFUSED}")
    from_another_site = head.fields.get("sec-fetch-site") in ("cross-site", "same-site")
    from_page = from_another_site or origin not in (None, f"http://{host}")
    if from_page and origin not in settings.allowed_origins:
        raise RefusedError(403, f"a request from the web page {(origin or '')[:80]!r} {_REFUSED}")
    return target
