"""What the forwarding path notes down. It only appends; the saver does the rest."""

import time
from collections import deque

from inspector.model.errors import MAX_BODY_BYTES
from inspector.model.exchange import Edit, Failure, Headers
from inspector.storage.codings import TOO_LARGE


class Capture:
    def __init__(self, method: str, url: str, headers: Headers) -> None:
        self.method, self.url, self.request_headers = method, url, headers
        self.started, self._clock = time.time(), time.perf_counter()
        self.request: list[bytes] = []
        self.request_is_whole = False
        self.status = 0
        self.response_headers: Headers = ()
        self.chunks: deque[tuple[float, bytes]] = deque()
        self.frames: deque[tuple[float, bool, bytes]] = deque()
        """After a WebSocket upgrade: the time, whether the client sent it, and the bytes."""
        self.duration: float | None = None
        self.failure: Failure | None = None
        self.edits: tuple[Edit, ...] = ()
        self.reply_is_held = False
        self._sizes = [0, 0]

    def now(self) -> float:
        return time.perf_counter() - self._clock

    def _fits(self, side: int, data: bytes) -> bool:
        self._sizes[side] += len(data)
        if self._sizes[side] > MAX_BODY_BYTES:
            self.failure = TOO_LARGE
        return self._sizes[side] <= MAX_BODY_BYTES

    def add_request(self, data: bytes) -> None:
        if self._fits(0, data):
            self.request.append(data)
        else:
            self.request.clear()

    def add_response(self, data: bytes) -> None:
        if self._fits(1, data):
            self.chunks.append((time.perf_counter() - self._clock, data))

    def end(self, failure: Failure | None = None) -> None:
        if self.duration is None:
            self.failure = self.failure or failure
            self.duration = self.now()
