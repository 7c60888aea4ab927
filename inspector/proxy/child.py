"""The user's command, run with the recorder's variables."""

import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress

from inspector.model.errors import InspectorError

_KEPT_LINES = 20_000
_LONGEST_LINE = 8_000
_GRACE_SECONDS = 3


class CannotRunError(InspectorError):
    exit_status = 127


class Child:
    def __init__(
        self, command: Sequence[str], variables: Mapping[str, str], *, capture: bool
    ) -> None:
        """With `capture`, output is kept for the app. Without, the child has our terminal."""
        self.command = command
        self.lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self.line_count = 0
        unbuffered = {"PYTHONUNBUFFERED": "1"} if capture else {}
        try:
            self._process = subprocess.Popen(
                command,
                env={**unbuffered, **os.environ, **variables},
                stdin=subprocess.DEVNULL if capture else None,
                stdout=subprocess.PIPE if capture else None,
                stderr=subprocess.STDOUT if capture else None,
            )
        except OSError as problem:
            raise CannotRunError(f"cannot run {command[0]}: {problem.strerror}") from None
        if capture:
            threading.Thread(target=self._collect, daemon=True).start()

    def _collect(self) -> None:
        output = self._process.stdout
        while output and (line := output.readline(_LONGEST_LINE)):
            self.lines.append(line.decode(errors="replace").rstrip("\r\n"))
            self.line_count += 1

    def status(self, wait: float = 0) -> int | None:
        """As a shell reports it. None while the child runs."""
        with suppress(subprocess.TimeoutExpired):
            code = self._process.wait(wait)
            return 128 - code if code < 0 else code
        return None

    def pass_on(self, number: int) -> None:
        """Give the child a signal that we got, unless the terminal has already done so."""
        if number != signal.SIGINT or not _in_foreground():
            self._process.send_signal(number)

    def stop(self) -> None:
        self._process.terminate()
        if self.status(_GRACE_SECONDS) is None:
            self._process.kill()
            self._process.wait()


def _in_foreground() -> bool:
    if not hasattr(os, "tcgetpgrp"):
        return True
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
