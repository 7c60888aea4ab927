"""A vendor's host is only ever reached through the `internet` mock."""

import json

import pytest

from inspector.dialects import DIALECTS
from inspector.model.body import BodyPool
from inspector.model.errors import InspectorError
from inspector.model.exchange import Exchange
from inspector.providers.limits import Profile
from inspector.proxy.resend import Draft, send, send_spans
from inspector.rules.session import Session

MOCK = "http://mock.test"
CHAT = "https://api.openai.com/v1/chat/completions"
BODY = {"model": "m", "max_tokens": 5, "messages": [{"role": "user", "content": "Hi"}]}
KEYS = {"OPENAI_API_KEY": "openai-0123456789", "ANTHROPIC_API_KEY": "anthropic-0123456789"}
KEYS |= {"GEMINI_API_KEY": " ", "GOOGLE_API_KEY": "google-0123456789\n"}


def turn(url=CHAT, body=BODY, headers=(), method="POST"):
    request = BodyPool().split(json.dumps(body).encode())
    return Session.of(
        [Exchange(method=method, url=url, request=request, request_headers=headers)]
    ).turns[0]


@pytest.fixture(autouse=True)
def keys(monkeypatch, internet):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)


def test_a_draft_keeps_the_body_and_only_the_headers_that_change_its_meaning():
    headers = ("Anthropic-Version", "2"), ("anthropic-beta", "b"), ("x-api-key", "k")
    headers += ("openai-beta", "ä"), ("api-revision", "a\nb")
    draft = Draft.of(turn(f"{MOCK}/v1/messages", headers=headers))
    assert (draft.url, draft.number, json.loads(draft.body())) == (f"{MOCK}/v1/messages", 1, BODY)
    assert draft.headers == (
        *(
            ("content-type", "application/json"),
            ("anthropic-version", "2"),
            ("anthropic-beta", "b"),
        ),
    )


def test_a_draft_may_be_for_another_model_or_dialect():
    assert json.loads(Draft.of(turn(), model="other").text)["model"] == "other"
    draft = Draft.of(turn(), DIALECTS["gemini"], "g")
    assert draft.url == "https://generativelanguage.googleapis.com/v1beta/models/g:generateContent"
    assert json.loads(draft.text)["contents"] == [{"role": "user", "parts": [{"text": "Hi"}]}]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            {"type": "response.create", "previous_response_id": "r", "store": False},
            "continues an unstored",
        ),
        ({"type": "response.create", "generate": False, "input": []}, "is a warm-up"),
        ([], "has no readable request"),
    ],
)
def test_what_cannot_be_sent_alone_is_refused(body, reason):
    with pytest.raises(InspectorError, match=f"^turn 1 {reason}"):
        Draft.of(turn(f"{MOCK}/v1/responses", body, method="WS"))


def test_an_edited_draft_is_checked_as_its_dialect():
    draft = Draft.of(turn(f"{MOCK}/v1/messages"))
    assert draft.checked(Profile()).exchanges[0].url == f"{MOCK}/v1/messages"
    draft.url = f"{MOCK}/unknown"
    assert draft.checked(Profile()).turns[0].dialect.name == "anthropic"
    draft.text = "{"
    with pytest.raises(InspectorError, match=r"^the request is not JSON: "):
        draft.checked(Profile())


@pytest.mark.parametrize(
    ("url", "upstream", "exported", "expected"),
    [
        (CHAT, None, "", CHAT),
        (CHAT, f"anthropic={MOCK}", "", CHAT),
        (CHAT, None, f"{MOCK}/e", f"{MOCK}/e/chat/completions"),
        ("http://a.test/x/chat/completions", None, f"{MOCK}/e", f"{MOCK}/e/chat/completions"),
        ("http://a.test/x/chat/completions", f"openai={MOCK}", CHAT, f"{MOCK}/v1/chat/completions"),
        ("http://a.test/x/chat/completions", MOCK, CHAT, f"{MOCK}/x/chat/completions"),
        ("http://a.test/x/v1/messages", f"anthropic={MOCK}", CHAT, f"{MOCK}/x/v1/messages"),
    ],
)
def test_the_destination_is_the_users_or_the_vendors(
    monkeypatch, url, upstream, exported, expected
):
    monkeypatch.setenv("OPENAI_BASE_URL", exported)
    assert Draft.of(turn(url)).destination(upstream) == expected


