"""Requests that the inspector makes itself: a turn sent again, and spans sent to a collector."""

import os
import time
from array import array
from collections.abc import Iterable
from urllib.parse import unquote

from msgspec import Struct
lazy import httpx

from inspector.analysis.standalone import StandaloneRequests
from inspector.analysis.turn import Turn
from inspector.dialects.base import Dialect
from inspector.exporters.otlp import as_protobuf
from inspector.model.body import BodyPool
from inspector.model.errors import MAX_BODY_BYTES, InspectorError
from inspector.model.exchange import Exchange, Failure, Headers
from inspector.model.jsontext import encode, loads, pretty
from inspector.privacy.credentials import Scrubber
from inspector.privacy.display import clip
from inspector.providers import PROVIDERS, vendor_of
from inspector.providers.addressing import (
    authentication_for,
    is_feature_header,
    recorded_target,
    request_headers,
)
from inspector.providers.limits import Profile
from inspector.proxy.messages import Settings
from inspector.proxy.origins import split_url
from inspector.proxy.proxy_variables import proxy_for
from inspector.proxy.routes import Routes, exported_base_urls, parse_upstreams
from inspector.proxy.signing import own_region, region_in, signed
from inspector.proxy.tls import upstream_context
from inspector.rules.session import Session
from inspector.storage.codings import TOO_LARGE
from inspector.translation.translate import Translator

_TIMEOUT = 30, 900, 30, 30
"""Seconds to connect, to read, to write and to wait for a connection."""


class Draft(Struct):
    """A request that is about to be sent."""

    dialect: Dialect
    url: str
    """As recorded or translated. It is never trusted with a key."""
    headers: Headers
    text: str
    number: int
    """Of the turn that it was made from."""
    is_translated: bool = False
    names_model: bool = True

    @staticmethod
    def require_sendable(turn: Turn) -> None:
        if StandaloneRequests.is_incomplete(turn):
            raise InspectorError(
                f"turn {turn.number} continues an unstored conversation whose start is not in the "
                "file, so it cannot be sent alone"
            )
        if turn.request.is_warm_up:
            raise InspectorError(f"turn {turn.number} is a warm-up, which asks for no reply")

    @classmethod
    def of(cls, turn: Turn, dialect: Dialect | None = None, model: str | None = None) -> Draft:
        cls.require_sendable(turn)
        dialect = dialect or turn.dialect
        exchange = StandaloneRequests().exchange(turn)
        if exchange is not turn.exchange:
            [turn] = Session.of([exchange], check=False).turns
        if dialect is not turn.dialect or model:
            exchange = Translator(dialect, model).exchange(turn)
        if not turn.request.raw:
            raise InspectorError(f"turn {turn.number} has no readable request")
        body = loads(bytes(exchange.request))
        kept = {
            name.lower(): value
            for name, value in exchange.request_headers
            if is_feature_header(name) and value.isascii() and value.isprintable()
        }
        headers = dict(request_headers(dialect)) | kept
        return cls(
            dialect,
            exchange.url,
            tuple(headers.items()),
            pretty(body),
            turn.number,
            dialect is not turn.dialect,
            bool(model or turn.model) or dialect is not turn.dialect,
        )

    def body(self) -> bytes:
        try:
            return encode(loads(self.text))
        except ValueError as problem:
            raise InspectorError(f"the request is not JSON: {problem}") from None

    def checked(self, profile: Profile) -> Session:
        names_dialect = self.dialect.path.search(self.url.partition("?")[0])
        url = self.url if names_dialect else self.dialect.url("", False)
        exchange = Exchange(url=url, request=BodyPool().split(self.body()), turn=self.number)
        return Session.of([exchange], profile)

    def destination(self, upstream: str | None) -> str:
        """The upstream that the user names, by option or base URL, or the provider's own host."""
        if not self.names_model and self.dialect.url("a", False) != self.dialect.url("b", False):
            raise InspectorError("this API takes the model in its URL; name one with --model")
        provider, request = self.dialect.provider, self.checked(Profile()).turns[0].request
        own, target = recorded_target(self.dialect, self.url, request.model, request.stream)
        everything, named = parse_upstreams([upstream] if upstream else [])
        named = exported_base_urls(os.environ, 0) | named
        if not (own or everything or provider in named):
            host = clip(self.url.partition("?")[0], 80)
            reason = f"the turn went to {host}, and a URL from a file gets no key"
            raise InspectorError(f"{reason}; name it with --upstream")
        if authentication_for(self.dialect, self.url).signs_for:
            # A translated turn has no region of its own.
            origin = own.replace(region_in(own), own_region()) if self.is_translated else own
            if not (everything or origin):
                raise InspectorError("name the Bedrock endpoint with --upstream URL")
            return (everything or origin).rstrip("/") + target
        # A base URL that ends in a version takes the vendor's path, whatever the recording's was.
        if PROVIDERS[provider].route.version and not everything:
            target = recorded_target(self.dialect, "", request.model, request.stream)[1]
        routes = Routes(Settings(upstream=everything, upstreams={} if everything else named))
        return "".join(map(str, routes.addressed(f"/_{provider}{target}", ()) or ()))


