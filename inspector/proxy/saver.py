"""Moves captures into the session file, on a thread beside the forwarding loop."""

import threading
from array import array
from collections import deque
from collections.abc import Callable
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from inspector.dialects.streams import codec_of, read_events
from inspector.dialects.streams.sse import SSE
from inspector.model.body import BodyPool
from inspector.model.errors import MEGABYTE
from inspector.model.exchange import Exchange
from inspector.model.jsontext import try_loads
from inspector.privacy.credentials import Scrubber
from inspector.privacy.fragments import refit_chunks
from inspector.proxy.capture import Capture
from inspector.proxy.messages import Notice, Report, SavedReply, SavedRequest, Settings
from inspector.storage.codings import Decoder
from inspector.storage.records import ResponseRecord, pack
from inspector.storage.writer import SessionWriter
lazy from inspector.proxy.websocket import WebSocketTurns

_INTERVAL = 0.1
_OPENING_BYTES = 4_096
_LARGEST_BACKLOG = 256 * MEGABYTE


class _Reporting:
    """In an overflow process, stands in for the writer of the session file."""

    backlog = 0

    def __init__(self, report: Callable[[Report], None]) -> None:
        self._report, self._ids = report, count(1)

    @property
    def pool(self) -> BodyPool:
        return BodyPool()

    def request(self, each: Exchange) -> int:
        number, headers, body = next(self._ids), each.request_headers, bytes(each.request)
        self._report(SavedRequest(number, each.started, each.method, each.url, headers, body))
        return number

    def response(self, record: ResponseRecord) -> None:
        self._report(SavedReply(record))

    def flush(self) -> None:
        """Each report is sent at once."""

    close = flush


type _Writer = SessionWriter | _Reporting


