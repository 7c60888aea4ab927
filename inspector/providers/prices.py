"""What a reply costs and how much a model can take: the user's own figures, then the table's."""

import time
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated

from msgspec import Meta, Struct

from inspector.model.canonical import Usage
from inspector.model.patterns import lazy_pattern
from inspector.providers.caching import INPUT_LIMITS
from inspector.providers.price_table import Question, Rates, Terms, look_up

_Price = Annotated[float, Meta(ge=0, le=1e9)]
_BASE_URL = lazy_pattern(r"https://[^/?#]+(?:/[\w-]+)?")
_LONGEST_NAME = 300
_USUAL_TIERS = ("default", "standard", "auto")
NO_SERVICE = "local"
"""In place of a URL, for a model that runs on the user's own machine and has no list price."""


class OwnTerms(Struct, frozen=True, forbid_unknown_fields=True):
    """A model in the limits file. Prices are US dollars for a million tokens."""

    input: _Price | None = None
    output: _Price | None = None
    cache_read: _Price | None = None
    cache_write: _Price | None = None
    context_window: Annotated[int, Meta(gt=0)] | None = None

    def __post_init__(self) -> None:
        prices = self.input, self.output, self.cache_read, self.cache_write
        if None in prices[:2] and any(price is not None for price in prices):
            raise ValueError("a model's prices need both `input` and `output`")

    def rates(self) -> tuple[Rates, ...]:
        if self.input is None or self.output is None:
            return ()
        read, write = (self.input if p is None else p for p in (self.cache_read, self.cache_write))
        return (Rates(self.input, self.output, read, write, write),)


class PriceList:
    """None always means unknown."""

    def __init__(self, own: Mapping[str, OwnTerms] | None = None) -> None:
        """`own` is by a model's name, in which `*` is a wildcard. The first that fits holds."""
        self._own = own or {}
        windows = (each.context_window for each in self._own.values())
        self.least_own_window = min(filter(None, windows), default=None)
        self.look_up: Callable[[Question], Terms] = look_up
        self._terms = lru_cache(4096)(self._find)
        self._own_terms = lru_cache(256)(self._find_own)

    def _find_own(self, model: str) -> OwnTerms:
        fitting = (t for name, t in self._own.items() if fnmatchcase(model.lower(), name.lower()))
        return self._own.get(model) or next(fitting, OwnTerms())

    def _find(self, url: str, model: str, tier: str, moment: int) -> Terms:
        if url == NO_SERVICE or not 0 < len(model) <= _LONGEST_NAME:
            return Terms()
        base_url = found[0] if (found := _BASE_URL.match(url)) else ""
        return self.look_up(Question(base_url, model, "" if tier in _USUAL_TIERS else tier, moment))

    def window(self, url: str, model: str) -> int | None:
        """The longest prompt."""
        listed = self._own_terms(model).context_window
        if listed is None and (listed := self._terms(url, model, "", 0).window) and "gpt-" in model:
            return INPUT_LIMITS.get(listed, listed)
        return listed

    def rates(self, url: str, model: str, usage: Usage, started: float) -> Rates | None:
        """As they were at that time, for a prompt of that length."""
        listed = self._own and self._own_terms(model).rates()
        if not listed:
            terms = self._terms(url, model, usage.tier, 0)
            if terms.period:
                moment = int(started or time.time()) // terms.period * terms.period
                terms = self._terms(url, model, usage.tier, moment)
            listed = terms.rates
        for rates in reversed(listed):
            if usage.input > rates.above:
                return rates
        return None

    def cost(self, url: str, model: str, usage: Usage, started: float) -> float | None:
        if usage.stated_cost is not None and not self._own_terms(model).rates():
            return usage.stated_cost
        if usage.bills:
            costs = [self.cost(url, other or model, bill, started) for other, bill in usage.bills]
            return None if None in costs else sum(filter(None, costs))
        if (rates := self.rates(url, model, usage, started)) is None:
            return None
        rest = usage.output * rates.output / 1e6 + usage.searches * rates.search / 1e3
        return input_cost(rates, usage) + rest


def input_cost(rates: Rates, usage: Usage) -> float:
    for_hour = min(usage.written_for_hour, usage.written)
    written = (usage.written - for_hour) * rates.cache_write + for_hour * rates.cache_write_hour
    return (usage.uncached * rates.input + usage.cached * rates.cache_read + written) / 1e6
