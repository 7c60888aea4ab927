"""The sections of the panes, row for row: declaration, request, call, id and result."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import TypeVar

from inspector.analysis.turn import Step, Turn, TurnNodes
from inspector.model.canonical import Call, Result, Tool
from inspector.model.finding import Finding, Side
from inspector.model.pointer import within
from inspector.tui.drawing.rows import MORE, Cell, Look, Place, Row, Span
from inspector.tui.views.panes.alignment import align, is_flagged, loss_lines, slot
from inspector.tui.views.panes.captions import (
    correlation,
    gauge,
    gist_of,
    no_reply,
    reply_text,
    tool_traits,
)
from inspector.tui.views.panes.content import Item, TranslatedPane, WirePane
from inspector.tui.views.view import Page, Scene, View

_T = TypeVar("_T")
_OPEN_BY_DEFAULT = 4
_TOOLS_LISTED = 5
_TOOLS_CHECKED_AT_ONCE = 24
_A_PAGE = 24


def _keyed(prefix: str, things: Sequence[_T], name: Callable[[_T], str]) -> dict[str, _T]:
    """By name and occurrence, which is what two runs of one loop have in common."""
    seen: Counter[str] = Counter()
    keyed = {}
    for thing in things:
        label = name(thing).replace("/", "∕")
        seen[label] += 1
        keyed[f"{prefix}:{label}#{seen[label]}"] = thing
    return keyed


def _union(dictionaries: Sequence[dict[str, _T]]) -> dict[str, _T]:
    return {key: thing for each in dictionaries for key, thing in each.items()}


class PaneRows:
    """Builds the rows once. Every finding of the turn ends up in exactly one section."""

    def __init__(self, panes: Sequence[WirePane | None], look: Look) -> None:
        self._panes, self._look = panes, look
        self._turns = list(dict.fromkeys(pane.turn for pane in panes if pane))
        translated = any(isinstance(pane, TranslatedPane) for pane in panes)
        wires = [
            index
            for index, pane in enumerate(panes)
            if pane and not isinstance(pane, TranslatedPane)
        ]
        self._shared = wires[0] if translated else None
        self._placed: set[tuple[Finding, str]] = set()
        self._calls = self._each(
            lambda turn: _keyed("call", turn.reply.calls, lambda call: call.name)
        )
        self.unchecked: list[Callable[[], object]] = []
        """Translations of folded tools that are still to be made, for when the app is idle."""

    def _each(self, make: Callable[[Turn], dict[str, _T]]) -> list[dict[str, _T]]:
        made = {turn: make(turn) for turn in self._turns}
        return [made[pane.turn] if pane else {} for pane in self._panes]

    def _items(
        self, key: str, things: Sequence[dict[str, _T]], show: Callable[[WirePane, _T], Item]
    ) -> list[Item | None]:
        return [
            show(pane, own[key]) if pane and key in own else None
            for pane, own in zip(self._panes, things, strict=True)
        ]

    def _slot(
        self,
        key: str,
        title: Sequence[Span],
        items: Sequence[Item | None],
        opened: bool,
        call: Call | None = None,
        gist: str = "",
    ) -> list[Row]:
        self._placed |= {
            (mark.finding, mark.pointer) for item in items if item for mark in item.marks
        }
        return slot(
            key,
            title,
            items,
            self._look,
            opened=opened,
            shared=self._shared,
            call=call,
            gist=gist if self._shared is not None else "",
        )

    def _row(
        self, key: str, make: Callable[[WirePane], Cell | None], is_open: bool | None = None
    ) -> Row:
        return Row([make(pane) if pane else None for pane in self._panes], key, is_open)

    def _heading(self, title: str, right: Callable[[WirePane], list[Span]] = lambda _: []) -> Row:
        row = self._row(title, lambda pane: Cell([(title, "*accent")], right=right(pane)))
        row.heading = True
        return row

    def _more(self, key: str, count: int) -> list[Row]:
        return (
            [self._row(key + MORE, lambda _: Cell([(f"▸ {count:,} more", "muted")]), False)]
            if count > 0
            else []
        )

    def rows(self) -> list[Row]:
        declaration, calls = self._declaration(), self._reply()
        request = self._faulty("request")
        calls += self._faulty("response")
        ending = [*self._ids(), *self._results()] if any(self._calls) else self._carried()
        title = "CALL" if any(self._calls) else "REPLY"
        return [
            *declaration,
            *([self._heading("REQUEST"), *request] if request else []),
            self._heading(title),
            *(calls or [self._row("empty", no_reply)]),
            *ending,
        ]

    # Declaration

    def _declaration(self) -> list[Row]:
        tools = self._each(
            lambda turn: _keyed(
                "tool", [t for t in turn.tools if t.kind != "reference"], lambda tool: tool.name
            )
        )
        everything, called = _union(tools), {call.name for call in _union(self._calls).values()}
        urgent = {key for key in everything if self._tool_needs_a_look(key, tools, len(everything))}
        wanted = {key for key, tool in everything.items() if self._is_sought(tool)}
        ordered = sorted(
            everything,
            key=lambda key: (
                everything[key].name not in called,
                key not in wanted,
                key not in urgent,
            ),
        )
        first = min(
            _A_PAGE,
            sum(tool.name in called or key in urgent | wanted for key, tool in everything.items())
            if len(urgent) < _A_PAGE
            else _A_PAGE,
        )
        listed = (
            max(first, min(len(ordered), _TOOLS_LISTED))
            + self._look.folds.shown("tools", _A_PAGE)
            - _A_PAGE
        )
        rows = [self._heading("DECLARATION", gauge), *self._choice()]
        opened = 0
        for key in dict.fromkeys((*ordered[: listed + (len(ordered) == listed + 1)], *wanted)):
            items = self._items(key, tools, lambda pane, tool: pane.tool(tool))
            tool = everything[key]
            on_wire = items if self._shared is None else [items[self._shared]]
            faulty = any(map(is_flagged, on_wire)) and (opened := opened + 1) <= _OPEN_BY_DEFAULT
            title = [
                (tool.name, "*text" if tool.name in called else "text"),
                (tool_traits(tool), "muted"),
            ]
            rows += self._slot(key, title, items, faulty)
            everything.pop(key)
        for pane in self._panes:
            self._placed |= {
                (m.finding, m.pointer)
                for tool in everything.values()
                if pane
                for m in pane.marks_in(pane.turn, "request", tool.pointer)
            }
        losses = [
            loss_lines(pane.request_losses(), "request", 0) if pane else [] for pane in self._panes
        ]
        return [*rows, *self._more("tools", len(everything)), *align(losses)]

    def _is_sought(self, tool: Tool) -> bool:
        sought = self._look.sought
        return bool(
            sought
            and sought.side == "request"
            and tool.pointer
            and within(sought.pointer, tool.pointer)
        )

    def _tool_needs_a_look(self, key: str, tools: Sequence[dict[str, Tool]], total: int) -> bool:
        for pane, own in zip(self._panes, tools, strict=True):
            if pane is None or (tool := own.get(key)) is None:
                continue
            if not isinstance(pane, TranslatedPane):
                marks = pane.marks_in(pane.turn, "request", tool.pointer)
            elif tool in pane.projection.tools or total <= _TOOLS_CHECKED_AT_ONCE:
                marks = pane.tool(tool).marks
            else:
                self.unchecked.append(partial(pane.tool, tool))
                continue
            if marks and any(mark.finding.severity != "note" for mark in marks):
                return True
        return False

    def _choice(self) -> list[Row]:
        choices = [turn.request.choice for turn in self._turns]
        if not any(choice.pointer or choice.parallel_at for choice in choices):
            return []
        items = [pane.choice() if pane else None for pane in self._panes]
        said = (
            " ".join((choices[0].mode, *choices[0].names[:3]))
            if len({c.mode for c in choices}) == 1
            else "differs"
        )
        serial = ", not parallel" if choices[0].parallel is False else ""
        return self._slot(
            "choice",
            [("choice ", "muted"), (said + serial, "text")],
            items,
            any(map(is_flagged, items)),
        )

    # Calls, ids and results

    def _page(self, key: str) -> tuple[list[str], int]:
        """The calls to list, faulty and sought ones among them, and how many are left out."""
        calls, shown = _union(self._calls), self._look.folds.shown(key, _A_PAGE)
        extra = [name for name, call in list(calls.items())[shown:] if self._call_matters(call)]
        listed = [*list(calls)[:shown], *extra[:_A_PAGE]]
        return listed, len(calls) - len(listed)

    def _call_matters(self, call: Call) -> bool:
        sought = self._look.sought
        for pane in filter(None, self._panes):
            answer = pane.turn.answers.get(call)
            places = [Place(pane.turn.number, "response", call.pointer)]
            if answer and answer.result:
                places.append(Place(answer.turn, "request", answer.result_at))
            if any(
                sought and sought[:2] == p[:2] and within(sought.pointer, p.pointer) for p in places
            ):
                return True
            if not sought and pane.marks_in(pane.turn, "response", call.pointer):
                return True
        return False

    def _reply(self) -> list[Row]:
        rows = (
            [self._row("text", reply_text)] if any(turn.reply.text for turn in self._turns) else []
        )
        calls, (listed, left_out), opened = _union(self._calls), self._page("calls"), 0
        streaming = not self._turns[0].exchange.finished
        for key in listed:
            call, items = (
                calls[key],
                self._items(key, self._calls, lambda pane, call: pane.call(call)),
            )
            wanted = (
                len(calls) == 1 or any(map(is_flagged, items)) or (key == listed[-1] and streaming)
            )
            title = [(call.name or "…", "*text"), (" server-run" if call.server else "", "muted")]
            rows += self._slot(
                key,
                title,
                items,
                wanted and (opened := opened + 1) <= _OPEN_BY_DEFAULT,
                call,
                gist_of(call.arguments_or_text),
            )
        for pane in filter(None, self._panes):
            self._placed |= {
                (m.finding, m.pointer)
                for call in calls.values()
                for m in pane.marks_in(pane.turn, "response", call.pointer)
            }
        losses = [
            loss_lines(pane.reply_losses(), "reply", 0) if pane else [] for pane in self._panes
        ]
        return [*rows, *self._more("calls", left_out), *align(losses)]

    def _ids(self) -> list[Row]:
        rows = [self._heading("ID", lambda pane: [(" → ".join(pane.dialect.id_fields), "muted")])]
        calls, (listed, left_out) = _union(self._calls), self._page("ids")
        for key in listed:
            cells = [
                correlation(pane, own[key]) if pane and key in own else None
                for pane, own in zip(self._panes, self._calls, strict=True)
            ]
            rows.append(Row(cells, "id" + key, call=calls[key]))
        return rows + self._more("ids", left_out)

    def _results(self) -> list[Row]:
        answers = [
            {
                key: found
                for key, call in own.items()
                if (found := pane.turn.answers.get(call)) and found.result
            }
            if pane
            else {}
            for pane, own in zip(self._panes, self._calls, strict=True)
        ]

        def sent_in(pane: WirePane) -> list[Span]:
            sent = [a.turn for a in pane.turn.answers.values() if a.result]
            return [(f"sent in turn {min(sent)}" if sent else "none sent", "muted")]

        rows = [self._heading("RESULT", sent_in)]
        calls = _union(self._calls)
        answered = _union(answers)
        listed = [key for key in self._page("results")[0] if key in answered]
        for key in listed:
            result = answered[key].result
            title = [
                (calls[key].name, "*text"),
                (
                    " is an error" if result and result.is_error and len(self._turns) == 1 else "",
                    "warning",
                ),
            ]
            items = self._items(key, answers, lambda pane, answer: pane.answer(answer))
            opened = len(answered) == 1 or (
                len(answered) <= _OPEN_BY_DEFAULT and any(map(is_flagged, items))
            )
            rows += self._slot(
                "result" + key, title, items, opened, calls[key], gist_of(result and result.text)
            )
        return rows + self._more("results", len(answered) - len(listed))

    def _carried(self) -> list[Row]:
        """A turn that makes no call shows the results that it replies to."""

        def carried(turn: Turn) -> dict[str, tuple[Step, Result, str]]:
            steps = list(
                takewhile(lambda step: step.message.role != "assistant", turn.step.backwards())
            )
            links = [
                (step, link.result, link.sent.call.name if link.sent else "")
                for step in steps[::-1]
                for link in step.links
            ]
            return _keyed(
                "carried",
                [
                    each
                    for each in links
                    if not any(
                        f.severity != "note" and within(at, each[0].pointer + each[1].pointer)
                        for f, at in self._placed
                    )
                ],
                lambda each: each[2],
            )

        results, rows = self._each(carried), []
        everything, shown = _union(results), self._look.folds.shown("carried", _A_PAGE)
        for key, (_, result, name) in list(everything.items())[:shown]:
            items = self._items(
                key, results, lambda pane, each: pane.result(each[1], each[0], pane.turn)
            )
            rows += self._slot(
                key, [(name, "*text")], items, len(everything) == 1, None, gist_of(result.text)
            )
        heading = self._heading("RESULT", lambda _: [("that this turn replies to", "muted")])
        return [heading, *rows, *self._more("carried", len(everything) - shown)] if rows else []

    # Findings elsewhere in the request or the reply

    def _faulty(self, side: Side) -> list[Row]:
        holders: dict[tuple[Turn, str], None] = {}
        sought, rows = self._look.sought, []
        for turn, pane in {pane.turn: pane for pane in self._panes if pane}.items():
            loose = [
                m.pointer
                for m in pane.marks
                if m.finding.side == side and (m.finding, m.pointer) not in self._placed
            ]
            chosen = loose[-self._look.folds.shown(side, _A_PAGE) :]
            chosen += [at for at in loose if sought and sought[:3] == (turn.number, side, at)]
            holders |= dict.fromkeys((turn, _holder(pane.nodes, side, at)) for at in chosen)
            rows += self._more(side, len(loose) - len(chosen))
        for index, (turn, at) in enumerate(holders):
            items = [
                _node(pane, side, at) if pane and pane.turn is turn else None
                for pane in self._panes
            ]
            opened = len(holders) - index <= _OPEN_BY_DEFAULT
            rows += self._slot(
                f"{side}:{at.replace('/', '∕')}",
                [(_title(TurnNodes(turn), side, at), "*text")],
                items,
                opened,
            )
        return rows


def _title(nodes: TurnNodes, side: Side, pointer: str) -> str:
    """A name that holds in every pane, unlike the pointer."""
    if side == "request" and (step := nodes.step_at(pointer)):
        return f"{step.message.role} item {step.pointer.rpartition('/')[2]} of the history"
    return pointer.lstrip("/") or "the whole body"


def _holder(nodes: TurnNodes, side: Side, pointer: str) -> str:
    """The call, result, message or field in which to show a node."""
    if side == "request" and (step := nodes.step_at(pointer)):
        parts = (
            step.pointer + p.pointer for p in step.message.parts if isinstance(p, Call | Result)
        )
        return next((at for at in parts if within(pointer, at)), step.pointer)
    return pointer


def _node(pane: WirePane, side: Side, pointer: str) -> Item:
    if side == "request" and (step := pane.nodes.step_at(pointer)):
        for part in (each for each in step.message.parts if step.pointer + each.pointer == pointer):
            if isinstance(part, Call):
                return pane.call(part, step)
            if isinstance(part, Result):
                return pane.result(part, step, pane.turn)
    return pane.node(side, pointer)


def _page(turn: Turn, scene: Scene) -> Page:
    shown = scene.panes.show(turn)
    # The wire's findings are shown in translations too, so its pane is built even if unseen.
    unseen = [WirePane(turn, scene.session)] if scene.panes.wire_as else []
    look = scene.look._replace(width=scene.width_of(len(shown)))
    builder = PaneRows([*(pane for pane, _ in shown), *unseen], look)
    rows = builder.rows()
    if builder.unchecked:
        scene.jobs["tools"] = (translate() for translate in builder.unchecked)
    titles = []
    for pane, remark in shown:
        roles = ("text", "muted") if isinstance(pane, TranslatedPane) else ("*accent", "accent")
        label = pane.dialect.label if pane else "No such turn"
        titles.append([(label, roles[0]), (f" · {remark}", roles[1])])
    return rows, titles


PANES = View("Panes", "the turn on three providers", columns=_page)
