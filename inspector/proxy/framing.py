"""Finds where a request's body ends, while its bytes pass as they are."""

from collections.abc import Callable

import httptools

from inspector.model.patterns import lazy_pattern
from inspector.proxy.wire import Head

_CHUNKED_HEAD = b"POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n"
_POSSIBLE_END = lazy_pattern(rb"\n(?:(?<=\n\r\n)|(?<=^\r\n)|(?<=^\n))")
"""A chunked body ends with an empty line, of which an earlier read may have had the start."""


class BodyFramer:
    """Is fed a connection's bytes from the end of a head until it is `done`."""

    def __init__(self, head: Head, keep: Callable[[bytes], None]) -> None:
        """`keep` gets the body's content, without the framing of chunks."""
        self.on_body = keep
        self._remaining = int(head.fields.get("content-length", 0))
        self._chunks: httptools.HttpRequestParser | None = None
        self.done = not self._remaining and "transfer-encoding" not in head.fields
        if "transfer-encoding" in head.fields:
            self._chunks = httptools.HttpRequestParser(self)
            self._chunks.feed_data(_CHUNKED_HEAD)

    def feed(self, data: bytes) -> tuple[bytes, bytes]:
        """The bytes that belong to this body, and those after it. Raises ValueError."""
        if self._chunks:
            length = self._feed_chunks(self._chunks, data)
            return data[:length], data[length:]
        body, rest = data[: self._remaining], data[self._remaining :]
        self._remaining -= len(body)
        self.done = not self._remaining
        self.on_body(body)
        return body, rest

    def _feed_chunks(self, parser: httptools.HttpRequestParser, data: bytes) -> int:
        """httptools does not say where a message ended, so it is fed up to each possible end."""
        start = 0
        while start < len(data) and not self.done:
            found = _POSSIBLE_END.search(data, start)
            end = found.end() if found else len(data)
            try:
                parser.feed_data(data[start:end])
            except httptools.HttpParserError as problem:
                raise ValueError(f"the chunked body is malformed: {problem}") from None
            start = end
        return start

    def on_message_complete(self) -> None:
        self.done = True
