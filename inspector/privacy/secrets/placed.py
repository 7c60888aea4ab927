"""Secrets that are known by where they stand: in a URL, a command, a header or a key file."""

import re
from collections.abc import Iterator

from inspector.model.patterns import lazy_pattern
from inspector.privacy.secrets.values import is_stand_in, is_template, looks_random
from inspector.privacy.signs import Signs

_WORD = r"""[^\s"'`\\]+"""
_ARGUMENT = r"""(?:"+|')?((?<=')[^'"\n]+|(?<=")[^"\n]+|[^\s"'`\\;|)]+)"""
_COMMAND = r"(?:[^\n|;&]|\\\n+){0,300}?\s"
_LITERAL = r"""(?:"+|')([^"'\n]{3,200})(?:"+|')"""
_USER = r"""(?:(?:"+|')[^"'\n]{0,80}(?:"+|')(?:\.\w+\(\))?|\$?[\w.]+)"""
_KEY_ARGUMENT = r"""(?:"+|')([\w-]{20,200})(?:"+|') ?[,)]"""
_TAKE_A_KEY = ("client", "generativeai", "stripe", "github", "resend", "sendgrid", "mailgun")
"""How the names of SDK constructors end, whose key is given by position."""
_BETWEEN_LINES = (
    r"""(?:[\s"'`+,>#*-]|\\(?=\n)|(?<=\n)\s*\d+\s*[|:?\t ]|[\w-]+: [^\n"]{1,80}\n){0,400}+"""
)
_BASE64_LINE = r"[A-Za-z\d+/]{16,}+={0,3}"
_COMMON_PASSWORDS = lazy_pattern(r"pass(wd|word)?|pwd?|secret|token|x-oauth-basic|[A-Z_]+|\d{1,5}")


def _is_password(value: str) -> bool:
    return not _COMMON_PASSWORDS.fullmatch(value) and not value.startswith(("-", " ", ","))


def _is_random(value: str) -> bool:
    return len(value) >= 12 and looks_random(value)


def _is_token(value: str) -> bool:
    return _is_random(value) or (len(value) >= 8 and re.search(r"\d.*\d|=$", value) is not None)


