"""Cassettes: vcrpy's, go-vcr's, Ruby's and R's VCR, Betamax's, Datadog's, and WireMock's stubs."""

from base64 import b64decode
from collections.abc import Iterator
from itertools import zip_longest
from typing import IO

from inspector.importers.base import Import, Importer, body_of, headers_of
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import resolve
from inspector.storage.codings import Decoder
lazy from inspector.importers.safe_yaml import load_yaml

_LISTS = ("interactions", "http_interactions", "mappings")
_ENTRY = lazy_pattern(rb"\n *- (?:request|id):")
_FENCE = lazy_pattern(rb"\A\s*```\w*|\n```\s*\Z")
_GO_DURATION = lazy_pattern(r"([\d.]+)(ms|s|m)")
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60}


def _body(message: Object) -> bytes:
    """Raises ValueError if the cassette keeps it elsewhere, or only a pattern for it."""
    if patterns := as_list(message.get("bodyPatterns")):
        whole = (as_object(p).get(key) for p in patterns for key in ("equalToJson", "equalTo"))
        if (found := next(filter(None, whole), None)) is None:
            raise ValueError("WireMock has only a pattern for its request, and not the body")
        return body_of(found)
    body: Json = next(
        (message[k] for k in ("parsed_body", "jsonBody", "body", "content") if k in message), None
    )
    held = as_object(body) if "parsed_body" not in message and "jsonBody" not in message else {}
    if message.get("bodyFileName") or held.get("file") is True or "on_disk" in held:
        raise ValueError("a body is in a file of its own; put it into the cassette")
    if packed := held.get("raw_gzip"):
        return Decoder((("content-encoding", "deflate"),)).feed(b64decode(packed))
    is_base64 = type(body) is str and body.startswith("base64:")
    if (
        encoded := held.get("base64_string")
        or message.get("base64Body")
        or (is_base64 and body[7:])
    ):
        return b64decode(encoded)
    return body_of(
        held.get("string") if held.keys() & {"string", "encoding", "fields"} else body or None
    )


def _status(response: Object) -> Json:
    places = ("/status/code", "/status/status_code", "/status_code", "/code", "/status")
    return next(filter(None, (resolve(response, at) for at in places)), None)


def _exchange(interaction: Object, sink: Import) -> Exchange:
    request, response = (as_object(interaction.get(side)) for side in ("request", "response"))
    if not request:
        raise ValueError("it has no request")
    took = _GO_DURATION.findall(as_text(response.get("duration"))[:40])
    return sink.exchange(
        method=request.get("method"),
        url=request.get("uri") or request.get("url") or request.get("urlPath"),
        request_headers=headers_of(request.get("headers")),
        request=_body(request),
        status=_status(response),
        response_headers=headers_of(response.get("headers")),
        response=_body(response),
        started=interaction.get("recorded_at"),
        duration=sum(float(number) * _UNIT_SECONDS[unit] for number, unit in took),
        still_encoded=True,
    )


def interactions_in(document: Object) -> list[Json] | None:
    """None if it is no cassette."""
    if key := next((key for key in _LISTS if key in document), None):
        return as_list(document[key])
    if "requests" in document and "responses" in document:  # LangChain's tests.
        pairs = zip_longest(as_list(document["requests"]), as_list(document["responses"]))
        return [{"request": request, "response": response} for request, response in pairs]
    request, response = (as_object(document.get(side)) for side in ("request", "response"))
    is_one = "bodyPatterns" in request or (
        "method" in request and type(response.get("status")) is dict
    )
    return [document] if is_one else None


def exchanges(interactions: list[Json], sink: Import) -> Iterator[Exchange]:
    for number, interaction in enumerate(interactions, 1):
        try:
            yield _exchange(as_object(interaction), sink)
        except (ValueError, TypeError) as problem:
            sink.problems.append(f"interaction {number} is unreadable: {problem}")


def read(file: IO[bytes], sink: Import) -> Iterator[Exchange]:
    data = _FENCE.sub(b"", file.read())
    try:
        document = as_object(load_yaml(data))
    except InspectorError as problem:
        starts = [entry.start() for entry in _ENTRY.finditer(data)]
        if len(starts) < 2:
            raise
        document = as_object(load_yaml(data[: starts[-1]]))
        sink.problems.append(f"its last interaction was skipped: {problem}")
    else:
        if not _is_closed(document):
            sink.problems.append("it lacks its closing lines, so it may be cut off")
    return exchanges(interactions_in(document) or [], sink)


def _is_closed(document: Object) -> bool:
    """YAML that is cut is mostly still valid. Each recorder writes one of these last."""
    last = as_object((interactions_in(document) or [None])[-1])
    if next(iter(document), "") == "version":  # go-vcr
        return _status(as_object(last.get("response"))) is not None
    return "recorded_with" in last or not document.keys().isdisjoint(
        ("version", "recorded_with", "responses")
    )


CASSETTE = Importer(
    lazy_pattern(rb"(?m)(?:^|\r)(?:(?:http_)?interactions:|requests:\s*\n- )").search, read
)
