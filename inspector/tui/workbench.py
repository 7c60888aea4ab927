"""What the keys and the mouse do in the main screen."""

from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.binding import BindingType

from inspector.analysis.playback import Playback
from inspector.analysis.query import FILTERS
from inspector.dialects.base import Dialect
from inspector.model.canonical import Call
from inspector.model.errors import InspectorError
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, pretty
from inspector.model.secrets import mask
from inspector.model.text import escape_unsafe, size
from inspector.proxy.messages import Settings, check_breakpoints
from inspector.tui.bars import tab_labels
from inspector.tui.keys import LARGEST_COPY, bindings
from inspector.tui.rows import Place, worst
from inspector.tui.sheet import Sheet
from inspector.tui.stage import Stage
from inspector.tui.turn_list import TurnList

_SLOWEST, _FASTEST = 1 / 16, 64


class Workbench(Stage):
    BINDINGS: ClassVar[list[BindingType]] = [*bindings()]

    # Moving

    def _select(self, index: int) -> None:
        browser = self.browser
        if browser.playback and index >= len(browser.exchanges):
            browser.playback.seek(index)
        browser.index, browser.following, browser.finding = index, False, None
        self.presenter.sought = None
        self.present()

    def action_move(self, rows: int) -> None:
        if self.sheet.active:
            self.browser.following = False
            self.sheet.move_to(self.sheet.cursor + rows)
            self.present_bars()
        else:
            self._select(self.browser.index + rows)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * (self.sheet if self.sheet.active else self.turn_list).page)

    def action_edge(self, direction: int) -> None:
        self.action_move(
            direction
            * len(self.sheet.rows if self.sheet.active else self.browser.session.exchanges)
        )
        if direction > 0 and not self.sheet.active:
            self.browser.following = self.browser.feeds[0].growing
            self.present_bars()

    def action_turn(self, direction: int) -> None:
        if playback := self.browser.playback:
            playback.playing = False
            playback.seek(self.browser.index + direction)
        self._select(self.browser.index + direction)

    def action_column(self, direction: int) -> None:
        if len(self.sheet.titles) > 1:
            self.sheet.column = (self.sheet.column + direction) % len(self.sheet.titles)
            self.column_is_chosen = self.sheet.column != self.presenter.wire_column
            self.sheet.move_to(self.sheet.cursor)
        self._focus(view=True)

    def _focus(self, *, view: bool) -> None:
        self.sheet.active = view
        self.browser.following &= not view
        self.present_bars()

    def action_switch_focus(self) -> None:
        if self.sheet.zoomed:
            self.action_zoom()
        self._focus(view=not self.sheet.active)

    def action_view(self, name: str) -> None:
        if name not in self.presenter.views:
            return
        self.presenter.view, self.presenter.sought = name, None
        if name == "Overview":
            self.browser.count_statistics()
            self.browser.work_for(0.01)
        self.sheet.active |= name in ("Overview", "Output")
        self.present(keep=False)
        if name == "Output":
            self.sheet.move_to(len(self.sheet.rows))

    def action_next(self, direction: int) -> None:
        browser = self.browser
        if browser.needle and browser.hits:
            browser.hit = (browser.hit + direction) % len(browser.hits)
            self.go(browser.hits[browser.hit])
        elif len(browser.feeds) > 1:
            self._next_difference(direction)
        elif finding := browser.next_finding(direction):
            self._go_to_finding(finding)
        else:
            self.inspector.tell(
                "No error or warning so far" if browser.feeds[0].busy else "No error or warning"
            )

    def _go_to_finding(self, finding: Finding) -> None:
        self.go(Place(finding.turn, finding.side, finding.pointer, finding.inner or None), finding)

    def _next_difference(self, direction: int) -> None:
        numbers, turn = sorted(filter(None, self.browser.differing))[::direction], self.browser.turn
        if not (numbers and turn):
            self.inspector.tell("The runs do not differ")
            return
        self.browser.go_to(
            next((n for n in numbers if (n - turn.number) * direction > 0), numbers[0])
        )
        self.action_view("Panes")
        rows = enumerate(self.sheet.rows)
        for index, column in (
            (n, c)
            for n, row in rows
            for c, cell in enumerate(row.cells)
            if cell and worst(cell.findings) in ("error", "warning")
        ):
            self.sheet.column = column
            self.sheet.move_to(index, centre=True)
            break
        self._focus(view=True)

    def action_activate(self) -> None:
        row = self.sheet.row
        if not self.sheet.active or row is None:
            self._focus(view=True)
        elif row.open is not None:
            self.presenter.sought = None
            self.presenter.folds.keep_open(self.sheet.rows)
            cell = self.sheet.cell
            self.presenter.folds.toggle(*((cell and cell.fold) or (row.key, row.open)))
            self.present()
        elif finding := row.finding:
            self._go_to_finding(finding)
        elif row.jump:
            self.go(row.jump)

    def action_back(self) -> None:
        browser = self.browser
        if browser.needle:
            browser.search("")
        elif browser.playback:
            current, browser.playback = browser.exchange, None
            browser.index = browser.exchanges.index(current) if current in browser.exchanges else 0
        elif self.sheet.zoomed:
            self.sheet.zoomed = False
        elif browser.filter_text:
            browser.set_filter("")
        elif not self.sheet.active and len(self.app.screen_stack) > 2:
            self.inspector.action_library()
        else:
            self.sheet.active = False
        self.present()

    # Jumping

    def _call(self) -> Call | None:
        """The call under the cursor, or else the turn's first."""
        row, turn = self.sheet.row if self.sheet.active else None, self.browser.turn
        calls = turn.reply.calls if turn else []
        named = (call for call in calls if row and row.key.startswith(f"tool:{call.name}#"))
        return row.call if row and row.call else next(named, calls[0] if calls else None)

    def _go_within_turn(self, place: Place) -> None:
        """A result belongs to a later request, but the panes show it beside its call."""
        self.presenter.sought, self.presenter.view, self.sheet.active = place, "Panes", True
        self.presenter.wire_is_translated = False
        self.present()
        if self.seek(place):
            self.present_bars()
        else:
            self.go(place)

    def action_to_result(self) -> None:
        turn, call = self.browser.turn, self._call()
        answer = turn.answers.get(call) if turn and call else None
        if answer and answer.result:
            self._go_within_turn(
                Place(answer.turn.number, "request", answer.step.pointer + answer.result.pointer)
            )
        else:
            self.inspector.tell("This call has no result" if call else "This turn makes no call")

    def action_to_call(self) -> None:
        turn, row = self.browser.turn, self.sheet.row
        origin = next((f.origin_turn for f in self.findings_here() if f.origin_turn), None)
        if turn and not (row and row.call) and (origin or (turn.parent and not turn.reply.calls)):
            self.browser.go_to(origin or (turn.parent or turn).number)
            self.present(keep=False)
        if (turn := self.browser.turn) and (call := self._call()):
            self._go_within_turn(Place(turn.number, "response", call.pointer))

    def action_to_declaration(self) -> None:
        turn, call = self.browser.turn, self._call()
        if turn and call and (tool := turn.tool_for(call)):
            self._go_within_turn(
                Place(
                    turn.number, "response" if tool in turn.reply.tools else "request", tool.pointer
                )
            )
        else:
            self.inspector.tell("This tool is not declared" if call else "This turn makes no call")

    def action_to_keyword(self) -> None:
        broken = [f for f in self.findings_here() if f.schema_pointer is not None]
        finding = (
            self.browser.finding if self.browser.finding in broken else next(iter(broken), None)
        )
        if finding:
            self.go(Place(finding.turn, "request", finding.schema_pointer or ""))
        else:
            self.inspector.tell("There is no schema violation here")

    # Asking

    def _ask(self, title: str, hint: str, current: str, apply: Callable[[str], None]) -> None:
        from inspector.tui.dialogs.prompt import Prompt

        def applied(text: str) -> None:
            apply(text.strip())
            self.present()

        self.app.push_screen(Prompt(title, hint, current, applied))

    def action_ask_search(self) -> None:
        self._ask(
            "Search",
            "Any text in a request or reply. n and N go from hit to hit.",
            self.browser.needle,
            self.browser.search,
        )

    def action_ask_filter(self) -> None:
        hint = f"{' '.join(name + ':' for name in FILTERS)}  For example: status:4xx tool:search"
        self._ask("Filter", hint, self.browser.filter_text, self.browser.set_filter)

    def action_ask_turn(self) -> None:
        def go(text: str) -> None:
            if not (text.isdecimal() and len(text) < 10):
                raise InspectorError("give a turn's number")
            if playback := self.browser.playback:
                playback.seek(playback.index_of(self.browser.session.turn(int(text))))
            self.browser.go_to(int(text))

        if self.browser.session.turns:
            self._ask("Go to turn", "", "", go)

    def action_ask_breakpoints(self) -> None:
        live = self.live
        if live is None or live.recorder.settings.replay:
            self.inspector.tell("Breakpoints are for `inspector record`")
            return
        hint = "Any of: error, always, tool:NAME. Leave it empty for none."
        self._ask(
            "Hold traffic on",
            hint,
            " ".join(live.recorder.settings.breakpoints),
            lambda text: live.set_breakpoints(check_breakpoints(text.replace(",", " ").split())),
        )

    def action_help(self) -> None:
        from inspector.tui.dialogs.help import Help

        self.app.push_screen(Help())

    def action_export(self) -> None:
        from inspector.tui.dialogs.export import ExportDialog

        if self.browser.session.turns:
            turn = self.browser.turn or self.browser.session.turns[0]
            self.app.push_screen(ExportDialog(self.browser.feeds[0], turn.number))

    def action_resend(self) -> None:
        from inspector.tui.dialogs.resend import ResendDialog

        turn = self.browser.turn
        pane = self.presenter.pane_at(self.sheet.column)
        if turn and turn.request.raw:
            source = pane.turn if pane else turn
            self.app.push_screen(
                ResendDialog(
                    source,
                    pane.dialect if pane else turn.dialect,
                    self.browser.session.profile,
                    self._upstream_of(pane.dialect if pane else turn.dialect),
                )
            )

    def _upstream_of(self, dialect: Dialect) -> str:
        """The one that the user named when starting this recorder."""
        settings = self.live.recorder.settings if self.live else Settings()
        return settings.upstreams.get(dialect.provider) or settings.upstream or ""

    # Looks

    def action_unfold_strings(self) -> None:
        self.presenter.folds.unfold_strings ^= True
        self.present()

    def action_wrap(self) -> None:
        self.sheet.wraps ^= True
        self.sheet.redraw()

    def action_zoom(self) -> None:
        self.sheet.zoomed ^= True
        self.sheet.active = True
        self.present()

    def action_switch_dialect(self) -> None:
        if self.presenter.switch_dialect(self.sheet.column):
            self.present()
        else:
            self.inspector.tell(
                "The OpenAI and Gemini panes have two dialects; choose one with ← →"
            )

    def action_copy(self, what: str) -> None:
        cell = self.sheet.cell
        value: Json = cell.value if cell else None
        if what == "pane":
            lines = self.live.paste_lines if self.live else []
            value = self.presenter.pane_json(self.sheet.column) or "\n".join(lines) or None
        elif what == "pointer":
            value = cell.place.pointer + (cell.place.inner or "") if cell and cell.place else None
        if value is None and not (what == "value" and cell and cell.place):
            self.inspector.tell(f"There is no {what} here")
            return
        text = value if type(value) is str else pretty(value)
        if len(text) >= LARGEST_COPY:
            self.inspector.tell(
                f"The {what} is too large to copy ({size(len(text))}); e exports it"
            )
            return
        text = mask(text if type(value) is str else escape_unsafe(text))
        self.app.copy_to_clipboard(text.encode(errors="replace").decode())
        self.inspector.tell(f"Copied the {what} ({size(len(text))})")

    # Playback

    def _playback(self) -> Playback | None:
        browser, turn = self.browser, self.browser.turn
        if browser.playback is None and browser.session.turns:
            browser.set_filter("")
            browser.playback, browser.following = Playback(browser.session.turns), False
            browser.playback.seek(browser.playback.index_of(turn) if turn else 0, to_end=False)
        return browser.playback

    def _show_moment(self, playback: Playback) -> None:
        self.browser.index, self.presenter.sought = playback.begun - 1, None
        self.browser.count_statistics()
        self.present()

    def action_play(self) -> None:
        if playback := self._playback():
            playback.clock = 0 if playback.clock >= playback.length else playback.clock
            playback.playing ^= True
            self._show_moment(playback)

    def action_step_event(self, direction: int) -> None:
        if playback := self._playback():
            playback.playing = False
            playback.step_event(direction)
            self._show_moment(playback)

    def action_speed(self, factor: float) -> None:
        if playback := self.browser.playback:
            playback.speed = min(_FASTEST, max(_SLOWEST, playback.speed * factor))
            self.present_bars()

    # The mouse

    def on_turn_list_picked(self, picked: TurnList.Picked) -> None:
        self.sheet.active = False
        self._select(picked.index)

    def on_sheet_clicked(self, clicked: Sheet.Clicked) -> None:
        self.column_is_chosen = self.sheet.column != self.presenter.wire_column
        self._focus(view=True)
        if clicked.again:
            self.action_activate()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self.tabs:
            views, x = self.presenter.views, event.screen_x - 1
            for name, label in zip(views, tab_labels(views, self.size.width), strict=True):
                if 0 <= x < len(label):
                    self.action_view(name)
                x -= len(label)
