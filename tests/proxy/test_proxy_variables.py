import pytest

from inspector.proxy.origins import split_url
from inspector.proxy.proxy_variables import exempting_loopback, pointing_at, proxy_for

PROXY = "http://proxy.test:3128"


@pytest.mark.parametrize(
    ("variables", "host", "expected"),
    [
        ({"HTTP_PROXY": PROXY}, "a.test", None),
        ({"HTTPS_PROXY": PROXY, "ALL_PROXY": "socks5://x"}, "a.test", PROXY),
        ({"ALL_PROXY": "proxy.test:3128"}, "a.test", PROXY),
        ({"ALL_PROXY": PROXY}, "localhost", None),
        ({"ALL_PROXY": "http://localhost:3128"}, "a.test", None),
        ({"ALL_PROXY": "http://localhost:13128"}, "a.test", "http://localhost:13128"),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "a.test"}, "x.a.test", None),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "b.test *.A.test"}, "x.a.test", None),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "*.b.test,ba.test"}, "a.test", PROXY),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "192.0.2.0/25"}, "192.0.2.1", None),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "192.0.2.0/25"}, "192.0.2.200", PROXY),
    ],
)
def test_the_users_proxy_for_a_host(monkeypatch, variables, host, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    proxy = proxy_for(split_url(f"https://{host}")[0], 3128)
    assert (proxy and proxy.geturl()) == expected


def test_small_letters_are_set_only_to_overrule_or_to_replace(monkeypatch):
    least = {"HTTPS_PROXY": "a", "HTTP_PROXY": "a", "NO_PROXY": "", "http_proxy": "a"}
    assert pointing_at("a", overruling=False) == least
    assert pointing_at("a", overruling=True) == least | {"https_proxy": "a", "no_proxy": ""}
    monkeypatch.setenv("no_proxy", "x")
    assert pointing_at("a", overruling=False) == least | {"no_proxy": ""}


@pytest.mark.parametrize(
    ("variables", "exempt"),
    [
        ({"HTTPS_PROXY": PROXY}, None),
        ({"http_proxy": PROXY}, "127.0.0.1,localhost"),
        ({"HTTP_PROXY": ""}, "127.0.0.1,localhost"),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "a", "no_proxy": "b"}, "b,127.0.0.1,localhost"),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "*"}, "*"),
    ],
)
def test_the_recorder_is_exempted_from_the_users_proxy(monkeypatch, variables, exempt):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert exempting_loopback() == ({"NO_PROXY": exempt, "no_proxy": exempt} if exempt else {})
