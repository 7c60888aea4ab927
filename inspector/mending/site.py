"""What a mender may look at: a request, and the place of one fault in it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from inspector.analysis.turn import Link, SentCall, Step, Turn, TurnNodes
from inspector.mending.patch import Patch, inserted, remove
from inspector.model.canonical import Part, Role, Text
from inspector.model.finding import Fault
from inspector.model.jsontext import Json, Object, as_list
from inspector.model.pointer import keys, parent, resolve, within
from inspector.providers.limits import Profile


class Subject:
    """One turn's request. Its faults share the work of looking things up."""

    def __init__(self, turn: Turn, profile: Profile) -> None:
        self.turn, self.dialect, self.profile = turn, turn.dialect, profile
        self.nodes = TurnNodes(turn)

    @cached_property
    def body(self) -> Json:
        return self.turn.request_body()

    @cached_property
    def steps(self) -> list[Step]:
        return self.turn.sent_steps()

    @cached_property
    def _positions(self) -> dict[Step, int]:
        return {step: index for index, step in enumerate(self.steps)}

    @cached_property
    def answers(self) -> dict[SentCall | None, list[tuple[Step, Link]]]:
        found = defaultdict(list)
        for step in self.steps:
            for link in step.links:
                found[link.sent].append((step, link))
        return found

    @cached_property
    def waiting(self) -> dict[str, list[SentCall]]:
        """The calls that the client must answer, by the pointer of their step."""
        found: dict[str, list[SentCall]] = defaultdict(list)
        last = self.turn.step.waiting
        for sent in (sent for each in (last.backwards() if last else ()) for sent in each.calls):
            if sent.call.kind in ("function", "custom"):
                is_stored = sent.depth <= self.turn.step.stored
                found[self.turn.request.history_at if is_stored else sent.step_at].append(sent)
        return found

    def after(self, step: Step) -> Step | None:
        index = self._positions[step] + 1
        return self.steps[index] if index < len(self.steps) else None

    def value(self, at: str) -> Json:
        return resolve(self.body, at)

    def items(self, role: Role, parts: Sequence[Part]) -> list[Object]:
        return self.dialect.write_messages(role, parts)

    def blocks(self, role: Role, parts: Sequence[Part], like: Part) -> list[Json]:
        """The parts, for the array that holds `like`. That is the history if it is a whole item."""
        if not like.pointer:
            return list(self.items(role, parts))
        # A writer may give a lone text as a string, and never gives two so.
        held = (resolve(item, parent(like.pointer)) for item in self.items(role, [*parts, *parts]))
        twice = [block for each in held for block in as_list(each)]
        return twice[: len(twice) // 2]

    def said(self, role: Role, text: str, at: str) -> list[Object]:
        """Inserts a message."""
        return inserted(at, self.items(role, [Text(text)]))

    def without(self, step: Step, part: Part) -> Object:
        """Removes a part, and with it the array or the item that would be left empty."""
        at = step.pointer + part.pointer
        if len(step.message.parts) == 1:
            return remove(step.pointer)
        is_only = keys(at)[-1].isdecimal() and len(self.value(parent(at))) == 1
        return remove(parent(at) if is_only else at)


class Site(NamedTuple):
    subject: Subject
    fault: Fault

    @property
    def at(self) -> str:
        return self.fault.pointer

    @property
    def step(self) -> Step:
        """Raises LookupError if the fault is not in the history."""
        if (step := self.subject.nodes.step_at(self.at)) is None:
            raise LookupError(self.at)
        return step

    def holds(self, part: Part) -> bool:
        return within(self.at, self.step.pointer + part.pointer)

    @property
    def part(self) -> Part:
        return next(part for part in self.step.message.parts if self.holds(part))

    @property
    def link(self) -> Link:
        return next(link for link in self.step.links if self.holds(link.result))

    @property
    def sent(self) -> SentCall | None:
        return next((sent for sent in self.step.calls if self.holds(sent.call)), None)


type Mender = Callable[[Site], Patch | None]
"""It gives None, or raises LookupError or StopIteration, where it knows no cure."""
