"""Keeps an agent's requests in the command's own process, where our variables reach them."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from inspector.providers.coding_agents import DAEMON_OPTIONS

_HELP_SECONDS = 10


def without_daemon(command: Sequence[str]) -> list[str]:
    """A shared daemon keeps the variables that it was started with.

    One that runs already would bypass the recorder, and a new one would outlive it.
    """
    program, *arguments = command
    known = DAEMON_OPTIONS.get(Path(program).stem)
    if known is None or {known.option, *known.not_with}.intersection(arguments):
        return list(command)
    try:
        usage = subprocess.run(
            [program, "--help"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_HELP_SECONDS,
        )
    except OSError, subprocess.TimeoutExpired:
        return list(command)
    # Versions from before the daemon would refuse the option.
    return (
        [program, known.option, *arguments]
        if known.option.encode() in usage.stdout
        else list(command)
    )
