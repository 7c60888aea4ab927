"""Time and peak memory of a process, and tables of them."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

INSPECTOR = str(Path(sys.executable).with_name("inspector"))
# A child starts out with its parent's peak, so a small process stands between it and us.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def run(*command, repeat=1):
    """The median of so many runs. A status above 1 means that the command did not do its job."""
    costs = []
    for _ in range(repeat):
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)],
            capture_output=True,
            text=True,
            check=True,
        )
        seconds, megabytes, status = done.stdout.split()
        if status not in ("0", "1") or "Traceback" in done.stderr:
            raise SystemExit(f"{command} failed: {done.stderr[-600:]}")
        costs.append(Cost(float(seconds), float(megabytes)))
    return sorted(costs)[len(costs) // 2]


def resident_megabytes(pid):
    """Of a process and its children. Linux only."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(map(resident_megabytes, children))


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))
