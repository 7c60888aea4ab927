import pytest

from inspector.model.errors import InspectorError
from inspector.proxy.origins import Origin, is_this_machine, split_url, try_split_url


@pytest.mark.parametrize(
    ("url", "origin", "path", "text"),
    [
        ("https://A.test", Origin("https", "a.test", 443), "", "https://a.test"),
        ("http://a.test:80/x%2F?y#z", Origin("http", "a.test", 80), "/x%2F?y", "http://a.test"),
        ("http://[::1]:443//x", Origin("http", "::1", 443), "//x", "http://[::1]:443"),
        (
            "http://u:p%40@a.test",
            Origin("http", "a.test", 80, "Basic dTpwQA=="),
            "",
            "http://a.test",
        ),
        ("http://u@a.test", Origin("http", "a.test", 80, "Basic dTo="), "", "http://a.test"),
    ],
)
def test_a_url_is_split_with_its_path_as_written(url, origin, path, text):
    assert (split_url(url), str(origin)) == ((origin, path), text)


@pytest.mark.parametrize(
    "url",
    ["", "a.test", "ftp://a", "ftp://a:21", "http://", "http://a:x", "http://ä", "http://a/ b"],
)
def test_anything_else_is_refused(url):
    assert try_split_url(url) is None


def test_the_refusal_names_no_password():
    with pytest.raises(InspectorError, match=r"^'a.test' is not an http:// or https:// URL$"):
        split_url("ftp://user:secret@a.test")


def test_loopback_hosts():
    assert all(
        map(is_this_machine, ["localhost", "a.localhost", "::1", "::", "0.0.0.0", "127.9.0.1"])
    )
    assert not any(map(is_this_machine, ["localhost.test", "127.0.0.1.test", "alocalhost", ""]))
