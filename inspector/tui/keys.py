"""Every key of the workbench. The bindings, the help screen and the palette are made from this."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from textual.binding import Binding

from inspector.tui.rows import Span

LARGEST_COPY = 1_000_000
"""Characters. Terminals drop a larger clipboard without a word."""


class Key(NamedTuple):
    keys: str
    action: str
    description: str


_SHOWN = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "slash": "/",
    "colon": ":",
    "question_mark": "?",
    "less_than_sign": "<",
    "greater_than_sign": ">",
    "plus": "+",
    "minus": "-",
    "escape": "Esc",
    "enter": "Enter",
    "tab": "Tab",
    "space": "Space",
    "home": "Home",
    "end": "End",
}

KEYS = {
    "Getting around": (
        Key("n", "next(1)", "Next finding, or search hit"),
        Key("N", "next(-1)", "Previous finding, or search hit"),
        Key("down,j", "move(1)", "Down"),
        Key("up,k", "move(-1)", "Up"),
        Key("pagedown,ctrl+d", "page(1)", "Page down"),
        Key("pageup,ctrl+u", "page(-1)", "Page up"),
        Key("home,g", "edge(-1)", "To the top"),
        Key("end,G", "edge(1)", "To the end, and follow a recording"),
        Key("right,l", "column(1)", "Next pane"),
        Key("left,h", "column(-1)", "Previous pane"),
        Key("tab", "switch_focus", "Between the list and the view"),
        Key("right_square_bracket", "turn(1)", "Next turn"),
        Key("left_square_bracket", "turn(-1)", "Previous turn"),
        Key("colon", "ask_turn", "Go to a turn"),
        Key("r", "to_result", "From a call to its result"),
        Key("c", "to_call", "From a result or finding to its call"),
        Key("d", "to_declaration", "From a call to its declaration"),
        Key("s", "to_keyword", "From a violation to its schema keyword"),
        Key("slash", "ask_search", "Search the session"),
        Key("f", "ask_filter", "Filter the turns"),
        Key("escape", "back", "End a search, filter, zoom or playback"),
    ),
    "Views": tuple(
        Key(str(number), f"view('{name}')", f"{name}: {what}")
        for number, (name, what) in enumerate(
            (
                ("Panes", "the turn on three providers"),
                ("Findings", "causes and fixes"),
                ("Transcript", "the conversation"),
                ("Raw", "headers and bodies"),
                ("Events", "the stream, with times"),
                ("Changes", "since the previous turn"),
                ("Overview", "time, tokens and tools"),
                ("Output", "of the recorded command"),
            ),
            1,
        )
    ),
    "In a view": (
        Key("enter", "activate", "Fold, unfold or follow"),
        Key("u", "unfold_strings", "Unfold JSON inside strings"),
        Key("w", "wrap", "Wrap long lines"),
        Key("z", "zoom", "Zoom to one pane"),
        Key("v", "switch_dialect", "Switch the pane's dialect"),
        Key("y", "copy('value')", "Copy the value"),
        Key("p", "copy('pointer')", "Copy its pointer"),
        Key("Y", "copy('pane')", "Copy the pane's request and reply"),
    ),
    "Playback": (
        Key("space", "play", "Play or pause"),
        Key("greater_than_sign", "step_event(1)", "Step an event forward"),
        Key("less_than_sign", "step_event(-1)", "Step an event back"),
        Key("plus", "speed(2.0)", "Faster"),
        Key("minus", "speed(0.5)", "Slower"),
    ),
    "The session": (
        Key("e", "export", "Export"),
        Key("R", "resend", "Edit and resend this turn"),
        Key("b", "ask_breakpoints", "Set breakpoints while recording"),
        Key("o", "app.library", "Open another session"),
        Key("t", "app.next_theme", "Next theme"),
        Key("ctrl+p", "app.command_palette", "Command palette"),
        Key("question_mark", "help", "Keys"),
        Key("q,ctrl+c", "app.quit", "Quit"),
    ),
}


def all_keys() -> Iterator[Key]:
    return (key for group in KEYS.values() for key in group)


def bindings() -> list[Binding]:
    return [Binding(key.keys, key.action, key.description, show=False) for key in all_keys()]


def shown(key: Key) -> str:
    return " ".join(_SHOWN.get(name, name.replace("ctrl+", "^")) for name in key.keys.split(","))


def hints(pairs: Iterable[tuple[str, str]], width: int = 1000) -> list[Span]:
    """As many keys with their labels as fit."""
    spans: list[Span] = []
    for key, label in pairs:
        width -= len(key) + len(label) + 3
        if width < 0:
            break
        spans += [(key, "*accent"), (f" {label}  ", "text")]
    return spans
