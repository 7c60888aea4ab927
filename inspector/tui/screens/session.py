"""The screen of one session: its widgets, its dialogs, and the clock that keeps its state going."""

import asyncio
import gc
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from inspector.analysis.query import FILTERS
from inspector.importers.session_loader import SessionLoader
from inspector.model.errors import InspectorError
from inspector.model.jsontext import Json
from inspector.proxy.messages import Settings
from inspector.tui.actions import jumping, moving
from inspector.tui.keys import ACTIONS, ALL_KEYS, Action
from inspector.tui.messages import LoadFailed, StateChanged
from inspector.tui.state.live import Live
from inspector.tui.state.session import SessionState
from inspector.tui.views.panes.content import WirePane
from inspector.tui.widgets import bars
from inspector.tui.widgets.canvas import Bar
from inspector.tui.widgets.row_table import RowTable
from inspector.tui.widgets.turn_list import TurnList
lazy from inspector.mending.fixing import fix
lazy from inspector.tui.dialogs.export import ExportDialog
lazy from inspector.tui.dialogs.held import HeldDialog
lazy from inspector.tui.dialogs.help import Help
lazy from inspector.tui.dialogs.prompt import Prompt
lazy from inspector.tui.dialogs.resend import ResendDialog

_TICK_SECONDS = 0.05
_AFTER_KEY_SECONDS, _LONGEST_PAUSE = 0.03, 0.2
_MANY_TURNS = 1_000
_SLOW_IMPORTS = "textual.widgets.text_area", "inspector.mending.fixing", "inspector.proxy.resend"
"""The editor needs them. They are loaded in idle ticks, so that its key need not wait."""
_USUAL_THRESHOLD, _NEVER = gc.get_threshold()[2], 1 << 30


