"""What a request and a reply mean, whatever their dialect.

Every node remembers where it came from. In a history message, pointers are relative to the
message, because one message is read once however often and wherever it is resent.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from sys import intern
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from inspector.model.finding import Fault
from inspector.model.jsontext import Json, Object, encode, loads

type Role = Literal["system", "user", "assistant", "tool"]
type Mode = Literal["auto", "none", "required", "validated"]
type Stop = Literal["end", "calls", "length", "refusal", "failed", "paused", "pending"]
EVERY_TOOL = "*"


class Layout(Struct, frozen=True):
    """Where a dialect puts the fields of a tool, call or result, relative to that node."""

    id: str = ""
    name: str = ""
    payload: str = ""
    """The schema, the arguments or the result's content."""


class Part(Struct, eq=False, kw_only=True, gc=False):
    pointer: str = ""


class Text(Part):
    text: str


class Media(Part):
    mime: str = ""
    data: str = ""
    """Base64."""
    url: str = ""
    file_id: str = ""
    """A handle that only its own provider can open."""

    @classmethod
    def from_url(cls, url: str, pointer: str, usual_mime: str) -> Media:
        if url.startswith("data:"):
            kind, _, data = url[5:].partition(",")
            return cls(kind.partition(";")[0], data, pointer=pointer)
        return cls(usual_mime, url=url, pointer=pointer)


class Reasoning(Part):
    text: str = ""
    signature: str = ""
    item_id: str = ""


class Other(Part):
    """A block with no canonical meaning. It stays in the raw message."""

    kind: str


class Call(Part):
    """The model asks for a tool to be run."""

    id: str | None
    name: str
    arguments: Json = None
    text: str | None = None
    """The arguments as sent, if they were sent as text."""
    problem: str | None = None
    """Why that text is not JSON."""
    kind: str = "function"
    server: bool = False
    """The provider runs it, so the client owes no result."""
    may_wait: bool = False
    """Its result may come in any later request."""
    namespace: str = ""
    item_id: str = ""
    signature: str = ""
    layout: Layout = Layout()

    def __post_init__(self) -> None:
        self.name = intern(self.name)

    @property
    def id_at(self) -> str:
        return self.pointer + self.layout.id if self.id is not None else self.pointer

    @property
    def name_at(self) -> str:
        return self.pointer + self.layout.name

    @property
    def arguments_at(self) -> str:
        return self.pointer + self.layout.payload

    @property
    def arguments_or_text(self) -> Json:
        """The arguments, or their raw text where that does not parse."""
        return self.text if self.problem else self.arguments

    def share_values_of(self, other: Call) -> None:
        """A resent call need not hold its own copy of what has stayed the same."""
        if self.id == other.id:
            self.id = other.id
        if (self.kind, self.text) == (other.kind, other.text) and (
            self.text or encode(self.arguments) == encode(other.arguments)
        ):
            self.text, self.arguments = other.text, other.arguments


class Result(Part):
    """What a tool gave back. `id` is that of the call which it claims to answer."""

    id: str | None
    name: str = ""
    content: tuple[Part, ...] = ()
    is_error: bool = False
    server: bool = False
    running: bool = False
    """More results for the same call may follow."""
    has_status: bool = False
    custom: bool = False
    """It answers a free-text call."""
    namespace: str = ""
    layout: Layout = Layout()

    @property
    def id_at(self) -> str:
        return self.pointer + self.layout.id if self.id is not None else self.pointer

    @property
    def text(self) -> str:
        content = self.content
        if len(content) == 1 and type(only := content[0]) is Text:
            return only.text
        return "\n".join([part.text for part in content if isinstance(part, Text)])


def before_fallback(parts: Sequence[Part]) -> Sequence[Part]:
    """Those of a reply that a model made before the last one took over from it."""
    marks = [n for n, part in enumerate(parts) if type(part) is Other and part.kind == "fallback"]
    return parts[: marks[-1]] if marks else ()


class Tool(Struct, eq=False, kw_only=True):
    """One declaration. Equal declarations in a session are one object."""

    name: str
    kind: str = "function"
    """`function`, `custom` for free text, `output` for a reply's format, or a built-in's type."""
    description: str = ""
    schema: Json = None
    openapi: bool = False
    """The schema is in Gemini's OpenAPI subset, not JSON Schema."""
    strict: bool | None = None
    deferred: bool = False
    namespace: str = ""
    pointer: str = ""
    layout: Layout = Layout()
    raw: Json = None
    extras: tuple[str, ...] = ()
    output_at: str = ""
    """Where in `raw` the schema of its results is, if it has one."""

    @property
    def user_defined(self) -> bool:
        return self.kind in ("function", "custom")

    @property
    def name_at(self) -> str:
        return self.pointer + self.layout.name

    @property
    def description_at(self) -> str:
        return self.name_at.removesuffix("/name") + "/description"

    @property
    def schema_at(self) -> str:
        return self.pointer + self.layout.payload

    def moved_to(self, pointer: str) -> Tool:
        extras = tuple(pointer + at.removeprefix(self.pointer) for at in self.extras)
        return replace(self, pointer=pointer, extras=extras)


class Toolset(Struct, eq=False, dict=True):
    tools: tuple[Tool, ...] = ()
    pointer: str = "/tools"
    faults: tuple[Fault, ...] = ()

    @cached_property
    def by_name(self) -> dict[str, list[Tool]]:
        named = defaultdict(list)
        for tool in self.tools:
            named[tool.name].append(tool)
        return dict(named)


