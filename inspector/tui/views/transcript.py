"""A turn's conversation as text to read."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.turn import Turn, TurnNodes
from inspector.model.canonical import Call, Media, Other, Part, Reasoning, Result, Text
from inspector.model.figures import size
from inspector.model.finding import Mark, Side
from inspector.model.jsontext import Json, dumps
from inspector.model.pointer import resolve, within
from inspector.privacy.display import clip, masked_members, quote
from inspector.tui.drawing.rows import Cell, Look, Place, Row, Span, badge, id_role, more_row, prose
from inspector.tui.drawing.tree import text_rows
from inspector.tui.views.view import Scene, View

_MESSAGES_A_PAGE = 16
_PARTS_A_PAGE = 12
_LINES_OF_A_FOLDED_TEXT = 6
_SPEAKERS = {"system": "note", "user": "accent", "assistant": "ok", "tool": "warning"}


class _Message(NamedTuple):
    role: str
    parts: Sequence[Part]
    remark: str = ""
    side: Side = "request"
    pointer: str = ""


def _folded_text(text: str, key: str, role: str, place: Place, look: Look) -> Iterator[Row]:
    width, opened = look.width - 4, look.folds.is_open(key)
    shown = text if opened else clip(text, (_LINES_OF_A_FOLDED_TEXT + 1) * width)
    cell = Cell(indent=2, place=place, value=text)
    rows = list(text_rows(shown, key, Look(look.folds, width), role, cell))
    yield from rows if opened else rows[:_LINES_OF_A_FOLDED_TEXT]
    if len(rows) > _LINES_OF_A_FOLDED_TEXT:
        label = "▴ less" if opened else f"▸ all {size(len(text))}"
        yield Row([Cell([(label, "muted")], 2, place=place, value=text)], key, opened)


def _part_rows(part: Part, place: Place, marks: Sequence[Mark], look: Look) -> Iterator[Row]:
    key = f"{place.side}{place.pointer}"
    inside = (mark.finding for mark in marks if within(mark.pointer, place.pointer))
    findings = [finding for finding in inside if finding.side == place.side]

    def summary(*spans: Span, value: Json = None) -> Row:
        cell = Cell(spans, 1, badge(findings), place=place, value=value, findings=findings)
        return Row([cell], key + "=", jump=place)

    if isinstance(part, Call):
        arguments, identifier = part.arguments_or_text, part.id or ""
        spans = [("→ ", "muted"), (part.name + " ", "*text"), (identifier, id_role(identifier))]
        yield summary(*spans, (" " + quote(arguments, 400), "json"), value=arguments)
    elif isinstance(part, Result):
        identifier = part.id or part.name
        failed = " is an error" if part.is_error else "", "warning"
        label = (identifier, id_role(identifier)) if identifier else ("server tool", "muted")
        yield summary(("← ", "muted"), label, failed, value=part.text)
        for index, inner in enumerate(part.content[:_PARTS_A_PAGE]):
            if isinstance(inner, Text):
                yield from _folded_text(inner.text, f"{key}#{index}", "muted", place, look)
            else:
                yield from _part_rows(inner, place, (), look)
    elif isinstance(part, Text | Reasoning):
        is_text = isinstance(part, Text)
        if findings or not is_text:
            yield summary(("text" if is_text else "reasoning", "muted"), value=part.text)
        if part.text:
            yield from _folded_text(part.text, key, "text" if is_text else "muted", place, look)
    elif isinstance(part, Media):
        source = part.url or part.file_id or size(len(part.data) * 3 // 4)
        yield summary((f"{part.mime} {source}", "muted"))
    elif isinstance(part, Other):
        yield summary((part.kind, "muted"))


def _with_content(result: Result, place: Place, nodes: TurnNodes) -> Result:
    """A server tool's result has no canonical content, so its JSON stands in."""
    block = nodes.resolve(place.side, place.pointer)
    value = masked_members(resolve(block, result.layout.payload, block), whole=True)
    text = value if type(value) is str else dumps(value)
    return result if value is None else replace(result, content=(Text(text),))


def _rows(turn: Turn, scene: Scene) -> list[Row]:
    look, marks = scene.look, scene.session.marks(turn)
    shown = look.folds.shown("history", _MESSAGES_A_PAGE)
    messages = [_Message("system", turn.request.system)] if turn.request.system else []
    history_begins = len(messages)
    for step in list(islice(turn.step.backwards(), shown))[::-1]:
        role: str = "tool" if step.links and not step.is_prompt else step.message.role
        origin = f"from turn {step.origin.number}" if step.origin else ""
        remark = "held by the provider" if step.depth <= turn.step.stored else origin
        messages.append(_Message(role, step.message.parts, remark, "request", step.pointer))
    messages.append(_Message("assistant", turn.reply.parts, "this turn's reply", "response"))
    rows: list[Row] = []
    speaker, nodes = None, TurnNodes(turn)
    for index, (role, parts, remark, side, pointer) in enumerate(messages):
        key = side + pointer
        if index == history_begins and turn.step.depth > shown:
            rows.append(more_row("history", f"{turn.step.depth - shown:,} earlier"))
        if (role, remark) != speaker:
            speaker = role, remark
            cell = Cell([(role, "*" + _SPEAKERS[role])], right=[(remark, "muted")])
            rows.append(Row([cell], key + ":", heading=True))
        count = look.folds.shown(key, _PARTS_A_PAGE)
        for part in parts[:count]:
            place = Place(turn.number, side, pointer + part.pointer)
            if isinstance(part, Result) and part.server and not part.content:
                part = _with_content(part, place, nodes)
            rows += _part_rows(part, place, marks, look)
        if len(parts) > count:
            rows.append(more_row(key, f"{len(parts) - count:,} more", 1))
    if turn.reply.error:
        rows += prose(f"✗ {clip(turn.reply.error.message, 2000)}", "error", 1)
    return rows


TRANSCRIPT = View("Transcript", "the conversation", of_turn=_rows, opens_at_end=True)
