"""The files that a folder stands for."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from inspector.model.errors import InspectorError
from inspector.providers.transcripts import OPENCODE
lazy from inspector.importers import transcripts
lazy from inspector.importers.transcripts import database

_SUFFIXES = {
    *(".session", ".json", ".jsonl", ".ndjson", ".har", ".yaml", ".yml", ".flows", ".mitm"),
    *(".txt", ".log", ".md", ".sh", ".sse", ".gz", ".db", ".out", ".err", ".ps1", ""),
}
_PASSED_OVER = {".git", "node_modules", "site-packages", "__pycache__", "tool-results"}


class InputFile(NamedTuple):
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
    def of(cls, path: Path, agent: str = "") -> InputFile:
        stat = path.stat()
        title = f"{agent} {path.stem[-8:]}" if agent else path.stem
        return cls(str(path), title, stat.st_mtime, stat.st_size, agent)


def main_files(paths: Iterable[Path]) -> Iterator[InputFile]:
    """A sub-agent's file is left out, since it is read with its main file."""
    found: dict[Path, list[InputFile]] = {}
    claimed: set[Path] = set()
    for path in paths:
        if path not in claimed:
            try:
                found[path] = _in_file(path)
            except OSError, InspectorError:  # Whoever reads it will say why.
                found[path] = [InputFile(str(path), path.stem, 0, 0)]
            claimed.update(Path(name) for each in found[path] for name in each.sub_agents)
    return (each for path, own in found.items() if path not in claimed for each in own)


def _in_file(path: Path) -> list[InputFile]:
    with path.open("rb", buffering=0) as file:
        head = file.read(8_000)
    if head.startswith(database.MAGIC):
        stored, name = database.sessions_in(path), OPENCODE.agent
        return [
            InputFile(f"{path}#{s.id}", f"{name} {s.title}", s.milliseconds / 1000, 0, name)
            for s in stored
        ]
    if agent := transcripts.agent_of(head):
        sub_agents = tuple(map(str, transcripts.sub_agent_files(agent, path)))
        return [InputFile.of(path, agent.store.agent)._replace(sub_agents=sub_agents)]
    return [InputFile.of(path)]


def _may_hold_traffic(name: str) -> bool:
    """A rotated log has a number or a date after its suffix."""
    return name[0] != "." and any(
        Path(each).suffix.lower() in _SUFFIXES for each in (name, name.rstrip("0123456789.-"))
    )


def files_in(folder: str) -> list[InputFile]:
    """Those that may hold traffic, at any depth, in the order of their names."""
    paths: list[Path] = []
    for root, folders, names in os.walk(folder):
        if "HEAD" in names and "objects" in folders:  # A bare Git repository, as opencode keeps.
            folders.clear()
            continue
        folders[:] = sorted(set(folders) - _PASSED_OVER)
        paths += (Path(root, name) for name in sorted(names) if _may_hold_traffic(name))
    found = list(main_files(path for path in paths if path.is_file()))
    if not found:
        raise InspectorError(f"{folder}: the folder holds no file of traffic")
    return found


def _by_name(name: str) -> list[InputFile]:
    return [InputFile(name, name, 0, 0, is_in_folder=False)]


def expanded(
    names: Iterable[str], describe: Callable[[str], list[InputFile]] = _by_name
) -> list[InputFile]:
    """With each folder's files in its place."""
    files: dict[str, InputFile] = {}
    for name in names:
        if Path(name).is_dir():
            files |= {each.name: files.get(each.name, each) for each in files_in(name)}
        else:
            files |= {each.name: each for each in describe(name)}
    return list(files.values())


def listed(names: Iterable[str]) -> list[InputFile]:
    """As `expanded`, and a file that is named gets its size and agent too, or its sessions."""
    return expanded(names, _by_content)


def _by_content(name: str) -> list[InputFile]:
    path = Path(name)
    found = main_files([path] if path.is_file() else [])
    named = (each._replace(name=name + each.name.removeprefix(str(path))) for each in found)
    return [each._replace(is_in_folder=False) for each in named] or _by_name(name)


def each_once(files: list[InputFile]) -> list[InputFile]:
    """Without a file that has another name too, or that is read with its main agent's."""
    claimed = {os.path.realpath(name) for each in files for name in each.sub_agents}
    by_path = {os.path.realpath(each.name): each for each in files}
    return [each for path, each in by_path.items() if path not in claimed]