def test_a_url_from_a_file_is_no_destination():
    with pytest.raises(InspectorError) as refusal:
        Draft.of(turn(f"{MOCK}/v1/messages?k=1")).destination(f"openai={MOCK}")
    assert str(refusal.value) == (
        f"the turn went to {MOCK}/v1/messages, and a URL from a file gets no key; name it with "
        "--upstream"
    )


@pytest.mark.parametrize(
    ("dialect", "host", "key"),
    [
        ("openai-responses", "api.openai.com", {"authorization": "Bearer openai-0123456789"}),
        ("anthropic", "api.anthropic.com", {"x-api-key": "anthropic-0123456789"}),
        ("gemini", "generativelanguage.googleapis.com", {"x-goog-api-key": "google-0123456789"}),
    ],
)
def test_each_vendor_gets_its_own_key_and_no_other(internet, dialect, host, key):
    internet.behave = lambda h: h.answer(str(h.headers).encode(), 201, a="1")
    draft = Draft.of(turn(), DIALECTS[dialect])
    exchange, [seen] = send(draft), internet.seen
    assert (internet.tunnels, seen.body) == ([f"{host}:443"], draft.body())
    assert {name: value for name, value in seen.headers.items() if "0123456789" in value} == key
    assert (exchange.status, exchange.failure, bytes(exchange.request)) == (201, None, seen.body)
    assert ("a", "1") in exchange.response_headers and b"host" in exchange.response.lower()
    assert "0123456789" not in str((exchange.request_headers, exchange.response))
    assert 0 < exchange.first_byte <= exchange.duration


def test_only_the_vendor_needs_a_key_and_a_garbled_one_goes_nowhere(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "kéy")
    with pytest.raises(InspectorError, match=r"^OPENAI_API_KEY has characters that no key has$"):
        send(Draft.of(turn()), provider.url)
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(InspectorError, match=r"^set OPENAI_API_KEY to send to https://api.openai"):
        send(Draft.of(turn()))
    assert send(Draft.of(turn()), provider.url).status == 200
    assert ["authorization" in seen.headers for seen in provider.seen] == [False]


def test_a_reply_that_breaks_off_or_is_too_large_is_kept_with_its_failure(provider, monkeypatch):
    def break_off(handler):
        handler.open_stream()
        handler.chunk(b"part")
        handler.close_connection = True

    provider.behave = break_off
    exchange = send(Draft.of(turn()), provider.url)
    assert (exchange.response, exchange.failure.kind) == (b"part", "upstream-closed")
    monkeypatch.setattr("inspector.proxy.resend.MAX_BODY_BYTES", 3)
    assert send(Draft.of(turn()), provider.url).failure.kind == "too-large"


def test_a_server_that_does_not_answer_is_named(provider):
    provider.behave = lambda handler: setattr(handler, "close_connection", True)
    with pytest.raises(InspectorError, match=f"^cannot complete the request to {provider.url}: "):
        send(Draft.of(turn()), provider.url)
    with pytest.raises(InspectorError, match=f"^cannot reach the collector at {provider.url}: "):
        send_spans(["{}"], provider.url)


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(provider, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", provider.url.replace("http://", "ftp://u:secret@"))
    with pytest.raises(InspectorError, match=r"^cannot use your proxy: ") as refusal:
        send(Draft.of(turn()), MOCK)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(("given", "path"), [("/", "/v1/traces"), ("/own", "/own")])
def test_spans_go_with_the_collectors_headers(provider, monkeypatch, given, path):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", " a = b%20c ,empty")
    assert send_spans(["{", "}"], provider.url + given) == provider.url + path
    [seen] = provider.seen
    assert (seen.path, seen.body, seen.headers["a"]) == (path, b"{}", "b c")
    assert (seen.headers["content-type"], "empty" in seen.headers) == ("application/json", False)
    provider.behave = lambda handler: handler.answer(b"no", 401)
    with pytest.raises(InspectorError, match=r"^the collector answered 401: no$"):
        send_spans(["{}"], provider.url)


def test_a_sockets_turn_is_drafted_as_a_request_of_its_own():
    body = {"type": "response.create", "model": "m", "input": "Hi"}
    draft = Draft.of(turn(f"{MOCK}/v1/responses", body, method="WS"))
    assert (draft.url, "type" in json.loads(draft.text)) == (f"{MOCK}/v1/responses", False)
