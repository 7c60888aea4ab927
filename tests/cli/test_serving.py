import io
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from inspector.cli import serving, terminal
from inspector.cli.serving import Serving, serve
from inspector.model.errors import InspectorError
from inspector.proxy.messages import Breakpoints, Listening, ReplaySettings
from inspector.storage.folders import sessions_folder
from tests.cli.pseudo_terminal import on_terminal
from tests.support.running import INSPECTOR


@pytest.fixture
def parts(monkeypatch):
    """Stands in for the recorder, the watcher and the command, so that nothing is started."""
    parts = Mock()
    parts.Recorder.return_value.listening = Listening(1, {})
    parts.Watcher.return_value.finish.return_value = 5
    for name in ("Recorder", "Watcher", "Child"):
        monkeypatch.setattr(serving, name, getattr(parts, name))
    monkeypatch.setattr(terminal, "in_foreground", lambda: False)
    return parts


def settings(parts):
    return parts.Recorder.call_args.args[0]


def test_with_no_command_the_variables_are_printed(run, parts):
    result = run("record --via base-url -o s")
    assert "export OPENAI_BASE_URL=http://127.0.0.1:8787/_openai/v1\n" in result.stdout
    assert (result.stderr, result.exit_code) == ("recording on 127.0.0.1:8787 to s\n", 5)
    assert (settings(parts).intercept, settings(parts).token) == (False, None)
    parts.Watcher.return_value.wait.assert_called_once_with(None)


def test_a_command_gets_a_free_port_and_the_variables(run, parts, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    Path(".env").write_text("HTTPS_PROXY=http://proxy.test\n")
    assert run("record agent -x").stdout == ""
    command, variables = parts.Child.call_args.args
    assert (command, "OPENAI_API_KEY" in variables) == (["agent", "-x"], False)
    given = settings(parts)
    assert (given.port, given.intercept, given.accepts_tls) == (0, True, True)
    assert (given.relayed, Path(given.session).parent) == (
        ("http://127.0.0.1:9",),
        sessions_folder(),
    )
    assert parts.Recorder.return_value.warn.call_args.args[0].startswith("a .env sets HTTPS_PROXY")


def test_an_offline_replay_saves_nothing_and_fills_in_missing_keys(run, parts, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    result = run("replay log --port 7 --pace recorded --tolerate none --via base-url -- agent")
    assert (result.stderr, result.exit_code) == ("replaying on 127.0.0.1:7\n", 5)
    assert (settings(parts).session, settings(parts).accepts_tls) == (None, False)
    assert settings(parts).replay == ReplaySettings("log", True, (), single_run=True)
    variables = parts.Child.call_args.args[1]
    assert (variables["ANTHROPIC_API_KEY"], "OPENAI_API_KEY" in variables) == ("replay", False)


def test_a_replay_that_goes_live_is_recorded(run, parts):
    run("replay log --until 0")
    assert settings(parts).replay == ReplaySettings("log", live=True, until=0)
    assert Path(settings(parts).session).parent == sessions_folder()


def test_a_replay_of_standard_input_reads_a_copy(parts, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"data")))
    parts.Watcher.return_value.finish = lambda _: Path(settings(parts).replay.file).read_bytes()
    assert serving.serve_replay(Serving(), ReplaySettings("-")) == b"data"


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_beyond_loopback_there_is_a_token(run, parts, address):
    run(f"record --listen {address} -o a")
    assert len(settings(parts).token) == 32
    run(f"record --listen {address} -o b", env={"INSPECTOR_TOKEN": "a" * 16})
    assert settings(parts).token == "a" * 16
    refused = run(f"record --listen {address}", env={"INSPECTOR_TOKEN": "short"})
    assert str(refused.exception) == "INSPECTOR_TOKEN must be at least 16 letters and digits"


def test_breakpoints_need_the_app(run, parts):
    assert "breakpoints need the app" in str(run("record --break error").exception)


def test_a_command_that_cannot_start_leaves_nothing_behind(run, parts):
    parts.Child.side_effect = refusal = InspectorError("cannot run it")
    assert (run("record -o s agent").exception, Path("s").exists()) == (refusal, False)
    parts.Recorder.return_value.stop.assert_called_once()


@pytest.mark.parametrize("has_failed", [False, True])
def test_the_command_ends_with_the_app_unless_that_has_failed(
    parts, has_failed, tmp_path, monkeypatch, capsys
):
    watcher = parts.Watcher.return_value
    watcher.signals, watcher.recorder.path = [], tmp_path / "s"
    parts.App.return_value.return_code = int(has_failed)
    monkeypatch.setattr("inspector.cli.serving.InspectorApp", parts.App)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    serve(Serving(("agent",), output=str(tmp_path / "s"), via="base-url"))
    parts.App.return_value.take_terminal.assert_called_once()
    watcher.take_over.call_args.args[0].close()
    assert parts.Child.return_value.stop.called != has_failed
    assert watcher.wait.called == ("the app has failed" in capsys.readouterr().err) == has_failed
    if has_failed:
        watcher.recorder.send.assert_called_once_with(Breakpoints(()))


def test_the_demo_runs_in_the_app():
    with on_terminal(*INSPECTOR, "demo") as screen:
        screen.wait_for("claude-sonnet-5")
        screen.process.terminate()
        screen.status()
        assert b"Traceback" not in screen.shown
        assert b" turn" in screen.shown.splitlines()[-1]
