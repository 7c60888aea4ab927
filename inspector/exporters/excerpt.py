"""The few lines of JSON around the node that a finding points at."""

from collections.abc import Sequence
from functools import lru_cache, partial

from inspector.analysis.turn import TurnNodes
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, dumps, try_loads
from inspector.model.pointer import ABSENT, child, keys, parent, resolve
from inspector.privacy.display import clip, masked_members, printable, quote

_NEIGHBOURS = 3
_WIDTH = 96
_parsed = lru_cache(1)(try_loads)
"""The findings in one call's arguments come in a row."""


def _line(value: Json, key: str | None = None) -> str:
    label = "" if key is None else dumps(key) + ": "
    return printable(clip(label + quote(value, _WIDTH), _WIDTH))


def excerpt(nodes: TurnNodes, finding: Finding) -> list[tuple[str, bool]]:
    """Lines, each with whether it is the one to blame."""
    pointer, find = finding.pointer, partial(nodes.resolve, finding.side)
    if finding.inner and type(text := find(pointer)) is str:
        pointer, find = finding.inner, partial(resolve, _parsed(text))
    holder = find(parent(pointer))
    if not pointer or type(holder) not in (dict, list):
        return [(_line(whole), True)] if (whole := find("")) else []
    name = keys(pointer)[-1]
    if resolve(holder, child("", name), ABSENT) is ABSENT:
        return []
    is_object = type(holder) is dict
    names: Sequence[Json] = list(holder) if is_object else range(len(holder))
    at = names.index(name if is_object else int(name))
    first, last = max(0, at - _NEIGHBOURS), min(len(names), at + _NEIGHBOURS + 1)
    if is_object:
        near = masked_members({key: holder[key] for key in names[first:last]})
        texts = [_line(value, key) for key, value in near.items()]
    else:
        texts = [_line(value) for value in masked_members(holder[first:last])]
    opening, closing = "{}" if is_object else "[]"
    lines = [(f"{opening} …" if first else opening, False)]
    for index, text in enumerate(texts, first):
        lines.append((f"  {text}," if index < len(names) - 1 else f"  {text}", index == at))
    return [*lines, (f"… {closing}" if last < len(names) else closing, False)]