def _with_credentials(draft: Draft, url: str, body: bytes) -> Headers:
    access, origin = authentication_for(draft.dialect, draft.url), vendor_of(draft.dialect).origin
    key = next(filter(None, (os.environ.get(name, "").strip() for name in access.variables)), None)
    if key is None and access.signs_for:
        return signed(url, draft.headers, body, access.signs_for, region_in(url))
    if key is None and url.startswith(origin + "/") and not access.is_optional:
        raise InspectorError(f"set {access.variables[0]} to send to {origin}")
    if key and not (key.isascii() and key.isprintable()):
        raise InspectorError(f"{access.variables[0]} has characters that no key has")
    return (*draft.headers, (access.header, access.prefix + key)) if key else draft.headers


def send(draft: Draft, upstream: str | None = None) -> Exchange:
    """Send a draft with the key from the environment. The exchange that returns holds no key."""
    url, body = draft.destination(upstream), draft.body()
    headers, scrubber = _with_credentials(draft, url, body), Scrubber(url)
    exchange = Exchange(request_headers=scrubber.headers(headers), url=scrubber.url)
    exchange.request = scrubber.request(body, BodyPool())
    exchange.started, clock = time.time(), time.perf_counter()
    received, first_byte = bytearray(), 0.0
    try:
        with _client(url) as http, http.stream("POST", url, headers=headers, content=body) as reply:
            exchange.status = reply.status_code
            exchange.response_headers = scrubber.headers(tuple(reply.headers.multi_items()))
            for data in reply.iter_bytes():
                first_byte = first_byte or time.perf_counter() - clock
                received += data
                if len(received) > MAX_BODY_BYTES:
                    exchange.failure = TOO_LARGE
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as problem:
        detail = scrubber.text(f"cannot complete the request to {split_url(url)[0]}: {problem}")
        if not exchange.status:
            raise InspectorError(detail) from None
        exchange.failure = Failure("upstream-closed", detail)
    exchange.received = scrubber.response(bytes(received))
    exchange.duration = time.perf_counter() - clock
    exchange.failure = exchange.failure or scrubber.failure
    exchange.chunks = array("q", (round(first_byte * 1e6), len(exchange.response)))
    return exchange


def _client(url: str) -> httpx.Client:
    proxy = proxy_for(split_url(url)[0], 0)
    trust, through = upstream_context(), proxy.geturl() if proxy else None
    try:
        return httpx.Client(timeout=_TIMEOUT, verify=trust, trust_env=False, proxy=through)
    except ValueError as problem:
        raise InspectorError(f"cannot use your proxy: {problem}") from None


def send_spans(document: Iterable[str], collector: str) -> str:
    """Post OTLP JSON, with the headers of OTEL_EXPORTER_OTLP_HEADERS. Returns where it went."""
    origin, path = split_url(collector)
    url = collector if path.strip("/") else collector.rstrip("/") + "/v1/traces"
    headers = {}
    for pair in os.environ.get("OTEL_EXPORTER_OTLP_HEADERS", "").split(","):
        name, _, value = pair.partition("=")
        if value:
            headers[name.strip().encode()] = unquote(value.strip()).encode()
    text = "".join(document)
    try:
        with _client(url) as client:
            reply = client.post(
                url, content=text, headers=headers | {b"content-type": b"application/json"}
            )
            if reply.status_code == 415:  # Some backends, such as Phoenix, take only protobuf.
                binary = {b"content-type": b"application/x-protobuf"}
                reply = client.post(url, content=as_protobuf(text), headers=headers | binary)
    except httpx.HTTPError as problem:
        raise InspectorError(f"cannot reach the collector at {origin}: {problem}") from None
    if not reply.is_success:
        raise InspectorError(f"the collector answered {reply.status_code}: {clip(reply.text, 200)}")
    return Scrubber(url).url
