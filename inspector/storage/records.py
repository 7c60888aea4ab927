"""The records of a session file: JSON Lines, compressed with zstd as they are recorded."""

from base64 import b64decode, b64encode
from typing import Literal

from msgspec import Struct

from inspector.model.errors import InspectorError
from inspector.model.exchange import Failure, Headers

FORMAT = "inspector-session"
VERSION = 1


class Binary(Struct, frozen=True):
    base64: str


type Data = str | Binary
type Piece = int | Data
"""New bytes, or the number of earlier ones. Pieces are numbered from 0 as they first appear."""


def pack(data: bytes) -> Data:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return Binary(b64encode(data).decode())


def unpack(data: Data) -> bytes:
    return b64decode(data.base64) if isinstance(data, Binary) else data.encode()


def require_version(kind: str, version: object, known: int) -> None:
    if type(version) not in (int, float):
        raise InspectorError(f"it is a {kind} whose `version` is not a number")
    if version != known:
        versions = f"version {version}, and this inspector reads version {known}"
        raise InspectorError(f"it is a {kind} of {versions}; upgrade it")


class Opening(Struct):
    format: str = FORMAT
    version: int = VERSION


class _Record(Struct, tag_field="record", omit_defaults=True):
    pass


class RequestRecord(_Record, tag="request"):
    id: int
    started: float
    method: str
    url: str
    headers: Headers
    head: Piece
    lead: Piece
    tail: Piece
    separator: str = ","
    base: int | None = None
    """The request whose first `keep` history items open this one's."""
    keep: int = 0
    items: tuple[Piece, ...] = ()
    first_piece: int = 0
    """The number of its first new piece, so that a damaged record cannot shift later ones."""


class ResponseRecord(_Record, tag="response"):
    """More of a reply. A streamed one takes several."""

    id: int
    status: int = 0
    headers: Headers = ()
    data: Data = ""
    chunks: tuple[int, ...] = ()
    duration: float | None = None
    """Present once the exchange has ended."""
    failure: Failure | None = None
    compressed: bytes = b""
    edits: tuple[tuple[Literal["request", "response", "repair"], Data], ...] = ()


class Reset(_Record, tag="reset"):
    """No later request refers to an earlier one, or to its pieces."""


class Closed(_Record, tag="closed"):
    """The recording has ended."""


type Record = RequestRecord | ResponseRecord | Reset | Closed
