"""The workbench's widgets, kept in step with what is loaded and what is being looked at."""

import asyncio
import gc
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.app import ComposeResult
from textual.screen import Screen

from inspector.formats.feed import Feed
from inspector.model.errors import InspectorError
from inspector.model.finding import Finding
from inspector.tui import bars
from inspector.tui.browser import Browser
from inspector.tui.canvas import Bar
from inspector.tui.live import Live
from inspector.tui.presenter import Presenter
from inspector.tui.rows import Cell, Folds, LazyRows, Place
from inspector.tui.sheet import Sheet
from inspector.tui.turn_list import TurnList

if TYPE_CHECKING:
    from inspector.tui.app import InspectorApp

_TICK_SECONDS = 0.05
_SLICE_SECONDS = 0.012
_LOADING_REDRAW_SECONDS = 0.25


class Stage(Screen[None]):
    DEFAULT_CSS = """
    Stage { overflow: hidden; }
    Stage > Bar { height: 1; }
    Stage > #detail { height: 3; }
    Stage > TurnList { height: 6; }
    Stage > Sheet { height: 1fr; }
    """

    def __init__(self, feeds: Sequence[Feed], live: Live | None) -> None:
        super().__init__()
        self.live, self.browser = live, Browser(feeds)
        self.presenter = Presenter(self.browser, live)
        self.turn_list, self.sheet = TurnList(self.browser.turn_of), Sheet()
        self._header, self._keys = (
            Bar(id="header", ground="surface"),
            Bar(id="keys", ground="surface"),
        )
        self.tabs, self._detail = Bar(id="tabs"), Bar(id="detail")
        self._shown: object = None
        self._tokens = 0, 0
        self._redrawn = self._ticked = 0.0
        self._problems_told = 0
        self._child_state: object = None
        self._working = self._was_live = False
        self.column_is_chosen = False
        """The user has picked a pane, so it no longer follows the wire."""

    @property
    def inspector(self) -> "InspectorApp":
        return cast("InspectorApp", self.app)

    def compose(self) -> ComposeResult:
        yield from (self._header, self.turn_list, self.tabs, self.sheet, self._detail, self._keys)

    def on_mount(self) -> None:
        self.set_interval(_TICK_SECONDS, self._tick)
        self.work()

    def on_unmount(self) -> None:
        if self.live is None:
            for feed in self.browser.feeds:
                feed.close()

    def on_resize(self) -> None:
        self.present()

    # Keeping up

    def _tick(self) -> None:
        now, playback = time.monotonic(), self.browser.playback
        if playback and playback.playing:
            playback.advance(min(now - self._ticked, 0.5))
            self.browser.index = playback.begun - 1
            self.present()
        self._ticked = now
        if self.live:
            self._poll(self.live)
        if not self._working:
            self.work()

    def _poll(self, live: Live) -> None:
        notices = live.poll()
        for notice in notices[:3]:
            if notice.kind not in ("tolerated", "unread"):
                self.inspector.tell(
                    notice.text, "information" if notice.kind == "saved" else "error"
                )
        state = len(live.notices), live.child and (live.child.line_count, live.child.status())
        if state != self._child_state:
            self._child_state, at_end = state, self.sheet.cursor >= len(self.sheet.rows) - 1
            self.present()
            if self.presenter.view == "Output" and at_end:
                self.sheet.move_to(len(self.sheet.rows))
        if live.held and self.app.screen is self:
            from inspector.tui.dialogs.held import HeldDialog

            self.app.push_screen(HeldDialog(live.held.popleft(), live.recorder))

    def work(self) -> None:
        """Read and compute for one slice, and come back at once while there is more."""
        browser = self.browser
        was_loading = any(feed.loading for feed in browser.feeds)
        try:
            changed = [feed for feed in browser.feeds if feed.read_for(_SLICE_SECONDS)]
        except InspectorError as problem:
            self.inspector.fail(str(problem))
            return
        busy = any(feed.busy for feed in browser.feeds)
        due = bool(changed) and (
            not busy
            or time.monotonic() - self._redrawn > _LOADING_REDRAW_SECONDS
            or not self._shown
        )
        if due:
            self._catch_up()
        if was_loading:
            # What is loaded stays, and a full collection over it would freeze the screen.
            gc.freeze()
        had_jobs, done = bool(browser.jobs), browser.work_for(_SLICE_SECONDS)
        if (
            had_jobs
            and browser.needle
            and browser.hit < 0
            and browser.hits
            and (done or browser.hits[-1].turn >= self._number())
        ):
            browser.hit = next(
                (n for n, hit in enumerate(browser.hits) if hit.turn >= self._number()), 0
            )
            self.go(browser.hits[browser.hit])
        elif "search" in done and not browser.hits:
            self.inspector.tell(f"“{browser.needle}” is not in this session")
        if due or done:
            self.present()
        self._working = busy or bool(browser.jobs)
        if self._working:
            # Not set_timer, which never fires if the process is held up for longer than its delay.
            asyncio.get_running_loop().call_later(0.001, self.call_later, self.work)

    def _number(self) -> int:
        turn = self.browser.turn
        return turn.number if turn else 0

    def _catch_up(self) -> None:
        browser, self._redrawn = self.browser, time.monotonic()
        if not browser.feeds[0].busy:
            usages = [turn.reply.usage for turn in browser.session.turns]
            self._tokens = (
                sum(usage.input for usage in usages),
                sum(usage.output for usage in usages),
            )
            browser.refilter()
        feed = browser.feeds[0]
        if browser.following and not browser.playback and not feed.loading:
            # A saved session opens at its start. Only one that is still recorded is followed.
            self._was_live |= feed.growing
            browser.following = self._was_live
            browser.index = len(browser.exchanges) - 1 if self._was_live else browser.index
        if self.presenter.view == "Overview":
            browser.count_statistics()
        problems = [problem for feed in browser.feeds for problem in feed.problems]
        for problem in problems[self._problems_told :][:3]:
            self.inspector.tell(problem, "warning")
        self._problems_told = len(problems)

    # Showing

    def present(self, *, keep: bool = True) -> None:
        browser, presenter, sheet = self.browser, self.presenter, self.sheet
        exchange, width = browser.exchange, self.app.size.width
        if exchange is not self._shown:
            if presenter.view in ("Panes", "Findings", "Transcript", "Raw", "Events", "Changes"):
                keep = keep and sheet.active and presenter.view == "Panes"
            self._shown, unfolded = exchange, presenter.folds.unfold_strings
            presenter.folds, presenter.wire_is_translated = Folds(), False
            presenter.folds.unfold_strings = unfolded
            if not self.column_is_chosen:
                sheet.column = presenter.wire_column
        sheet.needle = self.turn_list.needle = browser.needle
        sheet.show(*presenter.build(partial(sheet.text_width, width)), keep=keep)
        if presenter.view == "Transcript" and not keep:
            sheet.move_to(len(sheet.rows))
        self.turn_list.exchanges, self.turn_list.cursor = browser.exchanges, browser.index
        self.turn_list.differing = browser.differing
        self._size_list()
        self.present_bars()

    def _size_list(self) -> None:
        height, browser = self.app.size.height, self.browser
        most = max(4, height // 5)
        wanted = (
            most
            if browser.feeds[0].growing
            else min(most, 1 + max(2, len(browser.session.exchanges)))
        )
        hidden = self.sheet.zoomed or not browser.session.exchanges
        for widget, rows in (
            (self.turn_list, 0 if hidden else wanted),
            (self._detail, 3 if height >= 30 or self.app.size.width < 110 else 2),
        ):
            if widget.styles.height is None or widget.styles.height.value != rows:
                widget.styles.height = rows

    def findings_here(self) -> Sequence[Finding]:
        if self.sheet.active:
            return bars.findings_at(self.sheet.row, self.sheet.cell)
        turn = self.browser.turn
        return (
            [mark.finding for mark in turn.marks if mark.finding.severity != "note"] if turn else []
        )

    def present_bars(self) -> None:
        browser, sheet, width = self.browser, self.sheet, self.app.size.width
        findings, cell = self.findings_here(), sheet.cell if sheet.active else None
        self.turn_list.active = not sheet.active
        self.turn_list.redraw()
        sheet.redraw()
        self._header.show(bars.header(browser, self.live, self._tokens, width))
        self.tabs.show(bars.tabs(self.presenter.views, self.presenter.view, browser, width))
        self._detail.show(*(bars.detail(findings, cell, browser.finding) or self._hint()))
        self._keys.show(
            bars.footer(browser, self.live, sheet.row if sheet.active else None, findings, width)
        )

    def _hint(self) -> list[Cell]:
        if self.browser.problems() and not self.sheet.active:
            return [
                Cell(
                    [
                        ("No fault in this turn. ", "muted"),
                        ("n", "*accent"),
                        (" goes to the next one.", "muted"),
                    ]
                )
            ]
        return []

    def go(self, place: Place, finding: Finding | None = None) -> None:
        """Put the cursor on a node: in the panes if they show it, else in the raw view."""
        browser, presenter = self.browser, self.presenter
        if place.turn != self._number():
            browser.go_to(place.turn)
        browser.following, browser.finding = False, finding
        presenter.sought, presenter.wire_is_translated, self.sheet.active = place, False, True
        for view in ("Panes", "Raw"):
            presenter.view = view
            self.present(keep=False)
            if self.seek(place, finding):
                break
        self.present_bars()

    def seek(self, place: Place, finding: Finding | None = None) -> bool:
        rows, needle = self.sheet.rows, self.browser.needle.lower()
        found = [
            (index, column, cell)
            for index, row in enumerate(rows.first if isinstance(rows, LazyRows) else rows)
            for column, cell in enumerate(row.cells)
            if cell
            and (
                cell.place == place
                or (
                    finding in cell.findings
                    and (cell.place is None or cell.place.turn)
                    and not row.key.startswith("id")
                )
            )
        ]
        if not found:
            return False
        index, column, _ = max(
            found,
            key=lambda each: (
                bool(needle) and any(needle in text.lower() for text, _ in each[2].spans),
                each[2].place == place,
                finding in each[2].findings,
                -each[0],
            ),
        )
        if len(rows[index].cells) > 1:
            self.sheet.column = column
        self.sheet.move_to(index, centre=True)
        return True
