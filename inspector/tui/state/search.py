"""A search of the session, and the hit that the user is on."""

from collections.abc import Iterator

from inspector.analysis.query import Search
from inspector.rules.session import Session
from inspector.tui.drawing.rows import Place
from inspector.tui.state.jobs import Jobs


class TextSearch:
    def __init__(self, session: Session, jobs: Jobs) -> None:
        self._session, self._jobs = session, jobs
        self.start("")

    def start(self, text: str) -> None:
        """With no text, it ends the search."""
        self.needle = text
        self.hits: list[Place] = []
        self.hit = -1
        self._jobs.pop("search", None)
        if text:
            self._jobs["search"] = self._searching(Search(text), self.hits)

    def _searching(self, search: Search, hits: list[Place]) -> Iterator[None]:
        for turn in self._session.turns:
            for side, pointer in search.hits(turn):
                hits.append(Place(turn.number, side, pointer))
                yield
            yield

    def first_hit(self, turn: int, *, is_done: bool) -> Place | None:
        """Once: the first hit from this turn on, as soon as it is known."""
        if self.hit >= 0 or not self.hits or not (is_done or self.hits[-1].turn >= turn):
            return None
        self.hit = next((n for n, hit in enumerate(self.hits) if hit.turn >= turn), 0)
        return self.hits[self.hit]

    def step(self, direction: int) -> Place:
        self.hit = (self.hit + direction) % len(self.hits)
        return self.hits[self.hit]