class _Saving:
    """One capture on its way to the file."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.turns: WebSocketTurns | None = None
        self._scrubber = Scrubber(capture.url)
        self._id: int | None = None
        self._decoder: Decoder | None = None
        self._compressed: list[bytes] = []
        self._unsaved = bytearray()
        self._times: deque[tuple[int, int]] = deque()
        self._altered = False

    def advance(self, writer: _Writer) -> bool:
        """Save what is ready. True once nothing is left."""
        capture = self.capture
        ended = capture.duration is not None
        if self._id is None:
            if not (capture.request_is_whole or ended):
                return False
            if not capture.is_for_model():
                capture.chunks.clear()
                return True
            self._id = self._save_request(writer)
        if capture.chunks or ended:
            self._save_reply(writer, ResponseRecord(self._id), ended)
        return ended

    def _save_request(self, writer: _Writer) -> int:
        capture, scrubber = self.capture, self._scrubber
        decoder = Decoder(capture.request_headers)
        data = decoder.feed(b"".join(capture.request))
        capture.request = []
        capture.failure = capture.failure or decoder.failure
        exchange = Exchange(method=capture.method, url=scrubber.url, started=capture.started)
        exchange.request_headers = scrubber.headers(capture.request_headers)
        exchange.request = scrubber.request(data, writer.pool)
        return writer.request(exchange)

    def _save_reply(self, writer: _Writer, record: ResponseRecord, ended: bool) -> None:
        capture, scrubber = self.capture, self._scrubber
        if self._decoder is None:
            self._decoder = Decoder(capture.response_headers)
            record.status = capture.status
            record.headers = scrubber.headers(capture.response_headers)
        while capture.chunks:
            time, data = capture.chunks.popleft()
            if self._decoder.active:
                self._compressed.append(data)
            if data := self._decoder.feed(data):
                self._unsaved += data
                self._times.append((round(time * 1e6), len(data)))
        data, times = self._take(len(self._unsaved) if ended else self._whole_events())
        clean = scrubber.response(data)
        self._altered |= clean != data
        record.data, record.chunks = pack(clean), tuple(refit_chunks(times, data, clean))
        if ended:
            failure = capture.failure or self._decoder.failure or scrubber.failure
            record.duration = capture.duration
            record.failure = failure and replace(failure, detail=scrubber.text(failure.detail))
            unfit = self._altered or scrubber.issues_tokens or not self._decoder.whole
            record.compressed = b"" if unfit else b"".join(self._compressed)
            edits = ((edit.side, scrubber.response(edit.original)) for edit in capture.edits)
            record.edits = tuple((side, pack(original)) for side, original in edits)
        if ended or data or record.status:
            writer.response(record)

    def _whole_events(self) -> int:
        """How much of an unfinished reply can be saved without cutting through a credential."""
        if (codec := codec_of(bytes(self._unsaved[:_OPENING_BYTES]))) is None:
            return 0
        data = bytes(self._unsaved)
        if codec is SSE:
            ends = [data.rfind(gap) + len(gap) for gap in (b"\n\n", b"\r\n\r\n") if gap in data]
        else:
            ends = [end for _, text, end in read_events(data) if try_loads(text)]
        length = max(ends, default=0)
        return 0 if self._scrubber.may_end_in_secret(data[:length]) else length

    def _take(self, length: int) -> tuple[bytes, array[int]]:
        data, times = bytes(self._unsaved[:length]), array("q")
        del self._unsaved[:length]
        while length:
            time, size = self._times.popleft()
            if size > length:
                self._times.appendleft((time, size - length))
            times.extend((time, min(size, length)))
            length -= min(size, length)
        return data, times


class Saver:
    """The forwarding loop only queues a capture here. Credentials go before anything is written."""

    def __init__(self, settings: Settings, notify: Callable[[Report], None]) -> None:
        self._path, self._notify = settings.session, notify
        self._writer: _Writer | None = None
        if settings.inherited:
            self._writer = _Reporting(notify)
        elif settings.session:
            self._writer = SessionWriter(Path(settings.session))
        self._overflowed: deque[SavedRequest | SavedReply] = deque()
        self._own_ids: dict[int, int] = {}
        self._arrived: deque[Capture] = deque()
        self._saving: list[_Saving] = []
        self._failing = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="saver")
        if self._writer:
            self._write(self._writer.flush)
        self._thread.start()

    def add(self, capture: Capture) -> None:
        if self._writer and capture.relevance != "unrelated":
            self._arrived.append(capture)

    def add_saved(self, saved: SavedRequest | SavedReply) -> None:
        if self._writer:
            self._overflowed.append(saved)

    def _save_overflow(self, saved: SavedRequest | SavedReply, writer: _Writer) -> None:
        if isinstance(saved, SavedRequest):
            exchange = Exchange(method=saved.method, url=saved.url, started=saved.started)
            exchange.request_headers = saved.headers
            exchange.request = writer.pool.split(saved.body)
            self._own_ids[saved.id] = writer.request(exchange)
            return
        record = saved.record
        writer.response(replace(record, id=self._own_ids[record.id]))
        if record.duration is not None:
            del self._own_ids[record.id]

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(_INTERVAL):
            self._save()
        self._save()  # The first may have found more turns in a WebSocket's frames.
        self._save()
        if self._writer:
            self._write(self._writer.close)

    def _save(self) -> None:
        if (writer := self._writer) is None:
            return
        self._saving += [_Saving(self._arrived.popleft()) for _ in range(len(self._arrived))]
        self._saving = [saving for saving in self._saving if not self._advance(saving, writer)]
        while self._overflowed:
            self._save_overflow(self._overflowed.popleft(), writer)
        self._write(writer.flush)
        if writer.backlog > _LARGEST_BACKLOG:
            self._writer, self._saving = None, []
            text = f"saving to {self._path} has stopped for good; traffic still passes"
            self._notify(Notice("unsaved", text))

    def _advance(self, saving: _Saving, writer: _Writer) -> bool:
        try:
            capture, ended = saving.capture, saving.capture.duration is not None
            if capture.status == 101 and capture.relevance != "unrelated":
                saving.turns = saving.turns or WebSocketTurns(capture, self._arrived.append)
                saving.turns.advance(ended=ended)
            return saving.advance(writer) and (ended or capture.relevance == "unrelated")
        except Exception as problem:  # One exchange must not cost the rest of the recording.
            text = f"an exchange could not be saved: {type(problem).__name__}"
            self._notify(Notice("warning", text))
            return True

    def _write(self, flush: Callable[[], None]) -> None:
        try:
            flush()
        except OSError as problem:
            if not self._failing:
                text = f"cannot save to {self._path}: {problem.strerror}. Traffic still passes"
                self._notify(Notice("unsaved", f"{text}, and saving is retried"))
            self._failing = True
        else:
            if self._failing:
                text = f"saving to {self._path} works again, and nothing was lost"
                self._notify(Notice("saved", text))
            self._failing = False
