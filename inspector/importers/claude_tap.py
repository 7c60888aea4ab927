"""claude-tap's bundles and records."""

from collections.abc import Iterator

from inspector.dialects.detection import by_path
from inspector.dialects.streams.sse import SSE
from inspector.importers.base import Import, body_of, headers_of
from inspector.model.exchange import Exchange, seconds, without
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text, encode
from inspector.model.pointer import replaced

BUNDLE_KEY = "__claude_tap_compact_trace__"
_RECORD_KEY = "__claude_tap_compact_record__"


def bundle(document: Object, sink: Import) -> Iterator[Exchange]:
    blobs = as_object(document.get("blobs"))
    for number, entry in enumerate(as_list(document.get("records")), 1):
        try:
            whole = entry["record"] if _RECORD_KEY in entry else entry
            for reference in as_object(entry.get(_RECORD_KEY)).get("refs", ()):
                whole = replaced(whole, reference["path"], blobs[reference["hash"]]["payload"])
            yield record(whole, sink)
        except LookupError, TypeError, AttributeError, ValueError:
            sink.problems.append(f"record {number} is unreadable, or lacks a blob")


def record(entry: Object, sink: Import) -> Exchange:
    request, response = as_object(entry.get("request")), as_object(entry.get("response"))
    path = as_text(request.get("path") or request.get("url"))
    url = as_text(entry.get("upstream_base_url")).rstrip("/") + path
    headers, body = headers_of(response.get("headers")), response.get("body")
    events = [as_object(event) for event in as_list(response.get("sse_events"))]
    dialect = by_path(url)
    if events:
        body = b"".join(SSE.write((_name(event), encode(event.get("data"))) for event in events))
    elif type(body) is dict:
        # A stream that was saved reassembled. claude-tap adds Anthropic's `content` to all of them.
        invented = dialect and "content" not in dialect.roles.required
        body = {key: value for key, value in body.items() if not (invented and key == "content")}
        headers = (*without(headers, "content-type"), ("content-type", "application/json"))
    return sink.exchange(
        method=request.get("method"),
        url=url,
        request_headers=headers_of(request.get("headers")),
        request=body_of(request.get("body")),
        status=response.get("status") or response.get("status_code"),
        response_headers=headers,
        response=body_of(body),
        started=entry.get("timestamp"),
        duration=seconds(entry.get("duration_ms"), 1000),
    )


def _name(event: Json) -> str:
    name = " ".join(as_text(event.get("event")).split())
    return "" if name == "message" or not name.isprintable() else name
