"""The real app, driven by keys."""

import asyncio
from contextlib import asynccontextmanager
from functools import wraps

from inspector.importers.session_loader import SessionLoader
from inspector.importers.source import Source
from inspector.providers.limits import Profile
from inspector.tui.app import InspectorApp
from inspector.tui.screens.session import SessionScreen


def app_on(*files, live=None):
    profile = Profile()
    return InspectorApp(
        [SessionLoader([Source(str(file), follow=True)], profile) for file in files], profile, live
    )


class Terminal:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def state(self):
        return next(
            screen.state
            for screen in reversed(self.app.screen_stack)
            if isinstance(screen, SessionScreen)
        )

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def place(self):
        return self.state.viewport.cell.place

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.settle()

    async def answer(self, key, text):
        await self.press(key)
        await self.press("ctrl+u", *text, "enter")

    async def settle(self):
        await self.pilot.pause()
        for screen in self.app.screen_stack:
            while isinstance(screen, SessionScreen) and screen.state.is_busy:
                await self.pilot.pause(0.01)
        await self.pilot.pause()

    async def shows(self, wanted):
        for _ in range(1000):
            if wanted in self.text:
                return
            await self.pilot.pause(0.02)
        raise AssertionError(f"{wanted!r} is not in\n{self.text}")


@asynccontextmanager
async def terminal(*files, live=None, size=(140, 44)):
    async with app_on(*files, live=live).run_test(size=size, notifications=True) as pilot:
        opened = Terminal(pilot)
        await opened.settle()
        yield opened


def in_event_loop(test):
    @wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run
