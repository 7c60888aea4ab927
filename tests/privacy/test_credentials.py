"""A session is exact but for credentials, and has none of those."""

import gzip
import json
from base64 import b64encode
from compression import zstd
from contextlib import suppress

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector import api
from inspector.model.body import BodyPool
from inspector.privacy.credentials import Scrubber
from tests.privacy.samples import HEX, RANDOM, user, wire
from tests.support.other_wire import chunk
from tests.support.running import recording
from tests.support.traffic import problems

URL = "https://api.anthropic.com/v1/messages"
KEY = "Zq7secretK3y9Value2Xw8Lm"
GONE = "[redacted:credential]"


def scrubber(**headers):
    made = Scrubber(URL)
    made.headers(tuple((name.replace("_", "-"), value) for name, value in headers.items()))
    return made


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("x-litellm-key-tpm-limit", "10000000"),
        ("x-litellm-key-spend", "0.00012345678901234"),
        ("x-litellm-key-alias", "weather-agent-2027"),
        ("x-auth-user-id", "0adc6f7c-875b-47f0-8aae-bfd9c9a0f1ec"),
        ("x-token-expires", "2027-01-03T10:00:00Z"),
        ("x-cache-key", "d2SwHaZWqY7oZn5qIosXuHEC"),
        ("x-project-key", "PROJ-1234"),
        ("x-api-key", "12345678"),
        ("cookie", "zone=America/Los_Angeles"),
    ],
)
def test_what_only_tells_of_a_credential_stays_in_bodies(name, value):
    value_alone = value.rpartition("=")[2]
    body = json.dumps({"messages": [{"content": value_alone}], "n": 10000000}).encode()
    made = scrubber(**{name: value})
    assert bytes(made.request(body, BodyPool())) == made.response(body) == body


@pytest.mark.parametrize(
    "name", ["authorization", "x-portkey-virtual-key", "x-auth-token-v2", "x-secret-for-gateway"]
)
def test_a_credential_under_any_such_name_leaves_bodies(name):
    made = scrubber(**{name: f"Bearer {KEY}"})
    assert made.response(b'{"a":"%s"}' % KEY.encode()) == b'{"a":"[redacted:credential]"}'


FRAMINGS = (
    '{"message":{"content":"%s"},"done":false}\n',
    '{"model":"m","response": "%s"}\n',
    'x-note: 1\ndata: {"token":{"text":"%s"}}\n\n',
    'data: {"index":0,"arguments":"%s"}\n\ndata: {"index":1,"arguments":"other"}\n\n',
)


@given(st.sampled_from(FRAMINGS), st.sets(st.integers(1, len(KEY) + 8), min_size=1, max_size=25))
def test_an_echo_is_removed_wherever_a_stream_cuts_it(framing, cuts):
    text, ends = f"it: {KEY} end.", [0, *sorted(cuts), None]
    pieces = [text[start:end] for start, end in zip(ends, ends[1:], strict=False)]  # noqa: RUF007
    made = scrubber(x_api_key=KEY)
    stored = made.response("".join(framing % piece for piece in pieces).encode()).decode()
    before, _, after = framing.partition("%s")
    assert stored.replace(after, "").replace(before, "") == "it: [redacted:credential] end."
    for count in range(1, len(pieces)):
        is_inside = 4 < ends[count] < 4 + len(KEY)
        begun = "".join(framing % piece for piece in pieces[:count]).encode()
        assert made.may_end_in_secret(begun) or not is_inside


@pytest.mark.parametrize(
    "echo",
    [
        *(rb"zQ8vR2\u002BmXk41/LpW9==", rb"zQ8vR2+mXk41\/LpW9\u003d\u003d"),
        *(rb"zQ8vR2\\u002bmXk41/LpW9==", b"zQ8vR2%2bmXk41/LpW9%3D%3D"),
        b"zQ8vR2&#43;mXk41&#x2F;LpW9==",
    ],
)
def test_an_echo_is_removed_whichever_of_its_signs_are_escaped(echo):
    stored = scrubber(x_api_key="zQ8vR2+mXk41/LpW9==").response(b'{"a":"bad %s."}' % echo)
    assert stored == b'{"a":"bad [redacted:credential]."}'


ECHO = b'{"error":{"message":"bad key %s, try another one"}}' % KEY.encode()
AWS_FRAME = b'\0\0\0\x99\0\0\0\x4b\x0d:message-type\x07\0\x05event{"bytes":"%s"}' % b64encode(ECHO)