class ToolChoice(Struct, frozen=True):
    mode: Mode = "auto"
    names: tuple[str, ...] = ()
    """The only tools that may be called, if any are named."""
    parallel: bool | None = None
    pointer: str = ""
    """Empty if the request makes no choice."""
    names_at: tuple[str, ...] = ()
    parallel_at: str = ""


class Message(Struct, eq=False, gc=False):
    """One item of a history, read once however often it is resent."""

    role: Role
    parts: tuple[Part, ...] = ()
    wire: Json | bytes = None
    """The item as JSON, or its bytes."""
    faults: tuple[Fault, ...] = ()
    extras: tuple[str, ...] = ()
    """Pointers to fields that have no canonical meaning."""
    tools: tuple[Tool, ...] = ()
    """Tools declared in the middle of the history."""
    removed_tools: tuple[str, ...] = ()
    """Names of tools or namespaces, or EVERY_TOOL."""
    item_id: str = ""
    hides_history: bool = False
    """It stands for earlier items that the provider holds."""

    @property
    def raw(self) -> Json:
        """The item as JSON. It may be a new copy each time."""
        return loads(self.wire) if type(self.wire) is bytes else self.wire

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def results(self) -> list[Result]:
        return [part for part in self.parts if isinstance(part, Result)]

    def parts_under(self, pointer: str) -> list[Part]:
        """Its parts, with pointers into a body that has the message there."""
        return [replace(part, pointer=pointer + part.pointer) for part in self.parts]


class Request(Struct, eq=False, kw_only=True):
    """Everything in a request but its history."""

    model: str = ""
    system: tuple[Part, ...] = ()
    toolset: Toolset = field(default_factory=Toolset)
    choice: ToolChoice = ToolChoice()
    output: Tool | None = None
    """The format that the reply's text must have. With no schema, any JSON will do."""
    stream: bool = False
    max_tokens: int | None = None
    max_tokens_at: str = ""
    """Only where a provider refuses a low figure."""
    context_size: int = 0
    """If the request sets one, and lets the server cut what does not fit."""
    thinking_at: str = "/thinking"
    temperature: float | None = None
    top_p: float | None = None
    previous_id: str = ""
    """The stored reply that this request continues."""
    conversation_id: str = ""
    state_at: str = ""
    """The field that refers to history held by the provider."""
    hides_tools: bool = False
    inherits_tools: bool = False
    """It has the tools of the stored reply that it continues."""
    held_system: tuple[Part, ...] = ()
    """The system prompt that it inherits with them."""
    is_warm_up: bool = False
    """It prepares a connection or a cache, and asks for no reply."""
    history_at: str = ""
    raw: Object = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()
    extras: tuple[str, ...] = ()

    @property
    def system_text(self) -> str:
        return "\n\n".join(part.text for part in self.system if isinstance(part, Text))


class Usage(Struct, frozen=True, gc=False):
    """What a reply has used, counted alike in every dialect."""

    input: int = 0
    """Cache reads and writes included."""
    cached: int = 0
    """Read from the cache."""
    output: int = 0
    """Reasoning included."""
    written: int = 0
    """To the cache."""
    reasoning: int = 0
    written_for_hour: int = 0
    """Those of `written` that are kept for an hour, at a higher price."""
    searches: int = 0
    tier: str = ""
    """The service tier or speed, on which the price may depend."""
    stated_cost: float | None = None
    """In US dollars, where the provider gives it."""
    bills: tuple[tuple[str, Usage], ...] = ()
    """What is paid for, if that is not the counts above. An empty model is the turn's own."""
    is_cumulative: bool = False
    """The input adds up several passes on the server, so it is not the size of the prompt."""

    @classmethod
    def of_bills(cls, bills: Sequence[tuple[str, Usage]]) -> Usage:
        sums = map(sum, zip(*(usage.counts for _, usage in bills), strict=True))
        named = dict(zip(cls.__struct_fields__, sums, strict=False))
        return replace(cls(bills=tuple(bills), is_cumulative=True), **named)

    @property
    def counts(self) -> tuple[int, int, int, int, int]:
        return self.input, self.cached, self.output, self.written, self.reasoning

    @property
    def uncached(self) -> int:
        return max(0, self.input - self.cached - self.written)

    def __bool__(self) -> bool:
        """False if none was reported."""
        return bool(self.input or self.output)


class ProviderError(Struct, frozen=True):
    message: str
    code: str = ""
    pointer: str = ""
    param: str = ""
    """The request's field that it blames, in the provider's own notation."""


class Reply(Struct, eq=False, kw_only=True):
    """What a response says. Its pointers are into the body, reassembled if it was streamed."""

    id: str = ""
    model: str = ""
    parts: tuple[Part, ...] = ()
    parts_at: str = ""
    other_calls: tuple[Call, ...] = ()
    """Calls in choices or candidates after the first."""
    tools: tuple[Tool, ...] = ()
    """Tools that the reply itself loads."""
    item_ids: tuple[str, ...] = ()
    """Of the items under `parts_at`, where a later request can refer to them."""
    stop: Stop | None = None
    stop_text: str = ""
    stop_at: str = ""
    usage: Usage = Usage()
    error: ProviderError | None = None
    streamed: bool = False
    complete: bool = True
    """False for a stream that lacks its closing event."""
    faults: tuple[Fault, ...] = ()
    extras: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.model, self.stop_text = intern(self.model), intern(self.stop_text)

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def text(self) -> str:
        return "".join([part.text for part in self.parts if isinstance(part, Text)])
