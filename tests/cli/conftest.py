import pytest
from click.testing import CliRunner

from inspector.cli import inspector
from tests.exporters import samples


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in this process, in a folder with the files `log` and `clean`."""
    monkeypatch.chdir(tmp_path)
    # With no terminal, an app that was started by mistake would wait for ever.
    monkeypatch.setattr("textual.app.App.run", lambda _: pytest.fail("the app was started"))
    samples.write(tmp_path / "log")
    samples.write(tmp_path / "clean", samples.CLEAN)
    return lambda line, **options: CliRunner().invoke(inspector, line, **options)
