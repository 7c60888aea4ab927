"""A dialog that edits a JSON body, in place or in the user's own editor."""

from collections.abc import Iterable
from typing import ClassVar

import click
from textual.app import SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from inspector.model.errors import InspectorError
from inspector.model.figures import size
from inspector.model.jsontext import loads
from inspector.privacy.display import escape_unsafe
from inspector.privacy.masking import MaskedText
from inspector.tui.dialogs.base import Dialog

LARGEST_IN_PLACE = 60_000
"""Textual's text area takes seconds over much more."""


def for_editing(text: str, secrets: Iterable[str] = ()) -> MaskedText:
    return MaskedText(escape_unsafe(text), secrets)


class EditorDialog(Dialog):
    AUTO_FOCUS = "TextArea"
    DEFAULT_CSS = "EditorDialog #status { height: 4; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+o", "external", priority=True)]

    def __init__(self, title: str, keys: dict[str, str]) -> None:
        super().__init__(title, keys | {"^o": "$EDITOR"})
        self.area = TextArea(show_line_numbers=True, compact=True)
        self.area.cursor_blink = False
        self.content = [self.area]
        self._masked = MaskedText("")
        self._large = ""

    def load(self, masked: MaskedText) -> None:
        self._masked = masked
        self._put(masked.text)

    def _put(self, text: str) -> None:
        self._large = text if len(text) > LARGEST_IN_PLACE else ""
        self.area.read_only = bool(self._large)
        notice = f"{size(len(text))} is too much to edit here; ^o opens your editor. It ends:\n\n"
        self.area.text = notice + text[-3000:] if self._large else text

    @property
    def is_edited(self) -> bool:
        return (self._large or self.area.text) != self._masked.text

    def edited_text(self) -> str:
        """Raises InspectorError if it is not JSON."""
        text = self._masked.restore(self._large or self.area.text)
        try:
            loads(text)
        except ValueError as problem:
            raise InspectorError(f"it is not JSON: {problem}") from None
        return text

    def action_external(self) -> None:
        try:
            with self.app.suspend():
                edited = click.edit(self._large or self.area.text, extension=".json")
        except (SuspendNotSupported, click.ClickException) as problem:
            self.say(f"the editor did not run: {problem}", "error")
        else:
            if edited is not None:
                self._put(escape_unsafe(edited))
