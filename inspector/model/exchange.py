"""One HTTP request and its response: the only thing that is stored as truth."""

from array import array
from typing import Literal

from msgspec import Struct, field

from inspector.model.body import Body
from inspector.model.jsontext import Json
from inspector.model.packing import Packed
from inspector.model.provenance import Citation, Lack, Rebuilt

type Headers = tuple[tuple[str, str], ...]
type FailureKind = Literal[
    "connect", "tls", "upstream-closed", "client-closed", "too-large", "undecodable"
]


_LATEST_TIME = 4e9
DEFAULT_PORTS = {"http": 80, "https": 443}


def seconds(value: Json, per_second: int = 1) -> float:
    """A time or a duration from a file. 0 if it is none, or out of range."""
    return value / per_second if type(value) in (int, float) and 0 < value < _LATEST_TIME else 0.0


def address_of(url: str) -> str:
    """The host, with any port."""
    return url.partition("://")[2].partition("/")[0]


def header(headers: Headers, name: str) -> str:
    return next((value for key, value in headers if key.lower() == name), "")


def without(headers: Headers, *names: str) -> Headers:
    return tuple(pair for pair in headers if pair[0].lower() not in names)


class Failure(Struct, frozen=True):
    """Why an exchange did not run to its end, or was not kept whole."""

    kind: FailureKind
    detail: str

    @property
    def lost_a_body(self) -> bool:
        """The exchange may have gone well, but a body could not be kept."""
        return self.kind in ("too-large", "undecodable")


INJECTED = "x-inspector-injected"
"""The header of a reply that a replay has broken on purpose."""


class Edit(Struct, frozen=True):
    """A change made at a breakpoint, with the body as it was before.

    For `repair`, the exchange has the request as it was before, and this has the patches.
    """

    side: Literal["request", "response", "repair"]
    original: bytes


class Exchange(Struct, eq=False, kw_only=True):
    method: str = "POST"
    url: str = ""
    request_headers: Headers = ()
    request: Body = Body()
    """Without its content coding, like `response`."""
    started: float = 0.0
    """Seconds since the epoch. Every other time is relative to it."""
    status: int = 0
    """0 while there is no reply."""
    response_headers: Headers = ()
    received: bytes | Packed = b""
    """The reply's body as it is held. `response` gives its bytes."""
    compressed: bytes = b""
    """The reply as it travelled, if it had a content coding."""
    chunks: array[int] = field(default_factory=lambda: array("q"))
    """Pairs of arrival time in microseconds and length, for the pieces of `response`."""
    duration: float = 0.0
    finished: bool = True
    failure: Failure | None = None
    edits: tuple[Edit, ...] = ()
    turn: int | None = None
    """The number that it keeps from the session it was taken out of."""
    rebuilt: Rebuilt | None = None
    citation: Citation | None = None

    @property
    def response(self) -> bytes:
        return bytes(self.received)

    def lacks(self, what: Lack) -> bool:
        return self.rebuilt is not None and what in self.rebuilt.lacks

    @property
    def first_byte(self) -> float:
        return self.chunks[0] / 1e6 if self.chunks else self.duration

    def timed_chunks(self) -> list[tuple[float, bytes]]:
        """The reply in the pieces in which it arrived."""
        pieces, start, response = [], 0, self.response
        for index in range(0, len(self.chunks) - 2, 2):
            end = start + self.chunks[index + 1]
            pieces.append((self.chunks[index] / 1e6, response[start:end]))
            start = end
        last = self.chunks[-2] / 1e6 if self.chunks else self.duration
        return [piece for piece in (*pieces, (last, response[start:])) if piece[1]]
