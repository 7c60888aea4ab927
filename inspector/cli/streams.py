"""Standard output and error, for when they are full, closed, or no longer read."""

import io
import os
import sys
from contextlib import suppress
from typing import Any

from inspector.model.errors import InspectorError

_READER_GONE = 141
"""What a shell reports for a program that SIGPIPE has ended."""


class _Messages(io.TextIOWrapper):
    """A message that cannot be shown must not stop a recording."""

    def write(self, text: str) -> int:
        try:
            return super().write(text)
        except OSError as problem:
            self._fail(problem)
            return len(text)

    def flush(self) -> None:
        try:
            super().flush()
        except OSError as problem:
            self._fail(problem)

    def _fail(self, problem: OSError) -> None:
        """Whatever is written from now on, or is still buffered, goes nowhere."""
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), self.fileno())


class _Results(_Messages):
    """A result that cannot be written ends the command."""

    def _fail(self, problem: OSError) -> None:
        super()._fail(problem)
        if isinstance(problem, BrokenPipeError):
            sys.exit(_READER_GONE)
        raise InspectorError(f"cannot write to standard output: {problem.strerror}")


def _wrapped(stream: Any, kind: type[_Messages]) -> _Messages:
    # A closed stream gets a descriptor that refuses writes, as the closed one would.
    buffer = stream.buffer if stream else os.fdopen(os.open(os.devnull, os.O_RDONLY), "wb")
    by_line = bool(stream and stream.line_buffering)
    return kind(buffer, encoding="utf-8", errors="backslashreplace", line_buffering=by_line)


def guard_streams() -> None:
    sys.stdout, sys.stderr = _wrapped(sys.stdout, _Results), _wrapped(sys.stderr, _Messages)
