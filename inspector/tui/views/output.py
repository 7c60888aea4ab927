"""What the recorded command prints, and what the recorder has to say."""

from collections.abc import Sequence

from inspector.model.patterns import lazy_pattern
from inspector.privacy.display import clip
from inspector.proxy.messages import unread_advice
from inspector.tui.drawing.rows import LazyRows, Row, heading, line, prose
from inspector.tui.views.view import Scene, View

_COLOUR_CODE = lazy_pattern(r"\x1b\[[\d;]*m")


def plain_output(text: str) -> str:
    """Colour codes go. Any other escape is shown as a symbol, like all recorded text."""
    return _COLOUR_CODE.sub("", text).rpartition("\r")[2].expandtabs()


def _rows(scene: Scene) -> Sequence[Row]:
    if (live := scene.live) is None:
        return []
    rows = [heading("RECORDER")] if live.notices else []
    if live.unread_hosts:
        rows += prose(unread_advice(live.unread_hosts), "muted")
    for notice in (each for each in live.notices[-200:] if each.kind != "unread"):
        rows += prose(
            notice.text, "muted" if notice.kind in ("saved", "tolerated", "repaired") else "warning"
        )
    if live.child is None:
        return rows or [line(("No command was given, so there is no output.", "muted"))]
    lines, status = list(live.child.lines), live.child.status()
    state = "running" if status is None else f"ended with status {status}"
    rows.append(heading(clip(" ".join(live.child.command), 200), state))
    return LazyRows(rows, len(lines), lambda n: line((plain_output(lines[n]), "text"), wraps=True))


OUTPUT = View(
    "Output", "of the recorded command", of_session=_rows, opens_at_end=True, needs_recorder=True
)