@pytest.mark.parametrize(
    ("reply", "headers"),
    [
        (b"\0" + gzip.compress(ECHO, 0), {"content_encoding": "gzip"}),
        (gzip.compress(ECHO), {}),
        (gzip.compress(ECHO), {"content_encoding": "snappy"}),
        (gzip.compress(b"{}") + ECHO, {"content_encoding": "gzip"}),
        (ECHO.decode().encode("utf-16"), {}),
        (AWS_FRAME, {"content_type": "application/vnd.amazon.eventstream"}),
    ],
    ids=["damaged", "unlabelled", "unknown coding", "trailing", "utf-16", "damaged aws frame"],
)
def test_a_reply_that_could_hide_the_key_passes_and_is_not_kept(provider, reply, headers):
    provider.behave = lambda handler: handler.answer(reply, **headers)
    with recording(provider.url) as recorder:
        with suppress(httpx.DecodingError):  # The client cannot decode some of them either.
            request = {"model": "m", "max_tokens": 1, "messages": [user("Hi")]}
            httpx.post(
                f"{recorder.url}/v1/messages", json=request, headers={"x-api-key": KEY}, timeout=20
            )
        session = recorder.session()
    [finding], exchange = problems(session), session.turns[0].exchange
    assert (finding.rule, "not kept" in finding.message) == ("unreadable-body", True)
    assert (exchange.response, exchange.compressed) == (b"", b"")
    with zstd.open(recorder.path) as file:
        assert KEY.encode() not in (saved := file.read()) and b"not kept" in saved


def test_a_download_is_kept_and_a_key_in_base64_is_not():
    made, audio = Scrubber("https://api.openai.com/v1/audio/speech"), bytes(range(256))
    made.headers((("x-api-key", KEY),))
    made.headers((("content-type", "audio/mpeg"),))
    assert made.response(audio) == audio
    for prefix in (b"", b"a", b"ab"):
        assert b"[redacted:credential]" in made.response(b64encode(prefix + KEY.encode()))


def test_an_imported_reply_that_cannot_be_decoded_is_not_exported(tmp_path):
    content = {"encoding": "base64", "text": b64encode(b"\0" + gzip.compress(ECHO)).decode()}
    entry = {
        "request": {"method": "POST", "url": URL, "postData": {"text": '{"messages":[]}'}},
        "response": {"status": 200, "content": content},
    }
    (path := tmp_path / "a.har").write_text(json.dumps({"log": {"entries": [entry]}}))
    [exported] = json.loads(api.export(path, "har"))["log"]["entries"]
    assert exported["response"]["content"]["text"] == "[redacted:binary]"


@pytest.mark.parametrize(
    ("url", "cleaned", "secrets"),
    [
        ("https://ann:Otter%2142@a.test/v1", "https://a.test/v1", ["Otter!42"]),
        ("https://ann:p@ss@a.test/v1?to=b@c", "https://a.test/v1?to=b@c", []),
        (f"https://{RANDOM}@a.test", "https://a.test", [RANDOM]),
        (f"/a?key={RANDOM}&alt=sse", f"/a?key={GONE}&alt=sse", [RANDOM]),
        (f"/a?auth_id={RANDOM}&key_limit=5", f"/a?auth_id={GONE}&key_limit=5", []),
        (f"/a?pageToken={RANDOM}", f"/a?pageToken={RANDOM}", []),
        (f"/a?q=sk-{RANDOM}", "/a?q=[redacted:api-key]", []),
    ],
)
def test_a_password_or_key_in_a_url_is_not_kept(url, cleaned, secrets):
    made = Scrubber(url)
    assert (made.url, made.secrets) == (cleaned, secrets)


@pytest.mark.parametrize(
    ("name", "value", "cleaned", "secrets"),
    [
        ("Authorization", f"Bearer {RANDOM}", GONE, [RANDOM]),
        ("Authorization", "Basic YTpPdHRlciE0Mg==", GONE, ["YTpPdHRlciE0Mg==", "Otter!42"]),
        ("Authorization", "Other YTpPdHRlciE0Mg==", GONE, ["YTpPdHRlciE0Mg=="]),
        ("Authorization", "Basic a", GONE, []),
        ("x-api-key", "ollama", GONE, []),
        ("x-api-key", "lmstudio", GONE, []),
        ("x-api-key", "1234567890123456", GONE, []),
        ("x-api-key", "a-long-plain-phrase", GONE, ["a-long-plain-phrase"]),
        ("x-api-key", GONE, GONE, []),
        ("x-secret-for-us", "Zk4Qm9Xw2Lp7", GONE, []),
        ("x-key-spend", "0.5", "0.5", []),
        ("Cookie", f"a={RANDOM}; b={HEX}; c=Zk4Qm9Xw2Lp7", GONE, [RANDOM, HEX]),
        ("Set-Cookie", f"a={RANDOM}; b={HEX}", GONE, [RANDOM]),
        ("sec-websocket-protocol", f"a, api-key.{RANDOM}", f"a, api-key.{GONE}", [RANDOM]),
        ("location", f"/a?code={RANDOM}", f"/a?code={GONE}", [RANDOM]),
    ],
)
def test_a_header_loses_its_credential_which_is_remembered(name, value, cleaned, secrets):
    made = Scrubber(URL)
    assert (made.headers(((name, value),)), made.secrets) == (((name, cleaned),), secrets)


