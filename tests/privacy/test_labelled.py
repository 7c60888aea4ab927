import pytest

from inspector.privacy.secrets.labelled import labelled_secrets
from tests.privacy.samples import RANDOM, marked, unmarked

ASSIGNED = [
    *('password = "«otter»"', "password = '«otter»'", "password = `«otter»`", 'password = "none"'),
    *('{"password": "«otter»"}', '{"password": 12345678}', "'password': «Otter!42»"),
    *('"password"=«Otter!42»', "PASSWORD=«otter»", "password=otter", "PASSWORD = otter"),
    *("--password=«otter»", "/a?password=«otter»&b=1", "a;pwd=«otter»;b=1", "${PWD_PASS:-«otter»}"),
    *("Pwd={«a;b!c»};", "f(password=«Otter!42»).", "password=", "password_file=Otter!42"),
    *("password: «blue otter river bank»", "a\n - password: «blue otter river bank»"),
    *('"password: «blue otter river bank»"', "so password: blue otter river bank"),
    *("password: must have more digits", "password blue otter river bank"),
    *(f"TOKEN=«{RANDOM * 8}» a", f"TOKEN=«{RANDOM}»,a=b", "password='«secret=Otter!42»'"),
]
PAIRED = [
    *("name: DB_PASSWORD\nvalue: «otter»", "<key>password</key><string>«otter»</string>"),
    *("<password>«otter»</password>", "<password>none</password>"),
]
PASSED = [
    *('setPassword("«otter»")', 'getPassword("otter")', f'getPassword("«{RANDOM}»")'),
    *('getenv("PASSWORD", "«otter»")', '["--password", "«otter»"]', '["password", "otter"]'),
    *('f("password", "otter", "river")', 'f("password", otter)'),
]
SPACED = [
    *("a --password «otter»", "ENV PASSWORD «otter»", "a --password --other", "a --password "),
    *("a --password OTHER", "a --key 9F86D081884C7D65"),
    *(f"the token is «{RANDOM[:16]}»", f"the token is {RANDOM[:15]}", "api_key 'otter-river-bank'"),
    *("the password is «hunter2»", "the password is hunt42", "the password is 12345678"),
    *("the password is !otters", "we pass hunter22", "the secret is hunter22"),
    *("PASSWORD '«otter»'", "password 'otter'", "PASSWORD !otter"),
]


@pytest.mark.parametrize("case", [*ASSIGNED, *PAIRED, *PASSED, *SPACED])
def test_a_name_marks_exactly_its_value(case):
    text = unmarked(case)
    assert marked(text, labelled_secrets(text, text.lower())) == case


def test_kinds():
    text = f"PASSWORD=otter API_KEY=riverbank hmac('{RANDOM}')"
    found = list(labelled_secrets(text, text.lower()))
    assert found == [(9, 14, "password"), (23, 32, "secret"), (39, 71, "secret")]
