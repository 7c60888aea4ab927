"""A request on its way through: where it goes, and the head that it goes with."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import SplitResult

from inspector.dialects.detection import by_path
from inspector.model.exchange import Failure, Headers, without
from inspector.proxy.admission import RefusedError, admit, admit_to_proxy
from inspector.proxy.capture import Capture
from inspector.proxy.connecting import proxy_credentials, reads_requests
from inspector.proxy.framing import BodyFramer
from inspector.proxy.origins import Origin, split_url
from inspector.proxy.scope import Relevance
from inspector.proxy.server import Entrance, Server
from inspector.proxy.signing import is_signed
from inspector.proxy.wire import Head, write_head

_FOR_THE_PROXY = ("proxy-authorization", "proxy-connection")
_NO_ROUTE = (
    "cannot tell which provider this is for; use the base URLs that it printed, or --upstream"
)


class _Destination(NamedTuple):
    origin: Origin
    path: str
    relevance: Relevance
    is_own: bool = False
    """The client has named this origin itself."""


class Request:
    """Raises RefusedError or InspectorError for a request that can go nowhere."""

    def __init__(self, head: Head, entrance: Entrance, server: Server) -> None:
        self.head, self._server = head, server
        self._root = ""
        self.origin, self.path, relevance, self._is_own = self._destination(entrance)
        self.capture = Capture(head.method, f"{self.origin}{self.path}", head.headers)
        self.capture.relevance = relevance
        self.framer = BodyFramer(head, self.capture.add_request)
        self.pieces: list[bytes] = []
        """Of the wire, not yet sent on."""
        self.refusal: Failure | None = None
        is_unrelated = relevance == "unrelated" and not server.scope.is_known(self.origin)
        self.chain = () if is_unrelated else server.chain

    def _destination(self, entrance: Entrance) -> _Destination:
        head, server, target = self.head, self._server, self.head.target
        if not target.startswith(("/", "*")):
            if not entrance.tunnelled:
                admit_to_proxy(head, server.settings)
            origin, target = split_url(target)
            target = target if target.startswith("/") else "/" + target
            entrance = server.entrance_for(origin)
        if not entrance.tunnelled:
            token = None if entrance.origin else server.settings.token
            target = admit(head, target, server.settings, token)
            self._root = f"/{token}" if token else ""
        if redirected := server.redirects.destination(target):
            return _Destination(*redirected, "api")
        if entrance.origin:
            relevance = server.scope.relevance(entrance.origin, target, head)
            route = server.routes.proxied(entrance.origin, target, is_api=relevance == "api")
            is_own = entrance.tunnelled and route == (entrance.origin, target)
            self._warn_if_not_diverted(entrance.origin, route[0])
            return _Destination(*route, relevance, is_own)
        if found := server.routes.addressed(target, head.headers):
            return _Destination(*found, "api")
        if server.settings.offline:
            return _Destination(Origin("http", "localhost", 80), target, "api")
        if is_signed(head.headers):
            raise RefusedError(
                502, "a signed request cannot be sent on from a base URL; record it --via proxy"
            )
        raise RefusedError(502, f"{head.method} {target.partition('?')[0][:80]}: {_NO_ROUTE}")

    def _warn_if_not_diverted(self, named: Origin, chosen: Origin) -> None:
        upstreams = self._server.settings.upstreams
        dialect = by_path(self.head.target) if upstreams and named == chosen else None
        if dialect and (base := upstreams.get(dialect.provider)) and split_url(base)[0] != chosen:
            self._server.warn_once(
                f"a request went to {named}, which its client named: that is not the "
                f"{dialect.provider} route, so --upstream does not apply"
            )

    @property
    def redirect_rewriter(self) -> Callable[[bytes], bytes] | None:
        if self._is_own:
            return None
        return partial(self._server.redirects.rewritten, self._root, self.origin, self.path)

    def upstream_head(self, headers: Headers, proxy: SplitResult | None) -> bytes:
        """The client's own, in its order and spelling, less what was meant for a proxy."""
        origin, path, head = self.origin, self.path, self.head
        headers = without(headers, *_FOR_THE_PROXY)
        # A signature covers the host, so whatever stands in for it must be told the same.
        if not (self._is_own or is_signed(headers)):
            headers = headers if "host" in head.fields else (("Host", ""), *headers)
            headers = tuple((k, origin.authority if k.lower() == "host" else v) for k, v in headers)
        if origin.credentials and not (self._is_own and "authorization" in head.fields):
            headers = (*without(headers, "authorization"), ("Authorization", origin.credentials))
        # A switch to HTTP/2 would hide the reply.
        wants_http2 = head.fields.get("upgrade", "").lower() == "h2c"
        if wants_http2 and self.capture.relevance != "unrelated":
            headers = without(headers, "upgrade", "http2-settings", "connection")
        if proxy and reads_requests(proxy, origin):
            path, headers = f"{origin}{path}", headers + proxy_credentials(proxy)
        return write_head(f"{head.method} {path} {head.version}", headers)
