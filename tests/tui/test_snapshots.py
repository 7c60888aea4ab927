"""Each view at two sizes. `pytest --snapshot-update` renews the pictures."""

import pytest

from inspector.model.canonical import Call, Text
from tests.support.screen import Terminal, app_on
from tests.support.traffic import DEMO, loop, save

SIZES = {"small": (80, 24), "large": (160, 48)}
VIEWS = {
    "panes": ["n"],
    "history-fault": ["n", "n"],
    "findings": ["n", "n", "2"],
    "transcript": ["j", "j", "3"],
    "raw": ["n", "4"],
    "events": ["j", "5"],
    "changes": ["j", "j", "6"],
    "overview": ["7"],
    "help": ["question_mark"],
    "export": ["e", "right"],
}


def pressing(keys, last=""):
    async def run(pilot):
        screen = Terminal(pilot)
        await screen.settle()
        await screen.press(*keys)
        await screen.shows(last)

    return run


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("view", VIEWS)
def test_view(snap_compare, view, size):
    ready = "redacted:" if view == "export" else ""
    assert snap_compare(
        app_on(DEMO), terminal_size=SIZES[size], run_before=pressing(VIEWS[view], ready)
    )


@pytest.mark.parametrize("theme", ["light", "high-contrast", "colorblind"])
def test_theme(snap_compare, theme):
    app = app_on(DEMO)
    app.theme = theme
    assert snap_compare(app, terminal_size=(120, 36), run_before=pressing(["n"]))


def test_no_color(snap_compare, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert snap_compare(app_on(DEMO), terminal_size=(120, 36), run_before=pressing(["n"]))


def test_wide_characters(snap_compare, tmp_path):
    parts = [
        Text("東京の天気を調べます。" * 9),
        Call("call_1", "get_weather", {"city": "東京 🌦️", "unit": "摂氏" * 30}),
    ]
    app = app_on(save(loop("gemini", [parts]), tmp_path / "wide.session"))
    assert snap_compare(app, terminal_size=(240, 60), run_before=pressing(["n"]))
