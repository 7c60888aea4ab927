"""Runs a process whose controlling terminal is a pseudo-terminal of the test's own."""

import os
import select
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress

from tests.support.running import eventually

_TAKE_TERMINAL = (
    "import fcntl, os, sys, termios; "
    "fcntl.ioctl(1, termios.TIOCSCTTY, 0); os.execv(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self.descriptor, self.shown = process, descriptor, b""

    def _read(self):
        with suppress(OSError):
            while select.select([self.descriptor], [], [], 0)[0]:
                self.shown += os.read(self.descriptor, 65536)
        return self.shown

    def wait_for(self, text):
        eventually(lambda: text.encode() in self._read() or self.process.poll() is not None, 60)
        assert text.encode() in self._read()

    def press(self, keys):
        os.write(self.descriptor, keys.encode())

    def status(self):
        def has_ended():
            ended = self.process.poll() is not None
            self._read()
            return ended

        eventually(has_ended, 60)
        return self.process.returncode


@contextmanager
def on_terminal(*command, stdin=None):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (40, 160))
    process = subprocess.Popen(
        [sys.executable, "-c", _TAKE_TERMINAL, *map(str, command)],
        stdin=stdin or theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    try:
        yield Terminal(process, ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
