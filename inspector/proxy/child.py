"""The user's command, run with the recorder's variables."""

import os
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
lazy import secrets

lazy import psutil

from inspector.model.errors import InspectorError

_KEPT_LINES = 20_000
_LONGEST_LINE = 8_000
_GRACE_SECONDS = 3
_POLL_SECONDS = 0.05
_MARK = "INSPECTOR_RUN"
"""A variable that every descendant inherits, also one whose parent has ended."""


class Child:
    """A running command, which can be stopped together with all that it has started."""

    def __init__(
        self, command: Sequence[str], variables: Mapping[str, str], *, capture: bool
    ) -> None:
        """With `capture`, output is kept for the app. Without, the child has our terminal."""
        self.command = command
        self.lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self.line_count = 0
        self._mark = secrets.token_hex(8)
        unbuffered = {"PYTHONUNBUFFERED": "1"} if capture else {}
        try:
            self._process = subprocess.Popen(
                command,
                env={**unbuffered, **os.environ, **variables, _MARK: self._mark},
                stdin=subprocess.DEVNULL if capture else None,
                stdout=subprocess.PIPE if capture else None,
                stderr=subprocess.STDOUT if capture else None,
                # It inherits what we did, as in `<(…)`. Python's own descriptors are never passed.
                close_fds=False,
            )
        except OSError as problem:
            refusal = InspectorError(f"cannot run {command[0]}: {problem.strerror}")
            refusal.exit_status = 127 if isinstance(problem, FileNotFoundError) else 126
            raise refusal from None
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
        if number != signal.SIGINT or not in_foreground():
            self._process.send_signal(number)

    def stop(self, number: int = signal.SIGTERM) -> None:
        """End the child and all that it has started: by this signal, then by force."""
        tree = self._tree()
        for process in tree:
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(map(_runs, tree)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        for process in tree | self._tree():
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()

    def _tree(self) -> set[psutil.Process]:
        found = psutil.process_iter(["environ"])
        tree = {each for each in found if (each.info["environ"] or {}).get(_MARK) == self._mark}
        if self.status() is None:
            tree.add(psutil.Process(self._process.pid))
        for process in list(tree):
            with suppress(psutil.Error):
                tree.update(process.children(recursive=True))
        return tree


def _runs(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def in_foreground() -> bool:
    if not hasattr(os, "tcgetpgrp"):
        return True
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
