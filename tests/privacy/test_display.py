import pytest

from inspector.model.pointer import ABSENT
from inspector.privacy import display
from tests.privacy.samples import KEY, RANDOM

SECRET = "[redacted:secret]"


def test_control_and_bidi_characters_become_symbols():
    assert display.printable("é\x00\x1b[1m\n\x7f") == "é␀␛[1m␊␡"
    hidden = 0x80, 0x9F, 0x61C, 0x200B, 0x200E, 0x200F, 0x2028, 0x202E, 0x2066, 0x2069, 0xD800
    for code in (*hidden, 0xDFFF, 0xFEFF, 0xFFFE, 0xFFFF):
        assert display.printable(chr(code)) == f"<U+{code:04X}>"
    assert display.printable("👩\u200d💻\xa0") == "👩\u200d💻\xa0"


def test_visible_text_is_masked_and_printable():
    assert display.visible(f"{KEY}\n\x07") == "[redacted:api-key]␊␇"
    assert display.visible_lines(f"{KEY}\n\x07") == "[redacted:api-key]\n␇"


@pytest.mark.parametrize(
    ("value", "text"),
    [("a\x1b", r'"a\u001b"'), ("\x7f", r'"\u007f"'), ("é\x9b\u202e", r'"é\u009b\u202e"')],
)
def test_safe_json_escapes_what_a_terminal_would_obey(value, text):
    assert display.safe_json(value) == text


def test_members_are_masked_by_their_neighbours_and_the_rest_is_unchanged():
    long = "x" * 1001
    value = {"token": RANDOM, "n": 5, "long": long, "argv": ["--token", RANDOM, None, *range(300)]}
    argv = ["--token", SECRET, None, *range(300)]
    assert display.masked_members(value) == {"token": SECRET, "n": 5, "long": long, "argv": argv}
    assert value["token"] == RANDOM


def test_members_are_masked_two_levels_down_or_at_any_depth():
    deep = {"a": {"b": {"token": RANDOM}}}
    assert display.masked_members(deep) is deep
    assert display.masked_members(deep, whole=True) == {"a": {"b": {"token": SECRET}}}


def test_clip_masks_before_it_cuts():
    assert [display.clip(text, 5) for text in ("abcde", "abcdef")] == ["abcde", "abcd…"]
    assert display.clip(f"a {KEY}", 12) == "a [redacted…"


@pytest.mark.parametrize(
    ("value", "width", "text"),
    [
        ({"a": [1, None, "b"]}, 70, '{"a":[1,null,"b"]}'),
        ("a" * 9000, 6, '"aaaa…'),
        ([[[[1, 2]]]], 32, "[[[[1,2]]]]"),
        ([[[[1, 2, 3]]]], 32, '[[[[1,2,"…"]]]]'),
        ([[[{"a": 1, "b": 2}]]], 32, '[[[{"a":1,"b":2}]]]'),
        ([[[{"a": 1, "b": 2, "c": 3}]]], 32, '[[[{"a":1,"b":2,"…":"…"}]]]'),
        ({"token": RANDOM}, 70, '{"token":"[redacted:secret]"}'),
    ],
    ids=range(7),
)
def test_quote(value, width, text):
    assert display.quote(value, width) == text


def test_quote_all_counts_the_rest():
    assert display.quote_all("ab", 2) == '"a", "b"'
    assert display.quote_all("abcde", 2) == '"a", "b" and 3 more'


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        (ABSENT, None, "absent → null"),
        ("a", 1, '"a" → 1'),
        ("a" * 20 + "b", "a" * 20 + "c", f'"{"a" * 20}b" → "{"a" * 20}c"'),
        ("x" + "a" * 20 + "b", "x" + "a" * 20 + "c", f'"…{"a" * 20}b" → "…{"a" * 20}c"'),
        ("a" * 30, "a" * 30 + "b", f'"…{"a" * 20}" → "…{"a" * 20}b"'),
        (f"{KEY} a", f"{KEY} b", '"[redacted:api-key] a" → "[redacted:api-key] b"'),
    ],
)
def test_contrast(old, new, text):
    assert display.contrast(old, new) == text
