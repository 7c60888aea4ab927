"""The nodes of the graph: turns, the steps of their histories, and the calls and results in those.

Every reference points back in time, so the graph has no cycle and is freed once it is dropped.
"""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Literal

from msgspec import Struct, field

from inspector.dialects.base import Dialect
from inspector.dialects.replies import read_reply
from inspector.model.body import History
from inspector.model.canonical import Call, Media, Message, Reply, Request, Result, Text, Tool
from inspector.model.exchange import Exchange
from inspector.model.finding import Side
from inspector.model.jsontext import Json, try_loads
from inspector.model.pointer import nearest, replaced, resolve, within
from inspector.providers.prices import NO_SERVICE
from inspector.providers.record import Provider

UNIQUE_ID_LENGTH, UNIQUE_TEXT_LENGTH = 16, 40
"""Two replies do not have the same id, or the same text, of this length by chance."""
_MOST_ATTEMPTS = 20
_MOST_PARTS_SEARCHED = 8

type Outcome = Literal["answered", "wrong-id", "missing"]
type LinkKind = Literal["answer", "update", "duplicate", "wrong-id", "orphan"]
"""An `update` is for a call that was no longer waiting, such as one whose result said `running`."""


class SentCall(Struct, frozen=True, eq=False):
    """A call in a history."""

    call: Call
    step_at: str
    depth: int
    """Of its step."""
    index: int
    """Among the calls of its step."""
    origin: Turn | None
    source: Call | None
    """The same call in the origin's reply."""
    origin_is_sure: bool = True
    blind: bool = False
    reuse: int = 0
    """How many calls of earlier messages have this id."""
    shares_id_in: Literal["message", "history"] | None = None


class Waiting(Struct, frozen=True, eq=False):
    """The calls with no result so far, as a chain with a link for each reply that made some."""

    before: Waiting | None
    calls: tuple[SentCall, ...]
    cut_off_at: str | None = None
    """The node that stands where their results were due."""

    def backwards(self) -> Iterator[Waiting]:
        link: Waiting | None = self
        while link:
            yield link
            link = link.before


class Link(Struct, frozen=True):
    """A result in a history, and the call that it answers or was evidently meant for."""

    result: Result
    sent: SentCall | None
    kind: LinkKind = "answer"
    cut_off_at: str | None = None
    """What came between the call and this result, where the dialect allows nothing."""
    dropped_from: Turn | None = None
    """For an orphan: the turn that made its call."""


class Step(Struct, frozen=True, eq=False):
    """A history up to one message. Later turns share the steps that they resend."""

    before: Step | None
    message: Message
    node: History | None = None
    """None for the root, and for a reply that the provider holds."""
    pointer: str = ""
    depth: int = 0
    stored: int = 0
    """The depth up to which the provider holds the history, and the request does not."""
    blind: bool = False
    """Earlier history exists that the session does not show."""
    origin: Turn | None = None
    """The turn whose reply this message repeats."""
    origin_is_sure: bool = False
    is_reference: bool = False
    """The request names the origin's item by its id, and `message` has that item's parts."""
    prefix_is_intact: bool = False
    """What precedes it is what the origin's request held."""
    calls: tuple[SentCall, ...] = ()
    links: tuple[Link, ...] = ()
    waiting: Waiting | None = None
    has_shared_ids: bool = False
    """Two calls of the history up to here have one id."""
    repeats_item: bool = False
    lacks_item: str = ""
    """The id of the item before this one in the origin's reply, if the history does not have it."""
    stray_results: tuple[Result, ...] = ()
    """Of server-run tools, with no call before them."""
    tools: tuple[Tool, ...] = ()
    """Those that the history up to here declares."""
    removed_tools: tuple[str, ...] = ()
    replaced_at: int | None = None
    """If the history has replaced every tool: the first of `tools` that is still offered."""

    def has_removed(self, call: Call) -> bool:
        if not self.removed_tools:
            return False
        names = {call.name, call.namespace} - {""}
        if self.replaced_at is not None and names.isdisjoint(
            t.name for t in self.tools[self.replaced_at :]
        ):
            return True
        return not names.isdisjoint(self.removed_tools)

    def backwards(self) -> Iterator[Step]:
        step = self
        while step.before:
            yield step
            step = step.before

    @property
    def is_prompt(self) -> bool:
        """The user speaks, and does not merely return results."""
        if self.message.role != "user" or self.links:
            return False
        return any(isinstance(part, Text | Media) for part in self.message.parts)


class Answer(Struct, frozen=True, gc=False):
    """What became of a call in a later request. It names that turn by number, to make no cycle."""

    outcome: Outcome
    turn: int
    sent_at: float
    step_at: str = ""
    result: Result | None = None

    @property
    def result_at(self) -> str:
        return self.step_at + (self.result.pointer if self.result else "")


