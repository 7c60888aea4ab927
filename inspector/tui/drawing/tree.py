"""A JSON value as lines. Anything long is shown a page at a time, so size never costs time."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from inspector.model.figures import plural, size
from inspector.model.finding import Finding, Mark
from inspector.model.jsontext import Json, dumps, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import child, keys, parent, within
from inspector.privacy.display import clip, masked_members, printable
from inspector.privacy.secrets import mask
from inspector.tui.drawing.cells import break_line
from inspector.tui.drawing.rows import MORE, Cell, Look, Place, Row, Span, badge, id_role, worst

_CHILDREN_A_PAGE = 60
_CHARACTERS_A_PAGE = 8_000
_MOST_KEYWORDS = 2
_LONG_STRING = 160
_LINES_OPEN_BY_DEFAULT = 150
_LARGEST_UNFOLDED = 2_000
_LARGEST_PARSED = 1_000_000
_BASE64 = lazy_pattern(r"(?:data:([\w/+.-]+);base64,)?[A-Za-z\d+/_-]{150}")
_ID_KEYS = {"id", "call_id", "tool_call_id", "tool_use_id"}
PAYLOAD = "payload"
_MASKING_MARGIN = 200
_FIELD_ORDER = {"id": 1, "name": 2, "description": 3, PAYLOAD: 4}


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

    def findings_by_meaning(self, key: str, marks: Iterable[Mark]) -> dict[str, list[Finding]]:
        findings = defaultdict(list)
        for mark in marks:
            findings[self.meaning(key, mark.pointer, mark.finding.inner)].append(mark.finding)
        return findings


def ancestors(key: str) -> Iterator[str]:
    while key:
        yield key
        key = parent(key)


def _inline(value: Json, room: int) -> str | None:
    """The value on one line, if it fits."""
    budget, waiting = room, [value]
    while waiting and budget >= 0:
        node = waiting.pop()
        if type(node) in (dict, list):
            budget -= 2 * len(node)
            if budget >= 0:
                waiting += node.values() if type(node) is dict else node
        else:
            budget -= len(node) if type(node) is str else 1
    text = json.dumps(value, ensure_ascii=False) if budget >= 0 else None
    return text if text and len(text) <= room else None


def text_rows(text: str, key: str, look: Look, role: str, cell: Cell) -> Iterator[Row]:
    """A page of a long text, from near the first hit if there is one, in copies of `cell`."""

    def row(name: str, piece: str) -> Row:
        return Row([replace(cell, spans=[(piece, role)])], name)

    hit = text.lower().find(look.needle.lower()) if look.needle else 0
    start = hit - 200 if hit > _CHARACTERS_A_PAGE // 2 else 0
    end = start + look.folds.shown(key, _CHARACTERS_A_PAGE)
    if start:
        yield row(f"{key}@", f"… {size(start)} before")
    # Masking needs whole secrets, which the page's edges could cut.
    margin = min(start, _MASKING_MARGIN)
    page = mask(text[start - margin : end + _MASKING_MARGIN])[margin:][: end - start]
    lines = (printable(each.removesuffix("\r")) for each in page.expandtabs(4).split("\n"))
    pieces = (piece for each in lines for piece in break_line(each, max(8, look.width)))
    yield from (row(f"{key}@{n}", piece) for n, piece in enumerate(pieces))
    if end < len(text):
        more = [(f"▸ {size(len(text) - end)} more", "muted")]
        yield Row([replace(cell, spans=more, fold=(key + MORE, False))], key + MORE, False)


class _Node(NamedTuple):
    value: Json
    place: Place
    key: str
    indent: int
    level: int = 0
    """Its nesting within a payload, which is the same in every pane."""
    label: str = ""
    comma: str = ""


@dataclass
class Tree:
    """Makes the rows of one element, once. An object at the top is shown without its braces."""

    element: Element
    key: str
    look: Look
    marks: Mapping[str, Sequence[Finding]]
    """By meaning."""
    revealed: Set[str]
    """The meanings that must be on show."""

    def rows(self) -> list[Row]:
        self._rows: list[Row] = []
        root = _Node(self.element.value, self.element.place, self.key, indent=1)
        if type(root.value) is dict and root.value:
            self._children(root)
        else:
            self._node(root._replace(key=f"{self.key}/.{self.element.pane}"))
        return self._rows

    def _add(
        self, node: _Node, *spans: Span, is_open: bool | None = None, suffix: str = ""
    ) -> None:
        key = node.key + suffix
        cell = Cell(spans, node.indent, place=node.place, value=node.value)
        cell.fold = None if is_open is None else (key, is_open)
        if findings := self.marks.get(key):
            cell.findings, cell.right = findings, badge(findings)
            if (finding := worst(findings)) and finding.severity != "note":
                cell.spans = [(text, "*" + finding.severity) for text, _ in spans]
        self._rows.append(Row([cell], key, is_open))
        broken = [finding for finding in cell.findings if finding.keyword]
        for index, finding in enumerate(broken[:_MOST_KEYWORDS]):
            spans = ("└ schema ", "muted"), (finding.keyword, "json")
            beside = Cell(spans, node.indent, wraps=True, value=finding.keyword, findings=[finding])
            self._rows.append(Row([beside], f"{key}└{index}"))

    def _is_wrapper(self, place: Place) -> bool:
        """Whether this node holds a field that the panes share, and so is a dialect's own."""
        relative = place.pointer.removeprefix(self.element.place.pointer) + "/"
        return place.inner is None and any(at.startswith(relative) for at in self.element.fields)

    def _listed(self, value: Json, key: str) -> list[Any]:
        """The keys or indexes of the pages on show, then any later ones that are revealed."""
        shown = self.look.folds.shown(key, _CHILDREN_A_PAGE)
        listed = list(islice(value if type(value) is dict else range(len(value)), shown))
        if len(value) > shown:
            prefix = key + "/" if key != self.key else f"{key}/.{self.element.pane}/"
            below = (each[len(prefix) - 1 :] for each in self.revealed if each.startswith(prefix))
            for text in sorted({keys(each)[0] for each in below}, key=lambda n: (len(n), n)):
                if type(value) is dict and text in value and text not in listed:
                    listed.append(text)
                elif type(value) is list and text.isdecimal() and shown <= int(text) < len(value):
                    listed.append(int(text))
        return listed

    def _children(self, holder: _Node) -> None:
        value, place = masked_members(holder.value), holder.place
        names = self._listed(value, holder.key)
        if type(value) is dict and self._is_wrapper(place):
            names.sort(key=lambda name: self._rank(child(place.pointer, name)))
        for index, name in enumerate(names, 1):
            if place.inner is None:
                at = place._replace(pointer=child(place.pointer, name))
            else:
                at = place._replace(inner=child(place.inner, name))
            meaning = self.element.meaning(self.key, at.pointer, at.inner)
            label = f"{dumps(clip(str(name), 200))}: " if type(value) is dict else ""
            comma = "," if index < len(value) else ""
            node = _Node(value[name], at, meaning, holder.indent, holder.level, label, comma)
            if name in _ID_KEYS and type(node.value) is str and node.level == 0:
                identifier = dumps(clip(node.value, 200)), id_role(node.value)
                self._add(node, (label, "json"), identifier, (comma, "json"))
            else:
                self._node(node)
        if len(names) < len(value):
            more = f"▸ {len(value) - len(names):,} more", "muted"
            self._add(holder._replace(value=value), more, is_open=False, suffix=MORE)

    def _rank(self, pointer: str) -> int:
        """Puts the fields that the panes share in one order."""
        relative = pointer.removeprefix(self.element.place.pointer)
        held = (name for at, name in self.element.fields.items() if within(at, relative))
        return max((_FIELD_ORDER[name] for name in held), default=0)

    def _node(self, node: _Node) -> None:
        value, place, key, indent, level, label, comma = node
        parsed = self._json_in(value, key) if type(value) is str else value
        if type(parsed) not in (dict, list) or not parsed:
            self._scalar(node)
            return
        is_payload, folds = key == f"{self.key}/{PAYLOAD}", self.look.folds
        wrapper, in_string = self._is_wrapper(place), parsed is not value
        room = self.look.width - (18 if is_payload else 2 * level + len(label) + 5)
        inline = None if wrapper else _inline(parsed, room)
        default = inline is None and len(self._rows) < _LINES_OPEN_BY_DEFAULT
        if in_string:
            is_small_payload = is_payload and len(value) < _LARGEST_UNFOLDED
            default = folds.unfold_strings or (default and is_small_payload)
        opening, closing = "{}" if type(parsed) is dict else "[]"
        if folds.is_open(key, default or key + "/" in self.revealed):
            quote, remark = ('"', " in a string") if in_string else ("", "")
            spans = (label, "json"), (quote, "string"), (opening, "json"), (remark, "muted")
            self._add(node, *spans, is_open=True)
            inside = place._replace(inner=place.inner or "") if in_string else place
            self._children(_Node(parsed, inside, key, indent + 1, level if wrapper else level + 1))
            self._add(node, (closing, "json"), (quote, "string"), (comma, "json"), suffix=closing)
        elif in_string:
            self._add(node, *_summary(node), is_open=False)
        elif inline:
            self._add(node, (label + inline + comma, "json"), is_open=False)
        else:
            count = f" ▸ {plural(len(parsed), 'key' if type(parsed) is dict else 'item')} ", "muted"
            self._add(
                node, (label + opening, "json"), count, (closing + comma, "json"), is_open=False
            )

    def _json_in(self, text: str, key: str) -> Json:
        folds = self.look.folds
        asked = folds.unfold_strings or folds.is_open(key) or key + "/" in self.revealed
        worth_parsing = len(text) < (_LARGEST_PARSED if asked else _LARGEST_UNFOLDED)
        return try_loads(text) if worth_parsing and text[:1] in ("{", "[") else None

    def _scalar(self, node: _Node) -> None:
        value, label, look = node.value, node.label, self.look
        room = look.width - 2 * node.indent
        needle = look.needle if node.key in self.revealed else ""
        if type(value) is not str:
            self._add(node, (label + dumps(value) + node.comma, "json"))
        elif len(label) + len(value) + 3 <= room and "\n" not in value[:_LONG_STRING]:
            self._add(node, *_summary(node))
        elif look.folds.is_open(node.key, bool(needle)):
            self._add(node, (label, "json"), (f"▾ {size(len(value))}", "muted"), is_open=True)
            cell = Cell(indent=node.indent + 1, place=node.place, value=value)
            narrower = look._replace(width=room - 2, needle=needle)
            self._rows += text_rows(value, node.key, narrower, "string", cell)
        else:
            self._add(node, *_summary(node), is_open=False)


def _summary(node: _Node) -> list[Span]:
    """A string on one line."""
    text, label = node.value, (node.label, "json")
    if len(text) <= _LONG_STRING:
        return [(node.label + dumps(mask(text)) + node.comma, "json")]
    if (encoded := _BASE64.match(text)) and " " not in text[:1000]:
        return [label, (f"▸ {encoded[1] or 'base64'}, {size(len(text) * 3 // 4)}", "muted")]
    opening = dumps(clip(text, 2 * _LONG_STRING))
    return [label, (f"▸ {size(len(text))} ", "muted"), (opening, "string")]


def revealing(meanings: Sequence[str]) -> set[str]:
    """The meanings to show so that these are on show. A container's has a `/` added too."""
    found = set(meanings)
    for meaning in meanings:
        for above in ancestors(parent(meaning)):
            found |= {above, above + "/"}
    return found
