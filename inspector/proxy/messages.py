"""What the forwarding process and its parent tell each other, as lines of JSON."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct, field

from inspector.model.errors import InspectorError
from inspector.model.exchange import Headers
from inspector.model.finding import Side
from inspector.proxy.origins import WILDCARDS
from inspector.storage.records import ResponseRecord

VOLATILE = ("dates", "ids", "folders", "clients")
"""The kinds of difference that a replay disregards unless it is told not to."""
TOLERANCES = (
    *VOLATILE,
    *("system", "results", "tools", "settings", "history", "faults", "repeats", "unplayed"),
)
FAULTS = (
    *("overloaded", "cut", "stall", "bad-json", "truncated", "wrong-type", "unknown-tool"),
    *("duplicate-ids", "refusal"),
)
_MOST_HOSTS = 8


def check_breakpoints(conditions: Iterable[str]) -> tuple[str, ...]:
    checked = tuple(conditions)
    for each in checked:
        if not re.fullmatch("error|always|tool:.+", each):
            raise InspectorError(f"unknown breakpoint {each!r}; use error, always or tool:NAME")
    return checked


class _Message(Struct, tag=True):
    pass


class Injection(Struct, frozen=True):
    kind: str
    """One of FAULTS, or an HTTP status."""
    turn: int

    def __str__(self) -> str:
        return f"{self.kind}@{self.turn}"

    @classmethod
    def parse(cls, text: str) -> Injection:
        found = re.fullmatch(
            rf"([45]\d\d|each|{'|'.join(FAULTS)})(?:@([1-9]\d{{0,8}}))?", text.lower()
        )
        if found is None:
            kinds = f"an HTTP status, {', '.join(FAULTS)} or each"
            raise InspectorError(f"cannot inject {text!r}; give KIND@TURN, where KIND is {kinds}")
        return cls(found[1], int(found[2] or 1))


class ReplaySettings(Struct):
    file: str
    paced: bool = False
    tolerate: tuple[str, ...] = VOLATILE
    live: bool = False
    """Send upstream what the recording cannot answer."""
    until: int | None = None
    single_run: bool = False
    """One command is served, so a turn that it asks for again is refused at once."""
    ignore: tuple[str, ...] = ()
    """Regular expressions for text that is not compared."""
    by_position: bool = False
    injections: tuple[Injection, ...] = ()
    patience: float = 30.0
    """Seconds after a fault at which an agent that has done nothing counts as hung."""


class Settings(_Message):
    """The first command: all that the forwarding process is told of the user's options."""

    session: str | None = None
    host: str = "127.0.0.1"
    port: int = 0
    upstream: str | None = None
    """One origin for every route."""
    upstreams: dict[str, str] = field(default_factory=dict)
    """Base URLs by route, from `--upstream`."""
    exported: dict[str, str] = field(default_factory=dict)
    """The user's own base URLs by route."""
    base_urls: tuple[str, ...] = ()
    """Others that the client may use."""
    routed: dict[str, list[str]] = field(default_factory=dict)
    """Those of them that belong to a route, and so give way to its `--upstream`."""
    relayed: tuple[str, ...] = ()
    """Origins that each get a port of their own."""
    intercept: bool = True
    accepts_tls: bool = False
    """On its own ports, from a client that has both a base URL and our CA."""
    decrypt: tuple[str, ...] = ()
    token: str | None = None
    allowed_origins: tuple[str, ...] = ()
    breakpoints: tuple[str, ...] = ()
    repair: bool = False
    limits: str | None = None
    replay: ReplaySettings | None = None
    inherited: dict[str, int] = field(default_factory=dict)
    """For an overflow process: the descriptors of the listening sockets, by relayed origin."""

    @property
    def address(self) -> str:
        host = "127.0.0.1" if self.host in WILDCARDS else self.host
        return f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"

    @property
    def offline(self) -> bool:
        return self.replay is not None and not self.replay.live

    @property
    def settles_every_route(self) -> bool:
        return self.offline or self.upstream is not None


class Breakpoints(_Message):
    conditions: tuple[str, ...]


class Release(_Message):
    """The user's decision on something held."""

    id: int
    action: Literal["continue", "fail"]
    body: str | None = None
    """The edited JSON, if it was edited."""


class Listening(_Message):
    port: int
    relays: dict[str, int]
    """The port of each relayed origin."""
    recorded_by_proxy: bool = False
    """The client of the recording that is replayed used a proxy, and no base URL."""
    needs_signing: bool = False
    """That client cannot send a request without AWS credentials."""


class Notice(_Message):
    kind: Literal[
        "fatal", "unsaved", "saved", "warning", "mismatch", "tolerated", "summary", "unread",
        "repaired", "injected",
    ]  # fmt: skip
    text: str
    """For `unread`: the host whose traffic was not decrypted."""


class Reaction(_Message):
    """What the agent did about an injected fault."""

    injection: str
    kind: Literal["retried", "reported", "ran", "went on", "rejected", "hung", "ended", "unfired"]
    detail: str = ""


def unread_advice(hosts: Sequence[str]) -> str:
    hosts = list(dict.fromkeys(hosts))
    more = f" and {len(hosts) - _MOST_HOSTS} more" if len(hosts) > _MOST_HOSTS else ""
    return (
        f"went by unread: {', '.join(hosts[:_MOST_HOSTS])}{more}. If a model is there, "
        f"--decrypt {hosts[0] if len(hosts) == 1 else 'HOST'} records it"
    )


class Held(_Message):
    id: int
    side: Side
    turn: int
    reason: str
    body: str
    findings: list[str]
    secrets: list[str]
    """Credentials in the body, which the screen must hide."""


class SavedRequest(_Message):
    """From an overflow process, for the one that writes the session file."""

    id: int
    started: float
    method: str
    url: str
    headers: Headers
    body: bytes


class SavedReply(_Message):
    record: ResponseRecord


type Command = Settings | Breakpoints | Release
type Report = Listening | Notice | Reaction | Held | SavedRequest | SavedReply
