from inspector.tui.widgets.toast import Toast
from tests.support.screen import in_event_loop, terminal
from tests.support.traffic import DEMO


def test_it_expires_but_its_time_is_never_negative():
    late = Toast("late", timeout=-1)
    assert (late.has_expired, late.time_left) == (True, 0.05)
    assert not Toast("new", timeout=60).has_expired


@in_event_loop
async def test_one_that_expires_as_it_is_shown_leaves_the_app_running(monkeypatch):
    monkeypatch.setattr(Toast, "has_expired", False)
    monkeypatch.setattr("textual.notifications.time", lambda: 4e9)
    async with terminal(DEMO) as screen:
        screen.app.tell("too late")
        await screen.press("4")
        assert screen.state.view.name == "Raw"
