"""Whether the value that a name is given is a secret, or code, prose or a stand-in."""

import re

from inspector.model.patterns import lazy_pattern
from inspector.privacy.secrets.labels import Label, words_in
from inspector.privacy.secrets.values import is_location, is_stand_in, is_template, looks_random

_NO_VALUE = lazy_pattern(
    r"""
    ^[ ,:;}\])]                                             # what follows a string's closing quote
    | ^/?\^ | \[\^?@?(a-z|A-Z|0-9) | \\[dws][+*{] | \(\?[:=!]       # a regular expression
    | ^0x[\da-fA-F]{1,8}$ | ^\#[\da-f]{6}$                  # a flag or a colour
    | ^(required|nullable)\|                                # a validation rule
    | ^[UIuif](int|nt|loat)?(8|16|32|64)\w*$                # a type
    | ^\W*$ | ^\\x
    """,
    re.VERBOSE,
)
_PLAIN_WORD = lazy_pattern(
    r"none|null|nil|true|false|undefined|str(ing)?|text|bytes|bool(ean)?|varchar|function|object"
    r"|number|required|optional|empty|unset|missing|invalid|incorrect|wrong|unknown|disabled"
    r"|enabled|value|expired|changed|updated|failed|passed|prompt|input|default|include|omit"
    r"|same-origin|inherit|options?|flags?|arguments?|write|read"
    r"|(new|current|old|confirm)?[_ -]?(pass(word|wd)?|secret|token|key)",
    re.IGNORECASE,
)
_IDENTIFIER = lazy_pattern(r"[&*@:$_]{0,2}[A-Za-z]++\d{0,3}(?:[_-]++[A-Za-z]*+\d{0,3})*+[!?:]?")
_DOTTED_NAME = lazy_pattern(r"[a-z_]+([./:][a-z_A-Z]+)+")
_EXPRESSION = lazy_pattern(
    r"[&*!@$:-]{0,2}[A-Za-z_][\w$]*+(?:(?:\.|::|->|\?\.)[A-Za-z_]\w*+)*+"
    r"(?:(?:\?\.)?[(\[<].*|(?<=\w)[!?:]?)|[(\[{<|>].*"
)
_NAME_WITH_ALGORITHM = lazy_pattern(
    r"(?:_?[A-Z]?[a-z]{2,}?)?_?"
    r"(?i:pbkdf2|argon2|sha\d{1,3}|md5|utf8|b(?:ase)?(?:32|58|64)|(?:ed|x)25519|oauth2|x509"
    r"|pkcs\d\d?|rsa\d{4}|aes\d{3}|[ehr]s256|secp256k1)(?:_?[A-Z]?[a-z]{2,}+)*+"
)
"""Such as `pbkdf2Hash`, whose digits are no sign of a password."""
_SURELY_CODE = lazy_pattern(r"^[\w.?:]*[(\[]|^[A-Za-z_]+(\.[A-Za-z_]+)+$|(Key|Token|Secret)$")
_ABOUT_SECRETS = lazy_pattern(r"pass|pwd|secret|token|key|cred|auth|hash", re.IGNORECASE)
_LONE_KEY = lazy_pattern(r"[\W_]*(primary_?)?keys?", re.IGNORECASE)
_RECORD_KEY = lazy_pattern(r"^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$|[:/].*[:/-]|^\w+-[a-z]{3,}-")
_SENTENCE = lazy_pattern(r"\b(the|an?|to|is|be|of|for|must|not|you)\b|[.:?]$", re.IGNORECASE)


def is_secret(value: str, name: str, label: Label) -> bool:
    """For a value that is known to be a literal."""
    if len(value) < 4 or _NO_VALUE.search(value) or _PLAIN_WORD.fullmatch(value):
        return False
    if is_template(value) or is_stand_in(value) or is_location(value):
        return False
    if label is Label.DOUBTFUL:
        if _LONE_KEY.fullmatch(name):
            return len(value) >= 20 and looks_random(value) and not _RECORD_KEY.search(value)
        return len(value) >= 12 and looks_random(value)
    if looks_random(value):
        return True
    if " " in value:
        return label is Label.PASSWORD and _is_passphrase(value)
    if _names_a_setting(value, name) or value[0] in "./":
        return False
    is_camel_case = value.isalpha() and not value.islower()
    is_figure = re.fullmatch(r"[\d.]{1,11}", value)
    return label is Label.PASSWORD or (len(value) >= 8 and not (is_camel_case or is_figure))


def _names_a_setting(value: str, name: str) -> bool:
    """As in `API_KEY = "x-api-key"` and `password_env: DB_PASSWORD`."""
    if not (_IDENTIFIER.fullmatch(value) or _DOTTED_NAME.fullmatch(value)):
        return False
    spoken = set(words_in(value))
    repeats_name = len(spoken - set(words_in(name))) < min(2, len(spoken))
    return (value.isupper() or repeats_name) and not re.search(r"\d\d", value)


def _is_passphrase(value: str) -> bool:
    """Several words, and no sentence about a password."""
    if _SENTENCE.search(value) or _ABOUT_SECRETS.search(value):
        return False
    return (value.islower() and value.count(" ") >= 2) or value[-1].isdigit()


def is_code(value: str, sign: str, following: str, *, is_setting: bool) -> bool:
    """Whether an unquoted value is a variable or a call.

    `sign` stands before it, and `following` is the next character. `is_setting`: it is a flag's,
    a query's or an environment variable's, where a bare word is no variable.
    """
    if not is_setting and _NAME_WITH_ALGORITHM.fullmatch(value):
        return True
    if len(value) >= 16 and looks_random(value) and not _SURELY_CODE.search(value):
        return False
    ends_line = following in ("", "\n", '"')
    if _IDENTIFIER.fullmatch(value):
        return not is_setting and _is_variable(value, sign, following, ends_line=ends_line)
    # `harbor.Mango2` is a password, and `config.password` an attribute.
    chosen = r"\w+\.\w*\d|[A-Z][a-z]+\.[A-Z][a-z]+" if is_setting else r"\w+\.\w*\d"
    is_chosen = re.fullmatch(chosen, value) and not _ABOUT_SECRETS.search(value)
    if is_chosen and (is_setting or ends_line):
        return False
    is_expression = _EXPRESSION.fullmatch(value) and re.search(r"[.:(\[{<>|]", value)
    return bool(is_expression and (not is_setting or re.match(r"[A-Za-z_]+[.(]|[(\[{<]", value)))


def _is_variable(value: str, sign: str, following: str, *, ends_line: bool) -> bool:
    """`hash_password_v2` is, and `hunter2` is not."""
    has_digit = re.search(r"\d", value)
    if value.endswith(("Key", "Token", "Secret")):
        return True
    if following and following in ",);." and not re.search(r"\d\d", value):
        return True
    if "-" in value or re.search(r"\d\d!?$|\d!$", value):
        return not has_digit and _ABOUT_SECRETS.search(value) is not None
    if "_" in value or re.search("[a-z][A-Z]", value) or not value[0].isalpha():
        return "_" in value or not has_digit
    # One plain word is a secret only at the end of a line of settings.
    is_long = len(value) >= (6 if sign.strip() == ":" else 11)
    is_chosen = ends_line and is_long and value.islower() and not _ABOUT_SECRETS.match(value)
    return not (has_digit or is_chosen)
