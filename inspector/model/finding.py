"""Diagnosed problems."""

from typing import Literal, TypeAlias

from msgspec import Struct, field

from inspector.model.jsontext import Object, present
from inspector.model.secrets import mask

Severity: TypeAlias = Literal["error", "warning", "note"]
Side: TypeAlias = Literal["request", "response"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
SYMBOLS: dict[Severity, str] = {"error": "✗", "warning": "▲", "note": "·"}


class Fault(Struct, frozen=True):
    """What a reader or a rule has seen. The analysis turns it into a Finding."""

    pointer: str
    message: str
    fix: str = ""
    """Empty for the rule's usual advice."""
    rule: str = ""
    severity: Severity | None = None
    """None for the rule's usual severity."""
    inner: str | None = None
    """The path inside a JSON-in-a-string value."""
    schema_pointer: str | None = None
    """The keyword that is broken, in the request."""
    origin_turn: int | None = None
    subject: str = ""
    """What stays the same when the fault is resent. Empty if the message does."""
    elsewhere: Severity | None = None
    """The severity on a host that is not the vendor's, where the rule's own would be wrong."""


class Finding(Struct, eq=False, kw_only=True):
    """One problem, pointing at one JSON node of the first turn that has it."""

    rule: str
    severity: Severity
    turn: int
    side: Side
    pointer: str
    message: str
    fix: str
    inner: str | None = None
    schema_pointer: str | None = None
    origin_turn: int | None = None
    """The turn of the reply that the faulty history item came from."""
    turns: list[list[int]] = field(default_factory=list)
    """Inclusive ranges of all the turns that have it."""
    provider_message: str | None = None
    """The provider's error that this finding explains."""
    target: str | None = None
    """The dialect of the translation in which it was found."""

    @property
    def last_turn(self) -> int:
        return self.turns[-1][1] if self.turns else self.turn

    def seen_in(self, turn: int) -> None:
        if self.turns and turn - 1 <= self.turns[-1][1]:
            self.turns[-1][1] = max(turn, self.turns[-1][1])
        else:
            self.turns.append([turn, turn])

    def span(self) -> str:
        """`turn 3`, or `turns 3-9, 12`."""
        if self.last_turn == self.turn:
            return f"turn {self.turn}"
        ranges = [f"{first}-{last}" if last > first else str(first) for first, last in self.turns]
        return "turns " + ", ".join(ranges if len(ranges) < 5 else [*ranges[:2], "…", ranges[-1]])

    def to_json(self) -> Object:
        resent = self.last_turn != self.turn
        return present(
            rule=self.rule,
            severity=self.severity,
            turn=self.turn,
            side=self.side,
            pointer=mask(self.pointer),
            inner_pointer=self.inner and mask(self.inner),
            message=mask(self.message),
            fix=mask(self.fix),
            last_turn=self.last_turn if resent else None,
            turns=self.turns if resent else None,
            origin_turn=self.origin_turn,
            schema_pointer=self.schema_pointer,
            provider_message=self.provider_message and mask(self.provider_message),
            target=self.target,
        )


class Mark(Struct, frozen=True, gc=False):
    """A finding, and where it is in one particular turn."""

    finding: Finding
    pointer: str
