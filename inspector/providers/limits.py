"""The built-in profiles of the providers' limits, and a user's changes to them."""

from collections.abc import Iterator, Set
from typing import Annotated
lazy import tomllib

import msgspec
from msgspec import Meta, Struct

from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect
from inspector.model.errors import InspectorError
from inspector.model.finding import SEVERITIES, Fault, Severity
from inspector.providers import PROVIDERS
from inspector.providers.prices import OwnTerms, PriceList
from inspector.providers.record import Limit, Provider

PROFILES = ("current", "conservative")


def known_limits() -> list[Limit]:
    return [limit for provider in PROVIDERS.values() for limit in provider.limits]


class Budget(Struct, frozen=True, forbid_unknown_fields=True):
    """For a whole session."""

    turns: Annotated[int, Meta(ge=0)] | None = None
    tokens: Annotated[int, Meta(ge=0)] | None = None


class _Overrides(Struct, forbid_unknown_fields=True):
    profile: str = "current"
    disable: frozenset[str] = frozenset()
    severity: dict[str, str] = msgspec.field(default_factory=dict)
    budget: Budget = Budget()
    limits: dict[str, dict[str, int]] = msgspec.field(default_factory=dict)
    models: dict[str, OwnTerms] = msgspec.field(default_factory=dict)


class Profile:
    """The value of each limit for each dialect, the prices, and the rules that are turned off."""

    def __init__(self, name: str = "current") -> None:
        if name not in PROFILES:
            raise InspectorError(f"unknown profile {name!r}; choose {' or '.join(PROFILES)}")
        self.name = name
        self.disabled: frozenset[str] = frozenset()
        self.severities: dict[str, Severity] = {}
        """The user's own, by rule."""
        self.budget = Budget()
        self.prices = PriceList()
        self._own: set[tuple[str, str]] = set()
        self._values = {
            (dialect, limit.name): limit.value(name)
            for limit in known_limits()
            for dialect in limit.dialects
        }

    @classmethod
    def from_toml(cls, text: str, rules: Set[str]) -> Profile:
        try:
            overrides = msgspec.convert(tomllib.loads(text), _Overrides)
        except (tomllib.TOMLDecodeError, msgspec.ValidationError) as problem:
            raise InspectorError(f"not a limits file: {problem}") from None
        profile = cls(overrides.profile.lower())
        profile.disabled = frozenset(map(str.lower, overrides.disable))
        profile.budget, profile.prices = overrides.budget, PriceList(overrides.models)
        for rule, word in overrides.severity.items():
            if (severity := next((s for s in SEVERITIES if s == word.lower()), None)) is None:
                raise InspectorError(f"{rule} is {word!r}; choose {', '.join(SEVERITIES)}")
            profile.severities[rule.lower()] = severity
        if unknown := sorted({*profile.disabled, *profile.severities} - rules):
            raise InspectorError(f"unknown rule {unknown[0]!r}; `inspector rules` lists them")
        names = {limit.name for limit in known_limits()}
        for owner, values in overrides.limits.items():
            dialects = [d.name for d in DIALECTS.values() if owner.lower() in (d.name, d.provider)]
            if not dialects:
                raise InspectorError(f"[limits.{owner}] names no provider or dialect")
            for name, value in values.items():
                if name not in names:
                    hint = "`inspector rules --limits current` lists them"
                    raise InspectorError(f"unknown limit {name!r}; {hint}")
                profile._values |= {(dialect, name): value for dialect in dialects}
                profile._own |= {(dialect, name) for dialect in dialects}
        return profile

    def allowed(self, dialect: Dialect, name: str) -> int | None:
        return self._values.get((dialect.name, name))

    def limits_at(self, provider: Provider | None, dialect: Dialect) -> dict[str, tuple[str, int]]:
        """By kind: the name and value of the provider's own limit, or else of the general one."""
        values = {name: value for (own, name), value in self._values.items() if own == dialect.name}
        prefix = f"{provider.name}-" if provider else ""
        names = {name: name for name in values}
        names |= {name.removeprefix(prefix): name for name in values if name.startswith(prefix)}
        return {
            kind: (name, most) for kind, name in names.items() if (most := values[name]) is not None
        }

    def breach(
        self,
        dialect: Dialect,
        name: str,
        used: int,
        at: str,
        what: str,
        severity: Severity | None = None,
    ) -> Iterator[Fault]:
        """A fault that shows used/allowed, if the limit is passed."""
        allowed = self.allowed(dialect, name)
        if allowed is None or used <= allowed:
            return
        over = f"{what}: {used:,}/{allowed:,}, over"
        if (dialect.name, name) in self._own:
            yield Fault(at, f"{over} your limit", subject=what, elsewhere="error")
        else:
            message = f"{over} the {self.name} limit of {dialect.label}"
            yield Fault(at, message, severity=severity, subject=what)
