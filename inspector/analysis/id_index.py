"""An index of the ids in one history, which moves cheaply to a neighbouring history."""

from collections.abc import Iterator
from typing import Literal

from inspector.analysis.turn import Step
from inspector.model.canonical import Call

type IdKind = Literal["call", "server-call", "result", "item"]


def _ids(step: Step) -> Iterator[tuple[IdKind, str]]:
    message = step.message
    for sent in step.calls:
        if sent.call.id:
            yield "call", sent.call.id
    for link in step.links:
        if link.result.id and not link.result.running:
            yield "result", link.result.id
    for part in message.parts:
        if type(part) is Call and part.server and part.id and message.role == "assistant":
            yield "server-call", part.id
    if message.item_id:
        yield "item", message.item_id
    if step.origin and step.node is None:
        yield from (("item", item_id) for item_id in step.origin.reply.item_ids if item_id)


class IdIndex:
    """Moving costs as much as the two histories differ."""

    def __init__(self) -> None:
        self._path: list[Step] = []
        self._steps: dict[tuple[IdKind, str], list[Step]] = {}

    def with_id(self, kind: IdKind, identifier: str | None) -> list[Step]:
        """The steps so far that hold this id, oldest first."""
        return self._steps.get((kind, identifier or ""), [])

    def move_to(self, target: Step) -> None:
        path = self._path
        entering = []
        step: Step | None = target
        while step and not (step.depth < len(path) and path[step.depth] is step):
            entering.append(step)
            step = step.before
        shared = step.depth + 1 if step else 0
        while len(path) > shared:
            for key in _ids(path.pop()):
                self._steps[key].pop()
        for step in reversed(entering):
            path.append(step)
            for key in _ids(step):
                self._steps.setdefault(key, []).append(step)
