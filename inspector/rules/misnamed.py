"""An argument under the wrong name, which a schema sees as one missing and one too many."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice

from inspector.model.patterns import lazy_pattern

_LEAST_LIKENESS = 0.8
_LONGEST_ABBREVIATION = 4
_WORD = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
_LONGEST_NAME = 64
_MOST_NAMES = 64


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:_LONGEST_NAME])]


@lru_cache(maxsize=1024)
def _likeness(one: str, other: str) -> float:
    """A slip of the pen is near, and so are `path` for `file_path` and `cmd` for `command`."""
    fewer, more = sorted((set(_words(one)), set(_words(other))), key=len)
    shorter, longer = sorted(("".join(_words(one)), "".join(_words(other))), key=len)
    is_short = 0 < len(shorter) <= min(_LONGEST_ABBREVIATION, len(longer) - 2)
    is_abbreviation = is_short and re.match(".*".join(shorter), longer)
    ratio = SequenceMatcher(None, shorter, longer).ratio()
    return max(ratio, _LEAST_LIKENESS) if is_abbreviation or (fewer and fewer <= more) else ratio


def likeliest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that is spelt most like a name, if any is near."""
    some = islice(candidates, _MOST_NAMES)
    likeness, best = max(((_likeness(name, each), each) for each in some), default=(0, ""))
    return best if likeness >= _LEAST_LIKENESS else None
