"""The application: its themes, its command palette, and which screen is on."""

import asyncio
import gc
import os
import re
import signal
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from textual import events
from textual.app import App, SystemCommand
from textual.notifications import Notify, SeverityLevel
from textual.screen import ModalScreen, Screen

from inspector.importers.folders import InputFile
from inspector.importers.library import library
from inspector.importers.session_loader import SessionLoader
from inspector.importers.source import Source
from inspector.model.errors import InspectorError
from inspector.privacy.display import clip, visible
from inspector.providers.limits import Profile
from inspector.tui.drawing.themes import (
    DEFAULT_THEME,
    Palette,
    load_palettes,
    remember_theme,
    remembered_theme,
)
from inspector.tui.keys import ALL_KEYS, shown
from inspector.tui.messages import Copy, LoadFailed, Tell
from inspector.tui.screens.session import SessionScreen
from inspector.tui.state.live import Live
from inspector.tui.widgets.toast import Toast
lazy from inspector.tui.dialogs.prompt import Confirm
lazy from inspector.tui.screens.library import LibraryScreen

_LONGEST_PATH = 1_000


class InspectorApp(App[None]):
    """It opens the loaders as one session, compared if there are several, or else the library."""

    TITLE = "inspector"
    CSS = "ToastRack { margin-bottom: 2; }"

    def __init__(
        self,
        loaders: Sequence[SessionLoader],
        profile: Profile,
        live: Live | None = None,
        listed: list[InputFile] | None = None,
    ) -> None:
        """`listed` takes the place of the user's sessions in the library."""
        super().__init__()
        self._listed = listed
        self.profile, self._loaders, self._live = profile, loaders, live
        self.failure: str | None = None
        """Why the file that the app was started on is unusable."""
        self._palettes, self._theme_problems = load_palettes()
        for palette in self._palettes.values():
            palette.monochrome = self.no_color
            self.register_theme(palette.textual_theme())
        remembered = remembered_theme()
        self.theme = remembered if remembered in self._palettes else DEFAULT_THEME

    def take_terminal(self) -> None:
        """Returns once the user has quit."""
        gc.freeze()  # The modules only: a pass over them would hold up a key.
        self.run()

    @property
    def palette(self) -> Palette:
        return self._palettes.get(self.theme) or self._palettes[DEFAULT_THEME]

    def on_mount(self) -> None:
        self._end_on_signals()
        if self._loaders:
            self.push_screen(SessionScreen(self._loaders, self._live))
        else:
            self.action_library()
        for problem in self._theme_problems:
            self.tell(problem, "warning")

    def _end_on_signals(self) -> None:
        """Ending as a quit does gives the terminal back. The default would leave it raw."""
        if self.is_headless or sys.platform == "win32":
            return
        loop = asyncio.get_running_loop()

        def end(_number: int, _frame: object) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(self.exit)

        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, end)

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        seconds = 2 if severity == "information" else 10
        self.post_message(Notify(Toast(visible(clip(text, 500)), "", severity, seconds)))

    def on_tell(self, message: Tell) -> None:
        self.tell(message.text, message.severity)

    def on_copy(self, message: Copy) -> None:
        self.copy_to_clipboard(message.text)

    def on_load_failed(self, message: LoadFailed) -> None:
        if self._loaders and len(self.screen_stack) == 2:
            self.failure = message.reason
            self.exit()
        else:
            self.pop_screen()
            self.tell(message.reason, "error")

    def action_library(self) -> None:
        if self._live:
            self.tell("Open other sessions in another terminal while this one records")
        elif any(isinstance(screen, LibraryScreen) for screen in self.screen_stack):
            self.pop_screen()
        else:
            self.push_screen(LibraryScreen(self.profile, self._listed or library()))

    def on_paste(self, event: events.Paste) -> None:
        """Text opens as a session. So does a path, which a terminal pastes for a dropped file."""
        if isinstance(self.screen, ModalScreen) or not event.text.strip():
            return
        if self._live:
            self.tell("Paste it into another inspector while this one records")
            return
        name, pasted = event.text.strip().strip("'\""), None
        if len(name) > _LONGEST_PATH or not os.path.lexists(name):
            name, pasted = "the paste", re.sub("\r\n?", "\n", event.text).encode(errors="replace")
        try:
            source = Source(name, follow=True, pasted=pasted)
        except InspectorError as problem:
            self.tell(str(problem), "error")
        else:
            self.push_screen(SessionScreen([SessionLoader([source], self.profile)], None))

    def use_theme(self, name: str) -> None:
        self.theme = name
        remember_theme(name)
        for widget in self.screen.query("Canvas"):
            widget.refresh()

    def action_next_theme(self) -> None:
        names = list(self._palettes)
        self.use_theme(names[(names.index(self.palette.name) + 1) % len(names)])
        self.tell(f"Theme: {self.theme}")

    async def action_quit(self) -> None:
        if not (self._live and self._live.child_runs):
            self.exit()
            return
        if not isinstance(self.screen, Confirm):
            self.push_screen(Confirm("Your command is still running. Stop it and quit?", self.exit))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in ALL_KEYS:
            if key.in_palette and isinstance(screen, SessionScreen):
                run = partial(screen.run_action, key.textual_action)
                yield SystemCommand(key.description, shown(key).replace("[", "\\["), run)
        for name in self._palettes:
            title = f"Theme: {name.replace('[', '(')}"
            yield SystemCommand(title, "", partial(self.use_theme, name))
