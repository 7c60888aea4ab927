"""HAR, read a block at a time, so that a huge file needs little memory."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from typing import IO

import msgspec

from inspector.importers.base import Import, Importer, body_of, headers_of, rebuilt_of
from inspector.importers.sockets import SocketMessage, socket_turns
from inspector.model import jsontext
from inspector.model.errors import MAX_BODY_BYTES, MEGABYTE, InspectorError
from inspector.model.exchange import Exchange, Failure, seconds
from inspector.model.jsontext import Json, Object, ScanError, as_list, as_object, as_text, try_loads
from inspector.model.patterns import lazy_pattern

_BLOCK = 4 * MEGABYTE
_LONGEST_ENTRY = 4 * MAX_BODY_BYTES
_LOG = lazy_pattern(rb'\s*\{\s*"log"\s*:\s*\{')
_ENTRIES = lazy_pattern(rb'"entries"\s*:\s*\[')
_FIRST_KEY = lazy_pattern(rb'\s*\{\s*("[^"\\]*")')
_BEFORE_FIRST_KEY = lazy_pattern(rb"\}\s*(,)\s*\{\s*$")
_REQUEST_KEY = lazy_pattern(r'"request"\s*:')
_decode = msgspec.json.Decoder(list).decode


def _last_boundary(data: bytearray, first_key: bytes, start: int) -> int:
    """The last comma between two entries. A quoted key cannot occur inside a string."""
    end = len(data)
    while (end := data.rfind(first_key, start, end)) > 0:
        if comma := _BEFORE_FIRST_KEY.search(data, max(0, end - 80), end):
            return comma.start(1)
    return -1


def _entries(file: IO[bytes], problems: list[str]) -> Iterator[Json]:
    data = bytearray(file.read(_BLOCK))
    while not (opening := _ENTRIES.search(data)):
        if len(data) > _LONGEST_ENTRY or not (more := file.read(_BLOCK)):
            raise InspectorError("it is a HAR with no `entries`: cut off, or not a capture")
        data += more
    del data[: opening.end()]
    found = _FIRST_KEY.match(data)
    first_key = bytes(found[1]) if found else b'"startedDateTime"'
    searched = 0
    while more := file.read(_BLOCK):
        if (comma := _last_boundary(data, first_key, searched)) > 0:
            try:
                whole = _decode(b"".join((b"[", memoryview(data)[:comma], b"]")))
            except ValueError, RecursionError:
                whole, comma = _salvage(data, first_key, problems, final=False)
            del data[: comma + 1]
            yield from whole
        if len(data) > _LONGEST_ENTRY:
            raise InspectorError(f"an entry is over the limit of {_LONGEST_ENTRY // MEGABYTE} MiB")
        searched = max(0, len(data) - 100)
        data += more
    yield from _salvage(data, first_key, problems, final=True)[0]


def _salvage(
    data: bytearray, first_key: bytes, problems: list[str], *, final: bool
) -> tuple[list[Json], int]:
    """Entry by entry, skipping damage. Also gives the offset of the last byte used."""
    text = data.decode(errors="surrogateescape")
    key = re.escape(first_key.decode(errors="replace"))
    next_entry = re.compile(rf"\}}\s*,\s*(\{{\s*{key})")
    entries, position = [], 0
    while True:
        try:
            for entry, _, end in jsontext.scan_values(text, position):
                entries.append(entry)
                position = end
        except ScanError as damage:
            reason = getattr(damage.cause, "msg", "it is nested too deeply or has a huge number")
            near = max(damage.start, getattr(damage.cause, "pos", 0) - 80)
            if following := next_entry.search(text, near):
                problems.append(f"a damaged entry was skipped: {reason}")
                position = following.start(1)
                continue
            if final:
                problems.append(f"it is cut off or damaged in its last entry: {reason}")
        else:
            if final and (problem := _fault_in_ending(text[position:])):
                problems.append(problem)
        break
    return entries, len(text[:position].encode(errors="surrogateescape")) - 1


def _fault_in_ending(rest: str) -> str | None:
    """What follows the last entry must close the list, the log and the document."""
    if _REQUEST_KEY.search(rest):
        return "more entries follow the end of its list, and were not read"
    # A comma after the last entry is tolerated.
    if try_loads('{"log": {"entries": [' + rest.lstrip(", \t\r\n")) is None:
        return "it is cut off or damaged after its last whole entry"
    return None


def _content(holder: Json) -> bytes:
    fields = as_object(holder)
    if as_text(fields.get("encoding") or fields.get("_encoding")).lower() == "base64":
        return b64decode(as_text(fields.get("text")) + "==")
    return body_of(fields.get("text"))


def _exchanges(entry: Object, sink: Import) -> Iterator[Exchange]:
    request, response = as_object(entry.get("request")), as_object(entry.get("response"))
    if not as_text(request.get("url")):
        raise ValueError("it has no request URL")
    timings, content = as_object(entry.get("timings")), as_object(response.get("content"))
    duration = seconds(entry.get("time"), 1000)
    error = as_text(response.get("_error"))
    yield sink.exchange(
        method=request.get("method"),
        url=request.get("url"),
        request_headers=headers_of(request.get("headers")),
        request=_content(request.get("postData")),
        status=response.get("status"),
        response_headers=headers_of(response.get("headers")),
        response=_content(content),
        started=entry.get("startedDateTime"),
        first_byte=duration - seconds(timings.get("receive"), 1000),
        duration=duration,
        still_encoded=True,
        failure=Failure("upstream-closed", error) if error else None,
        rebuilt=rebuilt_of(entry.get("_rebuilt")),
    )
    messages = (
        SocketMessage(
            each.get("type") == "send", body_of(each.get("data")), seconds(each.get("time"))
        )
        for each in map(as_object, as_list(entry.get("_webSocketMessages")))
    )
    yield from socket_turns(request["url"], headers_of(request.get("headers")), messages, sink)


def exchanges(entries: Iterable[Json], sink: Import) -> Iterator[Exchange]:
    for number, entry in enumerate(entries, 1):
        try:
            yield from _exchanges(as_object(entry), sink)
        except (ValueError, RecursionError) as problem:
            sink.problems.append(f"entry {number} is unreadable: {problem}")


HAR = Importer(_LOG.match, lambda file, sink: exchanges(_entries(file, sink.problems), sink))
