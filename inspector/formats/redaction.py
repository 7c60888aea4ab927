"""Removes what must not be shared from exchanges, before any export."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from inspector.dialects.events import is_stream
from inspector.formats.patterns import UserPatterns
from inspector.model.body import Body, BodyRewriter
from inspector.model.exchange import Edit, Exchange, Failure, Headers
from inspector.model.jsontext import dumps, try_loads
from inspector.model.pointer import keys, resolve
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
_ACCOUNT_FIELD = re.compile(
    r'"(user|user_id|safety_identifier|project)"\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")'
)
_ACCOUNT_ID = re.compile(r"(?=.*[\d@])[\w.@-]{12,}")
"""A header's value that is no ordinary word, and so is removed from bodies too."""


class Redactor:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._patterns = UserPatterns(patterns)
        self._account_ids: set[str] = set()
        self._account_fields: set[tuple[str, str]] = set()
        self._bodies = BodyRewriter(self._piece)
        self._headers: dict[tuple[str, str], tuple[str, str]] = {}
        self.changed_a_body = False

    def exchanges(self, exchanges: Sequence[Exchange]) -> list[Exchange]:
        for headers in ((*each.request_headers, *each.response_headers) for each in exchanges):
            named = (value for name, value in headers if _is_account_header(name))
            self._account_ids.update(filter(_ACCOUNT_ID.fullmatch, named))
        for head, tail in {(each.request.head, each.request.tail) for each in exchanges}:
            body = (
                try_loads(head + tail)
                if _ACCOUNT_FIELD.search((head + tail).decode(errors="replace"))
                else None
            )
            self._account_fields |= {
                (keys(at)[-1], dumps(resolve(body, at))) for at in _ACCOUNT_FIELDS
            }
        return [self._exchange(exchange) for exchange in exchanges]

    def request(self, body: Body) -> Body:
        return self._bodies.body(body)

    def _exchange(self, exchange: Exchange) -> Exchange:
        response, failure = self._body(exchange.response), exchange.failure
        return replace(
            exchange,
            url=self.text(exchange.url),
            request_headers=self._clean(exchange.request_headers),
            request=self.request(exchange.request),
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
                account = _is_account_header(name) and not PLACEHOLDER.fullmatch(value)
                self._headers[pair] = name, _ACCOUNT if account else self.text(value)
        return tuple(self._headers[pair] for pair in headers)

    def _known_spans(self, text: str) -> Spans:
        accounts = [
            m.span(m.lastindex or 0) for shape in _ACCOUNT_SHAPES for m in shape.finditer(text)
        ]
        for account in filter(text.__contains__, self._account_ids):
            accounts += (found.span() for found in re.finditer(re.escape(account), text))
        fields = (m for m in _ACCOUNT_FIELD.finditer(text) if m.groups() in self._account_fields)
        accounts += ((found.start(2) + 1, found.end(2) - 1) for found in fields)
        return [*find_secrets(text), *((start, end, _ACCOUNT) for start, end in accounts)]

    def _spans(self, text: str) -> Spans:
        return [*self._known_spans(text), *self._patterns.in_text(text)]

    def text(self, text: str) -> str:
        return replace_spans(text, self._spans(text))

    def _piece(self, data: bytes) -> bytes:
        original = data.decode(errors="surrogateescape")
        text = replace_spans(original, self._known_spans(original))
        structured = text.lstrip()[:1] in '{[]"' or is_stream(data)
        text = replace_spans(
            text, (self._patterns.in_json if structured else self._patterns.in_text)(text)
        )
        if text == original:
            return data
        self.changed_a_body = True
        return text.encode(errors="surrogateescape")

    def _body(self, data: bytes) -> bytes:
        whole = redact_fragments(data, self._spans) if is_stream(data) else data
        self.changed_a_body |= whole is not data
        return self._piece(whole)


@lru_cache(maxsize=1024)
def _is_account_header(name: str) -> bool:
    return _ACCOUNT_HEADER.search(name) is not None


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
