"""Content codings, undone for reading. Output is bounded, so a bomb cannot fill the memory."""

import zlib
from collections.abc import Iterator
from compression import zstd

lazy import brotli

from inspector.model.errors import MAX_BODY_BYTES, MEGABYTE
from inspector.model.exchange import Failure, Headers

TOO_LARGE = Failure(
    "too-large", f"the body is over the limit of {MAX_BODY_BYTES // MEGABYTE} MiB, and was not kept"
)
GZIP_MAGIC = b"\x1f\x8b"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZSTD_FEED = 1024
"""zstd expands by at most 32,768, so one feed gives at most 32 MiB, and damage costs little."""


class _Inflater:
    """gzip of any number of members, and deflate with or without its zlib wrapper."""

    def __init__(self, name: str) -> None:
        self._may_be_raw = name == "deflate"
        self._opening = b""
        self._member: zlib._Decompress | None = None
        self.ended = False

    def feed(self, data: bytes) -> bytes:
        output = bytearray()
        while len(output) <= MAX_BODY_BYTES:
            if self.ended:  # A member may be followed by padding.
                data = data.lstrip(b"\0")
            if not data:
                break
            self.ended = False
            if self._member is None:
                data, self._opening = (self._opening + data), b""
                if len(data) < 2:
                    self._opening = data
                    break
                self._member = zlib.decompressobj(self._window_bits(data))
            output += self._member.decompress(data, MAX_BODY_BYTES + 1)
            data = self._member.unused_data
            if self._member.eof:
                self._member, self.ended = None, True
        return bytes(output)

    def _window_bits(self, data: bytes) -> int:
        is_zlib = data[0] & 0x0F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0
        is_raw = self._may_be_raw and not is_zlib and not data.startswith(GZIP_MAGIC)
        return -zlib.MAX_WBITS if is_raw else zlib.MAX_WBITS | 32


class _Brotli:
    def __init__(self, _name: str) -> None:
        self._decompressor = brotli.Decompressor()

    def feed(self, data: bytes) -> bytes:
        return bytes(self._decompressor.process(data, output_buffer_limit=MAX_BODY_BYTES + 1))

    @property
    def ended(self) -> bool:
        return bool(self._decompressor.is_finished())


class Zstd:
    """Any number of frames."""

    def __init__(self, _name: str = "") -> None:
        self._frame = zstd.ZstdDecompressor()

    def pieces(self, data: bytes) -> Iterator[bytes]:
        for start in range(0, len(data), _ZSTD_FEED):
            piece = data[start : start + _ZSTD_FEED]
            while piece:
                if self._frame.eof:
                    self._frame = zstd.ZstdDecompressor()
                yield self._frame.decompress(piece)
                piece = self._frame.unused_data

    def feed(self, data: bytes) -> bytes:
        output = bytearray()
        for piece in self.pieces(data):
            output += piece
            if len(output) > MAX_BODY_BYTES:
                break
        return bytes(output)

    @property
    def ended(self) -> bool:
        return self._frame.eof


_STAGES: dict[str, type[_Inflater | _Brotli | Zstd]] = {
    **dict.fromkeys(("gzip", "x-gzip", "deflate"), _Inflater),
    "br": _Brotli,
    "zstd": Zstd,
}


class Decoder:
    """Decodes one body, piece by piece. After a failure it gives nothing more."""

    def __init__(self, headers: Headers) -> None:
        codings = [
            coding.strip()
            for field in ("content-encoding", "transfer-encoding")
            for name, value in headers
            if name.lower() == field
            for coding in value.lower().split(",")
        ]
        self._stages = [_STAGES[c](c) for c in reversed(codings) if c in _STAGES]
        self._size = 0
        self.failure: Failure | None = None

    @property
    def active(self) -> bool:
        return bool(self._stages)

    @property
    def whole(self) -> bool:
        """Every byte so far has been decoded, so none of them holds anything unseen."""
        return not self.failure and all(stage.ended for stage in self._stages)

    def feed(self, data: bytes) -> bytes:
        if self.failure:
            return b""
        try:
            for stage in self._stages:
                data = stage.feed(data)
        except (zlib.error, brotli.error, zstd.ZstdError) as problem:
            detail = f"the body does not fit its content-encoding, and was not kept: {problem}"
            self.failure = Failure("undecodable", detail)
        self._size += len(data)
        if self._size > MAX_BODY_BYTES:
            self.failure = TOO_LARGE
        return b"" if self.failure else data
