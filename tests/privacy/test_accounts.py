import json

import pytest

from inspector.privacy.accounts import Accounts, is_account_name
from inspector.privacy.secrets import replace_spans
from tests.privacy.samples import HEX, RANDOM, exchange


def short(value):
    """With `#` for the placeholder."""
    return json.loads(json.dumps(value).replace("[redacted:account]", "#"))


def in_content(accounts, text):
    return short(replace_spans(text, accounts.in_content(text)))


def test_account_names():
    assert all(map(is_account_name, ["OpenAI-Organization", "user_id", "x-real-ip", "referer"]))
    assert not any(map(is_account_name, ["user-agent", "x-project-limit", "model", "report"]))


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (f"org-{RANDOM} proj_{RANDOM} wrkspc_{RANDOM}", "# # #"),
        ("projects/acme/locations/eu", "projects/#/locations/eu"),
        ("arn:aws:iam::123456789012:role", "arn:aws:iam::#:role"),
        ("ft:gpt-4o:acme::abcd1234", "ft:gpt-4o:#::abcd1234"),
        ("ann@a.test in projects/acme", "ann@a.test in projects/acme"),
    ],
)
def test_content_loses_only_what_is_surely_an_account(text, cleaned):
    assert in_content(Accounts(), text) == cleaned


def test_every_home_name_is_removed():
    accounts = Accounts()
    assert in_content(accounts, "/home/ann /home/bob") == " ".join(["/home/[redacted:user]"] * 2)


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("/v1/projects/acme/x", "/v1/projects/#/x"),
        (f"https://g.test/v1/{HEX}/acme/openai/chat", "https://g.test/v1/#/openai/chat"),
        ("team 'acme' and user id 12345678: ask ann@a.test", "team '#' and user id #: ask #"),
        ("https://acme.openai.azure.com/", "https://redacted-account.openai.azure.com/"),
        ("accounts/fireworks/models/m", "accounts/fireworks/models/m"),
    ],
)
def test_urls_and_errors_lose_more(text, cleaned):
    assert short(Accounts().around_traffic(text)) == cleaned


def test_learned_ids_go_from_errors_and_distinctive_ones_from_content():
    accounts, text = Accounts(), "acme-eu acme-prod-2027 acme-test-2028 plain other-id-2029"
    learned = exchange(
        url="https://a.test/projects/acme-test-2028/x",
        request_headers=(("x-team", "acme-eu"), ("x-org", "plain"), ("x-trace", "other-id-2029")),
        response_headers=(("x-project", "acme-prod-2027"),),
    )
    accounts.learn(learned)
    assert short(accounts.around_traffic(text)) == "# # # plain other-id-2029"
    assert in_content(accounts, text) == "acme-eu # # plain other-id-2029"


@pytest.mark.parametrize(
    ("name", "node", "cleaned"),
    [
        ("user", ["ann", "", 7, None, True], ["#", "", 0, None, True]),
        ("user", "[redacted:credential]", "[redacted:credential]"),
        ("user", {"name": "Ann", "age": 7}, {"name": "#", "age": 0}),
        ("workspace", {"name": "a", "owner": "b"}, {"name": "a", "owner": "#"}),
        ("x", {"ann@a.test": 7, "doc": "https://a.test"}, {"#": 7, "doc": "https://a.test"}),
        ("metadata", {"a": ["https://a.test", "git@a.test:b/c", "d"]}, {"a": ["#", "#", "d"]}),
        ("x", '{"user": "ann", "n": 1}', '{"user":"#","n":1}'),
        ("x", '{"n": 1}', '{"n": 1}'),
        ("x", {"user": "acme-eu", "note": "for acme-eu"}, {"user": "#", "note": "for #"}),
    ],
)
def test_field(name, node, cleaned):
    assert short(Accounts().field(node, name)) == cleaned


@pytest.mark.parametrize(
    ("node", "cleaned"),
    [
        ({"user": "a", "input": "a@a.test"}, {"user": "#", "input": "a@a.test"}),
        ({"metadata": {"a": "https://a.test"}}, {"metadata": {"a": "#"}}),
        ({"type": "error", "text": "a@a.test"}, {"type": "error", "text": "#"}),
        ({"message": "a@a.test"}, {"message": "#"}),
        ({"message": "a@a.test", "done": True}, {"message": "a@a.test", "done": True}),
        ([{"choices": [{"error": "a@a.test"}]}, 1], [{"choices": [{"error": "#"}]}, 1]),
        ({"request": {"user": "a"}, "response": "b"}, {"request": {"user": "#"}, "response": "b"}),
        ({"tools": [{"user": "a"}]}, {"tools": [{"user": "a"}]}),
        (None, None),
    ],
)
def test_an_envelope_loses_account_data_only_in_its_own_fields(node, cleaned):
    assert short(Accounts().envelope(node)) == cleaned


def test_a_look_up_keeps_its_shape_and_small_figures():
    node = {"a@a.test": ["Ann", "", "[redacted:token]", 999, 1000, -1000.5, True, None]}
    assert short(Accounts().blanked(node)) == {
        "#": ["#", "", "[redacted:token]", 999, 0, 0, True, None]
    }
