"""The coding agents' own transcripts. They are only ever read."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from inspector.dialects.histories import HISTORY_FIELD, HISTORY_KEYS
from inspector.importers.base import Import
from inspector.importers.opening import unwrapped
from inspector.importers.pasted.literals import literal_at
from inspector.importers.transcripts.claude_code import ClaudeCode
from inspector.importers.transcripts.codex import Codex
from inspector.importers.transcripts.gemini_cli import GeminiCli
from inspector.importers.transcripts.opencode import Opencode
from inspector.importers.transcripts.thread import Shared, Thread
from inspector.model.errors import MAX_BODY_BYTES, MEGABYTE, InspectorError
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, ScanError, as_object, loads, scan_values, try_loads
from inspector.model.patterns import lazy_pattern

AGENTS: tuple[type[Thread], ...] = (ClaudeCode, Codex, Opencode, GeminiCli)
WHOLE_UP_TO_BYTES = 100 * MEGABYTE
_QUIET_SECONDS, _OVER_SECONDS = 2, 120
_SEARCH_SECONDS = 1
_MOST_PROBLEMS = 20
_DOCUMENT = lazy_pattern(rb"\s*(?:[^\n{\[]{0,200}\n)?\s*(?=\{\s*?\n|\[\s*\{)")
"""Not a record to a line. `opencode export` may print a line before it."""
_QUOTED_RECORD = lazy_pattern(rb"[\s\d>:|]*+(?:\xe2\x86\x92)?(?=\{)")
"""After the marks of a quotation, or a line's number."""
_HISTORY_FIELD = lazy_pattern(HISTORY_FIELD.encode())


def agent_of(head: bytes) -> type[Thread] | None:
    """The one whose sign comes first, since a transcript may quote another's."""
    agent, end = None, len(head)
    for each in AGENTS:
        if found := each.sign.search(head, 0, end):
            agent, end = each, found.start()
    return agent if agent and not _is_request(head) else None


def _is_request(head: bytes) -> bool:
    """Its schemas and its metadata may use any name."""
    record = try_loads(head.partition(b"\n")[0])
    fields = as_object(record or literal_at(head.decode(errors="replace"), 0).value)
    return "model" in fields and not fields.keys().isdisjoint(HISTORY_KEYS)


class _File:
    """One agent's file, and how far it has been read."""

    def __init__(self, thread: Thread, name: str, problems: list[str]) -> None:
        self.thread, self._problems = thread, problems
        self._prefix = name and name + ", "
        self.offset = self._lines = 0
        """The offset is -1 once nothing more can be read."""
        self._is_among_prose = False

    def _complain(self, problem: str) -> None:
        if len(self._problems) < _MOST_PROBLEMS:
            self._problems.append(self._prefix + problem)

    def read(self, file: IO[bytes], *, may_grow: bool) -> Iterator[None]:
        file.seek(self.offset)
        if self.offset == 0:
            head = file.read(4_000)
            self._is_among_prose = not head.lstrip().startswith(b"{")
            file.seek(0)
            if opening := _DOCUMENT.match(head):
                yield from self._read_documents(file.read(), opening.end())
                return
        while line := file.readline(2 * MAX_BODY_BYTES):
            try:
                record = self._record_among_prose(line) if self._is_among_prose else line
                value = loads(record, any_depth=True) if record.strip() else []
            except ValueError as problem:
                if may_grow and not line.endswith(b"\n"):
                    return
                value = []
                self._complain(f"line {self._lines + 1} is cut off or not JSON: {problem}")
            self.offset += len(line)
            self.take(value, self._lines + 1)
            self._lines += line.endswith(b"\n")
            yield

    def _record_among_prose(self, line: bytes) -> bytes:
        if _HISTORY_FIELD.search(line) and b"role" in line and not self.thread.sign.search(line):
            self._complain(f"line {self._lines + 1} has a request; give it in a file of its own")
        found = _QUOTED_RECORD.match(line)
        return line[found.end() :] if found else b""

    def _read_documents(self, data: bytes, start: int) -> Iterator[None]:
        text, self.offset = data.rstrip().removesuffix(b"```").decode(errors="replace"), -1
        counted, line = 0, 1
        try:
            for value, begin, end in scan_values(text, len(data[:start].decode(errors="replace"))):
                for record, key in self.thread.records_in(value):
                    at = max(counted, begin, text.find(f'"{key}"', counted, end) if key else 0)
                    line, counted = line + text.count("\n", counted, at), at
                    self._take_record(record, line)
                    yield
        except ScanError as problem:
            self._complain(f"it is a transcript that is cut off or damaged: {problem}")

    def take(self, value: Json, line: int) -> None:
        for record, _ in self.thread.records_in(value):
            self._take_record(record, line)

    def _take_record(self, record: Json, line: int) -> None:
        self.thread.line = line
        try:
            self.thread.take(record)
        except LookupError, TypeError, AttributeError, ValueError, RecursionError:
            self._complain(f"line {line} is not a record as {self.thread.store.agent} writes them")


