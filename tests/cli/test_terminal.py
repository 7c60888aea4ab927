import signal
import sys
import termios

import pytest

from inspector.cli.terminal import catch_signals, exit_as_command_did, is_ending
from tests.cli.pseudo_terminal import on_terminal

SCRIPT = """
import tty
from inspector.cli.terminal import TerminalState, exit_as_command_did
state = TerminalState()
tty.setraw(1)
state.restore()
print("last words", end="")
exit_as_command_did(130)
"""


def test_signals_wait_in_a_queue_unless_they_are_ignored(monkeypatch):
    handlers = {}
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    monkeypatch.setattr(signal, "getsignal", {signal.SIGHUP: signal.SIG_IGN}.get)
    caught = catch_signals()
    handlers[signal.SIGTERM](signal.SIGTERM, None)
    assert (list(caught), signal.SIGHUP in handlers) == ([signal.SIGTERM], False)
    assert (is_ending(signal.SIGTERM), is_ending(signal.SIGINT)) == (True, False)


def test_an_ordinary_status_is_passed_on():
    with pytest.raises(SystemExit, match=r"^3$"):
        exit_as_command_did(3)


def test_the_terminal_is_put_back_and_an_interrupt_is_passed_on():
    with on_terminal(sys.executable, "-c", SCRIPT) as terminal:
        assert terminal.status() == -signal.SIGINT
        assert (
            terminal.shown == b"\x1b[?1047l\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004llast words"
        )
        local_modes = termios.tcgetattr(terminal.descriptor)[3]
        assert local_modes & termios.ECHO
