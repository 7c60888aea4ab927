"""Where an exchange comes from, if that is not a capture of the wire."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from inspector.model.body import History

type Lack = Literal["declarations", "settings", "exact fields", "earlier history", "long results"]


class Rebuilt(Struct, frozen=True, omit_defaults=True):
    """The request was put together from something else, and is not the bytes that were sent."""

    source: Annotated[str, Meta(pattern=r"\A[A-Za-z' ]{1,40}\Z")]
    """Such as `a Codex transcript`. Exports quote it, so a file may give only plain words."""
    lacks: tuple[Lack, ...] = ()
    """What the source does not have, or has only in part."""
    agent: int | None = None
    """In a transcript: 0 for the main agent, and a number for each sub-agent."""

    def __str__(self) -> str:
        lacking = f", which may lack {', '.join(self.lacks)}" if self.lacks else ""
        return f"rebuilt from {self.source}{lacking}"


class Citation(Struct, frozen=True):
    """The place of an exchange in a text file. Exports leave it out."""

    file: str
    line: int
    items: Mapping[History, tuple[int, ...]] = {}
    """For a history item: its line, or the line of each of its blocks."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def labels_of(rebuilt: Iterable[Rebuilt | None]) -> list[str]:
    """What to say of a session's exchanges, once for each source."""
    return list(dict.fromkeys(map(str, dict.fromkeys(filter(None, rebuilt)))))
