"""mitmproxy's flow files: one tnetstring a flow."""

import re
from collections.abc import Callable, Iterator
from typing import IO

from inspector.importers.base import Import, Importer, body_of, text_of
from inspector.importers.sockets import SocketMessage, socket_turns
from inspector.model.errors import MAX_BODY_BYTES, MAX_NESTING
from inspector.model.exchange import DEFAULT_PORTS, Exchange, Failure, Headers, header, seconds
from inspector.model.jsontext import Json, Object, as_list, as_object
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import resolve

_LENGTH = lazy_pattern(rb"(\d{1,10}):")
_SCALARS: dict[bytes, Callable[[bytes], Json]] = {
    b",": bytes,
    b";": text_of,
    b"#": int,
    b"^": float,
    b"!": lambda text: text == b"true",
    b"~": lambda _: None,
}
_ADDRESS = lazy_pattern(r"[\d.]+|[\da-fA-F.]*:[\da-fA-F:.]+")


def _value(data: bytes, start: int, depth: int) -> tuple[Json, int]:
    """The value that starts here, and the offset after it."""
    length = _LENGTH.match(data, start)
    if not length or depth > MAX_NESTING:
        raise ValueError("it is not a tnetstring")
    start = length.end()
    end = start + int(length[1])
    kind = data[end : end + 1]
    if kind in _SCALARS:
        return _SCALARS[kind](data[start:end]), end + 1
    if kind not in (b"]", b"}"):
        raise ValueError("it is cut off, or has a value of no known type")
    items = []
    while start < end:
        item, start = _value(data, start, depth + 1)
        items.append(item)
    if kind == b"]":
        return items, end + 1
    return dict(zip(map(text_of, items[::2]), items[1::2], strict=True)), end + 1


def _headers(message: Object) -> Headers:
    return tuple((text_of(name), text_of(value)) for name, value in as_list(message.get("headers")))


def _url(flow: Object, request: Object) -> str:
    """In transparent mode `host` is an address, and the name is what the client has given."""
    scheme, port = text_of(request.get("scheme")), request.get("port")
    host = text_of(request.get("host"))
    if _ADDRESS.fullmatch(host) and not text_of(
        resolve(flow, "/client_conn/proxy_mode")
    ).startswith("reverse"):
        named = header(_headers(request), "host") or text_of(request.get("authority"))
        host = re.sub(r":\d+$", "", named) or host
    place = host if port == DEFAULT_PORTS.get(scheme) else f"{host}:{port}"
    return f"{scheme}://{place}{text_of(request.get('path'))}"


def _exchanges(flow: Object, sink: Import) -> Iterator[Exchange]:
    request, response = as_object(flow.get("request")), as_object(flow.get("response"))
    url = _url(flow, request)
    started = seconds(request.get("timestamp_start"))
    error = as_object(flow.get("error"))
    yield sink.exchange(
        method=text_of(request.get("method")),
        url=url,
        request_headers=_headers(request),
        request=body_of(request.get("content")),
        status=response.get("status_code"),
        response_headers=_headers(response),
        response=body_of(response.get("content")),
        started=started,
        first_byte=seconds(response.get("timestamp_start")) - started,
        duration=seconds(response.get("timestamp_end")) - started,
        still_encoded=True,
        failure=Failure("upstream-closed", text_of(error.get("msg"))) if error else None,
    )
    messages = (
        SocketMessage(from_client, body_of(content), seconds(time))
        for _, from_client, content, time, dropped, *_ in as_list(
            resolve(flow, "/websocket/messages")
        )
        if not dropped
    )
    yield from socket_turns(url, _headers(request), messages, sink)


def read(file: IO[bytes], sink: Import) -> Iterator[Exchange]:
    number = 0
    while (opening := file.read(11)).strip():
        number += 1
        length = _LENGTH.match(opening)
        rest = length.end() + int(length[1]) + 1 - len(opening) if length else -1
        if not 0 <= rest <= 4 * MAX_BODY_BYTES:
            sink.problems.append(f"it is damaged from flow {number} on")
            return
        try:
            flow = as_object(_value(opening + file.read(rest), 0, 0)[0])
            if "request" in flow:
                yield from _exchanges(flow, sink)
        except (ValueError, TypeError) as problem:
            sink.problems.append(f"flow {number} is unreadable: {problem}")


MITMPROXY = Importer(lazy_pattern(rb"\d{2,10}:\d{1,2}:[a-z_]+[;,]").match, read)
