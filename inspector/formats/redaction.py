"""Removes what must not be shared from exchanges, before any export."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from inspector.analysis.requests import dialect_of
from inspector.dialects.endpoints import is_model_api
from inspector.dialects.events import is_stream
from inspector.formats.accounts import ACCOUNT, Accounts, blanked, is_account_name
from inspector.formats.patterns import UserPatterns
from inspector.model.body import Body, BodyRewriter
from inspector.model.exchange import Edit, Exchange, Failure, Headers, header
from inspector.model.jsontext import dumps, encode, try_loads
from inspector.model.pointer import resolve
from inspector.model.secrets import PLACEHOLDER, find_secrets, placeholder, replace_spans
from inspector.storage.credentials import Scrubber
from inspector.storage.echoes import is_media, searchable
from inspector.storage.fragments import Spans, has_events, redact_fragments, refit_chunks

_UNSEARCHABLE = placeholder("binary").encode()
_SHORTEST_MEDIA = 32_000
_MEDIA = re.compile(rf'(?<=[",])[A-Za-z0-9+/_-]{{{_SHORTEST_MEDIA},}}+')
"""Base64 that is longer than any key, and most of the bytes of a session with images."""
_QUERY_FIELD = re.compile(r"(?<=[?&])([^=&#]+)=[^&#]+")
_ERROR_START = re.compile(rb'"(?:error|errors)"\s*:\s*[{\["]|"type"\s*:\s*"error"')
_MEMBER = re.compile(r'(?:"([\w-]+)"\s*:\s*)?("[^"\\]*(?:\\.[^"\\]*)*")')


class Redactor:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._patterns, self.accounts = UserPatterns(patterns), Accounts()
        self._bodies = BodyRewriter(self._piece)
        self._headers: dict[tuple[str, str], tuple[str, str]] = {}
        self._urls: dict[str, str] = {}
        self.changed_a_body = False

    def exchanges(self, exchanges: Sequence[Exchange]) -> list[Exchange]:
        for exchange in exchanges:
            self.accounts.learn(exchange)
        return [self._exchange(exchange) for exchange in exchanges]

    def _exchange(self, exchange: Exchange) -> Exchange:
        failure = exchange.failure
        if is_model_api(exchange.url) or dialect_of(exchange):
            request, response = self._bodies.body(exchange.request), self._reply(exchange)
        else:
            # Settings, profiles and usage: a client's dealings with its account.
            request = Body(self._blanked(bytes(exchange.request)))
            response = self._blanked(exchange.response)
        return replace(
            exchange,
            url=self._url(exchange.url),
            request_headers=self._clean(exchange.request_headers),
            request=request,
            response_headers=self._clean(exchange.response_headers),
            response=response,
            chunks=refit_chunks(exchange.chunks, exchange.response, response),
            compressed=b"",
            failure=failure and Failure(failure.kind, self._remark(failure.detail)),
            edits=tuple(Edit(edit.side, self._body(edit.original)) for edit in exchange.edits),
        )

    def _remark(self, text: str) -> str:
        return self.text(self.accounts.around_traffic(text))

    def _url(self, url: str) -> str:
        if url not in self._urls:
            named = _QUERY_FIELD.sub(
                lambda found: f"{found[1]}={ACCOUNT}" if is_account_name(found[1]) else found[0],
                url,
            )
            self._urls[url] = self._remark(named)
        return self._urls[url]

    def _clean(self, headers: Headers) -> Headers:
        for pair in headers:
            if pair not in self._headers:
                [(name, value)] = Scrubber("").headers((pair,))
                self._headers[pair] = name, self.text(self.accounts.header(name, value))
        return tuple(self._headers[pair] for pair in headers)

    def _known_spans(self, text: str) -> Spans:
        if len(text) < _SHORTEST_MEDIA or not (media := _MEDIA.search(text)):
            return [*find_secrets(text), *self.accounts.in_content(text)]
        spans, start = list[tuple[int, int, str]](), 0
        while start < len(text):
            end = media.start() if media else len(text)
            spans += (
                (start + a, start + b, new) for a, b, new in self._known_spans(text[start:end])
            )
            start = media.end() if media else end
            media = _MEDIA.search(text, start)
        return spans

    def _spans(self, text: str) -> Spans:
        return [*self._known_spans(text), *self._patterns.in_text(text)]

    def text(self, text: str) -> str:
        return replace_spans(text, self._spans(text))

    def _piece(self, data: bytes) -> bytes:
        if (readable := searchable(data)) is not data:
            is_safe = readable and not self._spans(readable.decode(errors="replace"))
            return data if is_safe else _UNSEARCHABLE
        original = data.decode(errors="surrogateescape")
        text = self.accounts.without_fields(original)
        text = replace_spans(text, self._known_spans(text))
        structured = text.lstrip()[:1] in '{[]"' or is_stream(data)
        text = replace_spans(
            text, (self._patterns.in_json if structured else self._patterns.in_text)(text)
        )
        if text == original:
            return data
        self.changed_a_body = True
        return text.encode(errors="surrogateescape")

    def _body(self, data: bytes) -> bytes:
        whole = redact_fragments(data, self._spans) if has_events(data) else data
        self.changed_a_body |= whole is not data
        return self._piece(whole)

    def _reply(self, exchange: Exchange) -> bytes:
        data = exchange.response
        if is_media(header(exchange.response_headers, "content-type")) and not searchable(data):
            return _UNSEARCHABLE if dialect_of(exchange) else data
        if exchange.status >= 300:
            data = self._error(data)
        elif _ERROR_START.search(data):
            lines = data.splitlines(keepends=True) if is_stream(data) else [data]
            data = b"".join(self._error(each) if _is_error(each) else each for each in lines)
        return self._body(data)

    def _error(self, data: bytes) -> bytes:
        def cleaned(member: re.Match[str]) -> str:
            value = try_loads(member[2]) or ""
            new = self.accounts.header(member[1] or "", value)
            return member[0] if new == value else member[0].removesuffix(member[2]) + dumps(new)

        text = data.decode(errors="surrogateescape")
        is_json = text.lstrip()[:1] in ("{", "[") or is_stream(data)
        text = _MEMBER.sub(cleaned, text) if is_json else self.accounts.around_traffic(text)
        return text.encode(errors="surrogateescape")

    def _blanked(self, data: bytes) -> bytes:
        if not data or PLACEHOLDER.fullmatch(data[:64].decode(errors="replace")):
            return data
        parsed = try_loads(data)
        return (
            ACCOUNT.encode()
            if parsed is None
            else self._piece(self._error(encode(blanked(parsed))))
        )


def _is_error(data: bytes) -> bool:
    """A reply or an event that reports a failure under HTTP 200."""
    parsed = try_loads(data.removeprefix(b"data:")) if _ERROR_START.search(data) else None
    places = ("/error", "/errors", "/response/error", "/0/error")
    return any(resolve(parsed, at) for at in places) or resolve(parsed, "/type") == "error"


def count_redactions(exchanges: Iterable[Exchange]) -> dict[str, int]:
    """The placeholders in what is exported, by kind. Resent history counts once."""
    counts: Counter[str] = Counter()
    seen: set[object] = set()
    for exchange in exchanges:
        body, headers = exchange.request, (*exchange.request_headers, *exchange.response_headers)
        pieces, node = [exchange.response], body.history
        while node and node not in seen:
            seen.add(node)
            pieces.append(node.item)
            node = node.before
        if (envelope := (body.head, body.lead, body.tail)) not in seen:
            seen.add(envelope)
            pieces += envelope
        texts = (piece.decode(errors="replace") for piece in pieces if b"[redacted:" in piece)
        for text in (exchange.url, *(value for _, value in headers), *texts):
            counts.update(PLACEHOLDER.findall(text))
    return dict(sorted(counts.items()))


def describe_redactions(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind} ×{count}" for kind, count in counts.items()) or "nothing"
