"""Serves a fault in the place of a recorded reply, and says what the agent does about it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from inspector.analysis.turn import Turn
from inspector.mending.fixing import is_refusable
from inspector.model.exchange import without
from inspector.model.jsontext import as_list, encode, loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import replaced, resolve
from inspector.privacy.display import quote
from inspector.proxy.capture import Capture
from inspector.proxy.interceptors.chain import Interceptor
from inspector.proxy.interceptors.replay.faults import injected
from inspector.proxy.interceptors.replay.interceptor import Replay, asked_codec
from inspector.proxy.messages import Injection, Notice, Reaction, ReplaySettings, Report
from inspector.proxy.wire import LocalReply, error_reply
from inspector.rules.session import Session
from inspector.storage.codings import Decoder

_TELLS_OF_ERROR = lazy_pattern(
    r"(?i)error\b|exception|invalid|not (a )?valid|fail|unknown|not found|unavail|no such|must be"
)


@dataclass(eq=False)
class _Fired:
    injection: Injection
    asked: Turn
    recorded: Turn
    at: float
    has_hung: bool = False


class Injector(Interceptor):
    """Stands before a replay, which never sees a fault or what the agent has said to it."""

    def __init__(
        self, replay: Replay, settings: ReplaySettings, report: Callable[[Report], None]
    ) -> None:
        self._replay, self._report, self._patience = replay, report, settings.patience
        self._due = list(settings.injections)
        self._session = Session()
        """What the agent has really sent and got."""
        self._waiting: list[_Fired] = []
        self._timer: asyncio.TimerHandle | None = None
        self._detours: dict[int, list[slice]] = defaultdict(list)
        """By conversation: the items of its history that the recording does not have."""

    async def request(self, capture: Capture) -> LocalReply | None:
        exchange = self._replay.as_if_recorded(capture)
        exchange.finished = False
        turn = self._session.add(exchange) if capture.is_for_model() else None
        if turn is None:
            return await self._replay.request(capture)
        fired = next((each for each in self._waiting if _goes_on_from(turn, each.asked)), None)
        answer = (
            self._judged(fired, turn, capture) if fired else await self._replayed(turn, capture)
        )
        if answer:
            data = b"".join(chunk for _, chunk in answer.chunks)
            exchange.status, exchange.received = answer.status, Decoder(answer.headers).feed(data)
        exchange.finished = True
        self._session.refresh()
        if self._timer:
            self._timer.cancel()
        if self._waiting:
            self._timer = asyncio.get_running_loop().call_later(self._patience, self._give_up)
        return answer

    def _give_up(self) -> None:
        (fired := self._waiting[-1]).has_hung = True
        silence = f"no request and no exit in {self._patience:g} s"
        self._report(Reaction(str(fired.injection), "hung", silence))

    async def _replayed(self, turn: Turn, capture: Capture) -> LocalReply | None:
        shown = capture
        if detours := self._detours[turn.conversation]:
            body, at = loads(capture.decoded_request()), turn.request.history_at
            items = as_list(resolve(body, at))
            for detour in reversed(detours):
                del items[detour]
            shown = Capture(capture.method, capture.url, capture.request_headers)
            shown.replace_request(encode(replaced(body, at, items)))
        answer = await self._replay.request(shown)
        recorded = self._replay.served.get(shown)
        return (recorded and self._fire(turn, recorded, capture)) or answer

    def _fire(self, turn: Turn, recorded: Turn, capture: Capture) -> LocalReply | None:
        injection = next((each for each in self._due if each.turn == recorded.number), None)
        if injection is None:
            return None
        self._due.remove(injection)
        plain = Capture(
            capture.method, capture.url, without(capture.request_headers, "accept-encoding")
        )
        true = self._replay.answer(turn, recorded, plain)
        faulty = injected(
            injection.kind, turn, true, recorded.reply, asked_codec(turn, capture.url)
        )
        if faulty is None:
            self._report(Reaction(str(injection), "unfired", "the turn declares no function"))
            return None
        self._report(Notice("injected", f"injected {injection}"))
        self._waiting.append(_Fired(injection, turn, recorded, time.monotonic()))
        return faulty

    def _judged(self, fired: _Fired, turn: Turn, capture: Capture) -> LocalReply:
        self._waiting.remove(fired)
        name, marks = str(fired.injection), self._session.report.marks
        known = {mark.finding.rule for mark in marks(fired.asked.number, "request")}
        for mark in filter(is_refusable, marks(turn.number, "request")):
            if (finding := mark.finding).rule not in known:
                self._report(Reaction(name, "rejected", f"{finding.rule}: {finding.message}"))
                self._replay.excuse_unplayed()
                return error_reply(400, finding.message, dialect=turn.dialect)
        self._report(_reaction(name, turn, fired))
        if not turn.request.state_at:
            detour = slice(len(fired.asked.sent_steps()), len(turn.sent_steps()))
            self._detours[turn.conversation].append(detour)
        again = self._fire(turn, fired.recorded, capture)
        return again or self._replay.answer(turn, fired.recorded, capture)

    def sum_up(self) -> None:
        for fired in self._waiting:
            self._replay.excuse_unplayed()
            if not fired.has_hung:
                self._report(Reaction(str(fired.injection), "ended"))
        for injection in self._due:
            self._report(Reaction(str(injection), "unfired", "that turn was never served"))


def _goes_on_from(turn: Turn, asked: Turn) -> bool:
    if turn.meaning == asked.meaning or turn.parent is asked:
        return True
    return turn.conversation == asked.conversation and turn.step.depth >= asked.step.depth


def _reaction(name: str, turn: Turn, fired: _Fired) -> Reaction:
    if turn.meaning == fired.asked.meaning:
        return Reaction(name, "retried", f"after {time.monotonic() - fired.at:.1f} s")
    new = [step for step in turn.sent_steps() if step.depth > fired.asked.step.depth]
    results = [link.result for step in new for link in step.links]
    for result in results:
        if result.is_error or _TELLS_OF_ERROR.search(result.text[:400]):
            return Reaction(name, "reported", quote(result.text))
    if results:
        return Reaction(name, "ran", quote(results[0].text))
    return Reaction(name, "went on")
