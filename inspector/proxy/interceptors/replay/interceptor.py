"""Answers requests from a recording."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.dialects.base import Dialect
from inspector.dialects.detection import by_path
from inspector.dialects.endpoints import asks_model, carries_work, is_model_api
from inspector.dialects.replies import read_reply, write_stream
from inspector.dialects.streams import codec_of
from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.dialects.streams.codec import StreamCodec
from inspector.dialects.streams.json_values import NDJSON
from inspector.dialects.streams.sse import SSE
from inspector.importers.loading import load_session
from inspector.model.body import BodyPool
from inspector.model.canonical import Reply
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange, header, without
from inspector.model.jsontext import Json, encode
from inspector.model.patterns import lazy_pattern
from inspector.privacy.credentials import Scrubber
from inspector.privacy.fragments import refit_chunks
from inspector.providers.addressing import authentication_for
from inspector.providers.coding_agents import agent_of
from inspector.proxy.capture import Capture
from inspector.proxy.interceptors.chain import Interceptor
from inspector.proxy.interceptors.replay.matching import Asked, Match, Matcher
from inspector.proxy.interceptors.replay.order import RecordedOrder
from inspector.proxy.interceptors.replay.renaming import Renaming
from inspector.proxy.interceptors.replay.side_requests import SideRequests, route
from inspector.proxy.interceptors.replay.tally import Tally
from inspector.proxy.messages import Notice, ReplaySettings, Report
from inspector.proxy.origins import is_this_machine, try_split_url
from inspector.proxy.wire import LocalReply, error_reply
from inspector.rules.session import Session
from inspector.translation.adapt import Adapter
from inspector.translation.translate import content_type, translate_reply

_ORIGIN = lazy_pattern(r"^\w+://[^/]*")
_NAME = "inspector (replay)"


class _Incoming:
    """Reads requests as turns. One with the bytes of a recorded request has been read already."""

    def __init__(self, recorded: list[Turn], session: Session) -> None:
        # What a request with stored history means rests on more than its bytes.
        self._twins = {_outside(t.exchange): t for t in recorded if not t.request.state_at}
        self._session, self._recording = Session(), session
        self._unread: list[tuple[Exchange, Reply | None]] = []

    def read(self, exchange: Exchange) -> Asked | None:
        twin = self._twins.get(_outside(exchange))
        if twin and twin.exchange.request.items() == exchange.request.items():
            self._unread.append((exchange, None))
            return Asked(twin, self._recording)
        for earlier, reply in self._unread:
            if (turn := self._session.add(earlier)) and reply:
                self._session.graph.set_reply(turn, reply)
        self._unread.clear()
        turn = self._session.add(exchange)
        return Asked(turn, self._session) if turn else None

    def answered(self, reply: Reply) -> None:
        """Give the last turn that was read its reply, to which later requests may refer."""
        if self._unread:
            self._unread[-1] = self._unread[-1][0], reply
        else:
            self._session.graph.set_reply(self._session.turns[-1], reply)


def _outside(exchange: Exchange) -> tuple[object, ...]:
    """What tells requests apart without a pass over their histories."""
    body = exchange.request
    last = body.history.item if body.history else b""
    return exchange.method, route(exchange.url), body.head, body.lead, body.tail, body.size, last


class Replay(Interceptor):
    """Answers what the recording can. The rest is refused, or with `live` passed on."""

    def __init__(self, settings: ReplaySettings, report: Callable[[Report], None]) -> None:
        self._settings, self._report = settings, report
        recorded = load_session([settings.file])
        for problem in recorded.problems:
            report(Notice("warning", problem))
        ended = (turn for turn in recorded.turns if turn.exchange.status or turn.exchange.failure)
        # The replay stands in for a gateway, so nobody asks for the turns that one has sent on.
        answerable = [turn for turn in ended if not (turn.is_redirected or turn.outer)]
        if not answerable:
            raise InspectorError(f"{settings.file}: it holds no reply to serve")
        self._matcher = Matcher(answerable, recorded, settings)
        self._renaming = Renaming(self._matcher.folders)
        others = (exchange for exchange in recorded.exchanges if exchange not in recorded.turn_of)
        self._others = SideRequests(
            others, lambda value: self._matcher.steady.volatility.steady(value)
        )
        self.origins = {o for turn in recorded.turns for o in _ORIGIN.findall(turn.exchange.url)}
        self.by_proxy = all(_came_by_proxy(turn.exchange) for turn in answerable)
        routes = {(turn.dialect, turn.exchange.url) for turn in answerable}
        self.needs_signing = any(authentication_for(*each).signs_for for each in routes)
        self._first_urls = {turn.dialect: turn.exchange.url for turn in reversed(recorded.turns)}
        self._incoming = _Incoming(answerable, recorded)
        self._pool = BodyPool()
        conversations = recorded.conversations
        has_sub_agents = any(each.kind == "sub-agent" for each in conversations.all())
        ordered = [
            turn for turn in answerable if has_sub_agents and not conversations.of(turn).is_side
        ]
        self._order = RecordedOrder(ordered)
        self._tally = Tally(answerable, recorded, settings)
        self.served = WeakKeyDictionary[Capture, Turn]()
        """The recorded turn that a request has got."""
        for injection in settings.injections:
            recorded.turn(injection.turn)

    def excuse_unplayed(self) -> None:
        self._tally.was_cut_short = True

    def as_if_recorded(self, capture: Capture) -> Exchange:
        """The request without what the recording lacks, and judged as on the recording's host."""
        scrubber = Scrubber(capture.url)
        headers = scrubber.headers(capture.request_headers)
        body, url = scrubber.request(capture.decoded_request(), self._pool), scrubber.url
        if (dialect := by_path(url)) and dialect in self._first_urls:
            url = "".join(_ORIGIN.findall(self._first_urls[dialect])) + _ORIGIN.sub("", url)
        return Exchange(method=capture.method, url=url, request_headers=headers, request=body)

    def sum_up(self) -> None:
        for notice in self._tally.verdict():
            self._report(notice)

    async def request(self, capture: Capture) -> LocalReply | None:
        if not capture.is_for_model():
            return self._recorded_other(self.as_if_recorded(capture), capture)
        if header(capture.request_headers, "upgrade").lower() == "websocket":
            return error_reply(426, f"{_NAME}: turns are replayed over HTTP", capture.url)
        exchange = self.as_if_recorded(capture)
        if request := self._incoming.read(exchange):
            return await self._turn(request, capture)
        return self._recorded_other(exchange, capture) or self._unrecorded_other(capture)

    async def _turn(self, request: Asked, capture: Capture) -> LocalReply | None:
        tally, turn, settings = self._tally, request.turn, self._settings
        tally.requests += 1
        asked = f"request {tally.requests}"
        match = self._matcher.match(request)
        is_optional = False
        if match is None or match.repeated:
            # A coding agent's title or router request depends on more than the loop does.
            is_optional = bool(agent_of(turn.exchange.request_headers) and request.side_job)
            if is_optional or settings.by_position:
                match = self._matcher.match_by_position(request) or match
        if match is None and is_optional:
            why = f"{asked} is a side request ({request.side_job}) that was not recorded"
        elif match is None:
            why = f"{asked} matches no recorded turn; {self._matcher.explain(request)}"
        elif settings.until is not None and match.turn.number > settings.until:
            why = f"{asked} comes after turn {settings.until}"
        elif _was_not_kept(match.turn.exchange):
            why = f"{asked} is turn {match.turn.number}, whose reply was not kept"
        # An agent that is stuck in a loop would otherwise never end.
        elif match.repeated and self._refuses_repeats and not is_optional:
            why = (
                f"{asked} asks for turn {match.turn.number} more often than the recording did; "
                "--tolerate repeats would accept it"
            )
        else:
            reply = self._serve(request, match, capture)
            await self._order.wait_for_turn(match.turn.number)
            return reply
        if not settings.live:
            return self._refuse(400, why, capture, turn.dialect, fails=not is_optional)
        if not tally.forwarded:
            self._report(Notice("warning", f"going live: {why.partition('; --')[0]}"))
        tally.forwarded += 1
        return None

    @property
    def _refuses_repeats(self) -> bool:
        return self._settings.single_run and "repeats" not in self._settings.tolerate

    def _serve(self, request: Asked, match: Match, capture: Capture) -> LocalReply:
        turn, recorded = request.turn, match.turn
        self._tally.played[recorded.number] += 1
        if not match.is_exact:
            self._tell_differences(request, match)
            self._renaming.learn(recorded, turn, self._matcher.steady)
        if not recorded.failed and (body := self._renaming.reply_body(recorded)):
            recorded = _with_reply(recorded, body)
        self.served[capture] = recorded
        answer, reply = self.answer(turn, recorded, capture), recorded.reply
        if turn.dialect is not recorded.dialect:
            data = b"".join(data for _, data in answer.chunks)
            reply = read_reply(turn.dialect, answer.status, data)[0]
        self._incoming.answered(reply)
        return answer

    def _tell_differences(self, request: Asked, match: Match) -> None:
        tally, recorded = self._tally, match.turn
        got = f"request {tally.requests} got turn {recorded.number}"
        if match.is_by_position:
            words = self._matcher.in_words(request, recorded) or "its results answer other calls"
            self._report(Notice("tolerated", f"{got} by its position, though {words}"))
        elif kinds := " and ".join(match.tolerated):
            self._report(Notice("tolerated", f"{got}, though it differs in {kinds}"))
        elif request.turn.dialect is not recorded.dialect:
            return
        elif tally.inexact:
            tally.inexact += 1
        elif words := self._matcher.in_words(request, recorded, exactly=True):
            # Every request of a coding agent differs so. The first stands for them all.
            tally.inexact = 1
            volatile = self._matcher.volatile_kinds(request.turn, recorded)
            what = " and ".join(volatile) or "what is ignored, redacted or a client's own"
            self._report(Notice("tolerated", f"{got}, though it differs in {what}: {words}"))

    def _refuse(
        self, status: int, why: str, capture: Capture, dialect: Dialect | None, *, fails: bool
    ) -> LocalReply:
        self._tally.mismatches += fails
        self._report(Notice("mismatch" if fails else "warning", why))
        return error_reply(status, f"{_NAME}: {why}", capture.url, dialect)

    def _recorded_other(self, exchange: Exchange, capture: Capture) -> LocalReply | None:
        """For a request that is no turn."""
        recorded = self._others.answer(exchange)
        return self._as_recorded(recorded, capture, cut=False) if recorded else None

    def _unrecorded_other(self, capture: Capture) -> LocalReply | None:
        url = Scrubber(capture.url).url.partition("?")[0]
        asks = asks_model(url, capture.decoded_request())
        is_tools_own = capture.relevance == "likely" and not (is_model_api(url) or asks)
        if self._settings.live or is_tools_own:
            return None
        # Clients look up settings and models when they see fit, and do without them.
        fails = carries_work(capture.method, url) or (asks and not is_model_api(url))
        why = f"{capture.method} {url} is not in the recording"
        return self._refuse(404, why, capture, None, fails=fails)

    def answer(self, turn: Turn, recorded: Turn, capture: Capture) -> LocalReply:
        """The recorded bytes where they will do, or else the reply in the form asked for."""
        source, dialect, stream = recorded.exchange, turn.dialect, turn.request.stream
        if not source.status:
            return LocalReply(0, (), [], cut=True)
        codec = asked_codec(turn, capture.url)
        was_closed = source.failure is not None and source.failure.kind.endswith("closed")
        broke = was_closed and recorded.failed
        if dialect is recorded.dialect and (source.status >= 300 or _has_form(recorded, codec)):
            return self._as_recorded(source, capture, cut=broke)
        if dialect is recorded.dialect and not recorded.failed:
            body = recorded.reply_body()
            status, headers = source.status, content_type(codec)
            chunks = write_stream(dialect, body, codec) if codec else [encode(body)]
        else:
            adapter = Adapter(recorded.dialect, dialect)
            status, headers, chunks = translate_reply(recorded, adapter, turn.model, codec)
            if lost := [loss.what for loss in adapter.losses if loss.material]:
                text = f"turn {recorded.number} is served without {lost[0]}"
                self._report(Notice("tolerated", text))
        first, last = (source.first_byte, source.duration) if self._settings.paced else (0.0, 0.0)
        timed = [(first + (last - first) * n / len(chunks), c) for n, c in enumerate(chunks, 1)]
        return LocalReply(status, headers, timed, stream and status < 300, broke and stream)

    def _as_recorded(self, source: Exchange, capture: Capture, *, cut: bool) -> LocalReply:
        headers, paced = source.response_headers, self._settings.paced
        codec = codec_of(source.response, (SSE, NDJSON, AWS_FRAMES))
        accepted = header(capture.request_headers, "accept-encoding")
        takes_coding = header(headers, "content-encoding") in accepted
        if source.compressed and takes_coding and not (paced and codec):
            chunks = [(source.duration if paced else 0.0, source.compressed)]
        else:
            headers = without(headers, "content-encoding")
            if not header(headers, "content-type"):
                headers += content_type(codec)
            at_once = [(0.0, source.response)] if source.response else []
            chunks = source.timed_chunks() if paced else at_once
        return LocalReply(source.status, headers, chunks, codec is not None, cut)


