"""Content codings, undone for reading. Output is bounded, so a bomb cannot fill the memory."""

import zlib
from collections.abc import Callable, Iterator

import brotli
import zstandard

from inspector.model.errors import MAX_BODY_BYTES, MEGABYTE
from inspector.model.exchange import Failure

TOO_LARGE = Failure(
    "too-large", f"the body is over the limit of {MAX_BODY_BYTES // MEGABYTE} MiB, and was not kept"
)
_ZSTD_FEED = 1024
"""zstd expands by at most 32,768, so one feed gives at most 32 MiB."""


def zstd_pieces(decompressor: "zstandard.ZstdDecompressionObj", data: bytes) -> Iterator[bytes]:
    for start in range(0, len(data), _ZSTD_FEED):
        yield decompressor.decompress(data[start : start + _ZSTD_FEED])


class Decoder:
    """Decodes one body, piece by piece. After a failure it gives nothing more."""

    def __init__(self, content_encoding: str) -> None:
        names = (name.strip() for name in reversed(content_encoding.lower().split(",")))
        self._stages = [_stage(name) for name in names if name in _CODINGS]
        self._size = 0
        self.failure: Failure | None = None

    @property
    def active(self) -> bool:
        return bool(self._stages)

    def feed(self, data: bytes) -> bytes:
        if self.failure:
            return b""
        try:
            for stage in self._stages:
                data = stage(data)
        except (zlib.error, brotli.error, zstandard.ZstdError) as problem:
            self.failure = Failure(
                "undecodable", f"the body does not fit its content-encoding: {problem}"
            )
        self._size += len(data)
        if self._size > MAX_BODY_BYTES:
            self.failure = TOO_LARGE
        return b"" if self.failure else data


_CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")


def _stage(name: str) -> Callable[[bytes], bytes]:
    if name == "br":
        process = brotli.Decompressor().process
        return lambda data: process(data, output_buffer_limit=MAX_BODY_BYTES + 1)
    if name == "zstd":
        decompressor = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)

        def bounded(data: bytes) -> bytes:
            output = bytearray()
            for piece in zstd_pieces(decompressor, data):
                output += piece
                if len(output) > MAX_BODY_BYTES:
                    break
            return bytes(output)

        return bounded
    inflate = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
    return lambda data: inflate(data, MAX_BODY_BYTES + 1)
