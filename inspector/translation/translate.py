"""Whole turns in another dialect."""

import re
from array import array
from collections.abc import Iterable
from operator import attrgetter
from urllib.parse import quote

from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.dialects.base import Dialect
from inspector.dialects.replies import read_reply, write_stream
from inspector.dialects.streams.codec import StreamCodec
from inspector.model.body import Body, BodyPool
from inspector.model.canonical import Call, Part, Reply, Text, Toolset
from inspector.model.exchange import Exchange, Headers
from inspector.model.finding import Side
from inspector.model.jsontext import encode
from inspector.model.reply_packer import packed
from inspector.providers.addressing import request_headers
from inspector.translation.adapt import Adapter, Loss
from inspector.translation.history import HistoryTranslator

_PAUSED = Text("(The original provider paused here, in a tool of its own.)")


def content_type(codec: StreamCodec | None) -> Headers:
    return (("content-type", codec.content_type if codec else "application/json"),)


def adapt_reply(turn: Turn, adapter: Adapter, model: str) -> Reply:
    source = turn.reply
    adapter.extras(source.extras)
    parts: list[Part] = []
    for part in source.parts:
        if isinstance(part, Call):
            if call := adapter.reply_call(part, turn):
                parts.append(call)
        elif isinstance(part, Text):
            parts += adapter.content([part])
        elif adapter.content([part]):
            adapter.lose(part.pointer, "media in a reply", material=True)
    stop = source.stop
    if stop == "paused":
        adapter.change(source.stop_at, f"the stop reason {source.stop_text}", material=True)
        parts = parts or [_PAUSED]
    if stop not in ("length", "refusal"):
        stop = "calls" if any(isinstance(part, Call) for part in parts) else "end"
    identifier = source.id or f"reply_turn{turn.number}"
    return Reply(id=identifier, model=model, parts=tuple(parts), stop=stop, usage=source.usage)


def translate_reply(
    turn: Turn, adapter: Adapter, model: str, codec: StreamCodec | None
) -> tuple[int, Headers, list[bytes]]:
    """A turn's reply in the adapter's target: status, headers and chunks. A codec streams it."""
    target, source, status = adapter.target, turn.reply, turn.exchange.status
    if source.error or source.stop in ("failed", None) or not (source.complete or codec):
        reason = source.stop_text if source.stop == "failed" else "it is incomplete or unreadable"
        message = source.error.message if source.error else f"the reply failed: {reason}"
        if status < 300:
            adapter.change(source.stop_at, "a failure under HTTP 200 becomes HTTP 500")
            status = 500
        return status, content_type(None), [encode(target.write_error(status, message))]
    body = target.write_reply(adapt_reply(turn, adapter, model))
    if not codec:
        return status, content_type(None), [encode(body)]
    chunks = write_stream(target, body, codec)
    if not source.complete:
        while chunks and read_reply(target, status, b"".join(chunks))[0].complete:
            chunks.pop()
    return status, content_type(codec), chunks


