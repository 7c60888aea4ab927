"""Prices and context windows from the table that genai-prices bundles. Nothing is fetched."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct
lazy from genai_prices.data_snapshot import get_snapshot
lazy from genai_prices.types import ModelInfo, ModelPrice, TieredPrices, TimeOfDateConstraint

from inspector.model.patterns import lazy_pattern

_ON_BEDROCK = lazy_pattern(r"(?:^|[./])(?:anthropic|amazon|meta|mistral|cohere|openai|deepseek)\.")
_DAY, _HALF_HOUR = 86_400, 1_800


class Rates(Struct, frozen=True, array_like=True):
    """US dollars for a million tokens, and for a thousand searches."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_hour: float
    search: float = 0.0
    above: int = -1
    """They hold for a prompt of more tokens than this."""


class Terms(Struct, frozen=True, array_like=True):
    window: int | None = None
    rates: tuple[Rates, ...] = ()
    """For ever longer prompts. Empty if the price is unknown."""
    period: int = 0
    """If they change with time: the seconds for which a look-up holds."""


class Question(NamedTuple):
    base_url: str
    model: str
    tier: str = ""
    time: int = 0


def look_up(question: Question) -> Terms:
    """The first call takes 0.3 s and 30 MB, to load the table."""
    model = next(_models(question.base_url, question.model), None)
    if model is None:
        return Terms()
    context = {"service_tier": question.tier, "speed": question.tier} if question.tier else None
    prices = model.get_prices(datetime.fromtimestamp(question.time, UTC), context)
    dated = (
        *(model.prices if isinstance(model.prices, list) else ()),
        *(model.price_variants or ()),
    )
    periods = (
        _HALF_HOUR if isinstance(each.constraint, TimeOfDateConstraint) else _DAY
        for each in dated
        if each.constraint
    )
    return Terms(model.context_window, _rates(prices), min(periods, default=0))


def _models(base_url: str, name: str) -> Iterator[ModelInfo]:
    """At a service that the table knows, only its own price holds. Elsewhere, the vendor's does."""
    table = get_snapshot()
    try:
        services = [table.find_provider(None, None, base_url).id]
    except LookupError:
        # Gateways take names such as `bedrock/…` and `openrouter/anthropic/…`.
        prefix = [name.partition("/")[0]] if "/" in name else []
        services = ["aws"] if _ON_BEDROCK.search(name) else [*prefix, ""]
    for service in services:
        for spelling in (name, name.partition("/")[2], name.rpartition("/")[2]):
            with suppress(LookupError):
                yield table.find_provider_model(spelling, None, service or None, None)[1]


def _rates(prices: ModelPrice) -> tuple[Rates, ...]:
    def rate(name: str, above: int, otherwise: float) -> float:
        price = getattr(prices, name)
        if isinstance(price, TieredPrices):
            passed = (tier.price for tier in reversed(price.tiers) if tier.start <= above)
            price = next(passed, price.base)
        return otherwise if price is None else float(price)

    if prices.input_mtok is None:
        return ()
    tiered = (price for price in vars(prices).values() if isinstance(price, TieredPrices))
    listed = []
    for above in sorted({-1, *(tier.start for price in tiered for tier in price.tiers)}):
        plain = rate("input_mtok", above, 0)
        write = rate("cache_write_mtok", above, plain)
        cache = (
            rate("cache_read_mtok", above, plain),
            write,
            rate("cache_write_1h_mtok", above, write),
        )
        search = rate("web_searches_kcount", above, 0)
        listed.append(Rates(plain, rate("output_mtok", above, 0), *cache, search, above))
    return tuple(listed)