class Turn(Struct, frozen=True, eq=False, kw_only=True):
    """An exchange that asks a model to generate, and its place in its conversation.

    Only the graph changes it, and only by adding what arrives later: the reply, the answers and
    the outer hop.
    """

    number: int
    exchange: Exchange
    dialect: Dialect
    request: Request
    provider: Provider | None
    on_vendor_host: bool
    step: Step
    """The last of its history."""
    meaning: int = 0
    """Equal for histories that say the same."""
    conversation: int = 0
    parent: Turn | None = None
    """The turn that this one continues."""
    twin: Turn | None = None
    """The latest earlier turn with the same meaning."""
    first_twin: int | None = None
    retry_of: int | None = None
    outer: Turn | None = None
    """If a gateway has sent this turn: the one that it relays."""
    reply: Reply = field(default_factory=Reply)
    answers: Mapping[Call, Answer] = field(default_factory=dict)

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

    @property
    def price_url(self) -> str:
        """Where its price is looked up."""
        is_local = self.provider is not None and self.provider.is_self_hosted
        return NO_SERVICE if is_local else self.exchange.url

    @property
    def price_model(self) -> str:
        """A request may name an alias or a deployment, and its reply the model itself."""
        return self.reply.model or self.request.model

    def tool_for(self, call: Call) -> Tool | None:
        named = self.request.toolset.by_name.get(call.name, [])
        if later := self.step.tools + self.reply.tools:
            named = named + [tool for tool in later if tool.name == call.name]
        if len(named) < 2:
            return named[0] if named else None
        best = [tool for tool in named if tool.namespace == call.namespace and tool.schema]
        defined = [tool for tool in named if tool.kind != "reference"]
        return (best or defined or named)[-1]

    def last_accepted(self) -> Turn | None:
        """Among the latest few turns that this one continues."""
        earlier = self.parent
        for _ in range(_MOST_ATTEMPTS):
            if earlier is None or not earlier.failed:
                return earlier
            earlier = earlier.parent
        return None

    def sent_steps(self) -> list[Step]:
        """The steps of the items that this request carries, oldest first."""
        return list(self.sent_steps_backwards())[::-1]

    def sent_steps_backwards(self) -> Iterator[Step]:
        stored = self.step.stored
        return takewhile(lambda step: step.depth > stored, self.step.backwards())

    def newest_steps(self) -> Iterator[Step]:
        """Those since the model last spoke, latest first."""
        return takewhile(lambda step: not (step.origin or step.calls), self.step.backwards())

    def request_body(self) -> Json:
        body, at = self.request.raw, self.request.history_at
        if not body:
            data = bytes(self.exchange.request)
            parsed = try_loads(data)
            return data.decode(errors="replace") if parsed is None else parsed
        if type(lead := resolve(body, at)) is not list:
            return body
        return replaced(body, at, lead + [step.message.raw for step in self.sent_steps()])

    def reply_body(self) -> Json:
        return read_reply(self.dialect, self.exchange.status, self.exchange.response)[1]

    def body(self, side: Side) -> Json:
        return self.request_body() if side == "request" else self.reply_body()


class TurnNodes:
    """Looks up the nodes of one turn's bodies. Any number of look-ups costs one pass at most."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._steps: dict[str, Step] = {}
        self._earlier = turn.sent_steps_backwards()
        self._bodies: dict[Side, Json] = {}

    def step_at(self, pointer: str) -> Step | None:
        """The step that holds a node of the request."""
        history_at = self._turn.request.history_at
        if not within(pointer, history_at):
            return None
        item_at = "/".join(pointer.split("/")[: history_at.count("/") + 2])
        while item_at not in self._steps and (step := next(self._earlier, None)):
            self._steps[step.pointer] = step
        return self._steps.get(item_at) or self._steps.get(history_at)

    def resolve(self, side: Side, pointer: str) -> Json:
        if side == "request" and (step := self.step_at(pointer)):
            return resolve(step.message.raw, pointer.removeprefix(step.pointer))
        if side == "response" and (found := self._in_arguments(pointer)) is not None:
            return found
        if side not in self._bodies:
            self._bodies[side] = self._turn.body(side)
        return resolve(self._bodies[side], pointer)

    def _in_arguments(self, pointer: str) -> Json:
        """Most findings in a reply are there, and its calls save reading the stream again."""
        parts = self._turn.reply.parts[:_MOST_PARTS_SEARCHED]
        for call in (part for part in parts if type(part) is Call and part.kind == "function"):
            if call.arguments and call.layout.payload and within(pointer, call.arguments_at):
                as_sent = call.arguments if call.text is None else call.text
                return resolve(as_sent, pointer.removeprefix(call.arguments_at))
        return None

    def nearest_in_request(self, pointer: str) -> str:
        """The pointer, or its closest ancestor that exists."""
        request = self._turn.request
        if pointer == request.history_at or not within(pointer, request.history_at):
            return nearest(request.raw, pointer)
        if (step := self.step_at(pointer)) is None:
            return pointer
        return step.pointer + nearest(step.message.raw, pointer.removeprefix(step.pointer))
