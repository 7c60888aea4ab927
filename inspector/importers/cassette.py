"""vcrpy's cassettes, in YAML or JSON."""

import re
from collections.abc import Iterator
from typing import IO

from inspector.importers.base import Import, Importer, body_of, headers_of
from inspector.model.errors import MAX_NESTING, InspectorError
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, Object, as_list, as_object

_MOST_GROWTH = 100
"""How many times larger than its text a document may become through aliases."""


def _load_yaml(data: bytes) -> Json:
    """With the safe loader, and only after the event stream has shown that it is no bomb."""
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        sizes: dict[str | None, int] = {}
        open_nodes: list[tuple[str | None, int]] = []
        total = 0
        for event in yaml.parse(data, loader):
            if isinstance(event, yaml.AliasEvent):
                total += sizes.get(event.anchor, len(data) * _MOST_GROWTH)
            elif isinstance(event, yaml.ScalarEvent):
                sizes[event.anchor] = len(event.value) + 1
                total += sizes[event.anchor]
            elif isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append((event.anchor, total))
                total += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = open_nodes.pop()
                sizes[anchor] = total - before
            if len(open_nodes) > MAX_NESTING or total > len(data) * _MOST_GROWTH:
                raise InspectorError("its YAML nests or repeats itself past the limits")
        return yaml.load(data, loader)
    except (yaml.YAMLError, ValueError) as problem:
        reason = " ".join(str(problem).split())
        raise InspectorError(f"it is not safe, valid YAML: {reason}") from None


def _body(message: Object) -> bytes:
    body: Json = message.get("body", message.get("content"))
    if "parsed_body" in message:
        return body_of(message["parsed_body"])
    return body_of(body["string"] if "string" in as_object(body) else body)


def interactions(document: Json, sink: Import) -> Iterator[Exchange]:
    for number, interaction in enumerate(as_list(as_object(document).get("interactions")), 1):
        request = as_object(as_object(interaction).get("request"))
        response = as_object(as_object(interaction).get("response"))
        try:
            if not request:
                raise ValueError("it has no request")
            yield sink.exchange(
                method=request.get("method"),
                url=request.get("uri"),
                request_headers=headers_of(request.get("headers")),
                request=_body(request),
                status=as_object(response.get("status")).get("code", response.get("status_code")),
                response_headers=headers_of(response.get("headers")),
                response=_body(response),
                still_encoded=True,
            )
        except (ValueError, TypeError) as problem:
            sink.problems.append(f"interaction {number} is unreadable: {problem}")


def read(file: IO[bytes], sink: Import) -> Iterator[Exchange]:
    data = file.read()
    try:
        document = _load_yaml(data)
    except InspectorError as problem:
        whole = data[: max(0, data.rfind(b"\n- request:"))]
        if b"- request:" not in whole:
            raise
        document = _load_yaml(whole)
        sink.problems.append(f"its last interaction was skipped: {problem}")
    else:
        # YAML that is cut is mostly still valid. vcrpy writes the version last.
        if "version" not in as_object(document):
            sink.problems.append("it lacks its closing `version: 1`, so it may be cut off")
    return interactions(document, sink)


CASSETTE = Importer(re.compile(rb"(?m)^interactions:").search, read)
