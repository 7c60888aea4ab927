"""An argument under the wrong name, which a schema sees as one missing and one too many."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice

_LEAST_LIKENESS = 0.6
_LONGEST_NAME = 64
_MOST_NAMES = 64


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:_LONGEST_NAME]).lower()


@lru_cache(maxsize=1024)
def _likeness(one: str, other: str) -> float:
    shorter, longer = sorted((_plain(one), _plain(other)), key=len)
    ratio = SequenceMatcher(None, shorter, longer).ratio()
    is_part = len(shorter) > 2 and (longer.startswith(shorter) or longer.endswith(shorter))
    is_initial = len(shorter) == 1 and longer.startswith(shorter)
    return max(ratio, _LEAST_LIKENESS) if is_part or is_initial else ratio


def likeliest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that is spelt most like a name, if any is near."""
    some = islice(candidates, _MOST_NAMES)
    likeness, best = max(((_likeness(name, each), each) for each in some), default=(0, ""))
    return best if likeness >= _LEAST_LIKENESS else None
