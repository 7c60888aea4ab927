import pytest

from inspector.proxy.interceptors.replay.redacted import RedactedTexts

TWO = "ask [redacted:custom] and [redacted:custom] today"


def knowing(*recorded):
    texts = RedactedTexts()
    for text in recorded:
        texts.learn(text)
    return texts


@pytest.mark.parametrize(
    ("recorded", "live"),
    [
        (TWO, "ask ann lee and bob today"),
        ("[redacted:custom] is it, [redacted:custom]", "ann is it, bob"),
        ("the key: [redacted:private-key]", "the key: a\nb c d e."),
        ("/home/[redacted:user]/app", "/home/Ann Lee/app"),
        ("the file [redacted:custom].a", "the file b.a.a"),
        ('{"pin":"[redacted:custom]"}', '{"pin":1234}'),
        ("[redacted:custom]", "a whole prompt of many words"),
    ],
)
def test_a_text_is_read_as_it_was_recorded(recorded, live):
    assert knowing("other", recorded).as_recorded(live, is_prompt=True) == recorded


@pytest.mark.parametrize(
    ("recorded", "live"),
    [
        (TWO, "aks ann and bob today"),
        (TWO, "ask ann and bob toady"),
        (TWO, "ask ann or bob today"),
        (TWO, "ask  and bob today"),
        ("/home/[redacted:user]/app", "/home/a/b/app"),
        ("key [redacted:api-key] ok", "key a\nb ok"),
        ("write to [redacted:custom]", "write to ann and then stop"),
        ("only [redacted: is here", "only [redacted: is here, only [redacted: is here"),
    ],
)
def test_a_text_that_differs_elsewhere_stays_as_it_is(recorded, live):
    assert knowing(recorded).as_recorded(live, is_prompt=True) == live


def test_a_result_may_have_lost_the_whole_end_of_its_line():
    recorded = "address: [redacted:custom]"
    assert knowing(recorded).as_recorded("address: 1 Long Road, Old Town") == recorded


def test_what_was_recorded_as_it_is_wins_and_then_what_keeps_the_most():
    texts = knowing("[redacted:custom]", TWO, "ask a and b today")
    assert texts.as_recorded("ask a and b today") == "ask a and b today"
    assert texts.as_recorded("ask c and d today") == TWO
    assert texts.removed == {"custom": {"c", "d"}}
