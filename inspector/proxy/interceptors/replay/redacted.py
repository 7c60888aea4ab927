"""Reads a text as a redacted recording has it: a placeholder stands for what was removed."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from itertools import chain

from inspector.model.patterns import lazy_pattern
from inspector.privacy.secrets import PLACEHOLDER, mask

_QUOTED = lazy_pattern(rf'"({PLACEHOLDER.pattern})"')
"""In JSON, a number that was redacted has become a string."""
_ANY_TEXT, _ONE_WORD = lazy_pattern(r".+", re.DOTALL), lazy_pattern(r"\S+")
_STANDS_FOR = dict.fromkeys(("custom", "private-key", "binary"), _ANY_TEXT)
_STANDS_FOR["user"] = lazy_pattern(r"[^/\\\n]+")
_WORD, _INNER_WORD = lazy_pattern(r"\w+"), lazy_pattern(r"(?<=\W)\w+(?=\W)")
_MOST_WORDS_AT_EDGE = 3
"""At either end of a prompt, more than this would be an added sentence and no removed name."""


class RedactedTexts:
    """Learns a recording's texts, and then finds the one that another was before redaction."""

    def __init__(self) -> None:
        self._known: set[int] = set()
        self._redacted: dict[str, list[str]] = {}
        self.removed: dict[str, set[str]] = {}
        """What each kind of placeholder has been found to stand for."""

    def learn(self, text: str) -> None:
        self._known.add(hash(text))
        if "[redacted:" in text:
            self._redacted[text] = PLACEHOLDER.split(_QUOTED.sub(r"\1", text))

    @cached_property
    def _by_rarest_word(self) -> dict[str, list[str]]:
        """A text can only fit those whose words it has. One with no whole word is under ""."""
        words = {
            text: {word for kept in parts[::2] for word in _INNER_WORD.findall(kept)}
            for text, parts in self._redacted.items()
        }
        uses = Counter(chain.from_iterable(words.values()))
        index = defaultdict(list)
        for text, own in words.items():
            index[min(own, key=uses.__getitem__, default="")].append(text)
        return index

    def as_recorded(self, text: str, *, is_prompt: bool = False) -> str:
        """Of several recorded texts that fit, the one that keeps the most of it."""
        if not self._redacted or hash(text) in self._known:
            return text
        fits, masked = [], mask(text)
        words = {"", *_WORD.findall(text)}
        for recorded in (each for word in words for each in self._by_rarest_word.get(word, ())):
            parts = self._redacted[recorded]
            # A secret of several words is one placeholder once it is masked.
            values = _removed(text, parts) or _removed(masked, parts)
            if values and not (is_prompt and _hides_a_sentence(parts, values)):
                fits.append((sum(map(len, values)), recorded, values))
        if not fits:
            return text
        _, recorded, values = min(fits)
        for kind, value in zip(self._redacted[recorded][1::2], values, strict=True):
            self.removed.setdefault(kind, set()).add(value.strip('"'))
        return recorded


def _hides_a_sentence(parts: list[str], values: list[str]) -> bool:
    edges = (parts[0], values[0]), (parts[-1], values[-1])
    is_all_removed = not any(parts[::2])
    is_long = any(len(value.split()) > _MOST_WORDS_AT_EDGE for kept, value in edges if not kept)
    return is_long and not is_all_removed and "private-key" not in parts


def _removed(text: str, parts: list[str]) -> list[str]:
    """What each placeholder stands for, if the text fits.

    `parts` is a recorded text: its kept stretches, with a placeholder's kind between two.
    """
    if not (text.startswith(parts[0]) and text.endswith(parts[-1])):
        return []
    position, values = len(parts[0]), []
    for index in range(1, len(parts), 2):
        kind, kept = parts[index : index + 2]
        is_last = index + 2 == len(parts)
        end = len(text) - len(kept) if is_last else text.find(kept, position + 1)
        if not _STANDS_FOR.get(kind, _ONE_WORD).fullmatch(text, position, max(end, position)):
            return []
        values.append(text[position:end])
        position = end + len(kept)
    return values
