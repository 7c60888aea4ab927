"""Removes what must not be shared from exchanges, before any export."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from inspector.dialects.events import is_stream
from inspector.model.body import Body, BodyRewriter
from inspector.model.errors import InspectorError
from inspector.model.exchange import Edit, Exchange, Failure, Headers
from inspector.model.jsontext import as_text, dumps, loads, try_loads
from inspector.model.pointer import resolve
from inspector.model.secrets import PLACEHOLDER, find_secrets, placeholder, replace_spans
from inspector.storage.credentials import Scrubber
from inspector.storage.fragments import Spans, redact_fragments, refit_chunks

_ACCOUNT = placeholder("account")
_ACCOUNT_HEADER = re.compile(
    r"organi[sz]ation|project|account|workspace|tenant|user(?!-agent)|email|subscription|installation"
    r"|forwarded|-ip$|^x-org",
    re.IGNORECASE,
)
_ACCOUNT_FIELDS = ("/user", "/metadata/user_id", "/safety_identifier", "/project")
_ACCOUNT_SHAPES = (
    re.compile(r"org-[A-Za-z\d]{20,}"),
    re.compile(r"projects/([\w.:-]{4,})(?=/locations/)"),
)
_STRING_LITERAL = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_SHORTEST_ACCOUNT_VALUE = 12


class Redactor:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        try:
            self._patterns = [re.compile(pattern) for pattern in patterns]
        except re.error as problem:
            raise InspectorError(
                f"the pattern {problem.pattern!r} is not valid: {problem.msg}"
            ) from None
        self._accounts: set[str] = set()
        self._bodies = BodyRewriter(self._piece)
        self._headers: dict[tuple[str, str], tuple[str, str]] = {}

    def exchanges(self, exchanges: Sequence[Exchange]) -> list[Exchange]:
        for exchange in exchanges:
            for name, value in (*exchange.request_headers, *exchange.response_headers):
                if len(value) >= _SHORTEST_ACCOUNT_VALUE and _ACCOUNT_HEADER.search(name):
                    self._accounts.add(value)
        self._accounts = {value for value in self._accounts if re.fullmatch(r"[\w.@-]+", value)}
        envelopes: dict[tuple[bytes, bytes], Body] = {}
        return [self._exchange(exchange, envelopes) for exchange in exchanges]

    def _exchange(self, exchange: Exchange, envelopes: dict[tuple[bytes, bytes], Body]) -> Exchange:
        request, failure = exchange.request, exchange.failure
        key = request.head, request.tail
        if key not in envelopes:
            envelopes[key] = _without_account_fields(Body(request.head, tail=request.tail))
        request = replace(request, head=envelopes[key].head, tail=envelopes[key].tail)
        response = self._body(exchange.response)
        return replace(
            exchange,
            url=self.text(exchange.url),
            request_headers=self._clean(exchange.request_headers),
            request=self._bodies.body(request),
            response_headers=self._clean(exchange.response_headers),
            response=response,
            chunks=refit_chunks(exchange.chunks, exchange.response, response),
            compressed=b"",
            failure=failure and Failure(failure.kind, self.text(failure.detail)),
            edits=tuple(Edit(edit.side, self._body(edit.original)) for edit in exchange.edits),
        )

    def _clean(self, headers: Headers) -> Headers:
        for pair in headers:
            if pair not in self._headers:
                [(name, value)] = Scrubber("").headers((pair,))
                account = _ACCOUNT_HEADER.search(name) and not PLACEHOLDER.fullmatch(value)
                self._headers[pair] = name, _ACCOUNT if account else self.text(value)
        return tuple(self._headers[pair] for pair in headers)

    def _known_spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        yield from find_secrets(text)
        for shape in _ACCOUNT_SHAPES:
            yield from (
                (*found.span(found.lastindex or 0), "account") for found in shape.finditer(text)
            )
        for account in self._accounts:
            if account in text:
                yield from ((*m.span(), "account") for m in re.finditer(re.escape(account), text))

    def _custom_spans(self, text: str) -> Spans:
        spans = [m.span() for pattern in self._patterns for m in pattern.finditer(text) if m[0]]
        done = [found.span() for found in PLACEHOLDER.finditer(text)] if spans else []
        return [(a, b, "custom") for a, b in spans if not any(c <= a and b <= d for c, d in done)]

    def _spans(self, text: str) -> Spans:
        return [*self._known_spans(text), *self._custom_spans(text)]

    def text(self, text: str) -> str:
        return replace_spans(text, self._spans(text))

    def _literal(self, found: re.Match[str]) -> str:
        """Users' patterns see decoded strings, so that they cannot break the JSON around them."""
        with suppress(ValueError):
            if spans := self._custom_spans(value := loads(found[0])):
                return dumps(replace_spans(value, spans))
        return found[0]

    def _piece(self, data: bytes) -> bytes:
        text = data.decode(errors="surrogateescape")
        text = replace_spans(text, list(self._known_spans(text)))
        if self._patterns:
            structured = text.lstrip()[:1] in '{[]"' or is_stream(data)
            text = _STRING_LITERAL.sub(self._literal, text) if structured else self.text(text)
        return text.encode(errors="surrogateescape")

    def _body(self, data: bytes) -> bytes:
        return self._piece(redact_fragments(data, self._spans) if is_stream(data) else data)


def _without_account_fields(envelope: Body) -> Body:
    body, head, tail = try_loads(envelope.envelope()), envelope.head, envelope.tail
    for at in _ACCOUNT_FIELDS:
        if as_text(resolve(body, at)):
            field = re.compile(
                rb'(?<!\\)("%s"\s*:\s*)%s'
                % (at.rpartition("/")[2].encode(), _STRING_LITERAL.pattern.encode())
            )
            head, tail = (field.sub(rb'\1"%s"' % _ACCOUNT.encode(), part) for part in (head, tail))
    return Body(head, tail=tail)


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
