"""The files that a folder stands for, and the transcripts that the agents have kept lately."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from inspector.model.errors import InspectorError
from inspector.providers.transcripts import OPENCODE
lazy from inspector.importers import transcripts
lazy from inspector.importers.transcripts import database
lazy from inspector.storage.folders import own_sessions, samples

_SUFFIXES = {
    *(".session", ".json", ".jsonl", ".ndjson", ".har", ".yaml", ".yml", ".flows", ".mitm"),
    *(".txt", ".log", ".md", ".sh", ".sse", ".gz", ".db", ".out", ".err", ".ps1", ""),
}
_PASSED_OVER = {".git", "node_modules", "site-packages", "__pycache__", "tool-results"}
_RECENT = 10
"""For each agent."""


class Listed(NamedTuple):
    name: str
    """What a command takes."""
    title: str
    changed: float
    size: int
    agent: str = ""
    """Whose transcript it is."""
    sub_agents: tuple[str, ...] = ()
    """The files that are read with it."""
    is_in_folder: bool = True

    @classmethod
    def of(cls, path: Path, agent: str = "") -> Listed:
        stat = path.stat()
        title = f"{agent} {path.stem[-8:]}" if agent else path.stem
        return cls(str(path), title, stat.st_mtime, stat.st_size, agent)


def _listed(paths: Iterable[Path]) -> Iterator[Listed]:
    """A sub-agent's file is left out, since it is read with its main file."""
    found: dict[Path, list[Listed]] = {}
    claimed: set[Path] = set()
    for path in paths:
        if path not in claimed:
            with suppress(OSError, InspectorError):
                found[path] = _in_file(path)
                claimed.update(Path(name) for each in found[path] for name in each.sub_agents)
    return (each for path, own in found.items() if path not in claimed for each in own)


def _in_file(path: Path) -> list[Listed]:
    with path.open("rb", buffering=0) as file:
        head = file.read(8_000)
    if head.startswith(database.MAGIC):
        stored, name = database.sessions_in(path), OPENCODE.agent
        return [
            Listed(f"{path}#{s.id}", f"{name} {s.title}", s.milliseconds / 1000, 0, name)
            for s in stored
        ]
    if agent := transcripts.agent_of(head):
        sub_agents = tuple(map(str, transcripts.sub_agent_files(agent, path)))
        return [Listed.of(path, agent.store.agent)._replace(sub_agents=sub_agents)]
    return [Listed.of(path)]


def _may_hold_traffic(name: str) -> bool:
    """A rotated log has a number or a date after its suffix."""
    return name[0] != "." and Path(name.rstrip("0123456789.-")).suffix.lower() in _SUFFIXES


def files_in(folder: str) -> list[Listed]:
    """Those that may hold traffic, at any depth, in the order of their names."""
    paths: list[Path] = []
    for root, folders, names in os.walk(folder):
        if "HEAD" in names and "objects" in folders:  # A bare Git repository, as opencode keeps.
            folders.clear()
            continue
        folders[:] = sorted(set(folders) - _PASSED_OVER)
        paths += (Path(root, name) for name in sorted(names) if _may_hold_traffic(name))
    found = list(_listed(path for path in paths if path.is_file()))
    if not found:
        raise InspectorError(f"{folder}: the folder holds no file of traffic")
    return found


def expanded(names: Iterable[str]) -> dict[str, bool]:
    """With each folder's files in its place. True for those, which may be no traffic at all."""
    files: dict[str, bool] = {}
    for name in names:
        if Path(name).is_dir():
            files = files | {each.name: files.get(each.name, True) for each in files_in(name)}
        else:
            files[name] = False
    return files


def listed(names: Iterable[str]) -> list[Listed]:
    """Like `expanded`, with each file's size and agent, and each session of a database."""
    files: dict[str, Listed] = {}
    for name in names:
        if (path := Path(name)).is_dir():
            files |= {each.name: files.get(each.name, each) for each in files_in(name)}
            continue
        for each in [*_listed([path] if path.is_file() else [])] or [Listed(name, name, 0, 0)]:
            own = name + each.name.removeprefix(str(path)) if each.changed else name
            files[own] = each._replace(name=own, is_in_folder=False)
    return list(files.values())


def each_once(files: list[Listed]) -> list[Listed]:
    """Without a file that has another name too, or that is read with its main agent's."""
    claimed = {os.path.realpath(name) for each in files for name in each.sub_agents}
    by_path = {os.path.realpath(each.name): each for each in files}
    return [each for path, each in by_path.items() if path not in claimed]


def library() -> list[Listed]:
    """The user's sessions and the agents' recent transcripts, latest first, then the samples."""
    own = [*map(Listed.of, own_sessions()), *_recent_transcripts()]
    return [*sorted(own, key=lambda each: -each.changed), *map(Listed.of, samples())]


def _recent_transcripts() -> list[Listed]:
    found: list[Listed] = []
    for store in (agent.store for agent in transcripts.AGENTS):
        folder = Path(os.environ.get(store.variable) or Path.home() / store.home, store.inside)
        paths = sorted(folder.glob(store.pattern), key=transcripts.changed, reverse=True)
        found += [each for each in _listed(paths[: 3 * _RECENT]) if each.agent][:_RECENT]
    return found
