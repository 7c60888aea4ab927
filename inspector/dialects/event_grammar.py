"""What all streams have in common: one opening, whole events, and no content after the ending."""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import Json, Object
from inspector.model.pointer import dotted, resolve


class EventGrammar(NamedTuple):
    opening: str
    endings: tuple[str, ...]
    content: tuple[str, ...]
    """How the names of the events begin that carry content."""
    required: Mapping[str, tuple[str, ...]] = {}
    """By event: pointers to the fields that the official client reads without a check."""
    needs_opening: bool = False
    """The official client fails without it."""

    def faults(
        self, events: Iterable[tuple[str, Json]], at: str, own: Iterable[Fault] = ()
    ) -> list[Fault]:
        """The first breach alone, since later ones follow from it. `own` are the dialect's."""
        firsts: dict[str, Json] = {}
        ending, opening, endings = "", self.opening, self.endings
        for name, event in events:
            if name in endings:
                ending = name
            elif (ending or name == opening or opening not in firsts) and (
                problem := self._misplaced(name, firsts, ending)
            ):
                return [Fault(at, problem, rule=Defect.STREAM_GRAMMAR)]
            if name not in firsts:
                firsts[name] = event
        if fault := next(iter(own), None):
            return [fault]
        # A server writes all events of a name alike, so only the first is looked into.
        for name, event in firsts.items():
            for pointer in self.required.get(name, ()):
                if resolve(event, pointer) is None:
                    return [lacking(at, f"{name} has no `{dotted(pointer)[1:]}`")]
        return []

    def _misplaced(self, name: str, seen: Container[str], ending: str) -> str:
        if name != self.opening and not name.startswith(self.content):
            return ""
        if ending:
            return f"{name} follows {ending}, where clients stop reading"
        if name == self.opening:
            return f"{name} comes twice" if name in seen else ""
        is_early = self.needs_opening and self.opening not in seen
        return f"the stream opens with {name}" if is_early else ""


def named_by(key: str, events: Iterable[Object]) -> Iterable[tuple[str, Json]]:
    return [(name if type(name := event.get(key)) is str else "", event) for event in events]


def lacking(at: str, message: str) -> Fault:
    """A vendor's own stream lacks a field only if someone has shortened the recording."""
    return Fault(at, message, rule=Defect.STREAM_GRAMMAR, severity="note", elsewhere="warning")
