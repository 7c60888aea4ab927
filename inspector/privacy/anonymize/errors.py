"""A provider's error message, without what it echoes of the request or tells of the account."""

import re
from collections.abc import Callable

from inspector.model.patterns import lazy_pattern
from inspector.privacy.anonymize.placeholders import Placeholders
from inspector.privacy.anonymize.vocabulary import is_made_of, is_protocol_name

_TOKEN = lazy_pattern(
    r"https?://[^\s'\"`]+|\[redacted:[a-z-]+\]|"
    r"[\w$@-]+(?:[.\[\]/]+[\w$@-]+)*(?:(?<=\d)\])?"
)
_QUOTED = lazy_pattern(r"""(?<!\w)(['"`])((?:(?!\1).){1,2000})\1(?!\w)""", re.DOTALL)
_PATH_STEP = lazy_pattern(r"[^.\[\]/]+")
_SYMBOLS = lazy_pattern(r"""[^\s.,:;!?'"`()\[\]{}<>=^*+|/\\#&%-]+""")
_LIMIT = lazy_pattern(
    r"(?i)(?:count|limit|maximum|length|most|than|allowed|requested|exceeds|used|column|>)"
    r"(?: (?:is|of))?[ :(]{0,3}(\d{1,9})\b|\b(\d{1,9}) (?:\w+ )?(?:tokens|bytes|characters|max)"
)
_ECHOED_WORDS = 3
_LONGEST = 4_000
_HIDDEN = "…"


class ErrorWording:
    """Keeps known words, names and paths, unless they stand in a row as the request had them."""

    def __init__(
        self, private: Placeholders, is_kept: Callable[[str], bool], words: frozenset[str]
    ) -> None:
        """`private` has seen all that was sent. `is_kept` tells the names and ids that stay."""
        self._is_kept, self._words = is_kept, words
        self._values, self._numbers = private.texts, private.numbers
        self._said = " ".join(_TOKEN.findall("\n".join(private.texts).replace("\\n", " "))).lower()

    def anonymous(self, message: str) -> str:
        message = _QUOTED.sub(self._quoted, message[:_LONGEST])
        tokens = list(_TOKEN.finditer(message))
        limits = {found[1] or found[2] for found in _LIMIT.finditer(message)}
        kept = [self._is_wording(token[0], limits) for token in tokens]
        for start in range(len(tokens) - _ECHOED_WORDS + 1):
            row = [token[0].lower() for token in tokens[start : start + _ECHOED_WORDS]]
            if any(kept[start : start + _ECHOED_WORDS]) and " ".join(row) in self._said:
                kept[start : start + _ECHOED_WORDS] = map(self._is_kept, row)
        pieces, position = list[str](), 0
        for token, is_kept in zip(tokens, kept, strict=True):
            gap = _SYMBOLS.sub(_HIDDEN, message[position : token.start()])
            pieces += gap, token[0] if is_kept else self._path(token[0])
            position = token.end()
        text = "".join(pieces) + _SYMBOLS.sub(_HIDDEN, message[position:])
        return re.sub(rf"{_HIDDEN}(?:[\s,]*{_HIDDEN})+", _HIDDEN, text)

    def _quoted(self, found: re.Match[str]) -> str:
        inner = found[2]
        is_value = inner in self._values or (len(inner) > 3 and inner.lower() in self._said)
        return found[1] + _HIDDEN + found[1] if is_value and not self._is_kept(inner) else found[0]

    def _is_wording(self, token: str, limits: set[str]) -> bool:
        if token.isdecimal():
            is_echo = len(token) > 20 or int(token) in self._numbers or token in self._said
            return len(token) == 1 or (not is_echo and (token in limits or len(token) <= 2))
        return self._is_kept(token) or (is_made_of(token, self._words) and "/" not in token)

    def _path(self, token: str) -> str:
        """Such as `messages[104].content.city`, step by step. Anything else is hidden whole."""
        steps = _PATH_STEP.findall(token)
        if len(steps) < 2 or not self._is_kept(steps[0]) or not is_protocol_name(steps[0]):
            return _HIDDEN

        def step(found: re.Match[str]) -> str:
            is_index = found[0].isdecimal() and len(found[0]) <= 5
            is_known = self._is_kept(found[0]) or is_protocol_name(found[0])
            return found[0] if is_index or is_known else _HIDDEN

        return _PATH_STEP.sub(step, token)
