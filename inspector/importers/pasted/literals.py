"""A value as Python or Node prints it, or as someone has typed it. Nothing is ever run.

`ast.literal_eval` decodes the strings. It cannot read the rest of such text: objects, unquoted
keys, `[Object]`, or a value that is cut off.
"""

import ast
import re
import warnings
from typing import Final, NamedTuple

from inspector.importers.neutral import CLASS
from inspector.model.errors import MAX_NESTING
from inspector.model.jsontext import Json, Object, as_text, try_loads
from inspector.model.patterns import lazy_pattern

ELIDED = sentinel("ELIDED")
"""Stands for what the text leaves out."""
REST: Final = "…"
"""The key for the members of an object that the text leaves out."""
_UNSET = sentinel("_UNSET")
_TOKEN = lazy_pattern(
    r"""(?:\s+|(?://|\#)[^\n]{0,160}\n){0,40}+(?:
    (?P<string>[bu]?(?:"{3}(?s:.*?)"{3}|'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+")
        |`(?:[^`\\]++|\\.)*+`)
    |(?P<number>-?\d{1,40}(?:\.\d+)?(?:[eE][+-]?\d{1,2})?)
    |(?P<gap>(?:\.{3}|…)(?:\ \d+\ more\ \w+)?|<(?:[^<>\n]|<[^<>\n]{0,80}>){1,400}>
        |\[(?:Object|Array|Function|AsyncFunction|Circular|Getter|class)\b[^\]\n]{0,80}\])
    |(?P<name>[A-Za-z_$][\w$.]*)
    |(?P<mark>.|$))""",
    re.VERBOSE,
)
_NAMES = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_NAMES |= dict.fromkeys(("NaN", "nan", "Infinity", "inf"))
_UNSET_NAMES = lazy_pattern(r"undefined|NOT_GIVEN|<\w+\.(Omit|NotGiven) .*")
_ENUM = lazy_pattern(r"<[\w.]+: '([^']*)'>")
_CLOSERS = {"{": "}", "[": "]", "(": ")"}


class Literal(NamedTuple):
    value: Json
    end: int
    is_whole: bool
    """If not, each container that was still open has ELIDED as its last member."""


def _string(token: str) -> Json:
    if type(as_json := try_loads(token)) is str:
        return as_json
    if token[0] == "`":
        token = '"""' + token[1:-1].replace('"', '\\"').replace("\\`", "`") + '"""'
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(token)
    except SyntaxError, ValueError:
        return ELIDED
    return value.decode(errors="backslashreplace") if type(value) is bytes else value


class _Parser:
    """It looks one token ahead. Once broken, it reads no further."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._next = text, start
        self.is_broken = False
        self._kind = self._token = ""
        self._take()

    def _take(self) -> str:
        taken, self.end = self._token, self._next
        if found := _TOKEN.match(self._text, self._next):
            self._kind, self._next = found.lastgroup or "", found.end()
            self._token = found[self._kind]
        return taken

    def value(self, depth: int) -> Json:
        kind, token = self._kind, self._token
        if depth > MAX_NESTING or (kind == "mark" and token not in _CLOSERS):
            self.is_broken = True
            return ELIDED
        self._take()
        if kind == "mark":
            return self._container(token, depth + 1)
        if kind == "string":
            return self._joined(token)
        if kind == "number":
            return try_loads(token)
        if kind == "name" and self._token in ("(", "{"):
            return self._object(token.rpartition(".")[2], depth + 1)
        if enum := _ENUM.fullmatch(token):
            return enum[1]
        return _UNSET if _UNSET_NAMES.fullmatch(token) else _NAMES.get(token, ELIDED)

    def _joined(self, token: str) -> Json:
        """Both languages print a long string in pieces, and Node cuts a very long one."""
        pieces = [_string(token)]
        while self._kind == "string" or self._token == "+" or "more character" in self._token:
            kind, token = self._kind, self._take()
            pieces.append(_string(token) if kind == "string" else "")
        return ELIDED if ELIDED in pieces else "".join(pieces)

    def _container(self, opener: str, depth: int) -> Json:
        listed, named = self._members(_CLOSERS[opener], depth)
        if opener == "[" or (opener == "(" and not named):
            return listed
        return named | {REST: ELIDED} if listed else named

    def _object(self, name: str, depth: int) -> Json:
        """An SDK leaves out the fields that its object shows as None."""
        listed, named = self._members(_CLOSERS[self._take()], depth)
        fields = {key: value for key, value in named.items() if value is not None}
        if listed and name.endswith("Message"):
            fields["content"] = listed[0]
        return {CLASS: name, **fields} if fields else ELIDED

    def _members(self, closer: str, depth: int) -> tuple[list[Json], Object]:
        listed: list[Json] = []
        named: Object = {}
        while not self.is_broken and (self._kind, self._token) != ("mark", closer):
            name = self._token if self._kind in ("name", "number") else ""
            member = self.value(depth)
            if self._token in (":", "=") and not self.is_broken:
                self._take()
                key, member = name or as_text(member), self.value(depth)
                if key and member is not _UNSET:
                    named[key] = member
            elif member is not _UNSET:
                listed.append(member)
            if self._token == "," and not self.is_broken:
                self._take()
            elif self._token != closer and self._kind != "gap" and member is not ELIDED:
                self.is_broken = True
        if self.is_broken:
            return [*listed, ELIDED], named
        self._take()
        return listed, named


def literal_at(text: str, start: int) -> Literal:
    parser = _Parser(text, start)
    value = parser.value(0)
    return Literal(value, max(parser.end, start + 1), not parser.is_broken)
