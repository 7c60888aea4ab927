"""Diagnosed problems."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import chain
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from inspector.model.figures import dollars, plural
from inspector.model.jsontext import Json, Object, present
from inspector.model.provenance import Citation

type Severity = Literal["error", "warning", "note"]
type Side = Literal["request", "response"]
type Party = Literal["agent", "gateway", "provider"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
SYMBOLS: dict[Severity, str] = {"error": "✗", "warning": "▲", "note": "·"}
PROVIDER_ERROR_ID = "provider-error"
MOST_PATCHED = 200
"""Of the findings of one session. Each patch costs a pass over its request."""


class Defect(StrEnum):
    """What a dialect's reader notes as it reads. Each is the id of the rule that reports it."""

    TOOL_SHAPE = "tool-shape"
    STRICT_MISPLACED = "strict-misplaced"
    CHOICE_SHAPE = "choice-shape"
    FIELD_TYPE = "field-type"
    EMPTY_CONTENT = "empty-content"
    UNREADABLE_BODY = "unreadable-body"
    STREAM_INCOMPLETE = "stream-incomplete"
    STREAM_MISNUMBERED = "stream-misnumbered"
    STREAM_GRAMMAR = "stream-grammar"


type Action = Literal[
    "drop", "set", "rename", "supply", "retype", "rewrite", "insert before", "join",
    "move before calls", "restore", "new id", "free choice", "inline", "rename tool",
    "declare tools",
]  # fmt: skip
type Remedy = tuple[Action, *tuple[Json, ...]]
"""What to do at a fault's pointer, and with what. `mending` turns it into a patch."""


class Waste(Struct, frozen=True):
    """Input that a prompt cache should have served."""

    tokens: int
    dollars: float | None
    """What it has cost more. None if the price is unknown."""
    is_reported: bool
    turns: int = 1

    def __add__(self, other: Waste) -> Waste:
        dollars = (
            None if self.dollars is None or other.dollars is None else self.dollars + other.dollars
        )
        is_reported = self.is_reported and other.is_reported
        return Waste(self.tokens + other.tokens, dollars, is_reported, self.turns + other.turns)

    def __str__(self) -> str:
        tokens = f"{'' if self.is_reported else 'an estimated '}{self.tokens:,} tokens"
        money = (
            "at an unknown price" if self.dollars is None else f"for {dollars(self.dollars)} more"
        )
        return f"{tokens} went uncached in {plural(self.turns, 'turn')}, {money}"


class Fault(Struct, frozen=True):
    """What a reader or a rule has seen. The checker turns it into a Finding."""

    pointer: str
    message: str
    fix: str = ""
    """Empty for the rule's usual advice."""
    rule: str = ""
    """A reader gives a Defect. A rule leaves it to the checker."""
    severity: Severity | None = None
    """None for the rule's usual severity."""
    inner: str | None = None
    """The path inside a JSON-in-a-string value."""
    schema_pointer: str | None = None
    """The keyword that is broken, in the request."""
    keyword: str = ""
    """That keyword with its value, to show."""
    origin_turn: int | None = None
    subject: str = ""
    """What stays the same when the fault is resent. Empty if the message does."""
    elsewhere: Severity | None = None
    """The severity on a host that is not the vendor's, where the rule's own would be wrong."""
    explains: Finding | None = None
    """For a provider's error: the finding that its words confirm."""
    provider_message: str | None = None
    cause: str | None = None
    request_pointer: str | None = None
    phrase: str | None = None
    """Where one rule covers many faults: what a provider's error must say to confirm this one."""
    remedy: Remedy | None = None
    """Where one rule covers many faults. The others have a mender for the whole rule."""
    waste: Waste | None = None
    """It is added up over all the turns that have the fault, in any conversation."""
    is_update: bool = False
    """Its words and severity replace those of an earlier sighting."""


def unreadable(message: str) -> Fault:
    """For a body, a history item or an event that does not parse."""
    return Fault("", message, rule=Defect.UNREADABLE_BODY)


