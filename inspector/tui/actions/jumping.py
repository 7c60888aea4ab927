"""Jumping to what belongs together: a finding, a call, its result, its declaration."""

from inspector.model.canonical import Call
from inspector.model.errors import InspectorError
from inspector.model.finding import Side
from inspector.tui.actions.moving import focus, go_to_finding, show_view
from inspector.tui.drawing.rows import Place, has_fault
from inspector.tui.state.comparison import RunComparison
from inspector.tui.state.session import SessionState
from inspector.tui.views.panes.sections import PANES


def to_next(state: SessionState, direction: int) -> None:
    if state.search.hits:
        state.go(state.search.step(direction))
    elif state.comparison:
        _to_next_difference(state, state.comparison, direction)
    elif finding := state.selection.next_finding(direction):
        go_to_finding(state, finding)
    else:
        state.tell("No error or warning so far" if state.loader.busy else "No error or warning")


def _to_next_difference(state: SessionState, comparison: RunComparison, direction: int) -> None:
    numbers = sorted(filter(None, comparison.differing), reverse=direction < 0)
    here = state.selection.number
    if not (numbers and here):
        state.tell("The runs do not differ")
        return
    state.selection.go_to(next((n for n in numbers if (n - here) * direction > 0), numbers[0]))
    show_view(state, PANES)
    faulty = (
        (index, column)
        for index, row in enumerate(state.viewport.rows)
        for column, cell in enumerate(row.cells)
        if cell and has_fault(cell.findings)
    )
    if first := next(faulty, None):
        index, state.viewport.column = first
        state.viewport.move_to(index, centre=True)
    focus(state, view=True)


def to_turn(state: SessionState, typed: str) -> None:
    if not (typed.isdecimal() and len(typed) < 10):
        raise InspectorError("give a turn's number")
    if playback := state.selection.playback:
        playback.seek(playback.index_of(state.session.turn(int(typed))))
    state.selection.go_to(int(typed))


def _call(state: SessionState) -> Call | None:
    """The call under the cursor, or else the turn's first."""
    row, turn = state.viewport.active_row, state.selection.turn
    if row and row.call:
        return row.call
    calls = turn.reply.calls if turn else []
    named = [call for call in calls if row and row.key.startswith(f"tool:{call.name}#")]
    return next(iter(named or calls), None)


def _go_within_turn(state: SessionState, place: Place) -> None:
    """A result belongs to a later request, but the panes show it beside its call."""
    state.aim_at(place)
    state.view = PANES
    state.rebuild()
    if not state.viewport.seek(place):
        state.go(place)


def to_result(state: SessionState) -> None:
    turn, call = state.selection.turn, _call(state)
    answer = turn.answers.get(call) if turn and call else None
    if answer and answer.result:
        _go_within_turn(state, Place(answer.turn, "request", answer.result_at))
    else:
        state.tell("This call has no result" if call else "This turn makes no call")


def to_call(state: SessionState) -> None:
    turn, row = state.selection.turn, state.viewport.row
    origin = next((f.origin_turn for f in state.findings_here() if f.origin_turn), None)
    if turn and not (row and row.call) and (origin or (turn.parent and not turn.reply.calls)):
        state.selection.go_to(origin or (turn.parent or turn).number)
        state.rebuild(keep=False)
    if (turn := state.selection.turn) and (call := _call(state)):
        _go_within_turn(state, Place(turn.number, "response", call.pointer))


def to_agent(state: SessionState) -> None:
    """From a call to the sub-agent that it started, and from a sub-agent back to that call."""
    turn, row = state.selection.turn, state.viewport.active_row
    conversations = state.session.conversations
    started = conversations.spawned_in(turn) if turn else ()
    chosen = [each for each in started if row and each.spawn and each.spawn.call is row.call]
    spawn = conversations.of(turn).spawn if turn else None
    if started:
        state.go(Place((chosen or started)[0].turns[0].number))
    elif spawn:
        state.go(Place(spawn.turn.number, "response", spawn.call.pointer))
    else:
        state.tell("This turn starts no sub-agent, and belongs to none")


def to_declaration(state: SessionState) -> None:
    turn, call = state.selection.turn, _call(state)
    if turn and call and (tool := turn.tool_for(call)):
        side: Side = "response" if tool in turn.reply.tools else "request"
        _go_within_turn(state, Place(turn.number, side, tool.pointer))
    else:
        state.tell("This tool is not declared" if call else "This turn makes no call")


def to_keyword(state: SessionState) -> None:
    broken = [f for f in state.findings_here() if f.schema_pointer is not None]
    if broken:
        finding = next((each for each in broken if each is state.selection.finding), broken[0])
        state.go(Place(finding.turn, "request", finding.schema_pointer or ""))
    else:
        state.tell("There is no schema violation here")
