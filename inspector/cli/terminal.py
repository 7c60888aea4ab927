"""Signals and the terminal's modes, while a command runs under the recorder."""

import os
import signal
import sys
from collections import deque
from contextlib import suppress
from typing import Any, NoReturn
lazy import termios

from inspector.proxy.child import in_foreground

_ENDING = ("SIGTERM", "SIGHUP")
_CAUGHT = (*_ENDING, "SIGINT", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_PLAIN_SCREEN = "\x1b[?1047l\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004l"
"""Leaves the alternate screen, shows the cursor, and stops mouse, focus and paste reports."""


def catch_signals() -> deque[int]:
    """From now on signals wait in this queue. One that is ignored, as under nohup, stays so."""
    caught: deque[int] = deque()
    for number in filter(None, (getattr(signal, name, None) for name in _CAUGHT)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _frame: caught.append(received))
    return caught


def is_ending(number: int) -> bool:
    return signal.Signals(number).name in _ENDING


def exit_as_command_did(status: int) -> NoReturn:
    """A shell stops its loop at Ctrl-C only if the program has died of the signal."""
    if status == 128 + signal.SIGINT and sys.platform != "win32" and in_foreground():
        sys.stdout.flush()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    sys.exit(status)


class TerminalState:
    """As it was before the command ran. A full-screen one that is killed cannot put it back."""

    def __init__(self) -> None:
        self._descriptor = next(filter(os.isatty, (1, 2, 0)), None)
        self._modes = self._read()

    def _read(self) -> list[Any] | None:
        if sys.platform == "win32" or self._descriptor is None:
            return None
        with suppress(termios.error, OSError):
            # In the background, the modes are another program's.
            if os.tcgetpgrp(self._descriptor) == os.getpgrp():
                return termios.tcgetattr(self._descriptor)
        return None

    def restore(self) -> None:
        if self._descriptor is not None and self._modes and self._read():
            with suppress(termios.error, OSError):
                termios.tcsetattr(self._descriptor, termios.TCSANOW, self._modes)
                os.write(self._descriptor, _PLAIN_SCREEN.encode())
