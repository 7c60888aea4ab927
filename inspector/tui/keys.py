"""Every key of a session's screen. The bindings, the help and the palette are made from this."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from textual.keys import key_to_character

from inspector.tui.actions import jumping, moving, playback, showing
from inspector.tui.state.session import SessionState
from inspector.tui.views.registry import VIEWS

type Action = Callable[[SessionState], None]


class Key(NamedTuple):
    keys: str
    action: Action | str
    """A string names an action of the screen or the app."""
    description: str
    in_palette: bool = True

    @property
    def textual_action(self) -> str:
        return self.action if isinstance(self.action, str) else f"key({self.keys!r})"


_SHOWN = {"up": "↑", "down": "↓", "left": "←", "right": "→", "pageup": "PgUp", "pagedown": "PgDn"}
_SHOWN |= {"escape": "Esc", "slash": "/", "plus": "+", "minus": "-"}

KEYS = {
    "Getting around": (
        Key("n", partial(jumping.to_next, direction=1), "Next finding, or search hit"),
        Key("N", partial(jumping.to_next, direction=-1), "Previous finding, or search hit"),
        Key("down,j", partial(moving.move, rows=1), "Down", False),
        Key("up,k", partial(moving.move, rows=-1), "Up", False),
        Key("pagedown,ctrl+d", partial(moving.page, direction=1), "Page down", False),
        Key("pageup,ctrl+u", partial(moving.page, direction=-1), "Page up", False),
        Key("home,g", partial(moving.edge, direction=-1), "To the top"),
        Key("end,G", partial(moving.edge, direction=1), "To the end, and follow a recording"),
        Key("right,l", partial(moving.next_column, direction=1), "Next pane"),
        Key("left,h", partial(moving.next_column, direction=-1), "Previous pane"),
        Key("tab", moving.switch_focus, "Between the list and the view"),
        Key("right_square_bracket", partial(moving.next_turn, direction=1), "Next turn"),
        Key("left_square_bracket", partial(moving.next_turn, direction=-1), "Previous turn"),
        Key("colon", "ask_turn", "Go to a turn"),
        Key("r", jumping.to_result, "From a call to its result"),
        Key("c", jumping.to_call, "From a result or finding to its call"),
        Key("d", jumping.to_declaration, "From a call to its declaration"),
        Key("s", jumping.to_keyword, "From a violation to its schema keyword"),
        Key("a", jumping.to_agent, "From a call to its sub-agent, and back"),
        Key("S", moving.fold_side_requests, "Show or fold side requests and warm-ups"),
        Key("slash", "ask_search", "Search the session"),
        Key("f", "ask_filter", "Filter the turns"),
        Key("escape", "back", "End a search, filter, zoom or playback"),
    ),
    "Views": tuple(
        Key(str(number), partial(moving.show_view, view=view), f"{view.name}: {view.summary}")
        for number, view in enumerate(VIEWS, 1)
    ),
    "In a view": (
        Key("enter", moving.activate, "Fold, unfold or follow"),
        Key("u", showing.unfold_strings, "Unfold JSON inside strings"),
        Key("w", showing.wrap, "Wrap long lines"),
        Key("z", moving.zoom, "Zoom to one pane"),
        Key("v", showing.switch_dialect, "Show the pane in another dialect"),
        Key("y", showing.copy_value, "Copy the value"),
        Key("p", showing.copy_pointer, "Copy its pointer"),
        Key("Y", showing.copy_pane, "Copy the pane's request and reply"),
    ),
    "Playback": (
        Key("space", playback.play, "Play or pause"),
        Key("greater_than_sign", partial(playback.step, direction=1), "Step an event forward"),
        Key("less_than_sign", partial(playback.step, direction=-1), "Step an event back"),
        Key("plus", partial(playback.speed, factor=2.0), "Faster"),
        Key("minus", partial(playback.speed, factor=0.5), "Slower"),
    ),
    "The session": (
        Key("e", "export", "Export"),
        Key("R", "resend", "Edit and resend this turn"),
        Key("F", "resend_mended", "Mend this turn's request, and resend it"),
        Key("b", "ask_breakpoints", "Set breakpoints while recording"),
        Key("o", "app.library", "Open another session"),
        Key("t", "app.next_theme", "Next theme"),
        Key("ctrl+p", "app.command_palette", "Command palette", False),
        Key("question_mark", "help", "Keys"),
        Key("q,ctrl+c", "app.quit", "Quit"),
    ),
}


ALL_KEYS = [key for group in KEYS.values() for key in group]
ACTIONS = {key.keys: key.action for key in ALL_KEYS if not isinstance(key.action, str)}


def _shown(name: str) -> str:
    if name.startswith("ctrl+"):
        return "^" + name.removeprefix("ctrl+")
    character = key_to_character(name)
    return _SHOWN.get(name) or (character if character and character.strip() else name.title())


def shown(key: Key) -> str:
    return " ".join(map(_shown, key.keys.split(",")))
