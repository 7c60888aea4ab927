"""The views, in the order of their keys."""

from inspector.tui.views.changes import CHANGES
from inspector.tui.views.context import CONTEXT
from inspector.tui.views.empty import empty_rows
from inspector.tui.views.events import EVENTS
from inspector.tui.views.findings import FINDINGS
from inspector.tui.views.output import OUTPUT
from inspector.tui.views.overview import OVERVIEW
from inspector.tui.views.panes.sections import PANES
from inspector.tui.views.raw import RAW, raw_rows
from inspector.tui.views.transcript import TRANSCRIPT
from inspector.tui.views.view import Page, Scene, View

VIEWS = (PANES, FINDINGS, TRANSCRIPT, RAW, EVENTS, CHANGES, OVERVIEW, OUTPUT, CONTEXT)


def build_view(view: View, scene: Scene) -> Page:
    """A view of a turn gives way to the raw one for an exchange that is no turn."""
    exchange, turn = scene.selection.exchange, scene.selection.turn
    name, of_turn = view.name, ""
    if view.of_session and (exchange or view.needs_recorder):
        rows = view.of_session(scene)
    elif exchange is None:
        rows, name = empty_rows(scene), "inspector"
    elif turn and view.columns:
        return view.columns(turn, scene)
    elif turn and view.of_turn:
        rows, of_turn = view.of_turn(turn, scene), f" · turn {turn.number}"
    else:
        rows, name = raw_rows(exchange, None, scene), RAW.name
    return rows, [[(name, "*text"), (of_turn, "muted")]]
