"""HAR 1.2. The format repeats the history in every entry, so it is written an entry at a time."""

from base64 import b64encode
from collections.abc import Iterator
from importlib.metadata import version
from urllib.parse import parse_qsl
lazy from http.client import responses

from msgspec import to_builtins

from inspector.exporters.sharing import Shareable
from inspector.exporters.times import iso_time, milliseconds
from inspector.model.exchange import Exchange, Headers, header, without
from inspector.model.jsontext import Object, present
from inspector.privacy.display import safe_json
from inspector.privacy.redaction import describe_redactions


def _message(headers: Headers, data: bytes) -> Object:
    kept = without(headers, "content-encoding", "content-length", "transfer-encoding")
    kind = header(kept, "content-type")
    if kind.startswith("text/") and "charset" not in kind and not data.isascii():
        # A HAR holds text, and mitmproxy would turn it back into bytes as Latin-1.
        kept = (*without(kept, "content-type"), ("content-type", f"{kind}; charset=utf-8"))
    pairs = [{"name": name, "value": value} for name, value in kept if not name.startswith(":")]
    sizes = {"headersSize": -1, "bodySize": len(data)}
    return {"httpVersion": "HTTP/1.1", "cookies": [], "headers": pairs, **sizes}


def _content(headers: Headers, data: bytes, encoding_key: str) -> Object:
    content = {"mimeType": header(headers, "content-type") or "application/json"}
    try:
        return content | {"text": data.decode()}
    except UnicodeDecodeError:
        return content | {"text": b64encode(data).decode(), encoding_key: "base64"}


def _entry(exchange: Exchange, url: str) -> Object:
    body = bytes(exchange.request)
    content = _content(exchange.response_headers, exchange.response, "encoding")
    wait = min(exchange.first_byte, exchange.duration)
    receive = exchange.duration - wait
    query = parse_qsl(url.partition("?")[2].partition("#")[0], keep_blank_values=True)
    rebuilt = exchange.rebuilt
    return {
        **present(comment=rebuilt and str(rebuilt), _rebuilt=to_builtins(rebuilt)),
        "startedDateTime": iso_time(exchange.started),
        "time": milliseconds(exchange.duration),
        "request": {
            "method": exchange.method,
            "url": url,
            "queryString": [{"name": name, "value": value} for name, value in query],
            **_message(exchange.request_headers, body),
            "postData": _content(exchange.request_headers, body, "_encoding"),
        },
        "response": {
            "status": exchange.status,
            "statusText": responses.get(exchange.status, ""),
            **_message(exchange.response_headers, exchange.response),
            "content": {"size": len(exchange.response), **content},
            "redirectURL": "",
            **present(_error=exchange.failure and exchange.failure.detail),
        },
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds(wait), "receive": milliseconds(receive)},
    }


def write(shared: Shareable) -> Iterator[str]:
    creator = safe_json({"name": "inspector", "version": version("inspector")})
    comment = safe_json(f"redacted: {describe_redactions(shared.redactions)}")
    yield f'{{"log": {{"version": "1.2", "creator": {creator}, "comment": {comment}, "entries": ['
    for index, exchange in enumerate(shared.session.exchanges):
        turn = shared.session.turn_of.get(exchange)
        url = exchange.url
        if turn and "://" not in url:  # A HAR needs a host.
            usual = turn.dialect.url(turn.model, turn.reply.streamed)
            url = "/".join(usual.split("/")[:3]) + url if url.startswith("/") else usual
        yield (",\n" if index else "\n") + safe_json(_entry(exchange, url))
    yield "\n]}}\n"
