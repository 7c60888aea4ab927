import os
import signal

import psutil
import pytest

from inspector.model.errors import InspectorError
from inspector.proxy import child as module
from inspector.proxy.child import Child, in_foreground
from tests.support.running import eventually

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs sh and signals")


def shell(script, capture=True):
    return Child(["sh", "-c", script], {"GIVEN": "ours"}, capture=capture)


def test_captured_output_is_kept_by_line(monkeypatch):
    monkeypatch.setenv("GIVEN", "theirs")
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    child = shell(r'cat; echo $GIVEN $PYTHONUNBUFFERED; printf "\377\r\n" >&2; exit 3')
    eventually(lambda: child.line_count == 2)
    assert (child.status(10), list(child.lines)) == (3, ["ours 1", "\ufffd"])


def test_otherwise_the_child_has_our_streams(capfd, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    assert shell("echo out$PYTHONUNBUFFERED; echo err >&2", capture=False).status(10) == 0
    assert capfd.readouterr() == ("out\n", "err\n")


def test_a_command_that_cannot_run_has_a_shells_status(tmp_path):
    for command, status in ((tmp_path / "missing", 127), (tmp_path, 126)):
        with pytest.raises(InspectorError, match=r"^cannot run ") as refusal:
            Child([str(command)], {}, capture=False)
        assert refusal.value.exit_status == status


@pytest.mark.parametrize(
    ("foreground", "numbers", "status"),
    [(True, [2, 15], 143), (False, [15], 143), (False, [2], 130)],
)
def test_ctrl_c_is_not_given_twice(monkeypatch, foreground, numbers, status):
    monkeypatch.setattr(module, "in_foreground", lambda: foreground)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # It may be ignored here.
    child = Child(["sleep", "20"], {}, capture=False)
    signal.signal(signal.SIGINT, before)
    assert child.status() is None
    for number in numbers:
        child.pass_on(number)
    assert child.status(10) == status


def test_stopping_gives_time_to_wind_down():
    child = shell("trap 'sleep 0.1; exit 7' HUP; echo ready; while :; do sleep 0.01; done")
    eventually(lambda: child.lines)
    child.stop(signal.SIGHUP)
    assert child.status() == 7


@pytest.mark.parametrize(
    "script",
    [
        "sleep 20 & echo $!",
        "trap '' TERM; echo $$; exec sleep 20",
        "exec env -i sh -c 'sleep 20 & echo $!; wait'",
    ],
    ids=["an orphan", "one that ignores the signal", "one with no variables"],
)
def test_stopping_ends_every_descendant(monkeypatch, script):
    monkeypatch.setattr(module, "_GRACE_SECONDS", 0.05)
    child = shell(script)
    descendant = psutil.Process(int(eventually(lambda: child.lines)[0]))
    assert module._runs(descendant)
    child.stop()
    assert child.status() in (0, 137, 143)
    eventually(lambda: not module._runs(descendant), 5)


@pytest.mark.parametrize(
    ("groups", "expected"), [({}, False), ({2: 7}, True), ({0: 8, 2: 7}, False)]
)
def test_the_first_terminal_says_whether_we_are_in_the_foreground(monkeypatch, groups, expected):
    def group_of(descriptor):
        if descriptor not in groups:
            raise OSError
        return groups[descriptor]

    monkeypatch.setattr(os, "tcgetpgrp", group_of)
    monkeypatch.setattr(os, "getpgrp", lambda: 7)
    assert in_foreground() is expected
    monkeypatch.delattr(os, "tcgetpgrp")
    assert in_foreground()
