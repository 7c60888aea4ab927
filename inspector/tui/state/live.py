"""What the app knows of a recorder that it was started with."""

from collections import deque

from inspector.proxy.child import Child
from inspector.proxy.messages import Breakpoints, Held, Notice, check_breakpoints
from inspector.proxy.recorder import Recorder


class Live:
    def __init__(self, recorder: Recorder, child: Child | None, paste_lines: list[str]) -> None:
        self.recorder, self.child, self.paste_lines = recorder, child, paste_lines
        self.notices: list[Notice] = []
        self.held: deque[Held] = deque()
        self.alarm = ""
        """Why nothing is being saved or forwarded, for as long as that lasts."""
        self._last_seen: object = None

    @property
    def child_runs(self) -> bool:
        return self.child is not None and self.child.status() is None

    @property
    def unread_hosts(self) -> list[str]:
        return [notice.text for notice in self.notices if notice.kind == "unread"]

    def poll(self) -> list[Notice]:
        """The notices that are new."""
        fresh = []
        for report in self.recorder.reports():
            if isinstance(report, Held):
                self.held.append(report)
            if not isinstance(report, Notice):
                continue
            fresh.append(report)
            if report.kind in ("fatal", "unsaved", "saved"):
                self.alarm = "" if report.kind == "saved" else report.text
        self.notices += fresh
        return fresh

    def has_news(self) -> bool:
        """Whether a notice, a line of output or the command's end has come since the last call."""
        seen = len(self.notices), self.child and (self.child.line_count, self.child.status())
        before, self._last_seen = self._last_seen, seen
        return seen != before

    def set_breakpoints(self, typed: str) -> None:
        conditions = check_breakpoints(typed.replace(",", " ").split())
        self.recorder.settings.breakpoints = conditions
        self.recorder.send(Breakpoints(conditions))
