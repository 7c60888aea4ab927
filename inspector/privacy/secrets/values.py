"""What a value looks like: a machine's random string, a person's word, or a stand-in for either."""

import re

from inspector.model.patterns import lazy_pattern

_PIECE = lazy_pattern(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_UNSPEAKABLE = lazy_pattern(r"^[^aeiouy]*$|[^aeiouy]{5}|^[a-f]*$|q[^ul]|[jqxz][^aeiouypt]", re.I)
_HEXADECIMAL = lazy_pattern(r"[\da-fA-F]{16,}|[\da-fA-F]{8}(-[\da-fA-F]{4}){4}[\da-fA-F]{8}")
_SNAKE_CASE = lazy_pattern(r"([a-z]{2,12}\d{0,4}_){2,}[a-z]{2,12}\d{0,4}")
_TIMESTAMP = lazy_pattern(r"\d{4}-?\d\d-?\d\dT[\d:.+Z-]+")
_ALPHANUMERIC = lazy_pattern(r"[A-Za-z\d]")
_STAND_IN = lazy_pattern(
    r"(?<![a-z])(?:your|insert|enter|replace|paste|placeholder|example|redacted|dummy|todo|tbd"
    r"|here|hidden|masked|omitted|unused|change[_ -]?(?:me|this)|not[_ -]?(?:set|needed|required))"
    r"(?![a-z])|^your|xxxx|\*\*\*|\.\.\.|\?\?\?|0{12}|_{4}",
    re.IGNORECASE,
)
_TEMPLATE = lazy_pattern(
    r"\$[{($]|\{\{|\{[\w.\[\]'()!:-]*\}|#\{|<%|%[sdrvq]$|%\(|^\{|^<[\w -]*>?$|^\[[\w -]*\]$"
    r"|^\$(?:[A-Z_\d]+|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|[a-z]+[.:-].*)$|^%\w+%$|^@\w+@$|^__\w+__$"
    r"|^(?:op|vault|file|env|arn|ssm|secretsmanager|os\.environ)[:/]|^(?:ENC|env)[\[(]|^![A-Z]?[a-z]+$"
)
_LOCATION = lazy_pattern(
    r"\w+://|[~.]{0,2}/+[a-z.][a-z\d_.-]*(/|$)|[A-Z]:[\\/]|.*\.[a-z]{2,4}$"
    r"|[a-z\d_-]++(/++[a-z][a-z\d_-]*+){2,}$"
)


def looks_random(value: str) -> bool:
    """Little of it could be read aloud as words."""
    letters = len(_ALPHANUMERIC.findall(value))
    if letters < 8 or " " in value or not re.search("[A-Za-z]", value) or len(set(value)) < 6:
        return False
    if _HEXADECIMAL.fullmatch(value):
        return True
    if _SNAKE_CASE.fullmatch(value) or _TIMESTAMP.fullmatch(value):
        return False
    pieces = _PIECE.findall(value)
    if len(pieces) == 1 and len(pieces[0]) >= 20:
        return value.islower() and _UNSPEAKABLE.search(pieces[0]) is not None
    spoken = sum(len(each) for each in pieces if len(each) > 3 and not _UNSPEAKABLE.search(each))
    # A name has few turns between digits, capitals and small letters, even if its words are short.
    turns = len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z](?![a-z]{2})|[A-Z]{2}[a-z]", value))
    if turns >= max(5, letters // 5):
        return True
    most_spoken = 0.55 if re.search(r"\d", value) else 0.3
    return spoken < most_spoken * letters and turns >= max(2, min(4, letters // 8))


def is_template(value: str) -> bool:
    """It refers to a secret that is kept elsewhere."""
    return _TEMPLATE.search(value) is not None and not (len(value) >= 48 and _is_key(value))


def is_location(value: str) -> bool:
    """A URL, a path or a file's name."""
    return _LOCATION.match(value) is not None


def is_stand_in(value: str) -> bool:
    """It shows where a secret would go."""
    return _STAND_IN.search(value) is not None and not (len(value) >= 20 and _is_key(value))


def _is_key(value: str) -> bool:
    return looks_random(value) and not re.search(r"(.)\1{4}|\.\.\.|\$\{\w+\}", value)
