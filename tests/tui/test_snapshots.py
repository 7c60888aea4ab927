"""Each view at two sizes. `pytest --snapshot-update` renews the pictures."""

import re

import pytest
from syrupy.extensions.image import SVGImageSnapshotExtension

from inspector.model.canonical import Call, Text
from tests.support.screen import in_event_loop, terminal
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
    "context": ["j", "j", "9"],
    "help": ["question_mark"],
    "export": ["e", "right"],
}


@pytest.fixture
def saved(snapshot):
    return snapshot.use_extension(SVGImageSnapshotExtension)


async def picture(file, size, keys, *, ready="", theme="dark"):
    async with terminal(file, size=size) as screen:
        screen.app.theme = theme
        await screen.press(*keys)
        await screen.shows(ready)
        return re.sub(r"terminal-\d+", "terminal", screen.app.export_screenshot())


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("view", VIEWS)
@in_event_loop
async def test_view(saved, view, size):
    ready = "redacted:" if view == "export" else ""
    assert await picture(DEMO, SIZES[size], VIEWS[view], ready=ready) == saved


@pytest.mark.parametrize("theme", ["light", "high-contrast", "colorblind"])
@in_event_loop
async def test_theme(saved, theme):
    assert await picture(DEMO, (120, 36), ["n"], theme=theme) == saved


@in_event_loop
async def test_no_color(saved, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert await picture(DEMO, (120, 36), ["n"]) == saved


@in_event_loop
async def test_wide_characters(saved, tmp_path):
    parts = [
        Text("東京の天気を調べます。" * 9),
        Call("call_1", "get_weather", {"city": "東京 🌦️", "unit": "摂氏" * 30}),
    ]
    path = save(loop("gemini", [parts]), tmp_path / "wide.session")
    assert await picture(path, (240, 60), ["n"]) == saved
