"""The sections of the panes, row for row: declaration, request, call, id and result."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile

from inspector.analysis.turn import Answer, Link, SentCall, Step, Turn, TurnNodes
from inspector.model.canonical import Call, Result, Tool
from inspector.model.finding import Side
from inspector.model.pointer import within
from inspector.translation.adapt import Loss
from inspector.tui.drawing.rows import MORE, Cell, Look, Place, Row, Span, has_fault, line_count
from inspector.tui.views.panes import captions, links
from inspector.tui.views.panes.alignment import (
    Slots,
    align,
    any_flagged,
    loss_lines,
    only_parameters,
)
from inspector.tui.views.panes.content import Item, TranslatedPane, WirePane
from inspector.tui.views.view import Page, Scene, View

_OPEN_BY_DEFAULT = 4
_TOOLS_LISTED = 5
_TOOLS_CHECKED_AT_ONCE = 24
_A_PAGE = 24


def _keyed[T](prefix: str, named: Iterable[tuple[str, T]]) -> dict[str, T]:
    """By name and occurrence, which is what two runs of one loop have in common."""
    seen: Counter[str] = Counter()
    keyed = {}
    for name, thing in named:
        label = name.replace("/", "∕")
        seen[label] += 1
        keyed[f"{prefix}:{label}#{seen[label]}"] = thing
    return keyed


def _tools_of(turn: Turn) -> dict[str, Tool]:
    return _keyed("tool", ((tool.name, tool) for tool in turn.tools if tool.kind != "reference"))


def _calls_of(turn: Turn) -> dict[str, Call]:
    return _keyed("call", ((call.name, call) for call in turn.reply.calls))


def _answers_of(turn: Turn) -> dict[str, Answer]:
    answers = {key: turn.answers.get(call) for key, call in _calls_of(turn).items()}
    return {key: answer for key, answer in answers.items() if answer and answer.result}


def _brought_by(turn: Turn) -> dict[str, tuple[Step, Link]]:
    return _keyed("id-brought", ((_called(it[1]), it) for it in links.brought(turn)))


def _waiting_in(turn: Turn) -> dict[str, SentCall]:
    return _keyed("id-waiting", ((sent.call.name, sent) for sent in links.left_waiting(turn)))


class _Matched[T](dict[str, T]):
    """The tools, calls or results of all the panes' turns, by the key that matches them up."""

    def __init__(self, panes: Sequence[WirePane | None], of: Callable[[Turn], dict[str, T]]):
        by_turn = {turn: of(turn) for turn in dict.fromkeys(pane.turn for pane in panes if pane)}
        super().__init__(entry for own in by_turn.values() for entry in own.items())
        self.by_pane = [(pane, by_turn[pane.turn] if pane else {}) for pane in panes]

    def across[Shown](self, key: str, show: Callable[[WirePane, T], Shown]) -> list[Shown | None]:
        return [show(p, own[key]) if p and key in own else None for p, own in self.by_pane]


