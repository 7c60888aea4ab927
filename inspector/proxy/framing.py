"""Finds where a request's body ends, while its bytes pass as they are."""

import httptools

from inspector.proxy.capture import Capture
from inspector.proxy.wire import Head

_CHUNKED_HEAD = b"POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n"


class BodyFramer:
    def __init__(self, head: Head, capture: Capture) -> None:
        self._remaining = int(head.fields.get("content-length", 0))
        self._capture = capture
        self._chunks: httptools.HttpRequestParser | None = None
        self.done = not self._remaining and "transfer-encoding" not in head.fields
        if "transfer-encoding" in head.fields:
            self._chunks = httptools.HttpRequestParser(self)
            self._chunks.feed_data(_CHUNKED_HEAD)

    def feed(self, data: bytes) -> tuple[bytes, bytes]:
        """The bytes that belong to this body, and those after it. Raises ValueError."""
        if self._chunks:
            try:
                self._chunks.feed_data(data)
            except httptools.HttpParserError as problem:
                raise ValueError(f"the chunked body is malformed: {problem}") from None
            return data, b""
        body, rest = data[: self._remaining], data[self._remaining :]
        self._remaining -= len(body)
        self.done = not self._remaining
        self._capture.add_request(body)
        return body, rest

    def on_body(self, body: bytes) -> None:
        self._capture.add_request(body)

    def on_message_complete(self) -> None:
        self.done = True
