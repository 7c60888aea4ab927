"""What the app offers to open: the user's sessions, the agents' transcripts and the samples."""

import os
from pathlib import Path

from inspector.importers import transcripts
from inspector.importers.folders import InputFile, main_files
from inspector.storage.folders import own_sessions, samples

_RECENT = 10
"""For each agent."""


def library() -> list[InputFile]:
    """The user's sessions and the agents' recent transcripts, latest first, then the samples."""
    own = [*map(InputFile.of, own_sessions()), *_recent_transcripts()]
    return [*sorted(own, key=lambda each: -each.changed), *map(InputFile.of, samples())]


def _recent_transcripts() -> list[InputFile]:
    found: list[InputFile] = []
    for store in (agent.store for agent in transcripts.AGENTS):
        folder = Path(os.environ.get(store.variable) or Path.home() / store.home, store.inside)
        paths = sorted(folder.glob(store.pattern), key=transcripts.changed, reverse=True)
        found += [each for each in main_files(paths[: 3 * _RECENT]) if each.agent][:_RECENT]
    return found
