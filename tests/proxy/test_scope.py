import pytest

from inspector.proxy.messages import Settings
from inspector.proxy.origins import split_url
from inspector.proxy.scope import Scope, is_provider
from inspector.proxy.wire import Head

JSON = {"content-type": "application/json"}
SOCKET = {"upgrade": "WebSocket"}


def origin(host):
    return split_url(f"https://{host}")[0]


@pytest.mark.parametrize(
    "host",
    [
        *("api.openai.com", "eu.api.openai.com", "chatgpt.com", "api.anthropic.com"),
        *("x.openai.azure.com", "x.services.ai.azure.com", "generativelanguage.googleapis.com"),
        *("aiplatform.googleapis.com", "us-east5-aiplatform.googleapis.com"),
        "cloudcode-pa.googleapis.com",
    ],
)
def test_a_providers_host_is_read_unasked_on_its_own_port(host):
    assert is_provider(origin(host)) and Scope(Settings()).is_known(origin(host))
    assert not is_provider(origin(f"{host}:444"))
    assert not is_provider(origin(f"{host}.test"))


def test_other_hosts_are_known_by_a_base_url_or_a_pattern():
    settings = Settings(
        upstreams={"openai": "https://a.test"},
        exported={"gemini": "https://b.test", "azure": "no URL"},
        base_urls=("https://c.test:8",),
        decrypt=("*.D.test", "e.test:9"),
    )
    known = ["a.test", "b.test", "c.test:8", "x.d.test:1", "e.test:9"]
    hosts = [*known, "c.test", "e.test", "oauth2.googleapis.com", "auth.openai.com"]
    assert [host for host in hosts if Scope(settings).is_known(origin(host))] == known


@pytest.mark.parametrize(
    ("method", "url", "fields", "expected"),
    [
        ("GET", "api.openai.com/anything", {}, "api"),
        ("GET", "known.test/ai/v1/files", {}, "api"),
        ("GET", "known.test/aid/v1/files", {}, "unrelated"),
        ("POST", "known.test/elsewhere/chat/completions", {}, "api"),
        ("GET", "known.test/elsewhere/chat/completions", {}, "unrelated"),
        ("POST", "known.test/ai", JSON, "likely"),
        ("POST", "known.test/ai/x", JSON, "likely"),
        ("POST", "known.test/ai/x", {}, "possible"),
        ("GET", "known.test/ai/x", JSON, "unrelated"),
        ("POST", "known.test/login", JSON, "possible"),
        ("GET", "other.test/v1/models", {}, "likely"),
        ("GET", "other.test/v1/models/x", {}, "unrelated"),
        ("POST", "other.test/v1/embeddings", {}, "likely"),
        ("GET", "other.test/v1/responses", SOCKET, "likely"),
        ("GET", "other.test/chat", SOCKET, "unrelated"),
        ("POST", "other.test/v1/responses", JSON, "possible"),
        ("POST", "other.test/x", {"content-type": "multipart/form-data"}, "unrelated"),
        ("POST", "other.test/x", {"content-type": "application/octet-stream"}, "unrelated"),
    ],
)
def test_relevance(method, url, fields, expected):
    scope = Scope(Settings(base_urls=("https://known.test/ai/?key=1",)))
    where, path = split_url(f"https://{url}")
    assert scope.relevance(where, path, Head(method, path, "HTTP/1.1", (), fields)) == expected
