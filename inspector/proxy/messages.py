"""What the forwarding process and its parent tell each other, as lines of JSON."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec import Struct, field

from inspector.model.errors import InspectorError
from inspector.model.finding import Side

TOLERANCES = ("dates", "system", "results", "tools", "settings", "history", "faults")


def check_breakpoints(conditions: Iterable[str]) -> tuple[str, ...]:
    for condition in conditions:
        if condition not in ("error", "always") and not condition.partition("tool:")[2]:
            raise InspectorError(
                f"unknown breakpoint {condition!r}; use error, always or tool:NAME"
            )
    return tuple(conditions)


class _Message(Struct, tag=True):
    pass


class ReplaySettings(Struct):
    file: str
    paced: bool = False
    tolerate: tuple[str, ...] = ("dates",)
    live: bool = False
    """Send upstream what the recording cannot answer."""
    until: int | None = None


class Settings(_Message):
    session: str | None = None
    host: str = "127.0.0.1"
    port: int = 0
    upstream: str | None = None
    """One origin for every route."""
    upstreams: dict[str, str] = field(default_factory=dict)
    """Base URLs by route."""
    intercept: bool = True
    decrypt: tuple[str, ...] = ()
    token: str | None = None
    allowed_origins: tuple[str, ...] = ()
    breakpoints: tuple[str, ...] = ()
    limits: str | None = None
    replay: ReplaySettings | None = None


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


class Notice(_Message):
    kind: Literal["fatal", "unsaved", "saved", "warning", "mismatch", "tolerated", "summary"]
    text: str


class Held(_Message):
    id: int
    side: Side
    turn: int
    reason: str
    body: str
    findings: list[str]
    secrets: list[str]
    """Credentials in the body, which the screen must hide."""


Command: TypeAlias = Settings | Breakpoints | Release
Report: TypeAlias = Listening | Notice | Held
