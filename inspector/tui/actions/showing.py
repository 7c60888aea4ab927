"""How the view looks, and copying from it."""

from inspector.model.figures import size
from inspector.model.jsontext import Json, pretty
from inspector.privacy.display import escape_unsafe
from inspector.privacy.secrets import mask
from inspector.tui.messages import LARGEST_COPY, Copy
from inspector.tui.state.session import SessionState
from inspector.tui.views.panes.content import WirePane


def unfold_strings(state: SessionState) -> None:
    state.folds.unfold_strings ^= True
    state.rebuild()


def wrap(state: SessionState) -> None:
    state.viewport.wraps ^= True


def switch_dialect(state: SessionState) -> None:
    if state.pane and state.panes.switch_dialect(state.pane):
        state.rebuild()
    else:
        state.tell("Choose a translated pane with ← →, and then v picks its dialect")


def copy_value(state: SessionState) -> None:
    cell = state.viewport.cell
    if cell and (cell.value is not None or cell.place):
        _copy(state, "value", cell.value)
    else:
        state.tell("There is no value here")


def copy_pointer(state: SessionState) -> None:
    if (cell := state.viewport.cell) and cell.place:
        _copy(state, "pointer", cell.place.pointer + (cell.place.inner or ""))
    else:
        state.tell("There is no pointer here")


def copy_pane(state: SessionState) -> None:
    """With no turn yet, the lines that point a client at the recorder."""
    turn = state.selection.turn
    if pane := turn and (state.pane or WirePane(turn, state.session)):
        _copy(state, "pane", pane.whole_json())
    elif state.live and state.live.paste_lines:
        _copy(state, "pane", "\n".join(state.live.paste_lines))
    else:
        state.tell("There is no pane here")


def _copy(state: SessionState, what: str, value: Json) -> None:
    text = value if type(value) is str else pretty(value)
    if len(text) >= LARGEST_COPY:
        state.tell(f"The {what} is too large to copy ({size(len(text))}); e exports it")
        return
    text = mask(text if type(value) is str else escape_unsafe(text))
    state.post(Copy(text.encode(errors="replace").decode()))
    state.tell(f"Copied the {what} ({size(len(text))})")
