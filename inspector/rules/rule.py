"""What a rule is, and what it may look at."""

from collections.abc import Callable, Collection, Iterable, Mapping, Set
from dataclasses import KW_ONLY, dataclass

from msgspec import Struct, field

from inspector.analysis.turn import SentCall, Step, Turn
from inspector.analysis.window import WindowMeter
from inspector.dialects.base import Dialect
from inspector.dialects.constraints import Trait
from inspector.model.canonical import Call, Request, Tool, Toolset
from inspector.model.finding import Fault, Mark, Severity
from inspector.model.jsontext import Json
from inspector.model.pointer import resolve
from inspector.model.schemas import Node, walk
from inspector.providers.limits import Profile
from inspector.providers.record import Provider
lazy from inspector.rules.validation import Validators, Violation


class SchemaCache:
    """The work on a tool's schema that successive rules share."""

    def __init__(self) -> None:
        self._validators: Validators | None = None
        self._walked: tuple[Tool | None, list[Node]] = None, []
        self._of_results: dict[Tool, Tool] = {}
        self._validated: tuple[Tool | None, Json, list[Violation]] = None, None, []

    def nodes(self, tool: Tool) -> list[Node]:
        if self._walked[0] is not tool:
            self._walked = tool, walk(tool.schema, tool.schema_at)
        return self._walked[1]

    def of_results(self, tool: Tool) -> Tool:
        """The schema that a tool declares for its results."""
        if tool not in self._of_results:
            self._of_results[tool] = Tool(
                name=f"the output of {tool.name}",
                kind="output",
                schema=resolve(tool.raw, tool.output_at),
                openapi=tool.output_at.endswith("/response"),
                pointer=tool.pointer and tool.pointer + tool.output_at,
            )
        return self._of_results[tool]

    def violations(self, tool: Tool, value: Json) -> list[Violation]:
        if self._validators is None:
            self._validators = Validators()
        if self._validated[0] is not tool or self._validated[1] is not value:
            self._validated = tool, value, self._validators.violations(tool, value)
        return self._validated[2]


class Memo(Struct):
    """What rules have worked out for one turn, and later turns need again."""

    relayed: dict[tuple[Toolset, Toolset], list[Fault]] = field(default_factory=dict)
    """What a gateway has changed between two toolsets."""
    causes: dict[str, str] = field(default_factory=dict)
    """The words for each cause of a lost cache. Finding them masks two whole prompts."""
    demanded: dict[tuple[Request, str, bool], list[Fault]] = field(default_factory=dict)
    """What a service refuses in an envelope."""


class Context(Struct, frozen=True):
    """What every check may use."""

    profile: Profile
    dialect: Dialect
    provider: Provider | None
    traits: frozenset[Trait]
    """Of the dialect and the provider together."""
    schemas: SchemaCache
    memo: Memo
    limits: Mapping[str, tuple[str, int]]
    """Those that hold here, by kind: the name in the profile, and the value."""

    def breach(
        self, limit: str, used: int, at: str, what: str, severity: Severity | None = None
    ) -> Iterable[Fault]:
        if (own := self.limits.get(limit)) is None or used <= own[1]:
            return ()
        return self.profile.breach(self.dialect, own[0], used, at, what, severity)

    def allowed(self, limit: str) -> int | None:
        return own[1] if (own := self.limits.get(limit)) else None


class TurnContext(Context, frozen=True):
    """What the checks of a request or a reply may use besides."""

    turn: Turn
    rules: Collection[Rule]
    request_marks: Callable[[], list[Mark]]
    """For the checks of a reply: what was found in its request."""
    meter: WindowMeter
    tokens_before: int = 0
    """Of all the replies that have ended."""


type Check[Subject] = Callable[[Subject, Context], Iterable[Fault]]
type TurnCheck[Subject] = Callable[[Subject, TurnContext], Iterable[Fault]]


@dataclass(frozen=True, eq=False)
class Rule:
    """One kind of fault: what to say of it, where it applies, and the checks that find it.

    A check only reads, and yields faults of its own rule. Tools, toolsets, steps and waiting calls
    are checked once, however many turns resend them. A rule whose id is a Defect also gets what
    the dialects' readers note under it.
    """

    id: str
    severity: Severity
    meaning: str
    fix: str
    evidence: str
    _: KW_ONLY
    needs: Trait | None = None
    """It applies only to the dialects that have this."""
    signatures: tuple[str, ...] = ()
    """Phrases of the providers' error messages."""
    any_host: bool = False
    """As severe on a compatible server as on the vendor's own host."""
    is_portable: bool = False
    """The fault is the loop's own, so the translated panes show it too."""
    applies: Callable[[Request], bool] | None = None
    covers_output: bool = False
    """Its check of a tool is also one of the schema that a reply must fit."""
    lapses_at_prompt: bool = False
    """The provider forgets the fault once the user speaks again."""
    on_tool: Check[Tool] | None = None
    on_toolset: Check[Toolset] | None = None
    on_step: TurnCheck[Step] | None = None
    on_waiting: TurnCheck[SentCall] | None = None
    on_request: TurnCheck[Turn] | None = None
    on_call: TurnCheck[Call] | None = None
    on_reply: TurnCheck[Turn] | None = None
    on_refusal: TurnCheck[Turn] | None = None
    """Of a request that was refused, where nothing else tells why."""
    on_usage: TurnCheck[Turn] | None = None
    """Of a request, once its reply has told what it used. Translations do not have these."""
    on_relayed_request: TurnCheck[Turn] | None = None
    on_relayed_reply: TurnCheck[Turn] | None = None
    """Given the inner hop of a gateway. The context, and the faults, are of the outer one."""

    @property
    def needs_whole_turns(self) -> bool:
        """It compares requests or weighs their parts, so a smaller request would say otherwise."""
        return bool(self.on_usage or self.on_relayed_request or self.on_relayed_reply)

    def holds_for(self, traits: Set[Trait]) -> bool:
        return self.needs is None or self.needs in traits
