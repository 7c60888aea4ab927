"""Routing is decided with no socket, so the hosts named here are only ever strings."""

import pytest

from inspector.model.errors import InspectorError
from inspector.proxy.messages import Settings
from inspector.proxy.origins import split_url
from inspector.proxy.routes import Routes, base_urls_by_route, exported_base_urls, parse_upstreams

OPENAI, ANTHROPIC = "https://api.openai.com", "https://api.anthropic.com"
GEMINI = "https://generativelanguage.googleapis.com"
MOCK = "http://mock.test"


def addressed(path, headers=None, **settings):
    route = Routes(Settings(**settings)).addressed(path, tuple((headers or {}).items()))
    return route and "".join(map(str, route))


def proxied(url, is_api=True, **settings):
    return "".join(map(str, Routes(Settings(**settings)).proxied(*split_url(url), is_api=is_api)))


def test_upstreams_are_for_every_route_or_a_named_one():
    given = [f"{MOCK}/?a=b", f"OpenAI={MOCK}/", f"anthropic={MOCK}/", f"anthropic-vertex={MOCK}/x"]
    named = {"openai": f"{MOCK}/v1", "anthropic": MOCK, "anthropic-vertex": f"{MOCK}/x"}
    assert parse_upstreams(given) == (f"{MOCK}/?a=b", named)


def test_an_unknown_route_is_refused_with_the_known_ones():
    with pytest.raises(InspectorError) as refusal:
        parse_upstreams([f"chatgpt={MOCK}"])
    assert str(refusal.value) == (
        "unknown route 'chatgpt' in --upstream; choose from openai, anthropic, gemini, azure, "
        "vertex, anthropic-vertex, anthropic-foundry, code-assist, ollama, cohere"
    )


@pytest.mark.parametrize(
    ("url", "is_kept"),
    [
        ("http://localhost:11434/v1", True),
        ("http://mock.test:8787/_openai/v1", True),
        ("no URL", True),
        ("http://localhost:8787/v1", False),
        ("http://127.0.0.1:1/token/_openai/v1", False),
        ("", False),
    ],
)
def test_an_exported_base_url_counts_unless_it_points_at_a_recorder(url, is_kept):
    expected = {"openai": url} if is_kept else {}
    assert exported_base_urls({"OPENAI_BASE_URL": f" {url} "}, 8787) == expected


def test_a_route_has_the_base_urls_of_its_variable_and_its_aliases():
    found = base_urls_by_route([{"OPENAI_API_BASE": "a", "X": "x"}, {"OPENAI_BASE_URL": "b"}])
    assert {name: urls for name, urls in found.items() if urls} == {"openai": ["a", "b"]}


@pytest.mark.parametrize(
    ("path", "headers", "origin"),
    [
        ("/v1/chat/completions", {}, OPENAI),
        ("/v1/messages", {"Authorization": "Bearer sk-other"}, ANTHROPIC),
        ("/v1/models/m:generateContent", {}, GEMINI),
        ("/v1beta/files", {}, GEMINI),
        ("/v1alpha/files", {}, GEMINI),
        ("/upload/files", {}, GEMINI),
        ("/v1/models", {"Authorization": "Bearer sk-1"}, OPENAI),
        ("/v1/locations/global/publishers/x", {}, "https://aiplatform.googleapis.com"),
        ("/v1/locations/us-east5/publishers/x", {}, "https://us-east5-aiplatform.googleapis.com"),
        ("/v1internal:generateContent", {}, "https://cloudcode-pa.googleapis.com"),
        ("/backend-api/codex/responses", {}, "https://chatgpt.com"),
    ],
)
def test_a_path_with_no_prefix_goes_by_its_signs(path, headers, origin):
    assert addressed(path, headers) == origin + path


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/responses", "/v1/models"])
@pytest.mark.parametrize(
    ("headers", "origin"),
    [
        ({"Authorization": "Bearer sk-ant-1"}, ANTHROPIC),
        ({"x-api-key": "1", "Anthropic-Version": "2023-06-01"}, ANTHROPIC),
        ({"Authorization": "Bearer AIza1"}, GEMINI),
        ({"X-Goog-Api-Key": "1"}, GEMINI),
    ],
)
def test_one_providers_key_never_goes_to_anothers_route(path, headers, origin):
    others = {"upstreams": {"openai": f"{MOCK}/v1"}, "exported": {"azure": MOCK}}
    assert addressed(path, headers) == addressed(path, headers, **others) == origin + path


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/v1/models", {}),
        ("/v1/models", {"Authorization": "Bearer gsk_1"}),
        ("/v1/models", {"x-note": "anthropic-version: 1", "x-goog-api-key": ""}),
        ("/openai/v1/responses", {"Authorization": "Bearer sk-1"}),
        ("/_azure/v1/responses", {}),
        ("/_unknown/v1/responses", {"Authorization": "Bearer sk-1"}),
    ],
)
def test_a_request_whose_provider_is_in_doubt_goes_nowhere(path, headers):
    assert addressed(path, headers, upstreams={"openai": f"{MOCK}/v1"}) is None


