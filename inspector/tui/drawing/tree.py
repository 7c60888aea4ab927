"""A JSON value as lines. Anything long is shown a page at a time, so size never costs time."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice
from typing import NamedTuple

from inspector.model.figures import plural, size
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, dumps, try_loads
from inspector.model.pointer import child, within
from inspector.privacy.display import clip, masked_members, printable
from inspector.privacy.secrets import mask
from inspector.tui.drawing.cells import break_line
from inspector.tui.drawing.rows import MORE, Cell, Folds, Place, Span, badge, id_role, worst

_CHILDREN_A_PAGE = 60
_CHARACTERS_A_PAGE = 8_000
_LONG_STRING = 160
_LINES_OPEN_BY_DEFAULT = 150
_LARGEST_UNFOLDED = 2_000
_LARGEST_PARSED = 1_000_000
_BASE64 = re.compile(r"(?:data:([\w/+.-]+);base64,)?[A-Za-z\d+/_-]{150}")
_ID_KEYS = {"id", "call_id", "tool_call_id", "tool_use_id"}
PAYLOAD = "payload"
_FIELD_ORDER = {"id": 1, "name": 2, "description": 3, PAYLOAD: 4}


class Line(NamedTuple):
    key: str
    cell: Cell
    open: bool | None = None


class Element(NamedTuple):
    """A value to show, and where it is."""

    value: Json
    place: Place
    fields: Mapping[str, str] = {}
    """The meaning of nodes that dialects name differently, by pointer within the value."""
    pane: int = 0
    """Sets apart the other nodes, which need not line up with those of other panes."""

    def meaning(self, key: str, pointer: str, inner: str | None = None) -> str:
        relative = pointer.removeprefix(self.place.pointer)
        for at, name in self.fields.items():
            if within(relative, at):
                return f"{key}/{name}{relative[len(at) :]}{inner or ''}"
        return f"{key}/.{self.pane}{relative}{inner or ''}" if relative else key


def ancestors(key: str) -> Iterator[str]:
    while key:
        yield key
        key = key.rpartition("/")[0]


def _inline(value: Json, room: int) -> str | None:
    """The value on one line, if it fits."""
    budget, waiting = room, [value]
    while waiting and budget >= 0:
        node = waiting.pop()
        budget -= (
            len(node) * 2 if type(node) in (dict, list) else len(node) if type(node) is str else 1
        )
        if budget >= 0 and type(node) in (dict, list):
            waiting += node.values() if type(node) is dict else node
    text = json.dumps(value, ensure_ascii=False) if budget >= 0 else None
    return text if text and len(text) <= room else None


def text_lines(
    text: str, key: str, folds: Folds, width: int, needle: str = ""
) -> Iterator[tuple[str, str]]:
    """The keys and texts of a long text's lines, from near the first hit if there is one."""
    hit = text.lower().find(needle.lower()) if needle else 0
    start = hit - 200 if hit > _CHARACTERS_A_PAGE // 2 else 0
    end = start + folds.shown(key, _CHARACTERS_A_PAGE)
    if start:
        yield f"{key}@", f"… {size(start)} before"
    # Masking needs whole secrets, which the page's edges could cut.
    page = mask(text[max(0, start - 200) : end + 200])[200 if start else 0 :][: end - start]
    lines = (printable(each.removesuffix("\r")) for each in page.expandtabs(4).split("\n"))
    pieces = (piece for each in lines for piece in break_line(each, max(8, width)))
    yield from ((f"{key}@{n}", piece) for n, piece in enumerate(pieces))
    if end < len(text):
        yield key + MORE, f"▸ {size(len(text) - end)} more"


