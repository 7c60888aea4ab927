from pathlib import Path

import pytest

from inspector.proxy import environment as module
from inspector.proxy.environment import ClientEnvironment, local_origins
from inspector.proxy.messages import Listening, ReplaySettings, Settings

ROOT, MOCK = "http://127.0.0.1:8", "http://mock.test"
OPENAI = {"OPENAI_BASE_URL": f"{ROOT}/_openai/v1"}
ANTHROPIC = {"ANTHROPIC_BASE_URL": f"{ROOT}/_anthropic"}
GEMINI = {"GOOGLE_GEMINI_BASE_URL": f"{ROOT}/_gemini"}
AZURE = {"AZURE_OPENAI_ENDPOINT": f"{ROOT}/_azure"}
OTHERS = {"OLLAMA_HOST": f"{ROOT}/_ollama", "CO_API_URL": f"{ROOT}/_cohere"}
VENDORS = OPENAI | ANTHROPIC | GEMINI | OTHERS
BEDROCK = dict.fromkeys(("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL"), ROOT)
HOOK = f'--require "{Path(module.__file__).with_name("node_proxy.cjs").as_posix()}"'
PROXY = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY", "http_proxy", "INSPECTOR_PROXY"), ROOT)
PROXY |= {"NO_PROXY": "", "TRUST": "ca", "NODE_USE_ENV_PROXY": "1", "NODE_OPTIONS": HOOK}
STRICT = PROXY | {"https_proxy": ROOT, "no_proxy": ""}


@pytest.fixture(autouse=True)
def no_authority(monkeypatch):
    monkeypatch.setattr(module, "trust_variables", lambda *_: {"TRUST": "ca"})


def environment(files=None, relays=None, by_proxy=False, **settings):
    listening = Listening(8, relays or {}, by_proxy)
    return ClientEnvironment(Settings(port=8, **settings), listening, files or {})


@pytest.mark.parametrize(
    ("via", "settings", "for_command", "for_pasting"),
    [
        ("auto", {}, PROXY, PROXY),
        ("auto", {"host": "0.0.0.0"}, PROXY, VENDORS),
        ("proxy", {"upstream": MOCK}, STRICT, STRICT),
        ("base-url", {}, VENDORS, VENDORS),
        ("both", {}, VENDORS | PROXY, VENDORS),
        ("auto", {"upstreams": {"azure": MOCK}}, AZURE | PROXY, AZURE),
        ("auto", {"upstream": MOCK}, VENDORS | STRICT, VENDORS),
        ("auto", {"replay": ReplaySettings("f")}, VENDORS | STRICT, VENDORS),
        ("auto", {"replay": ReplaySettings("f"), "by_proxy": True}, STRICT, STRICT),
        ("auto", {"replay": ReplaySettings("f", live=True)}, PROXY, PROXY),
    ],
)
def test_a_base_url_is_set_only_where_asked_for_or_settled(via, settings, for_command, for_pasting):
    assert environment(**settings).for_command(via) == for_command
    assert environment(**settings).for_pasting(via) == for_pasting


def test_base_urls_are_listed_in_the_order_of_their_upstreams():
    lines = environment(upstreams={"gemini": MOCK, "openai": MOCK}).for_pasting("auto")
    assert list(lines) == ["GOOGLE_GEMINI_BASE_URL", "OPENAI_BASE_URL"]


def test_a_client_on_another_machine_gets_base_urls_with_the_token():
    remote = environment(host="2001:db8::1", token="t")
    assert remote.for_pasting("auto")["OPENAI_BASE_URL"] == "http://[2001:db8::1]:8/t/_openai/v1"
    assert remote.for_pasting("proxy")["HTTPS_PROXY"] == "http://inspector:t@[2001:db8::1]:8"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"files": {"OPENAI_BASE_URL": MOCK}}, ANTHROPIC | GEMINI | OTHERS),
        ({"files": {"OPENAI_BASE_URL": MOCK}, "upstream": MOCK}, VENDORS | BEDROCK),
        ({"files": {"GOOGLE_GENAI_USE_VERTEXAI": "True"}}, OPENAI | ANTHROPIC | OTHERS),
        ({"files": {"GOOGLE_GENAI_USE_VERTEXAI": "0"}}, VENDORS),
        ({"exported": {"azure": MOCK, "vertex": "no URL"}}, VENDORS | AZURE),
        ({"upstreams": {"azure": MOCK}}, VENDORS | AZURE),
    ],
)
def test_a_base_url_neither_overrules_a_file_nor_misleads_an_sdk(settings, expected):
    assert environment(**settings).for_command("base-url") == expected


def test_a_base_url_that_is_left_to_a_file_is_named():
    left = environment({"OPENAI_BASE_URL": MOCK})
    assert list(left.overruled("base-url")) == [
        "OPENAI_BASE_URL is left to your .env, so its requests go by unread; "
        "--upstream openai=URL, with that base URL, records them"
    ]
    assert list(left.overruled("auto")) == []
    named = environment({"OPENAI_BASE_URL": MOCK}, upstreams={"openai": MOCK})
    assert list(named.overruled("base-url")) == []


def test_a_proxy_in_a_file_is_left_to_the_client_unless_that_is_ruled_out():
    files = {"https_proxy": MOCK, "ALL_PROXY": MOCK, "NO_PROXY": "a"}
    assert environment(files).for_command("auto") == {}
    assert list(environment(files).overruled("auto")) == [
        "a .env sets ALL_PROXY and HTTPS_PROXY, so the requests that follow it go by unread. "
        "Export it, or add --via proxy to ignore it"
    ]
    assert environment(files).for_command("both") == VENDORS | PROXY
    assert list(environment(files).overruled("both")) == []
    assert environment(files, upstream=MOCK).for_command("auto") == VENDORS | STRICT


def test_exemptions_in_a_file_count_only_beside_an_exported_proxy(monkeypatch):
    exempting = environment({"NO_PROXY": "a", "HTTP_PROXY": MOCK})
    monkeypatch.setenv("HTTP_PROXY", "")
    assert exempting.for_command("auto") == PROXY
    monkeypatch.setenv("HTTP_PROXY", MOCK)
    assert exempting.for_command("auto") == {k: v for k, v in PROXY.items() if k != "NO_PROXY"}
    assert environment().for_command("base-url")["no_proxy"] == "127.0.0.1,localhost"
    assert environment(upstream=MOCK).for_pasting("auto")["no_proxy"] == "127.0.0.1,localhost"


def test_a_local_base_url_changes_only_its_address():
    exported = {"openai": "http://u:p@localhost:11/v1?x", "gemini": "http://localhost:11"}
    exported |= {"azure": "https://localhost:12", "vertex": MOCK, "anthropic": "no URL"}
    assert local_origins(exported) == ("http://localhost:11",)
    relayed = environment(relays={"http://localhost:11": 99}, exported=exported)
    assert relayed.for_command("auto") == PROXY | {
        "OPENAI_BASE_URL": "http://u:p@127.0.0.1:99/v1?x",
        "GOOGLE_GEMINI_BASE_URL": "http://127.0.0.1:99",
    }


def test_nodes_options_are_kept_and_get_the_hook_once(monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", f"{HOOK} --trace-gc")
    assert environment().for_command("proxy")["NODE_OPTIONS"] == f"--trace-gc {HOOK}"
