"""What all streams of named events have in common: one opening, and no content after the ending."""

from collections.abc import Iterable
from typing import NamedTuple

from inspector.model.finding import Defect, Fault


class EventOrder(NamedTuple):
    opening: str
    endings: tuple[str, ...]
    content: tuple[str, ...]
    """How the names of the events begin that carry content."""
    needs_opening: bool = False
    """The official client fails without it."""

    def faults(self, names: Iterable[str], at: str) -> list[Fault]:
        """The first breach alone, since the later ones follow from it."""
        is_open, ending = False, ""
        for name in names:
            problem = ""
            if name in self.endings:
                ending = name
            elif name != self.opening and not name.startswith(self.content):
                continue
            elif ending:
                problem = f"{name} follows {ending}, where clients stop reading"
            elif name == self.opening:
                problem, is_open = f"{name} comes twice" if is_open else "", True
            elif self.needs_opening and not is_open:
                problem = f"the stream opens with {name}"
            if problem:
                return [Fault(at, problem, rule=Defect.STREAM_GRAMMAR)]
        return []
