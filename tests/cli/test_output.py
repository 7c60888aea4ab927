import sys

from inspector.cli import output, reading
from tests.support.traffic import DEMO


def test_colour_gives_way_to_no_color(monkeypatch):
    assert output.styled("a", "red", bold=True) == "\x1b[31m\x1b[1ma\x1b[0m"
    assert output.styled("a", dim=True) == "\x1b[2ma\x1b[0m"
    monkeypatch.setenv("NO_COLOR", "1")
    assert output.styled("a", "red") == "a"
    assert "\x1b" not in output.styled("\x1b[2J")


def test_only_a_slow_read_on_a_terminal_draws_a_bar(monkeypatch, capsys):
    def drawn(quiet_seconds, is_terminal):
        monkeypatch.setattr(reading, "_QUIET_SECONDS", quiet_seconds)
        monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
        reading.read([str(DEMO)])
        return capsys.readouterr().err

    assert drawn(-1, False) == drawn(999, True) == ""
    bar = drawn(-1, True)
    assert (bar[:10], bar[-5:]) == ("\rreading █", "%\r\x1b[K")
