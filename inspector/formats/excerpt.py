"""The few lines of JSON around the node that a finding points at."""

from inspector.analysis.turn import Turn
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, dumps, try_loads
from inspector.model.pointer import keys, parent, resolve
from inspector.model.text import clip, masked_members, printable, quote

_NEIGHBOURS = 3
_WIDTH = 96


def _line(value: Json, key: str | None = None) -> str:
    label = "" if key is None else dumps(key) + ": "
    return printable(clip(label + quote(value, _WIDTH), _WIDTH))


def excerpt(turn: Turn, finding: Finding) -> list[tuple[str, bool]]:
    """Lines, each with whether it is the one to blame."""
    document, pointer = turn.body(finding.side), finding.pointer
    if finding.inner and type(text := resolve(document, pointer)) is str:
        document, pointer = try_loads(text), finding.inner
    holder = masked_members(resolve(document, parent(pointer)))
    if not pointer or type(holder) not in (dict, list):
        return [(_line(document), True)] if document else []
    is_object = type(holder) is dict
    names = list(holder) if is_object else [str(index) for index in range(len(holder))]
    if (name := keys(pointer)[-1]) not in names:
        return []
    at = names.index(name)
    first, last = max(0, at - _NEIGHBOURS), at + _NEIGHBOURS + 1
    lines = [
        (
            "  "
            + (_line(holder[key], key) if is_object else _line(holder[int(key)]))
            + "," * (key != names[-1]),
            key == name,
        )
        for key in names[first:last]
    ]
    opening, closing = "{}" if is_object else "[]"
    return [
        (opening + (" …" if first else ""), False),
        *lines,
        (("… " if last < len(names) else "") + closing, False),
    ]
