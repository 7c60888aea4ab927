"""Work that is done a slice at a time, between keys."""

import time
from collections.abc import Iterator


class Jobs(dict[str, Iterator[object]]):
    """By name. A job yields wherever it is fine to pause."""

    def work_for(self, seconds: float) -> list[str]:
        """Advance the jobs. Returns the names of those that are done."""
        deadline, done = time.perf_counter() + seconds, []
        for name, job in list(self.items()):
            if all(time.perf_counter() < deadline for _ in job):
                del self[name]
                done.append(name)
        return done
