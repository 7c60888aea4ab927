"""Edit a turn's request, see its findings, send it, and compare the replies."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import takewhile, zip_longest
from operator import eq
from typing import ClassVar, NamedTuple

from msgspec.structs import replace
from textual.binding import Binding, BindingType

from inspector.analysis.turn import Turn
from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect
from inspector.mending.fixing import with_body
from inspector.model.errors import InspectorError
from inspector.model.finding import SYMBOLS, Finding
from inspector.model.jsontext import Json, pretty
from inspector.privacy.masking import MaskedText
from inspector.proxy.resend import Draft, send
from inspector.rules.session import Session
from inspector.storage.writer import save_session
from inspector.translation.diff import reply_lines
from inspector.tui.dialogs.editor import LARGEST_IN_PLACE, EditorDialog, for_editing
from inspector.tui.dialogs.prompt import line_input
from inspector.tui.drawing.rows import Cell, Row
from inspector.tui.widgets.row_table import RowTable


class _Prepared(NamedTuple):
    draft: Draft
    text: MaskedText
    first_change: int
    """The first line that a patch has changed."""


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
        Draft.require_sendable(turn)
        self._turn, self._session, self._dialect, self._mended = turn, session, dialect, mended
        self._draft: Draft | None = None
        """None while it is being prepared."""
        self._latest_work: object = None
        hint = "upstream URL; leave it empty for the provider's own host"
        self._upstream, self._replies = line_input(upstream, hint), RowTable()
        self.content += [self._replies, self._upstream]
        self._sending = False

    def _do[Outcome](self, work: Callable[[], Outcome], then: Callable[[Outcome], object]) -> None:
        """For a large request it runs beside the screen. Only the latest work is shown."""

        def finish(show: Callable[[], object]) -> None:
            if self._latest_work is work:
                show()

        def attempt() -> Callable[[], object]:
            try:
                return partial(then, work())
            except InspectorError as problem:
                return partial(self.say, str(problem), "error")

        self._latest_work = work
        if self._turn.exchange.request.size <= LARGEST_IN_PLACE:
            finish(attempt())
        else:
            threading.Thread(target=lambda: self.call_later(finish, attempt()), daemon=True).start()

    def on_mount(self) -> None:
        self._prepare()

    def _prepare(self) -> None:
        mended = ", mended," if self._mended else ""
        title = f"Resend turn {self._turn.number}{mended} as {self._dialect.label}"
        self.heading.show(Cell([(title, "*accent")]))
        self.say("Reading the request…")
        self._draft, self.area.read_only = None, True
        self._do(partial(self._prepared, self._dialect), self._start)

    def _prepared(self, dialect: Dialect) -> _Prepared:
        turn, first_change = self._turn, 0
        if self._mended:
            old, new = (pretty(each).splitlines() for each in (turn.request_body(), self._mended))
            first_change = len(list(takewhile(bool, map(eq, old, new, strict=False))))
            turn = with_body(self._session, turn, self._mended)
        draft = Draft.of(turn, dialect)
        is_as_recorded = dialect is turn.dialect
        return _Prepared(draft, for_editing(draft.text), first_change if is_as_recorded else 0)

    def _start(self, prepared: _Prepared) -> None:
        self._draft = prepared.draft
        self.load(prepared.text)
        if line := prepared.first_change:
            self.call_after_refresh(self.area.move_cursor, (line, 0), center=True)

    def action_external(self) -> None:
        if self._draft:
            super().action_external()

    def action_next_dialect(self) -> None:
        if self.is_edited:
            advice = "Choose the dialect before you edit: a translation starts from the recording."
            self.say(advice, "warning")
            return
        dialects = list(DIALECTS.values())
        self._dialect = dialects[(dialects.index(self._dialect) + 1) % len(dialects)]
        self._prepare()

    def on_text_area_changed(self) -> None:
        self.call_after_refresh(self._check)  # The key's own answer is drawn first.

    def _check(self) -> None:
        if self._draft:
            self._do(partial(self._faults_in, replace(self._draft)), self._show_faults)

    def _faults_in(self, draft: Draft) -> list[Finding]:
        draft.text = self.edited_text()
        checked = draft.checked(self._session.profile)
        return checked.faults_in(checked.turns[0])

    def _show_faults(self, found: list[Finding]) -> None:
        cells = []
        for finding in found[:4]:
            message = f"{SYMBOLS[finding.severity]} {finding.message}", finding.severity
            cells.append(Cell([message, (f"  {finding.pointer}", "muted")], wraps=True))
        self.status.show(*(cells or [Cell([("✓ nothing is wrong in this request", "ok")])]))

    def action_send(self) -> None:
        if self._sending or not (draft := self._draft):
            return
        upstream = self._upstream.value.strip() or None
        try:
            draft.text = self.edited_text()
            self.say(f"Sending to {draft.destination(upstream)}…")
        except InspectorError as problem:
            self.say(str(problem), "error")
            return
        self._sending, self._latest_work = True, None
        # A daemon, so that quitting does not wait for a slow provider.
        threading.Thread(target=self._send, args=(draft, upstream), daemon=True).start()

    def _send(self, draft: Draft, upstream: str | None) -> None:
        try:
            exchange = send(draft, upstream)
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