# Each place has a sign, which is a text that must be present and is quick to rule out, and a shape,
# whose group is the secret. Both are for the text in small letters.
_PASSWORD_PLACES = (
    (
        "://",
        r"""://+[^\s/:"'\\]{0,128}:(?!\d+[/,])([^\s"'\\]{1,256}?)"""
        r"""@(?=[\w\[$<{/])(?![^\s/"'?,]{0,256}@)""",
    ),
    ("@tcp(", r"""[\w.-]:([^\s"':]{3,128})@tcp\("""),
    ("jdbc:oracle", r"""jdbc:oracle:\w+:\w+/+([^\s"'@]{3,128})@"""),
    ("sqlplus", rf"""sqlplus{_COMMAND}\w+/+([^\s"'@]{{3,128}})@"""),
    ("curl", rf"""curl\b{_COMMAND}(?:-u|--(?:proxy-)?user)[ =]*["']*[^\s:"']*:({_WORD})"""),
    ("http", rf"""(?<![^\s"])https? (?:{_COMMAND})?(?:-a|--auth)[ =]+["']*[^\s:"']*:({_WORD})"""),
    ("mysql", rf"mysql(?:dump|admin)?\b{_COMMAND}-p{_ARGUMENT}"),
    ("mariadb", rf"mariadb\b{_COMMAND}-p{_ARGUMENT}"),
    ("sshpass", rf"sshpass +-p *{_ARGUMENT}"),
    ("login", rf"(?:docker|podman|az|oc|helm registry|cf) login\b{_COMMAND}-p +{_ARGUMENT}"),
    ("mongo", rf"mongo(?:sh|dump|restore|export|import)? (?:{_COMMAND})?-p +{_ARGUMENT}"),
    ("mosquitto", rf"mosquitto_\w+\b{_COMMAND}-p +{_ARGUMENT}"),
    ("sqlcmd", rf"sqlcmd\b{_COMMAND}-p *{_ARGUMENT}"),
    ("redis-cli", rf"redis-cli\b{_COMMAND}-a +{_ARGUMENT}"),
    ("ldap", rf"ldap(?:search|add|modify|whoami)\b{_COMMAND}-w +{_ARGUMENT}"),
    ("htpasswd", rf"htpasswd +-\w*b\w* +(?:[^\s\"]*[./][^\s\"]* +)?[\w.@-]+ +{_ARGUMENT}"),
    ("htpasswd", rf"htpasswd +-[a-mo-z]*b[a-mo-z]* +\w+ +[\w.@-]+ +{_ARGUMENT}"),
    (", password = ", rf"\w, password = {_USER}, {_LITERAL}"),
    ("smbclient", rf"""smbclient\b{_COMMAND}-u +["']*[^\s%"]+%({_WORD})"""),
    (
        "echo",
        rf"echo +(?:-n +)?{_ARGUMENT}[\"']* *\|"
        r"[^\n\"]{0,120}?(?:-stdin|--with-token|sudo -s)",
    ),
    ("chpasswd", rf"""echo +["']*\w+:({_WORD})["']* *\| *(?:sudo )?chpasswd"""),
    ("identified", rf"(?:user|grant)\b[^\n]{{1,200}}? identified (?:with \w+ )?by +{_LITERAL}"),
    ("securestring", rf"convertto-securestring +(?:-string +)?{_LITERAL}"),
    ("auth", rf"auth\w{{0,12}} ?=? ?\( ?{_USER}, ?{_LITERAL} ?\)"),
    ("credential", rf"credential[\w:.]{{0,12}}\( ?{_USER}, ?{_LITERAL}(?: ?\)|\.)"),
    ("simple_bind", rf"simple_bind(?:_s)?\( ?{_USER}, ?{_LITERAL}"),
    ("login(", rf"login\( ?{_USER}, ?{_LITERAL} ?\)"),
    ("connect", rf"(?:getconnection|sqli?_connect)\(\s*{_USER},\s*{_USER},\s*{_LITERAL}"),
    ("new ", rf"new (?:pdo|mysqli|sequelize)\(\s*{_USER},\s*{_USER},\s*{_LITERAL}"),
    (":5432:", rf"[\w*]:5432:[\w*-]+:[\w.-]+:({_WORD})"),
    ("machine ", rf"machine +\S+\s+(?:login +\S+\s+)?password +({_WORD})"),
    (":$", r"\w:(\$(?:apr1|[156y]|2[aby])\$[\w./$=,+]{16,})"),
)
_TOKEN_PLACES = (
    ("bearer", r"""bearer(?: ["']+ ?[+.] ?["']+| +|%20|\+)([\w.~+/|:-]{8,}=*)"""),
    (
        "authorization",
        r"""authorization["'\]]*\s*(?::|=>?|,) *["'`]*[a-z][\w-]{1,15} +(?:\w+=["']*)?"""
        r"([\w.~+/|:-]{8,}=*)",
    ),
)
_RANDOM_TOKEN_PLACES = (
    ("basic ", r"basic +([a-z\d+/]{12,}=*)"),
    ("://", r"://+([\w.%~-]{16,})(?::[\w-]{0,13})?@[\w\[]"),
    ("curl", rf"""curl\b{_COMMAND}(?:-u|--user)[ =]*["']*([\w.-]+):"""),
    ("hooks.slack", r"hooks\.slack\.com/+\w+/+([\w/]{20,})"),
    (" -k ", rf" -k +{_ARGUMENT}"),
    ("zip ", rf"zip (?:{_COMMAND})?-p +{_ARGUMENT}"),
    ("vault login", rf"vault login +{_ARGUMENT}"),
    ("%3d", r"(?:token|key|secret|password)%3d([\w.~-]+)"),
    *((name, rf"{name}\((?:{_USER}, ?)?{_KEY_ARGUMENT}") for name in _TAKE_A_KEY),
    ("hc-ping", r"hc-ping\.com/+([\w-]{20,})"),
    ("ifttt", r"/with/+key/+([\w-]{16,})"),
    ("infura", r"infura\.io/+(?:ws/+)?v3/+(\w{20,})"),
    ("alchemy", r"alchemy(?:api)?\.\w+/+v2/+([\w-]{20,})"),
    ("pagerduty", r"pagerduty\.com/+integration/+(\w{20,})"),
    ("sig=", r"[?&;]sig=([\w%+/=-]{16,})"),
    ("signature=", r"signature=([\w%+/=-]{16,})"),
    ("code=", r"[?&]code=([\w%+/=.-]{24,})"),
    ("appid=", r"[?&]appid=(\w{24,})"),
    ("sess", r"sess(?:ion)?_?(?:id)?=([\w%+/=.:-]{16,})"),
    ("sid=", r"sid=([\w%+/=.:-]{16,})"),
)
_PLACES = (
    *(("password", _is_password, sign, shape) for sign, shape in _PASSWORD_PLACES),
    *(("token", _is_token, sign, shape) for sign, shape in _TOKEN_PLACES),
    *(("token", _is_random, sign, shape) for sign, shape in _RANDOM_TOKEN_PLACES),
)
_COLLECTIONS = (
    (
        "cookie",
        lazy_pattern(r"""cookie["']* *[:= ] *["']*([^\n"']{16,4000})"""),
        lazy_pattern(r"=([^\s;\\]{12,})"),
    ),
    (
        "hook",
        lazy_pattern(
            r"""://(?=[^\s"'?]{0,200}hook)(?![\w.]*github)[^\s"'/]+(/[^\s"'?]{20,1000})"""
        ),
        lazy_pattern(r"(?<=[/@])([\w-]{20,})(?![\w-]*\.\w)"),
    ),
    (
        "kind: secret",
        lazy_pattern(
            r"kind: secret\n[^\"]{0,600}?\b(?:string)?data:((?:\n+[+-]? +[\w.-]+: [^\n]{1,8000})+)"
        ),
        lazy_pattern(r""": ["']*([^\s"'\\]+)"""),
    ),
    (
        '"kty"',
        lazy_pattern(r'"kty"+ ?:([^{}]{16,8000})'),
        lazy_pattern(r'"(?:k|d|p|q|dp|dq|qi)"+ ?: ?"+([\w-]{16,})'),
    ),
)
"""Where every random value is a secret: its sign, the stretch of text, and each value in that."""
_KEY_FILE = lazy_pattern(
    r"-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"|---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----"
    r"|-----BEGIN OpenVPN Static key V1-----|Private-Lines: \d+"
)
_KEY_FILE_END = lazy_pattern(r"-----END [A-Z\d ]{0,20}PRIVATE KEY")
_LAST_LINES_REVERSED = lazy_pattern(r"\s+(={0,2}[A-Za-z\d+/]++(?:\s+[A-Za-z\d+/]{60,}+)+)")
_FIRST_KEY_LINE = lazy_pattern(rf"{_BETWEEN_LINES}({_BASE64_LINE})")
_SHORT_LAST_LINE = r"""[\s"'+,]{1,20}(=?[A-Za-z\d+/]{1,15}={0,3})(?=[\s"'+,]{0,40}(?:-|=\w))"""
_NEXT_KEY_LINE = lazy_pattern(f"{_BETWEEN_LINES}({_BASE64_LINE})|{_SHORT_LAST_LINE}")
_ENCODED_KEY_FILE = lazy_pattern(
    r"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)[A-Za-z\d+/]{20,}=*"
)
"""`-----BEGIN PRIVATE` and its kin in base64, as Kubernetes and CI settings hold them."""
_KEY_FILE_SIGNS = ("-----begin", "---- begin", "private-lines")
_END_SIGN, _ENCODED_SIGN = "-----end", "ls0tls1"
_SIGNS = Signs(
    (
        *(sign for _, _, sign, _ in _PLACES),
        *(sign for sign, _, _ in _COLLECTIONS),
        *(*_KEY_FILE_SIGNS, _END_SIGN, _ENCODED_SIGN),
    )
)


