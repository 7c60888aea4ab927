"""HTTP/1.1 heads, and the replies that the recorder writes itself."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

import httptools

from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect
from inspector.dialects.detection import by_path
from inspector.model.exchange import Headers, without
from inspector.model.jsontext import encode
from inspector.model.patterns import lazy_pattern

LONGEST_HEAD = 256 * 1024
HEAD_END = lazy_pattern(rb"\n\r?\n")
REQUEST_LINE = lazy_pattern(rb"([!-~]+) (\S+) (HTTP/1\.[01])\r?\n")
_FRAMING = ("content-length", "transfer-encoding", "connection", "keep-alive")
_SAFE_HEADER = lazy_pattern(r"[\w!#$%&'*+.^`|~-]+: [\t -~]*", re.ASCII)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Head(NamedTuple):
    method: str
    target: str
    version: str
    headers: Headers
    fields: dict[str, str]
    """By lower-case name."""

    @property
    def is_websocket(self) -> bool:
        return self.fields.get("upgrade", "").lower() == "websocket"


class _HeaderList(list[tuple[str, str]]):
    def on_header(self, name: bytes, value: bytes) -> None:
        self.append((name.decode("latin-1"), value.decode("latin-1").rstrip(" \t")))


def parse_head(data: bytes) -> Head:
    """Raises ValueError for what is not the whole head of an HTTP/1 request with a clear length."""
    headers = _HeaderList()
    parser = httptools.HttpRequestParser(headers)
    parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True)
    # llhttp knows a fixed list of methods and only ASCII targets, and servers take more.
    if not (line := REQUEST_LINE.match(data := data.lstrip(b"\r\n"))):
        raise ValueError("this is not an HTTP/1 request")
    try:
        parser.feed_data(b"POST / HTTP/1.1\r\n" + data[line.end() :])
    except httptools.HttpParserUpgrade:
        pass
    except httptools.HttpParserError as problem:
        raise ValueError(f"the request's head is malformed: {problem}") from None
    method, target, version = (part.decode("latin-1") for part in line.groups())
    fields = {name.lower(): value for name, value in headers}
    return Head(method, target, version, tuple(headers), fields)


def write_head(first_line: str, headers: Headers) -> bytes:
    return "\r\n".join((first_line, *map(": ".join, headers), "", "")).encode("latin-1")


def reply_head(status: int, headers: Headers, length: int | None) -> bytes:
    """With no length, the body is chunked."""
    # Headers from a file are untrusted: one that could break the head is left out.
    safe = tuple(h for h in without(headers, *_FRAMING) if _SAFE_HEADER.fullmatch(": ".join(h)))
    size = ("transfer-encoding", "chunked") if length is None else ("content-length", str(length))
    return write_head(f"HTTP/1.1 {status} {_PHRASES.get(status, '')}", (*safe, size))


class LocalReply(NamedTuple):
    """A reply that does not come from an upstream."""

    status: int
    headers: Headers
    chunks: Sequence[tuple[float, bytes]]
    """Each with the seconds after the request at which it is due."""
    streamed: bool = False
    cut: bool = False
    """The connection closes before the reply is complete. With no status, before it begins."""

    def closing(self) -> bytes:
        """All of it, as the last reply on its connection."""
        body = b"".join(data for _, data in self.chunks)
        head = reply_head(self.status, self.headers, len(body))
        return head[:-2] + b"connection: close\r\n\r\n" + body


def error_reply(
    status: int, message: str, url: str = "", dialect: Dialect | None = None
) -> LocalReply:
    """An error in the provider's own shape, so that an SDK shows its message."""
    body = (dialect or by_path(url) or next(iter(DIALECTS.values()))).write_error(status, message)
    headers: Headers = (("content-type", "application/json"),)
    if status < 500:
        headers += (("x-should-retry", "false"),)
    return LocalReply(status, headers, [(0.0, encode(body))])
