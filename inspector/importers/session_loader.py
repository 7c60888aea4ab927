"""Files into a session, in slices of time, so that a screen stays alive meanwhile."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from inspector.importers.source import Source, progress_of, read_merged
from inspector.model.exchange import Exchange
from inspector.providers.limits import Profile
from inspector.rules.session import Session


class SessionLoader:
    """Fills one session from files, and follows one that is still being recorded."""

    def __init__(self, sources: Sequence[Source], profile: Profile) -> None:
        self.sources = sources
        self.session = Session(profile)
        self.loading = True
        """The first pass over the files is under way."""
        self._reading: Iterator[Exchange | None] | None = read_merged(sources)

    @classmethod
    def following(cls, path: Path | str, profile: Profile) -> SessionLoader:
        return cls([Source(str(path), follow=True)], profile)

    @property
    def name(self) -> str:
        return ", ".join(source.name for source in self.sources)

    @property
    def progress(self) -> float:
        return progress_of(self.sources)

    @property
    def growing(self) -> bool:
        return any(source.growing for source in self.sources)

    @property
    def _may_grow(self) -> bool:
        return any(source.is_watched for source in self.sources)

    @property
    def busy(self) -> bool:
        """More can be read at once."""
        return self._reading is not None

    @property
    def problems(self) -> list[str]:
        return [each for source in self.sources for each in source.problems] + self.session.problems

    def read_for(self, seconds: float) -> bool:
        """Read on for about this long. True if anything has changed."""
        if self._reading is None and self._may_grow:
            self._reading = self.sources[0].read()
        deadline = time.perf_counter() + seconds
        changed, was_busy = self.loading, self.busy
        for exchange in self._reading or ():
            changed = True
            if exchange:
                self.session.add(exchange)
            if time.perf_counter() > deadline:
                break
        else:
            self._reading, self.loading = None, False
        if changed:
            self.session.refresh(partial=not self.busy)
        if was_busy and not (self.busy or self._may_grow):
            self.session.seal()
        return changed

    def read_all(self) -> None:
        self.read_for(float("inf"))

    def close(self) -> None:
        for source in self.sources:
            source.close()