class Sighting(Struct, eq=False, gc=False):
    """Turns that have a finding: a stretch of a list that many findings share."""

    turns: list[int]
    start: int = 0
    stop: int | None = None
    """None while later turns may still be added."""
    is_own: bool = False
    """No other finding has this list."""

    def __repr__(self) -> str:
        return f"Sighting({len(self.turns[self.start : self.stop])} turns)"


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
    keyword: str = ""
    origin_turn: int | None = None
    """The turn of the reply that the faulty history item came from."""
    shown_pointer: str
    shown_inner: str | None = None
    """The two pointers with any secret in their keys masked."""
    sightings: list[Sighting] = field(default_factory=list)
    provider_message: str | None = None
    """The provider's error that this finding explains."""
    follows_from: Finding | None = None
    """For a provider's error: the error that it only confirms. The two count as one problem."""
    cause: str | None = None
    """For a provider's error: its kind, if that is known."""
    request_pointer: str | None = None
    """For a provider's error: the node that it names, with any secret in its keys masked."""
    recovered_in: int | None = None
    """For a bad call: the turn in which the model, told of the error, made it again correctly."""
    phrase: str | None = None
    """See Fault."""
    citation: Citation | None = None
    target: str | None = None
    """The dialect of the translation in which it was found."""
    waste: Waste | None = None
    began: Party | None = None
    """Where both sides of a gateway are recorded: who made the fault."""
    is_repeat: bool = False
    """It is the finding that it follows from, as seen on the gateway's other side."""

    def add_waste(self, waste: Waste) -> None:
        said = self.message.removesuffix(f"; {self.waste}")
        self.waste = self.waste + waste if self.waste else waste
        self.message = f"{said}; {self.waste}"

    @property
    def is_problem(self) -> bool:
        """An error or a warning with a cause of its own."""
        return self.severity != "note" and self.follows_from is None

    def fails(self, threshold: Severity) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(threshold)

    @property
    def may_have_patch(self) -> bool:
        return self.side == "request" and self.severity != "note"

    @property
    def last_turn(self) -> int:
        lasts = (each.turns[-1 if each.stop is None else each.stop - 1] for each in self.sightings)
        return max(lasts, default=self.turn)

    @property
    def turns(self) -> list[list[int]]:
        """Inclusive ranges of all the turns that have it."""
        ranges: list[list[int]] = []
        for first, last in sorted(chain.from_iterable(map(_ranges, self.sightings))):
            if ranges and first - 1 <= ranges[-1][1]:
                ranges[-1][1] = max(last, ranges[-1][1])
            else:
                ranges.append([first, last])
        return ranges

    def seen_in(self, turn: int) -> None:
        """For a fault that is found anew in a turn, and not inherited."""
        latest = self.sightings[-1] if self.sightings else None
        if latest and latest.is_own and latest.turns[-1] < turn:
            latest.turns.append(turn)
        else:
            self.sightings.append(Sighting([turn], is_own=True))

    def in_request(self) -> Finding:
        """A provider's error, as seen at the node that it names. It counts as the error itself."""
        at = self.request_pointer or ""
        return replace(self, side="request", pointer=at, shown_pointer=at, follows_from=self)

    def span(self) -> str:
        """`turn 3`, or `turns 3-9, 12`."""
        if self.last_turn == self.turn:
            return f"turn {self.turn}"
        ranges = [f"{first}-{last}" if last > first else str(first) for first, last in self.turns]
        return "turns " + ", ".join(ranges if len(ranges) < 5 else [*ranges[:2], "…", ranges[-1]])

    def to_json(self) -> Object:
        resent = self.last_turn != self.turn
        fields = present(
            rule=self.rule,
            severity=self.severity,
            turn=self.turn,
            side=self.side,
            pointer=self.shown_pointer,
            inner_pointer=self.shown_inner,
            message=self.message,
            fix=self.fix,
            last_turn=self.last_turn if resent else None,
            turns=self.turns if resent else None,
            origin_turn=self.origin_turn,
            schema_pointer=self.schema_pointer,
            provider_message=self.provider_message,
            recovered_in=self.recovered_in,
            request_pointer=self.request_pointer,
            target=self.target,
            began=self.began,
            lost_tokens=self.waste and self.waste.tokens,
            lost_usd=self.waste and self.waste.dollars and round(self.waste.dollars, 6),
            source_file=self.citation and self.citation.file,
            line=self.citation and self.citation.line,
        )
        return fields | {"cause": self.cause} if self.rule == PROVIDER_ERROR_ID else fields


def _ranges(sighting: Sighting) -> Iterator[tuple[int, int]]:
    """Halves the stretch until each part has no gap, so an unbroken one costs one step."""
    turns = sighting.turns
    parts = [(sighting.start, len(turns) if sighting.stop is None else sighting.stop)]
    for start, stop in parts:
        if turns[stop - 1] - turns[start] == stop - 1 - start:
            yield turns[start], turns[stop - 1]
        else:
            middle = (start + stop) // 2
            parts += (start, middle), (middle, stop)


class Mark(Struct, frozen=True, eq=False, gc=False):
    """A finding, and where it is in one particular turn."""

    finding: Finding
    pointer: str
    fault: Fault | None = None
    """For a request: as it was found in this turn."""

    def __eq__(self, other: object) -> bool:
        place = self.finding, self.pointer
        return isinstance(other, Mark) and place == (other.finding, other.pointer)

    def __hash__(self) -> int:
        return hash((self.finding, self.pointer))
