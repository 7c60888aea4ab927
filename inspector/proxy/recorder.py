"""Starts and talks to the forwarding process."""

import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, cast

import msgspec

from inspector.model.errors import InspectorError
from inspector.model.jsontext import loads
from inspector.proxy.messages import Command, Listening, Notice, Report, Settings


class Recorder:
    """The parent's handle on one forwarding process: commands go in, and reports come out."""

    def __init__(self, settings: Settings, take: Callable[[Report], None] | None = None) -> None:
        """Returns once the port is open. `take` gets each report, in place of `reports`."""
        self.settings = settings
        self.path = Path(settings.session) if settings.session else None
        self._reports: SimpleQueue[Report] = SimpleQueue()
        self._take = take or self._reports.put
        self._stopping = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "inspector.proxy.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=tuple(settings.inherited.values()),
        )
        self._commands = cast(IO[bytes], self._process.stdin)
        self._lines = cast(IO[bytes], self._process.stdout)
        self.send(settings)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        reason = "the forwarding process ended before it listened"
        for report in self._read():
            if isinstance(report, Listening):
                self.listening, settings.port = report, report.port
                self._listener.start()
                return
            if isinstance(report, Notice) and report.kind == "fatal":
                reason = report.text
            else:
                self._take(report)
        self.stop()
        raise InspectorError(reason)

    def _read(self) -> Iterator[Report]:
        return (msgspec.convert(loads(line), Report) for line in self._lines)

    def _listen(self) -> None:
        for report in self._read():
            self._take(report)
        if not self._stopping:
            self._take(Notice("fatal", "the forwarding process has ended, and no traffic passes"))

    def warn(self, text: str) -> None:
        self._take(Notice("warning", text))

    def send(self, command: Command) -> None:
        with suppress(OSError, ValueError):
            self._commands.write(msgspec.json.encode(command) + b"\n")
            self._commands.flush()

    def reports(self) -> Iterator[Report]:
        """Those that have arrived since the last call."""
        with suppress(Empty):
            while True:
                yield self._reports.get_nowait()

    def stop(self) -> None:
        """Returns once everything is saved."""
        self._stopping = True
        with suppress(OSError):
            self._commands.close()
        self._process.wait()
        if self._listener.is_alive():
            self._listener.join()
        self._lines.close()
