import pytest

from inspector.privacy.secrets.placed import placed_secrets
from tests.privacy.samples import RANDOM, marked, unmarked

BEGIN, END, LINE = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", RANDOM * 2
CASES = {
    "password": [
        *("db://a:«otter»@h", "mysql -u a -p«otter»", "sshpass -p '«a b»'", "curl -u a:«otter»"),
        *("smtp.login(user, '«otter»')", "h:5432:db:a:«otter»", "redis-cli -a «otter»"),
        *("db://a:password@h", "db://a:${A}@h", "db://a:changeme@h", "redis-cli -a --other"),
    ],
    "token": [
        *(
            "Bearer «abcdef12»",
            "Bearer «abcdefgh=»",
            "Bearer «ZkQmXwLpRtVbNc»",
            "Bearer riverbank1",
        ),
        *(f"/a?sig=«{RANDOM}»", "/a?sig=riverbank-meadow", "zip -P Zk4Qm9Xw2Lp"),
        *(f"Stripe('«{RANDOM}»')", f"Cookie: a=«{RANDOM}»; b=riverbank-meadow"),
        *(f"https://a.test/hook/«{RANDOM}»", f'{{"kty":"RSA","n":"{RANDOM}","d":"«{RANDOM}»"}}'),
        f"kind: Secret\ndata:\n  a: «{RANDOM}»\n  b: plain",
    ],
    "private-key": [
        f"{BEGIN}\n«{LINE}\n{LINE}\nab==»\n-",
        f'"{BEGIN}", "«{LINE}»", "«{LINE}»"',
        f"---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\n«{LINE}»",
        f"Private-Lines: 1\n«{LINE}»",
        f"tail:\n«{LINE}\nab==»\n{END}",
        f"a: «LS0tLS1CRUdJTiBQUklWQVRF{RANDOM}»",
        *(f"{BEGIN} and {END}", f"{BEGIN}\nriverbankmeadowlane"),
    ],
}


@pytest.mark.parametrize(("kind", "case"), [(kind, case) for kind in CASES for case in CASES[kind]])
def test_a_place_marks_exactly_its_secret(kind, case):
    text = unmarked(case)
    found = list(placed_secrets(text, text.lower()))
    assert marked(text, found) == case
    assert {each[2] for each in found} <= {kind}