class Translator:
    """Translates the turns of one session. Those of a conversation must come in order."""

    def __init__(self, target: Dialect, model: str | None = None) -> None:
        self.target, self._model = target, model
        self._pool = BodyPool()
        self._sources: dict[Dialect, tuple[Adapter, HistoryTranslator]] = {}
        self._toolsets: dict[tuple[object, ...], Toolset] = {}
        self._envelopes: dict[tuple[object, ...], Body] = {}
        self._losses: dict[tuple[object, ...], Loss] = {}

    @property
    def losses(self) -> list[Loss]:
        """Each once, with the first turn that has it."""
        return sorted(self._losses.values(), key=attrgetter("turn", "side"))

    def model_for(self, turn: Turn) -> str:
        same_provider = turn.dialect.provider == self.target.provider
        return self._model or (turn.model if same_provider else "") or self.target.default_model

    def exchanges(self, turns: Iterable[Turn]) -> list[Exchange]:
        """Give it whole conversations: afterwards it forgets their requests."""
        translated = packed(map(self.exchange, turns))
        self._pool, self._sources, self._toolsets, self._envelopes = BodyPool(), {}, {}, {}
        return translated

    def exchange(self, turn: Turn) -> Exchange:
        source, model = turn.exchange, self.model_for(turn)
        url = self.target.url(model, turn.request.stream)
        if turn.dialect is self.target:
            return self._readdressed(turn, model, url)
        if turn.dialect not in self._sources:
            adapter = Adapter(turn.dialect, self.target)
            self._sources[turn.dialect] = adapter, HistoryTranslator(adapter, self._pool)
        adapter, histories = self._sources[turn.dialect]
        exchange = Exchange(
            url=url,
            request_headers=request_headers(self.target),
            request=self._request(turn, adapter, histories, model),
            started=source.started,
            duration=source.duration,
            failure=source.failure,
            turn=turn.number,
            rebuilt=source.rebuilt,
        )
        self._collect(turn, "request", adapter)
        if source.status:
            codec = self.target.codecs[0] if turn.reply.streamed else None
            status, headers, chunks = translate_reply(turn, adapter, model, codec)
            exchange.status, exchange.response_headers = status, headers
            exchange.received = b"".join(chunks)
            exchange.chunks = array("q", (round(source.first_byte * 1e6), len(exchange.response)))
            self._collect(turn, "response", adapter)
        return exchange

    def _readdressed(self, turn: Turn, model: str, url: str) -> Exchange:
        """A turn that is in the target's dialect already, as sent to the vendor."""
        exchange = replace(turn.exchange, turn=turn.number)
        at_host = exchange.url if turn.on_vendor_host or url == self.target.url("", False) else ""
        if at_host and turn.model and "model" not in turn.request.raw:
            # The URL names the model, and the body may suit that host alone.
            spellings = (
                f"{re.escape(quote(turn.model, safe='', errors='replace'))}|{re.escape(turn.model)}"
            )
            named = r"\1" if model == turn.model else quote(model, safe="@", errors="replace")
            exchange.url = re.sub(f"(?<=/)({spellings})(?=[/:])", named, at_host)
        elif not (turn.on_vendor_host and exchange.url) or model != turn.model:
            exchange.url = url
        if model != turn.model and "model" in turn.request.raw:
            envelope = turn.request.raw | {"model": model}
            at = turn.request.history_at
            exchange.request = self._pool.assemble(envelope, at, turn.step.node)
        return exchange

    def _request(
        self, turn: Turn, adapter: Adapter, histories: HistoryTranslator, model: str
    ) -> Body:
        request = turn.request
        if not request.raw:
            return turn.exchange.request
        history, system = histories.translate(turn.step, model)
        if request.state_at:
            what = "history that the provider holds"
            if turn.step.blind:
                adapter.lose(request.state_at, what, material=True)
            else:
                adapter.change(request.state_at, f"{what} is written out in full")
        later = turn.step.tools + turn.reply.tools
        tools_key = request.toolset, *(tool.name for tool in later)
        if tools_key not in self._toolsets:
            self._toolsets[tools_key] = adapter.toolset(request.toolset.tools, later)
        key = request, tools_key, system, model
        if key not in self._envelopes:
            adapted = adapter.request(request, self._toolsets[tools_key], model)
            adapted.system += system
            envelope = self.target.write_request(adapted)
            at = self.target.history_at(envelope)
            self._envelopes[key] = self._pool.assemble(envelope, at, None)
        return replace(self._envelopes[key], history=history)

    def _collect(self, turn: Turn, side: Side, adapter: Adapter) -> None:
        for loss in adapter.take_losses():
            key = loss.pointer, loss.what, turn.number if side == "response" else 0
            if key in self._losses and self._losses[key].turn > turn.number:
                del self._losses[key]
            self._losses.setdefault(key, replace(loss, side=side, turn=turn.number))
