"""Many fixed texts, found in one pass. A pattern then runs only where its sign is."""

from collections.abc import Iterable
from functools import cached_property

lazy from ahocorasick_rs import BytesAhoCorasick


class Signs:
    """They are ASCII. Any other letter of a searched text counts as one byte, so offsets hold."""

    def __init__(self, signs: Iterable[str]) -> None:
        self._signs = list(dict.fromkeys(signs))

    @cached_property
    def _automaton(self) -> BytesAhoCorasick:
        return BytesAhoCorasick([sign.encode() for sign in self._signs])

    def _matches(self, text: str | bytes) -> list[tuple[int, int, int]]:
        data = text.encode("ascii", "replace") if isinstance(text, str) else text
        return self._automaton.find_matches_as_indexes(data, overlapping=True)

    def present(self, text: str | bytes) -> set[str]:
        return {self._signs[index] for index, _, _ in self._matches(text)}

    def starts(self, text: str | bytes) -> list[int]:
        """In ascending order."""
        return sorted([start for _, start, _ in self._matches(text)])
