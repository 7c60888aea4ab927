"""Starts and talks to the forwarding process."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Literal, cast

import msgspec

from inspector.model.errors import InspectorError
from inspector.model.jsontext import loads
from inspector.proxy.guard import PROXY_USER
from inspector.proxy.messages import Command, Held, Listening, Notice, Report, Settings
from inspector.proxy.routes import base_urls
from inspector.proxy.tls import trust_variables

Via = Literal["both", "base-url", "proxy"]


class Recorder:
    def __init__(self, settings: Settings) -> None:
        """Returns once the port is open."""
        self.settings = settings
        self.path = Path(settings.session) if settings.session else None
        self._reports: SimpleQueue[Notice | Held] = SimpleQueue()
        self._stopping = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "inspector.proxy.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._commands, self._lines = (
            cast(IO[bytes], self._process.stdin),
            cast(IO[bytes], self._process.stdout),
        )
        self.send(settings)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        reason = "the forwarding process ended before it listened"
        for report in self._read():
            if isinstance(report, Listening):
                settings.port = report.port
                self._listener.start()
                return
            if isinstance(report, Notice) and report.kind == "fatal":
                reason = report.text
            else:
                self._reports.put(report)
        self.stop()
        raise InspectorError(reason)

    def _read(self) -> Iterator[Report]:
        return (msgspec.convert(loads(line), Report) for line in self._lines)

    def _listen(self) -> None:
        for report in self._read():
            if not isinstance(report, Listening):
                self._reports.put(report)
        if not self._stopping:
            self._reports.put(
                Notice("fatal", "the forwarding process has ended, and no traffic passes")
            )

    @property
    def address(self) -> str:
        host = self.settings.host
        host = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        return f"{host}:{self.settings.port}"

    def variables(self, via: Via) -> dict[str, str]:
        """What points a client at the recorder."""
        variables = base_urls(self.settings, self.address) if via != "proxy" else {}
        if via != "base-url":
            user = f"{PROXY_USER}:{self.settings.token}@" if self.settings.token else ""
            variables |= dict.fromkeys(
                ("HTTPS_PROXY", "https_proxy"), f"http://{user}{self.address}"
            )
            variables |= {"NODE_USE_ENV_PROXY": "1", **trust_variables(os.environ)}
        # The SDKs would send even loopback requests through the user's proxy.
        own = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if via != "base-url" or any(
            name.lower() in ("http_proxy", "all_proxy") for name in os.environ
        ):
            exempt = own if own == "*" else ",".join(filter(None, (own, "127.0.0.1", "localhost")))
            variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), exempt)
        return variables

    def send(self, command: Command) -> None:
        with suppress(OSError, ValueError):
            self._commands.write(msgspec.json.encode(command) + b"\n")
            self._commands.flush()

    def reports(self) -> Iterator[Notice | Held]:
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
