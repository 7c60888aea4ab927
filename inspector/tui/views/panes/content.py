"""What one pane shows of each tool, call and result: the wire's own JSON, or its translation."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.turn import Answer, Link, SentCall, Step, Turn, TurnNodes
from inspector.dialects.base import Dialect
from inspector.model.canonical import Call, Part, Request, Result, Role, Tool, Toolset
from inspector.model.finding import Fault, Finding, Mark, Side
from inspector.model.jsontext import Json, Object, try_loads
from inspector.model.pointer import nearest, resolve, within
from inspector.providers.limits import Profile
from inspector.rules.checker import Checker, finding_of, severity_of
from inspector.rules.declarations import counted_tools
from inspector.rules.session import Session
from inspector.translation.adapt import Adapter, Loss
from inspector.translation.translate import Translator, adapt_reply
from inspector.tui.drawing.rows import Cell, Place
from inspector.tui.drawing.tree import PAYLOAD, Element, ancestors

_MOST_REFUSALS = 3


class Item(NamedTuple):
    """A tool, call or result in one pane. It has no element if it is lost in translation."""

    element: Element | None
    marks: Sequence[Mark] = ()
    losses: Sequence[Loss] = ()
    identifier: str | None = None
    remarks: Sequence[Cell] = ()

    def in_pane(self, index: int) -> Item:
        return self._replace(element=self.element._replace(pane=index)) if self.element else self


def _element(part: Tool | Call | Result, value: Json, place: Place) -> Element:
    layout = part.layout
    named = {layout.id: "id", layout.name: "name", layout.payload: PAYLOAD}
    if isinstance(part, Tool):
        named[layout.name.removesuffix("/name") + "/description"] = "description"
    return Element(value, place, {at: name for at, name in named.items() if at})


def _choice_element(request: Request, turn: int) -> Element:
    """The choice's own node if it is nested, else the top-level fields that make it."""
    choice = request.choice
    if choice.pointer.count("/") > 1:
        return Element(resolve(request.raw, choice.pointer), Place(turn, "request", choice.pointer))
    keys = (at.split("/")[1] for at in (choice.pointer, choice.parallel_at) if at)
    return Element({key: request.raw[key] for key in keys}, Place(turn))


