"""What a rule is, and what it may look at."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from inspector.analysis.limits import Profile
from inspector.analysis.lineage import Lineage
from inspector.analysis.schemas import Node, walk
from inspector.analysis.thread import Thread
from inspector.analysis.turn import Turn
from inspector.dialects.base import Dialect
from inspector.model.canonical import Tool
from inspector.model.finding import Fault, Severity
from inspector.model.jsontext import Json

if TYPE_CHECKING:
    from inspector.analysis.validation import Validators, Violation

Scope: TypeAlias = Literal["tool", "toolset", "request", "step", "call", "reply"]
"""A check is given a Tool, a Toolset, a Turn, a Step, a Call or a Turn, and then the Context.

Tools, toolsets and steps are checked once, however many turns resend them.
"""

Check: TypeAlias = Callable[[Any, Any], Iterable[Fault]]
OPENAI = ("openai-chat", "openai-responses")
GOOGLE = ("gemini", "gemini-interactions")
RULES: dict[str, "Rule"] = {}


class Context:
    """What every check may use."""

    def __init__(self, profile: Profile, dialect: Dialect, on_vertex: bool = False) -> None:
        self.profile, self.dialect, self.on_vertex = profile, dialect, on_vertex
        self._validators: Validators | None = None
        self._walked: tuple[Tool | None, list[Node]] = None, []

    def breach(
        self, limit: str, used: int, at: str, what: str, severity: Severity | None = None
    ) -> Iterator[Fault]:
        return self.profile.breach(self.dialect, limit, used, at, what, severity)

    def exceeds(self, limit: str, used: int) -> bool:
        allowed = self.profile.allowed(self.dialect, limit)
        return allowed is not None and used > allowed

    def nodes(self, tool: Tool) -> list[Node]:
        """Every node of a tool's schema. Successive rules share one walk."""
        if self._walked[0] is not tool:
            self._walked = tool, walk(tool.schema, tool.schema_at)
        return self._walked[1]

    def violations(self, tool: Tool, value: Json) -> "list[Violation]":
        if self._validators is None:
            # jsonschema takes a tenth of a second to import, and many runs never need it.
            from inspector.analysis.validation import Validators

            self._validators = Validators()
        return self._validators.violations(tool, value)


class TurnContext(Context):
    """What the checks of requests, steps, calls and replies may use besides."""

    turn: Turn
    thread: Thread
    """The ids in the history before the step being checked."""
    lineage: Lineage


@dataclass(eq=False)
class Rule:
    id: str
    severity: Severity
    meaning: str
    fix: str
    evidence: str
    dialects: tuple[str, ...] = ()
    """Empty for all."""
    signatures: tuple[str, ...] = ()
    """Phrases of the providers' error messages."""
    any_host: bool = False
    """As severe on a compatible server as on the vendor's own host."""
    applies: Callable[[Turn], bool] | None = None
    checks: list[tuple[Scope, Check]] = field(default_factory=list)
    """Empty if a dialect's reader, the pairing or a sibling rule's check reports it."""

    def __post_init__(self) -> None:
        RULES[self.id] = self

    def on(self, scope: Scope) -> Callable[[Check], Check]:
        def register(check: Check) -> Check:
            self.checks.append((scope, check))
            return check

        return register