def test_a_key_goes_from_the_url_other_headers_and_the_request():
    made = Scrubber(f"{URL}/{RANDOM}")
    headers = made.headers((("x-note", f"a {RANDOM}"), ("x-api-key", RANDOM)))
    assert (made.url, headers) == (f"{URL}/{GONE}", (("x-note", f"a {GONE}"), ("x-api-key", GONE)))
    assert bytes(made.request(wire({"a": RANDOM}), BodyPool())) == wire({"a": GONE})


@pytest.mark.parametrize(
    ("body", "secret", "is_remembered"),
    [
        ('{"mcp_servers":[{"authorization_token": "%s"}]}', RANDOM, True),
        ('{"mcp_servers":[{"url":"https://a.test?key=%s"}]}', RANDOM, True),
        ('{"tools":[{"type":"mcp","headers":{"x-own":"%s","b":"plain-word-2027"}}]}', RANDOM, True),
        ('{"tools":[{"type":"mcp","auth_id":"%s"}]}', RANDOM, False),
        ('{"tools":[{"domain_secrets":[{"name":"A","value":"%s"}]}]}', RANDOM, True),
        ('{"request":{"tools":[{"apiKey":"%s"}]}}', RANDOM, True),
        ('{"requests":[{"params":{"api_key":"%s"}}]}', RANDOM, True),
        ('{"messages":[{"content":"short"}],"api_key":"%s","stop":"short"}', "short", False),
        ('{"api_key":"%s","signature":"kept","model":"kept"', RANDOM, True),
    ],
)
def test_a_credential_in_a_tools_settings_is_removed(body, secret, is_remembered):
    made = Scrubber(URL)
    assert bytes(made.request((body % secret).encode(), BodyPool())).decode() == body % GONE
    assert made.secrets == ([secret] if is_remembered else [])


@pytest.mark.parametrize(
    "body",
    [
        {"tools": [{"input_schema": {"api_key": RANDOM}}]},
        {"tools": [{"type": "mcp", "server_label": RANDOM, "value": RANDOM, "token": ""}]},
        {"tools": [{"type": "mcp", "headers": {"Accept": RANDOM, "a": "Zk4QmXw"}}]},
        {"api_key": "[redacted:api-key]", "token": RANDOM},
    ],
)
def test_schemas_and_other_settings_stay(body):
    assert bytes(Scrubber(URL).request(wire(body), BodyPool())) == wire(body)


@pytest.mark.parametrize(
    ("url", "issues_tokens"),
    [
        ("https://a.test/oauth/token", True),
        ("https://sts.a.test/", True),
        ("https://auth.a.test/v1/messages", False),
        ("https://a.test/v1/models", False),
    ],
)
def test_the_bodies_of_a_token_endpoint_are_not_kept(url, issues_tokens):
    made, kept = Scrubber(url), GONE.encode() if issues_tokens else b"a"
    assert bytes(made.request(b"a", BodyPool())) == made.response(b"a") == kept
    assert bytes(made.request(b"", BodyPool())) == made.response(b"") == b""
    assert made.may_end_in_secret(b"a") is issues_tokens


@pytest.mark.parametrize(
    ("path", "content_type", "reply", "is_kept"),
    [
        ("audio/speech", "audio/mpeg", bytes(9), True),
        ("audio/speech", "audio/mpeg", bytes(99) + KEY.encode(), False),
        ("audio/speech", "text/plain", bytes(9), False),
        ("messages", "audio/mpeg", bytes(9), False),
        ("messages", "", chunk({"text": "Hi"}), True),
        ("audio/speech", "audio/mpeg", AWS_FRAME, False),
    ],
    ids=range(6),
)
def test_a_binary_reply_is_kept_only_if_it_cannot_hide_the_key(path, content_type, reply, is_kept):
    made = Scrubber(f"https://a.test/v1/{path}")
    assert made.response(reply) == reply
    made.headers((("x-api-key", KEY), ("content-type", content_type)))
    assert (made.response(reply), made.failure is None) == (reply if is_kept else b"", is_kept)
