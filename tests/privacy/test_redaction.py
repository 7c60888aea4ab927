import json
from array import array

import pytest

from inspector import api
from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.model.exchange import Edit, Failure
from inspector.privacy.redaction import Redactor, count_redactions, describe_redactions
from tests.privacy.samples import CHAT, KEY, RANDOM, exchange, sent, sse, user, wire
from tests.support.other_wire import chunk

ACCOUNT, API_KEY, CUSTOM = "[redacted:account]", "[redacted:api-key]", "[redacted:custom]"
ASK = {"model": "m", "messages": [user("Hi")]}
BINARY = bytes(range(8)) * 4
SPEECH = "https://api.openai.com/v1/audio/speech"


def redacted(*arguments, patterns=(), **fields):
    return Redactor(patterns).exchanges([exchange(*arguments, **fields)])[0]


@pytest.mark.parametrize(
    ("url", "cleaned"),
    [
        (f"{CHAT}?project=acme&alt=sse", f"{CHAT}?project={ACCOUNT}&alt=sse"),
        (f"{CHAT}?q={KEY}&r=falcon", f"{CHAT}?q={API_KEY}&r={CUSTOM}"),
        (
            "https://a.test/projects/acme/v1/messages",
            f"https://a.test/projects/{ACCOUNT}/v1/messages",
        ),
        (
            "http://ann:Otter!42@localhost/v1/messages",
            "http://ann:[redacted:password]@localhost/v1/messages",
        ),
    ],
)
def test_an_exports_url_is_redacted(url, cleaned):
    har = api.export(api.Session.of([exchange(ASK, url=url)]), "har", redact=("falcon",))
    assert json.loads(har)["log"]["entries"][0]["request"]["url"] == cleaned


def test_every_part_of_an_exchange_is_redacted():
    after = redacted(
        {"messages": [{"role": "system", "content": KEY}, user(KEY)], "user": "ann"},
        wire([KEY]),
        request_headers=(("Authorization", "Bearer a"), ("x-note", "falcon"), ("accept", "*/*")),
        response_headers=(("openai-organization", "acme"),),
        chunks=array("q", [5, 39]),
        compressed=b"the original",
        failure=Failure("connect", f"ann@a.test {KEY}"),
        edits=(Edit("request", wire({"a": KEY})),),
        patterns=["falcon"],
    )
    messages = [{"role": "system", "content": API_KEY}, user(API_KEY)]
    assert sent(after) == {"messages": messages, "user": ACCOUNT}
    assert (after.response, after.compressed, list(after.chunks)) == (wire([API_KEY]), b"", [5, 22])
    assert [value for _, value in after.request_headers] == ["[redacted:credential]", CUSTOM, "*/*"]
    assert after.response_headers == (("openai-organization", ACCOUNT),)
    assert after.failure == Failure("connect", f"{ACCOUNT} {API_KEY}")
    assert after.edits == (Edit("request", wire({"a": API_KEY})),)


def test_a_history_stays_in_its_place_when_account_fields_go():
    request = {"user": "ann", "request": {"contents": [{"parts": []}]}}
    assert sent(redacted(request, url="https://a.test/v1/embeddings")) == request | {
        "user": ACCOUNT
    }


def test_a_request_with_no_history_loses_its_account_fields():
    after = redacted({"input": "a", "user": "ann"}, url="https://a.test/v1/embeddings")
    assert sent(after) == {"input": "a", "user": ACCOUNT}


def test_an_id_in_a_later_exchange_goes_from_an_earlier_one():
    first = exchange({"messages": [user("acme-prod-2027")]})
    second = exchange(ASK, response_headers=(("x-project", "acme-prod-2027"),))
    assert sent(Redactor().exchanges([first, second])[0]) == {"messages": [user(ACCOUNT)]}


def test_what_has_nothing_to_redact_keeps_its_bytes():
    request, reply = b'{ "messages": [ {"content": "\xff"} ], "n": 1.0 }', b'{ "error": "no" }'
    redactor = Redactor()
    [after] = redactor.exchanges([exchange(request, reply)])
    assert (bytes(after.request), after.response, after.failure) == (request, reply, None)
    assert not redactor.changed_a_body


