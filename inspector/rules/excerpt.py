"""The few lines of JSON around the node that a finding points at."""

from collections.abc import Sequence
from functools import cache, partial

from inspector.analysis.turn import Turn, TurnNodes
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, dumps, try_loads
from inspector.model.pointer import ABSENT, child, keys, parent, resolve
from inspector.privacy.display import clip, masked_members, printable, quote

_NEIGHBOURS = 3
_WIDTH = 96


def _line(value: Json, key: str | None = None) -> str:
    label = "" if key is None else dumps(key) + ": "
    return printable(clip(label + quote(value, _WIDTH), _WIDTH))


def _around(holder: Json, name: str) -> list[tuple[str, bool]]:
    if resolve(holder, child("", name), ABSENT) is ABSENT:
        return []
    is_object = type(holder) is dict
    names: Sequence[Json] = list(holder) if is_object else range(len(holder))
    at = names.index(name if is_object else int(name))
    first, last = max(0, at - _NEIGHBOURS), min(len(names), at + _NEIGHBOURS + 1)
    opening, closing = "{}" if is_object else "[]"
    lines = [(f"{opening} …" if first else opening, False)]
    for index, key in enumerate(names[first:last], first):
        text = _line(holder[key], key if is_object else None)
        lines.append((f"  {text}," if index < len(names) - 1 else f"  {text}", index == at))
    return [*lines, (f"… {closing}" if last < len(names) else closing, False)]


class Excerpts:
    """Of one turn. Its findings share the work of parsing and masking."""

    def __init__(self, turn: Turn) -> None:
        self._nodes, self._parsed = TurnNodes(turn), cache(try_loads)
        self._masked: dict[tuple[str, ...], Json] = {}

    def of(self, finding: Finding) -> list[tuple[str, bool]]:
        """Lines, each with whether it is the one to blame."""
        pointer, find = finding.pointer, partial(self._nodes.resolve, finding.side)
        if finding.inner and type(text := find(pointer)) is str:
            pointer, find = finding.inner, partial(resolve, self._parsed(text))
        holder = find(parent(pointer))
        if not pointer or type(holder) not in (dict, list):
            return [(_line(whole), True)] if (whole := find("")) else []
        # The whole holder is masked, since the name that marks a secret may stand far from it.
        place = finding.side, finding.pointer if finding.inner else "", parent(pointer)
        if place not in self._masked:
            self._masked[place] = masked_members(holder)
        return _around(self._masked[place], keys(pointer)[-1])
