import pytest

from inspector.proxy import tls
from inspector.proxy.proxy_variables import proxy_for
from tests.proxy.loopback import Network


@pytest.fixture(autouse=True)
def fresh_caches():
    """These remember the environment, which each test sets anew."""
    caches = proxy_for, tls.upstream_context, tls.server_context, tls._authority
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()


@pytest.fixture
def network(monkeypatch, tmp_path):
    with Network() as running:
        running.authority.cert_pem.write_to_path(tmp_path / "network.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "network.pem"))
        monkeypatch.setenv("ALL_PROXY", running.proxy.url)
        monkeypatch.setattr("resource.setrlimit", lambda *_: None)
        yield running
