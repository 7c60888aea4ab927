"""The two ends of a tunnel that is passed on unread."""

import asyncio
from collections.abc import Callable
from typing import cast


class Pipe(asyncio.Protocol):
    """It writes what it gets to the other end."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.other: Pipe | None = None
        self.divert: Callable[[bytes], bool] | None = None
        """Is shown the first bytes, and says whether it has taken the connection over."""
        self._waiting: list[bytes] = []
        self._ended = self._lost = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def join(self, other: Pipe) -> None:
        """Connect the two ends, and catch up with what each has had meanwhile."""
        self.other, other.other = other, self
        for end in (self, other):
            waiting, end._waiting = end._waiting, []
            if waiting:
                end.data_received(b"".join(waiting))
            if end._lost:
                end.connection_lost(None)
            elif end._ended:
                end.eof_received()

    def data_received(self, data: bytes) -> None:
        if self.other is None:
            self._waiting.append(data)
            return
        divert, self.divert = self.divert, None
        if not (divert and divert(data)) and not self.other.transport.is_closing():
            self.other.transport.write(data)

    def eof_received(self) -> bool:
        """The tunnel stays half open, as a direct connection would."""
        self._ended = True
        if self.other is None:
            return self.transport.can_write_eof()
        transport = self.other.transport
        if self.other._ended or transport.is_closing() or not transport.can_write_eof():
            return False
        transport.write_eof()
        return self.transport.can_write_eof()

    def pause_writing(self) -> None:
        if self.other and not self.other.transport.is_closing():
            self.other.transport.pause_reading()

    def resume_writing(self) -> None:
        if self.other and not self.other.transport.is_closing():
            self.other.transport.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended = self._lost = True
        if self.other:
            self.other.transport.close()
