"""Replaces all but the structure, the ids and the declared names by placeholders.

It keeps what it knows, rather than removing what it knows, so that a new field cannot leak.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.dialects.streams import codec_of
from inspector.dialects.streams.json_values import JSON_ARRAY
from inspector.dialects.streams.sse import DONE, SSE
from inspector.model.body import Body, BodyRewriter
from inspector.model.canonical import Request
from inspector.model.exchange import Exchange, Failure
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, encode, loads
from inspector.model.pointer import resolve
from inspector.model.reply_packer import packed
from inspector.privacy.anonymize.addresses import anonymous_headers, anonymous_url
from inspector.privacy.anonymize.bodies import BodyAnonymizer
from inspector.privacy.anonymize.errors import ErrorWording
from inspector.privacy.anonymize.vocabulary import error_words, is_protocol_name
from inspector.privacy.fragments import Stream, refit_chunks

_UNREADABLE = b"{"


def _has_failed(turn: Turn) -> bool:
    return bool(turn.reply.error) or turn.reply.stop == "failed"


def _document(anonymizer: BodyAnonymizer, data: bytes, *, failed: bool = False) -> bytes:
    try:
        return encode(anonymizer.node(loads(data), failed=failed))
    except ValueError:
        text = data.decode(errors="replace")
        if failed:
            return str(anonymizer.node(text, "message", failed=True)).encode()
        return anonymizer.placeholders.json_text(text).encode()


class _Pass:
    """One run over the turns. The first only collects their texts and numbers."""

    def __init__(self, anonymizer: BodyAnonymizer) -> None:
        self._anonymizer = anonymizer
        self._document = partial(_document, anonymizer)
        self._bodies = BodyRewriter(self._document)
        self._envelopes: dict[Request, Body] = {}

    def collect(self, turns: Iterable[Turn]) -> None:
        for turn in turns:
            self._request(turn)
            self._reply(turn)

    def run(self, turns: Iterable[Turn]) -> list[Exchange]:
        return packed(map(self._exchange, turns))

    def _request(self, turn: Turn) -> Body:
        request = turn.request
        if not request.raw:
            return Body(self._document(bytes(turn.exchange.request)))
        listed = type(resolve(request.raw, request.history_at)) is list
        history = self._bodies.history(turn.step.node) if listed else None
        if request not in self._envelopes:
            envelope = self._anonymizer.node(request.raw)
            self._envelopes[request] = self._bodies.pool.assemble(
                envelope, request.history_at, None
            )
        body = self._envelopes[request]
        return replace(body, history=history) if body.tail else body

    def _reply(self, turn: Turn) -> bytes:
        data, failed = turn.exchange.response, _has_failed(turn)
        if (codec := codec_of(data, turn.dialect.codecs)) is None:
            return self._document(data, failed=failed) if data else data
        stream = Stream(data)
        # A text gets one placeholder, as it does when it is resent, and not one for each piece.
        for key, holders in stream.runs():
            Stream.gather(key, holders)
        events = zip(stream.events, stream.texts, strict=True)
        bodies = [self._event(event, text, failed) for event, text in events]
        if codec is JSON_ARRAY:
            return b"[" + b",\n".join(bodies) + (b"]" if data.rstrip().endswith(b"]") else b"")
        names = (name if is_protocol_name(name) else "" for name in stream.names)
        written = b"".join(codec.write(zip(names, bodies, strict=True)))
        is_ended = codec is not SSE or data.endswith((b"\n\n", b"\n\r\n"))
        return written if is_ended else written.rstrip()

    def _event(self, event: Json, text: bytes, failed: bool) -> bytes:
        if event is not None:
            return encode(self._anonymizer.node(event, failed=failed))
        # Some servers leave out the blank line between events.
        lines = text.split(b"\n")
        if len(lines) == 1:
            return text if text in (DONE, b"") else _UNREADABLE
        each = (line if line == DONE else self._document(line, failed=failed) for line in lines)
        return b"\ndata: ".join(line.replace(b"\n", b" ") for line in each)

    def _exchange(self, turn: Turn) -> Exchange:
        exchange, failure = turn.exchange, turn.exchange.failure
        request, response = self._request(turn), self._reply(turn)
        return replace(
            exchange,
            url=anonymous_url(turn),
            request_headers=anonymous_headers(exchange.request_headers),
            request=request,
            response_headers=anonymous_headers(exchange.response_headers),
            received=response,
            chunks=refit_chunks(exchange.chunks, exchange.response, response),
            failure=failure and Failure(failure.kind, f"the exchange broke: {failure.kind}"),
            edits=(),
        )


def anonymize(
    turns: Sequence[Turn],
    findings: Iterable[Finding] = (),
    *,
    whole: Sequence[Turn] | None = None,
    error_phrases: Iterable[str] = (),
) -> list[Exchange]:
    """Only turns can be anonymized, since the content of other exchanges is unknown.

    `whole` has the turns that these were minimized from, of which an error may echo more.
    `error_phrases` are what the providers are known to say.
    """
    by_number = {turn.number: turn for turn in turns}
    violations = [(by_number[f.turn], f) for f in findings if f.schema_pointer]
    words = error_words(error_phrases)
    anonymizer = private = BodyAnonymizer(turns, violations, words)
    _Pass(anonymizer).collect(turns)
    if any(map(_has_failed, turns)):
        if whole and whole is not turns:
            private = BodyAnonymizer(whole, (), words)
            _Pass(private).collect(whole)
        anonymizer.wording = ErrorWording(private.placeholders, anonymizer.is_kept, words)
    anonymizer.placeholders.rank_numbers()
    return _Pass(anonymizer).run(turns)
