"""Traces, read back into exchanges. docs/trace.md describes the format."""

from collections.abc import Iterator
from typing import IO

import msgspec

from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect
from inspector.importers.base import Import, Importer, rebuilt_of
from inspector.model import jsontext
from inspector.model.body import Body, History, history_pointer
from inspector.model.errors import InspectorError
from inspector.model.exchange import Edit, Exchange, Failure, Headers, seconds
from inspector.model.jsontext import Json, Object, ScanError, encode, scan_values, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import ABSENT, replaced, resolve
from inspector.storage.records import Data, require_version, unpack

FORMAT = "inspector-trace"
VERSION = 1
_OPENING = lazy_pattern(rb'\s*\{\s*"format"\s*:\s*"%s"' % FORMAT.encode())
_MEMBER = lazy_pattern(r'[\s{,]*"(\w+)"\s*:\s*')
_POOLS = ("tools", "messages", "envelopes")
_LONG = ("turns", "messages", "findings")
_NEXT_ENTRY = lazy_pattern(r'\n(?= \{"|\])')
"""As we write a trace, each entry of a section starts a line."""


def _parsed(entry: Json) -> Json:
    return jsontext.loads(bytes(entry)) if type(entry) is msgspec.Raw else entry


def _unparsed(section: msgspec.Raw) -> list[msgspec.Raw]:
    entries = msgspec.json.decode(section, type=list[msgspec.Raw])
    for entry in entries:
        _parsed(entry)  # Cutting them apart does not meet every damage, such as a byte of Latin-1.
    return entries


def _sections(data: bytes) -> Object | None:
    """Its many entries stay unparsed until they are used. None if it is no JSON."""
    try:
        members = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        return {
            key: _unparsed(raw) if key in _LONG else _parsed(raw) for key, raw in members.items()
        }
    except ValueError, RecursionError:  # Such as a lone surrogate, which `loads` takes.
        return jsontext.as_object(try_loads(data)) or None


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
    """Rebuilds requests from a trace's pools. A turn may continue the history of an earlier one."""

    def __init__(self, trace: Object, sink: Import, *, damaged: bool) -> None:
        self._trace, self._sink, self._damaged = trace, sink, damaged
        self.lost_requests: list[int] = []
        self._messages: dict[int, bytes] = {}
        self._envelopes: dict[int, Body] = {}
        self._histories: dict[int, History | None] = {}

    def _message(self, index: int) -> bytes:
        if index not in self._messages:
            entry = _parsed(self._trace["messages"][index])
            data = _bytes(entry["text"]) if "text" in entry else encode(_wire(entry))
            self._messages[index] = data
        return self._messages[index]

    def _envelope(self, index: int, dialect: Dialect | None) -> Body:
        if index not in self._envelopes:
            entry = self._trace["envelopes"][index]
            body = entry["body"]
            for at, tool in entry.get("tools", {}).items():
                body = replaced(body, at, _wire(self._trace["tools"][tool]))
            at = dialect.history_at(body) if dialect else history_pointer(body) or ""
            self._envelopes[index] = self._sink.pool.assemble(body, at, None)
        return self._envelopes[index]

    def _request(self, number: int, request: Object, dialect: Dialect | None) -> Body:
        if "text" in request:
            return self._sink.pool.split(_bytes(request["text"]))
        items = request.get("history", {})
        base = self._histories[items["from_turn"]] if "from_turn" in items else None
        added = map(self._message, items.get("add", ()))
        history = self._sink.pool.extend(base and base.first(items["keep"]), added)
        self._histories[number] = history
        envelope = self._envelope(request["envelope"], dialect)
        return msgspec.structs.replace(envelope, history=history)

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
            rebuilt=rebuilt_of(entry.get("rebuilt")),
        )
        exchange.turn = jsontext.as_count(entry.get("turn")) or None
        try:
            dialect = DIALECTS.get(entry.get("dialect", ""))
            exchange.request = self._request(exchange.turn or 0, request, dialect)
        except LookupError, TypeError:
            if not self._damaged:
                raise
            # Part of a history would draw false findings, so the reply stands alone.
            self.lost_requests.append(exchange.turn or 0)
        exchange.received = b"".join(data for _, data in chunks)
        exchange.chunks.extend(n for time, data in chunks for n in (round(time * 1e6), len(data)))
        exchange.edits = tuple(
            msgspec.convert(edit | {"original": _bytes(edit["original"])}, Edit)
            for edit in entry.get("edits", ())
        )
        return exchange


def read(trace: Object, sink: Import, *, damaged: bool = False) -> Iterator[Exchange]:
    require_version("trace", trace.get("version"), VERSION)
    if "turns" not in trace:
        raise InspectorError("it is a trace with no `turns`")
    reader = _Reader(trace, sink, damaged=damaged)
    for key in ("turns", "other_exchanges"):
        for index, entry in enumerate(jsontext.as_list(trace.get(key))):
            try:
                yield reader.exchange(_parsed(entry))
            except (LookupError, TypeError, ValueError, AttributeError) as problem:
                sink.problems.append(f"/{key}/{index} is unreadable: {problem!r}")
    if lost := reader.lost_requests:
        later = f" and of {len(lost) - 1:,} more" if len(lost) > 1 else ""
        sink.problems.append(f"the request of turn {lost[0]}{later} is lost; the replies are read")


def _salvaged(text: str) -> Object:
    """What is whole in a trace that is cut off or damaged. A damaged entry becomes None."""
    trace: Object = {}
    position = 0
    while member := _MEMBER.match(text, position):
        if text.startswith("[", member.end()):
            entries, position = _entries(text, member.end() + 1)
            # Damage may have joined two entries of a pool, and then the later indexes are wrong.
            is_unsure = member[1] in _POOLS and None in entries
            trace[member[1]] = entries[: entries.index(None)] if is_unsure else entries
            continue
        try:
            trace[member[1]], _, position = next(scan_values(text, member.end()))
        except ScanError, StopIteration:
            break
    return trace


def _entries(text: str, position: int) -> tuple[list[Json], int]:
    entries: list[Json] = []
    while True:
        try:
            for _, start, end in scan_values(text, position):
                entries.append(try_loads(text[start:end]))
                position = end
        except ScanError as damage:
            if not (following := _NEXT_ENTRY.search(text, damage.start)):
                return entries, len(text)
            entries.append(None)
            position = following.end()
        else:
            closing = text.find("]", position)
            return entries, len(text) if closing < 0 else closing + 1


def _read_file(file: IO[bytes], sink: Import) -> Iterator[Exchange]:
    data = file.read()
    if (trace := _sections(data)) is not None:
        return read(trace, sink)
    sink.problems.append("it is a trace that is cut off or damaged")
    salvaged = {"version": VERSION, "turns": []} | _salvaged(data.decode(errors="replace"))
    return read(salvaged, sink, damaged=True)


TRACE = Importer(_OPENING.match, _read_file)
