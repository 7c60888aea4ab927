"""The list of exchanges."""

from collections import Counter
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.strip import Strip

from inspector.analysis.conversations import Conversation
from inspector.analysis.scripts import script_of
from inspector.analysis.turn import Turn
from inspector.dialects.detection import host_and_path
from inspector.model.exchange import Exchange
from inspector.model.figures import compact, duration
from inspector.model.finding import Finding
from inspector.privacy.display import clip
from inspector.tui.drawing.cells import fit, resolve, segments, width_of
from inspector.tui.drawing.rows import Span, badge
from inspector.tui.state.session import SessionState
from inspector.tui.widgets.canvas import Canvas

_RIGHT_ALIGNED = ("#", "in/out", "time")


def _widths(width: int, nests: bool) -> dict[str, int]:
    """The columns that there is room for. The reply gets what the others leave."""
    widths = {
        "#": 5,
        "conv": 14 if nests else 5,
        "API": 19,
        "model": 24,
        "reply": 0,
        "status": 9,
        "in/out": 12,
        "time": 7,
    }
    if width < 110:
        widths |= {"API": 9, "model": 17}
        del widths["API" if nests else "conv"], widths["in/out"]
    if width < 76:
        del widths["model"]
    widths["reply"] = max(4, width - 1 - sum(each + 2 for each in widths.values()))
    return widths


def _reply(turn: Turn) -> list[Span]:
    marks = [
        ("✎ " if turn.exchange.edits else "", "warning"),
        (f"relays {turn.outer.number} " if turn.outer else "", "muted"),
        (f"↻ {turn.retry_of} " if turn.retry_of else "", "muted"),
    ]
    if calls := Counter(call.name for call in turn.reply.calls):
        names = ", ".join(name + (f" ×{n}" if n > 1 else "") for name, n in calls.most_common(8))
        scripts = filter(None, (script_of(call, turn) for call in turn.reply.calls))
        inner = ", ".join(name for script in scripts for name in script.calls)
        return [*marks, (names, "*text"), (f" → {inner}" if inner else "", "text")]
    said = turn.reply.error.message if turn.reply.error else turn.reply.text
    return [*marks, (" ".join(clip(said, 240).split()), "muted")]


def _name(conversation: Conversation) -> list[Span]:
    role = "muted" if conversation.is_side else f"id:{conversation.number + conversation.ordinal}"
    lead = " " * (conversation.depth - 1) + "↳ " if conversation.depth else ""
    return [(lead, "muted"), (conversation.name, role)]


def _verdict(faults: list[Finding]) -> list[Span]:
    """A tick follows the badge of a turn whose faults were all made good."""
    is_recovered = faults and all(finding.recovered_in for finding in faults)
    return [*badge(faults), (" ✓" if is_recovered else "", "ok")]


def _columns(exchange: Exchange, turn: Turn | None, wide: bool) -> dict[str, list[Span]]:
    status = str(exchange.status or "-") if exchange.finished else "…"
    columns = {
        "status": [(status, "error" if exchange.status >= 400 else "text")],
        "time": [(duration(exchange.duration) if exchange.finished else "", "muted")],
    }
    if turn is None:
        request = f"{exchange.method} {host_and_path(exchange.url)[1]}"
        other = [("other", "muted")]
        return columns | {"conv": [("side", "muted")], "API": other, "reply": [(request, "muted")]}
    usage = turn.reply.usage
    tokens = f"{compact(usage.input)}/{compact(usage.output)}" if usage.input else ""
    return columns | {
        "#": [(str(turn.number), "text")],
        "API": [(turn.dialect.name if wide else turn.dialect.provider, "text")],
        "model": [(turn.model, "muted")],
        "reply": _reply(turn),
        "in/out": [(tokens, "muted")],
    }


class TurnList(Canvas):
    @dataclass
    class Picked(Message):
        index: int

    def __init__(self, state: SessionState) -> None:
        super().__init__()
        self._state, self._top = state, 0

    def draw(self, width: int, height: int) -> list[Strip]:
        state = self._state
        widths, room = _widths(width, state.selection.listing.nests), max(1, height - 1)
        exchanges, cursor = state.selection.exchanges, state.selection.index
        margin = 1 if room > 3 else 0
        self._top = min(max(self._top, cursor + margin - room + 1), cursor - margin)
        self._top = max(0, min(self._top, len(exchanges) - room))

        def strip(lead: str, columns: dict[str, list[Span]], ground: str = "background") -> Strip:
            spans: list[Span] = [(lead, "accent")]
            for title, cells in widths.items():
                own = resolve(columns.get(title, ()), state.search.needle)
                pad = " " * (cells - width_of(own)) if title in _RIGHT_ALIGNED else ""
                gap = "" if title == "time" else "  "
                spans += [*fit([(pad, "text"), *own], cells), (gap, "text")]
            return Strip(segments(fit(spans, width), self.palette, ground))

        lines = [strip("  ", {title: [(title, "muted")] for title in widths})]
        ground = "surface" if state.viewport.active else "selection"
        for index in range(self._top, min(len(exchanges), self._top + room)):
            exchange = exchanges[index]
            turn = state.selection.turn_of(exchange)
            columns = _columns(turn.exchange if turn else exchange, turn, "in/out" in widths)
            if turn:
                columns["conv"] = _name(state.session.conversations.of(turn))
                columns["status"] += _verdict(state.session.faults_in(turn))
                if state.comparison and turn.number in state.comparison.differing:
                    columns["status"].append((" ≠", "*warning"))
            lines.append(strip(" ▶", columns, ground) if index == cursor else strip("  ", columns))
        return lines

    def on_click(self, event: events.Click) -> None:
        if event.y:
            self.post_message(self.Picked(self._top + event.y - 1))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Picked(self._state.selection.index + 1))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Picked(self._state.selection.index - 1))
