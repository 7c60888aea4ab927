"""Holds requests and replies for the user to inspect, edit, continue or fail."""

import asyncio
from collections.abc import Callable
from itertools import count, takewhile
from weakref import WeakKeyDictionary

from inspector.analysis.turn import Turn
from inspector.dialects.replies import write_stream
from inspector.dialects.streams import codec_of
from inspector.model.body import BodyPool
from inspector.model.errors import InspectorError
from inspector.model.exchange import Edit, Exchange, without
from inspector.model.finding import SYMBOLS, Side
from inspector.model.jsontext import encode, loads, pretty
from inspector.privacy.credentials import Scrubber
from inspector.providers.limits import Profile
from inspector.proxy.capture import Capture
from inspector.proxy.interceptors.chain import Flow, Interceptor
from inspector.proxy.messages import Held, Release, Report
from inspector.proxy.wire import LocalReply, error_reply
from inspector.rules.session import Session

_FAILED = "inspector (recorder): failed by the user at a breakpoint"


class Breakpoints(Interceptor):
    """Checks each turn as it passes, and waits for the user wherever a condition holds."""

    takes_socket_turns = True

    def __init__(self, profile: Profile, report: Callable[[Report], None]) -> None:
        self.conditions: tuple[str, ...] = ()
        """`always`, `error` and `tool:NAME`."""
        self._session, self._pool, self._report = Session(profile), BodyPool(), report
        self._turns = WeakKeyDictionary[Capture, Turn]()
        self._waiting: dict[int, asyncio.Future[Release]] = {}
        self._ids = count(1)

    def release(self, release: Release) -> None:
        if (waiting := self._waiting.pop(release.id, None)) and not waiting.done():
            waiting.set_result(release)

    def release_all(self) -> None:
        for identifier in list(self._waiting):
            self.release(Release(identifier, "continue"))

    def _reason(self, turn: Turn, side: Side) -> str | None:
        if side == "request":
            # The results that this request is the first to carry.
            fresh = takewhile(lambda step: step.message.role != "assistant", turn.step.backwards())
            names = [link.sent.call.name for step in fresh for link in step.links if link.sent]
        else:
            names = [call.name for call in turn.reply.calls]
        if name := next((name for name in names if f"tool:{name}" in self.conditions), None):
            return f"a result of {name}" if side == "request" else f"a call of {name}"
        new = (f for f in self._session.faults_in(turn) if f.turn == turn.number and f.side == side)
        if "error" in self.conditions and any(f.severity == "error" for f in new):
            return "an error finding"
        return "every turn is held" if "always" in self.conditions else None

    async def _ask(self, capture: Capture, turn: Turn, side: Side) -> Release:
        reason = self._reason(turn, side)
        if reason is None:
            return Release(0, "continue")
        scrubber = Scrubber(capture.url)
        scrubber.headers(capture.request_headers)
        scrubber.request(bytes(turn.exchange.request), BodyPool())
        findings = [
            scrubber.text(f"{SYMBOLS[m.finding.severity]} {m.finding.message}  {m.pointer}")
            for m in self._session.marks(turn)
            if m.finding.side == side and m.finding.severity != "note"
        ]
        body = pretty(turn.body(side))
        held = Held(next(self._ids), side, turn.number, reason, body, findings, scrubber.secrets)
        self._waiting[held.id] = asyncio.get_running_loop().create_future()
        self._report(held)
        return await self._waiting[held.id]

    async def request(self, capture: Capture) -> LocalReply | bytes | None:
        if not capture.is_for_model():
            return None
        body = self._pool.split(capture.decoded_request())
        exchange = Exchange(method=capture.method, url=capture.url, request=body, finished=False)
        if (turn := self._session.add(exchange)) is None:
            return None
        release = await self._ask(capture, turn, "request")
        if release.action == "fail" or release.body is not None:
            capture.edits += (Edit("request", bytes(exchange.request)),)
        if release.action == "fail":
            exchange.finished = True
            return error_reply(400, _FAILED, dialect=turn.dialect)
        self._turns[capture] = turn
        return None if release.body is None else encode(loads(release.body))

    def wants_reply(self, capture: Capture) -> bool:
        return capture in self._turns

    async def reply(self, capture: Capture, flow: Flow) -> Flow:
        turn = self._turns.pop(capture)
        exchange = turn.exchange
        exchange.received = await flow.read()
        exchange.status, exchange.finished = flow.status, True
        self._session.refresh()
        release = await self._ask(capture, turn, "response")
        if release.action == "continue" and release.body is None:
            return flow
        capture.edits += (Edit("response", exchange.response),)
        return Flow.of(_edited(turn, flow, release.body), capture)


def _edited(turn: Turn, flow: Flow, text: str | None) -> LocalReply:
    if text is None:
        return error_reply(400, _FAILED, dialect=turn.dialect)
    body, codec = loads(text), codec_of(turn.exchange.response, turn.dialect.codecs)
    try:
        chunks = write_stream(turn.dialect, body, codec) if codec else [encode(body)]
    except InspectorError as problem:
        message = f"inspector (recorder): the edited reply: {problem}"
        return error_reply(400, message, dialect=turn.dialect)
    headers = without(flow.headers, "content-encoding")
    return LocalReply(flow.status, headers, [(0.0, chunk) for chunk in chunks], bool(codec))