class Tree:
    def __init__(
        self,
        element: Element,
        key: str,
        folds: Folds,
        width: int,
        marks: Mapping[str, Sequence[Finding]],
        revealed: Set[str],
        needle: str = "",
    ) -> None:
        """`marks` is by meaning. `revealed` holds the meanings that must be on show."""
        self._element, self._key, self._folds, self._width = element, key, folds, width
        self._marks, self._revealed, self._needle = marks, revealed, needle
        self._lines: list[Line] = []

    def lines(self, indent: int) -> list[Line]:
        """An object's fields, without its braces."""
        value, place = self._element.value, self._element.place
        if type(value) is dict and value:
            self._children(value, place, self._key, indent, 0)
        else:
            self._node("", value, place, f"{self._key}/.{self._element.pane}", indent, 0, "")
        return self._lines

    def _add(
        self,
        key: str,
        spans: list[Span],
        indent: int,
        place: Place,
        value: Json,
        is_open: bool | None = None,
    ) -> None:
        findings = self._marks.get(key, ())
        if (severity := worst(findings)) and severity != "note":
            spans = [(text, "*" + severity) for text, _ in spans]
        self._lines.append(
            Line(
                key,
                Cell(
                    spans,
                    indent,
                    badge(findings),
                    False,
                    place,
                    value,
                    findings,
                    None if is_open is None else (key, is_open),
                ),
                is_open,
            )
        )

    def _is_wrapper(self, place: Place) -> bool:
        relative = place.pointer.removeprefix(self._element.place.pointer) + "/"
        return place.inner is None and any(at.startswith(relative) for at in self._element.fields)

    def _children(self, value: Json, place: Place, key: str, indent: int, level: int) -> None:
        """`level` counts nesting within a payload, which is the same in every pane."""
        wrapper, shown = self._is_wrapper(place), self._folds.shown(key, _CHILDREN_A_PAGE)
        value = masked_members(value)
        names = (
            list(islice(value, shown))
            if type(value) is dict
            else list(range(min(shown, len(value))))
        )
        if len(value) > shown:
            prefix = key + "/" if key != self._key else f"{key}/.{self._element.pane}/"
            wanted = {
                each[len(prefix) :].replace("~1", "/").replace("~0", "~")
                for each in self._revealed
                if each.startswith(prefix)
            }
            extra = (
                int(n) if type(value) is list and n.isdecimal() else n
                for n in sorted(wanted, key=lambda n: (len(n), n))
            )
            present = range(shown, len(value)) if type(value) is list else value.keys() - set(names)
            names += [name for name in extra if name in present]
        if wrapper and type(value) is dict:
            names.sort(key=lambda name: self._rank(child(place.pointer, name)))
        for index, name in enumerate(names, 1):
            at = (
                place._replace(pointer=child(place.pointer, name))
                if place.inner is None
                else place._replace(inner=child(place.inner, name))
            )
            meaning = self._element.meaning(self._key, at.pointer, at.inner)
            label = f"{dumps(clip(str(name), 200))}: " if type(value) is dict else ""
            comma = "," if index < len(value) else ""
            if name in _ID_KEYS and type(value[name]) is str and level == 0:
                spans = [
                    (label, "json"),
                    (dumps(clip(value[name], 200)), id_role(value[name])),
                    (comma, "json"),
                ]
                self._add(meaning, spans, indent, at, value[name])
            else:
                self._node(label, value[name], at, meaning, indent, level, comma)
        if len(names) < len(value):
            self._add(
                key + MORE,
                [(f"▸ {len(value) - len(names):,} more", "muted")],
                indent,
                place,
                value,
                False,
            )

    def _rank(self, pointer: str) -> int:
        """Puts the fields that the panes share in one order."""
        relative = pointer.removeprefix(self._element.place.pointer)
        ranks = (
            _FIELD_ORDER[name] for at, name in self._element.fields.items() if within(at, relative)
        )
        return max(ranks, default=0)

    def _node(
        self, label: str, value: Json, place: Place, key: str, indent: int, level: int, comma: str
    ) -> None:
        is_payload = key == f"{self._key}/{PAYLOAD}"
        parsed = self._json_in(value, key) if type(value) is str else value
        if type(parsed) not in (dict, list) or not parsed:
            self._scalar(label, value, place, key, indent, comma)
            return
        wrapper, in_string = self._is_wrapper(place), parsed is not value
        room = self._width - (18 if is_payload else 2 * level + len(label) + 5)
        inline = None if wrapper else _inline(parsed, room)
        default = inline is None and len(self._lines) < _LINES_OPEN_BY_DEFAULT
        if in_string:
            default = self._folds.unfold_strings or (
                default and is_payload and len(value) < _LARGEST_UNFOLDED
            )
        opening, closing = "{}" if type(parsed) is dict else "[]"
        if not (self._folds.is_open(key, default or key + "/" in self._revealed)):
            count = plural(len(parsed), "key" if type(parsed) is dict else "item")
            summary = [
                (f"{label}{opening}", "json"),
                (f" ▸ {count} ", "muted"),
                (closing + comma, "json"),
            ]
            whole = (
                self._summary(label, value, comma)
                if in_string
                else [(f"{label}{inline}{comma}", "json")]
                if inline
                else summary
            )
            self._add(key, whole, indent, place, value, False)
            return
        quote: list[Span] = [('"', "string")] if in_string else []
        remark: list[Span] = [(" in a string", "muted")] if in_string else []
        self._add(
            key, [(label, "json"), *quote, (opening, "json"), *remark], indent, place, value, True
        )
        inside = place._replace(inner=place.inner or "") if in_string else place
        self._children(parsed, inside, key, indent + 1, level + (not wrapper))
        self._add(key + closing, [(closing, "json"), *quote, (comma, "json")], indent, place, value)

    def _json_in(self, text: str, key: str) -> Json:
        asked = (
            self._folds.unfold_strings or self._folds.chosen.get(key) or key + "/" in self._revealed
        )
        worth_parsing = len(text) < (_LARGEST_PARSED if asked else _LARGEST_UNFOLDED)
        return try_loads(text) if worth_parsing and text[:1] in ("{", "[") else None

    def _summary(self, label: str, text: str, comma: str) -> list[Span]:
        if len(text) <= _LONG_STRING:
            return [(label + dumps(mask(text)) + comma, "json")]
        if (encoded := _BASE64.match(text)) and " " not in text[:1000]:
            return [
                (label, "json"),
                (f"▸ {encoded[1] or 'base64'}, {size(len(text) * 3 // 4)}", "muted"),
            ]
        return [
            (label, "json"),
            (f"▸ {size(len(text))} ", "muted"),
            (dumps(clip(text, 2 * _LONG_STRING)), "string"),
        ]

    def _scalar(
        self, label: str, value: Json, place: Place, key: str, indent: int, comma: str
    ) -> None:
        if type(value) is not str:
            self._add(key, [(label + dumps(value) + comma, "json")], indent, place, value)
            return
        room = self._width - 2 * indent
        foldable = len(label) + len(value) + 3 > room or "\n" in value[:_LONG_STRING]
        sought = bool(self._needle) and key in self._revealed
        if not (foldable and self._folds.is_open(key, sought)):
            self._add(
                key,
                self._summary(label, value, comma),
                indent,
                place,
                value,
                False if foldable else None,
            )
            return
        self._add(
            key, [(label, "json"), (f"▾ {size(len(value))}", "muted")], indent, place, value, True
        )
        for name, text in text_lines(
            value, key, self._folds, room - 2, self._needle if sought else ""
        ):
            more = name.endswith(MORE)
            self._add(
                name,
                [(text, "muted" if more else "string")],
                indent + 1,
                place,
                value,
                False if more else None,
            )


def revealing(keys: Sequence[str]) -> set[str]:
    """The meanings to show so that these are on show. A container's has a `/` added too."""
    found = set(keys)
    for key in keys:
        for above in islice(ancestors(key), 1, None):
            found |= {above, above + "/"}
    return found
