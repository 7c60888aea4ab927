"""The forwarding process, as its parent sees it through a `Recorder`."""

import os
import signal

import httpx
import pytest

from inspector.model.errors import InspectorError
from inspector.proxy.messages import Breakpoints, Notice, Release, ReplaySettings, Settings
from inspector.proxy.recorder import Recorder
from inspector.proxy.server import Server
from inspector.proxy.worker import _Commands
from tests.support.running import eventually, recording
from tests.support.traffic import loop, save


def test_breakpoints_lead_the_chain_once_and_only_while_there_are_any():
    server = Server(Settings(), None, None)
    server.chain, commands = ("replay",), _Commands(server)
    commands.obey(Release(1, "continue"))
    commands.obey(Breakpoints(()))
    assert (server.chain, commands._breakpoints) == (("replay",), None)
    commands.obey(Breakpoints(("error",)))
    first = server.chain[0]
    commands.obey(Breakpoints(("always",)))
    assert (server.chain, first.conditions) == ((first, "replay"), ("always",))
    commands.obey(Breakpoints(()))
    assert server.chain == ("replay",)


def test_a_recorder_that_cannot_start_says_why(tmp_path):
    with pytest.raises(InspectorError, match="missing"):
        Recorder(Settings(replay=ReplaySettings(str(tmp_path / "missing"))))


@pytest.mark.skipif(os.name != "posix", reason="it needs signals")
def test_a_replay_outlives_signals_knows_its_hosts_and_sums_up_at_the_end(provider, tmp_path):
    [turn] = loop("anthropic", [])
    turn.url, turn.headers = f"{provider.url}/v1/messages", (("host", "mock.test"),)
    with recording(provider.url, replay=ReplaySettings(save([turn], tmp_path / "s"))) as recorder:
        assert recorder.listening.recorded_by_proxy
        recorder._process.send_signal(signal.SIGTERM)
        assert httpx.get(f"{provider.url}/v1/files", proxy=recorder.url).status_code == 404
        recorder.warn("ours")
    assert (recorder._process.returncode, provider.seen) == (0, [])
    assert sorted(recorder.texts()) == [
        f"GET {provider.url}/v1/files is not in the recording",
        "no turn was asked for, so nothing was replayed",
        "ours",
    ]


def test_the_death_of_the_process_is_reported(provider):
    with recording(provider.url) as recorder:
        recorder._process.kill()
        assert eventually(lambda: list(recorder.reports())) == [
            Notice("fatal", "the forwarding process has ended, and no traffic passes")
        ]
        recorder.send(Breakpoints(()))


def test_a_warning_from_before_the_port_opens_is_kept(provider, tmp_path):
    path = tmp_path / "s"
    save(loop("anthropic", []), path)
    path.write_bytes(path.read_bytes()[:-8])
    with recording(provider.url, replay=ReplaySettings(str(path))) as recorder:
        [warning] = recorder.reports()
    assert warning.kind == "warning" and "no closing record" in warning.text
