import pytest

from inspector.privacy.recorded_strings import RecordedStrings
from tests.privacy.samples import exchange, user, wire

TWO = "ask [redacted:custom] and [redacted:custom] today"


def chosen(recorded, live):
    strings = RecordedStrings([exchange({"messages": [user(each) for each in recorded]})])
    return strings.choose(wire(user(live)), b'"by the present rules"')


@pytest.mark.parametrize(
    ("recorded", "live"),
    [
        (TWO, "ask ann and bob today"),
        ("[redacted:custom] is it, [redacted:custom]", "ann is it, bob"),
        ("the key: [redacted:private-key].", "the key: a\nb c."),
        ("/home/[redacted:user]/app", "/home/Ann Lee/app"),
        ("the file [redacted:custom].a", "the file b.a.a"),
    ],
)
def test_a_string_is_redacted_as_it_was_recorded(recorded, live):
    assert chosen(["other", recorded], live) == wire(user(recorded))


@pytest.mark.parametrize(
    ("recorded", "live"),
    [
        (TWO, "aks ann and bob today"),
        (TWO, "ask ann and bob toady"),
        (TWO, "ask ann lee and bob today"),
        (TWO, "ask ann or bob today"),
        (TWO, "ask  and bob today"),
        ("/home/[redacted:user]/app", "/home/a/b/app"),
        ("to [redacted:custom]", "to ann"),
        ("only [redacted: is here", "only [redacted: is here, only [redacted: is here"),
    ],
)
def test_a_string_that_differs_elsewhere_is_left_to_the_present_rules(recorded, live):
    assert chosen([recorded], live) == b'"by the present rules"'


def test_what_was_recorded_as_it_is_wins():
    assert chosen([TWO, "by the present rules"], "ask a and b today") == b'"by the present rules"'
    assert chosen([TWO, "ask a and b today"], "ask a and b today") == wire(
        user("ask a and b today")
    )