class PaneRows:
    """Builds the rows once. Every finding of the turn ends up in exactly one section."""

    def __init__(self, panes: Sequence[WirePane | None], look: Look) -> None:
        self._panes, self._look = panes, look
        self._turns = list(dict.fromkeys(pane.turn for pane in panes if pane))
        self._wire: int | None = None
        """The index of the pane that the others translate. Compared runs have none."""
        if any(isinstance(pane, TranslatedPane) for pane in panes):
            self._wire = [type(pane) for pane in panes].index(WirePane)
        self._slots, self._calls = Slots(look, self._wire), _Matched(panes, _calls_of)
        self._openable: dict[str, Callable[[], list[Row]]] = {}
        """The called tools that are folded, each with what makes its rows when open."""
        self.unchecked: list[Callable[[], object]] = []
        """Translations of folded tools that are still to be made, for when the app is idle."""

    def _cells(self, make: Callable[[WirePane], Cell | None]) -> list[Cell | None]:
        return [make(pane) if pane else None for pane in self._panes]

    def _heading(self, title: str, right: Callable[[WirePane], list[Span]] = lambda _: []) -> Row:
        cells = self._cells(lambda pane: Cell([(title, "*accent")], right=right(pane)))
        return Row(cells, title, heading=True)

    def _more(self, key: str, count: int) -> Iterator[Row]:
        if count > 0:
            cells = self._cells(lambda _: Cell([(f"▸ {count:,} more", "muted")]))
            yield Row(cells, key + MORE, False)

    def _losses(self, key: str, of: Callable[[WirePane], Sequence[Loss]]) -> Iterator[Row]:
        return align([loss_lines(of(pane), key) if pane else [] for pane in self._panes])

    def _count_as_placed(self, side: Side, parts: Collection[Tool | Call]) -> None:
        for pane in filter(None, self._panes):
            marks = (m for part in parts for m in pane.marks_in(pane.turn, side, part.pointer))
            self._slots.placed.update(marks)

    def rows(self) -> list[Row]:
        rows, reply = [*self._spawner(), *self._declaration()], [*self._reply()]
        ids, is_refused = [*self._ids()], any(turn.reply.error for turn in self._turns)
        if is_refused:
            # They may be why, so they stand beside the request.
            rows, ids = rows + ids, []
        if request := [*self._faulty("request")]:
            rows += [self._heading("REQUEST"), *request]
        reply += self._faulty("response")
        rows.append(self._heading("CALL" if self._calls else "REPLY"))
        rows += reply or [Row(self._cells(captions.no_reply), "empty")]
        rows += ids
        rows += self._results() if self._calls else self._carried()
        return self._with_declarations_open(rows)

    def _spawner(self) -> Iterator[Row]:
        pane = next(filter(None, self._panes))
        conversation = pane.session.conversations.of(pane.turn)
        if (spawn := conversation.spawn) and len(self._turns) == 1:
            cell = links.spawner_cell(conversation, spawn.turn, spawn.call)
            place = Place(spawn.turn.number, "response", spawn.call.pointer)
            yield Row(self._cells(lambda _: cell), "spawner", jump=place)

    # Declaration

    def _declaration(self) -> Iterator[Row]:
        tools = _Matched(self._panes, _tools_of)
        listed, opened = self._listed_tools(tools), 0
        called = {call.name for call in self._calls.values()}
        yield self._heading("DECLARATION", captions.gauge)
        yield from self._choice()
        for key in listed:
            tool, items = tools[key], tools.across(key, lambda pane, tool: pane.tool(tool))
            is_faulty = any_flagged(items if self._wire is None else [items[self._wire]])
            opened += is_faulty
            role = "*text" if tool.name in called else "text"
            title = [(tool.name, role), (captions.tool_traits(tool), "muted")]
            rows = self._slots.rows(key, title, items, is_faulty and opened <= _OPEN_BY_DEFAULT)
            if tool.name in called and rows[0].open is False:
                self._openable[key] = partial(self._slots.rows, key, title, items, True)
            yield from rows
        self._count_as_placed("request", [tools[key] for key in tools.keys() - listed])
        yield from self._more("tools", len(tools) - len(listed))
        yield from self._losses("request", lambda pane: pane.request_losses())

    def _with_declarations_open(self, rows: list[Row]) -> list[Row]:
        """Lines that would stay empty show the called tools: whole, or else their properties."""
        spare = self._look.height - line_count(rows, self._look.width)
        for key, opened in list(self._openable.items())[:_OPEN_BY_DEFAULT]:
            if spare < 1:
                break
            own = opened()
            if line_count(own, self._look.width) - 1 > spare:
                own = only_parameters(own)
            if own and (more := line_count(own, self._look.width) - 1) <= spare:
                at = next(index for index, row in enumerate(rows) if row.key == key)
                rows[at : at + 1] = own
                spare -= more
        return rows

    def _listed_tools(self, tools: _Matched[Tool]) -> list[str]:
        """The called, the sought and the faulty ones come first."""
        names, place = {call.name for call in self._calls.values()}, self._look.sought
        at = place.pointer if place and place.side == "request" else ""
        called = {key for key, tool in tools.items() if tool.name in names}
        sought = [key for key, tool in tools.items() if tool.pointer and within(at, tool.pointer)]
        faulty = {key for key in tools if self._is_faulty(tools, key)}
        ordered = sorted(tools, key=lambda k: (k not in called, k not in sought, k not in faulty))
        count = max(_TOOLS_LISTED, min(_A_PAGE, len({*called, *sought, *faulty})))
        count += self._look.folds.shown("tools", _A_PAGE) - _A_PAGE
        if len(ordered) == count + 1:
            return ordered  # "1 more" would take as much room as the tool.
        return list(dict.fromkeys([*ordered[:count], *sought]))

    def _is_faulty(self, tools: _Matched[Tool], key: str) -> bool:
        for pane, own in tools.by_pane:
            if pane is None or (tool := own.get(key)) is None:
                continue
            if not isinstance(pane, TranslatedPane):
                marks = pane.marks_in(pane.turn, "request", tool.pointer)
            elif tool in pane.projection.tools or len(tools) <= _TOOLS_CHECKED_AT_ONCE:
                marks = pane.tool(tool).marks
            else:
                self.unchecked.append(partial(pane.tool, tool))
                continue
            if marks and has_fault(mark.finding for mark in marks):
                return True
        return False

    def _choice(self) -> list[Row]:
        choices = [turn.request.choice for turn in self._turns]
        if not any(choice.pointer or choice.parallel_at for choice in choices):
            return []
        items, first = [pane.choice() if pane else None for pane in self._panes], choices[0]
        agree = all(choice.mode == first.mode for choice in choices)
        said = " ".join((first.mode, *first.names[:3])) if agree else "differs"
        serial = ", not parallel" if first.parallel is False else ""
        title = [("choice ", "muted"), (said + serial, "text")]
        return self._slots.rows("choice", title, items, any_flagged(items))

    # Calls, ids and results

    def _listed_calls(self, section: str) -> list[str]:
        """The pages on show, and any later calls that are faulty or sought."""
        keys, shown = list(self._calls), self._look.folds.shown(section, _A_PAGE)
        later = [key for key in keys[shown:] if self._call_matters(self._calls[key])]
        return keys[:shown] + later[:_A_PAGE]

    def _call_matters(self, call: Call) -> bool:
        panes, sought = filter(None, self._panes), self._look.sought
        if sought is None:
            return any(pane.marks_in(pane.turn, "response", call.pointer) for pane in panes)
        for turn in self._turns:
            answer = turn.answers.get(call)
            if answer and answer.result and sought.is_in(answer.turn, "request", answer.result_at):
                return True
        return any(sought.is_in(turn.number, "response", call.pointer) for turn in self._turns)

    def _reply(self) -> Iterator[Row]:
        if any(turn.reply.text for turn in self._turns):
            yield Row(self._cells(captions.reply_text), "text")
        calls, listed, opened = self._calls, self._listed_calls("calls"), 0
        for key in listed:
            call, items = calls[key], calls.across(key, lambda pane, call: pane.call(call))
            is_streaming = key == listed[-1] and not self._turns[0].exchange.finished
            matters = len(calls) == 1 or is_streaming or any_flagged(items)
            opened += matters
            is_open = matters and opened <= _OPEN_BY_DEFAULT
            title = [(call.name or "…", "*text"), (" server-run" if call.server else "", "muted")]
            gist = captions.gist_of(call.arguments_or_text)
            yield from self._slots.rows(key, title, items, is_open, call, gist)
            yield from self._consequences(key, call)
        self._count_as_placed("response", calls.values())
        yield from self._more("calls", len(calls) - len(listed))
        yield from self._losses("reply", lambda pane: pane.reply_losses())

    def _consequences(self, key: str, call: Call) -> Iterator[Row]:
        """The tools that a call's script calls, and the sub-agents that it starts."""
        if any(cells := self._calls.across(key, links.script_cell)):
            yield Row(cells, "script" + key, call=call)
        if len(self._turns) == 1:
            for started in links.started_by(next(filter(None, self._panes)), call):
                cells = [links.sub_agent_cell(started)] * len(self._panes)
                yield Row(cells, "agent" + key, jump=Place(started.turns[0].number), call=call)

    def _brought_ids(self) -> Iterator[Row]:
        """The request's own correlation. Beside a reply's calls, only a wrong one is shown."""
        results = _Matched(self._panes, _brought_by)
        waiting = _Matched(self._panes, _waiting_in)
        faulty = [key for key, (step, link) in results.items() if links.is_faulty(link, step)]
        if self._calls and not (faulty or waiting):
            return
        shown = self._look.folds.shown("brought", _A_PAGE)
        listed = dict.fromkeys([*list(results)[:shown], *faulty[:_A_PAGE]])
        for key in listed:
            yield Row(results.across(key, lambda pane, it: links.result_cell(pane, *it)), key)
        yield from self._more("brought", len(results) - len(listed))
        yield from (Row(waiting.across(key, links.waiting_cell), key) for key in waiting)

    def _ids(self) -> Iterator[Row]:
        if (brought := [*self._brought_ids()]) or self._calls:
            yield self._heading("ID", lambda pane: [(" → ".join(pane.dialect.id_fields), "muted")])
        yield from brought
        calls, listed = self._calls, self._listed_calls("ids")
        for key in listed:
            yield Row(calls.across(key, captions.correlation), "id" + key, call=calls[key])
        yield from self._more("ids", len(calls) - len(listed))

    def _results(self) -> Iterator[Row]:
        yield self._heading("RESULT", captions.sent_in)
        answers = _Matched(self._panes, _answers_of)
        listed = [key for key in self._listed_calls("results") if key in answers]
        for key in listed:
            call, result = self._calls[key], answers[key].result
            failure = (
                captions.failure(result, self._turns[0]) if result and len(self._turns) == 1 else ""
            )
            title = [(call.name, "*text"), (failure, "warning")]
            items = answers.across(key, lambda pane, answer: pane.answer(answer))
            is_open = len(answers) == 1 or (len(answers) <= _OPEN_BY_DEFAULT and any_flagged(items))
            gist = captions.gist_of(result and result.text)
            yield from self._slots.rows("result" + key, title, items, is_open, call, gist)
        yield from self._more("results", len(answers) - len(listed))

    def _carried_by(self, turn: Turn) -> dict[str, tuple[Step, Link]]:
        """The results since the last reply, but for those that are shown with their faults."""
        faults = [mark.pointer for mark in self._slots.placed if mark.finding.severity != "note"]
        steps = takewhile(lambda step: step.message.role != "assistant", turn.step.backwards())
        named = [
            (_called(link), (step, link))
            for step in list(steps)[::-1]
            for link in step.links
            if not any(within(at, step.pointer + link.result.pointer) for at in faults)
        ]
        return _keyed("carried", named)

    def _carried(self) -> Iterator[Row]:
        """A turn that makes no call shows the results that it replies to."""

        def item(pane: WirePane, carried: tuple[Step, Link]) -> Item:
            step, link = carried
            return pane.result(link.result, step, pane.turn)

        results = _Matched(self._panes, self._carried_by)
        shown = self._look.folds.shown("carried", _A_PAGE)
        if results:
            yield self._heading("RESULT", lambda _: [("that this turn replies to", "muted")])
        for key, (_, link) in list(results.items())[:shown]:
            title = [
                (_called(link), "*text"),
                (captions.failure(link.result, self._turns[0]), "warning"),
            ]
            items = results.across(key, item)
            gist = captions.gist_of(link.result.text)
            yield from self._slots.rows(key, title, items, len(results) == 1, gist=gist)
        yield from self._more("carried", len(results) - shown)

    # Findings elsewhere in the request or the reply

    def _faulty(self, side: Side) -> Iterator[Row]:
        holders: dict[tuple[Turn, str], None] = {}
        place, placed = self._look.sought, self._slots.placed
        sought = place and Place(place.turn, place.side, place.pointer)
        for turn, pane in {pane.turn: pane for pane in self._panes if pane}.items():
            loose = [m.pointer for m in pane.marks if m.finding.side == side and m not in placed]
            chosen = loose[-self._look.folds.shown(side, _A_PAGE) :]
            chosen += [at for at in loose if sought and sought == Place(turn.number, side, at)]
            holders |= dict.fromkeys((turn, _holder(pane.nodes, side, at)) for at in chosen)
            yield from self._more(side, len(loose) - len(chosen))
        for index, (turn, at) in enumerate(holders):
            items = [_node(p, side, at) if p and p.turn is turn else None for p in self._panes]
            title = [(_title(TurnNodes(turn), side, at), "*text")]
            is_open = len(holders) - index <= _OPEN_BY_DEFAULT
            yield from self._slots.rows(f"{side}:{at.replace('/', '∕')}", title, items, is_open)


def _called(link: Link) -> str:
    return link.sent.call.name if link.sent else ""


def _title(nodes: TurnNodes, side: Side, pointer: str) -> str:
    """A name that holds in every pane, unlike the pointer."""
    if side == "request" and (step := nodes.step_at(pointer)):
        return f"{step.message.role} item {step.pointer.rpartition('/')[2]} of the history"
    return pointer.lstrip("/") or "the whole body"


def _holder(nodes: TurnNodes, side: Side, pointer: str) -> str:
    """The call, result, message or field in which to show a node."""
    if side == "request" and (step := nodes.step_at(pointer)):
        parts = [part for part in step.message.parts if isinstance(part, Call | Result)]
        pointers = (step.pointer + part.pointer for part in parts)
        return next((at for at in pointers if within(pointer, at)), step.pointer)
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
        role, aside = (
            ("text", "muted") if isinstance(pane, TranslatedPane) else ("*accent", "accent")
        )
        label = pane.dialect.label if pane else "No such turn"
        titles.append([(label, role), (f" · {remark}", aside)])
    return rows, titles


PANES = View("Panes", "the turn on three providers", columns=_page)
