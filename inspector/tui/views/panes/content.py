"""What one pane shows of each tool, call and result: the wire's own JSON, or its translation."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.turn import Answer, Link, Step, Turn, TurnNodes
from inspector.dialects.base import Dialect
from inspector.model.canonical import (
    Call,
    Layout,
    Part,
    Request,
    Result,
    Role,
    Tool,
    ToolChoice,
    Toolset,
)
from inspector.model.finding import Fault, Mark, Side
from inspector.model.jsontext import Json, Object, try_loads
from inspector.model.pointer import nearest, resolve, within
from inspector.providers.limits import Profile
from inspector.rules.checker import Checker, finding_of, severity_of
from inspector.rules.declarations import counted_tools
from inspector.rules.session import Session
from inspector.translation.adapt import Adapter, Loss
from inspector.translation.translate import Translator, adapt_reply
from inspector.tui.drawing.rows import Place
from inspector.tui.drawing.tree import PAYLOAD, Element, ancestors


class Item(NamedTuple):
    element: Element | None
    marks: Sequence[Mark] = ()
    losses: Sequence[Loss] = ()
    identifier: str | None = None


def _fields(layout: Layout, *, described: bool = False) -> dict[str, str]:
    named = {layout.id: "id", layout.name: "name", layout.payload: PAYLOAD}
    if described:
        named[layout.name.removesuffix("/name") + "/description"] = "description"
    return {at: name for at, name in named.items() if at}


def _choice_fields(body: Json, choice: ToolChoice) -> Object:
    keys = (at.split("/")[1] for at in (choice.pointer, choice.parallel_at) if at)
    return {key: body[key] for key in keys}


class WirePane:
    """What was really sent."""

    def __init__(self, turn: Turn, session: Session) -> None:
        self.turn, self.dialect, self.session = turn, turn.dialect, session
        self.nodes = TurnNodes(turn)
        self._indexes: dict[Turn, dict[tuple[Side, str], list[Mark]]] = {}

    @cached_property
    def marks(self) -> list[Mark]:
        return self.session.marks(self.turn)

    def marks_in(self, turn: Turn, side: Side, pointer: str) -> Sequence[Mark]:
        if turn not in self._indexes:
            index = self._indexes[turn] = defaultdict(list)
            for mark in self.session.marks(turn):
                for above in ancestors(mark.pointer):
                    index[mark.finding.side, above].append(mark)
        return self._indexes[turn].get((side, pointer), ())

    def _item(
        self,
        turn: Turn,
        side: Side,
        pointer: str,
        value: Json,
        fields: dict[str, str],
        identifier: str | None = None,
    ) -> Item:
        element = Element(value, Place(turn.number, side, pointer), fields)
        return Item(element, self.marks_in(turn, side, pointer), (), identifier)

    def tool(self, tool: Tool) -> Item:
        side: Side = "response" if tool in self.turn.reply.tools else "request"
        return self._item(
            self.turn, side, tool.pointer, tool.raw, _fields(tool.layout, described=True)
        )

    def tool_count(self) -> int:
        return counted_tools(self.turn.request.toolset, self.dialect)

    def choice(self) -> Item:
        request, turn = self.turn.request, self.turn
        at = request.choice.pointer
        if at.count("/") > 1:
            return self._item(turn, "request", at, resolve(request.raw, at), {})
        fields = _choice_fields(request.raw, request.choice)
        marks = [mark for key in fields for mark in self.marks_in(turn, "request", "/" + key)]
        return Item(Element(fields, Place(turn.number)), marks)

    def call(self, call: Call, step: Step | None = None) -> Item:
        """A call of the reply or, given its step, of the history."""
        value = (
            resolve(step.message.raw, call.pointer)
            if step
            else self.nodes.resolve("response", call.pointer)
        )
        side: Side = "request" if step else "response"
        pointer = (step.pointer if step else "") + call.pointer
        return self._item(self.turn, side, pointer, value, _fields(call.layout), call.id)

    def result(self, result: Result, step: Step, turn: Turn) -> Item:
        value = resolve(step.message.raw, result.pointer)
        return self._item(
            turn, "request", step.pointer + result.pointer, value, _fields(result.layout), result.id
        )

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
        turn = self.turn
        if side == "request" and pointer in (
            "",
            turn.request.history_at,
            turn.request.toolset.pointer,
        ):
            return Item(
                None, [m for m in self.marks if (m.finding.side, m.pointer) == (side, pointer)]
            )
        marks = [m for m in self.marks if m.finding.side == side and within(m.pointer, pointer)]
        element = Element(self.nodes.resolve(side, pointer), Place(turn.number, side, pointer))
        return Item(
            element if element.value != "" else None,
            marks if pointer else [m for m in marks if not m.pointer],
        )

    def request_losses(self) -> Sequence[Loss]:
        return ()

    def reply_losses(self) -> Sequence[Loss]:
        return ()


class Projection:
    """One dialect's tools in another, translated and checked once."""

    def __init__(self, source: Dialect, target: Dialect, profile: Profile) -> None:
        self.adapter, self._checker = Adapter(source, target), Checker(profile, target)
        self.tools: dict[Tool, Item] = {}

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
                    fields = _fields(written.layout, described=True)
                    element = Element(written.raw, Place(0, "request", written.pointer), fields)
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

    def choice(self) -> Item:
        functions = tuple(tool for tool in self.turn.tools if tool.user_defined)
        choice = self._adapter.choice(self.turn.request.choice, bool(functions))
        named = Toolset(
            tuple(
                tool
                for tool in functions
                if tool.name in choice.names and self.dialect.has("custom-tools")
            )
        )
        body = self.dialect.write_request(Request(toolset=named, choice=choice))
        written = self.dialect.read_request(body, "").choice
        nested = written.pointer.count("/") > 1
        value = resolve(body, written.pointer) if nested else _choice_fields(body, written)
        element = Element(value, Place(0, "request", written.pointer if nested else ""))
        return Item(element if value else None, (), self._adapter.take_losses())

    def _written(self, role: Role, part: Part | None, *, first: bool = True) -> Item:
        """Reading back what was written finds the part's node and fields in any dialect."""
        losses = self._adapter.take_losses()
        if not isinstance(part, Call | Result):
            return Item(None, (), losses)
        # Only the first of parallel calls may be signed, so a later one is written after another.
        raw = self.dialect.write_messages(role, [part] if first else [part, part])[-1]
        read = [p for p in self.dialect.read_message(raw).parts if isinstance(p, Call | Result)][-1]
        element = Element(
            resolve(raw, read.pointer), Place(0, "request", read.pointer), _fields(read.layout)
        )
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
        return {
            "request": try_loads(bytes(exchange.request)),
            "response": try_loads(exchange.response),
        }

    def node(self, side: Side, pointer: str) -> Item:
        error = self.turn.reply.error
        if side == "response" and error and pointer == error.pointer:
            status = self.turn.exchange.status
            body = self.dialect.write_error(status if status >= 300 else 500, error.message)
            return Item(Element(body.get("error", body), Place(0, side, "/error")))
        return Item(None)

    def request_losses(self) -> Sequence[Loss]:
        request = self.turn.request
        self._adapter.extras(request.extras)
        if request.state_at and self.turn.step.blind:
            self._adapter.lose(request.state_at, "history that the provider holds", material=True)
        return self._adapter.take_losses()

    def reply_losses(self) -> Sequence[Loss]:
        adapt_reply(self.turn, self._adapter, "")
        calls = {call.pointer for call in self.turn.reply.calls}
        return [
            loss
            for loss in self._adapter.take_losses()
            if calls.isdisjoint(ancestors(loss.pointer))
        ]
