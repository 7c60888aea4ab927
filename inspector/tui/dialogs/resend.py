"""Edit a turn's request, see its findings, send it, and compare the replies."""

import threading
from itertools import takewhile, zip_longest
from operator import eq
from typing import ClassVar

from textual.binding import Binding, BindingType

from inspector.analysis.turn import Turn
from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect
from inspector.mending.fixing import with_body
from inspector.model.errors import InspectorError
from inspector.model.finding import SYMBOLS
from inspector.model.jsontext import Json, pretty
from inspector.proxy.resend import Draft, send
from inspector.rules.session import Session
from inspector.storage.writer import save_session
from inspector.translation.diff import reply_lines
from inspector.tui.dialogs.editor import EditorDialog
from inspector.tui.dialogs.prompt import line_input
from inspector.tui.drawing.rows import Cell, Row
from inspector.tui.widgets.row_table import RowTable


class ResendDialog(EditorDialog):
    DEFAULT_CSS = "ResendDialog RowTable { height: 9; display: none; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "send", priority=True),
        Binding("ctrl+t", "next_dialect", priority=True),
        Binding("escape", "dismiss", priority=True),
    ]

    def __init__(
        self, turn: Turn, session: Session, dialect: Dialect, upstream: str, mended: Json = None
    ) -> None:
        super().__init__("", {"^s": "send", "^t": "dialect", "Tab": "upstream", "Esc": "close"})
        self._first_change = 0
        if mended:
            old, new = (pretty(each).splitlines() for each in (turn.request_body(), mended))
            self._first_change = len(list(takewhile(bool, map(eq, old, new, strict=False))))
            turn = with_body(session, turn, mended)
        self._turn, self._session, self._is_mended = turn, session, bool(mended)
        self._draft = Draft.of(turn, dialect)
        hint = "upstream URL; leave it empty for the provider's own host"
        self._upstream, self._replies = line_input(upstream, hint), RowTable()
        self.content += [self._replies, self._upstream]
        self._sending = False

    def on_mount(self) -> None:
        self._start()
        if self._first_change:
            self.call_after_refresh(self.area.move_cursor, (self._first_change, 0), center=True)

    def _start(self) -> None:
        mended = ", mended," if self._is_mended else ""
        title = f"Resend turn {self._turn.number}{mended} as {self._draft.dialect.label}"
        self.heading.show(Cell([(title, "*accent")]))
        self.load(self._draft.text)

    def action_next_dialect(self) -> None:
        if self.is_edited:
            advice = "Choose the dialect before you edit: a translation starts from the recording."
            self.say(advice, "warning")
            return
        dialects = list(DIALECTS.values())
        following = dialects[(dialects.index(self._draft.dialect) + 1) % len(dialects)]
        self._draft = Draft.of(self._turn, following)
        self._start()

    def on_text_area_changed(self) -> None:
        self.call_after_refresh(self._check)  # The key's own answer is drawn first.

    def _check(self) -> None:
        try:
            self._draft.text = self.edited_text()
            checked = self._draft.checked(self._session.profile)
            found = checked.faults_in(checked.turns[0])
        except InspectorError as problem:
            self.say(str(problem), "error")
            return
        cells = []
        for finding in found[:4]:
            message = f"{SYMBOLS[finding.severity]} {finding.message}", finding.severity
            cells.append(Cell([message, (f"  {finding.pointer}", "muted")], wraps=True))
        self.status.show(*(cells or [Cell([("✓ nothing is wrong in this request", "ok")])]))

    def action_send(self) -> None:
        if self._sending:
            return
        upstream = self._upstream.value.strip() or None
        try:
            self._draft.text = self.edited_text()
            self.say(f"Sending to {self._draft.destination(upstream)}…")
        except InspectorError as problem:
            self.say(str(problem), "error")
            return
        self._sending = True
        # A daemon, so that quitting does not wait for a slow provider.
        threading.Thread(target=self._send, args=(upstream,), daemon=True).start()

    def _send(self, upstream: str | None) -> None:
        try:
            exchange = send(self._draft, upstream)
            resent = Session.of([exchange], self._session.profile)
            self.call_later(self._compare, resent)
            said = f"Saved as {save_session([exchange], None)}", "muted"
        except InspectorError as problem:
            said = str(problem), "error"
        self._sending = False
        self.call_later(self.say, *said)

    def _compare(self, resent: Session) -> None:
        columns = [
            [Cell([(text, "text")], wraps=True) for text in reply_lines(turn, session)]
            for turn, session in ((self._turn, self._session), (resent.turns[0], resent))
        ]
        self._replies.display = True
        titles = [[("Recorded", "*text")], [("Resent", "*accent")]]
        self._replies.show([Row(cells) for cells in zip_longest(*columns)], titles)
