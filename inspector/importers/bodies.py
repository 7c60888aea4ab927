"""JSON and JSON Lines: bare bodies, lists of tools, logs, and the formats that are JSON."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from inspector.dialects.detection import by_reply, by_request
from inspector.dialects.streams import codec_of
from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.dialects.streams.json_values import NDJSON
from inspector.dialects.streams.sse import SSE
from inspector.dialects.tool_lists import tool_list_request
from inspector.importers import cassette, claude_tap, har, trace
from inspector.importers.base import Import, Importer, body_of, seconds
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, Object, as_list, as_object, loads, scan_values, try_loads

_SPACE = re.compile(r"\s*")


def _documents(file: IO[bytes], problems: list[str]) -> Iterator[Json]:
    """Each line of a JSON Lines file, or each value of a file of indented ones."""
    lines = (line for line in file if line.strip())
    opening = list(islice(lines, 3))
    objects = sum(type(try_loads(line)) is dict and not line[:1].isspace() for line in opening)
    if objects < min(2, len(opening)):
        yield from _values(b"".join((*opening, file.read())), problems)
        return
    for number, line in enumerate(chain(opening, lines), 1):
        try:
            yield loads(line)
        except ValueError as problem:
            problems.append(f"record {number} is not JSON: {problem}")


def _values(data: bytes, problems: list[str]) -> Iterator[Json]:
    if (whole := try_loads(data)) is not None:
        yield whole
        return
    end = 0
    try:
        text = data.decode()
        for _, start, stop in scan_values(text, gap=_SPACE):
            yield loads(text[start:stop])
            end = stop
        if rest := text[end:].lstrip():  # The scan has stopped at a stray closing bracket.
            raise json.JSONDecodeError("Expecting value", text, len(text) - len(rest))
    except UnicodeDecodeError as problem:
        raise InspectorError(f"it is not UTF-8 (byte {problem.start}); save it as UTF-8") from None
    except ValueError as problem:
        if not end:
            raise InspectorError(f"it is cut off or not valid JSON: {problem}") from None
        problems.append(f"the rest is cut off or not valid JSON: {problem}")


class _Log:
    """Pairs each bare request with the reply that follows it."""

    def __init__(self, sink: Import) -> None:
        self._sink = sink
        self._request: Json = None

    def flush(self, reply: Json = None) -> Iterator[Exchange]:
        request, self._request = self._request, None
        if request is not None or reply is not None:
            yield self._pair({"request": request, "response": reply})

    def _pair(self, entry: Object) -> Exchange:
        reply = entry.get("response")
        implied = 400 if as_object(as_object(reply).get("error")) else 200
        return self._sink.exchange(
            url=entry.get("url"),
            request=body_of(entry.get("request")),
            status=entry.get("status") or (0 if reply is None else implied),
            response=body_of(reply),
            started=entry.get("timestamp"),
            duration=seconds(entry.get("duration_ms"), 1000),
        )

    def take(self, document: Json) -> Iterator[Exchange]:
        fields, sink = as_object(document), self._sink
        request = as_object(fields.get("request"))
        first = as_object(document[0]) if as_list(document) else fields
        if fields.get("format") == trace.FORMAT:
            yield from trace.read(fields, sink)
        elif claude_tap.BUNDLE_KEY in fields:
            yield from claude_tap.bundle(fields, sink)
        elif "interactions" in fields:
            yield from cassette.interactions(fields, sink)
        elif "entries" in as_object(fields.get("log")):
            yield from har.exchanges(as_list(fields["log"]["entries"]), sink)
        elif "body" in request:
            yield claude_tap.record(fields, sink)
        elif "response" in fields and by_request(request):
            yield self._pair(fields)
        elif by_reply(first) or first.get("error"):
            yield from self.flush(document)
        elif body := _request_in(document):
            yield from self.flush()
            self._request = body
        elif by_request(first) or "request" in first:
            for item in as_list(document):
                yield from self.take(as_object(item))
        else:
            raise ValueError("it is no request, reply, list of tools or known capture format")


def _request_in(document: Json) -> Object | None:
    fields = as_object(document)
    # A line of a batch file wraps its request.
    for body in (fields, as_object(fields.get("body")), as_object(fields.get("params"))):
        if by_request(body):
            return body
    return tool_list_request(document)


def read_json(file: IO[bytes], sink: Import) -> Iterator[Exchange]:
    log = _Log(sink)
    for number, document in enumerate(_documents(file, sink.problems), 1):
        try:
            yield from log.take(document)
        except ValueError as problem:
            sink.problems.append(f"JSON value {number} was not read: {problem}")
    yield from log.flush()


def read_stream(file: IO[bytes], sink: Import) -> Iterator[Exchange]:
    data = file.read()
    headers = (("content-type", (codec_of(data) or SSE).content_type),)
    yield sink.exchange(status=200, response_headers=headers, response=data)


def _is_stream(head: bytes) -> bool:
    """Lines of JSON are one reply's stream, and no log, if the first is only a reply's start."""
    if NDJSON.fits(head):
        first = as_object(try_loads(head.splitlines()[0]))
        dialect = by_reply(first)
        return bool(dialect and NDJSON in dialect.codecs and not dialect.read_reply(first).complete)
    return codec_of(head, (SSE, AWS_FRAMES)) is not None


JSON = Importer(re.compile(rb"\s*[\[{]").match, read_json)
EVENT_STREAM = Importer(_is_stream, read_stream)
