"""Reads the envelope of a request, once for each distinct envelope and list of tools."""

import re
from itertools import islice

from inspector import dialects
from inspector.dialects.base import Dialect
from inspector.dialects.endpoints import unread_api
from inspector.dialects.events import is_stream, read_events
from inspector.model.body import Body
from inspector.model.canonical import Request, Toolset
from inspector.model.exchange import Exchange, header
from inspector.model.finding import Fault
from inspector.model.jsontext import Json, as_object, encode, loads, try_loads, type_name
from inspector.model.pointer import replaced, resolve

_HISTORY_KEY = re.compile(rb'"(?:input|messages|contents)"')


def dialect_of(exchange: Exchange) -> Dialect | None:
    """By the path's ending, else by the bodies' shape. None if the exchange is not a turn."""
    if not dialects.may_be_turn(exchange.method, exchange.url):
        return None
    if by_path := dialects.by_path(exchange.url):
        return by_path
    reply = exchange.response
    samples = (data for _, data, _ in read_events(reply)) if is_stream(reply) else [reply]
    for sample in islice(samples, 3):
        if by_reply := dialects.by_reply(as_object(try_loads(sample))):
            return by_reply if _has_history(exchange.request) or not exchange.url else None
    body = as_object(try_loads(bytes(exchange.request)))
    by_shape = dialects.by_request(body)
    # Plenty of other APIs take `messages` or `input`.
    return by_shape if not exchange.url or {"model", "tools"} & body.keys() else None


def unread_api_of(exchange: Exchange) -> str | None:
    """For an exchange that is no turn: the API in which it asks a model, if it does."""
    opens_socket = header(exchange.request_headers, "upgrade").lower() == "websocket"
    return unread_api(exchange.url) if exchange.method == "POST" or opens_socket else None


def _has_history(body: Body) -> bool:
    return bool(body.history or body.lead or _HISTORY_KEY.search(body.head) or not body.head)


class RequestReader:
    def __init__(self) -> None:
        self._requests: dict[tuple[Dialect, str, bytes, bytes, bytes], Request] = {}
        self._toolsets: dict[tuple[Dialect, bytes], tuple[Toolset, Json]] = {}

    def read(self, dialect: Dialect, url: str, body: Body) -> Request:
        key = dialect, url, body.head, body.lead, body.tail
        if key not in self._requests:
            self._requests[key] = self._read(dialect, url, body)
        return self._requests[key]

    def _read(self, dialect: Dialect, url: str, body: Body) -> Request:
        if not body.head:
            return Request(hides_tools=True)
        try:
            envelope = loads(body.envelope())
            if type(envelope) is not dict:
                raise ValueError(f"it is {type_name(type(envelope))}")
        except ValueError as problem:
            fault = Fault(
                "", f"the request is not a JSON object: {problem}", rule="unreadable-body"
            )
            return Request(hides_tools=True, faults=(fault,))
        at = "/request/tools" if type(envelope.get("request")) is dict else "/tools"
        declared = resolve(envelope, at)
        key = dialect, encode([at, declared, envelope.get("functions")])
        if key not in self._toolsets:
            self._toolsets[key] = dialect.read_tools(envelope), declared
        toolset, shared = self._toolsets[key]
        request = dialect.read_request(replaced(envelope, at, shared) if shared else envelope, url)
        request.toolset = toolset
        return request
