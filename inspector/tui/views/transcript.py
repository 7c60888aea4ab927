"""A turn's conversation as text to read."""

from collections.abc import Iterator, Sequence
from itertools import islice

from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Media, Other, Part, Reasoning, Result, Text
from inspector.model.figures import size
from inspector.model.finding import Mark, Side
from inspector.model.jsontext import Json
from inspector.model.pointer import within
from inspector.privacy.display import clip, quote
from inspector.tui.drawing.rows import (
    MORE,
    Cell,
    Look,
    Place,
    Row,
    Span,
    badge,
    id_role,
    more_row,
    prose,
)
from inspector.tui.drawing.tree import text_lines
from inspector.tui.views.view import Scene, View

_MESSAGES_A_PAGE = 16
_PARTS_A_PAGE = 12
_LINES_OF_A_FOLDED_TEXT = 6
_SPEAKERS = {"system": "note", "user": "accent", "assistant": "ok", "tool": "warning"}


def _text_rows(text: str, key: str, role: str, place: Place, look: Look) -> Iterator[Row]:
    width, opened = look.width - 4, look.folds.is_open(key, False)
    shown = text if opened else clip(text, (_LINES_OF_A_FOLDED_TEXT + 1) * width)
    lines = list(text_lines(shown, key, look.folds, width))
    for name, piece in lines if opened else lines[:_LINES_OF_A_FOLDED_TEXT]:
        more = name.endswith(MORE)
        yield Row(
            [Cell([(piece, "muted" if more else role)], 2, place=place, value=text)],
            name,
            False if more else None,
        )
    if len(lines) > _LINES_OF_A_FOLDED_TEXT:
        label = "▴ less" if opened else f"▸ all {size(len(text))}"
        yield Row([Cell([(label, "muted")], 2, place=place, value=text)], key, opened)


def _part_rows(part: Part, place: Place, marks: Sequence[Mark], look: Look) -> Iterator[Row]:
    key = f"{place.side}{place.pointer}"
    findings = [
        m.finding
        for m in marks
        if m.finding.side == place.side and within(m.pointer, place.pointer)
    ]

    def summary(*spans: Span, value: Json = None) -> Row:
        return Row(
            [Cell(spans, 1, badge(findings), place=place, value=value, findings=findings)],
            key + "=",
            jump=place,
        )

    if isinstance(part, Call):
        arguments = part.arguments_or_text
        identifier = part.id or ""
        yield summary(
            ("→ ", "muted"),
            (part.name + " ", "*text"),
            (identifier, id_role(identifier)),
            (" " + quote(arguments, 400), "json"),
            value=arguments,
        )
    elif isinstance(part, Result):
        identifier = part.id or part.name
        yield summary(
            ("← ", "muted"),
            (identifier, id_role(identifier)),
            (" is an error" * part.is_error, "warning"),
            value=part.text,
        )
        for index, inner in enumerate(part.content[:_PARTS_A_PAGE]):
            if isinstance(inner, Text):
                yield from _text_rows(inner.text, f"{key}#{index}", "muted", place, look)
            else:
                yield from _part_rows(inner, place, (), look)
    elif isinstance(part, Text | Reasoning):
        if findings or isinstance(part, Reasoning):
            yield summary(
                ("reasoning" if isinstance(part, Reasoning) else "text", "muted"), value=part.text
            )
        if part.text:
            role = "text" if isinstance(part, Text) else "muted"
            yield from _text_rows(part.text, key, role, place, look)
    elif isinstance(part, Media):
        yield summary(
            (f"{part.mime} {part.url or part.file_id or size(len(part.data) * 3 // 4)}", "muted")
        )
    elif isinstance(part, Other):
        yield summary((part.kind, "muted"))


def _rows(turn: Turn, scene: Scene) -> list[Row]:
    look, marks = scene.look, scene.session.marks(turn)
    shown = look.folds.shown("history", _MESSAGES_A_PAGE)
    steps: list[Step] = list(islice(turn.step.backwards(), shown))[::-1]
    messages: list[tuple[str, str, Side, str, Sequence[Part]]] = (
        [("system", "", "request", "", turn.request.system)] if turn.request.system else []
    )
    for step in steps:
        role: str = "tool" if step.links and not step.is_prompt else step.message.role
        origin = f"from turn {step.origin.number}" if step.origin else ""
        held = "held by the provider" if step.depth <= turn.step.stored else origin
        messages.append((role, held, "request", step.pointer, step.message.parts))
    messages.append(("assistant", "this turn's reply", "response", "", turn.reply.parts))
    rows: list[Row] = []
    speaker = None
    for index, (role, remark, side, prefix, parts) in enumerate(messages):
        if index == bool(turn.request.system) and turn.step.depth > shown:
            rows.append(more_row("history", f"{turn.step.depth - shown:,} earlier"))
        if (role, remark) != speaker:
            rows.append(
                Row(
                    [Cell([(role, "*" + _SPEAKERS[role])], right=[(remark, "muted")])],
                    f"{side}{prefix}:",
                    heading=True,
                )
            )
        speaker, count = (role, remark), look.folds.shown(f"{side}{prefix}", _PARTS_A_PAGE)
        for part in parts[:count]:
            rows += _part_rows(part, Place(turn.number, side, prefix + part.pointer), marks, look)
        if len(parts) > count:
            rows.append(more_row(f"{side}{prefix}", f"{len(parts) - count:,} more", 1))
    if turn.reply.error:
        rows += prose(f"✗ {clip(turn.reply.error.message, 2000)}", "error", 1)
    return rows


TRANSCRIPT = View("Transcript", "the conversation", of_turn=_rows, opens_at_end=True)
