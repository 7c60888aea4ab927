import pytest

from inspector.privacy.homes import home_in, home_names
from tests.privacy.samples import marked, unmarked


@pytest.mark.parametrize(
    "case",
    [
        *("/home/«ann»/a", "cd /Users/«ann.lee»", r"C:\Users\«Ann Lee»\app", "%2Fhome%2F«ann»%2Fa"),
        *("projects/-home-«ann»-app", "src/home/ann", "GET /home/feed", "/Users/Shared/a"),
        *(r"C:\Users\Public\a", "/home/index.html", "/var/ann"),
    ],
)
def test_home_names(case):
    text = unmarked(case)
    assert marked(text, [found.span("name") for found in home_names(text)]) == case


@pytest.mark.parametrize(
    ("path", "home"),
    [
        ("/home/[redacted:user]/shop", "/home/[redacted:user]"),
        ("/Users/Ann Lee/a/b", "/Users/Ann Lee"),
        ("C:\\Users\\ann\\shop", "C:\\Users\\ann"),
        ("/root/shop", "/root"),
        ("/rooted/shop", ""),
    ],
)
def test_the_home_that_a_path_lies_in(path, home):
    assert home_in(path) == home
