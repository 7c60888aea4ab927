"""The list of exchanges."""

from collections import Counter

from textual import events
from textual.message import Message
from textual.strip import Strip

from inspector.analysis.turn import Turn
from inspector.dialects.detection import host_and_path
from inspector.model.exchange import Exchange
from inspector.model.figures import compact, duration
from inspector.privacy.display import clip
from inspector.tui.drawing.cells import fit, resolve, segments, width_of
from inspector.tui.drawing.rows import Span, badge
from inspector.tui.state.session import SessionState
from inspector.tui.widgets.canvas import Canvas

_TITLES = ("#", "conv", "API", "model", "reply", "status", "in/out", "time")
_RIGHT_ALIGNED = ("#", "conv", "in/out", "time")


def _widths(width: int) -> dict[str, int]:
    wide = width >= 110
    widths = {
        "#": 5,
        "conv": 4 if wide else 0,
        "API": 19 if wide else 9,
        "model": 24 if wide else 17 if width >= 76 else 0,
        "status": 9,
        "in/out": 12 if wide else 0,
        "time": 7,
    }
    widths["reply"] = max(4, width - 2 - sum(each + 2 for each in widths.values() if each) - 1)
    return widths


def _reply(turn: Turn) -> list[Span]:
    marks = [
        ("✎ " * bool(turn.exchange.edits), "warning"),
        (f"↻ {turn.retry_of} " if turn.retry_of else "", "muted"),
    ]
    if calls := Counter(call.name for call in turn.reply.calls):
        names = ", ".join(name + (f" ×{n}" if n > 1 else "") for name, n in calls.most_common(8))
        return [*marks, (names, "*text")]
    said = turn.reply.error.message if turn.reply.error else turn.reply.text
    return [*marks, (" ".join(clip(said, 240).split()), "muted")]


def _columns(exchange: Exchange, turn: Turn | None, wide: bool) -> dict[str, list[Span]]:
    status = str(exchange.status or "-") if exchange.finished else "…"
    columns = {
        "status": [(status, "error" if exchange.status >= 400 else "text")],
        "time": [(duration(exchange.duration) if exchange.finished else "", "muted")],
    }
    if turn is None:
        return columns | {
            "API": [("other", "muted")],
            "reply": [(f"{exchange.method} {host_and_path(exchange.url)[1]}", "muted")],
        }
    usage = turn.reply.usage
    return columns | {
        "#": [(str(turn.number), "text")],
        "conv": [(str(turn.conversation), f"id:{turn.conversation}")],
        "API": [(turn.dialect.name if wide else turn.dialect.provider, "text")],
        "model": [(turn.model, "muted")],
        "reply": _reply(turn),
        "in/out": [
            (f"{compact(usage.input)}/{compact(usage.output)}" if usage.input else "", "muted")
        ],
    }


class TurnList(Canvas):
    class Picked(Message):
        def __init__(self, index: int) -> None:
            super().__init__()
            self.index = index

    def __init__(self, state: SessionState) -> None:
        super().__init__()
        self._state, self._top = state, 0

    def draw(self, width: int, height: int) -> list[Strip]:
        widths, room = _widths(width), max(1, height - 1)
        state = self._state
        exchanges, cursor = state.selection.exchanges, state.selection.index
        margin = 1 if room > 3 else 0
        self._top = min(max(self._top, cursor + margin - room + 1), cursor - margin)
        self._top = max(0, min(self._top, len(exchanges) - room))
        lines = [
            self._line(
                "  ", {title: [(title, "muted")] for title in _TITLES}, widths, width, "background"
            )
        ]
        for index in range(self._top, min(len(exchanges), self._top + room)):
            exchange, here = exchanges[index], index == cursor
            turn = state.selection.turn_of(exchange)
            columns = _columns(turn.exchange if turn else exchange, turn, bool(widths["conv"]))
            if turn:
                columns["status"] += badge(state.session.faults_in(turn))
                if state.comparison and turn.number in state.comparison.differing:
                    columns["status"].append((" ≠", "*warning"))
            ground = ("surface" if state.viewport.active else "selection") if here else "background"
            lines.append(self._line(" ▶" if here else "  ", columns, widths, width, ground))
        return lines

    def _line(
        self,
        lead: str,
        columns: dict[str, list[Span]],
        widths: dict[str, int],
        width: int,
        ground: str,
    ) -> Strip:
        spans: list[Span] = [(lead, "accent")]
        for title in (title for title in _TITLES if widths[title]):
            own = resolve(columns.get(title, ()), self._state.search.needle)
            pad = " " * max(0, widths[title] - width_of(own)) if title in _RIGHT_ALIGNED else ""
            spans += [
                *fit([(pad, "text"), *own], widths[title]),
                ("  " if title != "time" else "", "text"),
            ]
        return Strip(segments(fit(spans, width), self.palette, ground))

    def on_click(self, event: events.Click) -> None:
        if event.y:
            self.post_message(self.Picked(self._top + event.y - 1))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Picked(self._state.selection.index + 1))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Picked(self._state.selection.index - 1))
