import os

import pytest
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


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's keys, base URLs, proxies, sessions or theme."""
    for name in list(os.environ):
        if name.startswith(_CLEARED) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name.lower()))


@pytest.fixture
def provider():
    with Provider() as running:
        yield running
