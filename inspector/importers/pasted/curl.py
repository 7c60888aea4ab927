"""A curl command, as docs, browsers and our own export write it. It is only read."""

import re
from base64 import b64encode
from collections.abc import Iterator
from typing import NamedTuple

from inspector.importers.base import body_of
from inspector.model.exchange import Headers
from inspector.model.patterns import lazy_pattern

# `shlex` knows neither $'...' nor where a command ends, and takes minutes for a large body.
_PIECE = r"""'[^']*+'|\$'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|\\[^\n]|[^\s'"\\|;<>`$]++|\$"""
_PIECES = lazy_pattern(_PIECE, re.DOTALL)
_WORD = lazy_pattern(
    rf"(?:[ \t]+|[\\`][ \t]*\n|\n(?=[ \t]*-[-A-Za-z]))*+((?:{_PIECE})++)", re.DOTALL
)
_HERE_DOCUMENT = lazy_pattern(r"""[ \t]*<<-?\s*['"]?(\w+)['"]?[^\n]*\n""")
_WINDOWS_COMMAND = lazy_pattern(r'[^\n]{0,40}\^"(?:\^.|[^\n^]++)*+', re.DOTALL)
_VARIABLE = lazy_pattern(r"\$\{\w+(?::-([^}]*)|[^}]*)\}|\$\w+")
_ESCAPE = lazy_pattern(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt'\"\\])")
_DATA_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--json")
_HEADER_OPTIONS = {"-b": "Cookie", "--cookie": "Cookie", "--oauth2-bearer": "Authorization"}
_POWERSHELL_QUOTE = lazy_pattern(r'(?<!\\)(\\++)"')
_URL = lazy_pattern(r"https?://|[\w.-]+(:\d+)?/|/\w")
_UNKNOWN_ORIGIN = "https://unknown.invalid"
"""For a variable. With no host at all, a request would be judged as one to the vendor."""


class Command(NamedTuple):
    url: str
    headers: Headers
    body: str
    body_at: int
    """Where the body's word begins. 0 if there is none."""
    end: int


def _unquoted(piece: str) -> str:
    if piece.startswith("$'"):
        return _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), piece[2:-1])
    if piece.startswith('"'):
        return re.sub(r'\\([\\"$`])|\\\n', r"\1", piece[1:-1])
    return piece[1:-1] if piece.startswith("'") else piece.removeprefix("\\")


def _halved(slashes: re.Match[str]) -> str:
    return slashes[1][: len(slashes[1]) // 2] + '"'


def _words(text: str, position: int) -> Iterator[tuple[str, int, int]]:
    while found := _WORD.match(text, position):
        position = found.end()
        yield "".join(map(_unquoted, _PIECES.findall(found[1]))), found.start(1), position


def command_at(text: str, start: int) -> Command:
    if windows := _WINDOWS_COMMAND.match(text, start):
        # In cmd, a caret escapes any character, a line break too.
        plain = re.sub(r"\^(?:\n\n?|(.))", r"\1", windows[0])
        return _read(plain, 0)._replace(body_at=0, end=windows.end())
    return _read(text, start)


def _read(text: str, start: int) -> Command:
    url, headers, body, body_at, end, option = "", [], "", 0, start + 1, ""
    for word, at, stop in _words(text, start):
        if found := re.match(r"(--[\w-]+)=|(-[dHub])(?=.)", word):
            option, word = found[1] or found[2], word[found.end() :]
        if option in ("-H", "--header"):
            name, _, value = word.partition(":")
            headers += [(name.strip(), value.strip())] if value else []
        elif option in ("-u", "--user"):
            headers.append(("Authorization", "Basic " + b64encode(body_of(word)).decode()))
        elif option in _HEADER_OPTIONS:
            headers.append((_HEADER_OPTIONS[option], word))
        elif option in _DATA_OPTIONS:
            # Windows PowerShell needs the quotes escaped, even inside single ones.
            is_escaped = re.match(r'\{\s*\\"', word)
            body, body_at = _POWERSHELL_QUOTE.sub(_halved, word) if is_escaped else word, at
        elif not url and _URL.match(expanded := _VARIABLE.sub(r"\1", word[:2000])):
            origin = _UNKNOWN_ORIGIN if expanded.startswith("/") else "http://"
            url = expanded if re.match("https?:", expanded) else origin + expanded
        option, end = word, stop
    if here := _HERE_DOCUMENT.match(text, end):
        closing = re.compile(rf"^\s*{here[1]}\b|\Z", re.MULTILINE).search(text, here.end())
        end = closing.start() if closing else len(text)
        body, body_at = text[here.end() : end], here.end()
    return Command(url, tuple(headers), body, body_at, end)
