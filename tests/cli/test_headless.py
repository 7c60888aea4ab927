import os
import signal
from collections import deque
from unittest.mock import Mock

import pytest

from inspector import api
from inspector.cli import headless
from inspector.cli.headless import Watcher
from inspector.importers.session_loader import SessionLoader
from inspector.model.exchange import Exchange
from inspector.providers.limits import Profile
from inspector.proxy.messages import Notice, Settings
from inspector.storage import writer
from tests.exporters import samples

CAUSED = "; the errors caused 1 rejection"
NO_TRAFFIC = "no traffic arrived from a model's client, so nothing is saved"


@pytest.fixture
def watch(tmp_path, monkeypatch):
    """Makes a watcher of a recorder that has saved these exchanges and sent these notices."""
    monkeypatch.setattr(headless, "catch_signals", deque)
    monkeypatch.setattr(headless, "TerminalState", Mock)
    # Polls are counted, so that a wait that never ends fails and does not hang.
    monkeypatch.setattr(headless, "time", Mock(**{"sleep.side_effect": [None] * 9}))
    monkeypatch.setattr(os, "nice", Mock())

    def watcher(exchanges=None, kinds="", kept=False):
        path = None if exchanges is None else writer.save_session(exchanges, tmp_path / "s")
        waiting = iter([Notice(kind, kind.upper()) for kind in kinds.split()])
        recorder = Mock(path=path, settings=Settings(), reports=lambda: waiting)
        return Watcher(recorder, Profile(), kept=kept)

    return watcher


@pytest.fixture
def recorded(tmp_path):
    return api.load(samples.write(tmp_path / "log")).exchanges


def child(status=0):
    return Mock(**{"status.side_effect": [status] * 9})


def said(capsys):
    return [line.removeprefix("inspector: ") for line in capsys.readouterr().err.splitlines()]


@pytest.mark.parametrize("requests_per_window", [1, 100])
def test_a_commands_findings_are_listed_at_its_end(
    watch, recorded, requests_per_window, monkeypatch, capsys
):
    monkeypatch.setattr(writer, "_RESET_REQUESTS", requests_per_window)
    watcher = watch(recorded, kept=True)
    assert watcher.finish(child(7)) == 7
    *findings, summary = said(capsys)
    rules = [line.partition("[")[2].partition("]")[0] for line in findings]
    assert rules == ["arguments-schema", "orphan-result", "provider-error", "arguments-not-json"]
    path = watcher.recorder.path
    assert summary == f"3 turns, 3 errors, 0 warnings{CAUSED}; see them with: inspector open {path}"
    watcher.recorder.stop.assert_called_once()
    assert (len(watcher._session.exchanges) < len(recorded)) == (requests_per_window == 1)


def test_with_no_command_all_is_said_at_once_until_a_signal(watch, recorded, capsys):
    watcher = watch(recorded, "warning unread")
    watcher.signals.append(signal.SIGINT)
    watcher.wait(None)
    lines = said(capsys)
    assert (lines[0], lines[1][:23], len(lines)) == ("WARNING", "went by unread: UNREAD.", 6)
    assert (watcher.finish(None), said(capsys)) == (0, ["3 turns, 3 errors, 0 warnings" + CAUSED])
    os.nice.assert_called_once_with(19)
    headless.time.sleep.assert_called_once()


def test_with_a_command_only_urgent_notices_interrupt_it(watch, capsys):
    watcher = watch(kinds="summary warning unread fatal tolerated mismatch")
    watcher.wait(Mock(**{"status.side_effect": [None, 0]}))
    assert said(capsys) == ["FATAL"]
    assert watcher.finish(child()) == 1
    *notices, advice = said(capsys)
    assert (notices, advice[:14]) == (
        ["MISMATCH", "WARNING", "TOLERATED", "SUMMARY"],
        "went by unread",
    )


def test_a_fatal_notice_ends_a_run_with_no_command(watch):
    watcher = watch(kinds="fatal")
    watcher.wait(None)
    assert watcher.finish(None) == 2


@pytest.mark.parametrize(
    ("kinds", "command", "status", "last_words"),
    [
        ("unsaved", None, 2, "is incomplete: saving failed"),
        ("unsaved", child(), 0, "is incomplete: saving failed"),
        ("unsaved saved", None, 0, CAUSED),
    ],
)
def test_a_failure_to_save(watch, recorded, kinds, command, status, last_words, capsys):
    assert watch(recorded, kinds).finish(command) == status
    assert said(capsys)[-1].endswith(last_words)


def test_signals_go_to_the_command(watch):
    watcher, command = watch(), child()
    watcher.signals += signal.SIGUSR1, signal.SIGTERM
    watcher.wait(command)
    command.pass_on.assert_called_once_with(signal.SIGUSR1)
    command.stop.assert_called_once_with(signal.SIGTERM)
    watcher._terminal.restore.assert_called_once()


@pytest.mark.parametrize(
    ("exchanges", "verdict"),
    [([], NO_TRAFFIC), ([Exchange(url="/a")], "nothing was checked: 1 exchange, no turn")],
)
def test_a_run_with_no_turn_gets_advice(watch, exchanges, verdict, capsys):
    watcher = watch(exchanges)
    watcher.finish(child())
    first, advice = said(capsys)
    assert (first, "--via base-url" in advice) == (verdict, True)
    assert watcher.recorder.path.exists() == bool(exchanges)


def test_what_the_app_has_read_is_counted_once(watch, recorded, capsys):
    watcher = watch(recorded)
    loader = SessionLoader.following(watcher.recorder.path, Profile())
    loader.session.read_problems.append("a problem")
    watcher.take_over(loader, [Notice("mismatch", "MISMATCH")])
    assert watcher.finish(None) == 1
    summary = "3 turns, 3 errors, 0 warnings in what was checked" + CAUSED
    assert said(capsys)[-3:] == ["MISMATCH", "a problem", summary]
