"""Blocks that a stream opens and then extends by index."""

from collections import defaultdict

from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import Json, Object, as_count


class IndexedBlocks:
    """The blocks in order of opening. Only the first wrong index is noted."""

    def __init__(self, pointer: str) -> None:
        self.blocks: list[Object] = []
        self.faults: list[Fault] = []
        self._pointer = pointer
        self._positions: dict[int, int] = {}
        self._texts: dict[tuple[int, str], list[str]] = defaultdict(list)

    def open(self, index: Json, block: Object) -> None:
        if as_count(index) in self._positions:
            message = f"this block reuses the index {as_count(index)} of an earlier one"
            self._misnumbered(f"{self._pointer}/{len(self.blocks)}", message)
        self._positions[as_count(index)] = len(self.blocks)
        self.blocks.append(block)

    def has(self, index: Json) -> bool:
        return as_count(index) in self._positions

    def release(self, index: Json) -> Object | None:
        """A block whose index the next one may take."""
        position = self._positions.pop(as_count(index), None)
        return None if position is None else self.blocks[position]

    def position(self, index: Json) -> int | None:
        position = self._positions.get(index if type(index) is int else 0)
        if position is None and (position := self._positions.get(as_count(index))) is None:
            message = f"a delta arrives for index {as_count(index)}, where no block was started"
            self._misnumbered(self._pointer, message)
        return position

    def extend(self, position: int, key: str, text: Json) -> None:
        self._texts[position, key].append(text if type(text) is str else "")

    def joined(self) -> list[tuple[Object, str, str]]:
        """Each extended block, with the key and the whole text that it was extended by."""
        return [(self.blocks[n], key, "".join(texts)) for (n, key), texts in self._texts.items()]

    def _misnumbered(self, at: str, message: str) -> None:
        if not self.faults:
            self.faults.append(Fault(at, message, rule=Defect.STREAM_MISNUMBERED))
