"""A record for each service. A new one is a `Provider` and a place in this registry. No I/O."""

import re
from functools import lru_cache

from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect
from inspector.dialects.detection import host_and_path
from inspector.providers import amazon, anthropic, google, openai, others
from inspector.providers.record import Provider, Quirk, Route

PROVIDERS = {
    provider.name: provider
    for provider in (
        *(openai.OPENAI, anthropic.ANTHROPIC, google.GEMINI, openai.AZURE, google.VERTEX),
        *(anthropic.ANTHROPIC_VERTEX, anthropic.FOUNDRY, google.CODE_ASSIST),
        *(openai.CHATGPT, anthropic.ON_CLOUDS, amazon.BEDROCK, others.OLLAMA, others.COHERE),
        *others.COMPATIBLE,
    )
}


def vendor_of(dialect: Dialect) -> Provider:
    return PROVIDERS[dialect.provider]


def vendors() -> list[Provider]:
    """The providers that own a dialect."""
    return list(dict.fromkeys(map(vendor_of, DIALECTS.values())))


def main_vendors() -> list[Provider]:
    """The three of the panes, and of `--target all`."""
    return vendors()[:3]


def _has_host(provider: Provider, host: str) -> bool:
    return bool(provider.hosts and re.search(provider.hosts, host))


def routes() -> dict[str, Route]:
    """By provider, for those whose clients take a base URL from a variable."""
    return {name: each.route for name, each in PROVIDERS.items() if each.route.variable}


@lru_cache(maxsize=256)
def locate(dialect: Dialect, url: str) -> tuple[Provider | None, bool]:
    """The service that a turn went to, and whether that checks it as the dialect's vendor does.

    A body that comes with no host is taken to be meant for the vendor.
    """
    host, path = host_and_path(url)
    known = PROVIDERS.values()
    at_host = [each for each in known if each.is_self_hosted or _has_host(each, host)]
    by_path = [each for each in known if each.told_by_path and re.search(each.told_by_path, path)]
    speaking = [each for each in at_host if dialect.name in each.native + each.compatible]
    is_native = not host or any(dialect.name in each.native for each in speaking)
    return next(iter(by_path + speaking), None), is_native


@lru_cache(maxsize=256)
def quirks_of(model: str) -> frozenset[Quirk]:
    return frozenset(
        quirk
        for provider in PROVIDERS.values()
        for quirk, models in provider.quirks.items()
        if re.search(models, model)
    )
