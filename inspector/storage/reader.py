"""Reads a session file, whole or as it grows."""

import sys
from array import array
from collections.abc import Iterator
from compression.zstd import ZstdError
from typing import IO

import msgspec

from inspector.model.body import Body, BodyPool, History
from inspector.model.errors import MAX_BODY_BYTES, MAX_EXPANDED_FILE_BYTES, InspectorError
from inspector.model.exchange import Edit, Exchange, Failure, Headers, seconds
from inspector.storage import records
from inspector.storage.codings import Zstd
from inspector.storage.records import Closed, Piece, Record, RequestRecord, ResponseRecord, unpack

_BLOCK = 8192
_LONGEST_LINE = 4 * MAX_BODY_BYTES
_decode = msgspec.json.Decoder(Record).decode
_UNCLOSED = "it has no closing record: it is cut off, or still being recorded"
_UNFINISHED = Failure("client-closed", "the recording ends before this exchange does")


class SessionReader:
    """Turns records into exchanges. A damaged record goes to `problems`, and the rest is read."""

    def __init__(self, file: IO[bytes], problems: list[str], *, compressed: bool) -> None:
        self._file, self._problems = file, problems
        self._compressed = compressed
        self._zstd = Zstd()
        self._partial = bytearray()
        self._line_number = self._expanded = 0
        self._opened = False
        self._open: dict[int, Exchange] = {}
        self.closed = False
        """The recorder has ended the file, or the rest of it is unreadable."""
        self.resets = 0
        """How often the writer has forgotten the earlier requests."""
        self._forget()

    def _forget(self) -> None:
        self._pool = BodyPool()
        self._pieces: dict[int, bytes] = {}
        self._next_piece = 0
        self._histories: dict[int, History | None] = {}
        self._pairs: dict[tuple[str, str], tuple[str, str]] = {}
        self._urls: dict[str, str] = {}
        self._sent_headers: Headers = ()

    def read(self) -> Iterator[Exchange | None]:
        """The exchanges that have begun since the last call. Earlier ones are updated in place.

        None is yielded between blocks, so that a caller can do other work.
        """
        while not self.closed and (block := self._file.read(_BLOCK)):
            try:
                for text in self._zstd.pieces(block) if self._compressed else [block]:
                    yield from self._feed(text)
            except ZstdError as problem:
                self._problems.append(f"it is damaged after record {self._line_number}: {problem}")
                self.closed = True
            yield None

    def finish(self) -> Iterator[Exchange]:
        """For a file that will not grow: take its last line, and end what is under way."""
        yield from self._feed(b"\n")
        if not self._opened:
            raise InspectorError("it is cut off before its first record")
        if not self.closed:
            self._problems.append(_UNCLOSED)
        for exchange in self._open.values():
            exchange.finished, exchange.failure = True, _UNFINISHED

    def _feed(self, text: bytes) -> Iterator[Exchange]:
        self._expanded += len(text)
        if len(self._partial) > _LONGEST_LINE or self._expanded > MAX_EXPANDED_FILE_BYTES:
            raise InspectorError("it expands past the limits on the size of a record or a file")
        self._partial += text
        if b"\n" not in text:
            return
        *lines, self._partial = self._partial.split(b"\n")
        for line in lines:
            self._line_number += 1
            if line and not line.isspace() and (exchange := self._take(line)):
                yield exchange

    def _take(self, line: bytearray) -> Exchange | None:
        try:
            if not self._opened:
                opening = msgspec.json.decode(line, type=records.Opening)
                records.require_version("session", opening.version, records.VERSION)
                self._opened = True
                return None
            record = _decode(line)
            if isinstance(record, RequestRecord):
                return self._request(record)
            if isinstance(record, ResponseRecord):
                self._response(record)
            elif isinstance(record, Closed):
                self.closed = True
            else:
                self.resets += 1
                self._forget()
        except (ValueError, OverflowError, RecursionError) as problem:
            self._problems.append(f"record {self._line_number} is unreadable: {problem}")
        except LookupError:
            self._problems.append(f"record {self._line_number} depends on one that is unreadable")
        return None

    def _piece(self, piece: Piece) -> bytes:
        if isinstance(piece, int):
            return self._pieces[piece]
        data = self._pieces[self._next_piece] = self._pool.piece(unpack(piece))
        self._next_piece += 1
        return data

    def _headers(self, headers: Headers) -> Headers:
        return tuple(map(self._pairs.setdefault, headers, headers, strict=True))

    def _request(self, record: RequestRecord) -> Exchange:
        self._next_piece = record.first_piece
        pieces = record.head, record.lead, record.tail, *record.items
        head, lead, tail, *items = map(self._piece, pieces)
        base = None if record.base is None else self._histories[record.base]
        history = self._pool.extend(base and base.first(record.keep), items)
        self._histories[record.id] = history
        if record.headers != self._sent_headers:
            self._sent_headers = self._headers(record.headers)
        self._open[record.id] = Exchange(
            method=sys.intern(record.method),
            url=self._urls.setdefault(record.url, record.url),
            request_headers=self._sent_headers,
            request=Body(head, lead, history, record.separator.encode(), tail),
            started=seconds(record.started),
            finished=False,
        )
        return self._open[record.id]

    def _response(self, record: ResponseRecord) -> None:
        exchange = self._open[record.id]
        if record.status:
            exchange.status = record.status
            exchange.response_headers = self._headers(record.headers)
        exchange.received = exchange.response + unpack(record.data)
        exchange.chunks += array("q", record.chunks[: len(record.chunks) // 2 * 2])  # Whole pairs.
        if record.duration is not None:
            exchange.duration, exchange.failure = seconds(record.duration), record.failure
            exchange.compressed, exchange.finished = record.compressed, True
            if record.edits:
                exchange.edits = tuple(Edit(side, unpack(data)) for side, data in record.edits)
            del self._open[record.id]
