import pytest

from inspector.privacy.secrets.labels import label_of
from inspector.privacy.secrets.literals import is_code, is_secret
from tests.privacy.samples import RANDOM

UUID = "0adc6f7c-875b-47f0-8aae-bfd9c9a0f1ec"


@pytest.mark.parametrize(
    ("name", "secrets", "others"),
    [
        ("password", ["otto", "1234", "Otter"], ["abc", "[a-z]+", "required", "${A}x", "changeme"]),
        ("password", ["a!b.C"], ["https://a", ".hidden", "DB_VALUE", "db.password", "db-password"]),
        ("password", ["OTTER42", "password42", "blue-otter", "PASS!WORD"], []),
        ("password", ["blue otter river", "Blue otter 7"], ["blue otter", "Blue otter river"]),
        ("password", [], ["must have digits", "wrong password given"]),
        ("api_key", [RANDOM, "Zk4Qm9Xw", "riverbank", "River-bank", "123456789012"], ["riverba"]),
        ("api_key", [], ["riverBank", "12345678", "blue otter river", "x-api-key"]),
        ("token", [RANDOM[:12], UUID], [RANDOM[:11], "riverbank-meadow"]),
        ("key", [RANDOM[:20]], [RANDOM[:19], UUID, "riverbank-meadow.Lane!"]),
    ],
)
def test_is_secret(name, secrets, others):
    assert [each for each in secrets + others if is_secret(each, name, label_of(name))] == secrets


@pytest.mark.parametrize(
    ("sign", "following", "code", "literals"),
    [
        ("=", "", ["pbkdf2Hash", f"f({RANDOM}"], [RANDOM, f"{RANDOM}.a1b"]),
        ("=", "", ["hash_v2", "myValue", "$value", "myKey", "db-pass"], ["my2Value", "blue-otter"]),
        ("=", "", ["riverbank", "Riverbankside", "passingthrough"], ["riverbankside", "hunter2"]),
        ("=", "", ["a.b", "a.key2", "Summer.Time", "a[0]", "a::b"], ["harbor.Mango2", "Otter!42"]),
        ("=", "", ["a1b2c3.d4e"], ["my_otter42", "my_otter4!", "pass-2", "a+b.c", "$otter2"]),
        (": ", "\n", ["river"], ["rivers"]),
        (": ", " ", ["rivers", "harbor.Mango2"], ["hunter2"]),
        ("=", ",", ["hunter2"], ["hunter22"]),
    ],
)
def test_code_is_told_from_an_unquoted_literal(sign, following, code, literals):
    found = [each for each in code + literals if is_code(each, sign, following, is_setting=False)]
    assert found == code


def test_a_bare_word_in_a_setting_is_no_variable():
    values = ["a.b", "f(x)", "pbkdf2Hash", "my_value", "Summer.Time", "harbor.Mango2", "a::b"]
    assert [each for each in values if is_code(each, "=", " ", is_setting=True)] == ["a.b", "f(x)"]