class Transcript:
    """A main file with its sub-agents' files. Each `read` gives the turns that are new."""

    def __init__(
        self, agent: type[Thread], sink: Import, path: Path | None, size: int, *, follow: bool
    ) -> None:
        self._agent, self._sink, self._path = agent, sink, path
        self._shared = Shared(sink, shortens=size > WHOLE_UP_TO_BYTES)
        self._main = _File(agent(self._shared, sink.file), "", sink.problems)
        self._others: dict[Path, _File] = {}
        self._searched, self._is_followed = float("-inf"), follow and path is not None
        self._state = False, False
        self.idle = self._idle()
        """Seconds since one of its files was written to."""

    @property
    def is_active(self) -> bool:
        return self.may_grow and self.idle < _OVER_SECONDS

    @property
    def may_grow(self) -> bool:
        return self._is_followed and self._main.offset >= 0

    def _idle(self) -> float:
        paths = [path for path in (self._path, *self._others) if path and self._is_followed]
        return min((time.time() - changed(path) for path in paths), default=float("inf"))

    def read(self, file: IO[bytes]) -> Iterator[Exchange | None]:
        self._find_sub_agents()
        self.idle = self._idle()
        if self._main.offset >= 0:
            yield from self._main.read(file, may_grow=self.is_active)
        for path, other in self._others.items():
            yield from self._read_other(path, other)
        yield from self._made()

    def read_documents(self, documents: list[Json]) -> Iterator[Exchange | None]:
        for document in documents:
            self._others[Path(str(len(self._others)))] = other = self._file_for(self._sink.file)
            other.take(document, 0)
        yield from self._made()

    def _file_for(self, name: str) -> _File:
        return _File(self._agent(self._shared, name), Path(name).name, self._sink.problems)

    def _find_sub_agents(self) -> None:
        if self._path and time.monotonic() - self._searched > _SEARCH_SECONDS:
            for path in sub_agent_files(self._agent, self._path):
                if path not in self._others:
                    self._others[path] = self._file_for(str(path))
            self._searched = time.monotonic()

    def _read_other(self, path: Path, other: _File) -> Iterator[None]:
        try:
            if 0 <= other.offset != path.stat().st_size:
                with path.open("rb") as raw:
                    file, _ = unwrapped(raw, self._sink.problems)
                    yield from other.read(file, may_grow=self.is_active)
        except (OSError, InspectorError) as problem:
            other.offset = -1
            self._sink.problems.append(f"the sub-agent's file {path.name} is unreadable: {problem}")

    def _made(self) -> Iterator[Exchange | None]:
        made: list[Exchange] = []
        state = self.idle > _QUIET_SECONDS, not self.is_active
        for thread in (each.thread for each in (self._main, *self._others.values())):
            if not self.is_active:
                thread.add_unanswered()
            thread.settle(is_quiet=state[0], is_over=state[1])
            made, thread.made = made + thread.made, []
        if state != self._state:  # A reply that has ended is news too.
            self._state = state
            yield None
        yield from sorted(made, key=lambda exchange: exchange.started)


def changed(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def sub_agent_files(agent: type[Thread], path: Path) -> list[Path]:
    """With those of the sub-agents' own sub-agents."""
    found = {path: None}
    waiting = [path]
    for parent in waiting:
        with suppress(OSError):
            new = [each for each in agent.sub_agent_files(parent) if each not in found]
            found |= dict.fromkeys(new)
            waiting += new
    return waiting[1:]
