"""Interceptors, and the chain that runs them. Requests pass in order, and replies in reverse."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from inspector.model.exchange import Headers, without
from inspector.proxy.capture import Capture
from inspector.proxy.wire import LocalReply
from inspector.storage.codings import Decoder


class CutOffError(Exception):
    """Raised from a reply's chunks: the connection closes before the reply is complete."""


class Substitute(NamedTuple):
    """A body to send upstream, while the session keeps the client's own."""

    body: bytes


class Flow:
    """A reply on its way to the client. Its chunks keep any content coding, and are read once."""

    def __init__(
        self, status: int, headers: Headers, chunks: AsyncIterator[bytes], length: int | None = None
    ) -> None:
        self.status, self.headers, self.chunks, self.length = status, headers, chunks, length

    @classmethod
    def of(cls, reply: LocalReply, capture: Capture) -> Flow:
        async def when_due() -> AsyncIterator[bytes]:
            for due, data in reply.chunks:
                if due > capture.now():
                    await asyncio.sleep(due - capture.now())
                yield data
            if reply.cut:
                raise CutOffError("the recorded reply is cut off here")

        is_whole = not (reply.streamed or reply.cut)
        length = sum(len(data) for _, data in reply.chunks) if is_whole else None
        return cls(reply.status, reply.headers, when_due(), length)

    def decoded(self) -> Flow:
        """The same reply without its content coding, for an interceptor that changes chunks."""
        decoder = Decoder(self.headers)
        chunks = (decoder.feed(data) async for data in self.chunks)
        return Flow(self.status, without(self.headers, "content-encoding"), chunks)

    async def read(self) -> bytes:
        """Wait for the whole body, and give it decoded. The reply can still be passed on."""
        pieces = [data async for data in self.chunks]

        async def again() -> AsyncIterator[bytes]:
            for data in pieces:
                yield data

        self.chunks = again()
        return Decoder(self.headers).feed(b"".join(pieces))


class Interceptor:
    """Each method's default lets the traffic pass. They run in the forwarding process's loop."""

    takes_socket_turns = False
    """It is also given each turn of a WebSocket: the method is `WS`, and the events are SSE."""

    async def request(self, capture: Capture) -> LocalReply | Substitute | bytes | None:
        """Given a whole request: a reply to it, a new body for it, or None to pass it on."""
        return None

    def wants_reply(self, capture: Capture) -> bool:
        """Asked after `request` has passed it on. A reply that none wants is never held up."""
        return False

    async def reply(self, capture: Capture, flow: Flow) -> Flow:
        """Given the reply once its head is in. Returning `flow` itself leaves its bytes alone."""
        return flow


class Passage:
    """One exchange's way through a chain."""

    def __init__(self, chain: Sequence[Interceptor], capture: Capture) -> None:
        self._chain, self._capture = chain, capture
        self.readers: list[Interceptor] = []
        """Those that want the reply."""
        self.body: bytes | None = None
        """The request's body, if it was changed."""

    async def request(self) -> Flow | None:
        """An interceptor's own reply, which those after it never see. None to go upstream."""
        capture = self._capture
        for interceptor in self._chain:
            verdict = await interceptor.request(capture)
            if isinstance(verdict, LocalReply):
                return Flow.of(verdict, capture)
            if isinstance(verdict, Substitute):
                self.body = verdict.body
            elif verdict is not None:
                self.body = verdict
                capture.replace_request(verdict)
            if interceptor.wants_reply(capture):
                self.readers.append(interceptor)
        return None

    async def reply(self, flow: Flow) -> Flow:
        for interceptor in reversed(self.readers):
            flow = await interceptor.reply(self._capture, flow)
        return flow
