"""Answers requests from a recording."""

from collections import defaultdict, deque
from collections.abc import Callable

from inspector.analysis.matching import Match, Matcher
from inspector.analysis.portability.adapt import Adapter
from inspector.analysis.portability.translate import JSON_HEADERS, SSE_HEADERS, translate_reply
from inspector.analysis.session import Session
from inspector.analysis.turn import Turn
from inspector.dialects import host_and_path
from inspector.dialects.events import is_sse
from inspector.dialects.replies import write_stream
from inspector.formats.loading import load_session
from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange, header, without
from inspector.model.jsontext import encode, try_loads
from inspector.model.text import plural
from inspector.proxy.capture import Capture
from inspector.proxy.gate import exchange_of
from inspector.proxy.messages import Notice, ReplaySettings, Report
from inspector.proxy.wire import Answer, error_answer

_NAME = "inspector (replay)"


class Replay:
    def __init__(self, settings: ReplaySettings, report: Callable[[Report], None]) -> None:
        self._settings, self._report = settings, report
        self._recorded = load_session([settings.file], check=False)
        for problem in self._recorded.problems:
            report(Notice("warning", problem))
        self._answerable = [
            t for t in self._recorded.turns if t.exchange.status or t.exchange.failure
        ]
        self._matcher = Matcher(self._answerable or self._recorded.turns, settings.tolerate)
        self._others: dict[tuple[str, str], deque[Exchange]] = defaultdict(deque)
        for exchange in self._recorded.exchanges:
            if exchange not in self._recorded.turn_of and exchange.status >= 200:
                self._others[exchange.method, _route(exchange.url)].append(exchange)
        self._incoming, self._pool = Session(check=False), BodyPool()
        self._requests = self._mismatches = self._forwarded = 0

    def summary(self) -> Notice:
        played, total = len(self._matcher.played), len(self._answerable)
        text = (
            f"replayed {played:,} of {plural(total, 'recorded turn')} for "
            f"{plural(self._requests, 'request')}"
        )
        live = f", {self._forwarded:,} sent upstream" if self._settings.live else ""
        return Notice("summary", f"{text}; {self._mismatches:,} had no match{live}")

    async def request(self, capture: Capture) -> Answer | None:
        if header(capture.request_headers, "upgrade").lower() == "websocket":
            return error_answer(426, f"{_NAME}: turns are replayed over HTTP", capture.url)
        exchange = exchange_of(capture, self._pool)
        if (turn := self._incoming.add(exchange)) is None:
            return self._other(exchange, capture)
        exchange.finished = True
        self._requests += 1
        match, until = self._matcher.match(turn), self._settings.until
        if match.turn and (until is None or match.turn.number <= until):
            self._note(turn, match.turn, match)
            answer = self._answer(turn, match.turn, capture)
            if turn.dialect.result_window == "anywhere":
                # The next request may refer to this reply by its id, instead of resending it.
                exchange.status = answer.status
                exchange.response = (
                    match.turn.exchange.response
                    if turn.dialect is match.turn.dialect
                    else b"".join(data for _, data in answer.chunks)
                )
            return answer
        if self._settings.live:
            if match.turn:
                self._matcher.played.discard(match.turn.number)
            if not self._forwarded:
                why = f"turn {until} is past" if match.turn else self._matcher.explain(turn)
                self._report(Notice("warning", f"going live at request {turn.number}: {why}"))
            self._forwarded += 1
            return None
        self._mismatches += 1
        text = f"request {turn.number} matches no recorded turn; {self._matcher.explain(turn)}"
        self._report(Notice("mismatch", text))
        return error_answer(400, f"{_NAME}: {text}", dialect=turn.dialect)

    async def reply(self, capture: Capture) -> None:
        """Replay holds no reply."""

    def _note(self, turn: Turn, recorded: Turn, match: Match) -> None:
        remarks = [f"it differs in {' and '.join(match.tolerated)}"] if match.tolerated else []
        remarks += ["it was played before"] if match.repeated else []
        if remarks:
            self._report(
                Notice(
                    "tolerated",
                    f"request {turn.number} got turn {recorded.number}, though "
                    f"{' and '.join(remarks)}",
                )
            )

    def _other(self, exchange: Exchange, capture: Capture) -> Answer | None:
        queue = self._others.get((exchange.method, _route(exchange.url)), deque())
        recorded = next(
            (
                each
                for each in queue
                if bytes(each.request) == bytes(exchange.request) or _same_json(each, exchange)
            ),
            None,
        )
        if recorded:
            if len(queue) > 1:
                queue.remove(recorded)
                queue.append(recorded)
            return self._as_recorded(recorded, capture, cut=False)
        if self._settings.live:
            return None
        text = f"{exchange.method} {host_and_path(exchange.url)[1]} is not in the recording"
        self._report(Notice("warning", text))
        return error_answer(404, f"{_NAME}: {text}", exchange.url)

    def _answer(self, turn: Turn, recorded: Turn, capture: Capture) -> Answer:
        source, reply, stream = recorded.exchange, recorded.reply, turn.request.stream
        as_array = stream and turn.dialect.name == "gemini" and "alt=sse" not in capture.url
        broke = source.failure is not None and source.failure.kind == "upstream-closed"
        if not source.status:
            return Answer(0, (), [], cut=True)
        if turn.dialect is recorded.dialect:
            asked_alike = stream == recorded.request.stream and source.method != "WS"
            same_form = not reply.streamed or is_sse(source.response) != as_array
            if (
                (asked_alike and same_form)
                or (stream and reply.streamed and same_form)
                or source.status >= 300
            ):
                return self._as_recorded(source, capture, cut=broke)
        if turn.dialect is recorded.dialect and not recorded.failed:
            body = recorded.reply_body()
            status, headers = (
                source.status,
                SSE_HEADERS if stream and not as_array else JSON_HEADERS,
            )
            chunks = (
                write_stream(turn.dialect, body, as_array=as_array) if stream else [encode(body)]
            )
        else:
            adapter = Adapter(recorded.dialect, turn.dialect)
            status, headers, chunks = translate_reply(
                recorded, adapter, turn.model, stream=stream, as_array=as_array
            )
            if lost := [loss.what for loss in adapter.losses if loss.material]:
                self._report(
                    Notice("tolerated", f"turn {recorded.number} is served without {lost[0]}")
                )
        first, last = (source.first_byte, source.duration) if self._settings.paced else (0.0, 0.0)
        timed = [
            (first + (last - first) * n / len(chunks), chunk) for n, chunk in enumerate(chunks, 1)
        ]
        return Answer(status, headers, timed, stream and status < 300, broke and stream)

    def _as_recorded(self, source: Exchange, capture: Capture, *, cut: bool) -> Answer:
        headers, paced = source.response_headers, self._settings.paced
        coding = header(headers, "content-encoding")
        streamed = is_sse(source.response)
        if (
            source.compressed
            and coding in header(capture.request_headers, "accept-encoding")
            and not (paced and streamed)
        ):
            return Answer(
                source.status,
                headers,
                [(source.duration if paced else 0.0, source.compressed)],
                streamed,
                cut,
            )
        if not header(headers, "content-type"):
            headers += SSE_HEADERS if streamed else JSON_HEADERS
        chunks = (
            source.timed_chunks() if paced else [(0.0, source.response)] if source.response else []
        )
        return Answer(source.status, without(headers, "content-encoding"), chunks, streamed, cut)


def _route(url: str) -> str:
    """A path without the base that the upstream of the day put before its version."""
    path = host_and_path(url)[1]
    return path[max(0, path.rfind("/v1")) :]


def _same_json(one: Exchange, other: Exchange) -> bool:
    parsed = try_loads(bytes(one.request))
    return parsed is not None and parsed == try_loads(bytes(other.request))
