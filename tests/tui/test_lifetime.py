"""What the app lets go of."""

import gc
import weakref

from inspector.storage.folders import sessions_folder
from tests.support.screen import in_event_loop, terminal
from tests.support.traffic import loop, save


@in_event_loop
async def test_a_session_that_was_left_is_freed():
    sessions_folder().mkdir(parents=True)
    save(loop("gemini"), sessions_folder() / "mine.session")
    opened = []
    async with terminal() as screen:
        for _ in range(3):
            await screen.shows("mine")
            await screen.press("enter")
            await screen.shows("mine.session   3 turns")
            opened.append(weakref.ref(screen.state.selection.session))
            await screen.press(*"234561", "o")
        gc.collect()
        assert [session() for session in opened] == [None] * 3
