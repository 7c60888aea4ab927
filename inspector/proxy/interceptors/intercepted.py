"""An HTTP exchange that passes the chain: its reply may be held, changed or made here."""

import asyncio
from collections.abc import AsyncIterator, Callable

from inspector.model.exchange import Failure
from inspector.proxy.capture import Capture
from inspector.proxy.interceptors.chain import CutOffError, Flow
from inspector.proxy.wire import reply_head


class HeldReply(Capture):
    """What the upstream sends while interceptors want it. Only what the client gets is recorded."""

    def __init__(self, capture: Capture) -> None:
        super().__init__(capture.method, capture.url, ())
        self._clock = capture._clock
        self.wire: list[bytes] = []
        self._changed = asyncio.Event()

    def withhold(self, data: bytes) -> None:
        self.wire.append(data)
        self._changed.set()

    def end(self, failure: Failure | None = None) -> None:
        super().end(failure)
        self._changed.set()

    async def _wait(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    async def flow(self) -> Flow | None:
        """Once the head has come. None if the exchange has broken before that."""
        while not self.status and self.duration is None:
            await self._wait()
        return Flow(self.status, self.response_headers, self._body()) if self.status else None

    async def _body(self) -> AsyncIterator[bytes]:
        taken = 0
        while taken < len(self.chunks) or self.duration is None:
            if taken == len(self.chunks):
                await self._wait()
            else:
                yield self.chunks[taken][1]
                taken += 1
        if self.failure:
            raise CutOffError(self.failure.detail)

    async def arriving_frames(self) -> AsyncIterator[bytes]:
        """After an upgrade to a WebSocket."""
        while self.frames or self.duration is None:
            self.wire.clear()
            if self.frames:
                yield self.frames.popleft()[2]
            else:
                await self._wait()

    async def pass_on(self, capture: Capture, write: Callable[[bytes], None]) -> None:
        """Byte for byte, as it has come and as it still comes."""
        while True:
            write(b"".join(self.wire))
            self.wire.clear()
            capture.begin_response(self.status, self.response_headers)
            while self.chunks:
                capture.chunks.append(self.chunks.popleft())
            if self.duration is not None:
                capture.end(self.failure)
                return
            await self._wait()


async def send_flow(flow: Flow, capture: Capture, write: Callable[[bytes], None]) -> bool:
    """Frame a reply and record it. False if it was cut off, and the connection must close."""
    capture.begin_response(flow.status, flow.headers)
    pieces = [reply_head(flow.status, flow.headers, flow.length)] if flow.status else []

    def flush() -> None:
        write(b"".join(pieces))
        pieces.clear()

    # Chunks that are ready together go out in one write, as soon as the next has to be awaited.
    call_soon = asyncio.get_running_loop().call_soon
    call_soon(flush)
    has_body, is_chunked = capture.method != "HEAD", flow.length is None
    try:
        async for data in flow.chunks:
            if data and has_body:
                if not pieces:
                    call_soon(flush)
                pieces.append(b"%x\r\n%s\r\n" % (len(data), data) if is_chunked else data)
                capture.add_response(data)
        pieces.append(b"0\r\n\r\n" if is_chunked and has_body else b"")
        capture.end()
    except CutOffError as cut:
        capture.end(Failure("upstream-closed", str(cut)))
        return False
    finally:
        flush()
    return True
