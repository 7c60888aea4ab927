"""A file's content, without gzip and as UTF-8."""

import io
import json
from typing import IO
lazy import gzip

from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.model.errors import MAX_EXPANDED_FILE_BYTES, MEGABYTE, InspectorError
from inspector.storage.codings import GZIP_MAGIC, ZSTD_MAGIC

_HEAD = 64 * 1024
_MOST_GZIP_GROWTH = 200
_CUT_GZIP = "its gzip data is cut off"


class _Gunzipped(io.RawIOBase):
    """Stops at a cut as a plain file would, but says so. It refuses a bomb."""

    def __init__(self, file: IO[bytes], limit: int, problems: list[str]) -> None:
        self._gzip, self._limit, self._problems = gzip.GzipFile(fileobj=file), limit, problems

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._gzip.seek(offset, whence)

    def readinto(self, buffer: memoryview | bytearray) -> int:  # type: ignore[override]
        try:
            data = self._gzip.read1(len(buffer))
        except EOFError:
            if _CUT_GZIP not in self._problems:
                self._problems.append(_CUT_GZIP)
            return 0
        if self._gzip.tell() > self._limit:
            raise InspectorError(f"it expands past the limit of {self._limit // MEGABYTE:,} MiB")
        buffer[: len(data)] = data
        return len(data)


def unwrapped(file: IO[bytes], problems: list[str]) -> tuple[IO[bytes], bytes]:
    """The content with no byte order mark, and its start."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if file.read(2) == GZIP_MAGIC:
        file.seek(0)
        limit = min(MAX_EXPANDED_FILE_BYTES, 256 * MEGABYTE + size * _MOST_GZIP_GROWTH)
        file = io.BufferedReader(_Gunzipped(file, limit, problems))
    file.seek(0)
    head = file.read(_HEAD)
    file.seek(0)
    is_binary = head.startswith(ZSTD_MAGIC) or AWS_FRAMES.fits(head)
    if not is_binary and (encoding := json.detect_encoding(head)) != "utf-8":
        data = file.read().decode(encoding, errors="replace").encode()
        return io.BytesIO(data), data[:_HEAD]
    return file, head
