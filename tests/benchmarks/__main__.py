"""Prints the figures of docs/performance.md as Markdown tables. Linux only."""

import argparse
import asyncio
import compileall
import os
import sysconfig
import tempfile
from pathlib import Path

from inspector.dialects import DIALECTS
from inspector.storage.writer import save_session
from tests.benchmarks import files, growth, race, screen, traffic, transcripts
from tests.benchmarks.workloads import WORKLOADS, Script
from tests.support.traffic import ROOT

ON_FILES = {
    "check": lambda sessions, _: files.check(sessions),
    "commands": lambda sessions, _: files.commands(sessions),
    "formats": files.formats,
    "har": files.large_har,
    "screen": lambda sessions, _: screen.screen(sessions),
}
ON_OWN_FILES = {"stats": transcripts.stats, "growth": growth.growth}
ON_SOCKETS = {
    "race": race.race,
    "modes": traffic.modes,
    "soak": traffic.soak,
    "replay": traffic.replay,
}

parser = argparse.ArgumentParser(
    "python -m tests.benchmarks",
    description=__doc__,
    epilog="Peers are measured too if MITMDUMP, CLAUDE_TAP, CCUSAGE or RELEASE has their path.",
)
parser.add_argument(
    "parts", nargs="*", help=f"of {', '.join(ON_FILES | ON_OWN_FILES | ON_SOCKETS)}; all by default"
)
parser.add_argument("--dialect", action="append", choices=DIALECTS, help="all by default")
parser.add_argument("--workload", action="append", choices=WORKLOADS, help="all by default")
parser.add_argument("--seed", type=int, default=11)
options = parser.parse_args()
parts = options.parts or [*ON_FILES, *ON_OWN_FILES, *ON_SOCKETS]

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    os.environ |= {"XDG_DATA_HOME": name, "XDG_CONFIG_HOME": name, "XDG_CACHE_HOME": name}
    # An installed package has its bytecode, whatever this environment says.
    for place in (ROOT / "inspector", sysconfig.get_path("purelib")):
        compileall.compile_dir(place, quiet=2)
    sessions = {
        (dialect, workload): save_session(
            WORKLOADS[workload](Script(dialect, options.seed)),
            folder / f"{dialect}-{number}.session",
        )
        for dialect in options.dialect or DIALECTS
        for number, workload in enumerate(options.workload or WORKLOADS)
        if ON_FILES.keys() & set(parts)
    }
    for part in parts:
        if part in ON_FILES:
            ON_FILES[part](sessions, folder)
        elif part in ON_OWN_FILES:
            ON_OWN_FILES[part](folder, options.seed)
        else:
            asyncio.run(ON_SOCKETS[part](folder))