def asked_codec(turn: Turn, url: str) -> StreamCodec | None:
    """None for a request that wants no stream."""
    dialect = turn.dialect
    return (dialect.asked_codec(url) or dialect.codecs[0]) if turn.request.stream else None


def _has_form(recorded: Turn, codec: StreamCodec | None) -> bool:
    """Whether its reply's bytes suit a client that asks for this kind of stream, or for none."""
    source, stream = recorded.exchange, codec is not None
    asked_alike = stream == recorded.request.stream and source.method != "WS"
    if not recorded.reply.streamed:
        return asked_alike
    is_same_codec = codec_of(source.response) is (codec or recorded.dialect.codecs[0])
    return is_same_codec and (asked_alike or stream)


def _came_by_proxy(exchange: Exchange) -> bool:
    """With a base URL, the client would have named the recorder as the host."""
    named = try_split_url(f"http://{header(exchange.request_headers, 'host')}")
    return named is not None and not is_this_machine(named[0].host)


def _with_reply(recorded: Turn, body: Json) -> Turn:
    """The turn as if it had been answered with this body, in the same form and time."""
    source, dialect = recorded.exchange, recorded.dialect
    codec = codec_of(source.response) if recorded.reply.streamed else None
    data = b"".join(write_stream(dialect, body, codec)) if codec else encode(body)
    chunks = refit_chunks(source.chunks, source.response, data)
    exchange = replace(source, received=data, compressed=b"", chunks=chunks)
    return replace(recorded, exchange=exchange, reply=read_reply(dialect, source.status, data)[0])


def _was_not_kept(exchange: Exchange) -> bool:
    lost = exchange.failure is not None and exchange.failure.lost_a_body
    return lost and not exchange.compressed