@pytest.mark.parametrize(
    ("path", "settings", "expected"),
    [
        ("/_openai/v1/models", {}, f"{OPENAI}/v1/models"),
        ("/_anthropic?x", {}, f"{ANTHROPIC}/?x"),
        ("/_openai/v1/x", {"exported": {"openai": f"{MOCK}/api/v2/"}}, f"{MOCK}/api/v2/x"),
        ("/_openai/v1/x", {"exported": {"openai": f"{MOCK}/v1?k=1"}}, f"{MOCK}/v1/x?k=1"),
        ("/_openai/v1/x?a", {"exported": {"openai": f"{MOCK}/v1?k=1"}}, f"{MOCK}/v1/x?a&k=1"),
        ("/_openai/v1/x", {"exported": {"openai": OPENAI}, "upstream": MOCK}, f"{MOCK}/v1/x"),
        ("/_openai/v1/x", {"upstream": OPENAI, "upstreams": {"openai": MOCK}}, f"{MOCK}/x"),
        ("/_openai/v1/x", {"upstream": f"{MOCK}/v1/"}, f"{MOCK}/v1/x"),
        ("/v1beta/x", {"upstream": f"{MOCK}/v1"}, f"{MOCK}/v1/v1beta/x"),
        ("/unknown", {"upstream": MOCK}, f"{MOCK}/unknown"),
    ],
)
def test_a_named_upstream_wins_then_the_single_one_then_the_users_own(path, settings, expected):
    assert addressed(path, **settings) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, f"{ANTHROPIC}/v1/messages"),
        ({"upstreams": {"anthropic": MOCK}}, f"{MOCK}/v1/messages"),
        ({"upstreams": {"anthropic": f"{MOCK}/v1/"}}, f"{MOCK}/v1/messages"),
        ({"exported": {"anthropic": f"{MOCK}/x"}}, f"{MOCK}/x/messages"),
        ({"exported": {"anthropic": ANTHROPIC}, "upstream": MOCK}, f"{MOCK}/v1/messages"),
    ],
)
def test_a_client_that_leaves_out_the_version_gets_it_once(settings, expected):
    assert addressed("/_anthropic/messages", **settings) == expected


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (f"{OPENAI}/v1/responses", f"{MOCK}/o/responses"),
        (f"{OPENAI}/other", f"{MOCK}/o/other"),
        ("https://gateway.test/api/responses", f"{MOCK}/o/responses"),
        ("https://x.openai.azure.com/openai/x", f"{MOCK}/a/openai/x"),
        ("https://gateway.test:444/api/responses", None),
        (f"{ANTHROPIC}/v1/messages", None),
    ],
)
def test_a_named_upstream_stands_in_only_for_its_own_routes_hosts(url, expected):
    upstreams = {"openai": f"{MOCK}/o", "azure": f"{MOCK}/a"}
    routed = {"openai": ["no URL", "https://user:secret@gateway.test/api/"]}
    assert proxied(url, upstreams=upstreams, routed=routed) == (expected or url)


def test_only_a_model_api_is_diverted():
    url = f"{OPENAI}/v1/x"
    assert proxied(url, upstream=MOCK) == f"{MOCK}/v1/x"
    assert proxied(url, is_api=False, upstream=MOCK, upstreams={"openai": MOCK}) == url
    assert proxied(url, exported={"openai": MOCK}) == url


@pytest.mark.parametrize(
    ("value", "meant"),
    [
        ("gpu.test", "http://gpu.test:11434"),
        ("0.0.0.0:9000", "http://0.0.0.0:9000"),
        (":9000", "http://127.0.0.1:9000"),
        ("[::1]", "http://[::1]:11434"),
        ("gpu.test/llm", "http://gpu.test:11434/llm"),
        ("https://gpu.test", "https://gpu.test"),
    ],
)
def test_ollamas_host_is_read_as_its_clients_read_it(value, meant):
    assert exported_base_urls({"OLLAMA_HOST": value}, 8) == {"ollama": meant}
