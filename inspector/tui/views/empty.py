"""What is shown while there is no exchange to show."""

from inspector.proxy.messages import unread_advice
from inspector.tui.drawing.rows import BLANK, Row, line, prose
from inspector.tui.views.output import plain_output
from inspector.tui.views.view import Scene


def _paragraph(text: str, role: str = "muted") -> list[Row]:
    return [BLANK, *prose(text, role, 1)]


def empty_rows(scene: Scene) -> list[Row]:
    loader, live = scene.loader, scene.live
    if filter_text := scene.selection.filter_text:
        return _paragraph(f"No turn fits the filter “{filter_text}”. Esc lifts it.")
    if loader.loading:
        return _paragraph("Reading…")
    if live is None:
        waiting = "Waiting for the recording's first request…"
        return _paragraph(waiting if loader.growing else "This file holds no exchange.")
    awaited = "turn" if scene.selection.listing.folded else "request"
    listening = f"Listening on {live.recorder.settings.address}. No {awaited} has come yet."
    rows = [BLANK, line((listening, "*text"), indent=1)]
    if live.child:
        state = "is running" if live.child_runs else f"has ended with status {live.child.status()}"
        advice = "If it ignores the proxy variables, record it with --via base-url"
        if live.unread_hosts:
            advice = unread_advice(live.unread_hosts)
        rows += [*_paragraph(f"Your command {state}; 8 shows its output.\n{advice}."), BLANK]
        last_lines = list(live.child.lines)[-12:]
        return rows + [line((plain_output(text), "text"), indent=1) for text in last_lines]
    rows += [*_paragraph("Paste this where you run your agent (Y copies it):", "text"), BLANK]
    rows += (line((text, "string"), indent=2, wraps=True) for text in live.paste_lines)
    return rows + _paragraph("Or let it do that for you: inspector record -- python agent.py")
