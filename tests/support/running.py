"""The real command and the real recorder, as processes."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from inspector.importers.loading import load_session
from inspector.proxy.environment import ClientEnvironment
from inspector.proxy.messages import Settings
from inspector.proxy.recorder import Recorder
from inspector.storage.folders import create_session_file

INSPECTOR = (sys.executable, "-m", "inspector")
AGENT = (sys.executable, str(Path(__file__).with_name("agent.py")))


def inspector(*arguments, stdin=b"", **options):
    run = subprocess.run(
        [*INSPECTOR, *map(str, arguments)], input=stdin, capture_output=True, timeout=120, **options
    )
    run.stdout, run.stderr = run.stdout.decode(), run.stderr.decode()
    assert "Traceback" not in run.stderr or "agent.py" in run.stderr, run.stderr
    return run


class Recording(Recorder):
    @property
    def address(self):
        return self.settings.address

    def variables(self, via):
        return ClientEnvironment(self.settings, self.listening, {}).for_command(via)

    @property
    def url(self):
        return f"http://{self.address}"

    def session(self):
        self.stop()
        return load_session([str(self.path)])

    def texts(self):
        return [report.text for report in self.reports()]


@contextmanager
def recording(upstream, **settings):
    """`upstream` is always a loopback mock, so that no request can reach a provider."""
    assert upstream.startswith(("http://127.0.0.1:", "https://127.0.0.1:", "https://mock.test"))
    recorder = Recording(
        Settings(session=str(create_session_file(None)), upstream=upstream, **settings)
    )
    try:
        yield recorder
    finally:
        recorder.stop()


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
