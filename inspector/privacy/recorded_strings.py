"""Redacts a request as a recording was, where other rules or `--redact` patterns redacted that."""

import re
from collections.abc import Iterable

from inspector.model.body import BodyRewriter
from inspector.model.exchange import Exchange
from inspector.model.jsontext import encode, try_loads
from inspector.privacy.secrets import PLACEHOLDER

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_LEAST_CONTEXT = 8
"""Characters. A string that is little but a placeholder could stand for any other."""
_ONE_WORD = re.compile(r"\S+")
_REMOVED = {"private-key": re.compile(r".+", re.DOTALL), "user": re.compile(r"[^/\\]+")}
"""What a placeholder can stand for, where that is not one word."""


class RecordedStrings:
    """Every string in a recording's requests."""

    def __init__(self, exchanges: Iterable[Exchange]) -> None:
        self._strings: set[str] = set()
        pieces = BodyRewriter(self._learn)
        for exchange in exchanges:
            pieces.body(exchange.request)
        self._redacted = {
            text: parts
            for text in sorted(text for text in self._strings if "[redacted:" in text)
            if sum(map(len, (parts := PLACEHOLDER.split(text))[::2])) >= _LEAST_CONTEXT
        }

    def _learn(self, piece: bytes) -> bytes:
        self._strings.update(_strings_in(piece))
        return piece

    def choose(self, piece: bytes, redacted: bytes) -> bytes:
        """`redacted`, unless only the recording's own placeholders make the piece read as it."""
        if self._strings.issuperset(_strings_in(redacted)):
            return redacted
        alike = _STRING.sub(self._as_recorded, piece)
        return alike if self._strings.issuperset(_strings_in(alike)) else redacted

    def _as_recorded(self, found: re.Match[bytes]) -> bytes:
        if (text := str(try_loads(found[0]))) in self._strings:
            return found[0]
        fitting = (each for each, parts in self._redacted.items() if _fits(text, parts))
        return encode(next(fitting, text))


def _strings_in(piece: bytes) -> Iterable[str]:
    return (str(try_loads(string)) for string in _STRING.findall(piece))


def _fits(text: str, parts: list[str]) -> bool:
    """`parts` is a recorded string: its kept stretches, with a placeholder's kind between two."""
    if not (text.startswith(parts[0]) and text.endswith(parts[-1])):
        return False
    position = len(parts[0])
    for index in range(1, len(parts), 2):
        kind, kept = parts[index : index + 2]
        is_last = index + 2 == len(parts)
        end = len(text) - len(kept) if is_last else text.find(kept, position + 1)
        if not _REMOVED.get(kind, _ONE_WORD).fullmatch(text, position, max(end, position)):
            return False
        position = end + len(kept)
    return len(parts) > 1
