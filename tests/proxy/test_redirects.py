import pytest

from inspector.proxy.origins import split_url
from inspector.proxy.redirects import Redirects

ORIGIN = split_url("http://u:p@a.test:8")[0]


def head(location):
    return f"HTTP/1.1 307 X\r\nx-location: a\r\nLOCATION: {location} \r\n\r\n".encode()


@pytest.mark.parametrize("location", ["http://b.test:8/", "http://a.test/", "ftp://a", "http://["])
def test_another_origin_is_left_to_the_client_which_drops_its_key(location):
    assert Redirects().rewritten("", ORIGIN, "/", head(location)) == head(location)


def test_the_same_origin_and_its_https_get_paths_that_lead_back():
    redirects = Redirects()
    for location, path in [
        ("y?q", "/t/_redirect/0/v1/y?q"),
        ("https://a.test/y", "/t/_redirect/1/y"),
        ("http://a.test:8", "/t/_redirect/0/"),
    ]:
        assert redirects.rewritten("/t", ORIGIN, "/v1/x", head(location)) == head(path)
    assert redirects.destination("/_redirect/0/y?q") == (ORIGIN, "/y?q")
    assert redirects.destination("/_redirect/1/y") == split_url("https://u:p@a.test/y")
    assert redirects.destination("/_redirect/2/y") is redirects.destination("/y") is None
