"""Work on every core."""

import gc
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
lazy import multiprocessing
lazy from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
lazy from multiprocessing.connection import Connection

from inspector.importers.folders import InputFile
from inspector.model.errors import MEGABYTE, InspectorError

_BATCH_BYTES, _BATCH_FILES = 4 * MEGABYTE, 32
_FEW_BYTES, _FEW_FILES = 2 * MEGABYTE, 24


def cores() -> int:
    return os.process_cpu_count() or 1


def _start_worker() -> None:
    """Ctrl-C is for the parent to answer."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()


def is_worth_workers(files: Sequence[InputFile]) -> bool:
    is_small = len(files) < _FEW_FILES and sum(file.size for file in files) < _FEW_BYTES
    return min(cores(), len(files)) > 1 and not is_small and all(f.name != "-" for f in files)


def _batches(files: Sequence[InputFile]) -> Iterator[list[InputFile]]:
    batch, size = list[InputFile](), 0
    for file in files:
        batch.append(file)
        size += file.size
        if size >= _BATCH_BYTES or len(batch) >= min(_BATCH_FILES, len(files) // 16):
            yield batch
            batch, size = [], 0
    yield batch


def in_workers[Result](
    job: Callable[[list[InputFile]], Result], files: Sequence[InputFile]
) -> Iterator[Result]:
    """The job's result for each batch, in the order of the files. Only a few are held at a time."""
    count = min(cores(), len(files))
    # A forked worker need not import everything again. Elsewhere, forking is not safe.
    starting = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(count, starting, initializer=_start_worker)
    waiting: deque[Future[Result]] = deque()
    try:
        for batch in _batches(files):
            waiting.append(pool.submit(job, batch))
            if len(waiting) > 4 * count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor:
        raise InspectorError("a reading process was killed, most likely for its memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _send(job: Callable[[], object], pipe: Connection) -> None:
    _start_worker()
    pipe.send(job())


def in_forks[Result](jobs: Sequence[Callable[[], Result]]) -> list[Result] | None:
    """The first job runs here, and each other in a copy of this process. None if one is lost."""
    forking, pipes = multiprocessing.get_context("fork"), []
    try:
        for job in jobs[1:]:
            pipe, far_end = forking.Pipe(duplex=False)
            forking.Process(target=_send, args=(job, far_end), daemon=True).start()
            far_end.close()
            pipes.append(pipe)
        return [jobs[0](), *(pipe.recv() for pipe in pipes)]
    except OSError, EOFError:
        return None
