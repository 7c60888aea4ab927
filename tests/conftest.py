import os

import pytest
import trustme
from hypothesis import HealthCheck, settings

from tests.support.provider import Provider

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_CLEARED = ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "AZURE", "CODE_ASSIST", "OTEL", "NO_COLOR")
_CLEARED += ("AWS", "OLLAMA", "CO_API", "CODEX", "CLAUDE")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's keys, base URLs, proxies, sessions or theme."""
    for name in list(os.environ):
        if name.startswith(_CLEARED) or name.lower().endswith("_proxy") or name == "NODE_OPTIONS":
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name.lower()))


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def internet(tmp_path, monkeypatch):
    """A mock that is the user's proxy and, behind that, every https host."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "internet.pem")
    with Provider(authority=authority) as running:
        monkeypatch.setenv("HTTPS_PROXY", running.url)
        monkeypatch.setenv("HTTP_PROXY", running.url)
        monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.1")
        for name in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"):
            monkeypatch.setenv(name, str(tmp_path / "internet.pem"))
        yield running
