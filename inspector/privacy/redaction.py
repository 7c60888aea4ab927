"""Removes what must not be shared from exchanges, before any export."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial

from msgspec.structs import replace

from inspector.dialects.base import Dialect
from inspector.dialects.detection import dialect_of
from inspector.dialects.endpoints import is_model_api
from inspector.dialects.streams import codec_of
from inspector.dialects.streams.aws_frames import as_text_stream, edited_as_text
from inspector.model.body import Body, BodyPool, BodyRewriter, history_pointer
from inspector.model.exchange import Edit, Exchange, Failure, Headers, header
from inspector.model.jsontext import Json, encode, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.model.reply_packer import packed
from inspector.privacy.accounts import ACCOUNT, Accounts, is_account_name
from inspector.privacy.credentials import Scrubber
from inspector.privacy.echoes import is_media, searchable
from inspector.privacy.fragments import Stream, redact_fragments, refit_chunks
from inspector.privacy.patterns import UserPatterns
from inspector.privacy.secrets import (
    PLACEHOLDER,
    Spans,
    find_secrets,
    outside_media,
    placeholder,
    replace_spans,
)
from inspector.privacy.signs import Signs

_UNSEARCHABLE = placeholder("binary").encode()
_MOST_HEADERS = 1_024
_QUERY_FIELD = lazy_pattern(r"(?<=[?&])([^=&#]+)=[^&#]+")
_OWN_SIGNS = Signs(
    (
        *('"error', '"detail"', '"user"', '"safety_identifier"', '"prompt_cache_key"'),
        *('metadata"', "event: error", "event:error"),
    )
)
_FILLED = lazy_pattern(rb'"?\w+"\s*:\s*(?!null|\{\})|(?:(?<=:)|(?<=: ))"error"|event')
"""At such a sign: a field with a value, or an error event. Most replies have none, and need not
be parsed."""


class Redactor:
    """Takes secrets, account data and what the user's patterns match out of exchanges.

    Each distinct piece of a body is searched once, and what does not change keeps its bytes.
    """

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._patterns = UserPatterns(patterns)
        self.accounts = Accounts()
        self._url = cache(self._redacted_url)
        self._header = lru_cache(_MOST_HEADERS)(self._redacted_header)
        self._envelopes: dict[tuple[bytes, ...], Body | None] = {}
        self._pool = BodyPool()
        self.changed_a_body = False

    def exchanges(self, exchanges: Sequence[Exchange]) -> list[Exchange]:
        for exchange in exchanges:
            self.accounts.learn(exchange)
        bodies = BodyRewriter(self._piece)
        return packed(self._exchange(exchange, bodies) for exchange in exchanges)

    def _exchange(self, exchange: Exchange, bodies: BodyRewriter) -> Exchange:
        failure, received = exchange.failure, exchange.response
        if (dialect := dialect_of(exchange)) or is_model_api(exchange.url):
            request = bodies.body(self._without_accounts(exchange.request, dialect))
            response = edited_as_text(received, partial(self._reply, exchange))
        else:
            # Settings, profiles and usage: a client's dealings with its account.
            request = Body(self._blanked(bytes(exchange.request)))
            response = self._blanked(received)
        return replace(
            exchange,
            url=self._url(exchange.url),
            request_headers=self._headers(exchange.request_headers),
            request=request,
            response_headers=self._headers(exchange.response_headers),
            received=exchange.received if response == received else response,
            chunks=refit_chunks(exchange.chunks, received, response),
            compressed=b"",
            citation=None,
            failure=failure and Failure(failure.kind, self._outside_content(failure.detail)),
            edits=tuple(
                Edit(edit.side, edited_as_text(edit.original, self._body))
                for edit in exchange.edits
            ),
        )

    def _outside_content(self, text: str) -> str:
        return self.text(self.accounts.around_traffic(text))

    def _redacted_url(self, url: str) -> str:
        def without_account(field: re.Match[str]) -> str:
            return f"{field[1]}={ACCOUNT}" if is_account_name(field[1]) else field[0]

        return self._outside_content(_QUERY_FIELD.sub(without_account, url))

    def _headers(self, headers: Headers) -> Headers:
        return headers if (cleaned := tuple(map(self._header, headers))) == headers else cleaned

    def _redacted_header(self, pair: tuple[str, str]) -> tuple[str, str]:
        [(name, value)] = Scrubber("").headers((pair,))
        return name, self.text(self.accounts.field(value, name))

    def _known_spans(self, text: str) -> Spans:
        return find_secrets(text) + outside_media(self.accounts.in_content, text)

    def _spans(self, text: str) -> Spans:
        return [*self._known_spans(text), *self._patterns.in_text(text)]

    def text(self, text: str) -> str:
        return replace_spans(text, self._spans(text))

    def _piece(self, data: bytes) -> bytes:
        if searchable(data) is None:
            return _UNSEARCHABLE
        original = data.decode(errors="surrogateescape")
        text = replace_spans(original, self._known_spans(original))
        is_json = text.lstrip()[:1] in '{[]"' or codec_of(data)
        find_custom = self._patterns.in_json if is_json else self._patterns.in_text
        text = replace_spans(text, find_custom(text))
        if text == original:
            return data
        self.changed_a_body = True
        return text.encode(errors="surrogateescape")

    def _body(self, data: bytes) -> bytes:
        whole = redact_fragments(data, self._spans) if codec_of(data) else data
        self.changed_a_body |= whole is not data
        return self._piece(whole)

    def _without_accounts(self, body: Body, dialect: Dialect | None) -> Body:
        if (key := (body.head, body.lead, body.tail)) not in self._envelopes:
            envelope = try_loads(body.envelope())
            if (cleaned := self.accounts.envelope(envelope)) == envelope:
                self._envelopes[key] = None
            elif body.history:
                at = history_pointer(cleaned) or (dialect.history_at(cleaned) if dialect else "")
                self._envelopes[key] = self._pool.assemble(cleaned, at, None)
            else:
                self._envelopes[key] = self._pool.split(encode(cleaned))
        if cleaned_body := self._envelopes[key]:
            return replace(cleaned_body, history=body.history or cleaned_body.history)
        return body

    def _reply(self, exchange: Exchange, data: bytes) -> bytes:
        if is_media(header(exchange.response_headers, "content-type")) and not searchable(data):
            return _UNSEARCHABLE if dialect_of(exchange) else data
        lists_models = exchange.url.partition("?")[0].endswith("/models")
        if exchange.status >= 300 or lists_models:
            data = self._rewritten(data, self.accounts.field)
        elif any(_FILLED.match(data, start) for start in _OWN_SIGNS.starts(data)):
            data = self._rewritten(data, self.accounts.envelope)
        return self._body(data)

    def _rewritten(self, data: bytes, clean: Callable[[Json], Json]) -> bytes:
        """A body, or each event of a stream. What does not change keeps its bytes."""
        if codec_of(data):
            stream = Stream(data)
            stream.events = [event and clean(event) for event in stream.events]
            return stream.rewritten()
        if (parsed := try_loads(data)) is None:
            text = self.accounts.around_traffic(data.decode(errors="surrogateescape"))
            return text.encode(errors="surrogateescape")
        return data if (cleaned := clean(parsed)) == parsed else encode(cleaned)

    def _blanked(self, data: bytes) -> bytes:
        if not data or PLACEHOLDER.fullmatch(data[:64].decode(errors="replace")):
            return data
        if (parsed := try_loads(data)) is None:
            return ACCOUNT.encode()
        return self._piece(encode(self.accounts.blanked(parsed)))


def count_redactions(exchanges: Iterable[Exchange]) -> dict[str, int]:
    """The placeholders in what is exported, by kind. Resent history counts once."""
    counts: Counter[str] = Counter()
    seen: set[object] = set()
    for exchange in exchanges:
        body, headers = exchange.request, (*exchange.request_headers, *exchange.response_headers)
        pieces, node = [as_text_stream(exchange.response)], body.history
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
