"""Moving through the list and the view."""

from inspector.model.finding import Finding
from inspector.tui.drawing.rows import Place
from inspector.tui.state.session import SLICE_SECONDS, SessionState
from inspector.tui.views.view import View


def select(state: SessionState, index: int) -> None:
    selection = state.selection
    if selection.playback and index >= len(selection.exchanges):
        selection.playback.seek(index)
    selection.index, selection.following = index, False
    selection.finding = state.sought = None
    selection.has_opened = True
    state.rebuild()


def move(state: SessionState, rows: int) -> None:
    if state.viewport.active:
        state.selection.following = False
        state.viewport.move_to(state.viewport.cursor + rows)
    else:
        select(state, state.selection.index + rows)


def page(state: SessionState, direction: int) -> None:
    rows = state.viewport.page if state.viewport.active else max(1, state.list_height - 1)
    move(state, direction * rows)


def edge(state: SessionState, direction: int) -> None:
    everything = state.viewport.rows if state.viewport.active else state.session.exchanges
    move(state, direction * len(everything))
    if direction > 0 and not state.viewport.active:
        state.selection.following = state.loader.growing


def next_turn(state: SessionState, direction: int) -> None:
    if playback := state.selection.playback:
        playback.playing = False
        playback.seek(state.selection.index + direction)
    select(state, state.selection.index + direction)


def next_column(state: SessionState, direction: int) -> None:
    viewport = state.viewport
    if len(viewport.titles) > 1:
        viewport.column = (viewport.column + direction) % len(viewport.titles)
        state.note_column()
        viewport.move_to(viewport.cursor)
    focus(state, view=True)


def focus(state: SessionState, *, view: bool) -> None:
    state.viewport.active = view
    state.selection.following &= not view


def switch_focus(state: SessionState) -> None:
    if state.viewport.zoomed:
        zoom(state)
    focus(state, view=not state.viewport.active)


def activate(state: SessionState) -> None:
    row = state.viewport.row
    if not state.viewport.active or row is None:
        focus(state, view=True)
    elif row.open is not None:
        state.sought = None
        state.folds.keep_open(state.viewport.rows)
        cell = state.viewport.cell
        key, is_open = cell.fold if cell and cell.fold else (row.key, row.open)
        state.folds.toggle(key, is_open)
        state.rebuild()
    elif finding := row.finding:
        go_to_finding(state, finding)
    elif row.jump:
        state.go(row.jump)


def go_to_finding(state: SessionState, finding: Finding) -> None:
    state.go(Place(finding.turn, finding.side, finding.pointer, finding.inner or None), finding)


def zoom(state: SessionState) -> None:
    state.viewport.zoomed ^= True
    state.viewport.active = True
    state.rebuild()


def show_view(state: SessionState, view: View) -> None:
    if view not in state.views:
        return
    state.view, state.sought = view, None
    if view.needs_statistics:
        state.count_statistics()
        state.jobs.work_for(SLICE_SECONDS)
    state.viewport.active |= not view.is_of_turn
    state.rebuild(keep=False)


def back(state: SessionState) -> bool:
    """False if there is nothing left to end."""
    selection, viewport = state.selection, state.viewport
    if state.search.needle:
        state.search.start("")
    elif selection.playback:
        current, selection.playback = selection.exchange, None
        selection.index = (
            selection.exchanges.index(current) if current in selection.exchanges else 0
        )
    elif viewport.zoomed:
        viewport.zoomed = False
    elif selection.filter_text:
        selection.set_filter("")
    elif viewport.active:
        viewport.active = False
    else:
        return False
    state.rebuild()
    return True


def fold_side_requests(state: SessionState) -> None:
    listing = state.selection.listing
    if listing.folds and not listing.folded:
        state.tell("This session has no side requests")
    else:
        state.selection.show_side_requests(listing.folds)
        state.rebuild()


def pick(state: SessionState, index: int) -> None:
    state.viewport.active = False
    select(state, index)


def click_row(state: SessionState, *, again: bool) -> None:
    state.note_column()
    focus(state, view=True)
    if again:
        activate(state)
