import pytest

from inspector.proxy.admission import RefusedError, admit, admit_to_proxy
from inspector.proxy.messages import Settings
from inspector.proxy.wire import Head

HOST = "a request for the host {!r} was refused; see --allow-origin"
PAGE = "a request from the web page {!r} was refused; see --allow-origin"
NO_TOKEN = "the base URL lacks the recorder's token"


def head(fields):
    return Head("GET", "/", "HTTP/1.1", (), fields)


def verdict(fields, target="/x", token=None):
    settings = Settings(allowed_origins=("box", "other:8", "http://page.test"))
    try:
        return admit(head(fields), target, settings, token)
    except RefusedError as refusal:
        assert refusal.status == 403
        return str(refusal)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "/x"),
        ({"host": "LOCALHOST:1"}, "/x"),
        ({"host": "[::1]:1"}, "/x"),
        ({"host": "box:1"}, "/x"),
        ({"host": "other:8"}, "/x"),
        ({"host": "0.0.0.0:1"}, HOST.format("0.0.0.0:1")),
        ({"host": "other:9"}, HOST.format("other:9")),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, "/x"),
        (
            {"host": "localhost:1", "origin": "http://localhost:2"},
            PAGE.format("http://localhost:2"),
        ),
        ({"origin": "http://page.test", "sec-fetch-site": "cross-site"}, "/x"),
        ({"sec-fetch-site": "none"}, "/x"),
        ({"sec-fetch-site": "cross-site"}, PAGE.format("")),
        ({"sec-fetch-site": "same-site"}, PAGE.format("")),
    ],
)
def test_only_this_machine_and_allowed_pages_are_admitted(fields, expected):
    assert verdict(fields) == expected


@pytest.mark.parametrize(
    ("target", "expected"),
    [("/secret/x", "/x"), ("/secret", "/"), ("/secrets/x", NO_TOKEN), ("/sécret", NO_TOKEN)],
)
def test_a_token_admits_any_host_and_leaves_the_path(target, expected):
    assert verdict({"host": "far.test"}, target, "secret") == expected


def test_a_token_admits_no_web_page():
    assert verdict({"origin": "null"}, "/secret/x", "secret") == PAGE.format("null")


def test_the_proxy_wants_the_token_if_there_is_one():
    admit_to_proxy(head({}), Settings())
    admit_to_proxy(head({"proxy-authorization": "Basic aW5zcGVjdG9yOnQ="}), Settings(token="t"))
    for fields in ({}, {"proxy-authorization": "Basic aW5zcGVjdG9yOnU="}):
        with pytest.raises(RefusedError, match=r"^the proxy URL lacks the recorder's token$") as no:
            admit_to_proxy(head(fields), Settings(token="t"))
        assert no.value.status == 407
