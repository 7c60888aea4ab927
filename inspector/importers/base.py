"""What the importers share."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO, NamedTuple
lazy from email.utils import parsedate_to_datetime

from msgspec import convert

from inspector.dialects.detection import dialect_of
from inspector.model.body import BodyPool
from inspector.model.errors import MAX_BODY_BYTES
from inspector.model.exchange import Exchange, Failure, Headers, header, seconds, without
from inspector.model.jsontext import Json, as_list, as_object, as_text, encode, loads
from inspector.model.patterns import lazy_pattern
from inspector.model.provenance import Rebuilt
from inspector.privacy.credentials import Scrubber
from inspector.storage.codings import TOO_LARGE, Decoder

_ASSET_TYPES = lazy_pattern("image/|font/|video/|text/css|(text|application)/javascript")
_STATUS = lazy_pattern(r"(\d{3})(\.0)?")
"""Tools write it as a number, as text, or as a float."""


class Import:
    """Turns what a file holds into exchanges, free of credentials."""

    def __init__(self, problems: list[str], file: str = "") -> None:
        self.problems, self.file = problems, file
        self.pool = BodyPool()
        self._last_start = 0.0
        self.count = 0
        """Of the exchanges so far."""

    def exchange(
        self,
        *,
        method: Json = "POST",
        url: Json = "",
        request_headers: Headers = (),
        request: bytes = b"",
        status: Json = 0,
        response_headers: Headers = (),
        response: bytes = b"",
        started: Json = None,
        first_byte: Json = None,
        duration: Json = 0.0,
        still_encoded: bool = False,
        failure: Failure | None = None,
        rebuilt: Rebuilt | None = None,
        withheld: Json = None,
    ) -> Exchange:
        """Times are in seconds. With `still_encoded`, bodies are as they were on the wire.

        `withheld` has settings of the client, whose credentials must not be kept.
        """
        sent = _kept(request, request_headers if still_encoded else ())
        received = _kept(response, response_headers if still_encoded else ())
        request, response = sent or b"", received or b""
        if sent is None or received is None:
            failure = TOO_LARGE
            if not url:  # With neither a URL nor a body, there is no turn to carry a finding.
                self.problems.append(TOO_LARGE.detail)
        if _ASSET_TYPES.match(header(response_headers, "content-type")):
            response = b""
        self.count += 1
        self._last_start = timestamp(started) or self._last_start
        code = _STATUS.fullmatch(str(status))
        scrubber = Scrubber(as_text(url))
        scrubber.withhold(withheld)
        exchange = Exchange(
            method=as_text(method).upper() or "POST",
            request_headers=scrubber.headers(without(request_headers, "content-encoding")),
            request=scrubber.request(request, self.pool),
            response_headers=scrubber.headers(without(response_headers, "content-encoding")),
            received=scrubber.response(response),
            url=scrubber.url,
            status=int(code[1]) if code else 0,
            started=self._last_start,
            duration=seconds(duration),
            failure=failure or scrubber.failure,
            rebuilt=rebuilt,
        )
        if response and not (exchange.status or rebuilt) and dialect_of(exchange):
            self.problems.append("a reply has no readable status, so it went unchecked")
        if first_byte is not None and response:
            exchange.chunks = array("q", (round(seconds(first_byte) * 1e6), len(exchange.response)))
        return exchange

    def scrubbed(self, body: Json) -> Json:
        return loads(bytes(Scrubber("").request(encode(body), BodyPool())))


class Importer(NamedTuple):
    fits: Callable[[bytes], object]
    """Given the start of the file, as UTF-8."""
    read: Callable[[IO[bytes], Import], Iterator[Exchange]]


def _kept(body: bytes, headers: Headers) -> bytes | None:
    """The body decoded, or None if it is past the limit."""
    decoder = Decoder(headers)
    # Tools differ on whether they save a body decoded, and keep the header either way.
    body = decoder.feed(body) or body
    return None if decoder.failure is TOO_LARGE or len(body) > MAX_BODY_BYTES else body


def timestamp(value: Json) -> float:
    if type(value) is datetime:  # From YAML.
        value = value.isoformat()
    if type(value) is not str:
        return seconds(value)
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(value.strip().upper().removesuffix(" GMT"))
            return seconds(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return 0.0


def rebuilt_of(value: Json) -> Rebuilt | None:
    """As one of our exports has it. Raises ValueError."""
    return convert(value, Rebuilt) if value is not None else None


def headers_of(value: Json) -> Headers:
    """From HAR's list of names and values, or from a mapping to one value or several."""
    pairs = [(as_object(p).get("name"), as_object(p).get("value")) for p in as_list(value)]
    for name, values in as_object(value).items():
        pairs += ((name, each) for each in as_list(values) or [values])
    return tuple((text_of(name), text_of(each)) for name, each in pairs if name)


def text_of(value: Json) -> str:
    return body_of(value).decode(errors="replace")


def body_of(value: Json) -> bytes:
    """A body that a file holds as bytes, as text, or parsed."""
    if type(value) is str:
        return value.encode(errors="backslashreplace")
    if value is None:
        return b""
    return value if type(value) is bytes else encode(value)
