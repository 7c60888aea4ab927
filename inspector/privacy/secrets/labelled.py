"""Secrets that are known by the name that they are given, in settings, code, commands and URLs.

A name alone proves little, since code that handles secrets is full of such names. So the value
must be a literal, and the less sure the name is, the more it must look like a secret. Each pattern
here starts where a name ends. An escaped quote reads as several, hence `"+`.
"""

import re
import string
from collections.abc import Iterator

from inspector.model.patterns import lazy_pattern
from inspector.privacy.secrets.labels import Label, label_of
from inspector.privacy.secrets.literals import is_code, is_secret
from inspector.privacy.secrets.nearby import nearby_secret
from inspector.privacy.secrets.values import looks_random
from inspector.privacy.signs import Signs

type _Span = tuple[int, int] | None

_SIGNS = Signs(
    (
        *("key", "token", "secret", "pass", "pw", "psk", "pat", "pepper", "auth", "cred", "salt"),
        *("jwt", "hmac", "login", "fernet", "cipher", "otp", "mnemonic"),
    )
)
_REST_OF_NAME = lazy_pattern(r'(?!pat[a-z])[\w-]++(?!": ?(?:[\d.]+|null|true|false)[,}])')
"""From a sign on. A JSON member with no text, such as a count of tokens, holds no secret."""
_NAME_LETTERS = string.ascii_letters + string.digits + "_.-"
_ASSIGNED = lazy_pattern(
    r"""
    (?P<closed>["'`]*) (?:\[\d*\]|[\])])? [ ]*+                  # settings["name"], name[]
    (?: :[ ]*&?[\w.'\[\]<>|? ]{2,30}?(?=[ ]=[ ]|=["'][^"'\s,}])   # name: str
      | (?:As[ ]S|s)tring(?=[ ]=) | \{[ ]get;[ ]\w+;[ ]\} )?     # as VB, Go and C# declare it
    (?P<sign> [ ]* (?: (?:[:?]|\|\||\?\?)?=(?![=~])>? | ===? | :(?![:?+])-?
                     | <- | \|\| | \?\? | (?<=[)\]][ ])or\b ) [ ]* )  # or a fallback
    (?: !!str[ ] )?                                              # a YAML tag
    (?: [>|]-?[ ]*\n\s* | \(?\n\s*(?=["']) | \[(?=["']) )?       # on the next line, or in a list
    (?: (?: (?:new[ ])?[\w:.\[\]]{0,30}?(?i:str|string|bytes?|from|secret|some|new|of)\( )?
        (?:[bru@]|r\#+)? (?=["'`]) )?                            # SecretStr("…"), b"…"
    """,
    re.VERBOSE,
)
_PAIRED = lazy_pattern(
    r"""
    ["']* (?: [\s,+{-] | :[ ]?\{                                 # name: X, then value: Y
            | ["']*(?:[Tt]ype|sensitive|description|permissions|enabled)["']*[ ]*[:= ][ ]*
              (?:"+[^"\n]{1,80}"+|\w+) ){1,60}+
    ["']* (?: (?<=--)(?:value|body|secret-string)[ =]
            | (?:[Vv]alue|ParameterValue|default)["']*[ ]*[:=][ ]* )
    | </(?:name|key)>\s*<(?:value|string)>                       # XML settings, property lists
    | "+\n{2,8}(?=\S+\n+--)                                      # a multipart form
    """,
    re.VERBOSE,
)
_PASSED = lazy_pattern(
    r"""
    (?: [\]"']+[ ]*,[ ]*(?:default[ ]?=[ ]?)?                    # getenv("NAME", "…")
      | ["']+\)(?:[ ]?\{[ ]?|\.(?:fill|type|send_?[kK]eys)\()    # fetch("NAME") { "…" }
      | \([ ]*                                                   # setName("…")
    ) (?=["'`])
    """,
    re.VERBOSE,
)
_TAGGED = lazy_pattern(r'"*(?: [^<>\n]{0,80})?> *(?:<!\[CDATA\[)?([^<>\s"\]]{3,400})[\]> ]*</')
_SPACED = lazy_pattern(
    r"""["']*(?: +(?:is|was|to|now|set to|is now):?)?(?:[ \t]+\|)?[ \t]+"""
    r"(?:(?:\\\n|\n{4,})\s*)?"  # A command may go on in the next line.
)

_SETTER = lazy_pattern(r"(^|\.)(set|with)\w+$|\.(?!get|read|find|fetch|load|ask|check)\w+$", re.I)
_FIRST_ARGUMENT = lazy_pattern(r"""\(\s*(?:\w+, *)?["'][^,()]*$""")
_LISTED = lazy_pattern(r"""["']+[a-z_]+["']+, *["']""")
"""One more name in a list of names."""
_SETTING_WORDS = ("ENV ", "set ", "setx ", "define ")
_NAME_OR_FINGERPRINT = lazy_pattern(r"-.*|[A-Z_]+|[\dA-F]{16}|[\dA-F]{40}")

