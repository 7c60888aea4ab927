"""The real command on a pseudo-terminal: the first screen, and the answer to each key."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from tests.benchmarks.measure import INSPECTOR, row, table

KEYS = "j]n23456791\tjjrdcwwuuzzlvvG\x1b[H[N?\x1b[B?"
OPENING_KEYS = {"R": "R", "\x10": "palette", "/": "prompt"}
_END_OF_FRAME = 0.02
_NAMES = {"\t": "Tab", "\x1b[H": "Home", "\x1b[B": "↓"}


class Terminal:
    def __init__(self, *arguments, size=(160, 50)):
        self.fd, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        self.started = time.perf_counter()
        environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")} | {
            "TERM": "xterm-256color"
        }
        self.process = subprocess.Popen(
            [INSPECTOR, *map(str, arguments)],
            stdin=device,
            stdout=device,
            stderr=device,
            env=environment,
        )
        os.close(device)

    def until(self, wanted):
        seen = b""
        while wanted not in seen:
            if not select.select([self.fd], [], [], 60)[0]:
                raise SystemExit(f"{wanted} never appeared")
            seen = seen[-100:] + os.read(self.fd, 1 << 16)
        return time.perf_counter() - self.started

    def drain(self, quiet):
        while select.select([self.fd], [], [], quiet)[0]:
            os.read(self.fd, 1 << 16)

    def press(self, key):
        """Seconds until the answer is fully drawn, or None if the key changes nothing."""
        start, seconds = time.perf_counter(), None
        os.write(self.fd, key.encode())
        while select.select([self.fd], [], [], 1.5 if seconds is None else _END_OF_FRAME)[0]:
            os.read(self.fd, 1 << 16)
            seconds = time.perf_counter() - start
        self.drain(0.15)
        return seconds

    def close(self):
        """Returns the peak memory in megabytes."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.process.kill()
        self.process.wait()
        os.close(self.fd)
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


def _while_loading(path):
    """The progress bar is redrawn too, so a key is timed until its view's own heading shows."""
    if path.stat().st_size < 1_500_000:
        return "-"
    terminal, times = Terminal("open", path), []
    terminal.until(b"DECLARATION")
    for key, heading in ((b"2", b"IN TURN"), (b"1", b"DECLARATION")) * 8:
        terminal.started = time.perf_counter()
        os.write(terminal.fd, key)
        times.append(terminal.until(heading))
        terminal.drain(0.03)
    terminal.close()
    return f"{max(times) * 1000:.0f} ms"


def screen(sessions):
    table(
        "Dialect",
        "Session",
        "First screen",
        "All checked",
        "Median key",
        "Slowest key",
        "Slowest while loading",
        ", ".join(OPENING_KEYS.values()),
        "Peak memory",
    )
    for (dialect, name), path in sessions.items():
        while_loading = _while_loading(path)
        terminal = Terminal("open", path)
        first = terminal.until(b"DECLARATION")
        loaded = first if path.stat().st_size < 20_000 else terminal.until(b" out")
        terminal.drain(0.5)
        keys = re.findall(r"\x1b\[.|.", KEYS)
        times = sorted((seconds, key) for key in keys if (seconds := terminal.press(key)))
        slowest = f"{times[-1][0] * 1000:.0f} ms ({_NAMES.get(times[-1][1], times[-1][1])})"
        opening = []
        for key in OPENING_KEYS:
            opening.append(f"{(terminal.press(key) or 0) * 1000:.0f}")
            terminal.press("\x1b")
        row(
            dialect,
            name,
            f"{first:.2f} s",
            f"{loaded:.2f} s",
            f"{times[len(times) // 2][0] * 1000:.0f} ms",
            slowest,
            while_loading,
            ", ".join(opening) + " ms",
            f"{terminal.close():.0f} MB",
        )