@pytest.mark.parametrize(
    ("reply", "cleaned"),
    [
        (wire({"text": KEY}), wire({"text": API_KEY})),
        (sse({"text": KEY[:9]}, {"text": KEY[9:]}), sse({"text": API_KEY}, {"text": ""})),
        (sse({"text": "fal"}, {"text": "con"}), sse({"text": CUSTOM}, {"text": ""})),
        (b'data: {"a":"\\u0066alcon"}\n\n', sse({"a": CUSTOM})),
        (b'{"a":"\\u0066alcon"', b'{"a":"[redacted:custom]"'),
        (b',{"a":"\\u0066alcon"}]', b',{"a":"[redacted:custom]"}]'),
        (b"a falcon", b"a [redacted:custom]"),
    ],
)
def test_a_changed_body_is_noted(reply, cleaned):
    redactor = Redactor(["falcon"])
    assert redactor.exchanges([exchange(ASK, reply)])[0].response == cleaned
    assert redactor.changed_a_body


@pytest.mark.parametrize(
    ("fields", "reply", "cleaned"),
    [
        ({}, {"text": "a@a.test"}, {"text": "a@a.test"}),
        ({}, {"text": "a@a.test", "user": "a"}, {"text": "a@a.test", "user": ACCOUNT}),
        ({}, sse({"user": "a"}, b"[DONE]"), sse({"user": ACCOUNT}, b"[DONE]")),
        ({"status": 300}, {"text": "a@a.test"}, {"text": ACCOUNT}),
        ({"status": 502}, b"Ask a@a.test", b"Ask [redacted:account]"),
        ({"url": "https://a.test/v1/models?a=1"}, {"owned_by": "a"}, {"owned_by": ACCOUNT}),
        ({}, BINARY, b"[redacted:binary]"),
    ],
)
def test_a_reply_loses_account_data_outside_its_content(fields, reply, cleaned):
    assert redacted(b"{}", reply, **fields).response == wire(cleaned)


@pytest.mark.parametrize(
    ("url", "reply", "cleaned"),
    [(SPEECH, BINARY, BINARY), (CHAT, BINARY, b"[redacted:binary]"), (SPEECH, [KEY], [API_KEY])],
)
def test_only_a_download_is_kept_unsearched(url, reply, cleaned):
    after = redacted(b"{}", reply, url, response_headers=(("Content-Type", "audio/mpeg"),))
    assert after.response == wire(cleaned)


def test_aws_frames_are_made_anew_without_a_secret_unless_they_are_damaged():
    clean, leaking = chunk({"text": "Hi"}), chunk({"text": KEY})
    assert redacted(ASK, clean).response == clean
    [(_, event, _)] = AWS_FRAMES.read(redacted(ASK, leaking).response)
    assert json.loads(event) == {"text": API_KEY}
    assert redacted(ASK, b"\1" + leaking[1:]).response == b"[redacted:binary]"


@pytest.mark.parametrize(
    ("body", "cleaned"),
    [
        ({"name": "Ann", KEY: 1}, {"name": ACCOUNT, API_KEY: 1}),
        (b"name=Ann", ACCOUNT.encode()),
        (b"[redacted:credential]", b"[redacted:credential]"),
        (b"", b""),
    ],
)
def test_a_look_up_outside_the_model_api_is_blanked(body, cleaned):
    after = redacted(body, body, "https://a.test/profile")
    assert bytes(after.request) == after.response == wire(cleaned)


def test_text_around_media_is_searched_and_the_media_is_not():
    media = f"{RANDOM * 1000}/org-{RANDOM}"
    text = f'["%s","{media}","%s","{media}","%s"]'
    assert Redactor().text(text % (KEY, KEY, KEY)) == text % (API_KEY, API_KEY, API_KEY)
    assert Redactor().text(" " * 32_000 + KEY).strip() == API_KEY


def test_placeholders_are_counted_and_resent_history_counts_once():
    first = exchange({"messages": [user(KEY)], "user": "a"}, [KEY], f"{CHAT}?team=a")
    second = exchange(
        {"messages": [user(KEY), user("/home/ann")], "user": "a"},
        request_headers=(("x-api-key", "a"),),
        response_headers=(("set-cookie", "a"),),
    )
    counts = count_redactions(Redactor().exchanges([first, second]))
    assert describe_redactions(counts) == "account ×2, api-key ×2, credential ×2, user ×1"
    assert describe_redactions({}) == "nothing"