class WirePane:
    """Gives the items of a turn as they were really sent."""

    def __init__(self, turn: Turn, session: Session) -> None:
        self.turn, self.dialect, self.session = turn, turn.dialect, session
        self.nodes = TurnNodes(turn)
        self._indexes: dict[Turn, dict[tuple[Side, str], list[Mark]]] = {}

    @cached_property
    def marks(self) -> list[Mark]:
        return self._marks_of(self.turn)

    def _marks_of(self, turn: Turn) -> list[Mark]:
        """A provider's error is marked at the node that it names too, unless a finding is there."""
        marks = self.session.marks(turn)
        for error in (mark.finding for mark in self.session.reply_marks(turn)):
            if (at := error.request_pointer) and not error.follows_from:
                marks.append(Mark(error.in_request(), at))
        return marks

    def marks_in(self, turn: Turn, side: Side, pointer: str) -> Sequence[Mark]:
        if turn not in self._indexes:
            index = self._indexes[turn] = defaultdict(list)
            for mark in self._marks_of(turn):
                for above in ancestors(mark.pointer):
                    index[mark.finding.side, above].append(mark)
        return self._indexes[turn].get((side, pointer), ())

    def _item(
        self, part: Tool | Call | Result, value: Json, turn: Turn, side: Side, at: str
    ) -> Item:
        element = _element(part, value, Place(turn.number, side, at))
        identifier = None if isinstance(part, Tool) else part.id
        return Item(element, self.marks_in(turn, side, at), (), identifier)

    def tool(self, tool: Tool) -> Item:
        side: Side = "response" if tool in self.turn.reply.tools else "request"
        return self._item(tool, tool.raw, self.turn, side, tool.pointer)

    def tool_count(self) -> int:
        later = {(tool.namespace, tool.name) for tool in self.turn.step.tools if tool.user_defined}
        return counted_tools(self.turn.request.toolset, self.dialect) + len(later)

    def sent_id(self, sent: SentCall) -> str | None:
        return sent.call.id

    def choice(self) -> Item:
        turn, element = self.turn, _choice_element(self.turn.request, self.turn.number)
        at = element.place.pointer
        pointers = [at] if at else ["/" + key for key in element.value]
        return Item(element, [m for each in pointers for m in self.marks_in(turn, "request", each)])

    def call(self, call: Call, step: Step | None = None) -> Item:
        """A call of the reply or, given its step, of the history."""
        if step:
            value = resolve(step.message.raw, call.pointer)
            return self._item(call, value, self.turn, "request", step.pointer + call.pointer)
        value = self.nodes.resolve("response", call.pointer)
        return self._item(call, value, self.turn, "response", call.pointer)

    def result(self, result: Result, step: Step, turn: Turn) -> Item:
        value = resolve(step.message.raw, result.pointer)
        return self._item(result, value, turn, "request", step.pointer + result.pointer)

    def answer(self, answer: Answer) -> Item:
        """The result that a later request gave to one of the reply's calls."""
        later = self.session.turn(answer.turn)
        step = TurnNodes(later).step_at(answer.step_at)
        return self.result(answer.result, step, later) if answer.result and step else Item(None)

    def whole_json(self) -> Object:
        """The request and the reply, to paste into code."""
        return {"request": self.turn.request_body(), "response": self.turn.reply_body()}

    def node(self, side: Side, pointer: str) -> Item:
        """Any other node that has a finding."""
        turn, request = self.turn, self.turn.request
        inside = [m for m in self.marks if m.finding.side == side and within(m.pointer, pointer)]
        own = [mark for mark in inside if mark.pointer == pointer]
        if side == "request" and pointer in ("", request.history_at, request.toolset.pointer):
            return Item(None, own)
        element = Element(self.nodes.resolve(side, pointer), Place(turn.number, side, pointer))
        return Item(element if element.value != "" else None, inside if pointer else own)

    def request_losses(self) -> Sequence[Loss]:
        return ()

    def reply_losses(self) -> Sequence[Loss]:
        return ()


class Projection:
    """One dialect's tools in another, translated and checked once."""

    def __init__(self, source: Dialect, target: Dialect, profile: Profile) -> None:
        self.adapter, self._checker = Adapter(source, target), Checker(profile, target)
        self.tools: dict[Tool, Item] = {}
        self._translator, self._profile = Translator(target), profile
        self._refusals: dict[int, list[Finding]] = {}

    def refusals(self, turn: Turn) -> list[Finding]:
        """The errors of a turn's request, once it is translated."""
        if turn.number not in self._refusals:
            checked = Session.of(
                [self._translator.exchange(turn)], self._profile, is_translation=True
            )
            own = [f for f in checked.findings if f.side == "request" and f.severity == "error"]
            self._refusals[turn.number] = [replace(f, target=self.adapter.target.name) for f in own]
        return self._refusals[turn.number]

    def _mark(self, fault: Fault, body: Json) -> Mark:
        finding = finding_of(fault, severity_of(fault), 0, "request", fault.pointer)
        finding.target = self.adapter.target.name
        return Mark(finding, nearest(body, fault.pointer))

    def tool(self, tool: Tool) -> Item:
        if tool not in self.tools:
            element, marks, target = None, [], self.adapter.target
            if adapted := self.adapter.tool(tool):
                body = target.write_request(Request(toolset=Toolset((adapted,))))
                for written in target.read_tools(body).tools:
                    element = _element(written, written.raw, Place(0, "request", written.pointer))
                    marks = [self._mark(fault, body) for fault in self._checker.tools([written])]
            self.tools[tool] = Item(element, marks, self.adapter.take_losses())
        return self.tools[tool]