_QUOTED = lazy_pattern(r""""++([^"\n]{1,4000})"|'++([^'"\n]{1,4000})'|`([^`"\n]{1,4000})`""")
_ODBC_BRACES = lazy_pattern(
    r"(?<==)\{(?=[^}]{0,80}[!#%^&*@;](?![rs]\}))"
    r"""([^\s"'{}$()]{4,80})\}(?:;|$|")"""
)
_WORDS = lazy_pattern(r'[a-z]{3,}(?:(?: [a-z]{3,}){3,7}|(?: [a-z]{3,}){0,7} [a-z]*\d+)(?=$|[\n"])')
_BARE = lazy_pattern(r"""[^\s"'`\\]{1,200}""")
"""Enough of a value to judge it by."""
_REST = lazy_pattern(r"[\w+/=.~%-]*", re.ASCII)
_BARE_END = lazy_pattern(r"&(?=&|[\w.-]+=)|;(?=$|[A-Za-z][\w ]*(=|$))|,(?=[\w.-]+=)|</|\)[\]:]|>$")
"""Where the next field of a query, a connection string or some markup begins."""


def labelled_secrets(text: str, lower: str) -> Iterator[tuple[int, int, str]]:
    position = 0
    for start in _SIGNS.starts(lower):
        if start < position or not (sign := _REST_OF_NAME.match(lower, start)):
            continue
        around = text[max(0, start - 90) : start]
        before = around.rstrip(_NAME_LETTERS)
        name = around[len(before) :] + text[start : min(sign.end(), start + 60)]
        label = label_of(name)
        if label and (span := _Named(text, name, before, label).value(sign.end())):
            yield *span, "password" if label is Label.PASSWORD else "secret"
        elif span := nearby_secret(text, name, sign.end()):
            yield *span, "secret"
        position = span[1] if span else sign.end()


class _Named:
    """A name in a text, and what stands just before it."""

    def __init__(self, text: str, name: str, before: str, label: Label) -> None:
        self._text, self._name, self._before, self._label = text, name, before, label

    def value(self, end: int) -> _Span:
        """Where the secret stands, if the name that ends here is given one."""
        text, name = self._text, self._name
        if paired := _PAIRED.match(text, end):
            return self._literal(paired.end(), "", is_setting=True)
        if assigned := _ASSIGNED.match(text, end):
            sign = assigned["sign"]
            if assigned["closed"].startswith('"') and ":" in sign:
                # In JSON, anything but a string is structure.
                return self._quoted(assigned.end(), self._label)
            is_setting = name.isupper() or name[0] == "-" or self._before.endswith(("?", "&", ";"))
            is_setting = is_setting and sign in ("=", ":-")
            return self._literal(assigned.end(), sign, is_setting=is_setting)
        if passed := _PASSED.match(text, end):
            if text[end] == "(":
                is_given = _SETTER.search(name) is not None
            else:
                is_first = _FIRST_ARGUMENT.search(self._before[-30:]) is not None
                is_given = name[0] == "-" or (is_first and not _LISTED.match(text, passed.end()))
            return self._quoted(passed.end(), self._label if is_given else Label.DOUBTFUL)
        if tagged := _TAGGED.match(text, end):
            return tagged.span(1) if is_secret(tagged[1], name, self._label) else None
        spaced = _SPACED.match(text, end)
        return self._spaced(spaced.end()) if spaced else None

    def _quoted(self, position: int, label: Label) -> _Span:
        if not (found := _QUOTED.match(self._text, position)):
            return None
        group = found.lastindex or 1
        return found.span(group) if is_secret(found[group], self._name, label) else None

    def _literal(self, position: int, sign: str, *, is_setting: bool) -> _Span:
        text, name, label = self._text, self._name, self._label
        if text.startswith(('"', "'", "`"), position):
            return self._quoted(position, label)
        if braced := _ODBC_BRACES.match(text, position):
            return braced.span(1)
        starts_line = not self._before.rpartition("\n")[2].strip(" +<>-") or self._before[-1] == '"'
        words = _WORDS.match(text, position) if sign and starts_line else None
        if words and is_secret(words[0], name, label):
            return words.span()
        bare = _BARE.match(text, position)
        value = _BARE_END.split(bare[0], maxsplit=1)[0].rstrip(",.)]}") if bare else ""
        end = position + len(value)
        if not is_secret(value, name, label):
            return None
        is_variable = is_code(value, sign, text[end : end + 1], is_setting=is_setting)
        rest = _REST.match(text, end) if bare and len(value) == len(bare[0]) else None
        return None if is_variable else (position, rest.end() if rest else end)

    def _spaced(self, position: int) -> _Span:
        """Only a space parts a name from its value in commands and some settings, and in prose."""
        name = self._name
        is_setting = name[0] == "-" or self._before.endswith(_SETTING_WORDS)
        span = self._literal(position, "", is_setting=is_setting)
        if span is None or _NAME_OR_FINGERPRINT.fullmatch(value := self._text[slice(*span)]):
            return None
        if is_setting or (len(value) >= 16 and looks_random(value)):
            return span
        is_sql = name.isupper() and self._text[position] in "\"'"
        is_odd = len(value) >= 7 and re.search(r"\d", value) and re.search("[A-Za-z]", value)
        is_noun = self._label is Label.PASSWORD and name.lower() != "pass"
        return span if is_noun and (is_odd or is_sql) else None
