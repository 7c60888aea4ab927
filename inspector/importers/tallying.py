"""Any number of files as records of their turns, on every core."""

import gc
import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, msgpack

from inspector.analysis.records import TurnRecord
from inspector.importers.folders import Listed
from inspector.importers.loading import load_profile, load_session
from inspector.importers.transcripts.claude_code import ClaudeCode
from inspector.importers.transcripts.claude_usage import quick_records
from inspector.model.errors import MEGABYTE, InspectorError, NoTrafficError

if TYPE_CHECKING:
    from concurrent.futures import Future

CHECKED_UP_TO_BYTES = 20 * MEGABYTE
"""Of Claude Code's transcripts in all. Running the rules takes many times as long as adding up."""
_BATCH_BYTES, _BATCH_FILES = 4 * MEGABYTE, 32
_FEW_BYTES, _FEW_FILES = 2 * MEGABYTE, 24


class Tally(Struct, array_like=True):
    """What one file holds."""

    file: str
    turns: list[TurnRecord]
    problems: list[str]
    has_no_traffic: bool = False


_profile = cache(load_profile)


def _tally(file: Listed, limits: str | None, check: bool) -> Tally:
    profile = _profile(limits)
    if not check and file.agent == ClaudeCode.store.agent:
        paths = [Path(each) for each in (file.name, *file.sub_agents)]
        if turns := quick_records(paths, profile.prices):
            return Tally(file.name, turns, [])
    try:
        session = load_session([file.name], profile)
    except InspectorError as problem:
        return Tally(file.name, [], [str(problem)], isinstance(problem, NoTrafficError))
    return Tally(file.name, _joined(list(session.records())), session.problems)


def _joined(turns: list[TurnRecord]) -> list[TurnRecord]:
    """A transcript may have a prompt between the records of one reply."""
    first: dict[object, TurnRecord] = {}
    for turn in turns:
        if (known := first.setdefault(turn.key or turn.turn, turn)) is not turn:
            known.usage, known.cost = turn.usage, turn.cost
            known.calls += turn.calls
            known.findings = [*(known.findings or ()), *(turn.findings or ())]
    return list(first.values())


def _batch(files: list[Listed], limits: str | None, check: bool) -> bytes:
    return msgpack.encode([_tally(file, limits, check) for file in files])


def _batches(files: Sequence[Listed]) -> Iterator[list[Listed]]:
    batch, size = list[Listed](), 0
    for file in files:
        batch.append(file)
        size += file.size
        if size >= _BATCH_BYTES or len(batch) >= min(_BATCH_FILES, len(files) // 16):
            yield batch
            batch, size = [], 0
    yield batch


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def tallies(files: Sequence[Listed], limits: str | None, *, check_all: bool) -> Iterator[Tally]:
    """In the order of the files. Only a few are held at a time."""
    claudes = sum(file.size for file in files if file.agent == ClaudeCode.store.agent)
    check, cores = check_all or claudes <= CHECKED_UP_TO_BYTES, min(_cores(), len(files))
    is_small = len(files) < _FEW_FILES and sum(file.size for file in files) < _FEW_BYTES
    if cores == 1 or is_small or any(file.name == "-" for file in files):
        yield from (_tally(file, limits, check) for file in files)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    decode = msgpack.Decoder(list[Tally]).decode
    pool = ProcessPoolExecutor(cores, initializer=_start_worker)
    waiting: deque[Future[bytes]] = deque()
    try:
        for batch in _batches(files):
            waiting.append(pool.submit(_batch, batch, limits, check))
            if len(waiting) > 4 * cores:
                yield from decode(waiting.popleft().result())
        while waiting:
            yield from decode(waiting.popleft().result())
    except BrokenExecutor:
        raise InspectorError("a reading process was killed, most likely for its memory") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
