"""What is known of one service: where it answers, how it is addressed, and what it refuses."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from inspector.dialects.constraints import Trait
from inspector.model.exchange import Headers

type Quirk = Literal[
    "never-forced",  # It cannot be made to call a tool.
    "no-tools-with-effort",  # It refuses function tools together with a reasoning effort.
    "reasons-by-default",
    "fixed-sampling",  # It refuses a temperature.
    "bound-thinking",  # Its thinking is void once what came before has changed.
    "signs-calls",
    "no-prefill",  # It refuses a history that ends with its own words.
    "is-claude",
    "results-alone",  # It refuses text in the message that holds results.
    "narrow-strict-mode",
]


class Limit(NamedTuple):
    """A figure and where it comes from, as in `Limit(...).documented(date, source)`."""

    name: str
    dialects: tuple[str, ...]
    current: int | None = None
    """None if there is no such limit by default."""
    conservative: int | None = None
    """None if the current value holds."""
    confidence: Literal["documented", "observed", "folklore"] = "folklore"
    date: str = ""
    source: str = ""

    def documented(self, date: str, source: str) -> Limit:
        return self._replace(confidence="documented", date=date, source=source)

    def observed(self, date: str, source: str) -> Limit:
        return self._replace(confidence="observed", date=date, source=source)

    def folklore(self, date: str, source: str) -> Limit:
        return self._replace(date=date, source=source)

    def value(self, profile: str) -> int | None:
        stricter = profile == "conservative" and self.conservative is not None
        return self.conservative if stricter else self.current


class Authentication(NamedTuple):
    variables: tuple[str, ...]
    header: str
    prefix: str = ""
    sign: str = ""
    """An expression for a path or a `name: value` header that only this vendor's clients send."""
    key_shape: str = ""
    """One for an authorization that is likely this vendor's, though others copy it."""
    is_optional: bool = False
    signs_for: str = ""
    """The AWS service to sign a request for, where no key is set."""


class Route(NamedTuple):
    """How a client is given a base URL for the service."""

    variable: str = ""
    version: str = ""
    """What the SDK expects its base URL to end with."""
    unversioned: tuple[str, ...] = ()
    """Paths from a client that expects `/v1` in the base URL, where the vendor's SDK does not."""
    diverted_by: tuple[str, ...] = ()
    """Variables that make the SDK use this base URL for another service."""
    aliases: tuple[str, ...] = ()
    """Other clients' names for the variable. Sources: LangChain and LiteLLM."""
    hosts: tuple[str, ...] = ()
    """Patterns for the hosts that its `--upstream` stands in for, besides the origin."""
    paths: str = ""
    """An expression for the paths that only this service has."""
    implied: Callable[[str], str] | None = None
    """The origin for a path, where the SDK has no one default."""
    diverting: tuple[str, ...] = ()
    """Base URL variables that are set only where no request may reach the service itself."""
    bare_port: int = 0
    """Where the variable may be a host with no scheme, the port that is then meant."""

    def base_url(self, value: str) -> str:
        """The variable's value as the SDK reads it."""
        if not (value := value.strip()) or not self.bare_port or "://" in value:
            return value
        address, slash, path = value.partition("/")
        host, port = re.findall(r"^(.*?)(?::(\d+))?$", address, re.DOTALL)[0]
        return f"http://{host or '127.0.0.1'}:{port or self.bare_port}{slash}{path}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Provider:
    """A service. It is a vendor if a dialect names it, and it may speak any number of dialects."""

    name: str
    label: str = ""
    hosts: str = ""
    """An expression that finds the hosts at which it answers."""
    is_self_hosted: bool = False
    """It answers at any host, and is the same there."""
    native: tuple[str, ...] = ()
    """The dialects that it checks as their vendor does. Elsewhere most errors are warnings."""
    compatible: tuple[str, ...] = ()
    """The dialects that it copies."""
    told_by_path: str = ""
    """An expression for the paths that are its own behind any gateway."""
    decrypted: tuple[str, ...] = ()
    """Patterns for the hosts that the recorder reads unasked."""
    public_hosts: str = ""
    """An expression for the hosts that tell nothing of an account."""
    origin: str = ""
    authentication: Authentication | None = None
    route: Route = field(default_factory=Route)
    headers: Headers = ()
    """Those that every request needs."""
    feature_headers: tuple[str, ...] = ()
    """Those that change what a request means, and so are sent again with it."""
    traits: frozenset[Trait] = frozenset()
    """Besides those of the dialect."""
    openapi_keywords: frozenset[str] = frozenset()
    limits: tuple[Limit, ...] = ()
    """One whose name begins with the provider's replaces the general one of that name there."""
    quirks: Mapping[Quirk, str] = field(default_factory=dict)
    """Expressions for the models that have each, on any host."""
    signature_stand_ins: tuple[str, ...] = ()
    """How the signatures begin that it accepts for another model's calls."""
    volatile_system: tuple[str, ...] = ()
    """How the system blocks begin that change in every request and are no part of the prompt."""
    telemetry_name: str = ""
    """Its `gen_ai.provider.name` in OpenTelemetry's conventions, if that is not its own name."""

    @property
    def default_base_url(self) -> str | None:
        return self.origin + self.route.version if self.origin else None
