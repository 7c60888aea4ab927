"""A turn, and the steps of its history."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import Struct, field

from inspector.dialects.base import Dialect
from inspector.dialects.replies import read_reply
from inspector.model.body import History
from inspector.model.canonical import Call, Media, Message, Reply, Request, Result, Text, Tool
from inspector.model.exchange import Exchange
from inspector.model.finding import SEVERITIES, Fault, Mark, Severity, Side
from inspector.model.jsontext import Json, try_loads
from inspector.model.pointer import nearest, replaced, resolve, within

Outcome: TypeAlias = Literal["answered", "wrong-id", "missing"]


class Pending(Struct, frozen=True):
    """A call in a history."""

    call: Call
    step: "Step"
    source: Call | None
    """The same call in the reply that made it."""
    reuse: int = 0
    """How many earlier messages have a call with this id."""
    cut_off_at: str | None = None
    """The node that stands where its result was due."""


class Link(Struct, frozen=True):
    """A result in a history, and the call that it answers."""

    result: Result
    pending: Pending | None
    wrong_id: bool = False


class Step(Struct, eq=False):
    """A history up to one message. Later turns share the steps that they resend."""

    before: "Step | None"
    message: Message
    node: History | None = None
    pointer: str = ""
    depth: int = 0
    stored: int = 0
    """The depth up to which the provider holds the history, and the request does not."""
    origin: "Turn | None" = None
    """The turn whose reply this message repeats."""
    origin_is_sure: bool = False
    is_reference: bool = False
    """The request names the origin's item by its id, and `message` has that item's parts."""
    prefix_is_intact: bool = False
    """What precedes it is what the origin's request held."""
    calls: tuple[Pending, ...] = ()
    links: tuple[Link, ...] = ()
    waiting: tuple[Pending, ...] = ()
    """Calls with no result so far."""
    faults: tuple[Fault, ...] = ()
    """Of the whole history up to here."""
    tools: tuple[Tool, ...] = ()
    removed_tools: tuple[str, ...] = ()
    blind: bool = False
    """Earlier history exists that the session does not show."""

    def backwards(self) -> Iterator["Step"]:
        step = self
        while step.before:
            yield step
            step = step.before

    @property
    def is_prompt(self) -> bool:
        """The user speaks, and does not merely return results."""
        parts = self.message.parts
        spoken = self.message.role == "user" and any(
            isinstance(part, Text | Media) for part in parts
        )
        return spoken and not self.links


class Answer(Struct, frozen=True):
    """What became of a call in a later request."""

    outcome: Outcome
    turn: "Turn"
    step: Step
    result: Result | None = None


class Turn(Struct, eq=False, kw_only=True):
    number: int
    exchange: Exchange
    dialect: Dialect
    request: Request
    on_vendor_host: bool
    step: Step
    meaning: int = 0
    """Equal for histories that say the same."""
    conversation: int = 0
    parent: "Turn | None" = None
    """The turn that this one continues."""
    last_child: "Turn | None" = None
    retry_of: int | None = None
    reply: Reply = field(default_factory=Reply)
    answers: dict[Call, Answer] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)

    @property
    def model(self) -> str:
        return self.request.model or self.reply.model

    @property
    def failed(self) -> bool:
        exchange, reply = self.exchange, self.reply
        return exchange.finished and bool(reply.error or reply.stop is None or not reply.complete)

    @property
    def is_redirected(self) -> bool:
        """Clients follow these two with the same request, so nothing has gone wrong."""
        return self.exchange.status in (307, 308)

    @property
    def tools(self) -> tuple[Tool, ...]:
        """Everything declared, at the top of the request or since."""
        return self.request.toolset.tools + self.step.tools + self.reply.tools

    def tool_for(self, call: Call) -> Tool | None:
        named = [tool for tool in self.tools if tool.name == call.name]
        best = [tool for tool in named if tool.namespace == call.namespace and tool.schema]
        defined = [tool for tool in named if tool.kind != "reference"]
        return (best or defined or named)[-1] if named else None

    def count(self, severity: Severity) -> int:
        return sum(mark.finding.severity == severity for mark in self.marks)

    @property
    def worst(self) -> Severity | None:
        return next((severity for severity in SEVERITIES if self.count(severity)), None)

    def sent_steps(self) -> list[Step]:
        """The steps of the items that this request carries, oldest first."""
        steps = []
        for step in self.step.backwards():
            if step.depth <= self.step.stored:
                break
            steps.append(step)
        return steps[::-1]

    def request_body(self) -> Json:
        body, at = self.request.raw, self.request.history_at
        if not body:
            data = bytes(self.exchange.request)
            parsed = try_loads(data)
            return data.decode(errors="replace") if parsed is None else parsed
        if type(lead := resolve(body, at)) is not list:
            return body
        return replaced(body, at, lead + [step.message.raw for step in self.sent_steps()])

    def nearest_in_request(self, pointer: str) -> str:
        """The pointer, or its closest ancestor that exists, without rebuilding the history."""
        if pointer == self.request.history_at or not within(pointer, self.request.history_at):
            return nearest(self.request.raw, pointer)
        step = next((s for s in self.step.backwards() if within(pointer, s.pointer)), None)
        if step is None:
            return pointer
        return step.pointer + nearest(step.message.raw, pointer.removeprefix(step.pointer))

    def reply_body(self) -> Json:
        return read_reply(self.dialect, self.exchange.status, self.exchange.response)[1]

    def body(self, side: Side) -> Json:
        return self.request_body() if side == "request" else self.reply_body()
