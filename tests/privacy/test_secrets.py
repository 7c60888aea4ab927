"""Secrets and account data leave exports and the screen, and code that has none stays intact."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector import api
from inspector.model.body import BodyPool
from inspector.model.canonical import Call, Result, Text, Tool
from inspector.model.exchange import Exchange
from inspector.privacy.display import visible_lines
from inspector.privacy.secrets import mask, mask_known_keys, replace_spans
from tests.privacy.samples import HEX, KEY, RANDOM, reopened
from tests.support.running import inspector
from tests.support.traffic import analyse, exchanges, loop, save

CHOSEN = "Otter!42"
LINES = f"{RANDOM * 2}\n{RANDOM[::-1] * 2}\n{RANDOM[3:14]}="
FORMS = [
    *((RANDOM, form) for form in (
        "+ghp_%s", "-sk-proj-%s", "\x1b[32mxoxb-12-%s\x1b[0m", "shpat_%s", "acme_live_%s",
        "TOKEN=%s", '"token": "%s"', "X-API-Key: %s", 'os.environ["X_API_KEY"] = "%s"',
        "https://%s@host/x.git", "/cb?token=%s&page=2", "https://hooks.slack.com/services/T1/B2/%s",
        "https://discord.com/api/webhooks/1234/%s", "Authorization: Token %s",
        "Cookie: sid=%s; a=1",
        'const API_KEY: &str = "%s";', 'key = os.getenv("API_KEY", "%s")', "tool --api-key %s",
        "- name: API_TOKEN\n  value: %s", "<apiKey>%s</apiKey>", "jwt.sign({ id: 1 }, '%s')",
        "aws configure set aws_secret_access_key %s", "process.env.SECRET || '%s'",
        "kind: Secret\ndata:\n  gateway: %s", "AccountName=a;AccountKey=%s;Suffix=b",
        'char password[] = "%s";', 'api_key <- "%s"', 'Dim password As String = "%s"',
        'API_KEYS = {"prod": "%s"}', '"Bearer " + "%s"', 'new GoogleGenerativeAI("%s")',
        'Client("AC1", "%s")', "tool --token \\\n  %s", "zip -P %s a.zip", "vault login %s",
        "REDISPASS=%s", "password: !!str %s", "to=%%2Fcb%%3Ftoken%%3D%s",
    )),
    *((HEX, form) for form in ("SECRET_KEY = '%s'", "api_key: %s", "https://%s@o1.sentry.io/2")),
    *((CHOSEN, form) for form in (
        "DB_PASS=%s", "  password: %s", 'connect(user="a", password="%s")', "mysql -u root -p%s db",
        "postgres://app:%s@db:5432/x", "curl -u ann:%s https://a.test", "Server=a;Pwd=%s;",
        "CREATE USER a IDENTIFIED BY '%s';", "machine a.test login b password %s",
        '<add key="DbPassword" value="%s" />', "${DB_PASSWORD:-%s}", "ENV DB_PASSWORD %s",
        'user, password = "bob", "%s"', "http -a bob:%s a.test", "htpasswd -b users bob %s",
    )),
    ("Summer.Time", "POSTGRES_PASSWORD=%s"),
    (LINES, "-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----"),
    (LINES, "%s\n-----END PRIVATE KEY-----"),
]  # fmt: skip
INNOCENT = [
    "password = hash_password_v2",
    "password = pbkdf2Hash\nsecret = b64secret\nprivateKey: ed25519PrivateKey,",
    "secret: Base64String\npassword: Argon2Hash",
    'needed = set(("refresh_token", "client_id", "client_secret"))',
    "login(password=new_password, token=token)",
    "self.api_key = api_key or os.environ.get('OPENAI_API_KEY')",
    "def check(password: str, token: Optional[Token] = None): ...",
    "const secret = process.env.JWT_SECRET;",
    "API_KEY=${API_KEY}\nTOKEN=$GITHUB_TOKEN\nDB_PASS=",
    "OPENAI_API_KEY=your-api-key-here",
    'if line == "-----BEGIN PRIVATE KEY-----": return parse_the_rest_of(the_file)',
    '{"password": {"type": "string"}, "token": "The token to use", "max_tokens": 4096}',
    f'{{"next_page_token": "{RANDOM}", "signature": "re_{RANDOM}", "id": "call_{RANDOM}"}}',
    f"commit {HEX}{HEX[:8]}\nfix the token refresh",
    "password_file: /run/secrets/db",
    "postgres://user:password@localhost:5432/app",
    'print(f"password={password!r}")',
    "Authorization: Bearer ${token}",
]
WRAPPINGS = [
    (str, str),
    (lambda text: json.dumps({"a": text, "b": 1}), lambda text: json.loads(text)["a"]),
    (lambda text: json.dumps(json.dumps([text, 1])), lambda text: json.loads(json.loads(text))[0]),
]


@pytest.mark.parametrize(("secret", "form"), FORMS, ids=[repr(form) for _, form in FORMS])
def test_a_secret_goes_from_text_and_from_json_at_any_depth(secret, form):
    for wrap, unwrap in WRAPPINGS:
        masked = unwrap(mask(wrap(form % secret)))
        assert "[redacted:" in masked and secret[:5] not in masked and secret[-5:] not in masked
        assert masked.endswith(form.rpartition("%s")[2]) and mask(masked) == masked
    assert secret[-5:] not in visible_lines(form % secret)


@pytest.mark.parametrize("text", INNOCENT)
def test_text_with_no_secret_stays_intact(text):
    assert [mask(wrap(text)) for wrap, _ in WRAPPINGS] == [wrap(text) for wrap, _ in WRAPPINGS]


@pytest.mark.parametrize(
    "form",
    [
        *(r"password=\u0027%s\u0027", r"password\u003d%s", r"password=%s\u2028a"),
        *(r"\u003cpassword\u003e%s\u003c/password\u003e", r"password=\\\"%s\\\"", "é password=%s"),
        *("password=\x1b[1m%s\x1b[0m", r"password:\t%s\r\n", r"db:\/\/a:%s@h"),
    ],
)
def test_escapes_are_read_and_kept(form):
    assert mask(form % CHOSEN) == form % "[redacted:password]"


def test_a_carriage_return_ends_a_line():
    assert mask("password: rivers\r") == "password: [redacted:password]\r"


def test_overlapping_spans_share_the_first_replacement():
    spans = [(5, 6, "C"), (1, 4, "A"), (2, 3, "B"), (3, 5, "D")]
    assert replace_spans("0123456", spans) == "0AC6"


def test_only_vendors_keys_are_certain():
    assert mask_known_keys(f"{KEY} PASSWORD=otter") == "[redacted:api-key] PASSWORD=otter"


PIECES = st.sampled_from(
    [
        *(RANDOM, CHOSEN, "password", "TOKEN", "api_key", "sk-", "Bearer "),
        *("://a:", "@b", "curl -u "),
        *("-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "value", "cookie", "\x1b[1m"),
        *("kind: Secret\ndata:\n a: ", *"=:\"'\\\n ,{}()<>/&é\b\u2028"),
    ]
)
TEXTS = st.lists(PIECES, max_size=10).map("".join)


@given(
    st.recursive(
        TEXTS | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner)
    )
)
def test_masking_never_breaks_json(value):
    for ascii_only in (True, False):
        text = json.dumps([value, json.dumps(value)], ensure_ascii=ascii_only)
        assert type(json.loads(json.loads(mask(text))[1])) is type(value)


@pytest.mark.parametrize("dialect", ["openai-chat", "openai-responses", "anthropic", "gemini"])
def test_streamed_code_is_exported_intact_wherever_its_pieces_end(dialect, tmp_path):
    for padding in range(12):
        code = " " * padding + "\nTOKEN=abc_${TOKEN_SUFFIX}\npassword = hash_password_v2"
        turns = loop(
            dialect, [[Text(code), Call("call_1", "get_weather", {"city": code})]], stream=True
        )
        reply = reopened(api.export(analyse(turns)), tmp_path).turns[0].reply
        assert (reply.text, reply.calls[0].arguments) == (code, {"city": code})


def test_account_data_leaves_an_export_and_the_rest_stays():
    paths = r"/home/zelda/app C:\Users\zelda\app /Users/zelda .claude/projects/-home-zelda-app/"
    kept = "https://site.test/home/about src/home/index.ts"
    call = Call("call_1", "get_weather", {"city": paths})
    results = {"call_1": Result("call_1", "get_weather", (Text(f"{kept}\n/home/zelda"),))}
    turns = loop("openai-responses", [[call]], stream=True, results=results)
    notes = {"thread": "t1", "workspaces": {"/home/zelda/app": {"origin": "git@a.test:zelda/app"}}}
    for turn in turns:
        turn.url = f"https://gateway.test/v1/{HEX}/zelda-gw/openai/responses?project=zelda"
        turn.headers = (("x-codex-turn-metadata", json.dumps(notes)), ("x-team", "zelda"))
        turn.request["client_metadata"] = {"x-codex-turn-metadata": json.dumps(notes)}
    turns[1].status, turns[1].stream = 429, False
    turns[1].reply = {
        "error": {
            "message": "Rate limit for organization `zelda-inc` (zelda@a.test), "
            "project 7771234567, "
            "on projects/zelda-prod/models/m. Retry in 20s"
        },
        "user_id": "zelda",
    }
    look_up = Exchange(
        method="GET",
        url="https://gateway.test/backend-api/accounts/zelda-77/profile",
        status=200,
        request=BodyPool().split(b""),
        received=b'{"people": [{"name": "Zelda", "number": 7771234567, "plus": true}]}',
    )
    session = api.Session.of([look_up, *exchanges(turns)])
    for name in ("trace", "har", "markdown", "curl", "otlp"):
        text = api.export(session, name)
        assert not [word for word in ("zelda", "7771234567", HEX) if word in text.lower()], name
    trace = api.export(session)
    assert kept in trace and "Retry in 20s" in trace and "t1" in trace


def exported(text):
    turns = loop("anthropic")[:1]
    turns[0].history[0]["content"] = text
    [exchange] = exchanges(turns)
    exchange.request = BodyPool().split(json.dumps(turns[0].request).encode())
    [entry] = json.loads(api.export(api.Session.of([exchange]), "har"))["log"]["entries"]
    return json.loads(entry["request"]["postData"]["text"])["messages"][0]["content"]


@pytest.mark.parametrize(
    "path",
    [
        *("\x1b[1;32m/home/%s/a", "--- a/home/%s/a", "**/Users/%s/a**", "file:///home/%s"),
        *("-I/home/%s/include", "/@fs/Users/%s/a"),
        *("/nfs/home/%s", "c:\\users\\%s\\a", "C--Users-%s-a", "\\\\wsl$\\Ubuntu\\home\\%s"),
    ],
)
@pytest.mark.parametrize("name", ["tom", "Élodie"])
def test_a_home_folders_name_goes_however_its_path_is_written(path, name):
    name = "tom" if "-%s-" in path else name
    assert exported(path % name) == path % "[redacted:user]"


def test_a_surname_and_a_domain_go_with_a_home_folders_name():
    assert exported("C:\\Users\\Jane Doe\\app") == "C:\\Users\\[redacted:user]\\app"
    assert exported("/home/CORP/jdoe/app") == "/home/[redacted:user]/app"


@pytest.mark.parametrize(
    "text",
    ['app.get("/home/feed")', "GET /Users/123", "C:\\Users\\\n", "./home/a", "n: 1767225600000"],
)
def test_what_resembles_account_data_stays(text):
    assert exported(text) == text


@pytest.mark.parametrize(
    ("fields", "reply"),
    [
        ({"metadata": {"tags": ["zelda@a.test"], "user_id": 7771234567}}, {}),
        (
            {
                "litellm_metadata": {"git": {"remotes": ["https://a.test/zelda/b"]}},
                "userId": "zelda",
            },
            {},
        ),
        ({}, {"choices": [{"error": {"message": "Ask zelda@a.test"}}]}),
        ({}, {"error": "Over your organization's (7771234567-ab) limit, for org-zeldainc"}),
        ({}, {"object": "error", "message": "User=zelda Team=zelda is over budget"}),
        ({}, {"error": {"message": "Off in project zelda-prod", "user": {"name": "Zelda"}}}),
        ({}, b'event: error\ndata: {"message": "for assumed-role/Dev/zelda"}\n\n'),
    ],
)
def test_account_data_leaves_fields_and_errors_of_any_shape(fields, reply):
    [turn] = loop("openai-chat")[:1]
    turn.request, turn.reply = turn.request | fields, reply or turn.reply
    turn.headers = (("x-goog-user-project", "100000000000"), ("x-model-alias", "gpt-5.5"))
    turn.request["seed"] = 100000000000
    trace = api.export(analyse([turn]))
    assert "zelda" not in trace.lower() and "7771234567" not in trace
    assert '"seed":100000000000' in trace and '"model":"gpt-5.5"' in trace


@pytest.mark.parametrize(
    "city", [{"DB_PASS": RANDOM}, ["--password", RANDOM], {"name": "API_TOKEN", "value": RANDOM}]
)
def test_a_secret_that_its_neighbour_names_is_masked_wherever_it_is_shown_alone(city, tmp_path):
    schema = {"properties": {"city": {"items": {"maxLength": 12}, "additionalProperties": False}}}
    tools = [Tool(name="t", description="T", schema=schema | {"type": "object"})]
    blank = json.loads(json.dumps(city).replace(RANDOM, "x"))
    first, second = (
        save(
            loop("anthropic", [[Call("call_1", "t", {"city": each})]], tools=tools), tmp_path / name
        )
        for name, each in (("a", city), ("b", blank))
    )
    shown = [inspector("check", first).stdout, inspector("diff", first, second).stdout]
    assert all("[redacted:" in text for text in shown)
    assert RANDOM[:9] not in "".join(shown) + repr(api.check(first))
