"""Appends to a session file. What has been flushed survives a crash and can be read at once."""

from collections.abc import Iterable
from compression.zstd import CompressionParameter, ZstdCompressor
from pathlib import Path

import msgspec

from inspector.model.body import BodyPool, HistoryDeltas
from inspector.model.errors import MEGABYTE, InspectorError
from inspector.model.exchange import Exchange
from inspector.storage import records
from inspector.storage.folders import create_session_file
from inspector.storage.records import Piece, RequestRecord, ResponseRecord, pack

_RESET_REQUESTS = 2_000
_RESET_BYTES = 64 * MEGABYTE
_ZSTD = {CompressionParameter.window_log.value: 21, CompressionParameter.checksum_flag.value: 1}
_encode = msgspec.json.Encoder().encode


class SessionWriter:
    """Writes each distinct piece of a request once. Nothing reaches the file before `flush`."""

    def __init__(self, path: Path, *, compress: bool = True) -> None:
        self._file = path.open("ab", buffering=0)
        self._zstd = ZstdCompressor(options=_ZSTD) if compress else None
        self._lines = [_encode(records.Opening())]
        self._unwritten = bytearray()
        self._requests = 0
        self._forget()

    def _forget(self) -> None:
        self.pool = BodyPool()
        """Split bodies with this pool, so that the writer sees what they share."""
        self._deltas = HistoryDeltas()
        self._pieces: dict[bytes, int] = {}
        self._remembered_bytes = self._remembered_requests = 0

    @property
    def backlog(self) -> int:
        """The bytes that could not be written yet."""
        return len(self._unwritten)

    def _piece(self, data: bytes) -> Piece:
        if data in self._pieces:
            return self._pieces[data]
        self._pieces[data] = len(self._pieces)
        self._remembered_bytes += len(data)
        return pack(data)

    def request(self, exchange: Exchange) -> int:
        """Returns the id for the records of its reply."""
        self._requests += 1
        body = exchange.request
        base, keep, items = self._deltas.describe(self._requests, body.history)
        first_piece = len(self._pieces)
        record = RequestRecord(
            self._requests,
            exchange.started,
            exchange.method,
            exchange.url,
            exchange.request_headers,
            self._piece(body.head),
            self._piece(body.lead),
            self._piece(body.tail),
            body.separator.decode(),
            base,
            keep,
            tuple(map(self._piece, items)),
            first_piece,
        )
        self._lines.append(_encode(record))
        self._remembered_requests += 1
        # Forgetting keeps a day-long recording's memory flat, for one more copy of each history.
        too_much = self._remembered_bytes > _RESET_BYTES + 2 * body.size
        if too_much or self._remembered_requests >= _RESET_REQUESTS:
            self._lines.append(_encode(records.Reset()))
            self._forget()
        return record.id

    def response(self, record: ResponseRecord) -> None:
        self._lines.append(_encode(record))

    def exchange(self, exchange: Exchange) -> None:
        record = ResponseRecord(
            self.request(exchange),
            exchange.status,
            exchange.response_headers,
            pack(exchange.response),
            tuple(exchange.chunks),
            exchange.duration,
            exchange.failure,
            exchange.compressed,
            tuple((edit.side, pack(edit.original)) for edit in exchange.edits),
        )
        self.response(record)

    def flush(self, *, is_last: bool = False) -> None:
        """Raises OSError if the disk refuses. Nothing is lost then: the next flush tries again."""
        if self._lines:
            text = b"\n".join((*self._lines, b""))
            self._lines.clear()
            if self._zstd:
                zstd = self._zstd
                text = zstd.compress(text, zstd.FLUSH_FRAME if is_last else zstd.FLUSH_BLOCK)
            self._unwritten += text
        while self._unwritten:
            del self._unwritten[: self._file.write(self._unwritten)]

    def close(self) -> None:
        self._lines.append(_encode(records.Closed()))
        with self._file:
            self.flush(is_last=True)


def save_session(
    exchanges: Iterable[Exchange], wanted: Path | None, *, compress: bool = True
) -> Path:
    """Write finished exchanges to a new session file."""
    path = create_session_file(wanted)
    writer = SessionWriter(path, compress=compress)
    try:
        for exchange in exchanges:
            writer.exchange(exchange)
            writer.flush()
        writer.close()
    except OSError as problem:
        raise InspectorError(f"cannot write {path}: {problem.strerror}") from None
    return path
