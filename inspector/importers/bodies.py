"""JSON and JSON Lines: bare bodies, lists of tools, logs, and the formats that are JSON."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from inspector.dialects.detection import by_reply, by_request
from inspector.dialects.streams import codec_of
from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.dialects.streams.json_values import NDJSON
from inspector.dialects.streams.sse import SSE
from inspector.dialects.tool_lists import tool_list_request
from inspector.importers.base import Import, Importer, body_of
from inspector.model.errors import MAX_TEXT_BYTES, MEGABYTE, InspectorError, NoTrafficError
from inspector.model.exchange import Exchange, seconds
from inspector.model.jsontext import Json, Object, as_list, as_object, loads, scan_values, try_loads
from inspector.model.patterns import lazy_pattern
lazy from inspector.importers import cassette, claude_tap, har, otlp, trace
lazy from inspector.importers.neutral import framework_of
lazy from inspector.importers.pasted import Paste
lazy from inspector.importers.pasted.literals import REST
lazy from inspector.importers.pasted.requests import is_history

_UNKNOWN = "it is no request, reply, history, list of tools or known capture format"
_WHAT_TO_GIVE = (
    "Give a session, trace, HAR, cassette, transcript or spans, or text with a curl command, "
    "a request's body or its messages"
)
_SPACE = lazy_pattern(r"\s*")
_OPENS_JSON = lazy_pattern(r'\s*[\[\s]*+(\{\s*("|$)|[\]}]|$)')


class _NotJsonError(InspectorError):
    """It begins like JSON, but may be a printed value or a log."""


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
    end, values = 0, []
    try:
        text = data.decode()
        for _, start, stop in scan_values(text, gap=_SPACE):
            values.append(loads(text[start:stop]))
            end = stop
        if rest := text[end:].lstrip():  # The scan has stopped at a stray closing bracket.
            raise json.JSONDecodeError("Expecting value", text, len(text) - len(rest))
    except UnicodeDecodeError as problem:
        raise InspectorError(f"it is not UTF-8 (byte {problem.start}); save it as UTF-8") from None
    except ValueError as problem:
        if not end or not _OPENS_JSON.match(text, end):
            raise _NotJsonError(f"it is cut off or not valid JSON: {problem}") from None
        problems.append(f"the rest is cut off or not valid JSON: {problem}")
    yield from values


class _Log:
    """Pairs each bare request with the reply that follows it."""

    def __init__(self, sink: Import) -> None:
        self._sink = sink
        self._request: Json = None
        self.has_bodies = False
        self.spans, self.paste = otlp.Spans(sink), Paste(sink)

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
        elif (interactions := cassette.interactions_in(fields)) is not None:
            yield from cassette.exchanges(interactions, sink)
        elif otlp.is_telemetry(fields):
            self.spans.take(fields)
        elif "entries" in as_object(fields.get("log")):
            yield from har.exchanges(as_list(fields["log"]["entries"]), sink)
        elif "body" in request:
            yield claude_tap.record(fields, sink)
        elif "response" in fields and by_request(request):
            yield self._pair(fields)
        elif self._is_printed(document):
            self.paste.take(document)
        elif by_reply(first) or first.get("error"):
            yield from self.flush(document)
        elif body := _request_in(document):
            yield from self.flush()
            self._request, self.has_bodies = body, True
        elif as_list(document) and (
            by_request(first) or "request" in first or otlp.is_telemetry(first)
        ):
            for item in as_list(document):
                yield from self.take(as_object(item))
        elif not self.paste.take(document):
            raise ValueError(_UNKNOWN)

    def finish(self) -> Iterator[Exchange]:
        yield from self.flush()
        try:
            yield from self.paste.exchanges()
            if self.spans.were_seen:
                yield from self.spans.exchanges()
        except InspectorError as problem:
            if not self._sink.count:
                raise
            self._sink.problems.append(str(problem))

    def _is_printed(self, document: Json) -> bool:
        """It would pass for a body or a reply, and is a framework's history or an error report."""
        fields = as_object(document)
        if fields.get("error") and not (self.has_bodies or by_reply(fields)):
            return True
        is_foreign = "model" not in fields and any(
            map(framework_of, as_list(fields.get("messages")))
        )
        is_wrapped = ("body" in fields or "params" in fields) and fields.keys() & {
            "response",
            "status",
        }
        is_message = is_history([document]) and not by_reply(fields)
        return bool(is_foreign or is_wrapped or is_history(document) or is_message)


def _request_in(document: Json) -> Object | None:
    fields = as_object(document)
    # A line of a batch file wraps its request.
    for body in (fields, as_object(fields.get("body")), as_object(fields.get("params"))):
        if by_request(body):
            return body
    return tool_list_request(document)


def read_json(file: IO[bytes], sink: Import) -> Iterator[Exchange]:
    log = _Log(sink)
    unknown, number = [], 0
    try:
        for number, document in enumerate(_documents(file, sink.problems), 1):
            try:
                yield from log.take(document)
            except ValueError as problem:
                unknown.append(f"JSON value {number} was not read: {problem}")
    except _NotJsonError as problem:
        file.seek(0)
        yield from read_text(file, sink, problem)
        return
    if len(unknown) == number > 0:
        raise NoTrafficError(f"{unknown[0]}. {_WHAT_TO_GIVE}")
    # An application's own log has many other lines.
    sink.problems += () if log.paste.turns else unknown
    yield from log.finish()


def read_text(
    file: IO[bytes], sink: Import, otherwise: InspectorError | None = None
) -> Iterator[Exchange]:
    data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise otherwise or InspectorError(
            f"it is text over the limit of {MAX_TEXT_BYTES // MEGABYTE} MiB; give only its end"
        )
    log = _Log(sink)
    documents = log.paste.read_text(data.decode(errors="replace"), _is_document)
    for document in documents:
        yield from log.take(document)
    yield from log.finish()
    if not (log.paste.turns or documents):
        raise otherwise or NoTrafficError(f"it is text with no request in it. {_WHAT_TO_GIVE}")


def _is_document(value: Json) -> bool:
    fields = as_object(value)
    if fields.get("format") == trace.FORMAT:
        return True  # Even if it is cut off: its pools would pass for a broken request.
    is_har = "entries" in as_object(fields.get("log"))
    return REST not in fields and (
        is_har or otlp.is_telemetry(fields) or claude_tap.BUNDLE_KEY in fields
    )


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


JSON = Importer(lazy_pattern(rb"\s*[\[{]").match, read_json)
TEXT = Importer(lambda head: head.strip() and b"\0" not in head, read_text)
EVENT_STREAM = Importer(_is_stream, read_stream)
