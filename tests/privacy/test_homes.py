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


def test_a_home_is_restored_as_the_given_users_or_the_present_ones(monkeypatch):
    monkeypatch.setenv("HOME", "/home/bob")
    assert restore_home(b"/home/[redacted:user]/a", 'a"n') == rb"/home/a\"n/a"
    assert restore_home(b"/home/[redacted:user]/a", None) == b"/home/bob/a"
