"""A `Request` opens no socket: these tests read the head that it would send."""

from urllib.parse import urlsplit

import pytest

from inspector.proxy.admission import RefusedError
from inspector.proxy.messages import ReplaySettings, Settings
from inspector.proxy.origins import split_url
from inspector.proxy.request import Request
from inspector.proxy.server import Entrance, Server
from inspector.proxy.wire import parse_head

MOCK = "http://mock.test"
TOKEN = "Proxy-Authorization: Basic aW5zcGVjdG9yOnQ="
OWN_PORT = Entrance()


def tunnel(url):
    return Entrance(split_url(url)[0], tunnelled=True)


def server(reports=None, **settings):
    made = Server(Settings(**settings), None, [].append if reports is None else reports.append)
    made.chain, made.entrances[8] = ("an interceptor",), OWN_PORT
    return made


def request(at, target, *lines, entrance=OWN_PORT):
    head = "\r\n".join((f"GET {target} HTTP/1.1", *lines, "", ""))
    return Request(parse_head(head.encode()), entrance, at)


def sent(made, proxy=None):
    head = made.upstream_head(made.head.headers, proxy and urlsplit(proxy))
    return head.decode().removesuffix("\r\n\r\n").split("\r\n")


@pytest.mark.parametrize("proxy", [None, "socks5://u:p@proxy.test", "http://proxy.test"])
@pytest.mark.parametrize(
    ("target", "entrance"),
    [
        ("/t/_openai/v1/x", OWN_PORT),
        ("http://localhost:8/t/v1/x", OWN_PORT),
        ("http://other.test/x", OWN_PORT),
        ("/x", tunnel("https://other.test")),
        ("/x", Entrance(split_url("http://localhost:11")[0])),
    ],
)
def test_what_is_meant_for_the_proxy_is_never_forwarded(target, entrance, proxy):
    lines = "Host: localhost", TOKEN, "proxy-CONNECTION: keep-alive", TOKEN.upper(), TOKEN, "X-a: 1"
    made = request(server(token="t", upstream=MOCK), target, *lines, entrance=entrance)
    assert [line.partition(":")[0] for line in sent(made, proxy)[1:]] == ["Host", "X-a"]


def test_the_users_proxy_gets_its_own_credentials_and_an_origin_never_does():
    proxy, at = "http://u:p@proxy.test", server(token="t")
    assert sent(request(at, "http://a.test/x", TOKEN), proxy) == [
        *("GET http://a.test/x HTTP/1.1", "Proxy-Authorization: Basic dTpw")
    ]
    assert sent(request(at, "https://a.test?x", TOKEN), proxy) == ["GET /?x HTTP/1.1"]


def test_the_token_is_wanted_once_on_each_way_in():
    at = server(token="t", upstream=MOCK)
    for target, status in (("/v1/x", 403), ("http://a.test/", 407)):
        with pytest.raises(RefusedError) as refusal:
            request(at, target)
        assert refusal.value.status == status
    assert request(at, "http://a.test/x", entrance=tunnel(MOCK)).capture.url == "http://a.test/x"
    with pytest.raises(RefusedError, match="web page"):
        request(at, "/x", "Origin: null", entrance=Entrance(split_url(MOCK)[0]))


def test_only_the_host_changes_and_only_if_the_client_named_another():
    at, lines = server(upstream=MOCK), ("b: 1", "hOST: localhost:8", "A: 2", "b: 3")
    assert sent(request(at, "/x", *lines)) == [
        *("GET /x HTTP/1.1", "b: 1", "hOST: mock.test", "A: 2", "b: 3")
    ]
    assert sent(request(at, "/x", "A: 2"))[1:] == ["Host: mock.test", "A: 2"]
    assert sent(request(at, "/x", *lines, entrance=tunnel("https://a.test")))[1:] == list(lines)
    diverted = request(at, "/x", "Host: a", entrance=tunnel("https://api.openai.com"))
    assert (diverted.capture.url, sent(diverted)[1:]) == (f"{MOCK}/x", ["Host: mock.test"])


def test_credentials_in_a_url_give_way_only_to_a_client_that_named_it():
    url, key = "http://u:p@mock.test", "authorization: Bearer k"
    assert sent(request(server(upstream=url), "/x", key))[2:] == ["Authorization: Basic dTpw"]
    assert sent(request(server(), f"{url}/x", key))[1:] == [key]
    assert sent(request(server(), f"{url}/x"))[1:] == ["Authorization: Basic dTpw"]


def test_a_switch_to_http2_is_withheld_from_what_is_recorded():
    lines = ["Connection: Upgrade", "Upgrade: H2C", "HTTP2-Settings: x", "A: 1"]
    assert sent(request(server(), f"{MOCK}/v1/models", *lines))[1:] == ["A: 1"]
    assert sent(request(server(), f"{MOCK}/page", *lines))[1:] == lines
    lines[1] = "Upgrade: websocket"
    assert sent(request(server(), f"{MOCK}/v1/models", *lines))[1:] == lines


def test_a_request_with_no_route_is_refused_unless_nothing_is_sent():
    with pytest.raises(RefusedError) as refusal:
        request(server(), "/x?key=secret")
    assert (refusal.value.status, str(refusal.value)) == (
        502,
        "GET /x: cannot tell which provider this is for; use the base URLs that it printed, or "
        "--upstream",
    )
    assert request(server(replay=ReplaySettings("f")), "/x").capture.url == "http://localhost/x"


def test_interceptors_see_all_but_unrelated_requests_to_unknown_hosts():
    at = server(base_urls=(MOCK,))
    urls = f"{MOCK}/page", "http://a.test/v1/models", "http://a.test/page"
    assert [(r.capture.relevance, len(r.chain)) for r in (request(at, url) for url in urls)] == [
        *(("unrelated", 1), ("likely", 1), ("unrelated", 0))
    ]


def test_a_redirect_leads_back_through_the_recorder():
    at = server(token="t", upstream=MOCK)
    rewrite = request(at, "/t/a/b").redirect_rewriter
    assert rewrite(b"Location: c\r\n") == b"Location: /t/_redirect/0/a/c\r\n"
    assert request(at, "/t/_redirect/0/a/c").capture.url == f"{MOCK}/a/c"
    assert request(at, "http://a.test/", TOKEN).redirect_rewriter is None


def test_an_upstream_that_does_not_apply_is_named():
    reports = []
    at = server(reports, upstreams={"openai": f"{MOCK}/v1"})
    for url in (f"{MOCK}/v1/responses", "https://api.openai.com/v1/responses", "http://a.test/x"):
        request(at, url)
    request(at, "http://a.test/v1/messages")
    assert reports == []
    request(at, "http://a.test/v1/responses")
    assert [report.text for report in reports] == [
        "a request went to http://a.test, which its client named: that is not the openai route, "
        "so --upstream does not apply"
    ]
