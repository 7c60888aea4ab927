"""Reads the envelope of a request, once for each distinct envelope and list of tools."""

from inspector.dialects.base import Dialect
from inspector.model.body import Body
from inspector.model.canonical import Request, Toolset
from inspector.model.finding import unreadable
from inspector.model.jsontext import Object, encode, loads, type_name
from inspector.model.pointer import replaced, resolve


class RequestReader:
    """Equal envelopes give one Request, and equal declarations one Toolset."""

    def __init__(self) -> None:
        self._requests: dict[tuple[Dialect, str, bytes, bytes, bytes], Request] = {}
        self._toolsets: dict[tuple[Dialect, bytes], tuple[Toolset, Object]] = {}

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
            fault = unreadable(f"the request is not a JSON object: {problem}")
            return Request(hides_tools=True, faults=(fault,))
        declared = {
            at: found for at in dialect.tool_fields if (found := resolve(envelope, at)) is not None
        }
        key = dialect, encode([declared, "request" in envelope])
        if key not in self._toolsets:
            self._toolsets[key] = dialect.read_tools(envelope), declared
        toolset, first_declared = self._toolsets[key]
        for at, shared in first_declared.items():
            envelope = replaced(envelope, at, shared)
        request = dialect.read_request(envelope, url)
        request.toolset = toolset
        return request
