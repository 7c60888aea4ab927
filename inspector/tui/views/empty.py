"""What is shown while there is no exchange to show."""

from inspector.proxy.messages import unread_advice
from inspector.tui.drawing.rows import BLANK, Row, line, prose
from inspector.tui.views.output import plain_output
from inspector.tui.views.view import Scene


def empty_rows(scene: Scene) -> list[Row]:
    loader, live, filter_text = scene.loaders[0], scene.live, scene.selection.filter_text
    if filter_text:
        return [
            BLANK,
            *prose(f"No turn fits the filter “{filter_text}”. Esc lifts it.", "muted", 1),
        ]
    if live is None or loader.loading:
        waiting = (
            "Waiting for the recording's first request…"
            if loader.growing
            else "This file holds no exchange."
        )
        return [BLANK, *prose("Reading…" if loader.loading else waiting, "muted", 1)]
    rows = [
        BLANK,
        line(
            (f"Listening on {live.recorder.settings.address}. No request has come yet.", "*text"),
            indent=1,
        ),
        BLANK,
    ]
    if live.child:
        state = "is running" if live.child_runs else f"has ended with status {live.child.status()}"
        advice = (
            unread_advice(live.unread_hosts) + "."
            if live.unread_hosts
            else "If it ignores the proxy variables, record it with --via base-url."
        )
        return [
            *rows,
            *prose(f"Your command {state}; 8 shows its output.\n{advice}", "muted", 1),
            BLANK,
            *(
                line((plain_output(text), "text"), indent=1)
                for text in list(live.child.lines)[-12:]
            ),
        ]
    pasted = (line((text, "string"), indent=2, wraps=True) for text in live.paste_lines)
    return [
        *rows,
        *prose("Paste this where you run your agent (Y copies it):", "text", 1),
        BLANK,
        *pasted,
        BLANK,
        *prose("Or let it do that for you: inspector record -- python agent.py", "muted", 1),
    ]
