"""Any readable file as exchanges. The format is told by the content."""

import io
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from inspector.importers.opening import unwrapped
from inspector.model.errors import InspectorError, NoTrafficError
from inspector.model.exchange import Exchange
from inspector.model.patterns import lazy_pattern
from inspector.model.reply_packer import ReplyPacker
from inspector.storage import records
from inspector.storage.codings import ZSTD_MAGIC
from inspector.storage.reader import SessionReader
lazy from inspector.importers.base import Import
lazy from inspector.importers.bodies import JSON, TEXT
lazy from inspector.importers.formats import IMPORTERS
lazy from inspector.importers.transcripts import Transcript, agent_of, database
lazy from inspector.importers.transcripts.opencode import Opencode

_STORED_SESSION = lazy_pattern(r"(.*\.db)#(\w+)")
_SESSION = lazy_pattern(rb'\s*\{[^{}]{0,40}"format"\s*:\s*"%s"' % records.FORMAT.encode())


def _opened(name: str) -> IO[bytes]:
    """Telling a format needs to look ahead, so a pipe is read whole."""
    if name == "-":
        if sys.stdin is None:
            raise InspectorError("it is closed")
        return io.BytesIO(sys.stdin.buffer.read())
    path = Path(name)
    return path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())


def label_of(name: str) -> str:
    return "standard input" if name == "-" else name


class Source:
    """One file, read a little at a time. Raises InspectorError if none of it can be read."""

    def __init__(
        self,
        name: str,
        *,
        follow: bool = False,
        being_recorded: bool = False,
        pasted: bytes | None = None,
    ) -> None:
        self.name, self.label = name, label_of(name)
        self.problems: list[str] = []
        """What could not be read."""
        self._follow = follow or being_recorded
        self._reader: SessionReader | None = None
        self._transcript: Transcript | None = None
        self._packer = ReplyPacker()
        self._raw: IO[bytes] = io.BytesIO()
        stored = _STORED_SESSION.fullmatch(name)
        self._path, self._stored_session = stored.groups() if stored else (name, "")
        try:
            self._raw = _opened(self._path) if pasted is None else io.BytesIO(pasted)
            self._size = self._raw.seek(0, io.SEEK_END)
            self._file, head = unwrapped(self._raw, self.problems)
        except (OSError, zlib.error, ValueError, InspectorError) as problem:
            raise self._refusal(problem) from None
        # A recorder whose disk is full has not written even its first record yet.
        compressed = head.startswith(ZSTD_MAGIC) or (being_recorded and not head)
        if compressed or _SESSION.match(head):
            self._reader = SessionReader(self._file, self.problems, compressed=compressed)
            return
        self._is_database = head.startswith(database.MAGIC)
        importer = next((each for each in IMPORTERS if each.fits(head)), None)
        agent = Opencode if self._is_database else importer in (JSON, TEXT) and agent_of(head)
        if agent:
            path = None if isinstance(self._raw, io.BytesIO) else Path(self._path)
            can_follow = self._follow and not (
                self._is_database or isinstance(self._file, io.BytesIO)
            )
            size = 0 if self._is_database else self._size
            self._transcript = Transcript(
                agent, Import(self.problems, self.label), path, size, follow=can_follow
            )
        elif importer:
            self._importer = importer
        else:
            raise self._refusal(
                NoTrafficError("it is not a file of traffic" if head.strip() else "it is empty")
            )

    def _refusal(self, problem: object) -> InspectorError:
        self.close()
        kind = NoTrafficError if isinstance(problem, NoTrafficError) else InspectorError
        return kind(f"{self.label}: {getattr(problem, 'strerror', None) or problem}")

    @property
    def progress(self) -> float:
        return 1.0 if self._raw.closed else min(1.0, self._raw.tell() / max(1, self._size))

    @property
    def growing(self) -> bool:
        """A session that its recorder has not closed, or a transcript that was just written to."""
        if self._transcript:
            return self._transcript.is_active
        return self._follow and self._reader is not None and not self._reader.closed

    @property
    def is_watched(self) -> bool:
        """An agent may go on with a transcript at any time."""
        return self.growing or bool(self._follow and self._transcript and self._transcript.may_grow)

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
                yield from self._packed(self._reader.read())
                if not self._follow:
                    yield from self._reader.finish()
            elif self._transcript and self._is_database:
                exports = database.exports_of(Path(self._path), self._stored_session)
                yield from self._packed(self._transcript.read_documents(exports))
            elif self._transcript:
                yield from self._packed(self._transcript.read(self._file))
            else:
                exchanges = []
                for exchange in self._importer.read(self._file, Import(self.problems, self.label)):
                    exchanges.append(self._packer.add(exchange))
                    yield None
                if self.problems and not exchanges:
                    raise InspectorError(self.problems[0])
                yield from sorted(exchanges, key=lambda exchange: exchange.started)
        except (OSError, zlib.error, InspectorError) as problem:
            raise self._refusal(problem) from None
        if not self.is_watched:
            self.close()

    def _packed(self, exchanges: Iterator[Exchange | None]) -> Iterator[Exchange | None]:
        return (exchange and self._packer.add(exchange) for exchange in exchanges)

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
                exchanges.append(exchange)
            yield None
    yield from merged(exchanges)


def merged(exchanges: list[Exchange]) -> list[Exchange]:
    """Those of several files, whose turns are numbered anew."""
    for exchange in exchanges:
        exchange.turn = None
    return sorted(exchanges, key=lambda exchange: exchange.started)