class SessionScreen(Screen[None]):
    """Turns keys, clicks and time into changes of its state, and draws the state after each."""

    DEFAULT_CSS = """
    SessionScreen { overflow: hidden; }
    SessionScreen > Bar { height: 1; }
    SessionScreen > #detail { height: 3; }
    SessionScreen > TurnList { height: 6; }
    SessionScreen > RowTable { height: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key.keys, key.textual_action, key.description, show=False) for key in ALL_KEYS
    ]

    def __init__(self, loaders: Sequence[SessionLoader], live: Live | None) -> None:
        super().__init__()
        self.state = SessionState(loaders, live, self.post_message)
        self._list, self._table = TurnList(self.state), RowTable(self.state.viewport)
        self._header, self._tabs = Bar(id="header", ground="surface"), Bar(id="tabs")
        self._detail, self._keys = Bar(id="detail"), Bar(id="keys", ground="surface")
        self._is_working = False
        self._paused_until = self._worked = 0.0
        self._to_import = list(_SLOW_IMPORTS)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._list, self._tabs, self._table, self._detail, self._keys)

    def on_mount(self) -> None:
        self.state.width, self.state.height = self.app.size
        self.set_interval(_TICK_SECONDS, self._tick)
        self._work()

    def on_unmount(self) -> None:
        _pause_full_collections(False)
        if len(self.state.session.turns) > _MANY_TURNS:
            gc.unfreeze()
        if self.state.live is None:
            for loader in self.state.loaders:
                loader.close()

    def on_resize(self) -> None:
        self.state.width, self.state.height = self.app.size
        self.state.rebuild()

    def _tick(self) -> None:
        live = self.state.live
        self.state.tick()
        if live and live.held and self.app.screen is self:
            self.app.push_screen(HeldDialog(live.held.popleft(), live.recorder))
        if not self._is_working:
            if self._to_import:
                import_module(self._to_import.pop())
            self._work()

    def _work(self) -> None:
        """One slice, and the next at once while there is more."""
        was_loading = self.state.loader.loading
        _pause_full_collections(was_loading)
        try:
            # A key's answer takes several turns of the event loop, and each would wait for a slice.
            if time.monotonic() > self._paused_until:
                self.state.work()
                self._worked = time.monotonic()
        except InspectorError as problem:
            self._is_working = True  # For good: the app closes this screen.
            self.post_message(LoadFailed(str(problem)))
            return
        has_loaded = was_loading and not self.state.loader.loading
        if has_loaded and len(self.state.session.turns) > _MANY_TURNS:
            gc.freeze()  # While it is open, a pass over a long session would only hold up a key.
        self._is_working = self.state.is_busy
        if self._is_working:
            # Not set_timer, which never fires if the process is held up for longer than its delay.
            asyncio.get_running_loop().call_later(0.001, self.call_later, self._work)

    def on_state_changed(self) -> None:
        state, width = self.state, self.app.size.width
        for widget, rows in ((self._list, state.list_height), (self._detail, state.detail_height)):
            if widget.styles.height is None or widget.styles.height.value != rows:
                widget.styles.height = rows
        self._list.redraw()
        self._table.redraw()
        findings = state.findings_here()
        self._header.show(bars.header(state, width))
        self._tabs.show(bars.tabs(state, width))
        self._detail.show(*bars.detail(state, findings))
        self._keys.show(bars.footer(state, findings, width))

    def _perform(self, action: Action) -> None:
        action(self.state)
        latest = self._worked + _LONGEST_PAUSE
        self._paused_until = min(time.monotonic() + _AFTER_KEY_SECONDS, latest)
        self.post_message(StateChanged())

    def action_key(self, keys: str) -> None:
        self._perform(ACTIONS[keys])

    def on_turn_list_picked(self, picked: TurnList.Picked) -> None:
        self._perform(partial(moving.pick, index=picked.index))

    def on_row_table_clicked(self, clicked: RowTable.Clicked) -> None:
        self._perform(partial(moving.click_row, again=clicked.again))

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._tabs:
            views, x = self.state.views, event.screen_x - 1
            for view, label in zip(views, bars.tab_labels(views, self.size.width), strict=True):
                if 0 <= x < len(label):
                    self._perform(partial(moving.show_view, view=view))
                x -= len(label)

    # A screen opens or closes within its key's own action, so that the next keys go to the new one.

    def action_back(self) -> None:
        if not moving.back(self.state) and len(self.app.screen_stack) > 2:
            self.app.pop_screen()

    def _ask(self, title: str, hint: str, current: str, apply: Callable[[str], None]) -> None:
        def applied(text: str) -> None:
            apply(text.strip())
            self.state.rebuild()

        self.app.push_screen(Prompt(title, hint, current, applied))

    def action_ask_search(self) -> None:
        hint = "Any text in a request or reply. n and N go from hit to hit."
        self._ask("Search", hint, self.state.search.needle, self.state.search.start)

    def action_ask_filter(self) -> None:
        hint = f"{' '.join(name + ':' for name in FILTERS)}  For example: status:4xx tool:search"
        self._ask("Filter", hint, self.state.selection.filter_text, self.state.selection.set_filter)

    def action_ask_turn(self) -> None:
        if self.state.session.turns:
            self._ask("Go to turn", "", "", partial(jumping.to_turn, self.state))

    def action_ask_breakpoints(self) -> None:
        live = self.state.live
        if live is None or live.recorder.settings.replay:
            self.state.tell("Breakpoints are for `inspector record`")
            return
        hint = "Any of: error, always, tool:NAME. Leave it empty for none."
        current = " ".join(live.recorder.settings.breakpoints)
        self._ask("Hold traffic on", hint, current, live.set_breakpoints)

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_export(self) -> None:
        if turns := self.state.session.turns:
            number = self.state.selection.number or turns[0].number
            self.app.push_screen(ExportDialog(self.state.loader, number))

    def action_resend_mended(self) -> None:
        state, turn = self.state, self.state.selection.turn
        if turn and turn.request.raw:
            mended = fix(state.session, turn)
            if mended.changes:
                self.action_resend(mended.body)
            else:
                state.tell(f"There is no patch for the request of turn {turn.number}.", "warning")

    def action_resend(self, mended: Json = None) -> None:
        state, turn = self.state, self.state.selection.turn
        if turn and turn.request.raw:
            pane = (None if mended else state.pane) or WirePane(turn, state.session)
            settings = state.live.recorder.settings if state.live else Settings()
            upstream = settings.upstreams.get(pane.dialect.provider) or settings.upstream or ""
            try:
                dialog = ResendDialog(pane.turn, pane.session, pane.dialect, upstream, mended)
                self.app.push_screen(dialog)
            except InspectorError as problem:
                state.tell(str(problem), "error")


def _pause_full_collections(paused: bool) -> None:
    """While a session loads, each would hold up the screen for longer, and find nothing to free."""
    gc.set_threshold(*gc.get_threshold()[:2], _NEVER if paused else _USUAL_THRESHOLD)