class TranslatedPane(WirePane):
    """The same turn as another provider would have it."""

    def __init__(self, turn: Turn, session: Session, projection: Projection) -> None:
        super().__init__(turn, session)
        self.projection, self._adapter = projection, projection.adapter
        self.dialect = projection.adapter.target

    def tool(self, tool: Tool) -> Item:
        return self.projection.tool(tool)

    def tool_count(self) -> int:
        return len({tool.name for tool in self.turn.tools if tool.user_defined})

    def sent_id(self, sent: SentCall) -> str | None:
        identifier = self._adapter.call_id(sent)
        self._adapter.take_losses()
        return identifier

    def choice(self) -> Item:
        functions = [tool for tool in self.turn.tools if tool.user_defined]
        choice = self._adapter.choice(self.turn.request.choice, bool(functions))
        named = tuple(tool for tool in functions if tool.name in choice.names)
        toolset = Toolset(named if self.dialect.has("custom-tools") else ())
        body = self.dialect.write_request(Request(toolset=toolset, choice=choice))
        element = _choice_element(self.dialect.read_request(body, ""), 0)
        return Item(element if element.value else None, (), self._adapter.take_losses())

    def _written(self, role: Role, part: Part | None, *, first: bool = True) -> Item:
        """Reading back what was written finds the part's node and fields in any dialect."""
        losses = self._adapter.take_losses()
        if not isinstance(part, Call | Result):
            return Item(None, (), losses)
        # Only the first of parallel calls may be signed, so a later one is written after another.
        raw = self.dialect.write_messages(role, [part] if first else [part, part])[-1]
        read = [p for p in self.dialect.read_message(raw).parts if isinstance(p, Call | Result)][-1]
        element = _element(read, resolve(raw, read.pointer), Place(0, "request", read.pointer))
        return Item(element, (), losses, part.id)

    def call(self, call: Call, step: Step | None = None) -> Item:
        adapter, holder = self._adapter, step.message if step else self.turn.reply
        adapted = adapter.sent_call(call, step) if step else adapter.reply_call(call, self.turn)
        return self._written("assistant", adapted, first=call is holder.calls[0])

    def result(self, result: Result, step: Step, turn: Turn) -> Item:
        link = next((link for link in step.links if link.result is result), Link(result, None))
        return self._written("user", self._adapter.result(link)[0])

    def whole_json(self) -> Object:
        plain = replace(self.turn, reply=replace(self.turn.reply, streamed=False))
        exchange = Translator(self.dialect).exchange(plain)
        request, response = try_loads(bytes(exchange.request)), try_loads(exchange.response)
        return {"request": request, "response": response}

    def node(self, side: Side, pointer: str) -> Item:
        error = self.turn.reply.error
        is_error = side == "response" and error and pointer == error.pointer
        return Item(None, remarks=self._verdict() if is_error else ())

    def _verdict(self) -> list[Cell]:
        """In the place of the wire's error: what this provider's rules say of the request."""
        label, cells = self.dialect.label, []
        for finding in self.projection.refusals(self.turn)[:_MOST_REFUSALS]:
            said = [(f"✗ {label} would refuse it: ", "*error"), (finding.message, "text")]
            cells.append(Cell(said, 1, wraps=True, value=finding.message, findings=[finding]))
        passed = [("✓ ", "ok"), (f"no known rule of {label} refuses this request", "muted")]
        return cells or [Cell(passed, 1, wraps=True)]

    def request_losses(self) -> Sequence[Loss]:
        request = self.turn.request
        self._adapter.extras(request.extras)
        if request.state_at and self.turn.step.blind:
            self._adapter.lose(request.state_at, "history that the provider holds", material=True)
        return self._adapter.take_losses()

    def reply_losses(self) -> Sequence[Loss]:
        adapt_reply(self.turn, self._adapter, "")
        calls = {call.pointer for call in self.turn.reply.calls}
        losses = self._adapter.take_losses()
        return [loss for loss in losses if calls.isdisjoint(ancestors(loss.pointer))]
