"""What all the connections of one recorder share."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from inspector.proxy.gate import Gate
from inspector.proxy.messages import Notice, Report, Settings
from inspector.proxy.routes import Routes
from inspector.proxy.saver import Saver


class Server:
    def __init__(self, settings: Settings, saver: Saver, report: Callable[[Report], None]) -> None:
        self.settings, self.saver, self.report = settings, saver, report
        self.routes = Routes(settings)
        self.gate: Gate | None = None
        self.clients: set[asyncio.Transport] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._warned: set[str] = set()

    def warn_once(self, text: str) -> None:
        if text not in self._warned and len(self._warned) < 100:
            self._warned.add(text)
            self.report(Notice("warning", text))

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