def holds_key_file(base64: str) -> bool:
    """With its certificates, an encoded key may be as long as an image."""
    return _ENCODED_KEY_FILE.search(base64) is not None


def placed_secrets(text: str, lower: str) -> Iterator[tuple[int, int, str]]:
    if not (signs := _SIGNS.present(lower)):
        return
    for kind, fits, sign, shape in _PLACES:
        if sign in signs:
            for found in re.finditer(shape, lower, re.ASCII):
                value = text[found.start(1) : found.end(1)]
                if fits(value) and not (is_template(value) or is_stand_in(value)):
                    yield *found.span(1), kind
    for sign, stretch, member in _COLLECTIONS:
        if sign in signs:
            for found in stretch.finditer(lower):
                values = member.finditer(text, *found.span(1))
                yield from ((*value.span(1), "token") for value in values if _is_random(value[1]))
    if signs.intersection(_KEY_FILE_SIGNS):
        for opening in _KEY_FILE.finditer(text):
            yield from _key_lines(text, opening.end())
    if _END_SIGN in signs:
        for closing in _KEY_FILE_END.finditer(text):
            yield from _last_key_lines(text, closing.start())
    if _ENCODED_SIGN in signs:
        yield from ((*found.span(), "private-key") for found in _ENCODED_KEY_FILE.finditer(text))


def _key_lines(text: str, position: int) -> Iterator[tuple[int, int, str]]:
    """The base64 after a key file's first line. A mere mention of that line has none."""
    line = _FIRST_KEY_LINE.match(text, position)
    if not (line and looks_random(line[1])):
        return
    start, end = line.span(1)
    while line := _NEXT_KEY_LINE.match(text, end):
        line_start, line_end = line.span(line.lastindex or 1)
        # Quotes between the lines are the code's or the JSON's own, and must stay.
        if not text[end:line_start].isspace():
            yield start, end, "private-key"
            start = line_start
        end = line_end
    yield start, end, "private-key"


def _last_key_lines(text: str, position: int) -> Iterator[tuple[int, int, str]]:
    """Of a key file whose start is cut off, as `tail` shows it."""
    if found := _LAST_LINES_REVERSED.match(text[max(0, position - 8000) : position][::-1]):
        yield position - found.end(1), position - found.start(1), "private-key"
