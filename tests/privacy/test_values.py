import pytest

from inspector.privacy.secrets.values import is_location, is_stand_in, is_template, looks_random
from tests.privacy.samples import HEX, RANDOM


@pytest.mark.parametrize(
    "value", [RANDOM, HEX, "deadbeefcafebabe", "Zk4Qm9Xw", "qzkxwvbnmrtplkjhgfds", "xk29fjwp"]
)
def test_random(value):
    assert looks_random(value)


@pytest.mark.parametrize(
    "value",
    [
        *("Zk4Qm9X", "Zk4Qm9Xw 2Lp7", "1234567890123456", "a1a1a1a1a1a1", "ab1_cd2_ef3_gh4"),
        *("2027-01-04T10:20:30Z", "internationalization", "Qzkxwvbnmrtplkjhgfds", "xkcdfjwp"),
        *("getUserAccountName", "orange7lemon", "parseXMLtoJSONvalue"),
    ],
)
def test_not_random(value):
    assert not looks_random(value)


def test_digits_allow_a_random_value_more_words():
    assert looks_random("lemon-xKq-zTw-b7") and not looks_random("lemon-xKq-zTw-bc")


def test_templates():
    assert all(map(is_template, ["${KEY}", "{{ key }}", "$KEY", "%s", "vault:a", f"${{{RANDOM}"]))
    assert is_template(f"${{KEY}}{RANDOM * 2}") and is_template("${" + "word " * 12)
    assert not any(map(is_template, ["Otter$42", f"{RANDOM}%({RANDOM}"]))


def test_stand_ins():
    assert all(map(is_stand_in, ["your-key", "changeme", f"{RANDOM}...", f"{RANDOM}xxxxx"]))
    assert is_stand_in("Zk4Qm9Xw2L-todo") and is_stand_in("put-the-real-value-here")
    assert not any(map(is_stand_in, ["Otter!42", f"{RANDOM}-todo"]))


def test_locations():
    assert all(map(is_location, ["https://a", "/run/a", "~/.ssh/a", r"C:\a", "key.pem", "a/b/c"]))
    assert not any(map(is_location, [RANDOM, f"/{RANDOM}"]))
