"""Any readable file as exchanges. The format is told by the content."""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.importers import IMPORTERS
from inspector.importers.base import Import
from inspector.model.errors import MAX_EXPANDED_FILE_BYTES, MEGABYTE, InspectorError
from inspector.model.exchange import Exchange
from inspector.storage import records
from inspector.storage.codings import GZIP_MAGIC, ZSTD_MAGIC
from inspector.storage.reader import SessionReader

_HEAD = 64 * 1024
_MOST_GZIP_GROWTH = 200
_CUT_GZIP = "its gzip data is cut off"
_KNOWN = "a session, trace, HAR, mitmproxy flows, claude-tap bundle, cassette, JSON or SSE"
_SESSION = re.compile(rb'\s*\{[^{}]{0,40}"format"\s*:\s*"%s"' % records.FORMAT.encode())


class _Gunzipped(io.RawIOBase):
    """Stops at a cut as a plain file would, but says so. It refuses a bomb."""

    def __init__(self, file: IO[bytes], limit: int, problems: list[str]) -> None:
        self._gzip, self._limit, self._problems = gzip.GzipFile(fileobj=file), limit, problems

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._gzip.seek(offset, whence)

    def readinto(self, buffer: "memoryview | bytearray") -> int:  # type: ignore[override]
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


def _opened(name: str) -> IO[bytes]:
    """Telling a format needs to look ahead, so a pipe is read whole."""
    if name == "-":
        if sys.stdin is None:
            raise InspectorError("it is closed")
        return io.BytesIO(sys.stdin.buffer.read())
    path = Path(name)
    return path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())


class Source:
    """One file, read a little at a time. Raises InspectorError if none of it can be read."""

    def __init__(self, name: str, *, follow: bool = False, being_recorded: bool = False) -> None:
        self.name, self.label = name, "standard input" if name == "-" else name
        self.problems: list[str] = []
        """What could not be read."""
        self._follow = follow or being_recorded
        self._reader: SessionReader | None = None
        self._raw: IO[bytes] = io.BytesIO()
        try:
            self._raw = _opened(name)
            self._size = self._raw.seek(0, io.SEEK_END)
            self._raw.seek(0)
            self._file, head = self._unwrapped()
        except (OSError, zlib.error, ValueError, InspectorError) as problem:
            raise self._refusal(problem) from None
        # A recorder whose disk is full has not written even its first record yet.
        compressed = head.startswith(ZSTD_MAGIC) or (being_recorded and not head)
        if compressed or _SESSION.match(head):
            self._reader = SessionReader(self._file, self.problems, compressed=compressed)
        elif importer := next((each for each in IMPORTERS if each.fits(head)), None):
            self._importer = importer
        else:
            raise self._refusal(f"it is not {_KNOWN}" if head.strip() else "it is empty")

    def _refusal(self, problem: object) -> InspectorError:
        self.close()
        return InspectorError(f"{self.label}: {getattr(problem, 'strerror', None) or problem}")

    def _unwrapped(self) -> tuple[IO[bytes], bytes]:
        """The content without gzip and as UTF-8 with no byte order mark, and its start."""
        file = self._raw
        if file.read(2) == GZIP_MAGIC:
            file.seek(0)
            limit = min(MAX_EXPANDED_FILE_BYTES, 256 * MEGABYTE + self._size * _MOST_GZIP_GROWTH)
            file = io.BufferedReader(_Gunzipped(file, limit, self.problems))
        file.seek(0)
        head = file.read(_HEAD)
        file.seek(0)
        is_binary = head.startswith(ZSTD_MAGIC) or AWS_FRAMES.fits(head)
        if not is_binary and (encoding := json.detect_encoding(head)) != "utf-8":
            data = file.read().decode(encoding, errors="replace").encode()
            return io.BytesIO(data), data[:_HEAD]
        return file, head

    @property
    def progress(self) -> float:
        return 1.0 if self._raw.closed else min(1.0, self._raw.tell() / max(1, self._size))

    @property
    def growing(self) -> bool:
        """A session that its recorder has not closed."""
        return self._follow and self._reader is not None and not self._reader.closed

    @property
    def is_session(self) -> bool:
        return self._reader is not None

    @property
    def resets(self) -> int:
        return self._reader.resets if self._reader else 0

    def read(self) -> Iterator[Exchange | None]:
        """The exchanges not read yet, in order of start, and None wherever it is fine to pause."""
        if self._raw.closed:
            return
        try:
            if self._reader:
                yield from self._reader.read()
                if not self._follow:
                    yield from self._reader.finish()
            else:
                exchanges = []
                for exchange in self._importer.read(self._file, Import(self.problems)):
                    exchanges.append(exchange)
                    yield None
                if self.problems and not exchanges:
                    raise InspectorError(self.problems[0])
                yield from sorted(exchanges, key=lambda exchange: exchange.started)
        except (OSError, zlib.error, InspectorError) as problem:
            raise self._refusal(problem) from None
        if not self.growing:
            self.close()

    def close(self) -> None:
        self._raw.close()


def progress_of(sources: Sequence[Source]) -> float:
    return sum(source.progress for source in sources) / len(sources)


def read_merged(sources: Sequence[Source]) -> Iterator[Exchange | None]:
    """Several files as one session, in order of start."""
    if len(sources) == 1:
        yield from sources[0].read()
        return
    exchanges = []
    for source in sources:
        for exchange in source.read():
            if exchange:
                exchange.turn = None
                exchanges.append(exchange)
            yield None
    yield from sorted(exchanges, key=lambda exchange: exchange.started)
