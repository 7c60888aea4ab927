import pytest

from inspector.privacy.echoes import Echoes, is_media, searchable
from tests.privacy.samples import sse

SECRET = "zQ8vR2/mXk41LpW9"


def echoes(*secrets):
    made = Echoes(b"#")
    for secret in secrets or [SECRET]:
        made.add(secret)
    return made


def texts(*pieces):
    return sse(*({"text": piece} for piece in pieces))


def test_media_types():
    kinds = "audio/mpeg", "application/pdf", "application/json", ""
    assert [is_media(kind) for kind in kinds] == [True, True, False, False]


def test_only_text_can_be_searched():
    assert searchable(b"a\0\1\xff") == b"a\0\1\xff"
    assert searchable(b"a\0\1\2\xff") is None
    frame = b'\0\0\0\0\x0d:message-type\x07{"bytes":"aGk="}'
    assert searchable(frame) is None


def test_a_secret_is_known_once_and_the_longest_goes_first():
    made = echoes("abc123", "abc123def", "abc123")
    assert made.secrets == ["abc123", "abc123def"]
    assert made.removed(b"abc123def abc123 abc12") == b"# # abc12"


@pytest.mark.parametrize("echo", [SECRET, r"zQ8vR2\/mXk41LpW9", "zQ8vR2%2FmXk41LpW9"])
def test_the_usual_spellings_are_found_and_removed(echo):
    assert echoes().found_in(f"a {echo}.") and not echoes().found_in(echo[1:])
    assert echoes().removed(f"a {echo}.".encode()) == b"a #."


def test_rarer_escapes_are_removed():
    assert echoes().removed(rb"zQ8vR2\u002fmXk41LpW9 zQ8vR2&#47;mXk41LpW9") == b"# #"


def test_base64_is_removed_from_a_reply_unless_it_is_too_short_to_tell():
    assert echoes().removed_from_reply(b"elE4dlIyL21YazQxTHBXOQ==") == b"#OQ=="
    assert echoes("abc12345").removed_from_reply(b"YWJjMTIzNDU=") == b"YWJjMTIzNDU="


@pytest.mark.parametrize(
    ("pieces", "kept"),
    [
        (["a zQ8", "vR2/mXk", "41LpW9 b"], ["a #", "", " b"]),
        ([r'"a" z', "Q8vR2/mXk41LpW9"], ['"a" #', ""]),
        (["zQ8", *[""] * 20, "vR2/mXk41LpW9"], ["#", *[""] * 21]),
        (["zQ8", *"--------", "vR2/mXk41LpW9"], ["#", *"--------", ""]),
        (["zQ8", "vR2/mXk41LpW9 zQ", "8vR2/mXk41LpW9"], ["#", " #", ""]),
        (["z", "z", "Q8vR2/mXk41LpW9"], ["#", "#", ""]),
    ],
)
def test_a_secret_that_events_share_is_removed(pieces, kept):
    assert echoes().removed_from_reply(texts(*pieces)) == texts(*kept)


@pytest.mark.parametrize(
    ("data", "may_continue"),
    [
        (texts("zQ8"), True),
        (texts("zQ8", "vR2", "other"), True),
        (texts("zQ8", *"---------", "vR2/mXk41LpW9"), False),
        (texts("zQ8vR2-"), False),
        (texts("zQ8vR2 is not it at all"), False),
        (b'["zQ8","vR2/mXk41LpW9"]', False),
        (b'{"z":"a"}', False),
    ],
)
def test_an_incomplete_secret_stays_and_may_hold_back_a_reply(data, may_continue):
    assert echoes().removed_from_reply(data) == data
    assert echoes().may_continue(data) is may_continue
