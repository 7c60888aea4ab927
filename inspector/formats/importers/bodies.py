"""JSON and JSON Lines: bare bodies, lists of tools, logs, and the formats that are JSON."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from inspector import dialects
from inspector.dialects.events import is_sse
from inspector.dialects.reading import tool_shape_of
from inspector.formats.importers import cassette, claude_tap, har, trace
from inspector.formats.importers.base import Import, Importer, body_of, seconds
from inspector.model.canonical import Request, Text
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, Object, as_list, as_object, loads, present, try_loads

_TOOL_DIALECTS = {
    "Chat Completions": "openai-chat",
    "Responses": "openai-responses",
    "Anthropic": "anthropic",
    "Gemini": "gemini",
    "MCP": "openai-responses",
}
_SPACE = re.compile(r"\s*")


def _documents(file: IO[bytes], problems: list[str]) -> Iterator[Json]:
    """Each line of a JSON Lines file, or each value of a file of indented ones."""
    opening = list(islice((line for line in file if line.strip()), 3))
    if sum(type(try_loads(line)) is dict and not line[:1].isspace() for line in opening) < min(
        2, len(opening)
    ):
        yield from _values(b"".join((*opening, file.read())), problems)
        return
    for number, line in enumerate(chain(opening, (line for line in file if line.strip())), 1):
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
        text, decoder = data.decode(), json.JSONDecoder()
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            stop = decoder.raw_decode(text, space.end())[1]
            yield loads(text[end:stop])
            end = stop
    except UnicodeDecodeError as problem:
        raise InspectorError(f"it is not UTF-8 (byte {problem.start}); save it as UTF-8") from None
    except (ValueError, RecursionError) as problem:
        reason = "it is nested past the limit" if isinstance(problem, RecursionError) else problem
        if not end:
            raise InspectorError(f"it is cut off or not valid JSON: {reason}") from None
        problems.append(f"the rest is cut off or not valid JSON: {reason}")


def _tool_list_request(document: Json) -> Object | None:
    """A request that declares a bare list of tools, in the dialect that they are written in."""
    fields = as_object(as_object(document).get("result")) or as_object(document)
    listed = as_list(document) or as_list(fields.get("tools")) or [fields]
    tools = [as_object(tool) for tool in listed]
    shape = next(filter(None, map(tool_shape_of, tools)), None)
    if shape is None and tools[0].get("type") == "custom":
        shape = "Chat Completions" if "custom" in tools[0] else "Responses"
    if shape is None:
        return None
    if shape == "MCP":
        tools = [
            present(
                type="function",
                name=t.get("name"),
                description=t.get("description"),
                parameters=t.get("inputSchema"),
            )
            for t in tools
        ]
    elif not any("type" in tool for tool in tools) and shape == "Responses":
        shape, tools = "Gemini", [{"functionDeclarations": tools}]
    dialect = dialects.DIALECTS[_TOOL_DIALECTS[shape]]
    body = dialect.write_request(Request(model=dialect.default_model, max_tokens=4096))
    history = dialect.read_request(body, "").history_at[1:]
    return body | {"tools": tools, history: dialect.write_messages("user", [Text("Hello")])}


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
        error = as_object(as_object(reply).get("error"))
        return self._sink.exchange(
            url=entry.get("url"),
            request=body_of(entry.get("request")),
            status=entry.get("status") or (0 if reply is None else 400 if error else 200),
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
        elif "response" in fields and dialects.by_request(request):
            yield self._pair(fields)
        elif dialects.by_reply(first) or first.get("error"):
            yield from self.flush(document)
        elif body := _request_in(document):
            yield from self.flush()
            self._request = body
        elif dialects.by_request(first) or "request" in first:
            for item in as_list(document):
                yield from self.take(as_object(item))
        else:
            raise ValueError("it is no request, reply, list of tools or known capture format")


def _request_in(document: Json) -> Object | None:
    fields = as_object(document)
    # A line of a batch file wraps its request.
    for body in (fields, as_object(fields.get("body")), as_object(fields.get("params"))):
        if dialects.by_request(body):
            return body
    return _tool_list_request(document)


def read_json(file: IO[bytes], sink: Import) -> Iterator[Exchange]:
    log = _Log(sink)
    for number, document in enumerate(_documents(file, sink.problems), 1):
        try:
            yield from log.take(document)
        except ValueError as problem:
            sink.problems.append(f"JSON value {number} was not read: {problem}")
    yield from log.flush()


def read_sse(file: IO[bytes], sink: Import) -> Iterator[Exchange]:
    yield sink.exchange(
        status=200, response_headers=(("content-type", "text/event-stream"),), response=file.read()
    )


JSON = Importer("JSON", re.compile(rb"\s*[\[{]").match, read_json)
SSE = Importer("event stream", is_sse, read_sse)
