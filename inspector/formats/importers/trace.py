"""Traces, read back into exchanges. docs/trace.md describes the format."""

from collections.abc import Iterator

import msgspec

from inspector.formats.importers.base import Import, seconds
from inspector.model.body import Body, History
from inspector.model.errors import InspectorError
from inspector.model.exchange import Edit, Exchange, Failure, Headers
from inspector.model.jsontext import Json, Object, as_count, as_list, encode
from inspector.model.pointer import ABSENT, replaced, resolve
from inspector.storage.records import Data, require_version, unpack

FORMAT = "inspector-trace"
VERSION = 1


def _wire(entry: Object) -> Json:
    """The wire form of a tool or message, with the values that it shares put back."""
    wire = entry["wire"]
    for at, source in entry.get("shared", {}).items():
        if (value := resolve(entry, source, ABSENT)) is ABSENT:
            raise KeyError(source)
        wire = replaced(wire, at, value)
    return wire


def _bytes(value: Json) -> bytes:
    return unpack(msgspec.convert(value, Data))


def _headers(lines: list[str]) -> Headers:
    return tuple((name, value) for name, _, value in (line.partition(": ") for line in lines))


class _Reader:
    def __init__(self, trace: Object, sink: Import) -> None:
        self._trace, self._sink = trace, sink
        self._messages: dict[int, bytes] = {}
        self._envelopes: dict[int, Body] = {}
        self._histories: dict[int, History | None] = {}

    def _message(self, index: int) -> bytes:
        if index not in self._messages:
            entry = self._trace["messages"][index]
            self._messages[index] = (
                _bytes(entry["text"]) if "text" in entry else encode(_wire(entry))
            )
        return self._messages[index]

    def _envelope(self, index: int) -> Body:
        if index not in self._envelopes:
            entry = self._trace["envelopes"][index]
            body = entry["body"]
            for at, tool in entry.get("tools", {}).items():
                body = replaced(body, at, _wire(self._trace["tools"][tool]))
            self._envelopes[index] = self._sink.pool.assemble(body, None)
        return self._envelopes[index]

    def _request(self, number: int, request: Object) -> Body:
        if "text" in request:
            return self._sink.pool.split(_bytes(request["text"]))
        items = request.get("history", {})
        base = self._histories[items["from_turn"]] if "from_turn" in items else None
        added = map(self._message, items.get("add", ()))
        history = self._sink.pool.extend(base and base.first(items["keep"]), added)
        self._histories[number] = history
        return msgspec.structs.replace(self._envelope(request["envelope"]), history=history)

    def exchange(self, entry: Object) -> Exchange:
        request, response = entry["request"], entry["response"]
        chunks = [(seconds(time, 1000), _bytes(data)) for time, data in response.get("chunks", ())]
        exchange = self._sink.exchange(
            method=request["method"],
            url=request["url"],
            request_headers=_headers(request["headers"]),
            status=response["status"],
            response_headers=_headers(response["headers"]),
            started=entry["started"],
            duration=seconds(entry["duration_ms"], 1000),
            failure=msgspec.convert(response.get("failure"), Failure | None),
        )
        exchange.turn = as_count(entry.get("turn")) or None
        exchange.request = self._request(exchange.turn or 0, request)
        exchange.response = b"".join(data for _, data in chunks)
        exchange.chunks.extend(n for time, data in chunks for n in (round(time * 1e6), len(data)))
        exchange.edits = tuple(
            Edit("request" if edit["side"] == "request" else "response", _bytes(edit["original"]))
            for edit in entry.get("edits", ())
        )
        return exchange


def read(trace: Object, sink: Import) -> Iterator[Exchange]:
    require_version("trace", trace.get("version"), VERSION)
    if "turns" not in trace:
        raise InspectorError("it is a trace with no `turns`")
    reader = _Reader(trace, sink)
    for key in ("turns", "other_exchanges"):
        for index, entry in enumerate(as_list(trace.get(key))):
            try:
                yield reader.exchange(entry)
            except (LookupError, TypeError, ValueError, AttributeError) as problem:
                sink.problems.append(f"/{key}/{index} is unreadable: {problem!r}")
