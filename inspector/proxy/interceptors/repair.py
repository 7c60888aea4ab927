"""Mends requests on their way upstream. The session keeps what the client sent."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Literal
from weakref import WeakKeyDictionary

from inspector.mending.fixing import Fixer
from inspector.model.body import BodyPool
from inspector.model.errors import InspectorError
from inspector.model.exchange import Edit, Exchange
from inspector.model.jsontext import encode
from inspector.privacy.credentials import Scrubber
from inspector.providers.limits import Profile
from inspector.proxy.capture import Capture
from inspector.proxy.interceptors.chain import Flow, Interceptor, Substitute
from inspector.proxy.messages import Notice, Report
from inspector.proxy.signing import is_signed, signed_again
from inspector.rules.session import Session
from inspector.storage.codings import Decoder


class Repair(Interceptor):
    takes_socket_turns = True

    def __init__(self, profile: Profile, report: Callable[[Report], None]) -> None:
        self._session, self._pool, self._report = Session(profile), BodyPool(), report
        self._fixer = Fixer(self._session, self._pool)
        self._exchanges = WeakKeyDictionary[Capture, Exchange]()
        self._arriving: dict[Exchange, list[bytes]] = {}
        self._told: set[str] = set()
        self._count = 0

    async def request(self, capture: Capture) -> Substitute | None:
        if not capture.is_for_model():
            return None
        # A client may go on as soon as it has the last event, before the reply's end is here.
        for earlier, pieces in self._arriving.items():
            earlier.received = b"".join(pieces)
        self._session.refresh()
        body = self._pool.split(capture.decoded_request())
        exchange = Exchange(method=capture.method, url=capture.url, request=body, finished=False)
        if (turn := self._session.add(exchange)) is None:
            return None
        self._count += 1
        self._exchanges[capture] = exchange
        scrubber = Scrubber(capture.url)
        scrubber.headers(capture.request_headers)
        try:
            mended = self._fixer.mend_live(turn)
        except Exception as problem:  # A bug of ours must not cost the client its request.
            self._tell("warning", f"it went on unmended, after an internal error: {problem!r}")
            return None
        if mended.changes and is_signed(capture.request_headers):
            try:  # Without a new signature, the change would only turn one refusal into another.
                await asyncio.to_thread(signed_again, capture.url, capture.request_headers, b"")
            except InspectorError as problem:
                self._tell("warning", f"it went on unmended: {problem}")
                return None
        for finding in mended.left:
            self._tell(
                "warning", scrubber.text(f"--repair leaves {finding.rule}: {finding.message}")
            )
        for change in mended.changes:
            self._tell("repaired", scrubber.text(f"repaired {change.rule}: {change.patch}"))
        if not mended.changes:
            return None
        said = [{"what": str(each.patch), **each.patch.to_json()} for each in mended.changes]
        capture.edits += (Edit("repair", encode(said)),)
        return Substitute(encode(mended.body))

    def _tell(self, kind: Literal["warning", "repaired"], text: str) -> None:
        """Once, since each later request needs the same again."""
        if text not in self._told:
            self._told.add(text)
            self._report(Notice(kind, f"turn {self._count}: {text}"))

    def wants_reply(self, capture: Capture) -> bool:
        return capture in self._exchanges

    async def reply(self, capture: Capture, flow: Flow) -> Flow:
        exchange = self._exchanges.pop(capture)
        exchange.status = flow.status

        async def read_in_passing() -> AsyncIterator[bytes]:
            decoder, pieces = Decoder(flow.headers), self._arriving.setdefault(exchange, [])
            try:
                async for data in flow.chunks:
                    pieces.append(decoder.feed(data))
                    yield data
            finally:
                exchange.received, exchange.finished = b"".join(self._arriving.pop(exchange)), True

        return Flow(flow.status, flow.headers, read_in_passing(), flow.length)
