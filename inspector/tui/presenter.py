"""Chooses and builds the rows of the current view."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.portability.translate import Translator
from inspector.analysis.turn import Turn
from inspector.dialects import DIALECTS, PROVIDERS
from inspector.dialects.base import Dialect
from inspector.model.jsontext import Json, try_loads
from inspector.model.text import clip
from inspector.proxy.messages import unread_advice
from inspector.tui import raw, transcript, views
from inspector.tui.alignment import Look
from inspector.tui.browser import Browser
from inspector.tui.live import Live
from inspector.tui.overview import overview
from inspector.tui.pane import Projection, TranslatedPane, WirePane
from inspector.tui.panes import PaneRows
from inspector.tui.rows import BLANK, Folds, LazyRows, Place, Row, Span, heading, line, prose

VIEWS = ("Panes", "Findings", "Transcript", "Raw", "Events", "Changes", "Overview", "Output")
Sheetful = tuple[Sequence[Row], list[list[Span]]]
"""Rows, and the title of each column."""

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


class Presenter:
    def __init__(self, browser: Browser, live: Live | None) -> None:
        self._browser, self._live = browser, live
        self.view = "Panes"
        self.folds = Folds()
        self.sought: Place | None = None
        self.wire_is_translated = False
        """The wire's own pane shows its provider's other dialect, until the user moves on."""
        self._variants: dict[str, Dialect] = {}
        self._projections: dict[tuple[Dialect, Dialect], Projection] = {}
        self.panes: list[WirePane | None] = []

    @property
    def views(self) -> Sequence[str]:
        return VIEWS if self._live else VIEWS[:-1]

    @property
    def wire_column(self) -> int:
        turn = self._browser.turn
        return (
            list(PROVIDERS).index(turn.dialect.provider)
            if turn and len(self._browser.feeds) == 1
            else 0
        )

    def pane_at(self, column: int) -> WirePane | None:
        return self.panes[column] if self.view == "Panes" and column < len(self.panes) else None

    def switch_dialect(self, column: int) -> bool:
        """Show a pane in its provider's other dialect. False if it has none."""
        pane = self.pane_at(column)
        if pane is None or len(self._browser.feeds) > 1:
            return False
        others = [
            d
            for d in DIALECTS.values()
            if d.provider == pane.dialect.provider and d is not pane.dialect
        ]
        if others and pane.dialect.provider == pane.turn.dialect.provider:
            self.wire_is_translated ^= True
        elif others:
            self._variants[pane.dialect.provider] = others[0]
        return bool(others)

    def pane_json(self, column: int) -> Json:
        """The whole request and reply of a pane, to paste into code."""
        pane = self.pane_at(column)
        if (turn := pane.turn if pane else self._browser.turn) is None:
            return None
        if pane and pane.dialect is not turn.dialect:
            plain = replace(turn, reply=replace(turn.reply, streamed=False))
            exchange = Translator(pane.dialect).exchange(plain)
            return {
                "request": try_loads(bytes(exchange.request)),
                "response": try_loads(exchange.response),
            }
        return {"request": turn.request_body(), "response": turn.reply_body()}

    def build(self, width_of: Callable[[int], int]) -> Sheetful:
        """`width_of` gives the room in each of so many columns."""
        browser, view = self._browser, self.view
        exchange, turn = browser.exchange, browser.turn
        look = Look(self.folds, width_of(1), self.sought, browser.needle)
        rows: Sequence[Row]
        if view == "Output" and self._live:
            rows = _output(self._live)
        elif exchange is None:
            rows, view = self._empty(), "inspector"
        elif view == "Overview":
            rows = overview(browser.visible_turns(), browser.statistics, look)
        elif view == "Raw" or turn is None:
            rows, view = raw.raw_view(turn.exchange if turn else exchange, turn, look), "Raw"
        elif view == "Panes":
            return self._panes(
                turn,
                look._replace(width=width_of(3 if len(browser.feeds) == 1 else len(browser.feeds))),
            )
        elif view == "Findings":
            rows = views.findings_view(turn, browser.problems(), look)
        elif view == "Transcript":
            rows = transcript.transcript_view(turn, look)
        else:
            rows = raw.events_view(turn) if view == "Events" else views.changes_view(turn)
        of_turn = f" · turn {turn.number}" if turn and view not in ("Overview", "Output") else ""
        return rows, [[(view, "*text"), (of_turn, "muted")]]

    def _pane(self, turn: Turn, provider: str) -> WirePane:
        profile, own = self._browser.session.profile, turn.dialect
        if provider == own.provider and not self.wire_is_translated:
            return WirePane(turn, profile)
        first = next((d for d in DIALECTS.values() if d.provider == provider and d is not own), own)
        dialect = first if provider == own.provider else self._variants.get(provider, first)
        if (own, dialect) not in self._projections:
            self._projections[own, dialect] = Projection(own, dialect, profile)
        return TranslatedPane(turn, profile, self._projections[own, dialect])

    def _panes(self, turn: Turn, look: Look) -> Sheetful:
        browser = self._browser
        if len(browser.feeds) > 1:
            self.panes = [
                WirePane(each, browser.session.profile) if each else None
                for each in browser.partners(turn)
            ]
            remarks = [
                f"turn {pane.turn.number} of {Path(feed.name).name}"
                if pane
                else Path(feed.name).name
                for pane, feed in zip(self.panes, browser.feeds, strict=True)
            ]
        else:
            self.panes = [self._pane(turn, provider) for provider in PROVIDERS]
            remarks = [
                "translated" if isinstance(pane, TranslatedPane) else "on the wire"
                for pane in self.panes
            ]
        # The wire's findings are shown in translations too, so its pane is built even if unseen.
        unseen = [WirePane(turn, browser.session.profile)] if self.wire_is_translated else []
        builder = PaneRows([*self.panes, *unseen], look)
        rows = builder.rows()
        if builder.unchecked:
            browser.jobs["tools"] = (translate() for translate in builder.unchecked)
        titles = [
            [
                (
                    pane.dialect.label if pane else "No such turn",
                    "text" if remark == "translated" else "*accent",
                ),
                (f" · {remark}", "muted" if remark == "translated" else "accent"),
            ]
            for pane, remark in zip(self.panes, remarks, strict=True)
        ]
        return rows, titles

    def _empty(self) -> list[Row]:
        browser, live = self._browser, self._live
        if browser.filter_text:
            return [
                BLANK,
                *prose(
                    f"No turn fits the filter “{browser.filter_text}”. Esc lifts it.", "muted", 1
                ),
            ]
        if live is None or browser.feeds[0].loading:
            waiting = (
                "Waiting for the recording's first request…"
                if browser.feeds[0].growing
                else "This file holds no exchange."
            )
            return [BLANK, *prose("Reading…" if browser.feeds[0].loading else waiting, "muted", 1)]
        rows = [
            BLANK,
            line(
                (
                    f"Listening on {live.recorder.settings.address}. No request has come yet.",
                    "*text",
                ),
                indent=1,
            ),
            BLANK,
        ]
        if live.child:
            state = (
                "is running" if live.child_runs else f"has ended with status {live.child.status()}"
            )
            advice = (
                unread_advice(live.unread_hosts) + "."
                if live.unread_hosts
                else "If it ignores the proxy variables, record it with --via base-url."
            )
            return [
                *rows,
                *prose(f"Your command {state}; 8 shows its output.\n{advice}", "muted", 1),
                BLANK,
                *(line((_plain(text), "text"), indent=1) for text in list(live.child.lines)[-12:]),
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


def _plain(text: str) -> str:
    """Colour codes go. Any other escape is shown as a symbol, like all recorded text."""
    return _COLOUR_CODE.sub("", text).rpartition("\r")[2].expandtabs()


def _output(live: Live) -> Sequence[Row]:
    rows = [heading("RECORDER")] if live.notices else []
    rows += prose(unread_advice(live.unread_hosts), "muted") if live.unread_hosts else []
    for notice in (each for each in live.notices[-200:] if each.kind != "unread"):
        rows += prose(notice.text, "muted" if notice.kind in ("saved", "tolerated") else "warning")
    if live.child is None:
        return rows or [line(("No command was given, so there is no output.", "muted"))]
    lines, status = list(live.child.lines), live.child.status()
    rows.append(
        heading(
            clip(" ".join(live.child.command), 200),
            ("running" if status is None else f"ended with status {status}", "muted"),
        )
    )
    return LazyRows(
        rows, len(lines), lambda index: line((_plain(lines[index]), "text"), wraps=True)
    )
