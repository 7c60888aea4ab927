"""HTTP/1.1 heads, and the replies that the recorder writes itself."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from inspector.dialects import by_path
from inspector.dialects.base import Dialect
from inspector.dialects.chat import CHAT
from inspector.model.exchange import Headers, without
from inspector.model.jsontext import encode

LONGEST_HEAD = 256 * 1024
_REQUEST_LINE = re.compile(r"([!-~]+) (\S+) (HTTP/1\.[01])")
_FRAMING = ("content-length", "transfer-encoding", "connection", "keep-alive")
_SAFE_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+: [\t -~]*", re.ASCII)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Head(NamedTuple):
    method: str
    target: str
    version: str
    headers: Headers
    fields: dict[str, str]
    """By lower-case name."""


def parse_head(data: bytes) -> Head:
    """Raises ValueError for what is not an HTTP/1 request with one clear length."""
    first, *lines = data.decode("latin-1").lstrip("\r\n").split("\r\n")
    if not (request := _REQUEST_LINE.fullmatch(first)):
        raise ValueError("this is not an HTTP/1 request")
    headers = tuple(
        (name, value.strip(" \t")) for name, _, value in (x.partition(":") for x in lines)
    )
    fields = {name.lower(): value for name, value in headers}
    length = fields.get("content-length")
    if length is not None and (not length.isdecimal() or "transfer-encoding" in fields):
        raise ValueError("the request's length is unclear")
    return Head(request[1], request[2], request[3], headers, fields)


def write_head(first_line: str, headers: Headers) -> bytes:
    return "\r\n".join((first_line, *map(": ".join, headers), "", "")).encode("latin-1")


class Answer(NamedTuple):
    """A reply that does not come from an upstream."""

    status: int
    headers: Headers
    chunks: Sequence[tuple[float, bytes]]
    """Each with the seconds after the request at which it is due."""
    streamed: bool = False
    cut: bool = False
    """The connection closes before the reply is complete. With no status, before it begins."""

    def head(self) -> bytes:
        # Headers from a file are untrusted: one that could break the head is left out.
        safe = tuple(
            h for h in without(self.headers, *_FRAMING) if _SAFE_HEADER.fullmatch(": ".join(h))
        )
        length = "content-length", str(sum(len(data) for _, data in self.chunks))
        framing = ("transfer-encoding", "chunked") if self.streamed or self.cut else length
        return write_head(
            f"HTTP/1.1 {self.status} {_PHRASES.get(self.status, '')}", (*safe, framing)
        )


def error_answer(
    status: int, message: str, url: str = "", dialect: Dialect | None = None
) -> Answer:
    """An error in the provider's own shape, so that an SDK shows its message."""
    body = (dialect or by_path(url) or CHAT).write_error(status, message)
    no_retry = (("x-should-retry", "false"),) if status < 500 else ()
    return Answer(status, (("content-type", "application/json"), *no_retry), [(0.0, encode(body))])
