import json

import pytest

from inspector.dialects import DIALECTS
from inspector.proxy.wire import LocalReply, error_reply, parse_head, reply_head


def test_a_head_keeps_its_spelling_and_may_have_any_method():
    head = parse_head(b"\r\nBREW /\xe4 HTTP/1.0\nUpgrade: WebSocket \nConnection: upgrade\n\n")
    headers = ("Upgrade", "WebSocket"), ("Connection", "upgrade")
    fields = {"upgrade": "WebSocket", "connection": "upgrade"}
    assert (head, head.is_websocket) == (("BREW", "/ä", "HTTP/1.0", headers, fields), True)


@pytest.mark.parametrize(
    ("data", "reason"),
    [(b"PRI * HTTP/2.0\r\n\r\n", "not an HTTP/1"), (b"GET / HTTP/1.1\r\na b\r\n\r\n", "malformed")],
)
def test_a_bad_head_is_refused(data, reason):
    with pytest.raises(ValueError, match=reason):
        parse_head(data)


def test_a_reply_has_our_framing_and_no_header_that_could_break_it():
    headers = ("A", "1"), ("Content-Length", "9"), ("b", "1\r\nc: 2"), ("Connection", "close")
    assert reply_head(200, headers, 0) == b"HTTP/1.1 200 OK\r\nA: 1\r\ncontent-length: 0\r\n\r\n"
    assert reply_head(529, (), None) == b"HTTP/1.1 529 \r\ntransfer-encoding: chunked\r\n\r\n"
    assert LocalReply(200, (), [(0, b"a"), (1, b"b")]).closing() == (
        b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\nconnection: close\r\n\r\nab"
    )


def test_an_error_has_its_providers_shape_and_only_a_5xx_is_worth_retrying():
    def body(*arguments):
        return json.loads(error_reply(400, "no", *arguments).chunks[0][1])

    assert body("/v1/messages")["type"] == "error"
    assert body("/v1/messages", DIALECTS["gemini"])["error"]["status"] == "INVALID_ARGUMENT"
    assert body()["error"]["message"] == "no"
    assert error_reply(499, "").headers[1:] == (("x-should-retry", "false"),)
    assert error_reply(500, "").headers == (("content-type", "application/json"),)
