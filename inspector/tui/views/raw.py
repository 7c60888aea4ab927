"""An exchange as it travelled: its headers and bodies."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from inspector.analysis.turn import Turn
from inspector.model.exchange import Exchange, Headers
from inspector.model.figures import size
from inspector.model.finding import Mark
from inspector.model.jsontext import Json, try_loads
from inspector.privacy.fragments import masked_stream
from inspector.tui.drawing.rows import BLANK, MORE, Cell, Look, Place, Row, badge, heading, prose
from inspector.tui.drawing.tree import Element, Tree, revealing, text_lines
from inspector.tui.views.view import Scene, View


def _header_rows(headers: Headers) -> Iterator[Row]:
    for name, value in headers[:200]:
        yield Row([Cell([(f"{name}: ", "key"), (value, "text")], 1, value=value)])


def _body_rows(
    key: str,
    body: Json,
    exact: Callable[[], bytes],
    place: Place,
    marks: Sequence[Mark],
    look: Look,
) -> Iterator[Row]:
    element, by_meaning = Element(body, place), defaultdict(list)
    for mark in (m for m in marks if m.finding.side == place.side):
        by_meaning[element.meaning(key, mark.pointer, mark.finding.inner)].append(mark.finding)
    sought = look.sought if look.sought and look.sought[:2] == place[:2] else None
    wanted = [element.meaning(key, sought.pointer, sought.inner)] if sought else []
    for meaning in revealing(wanted):
        look.folds.chosen.pop(meaning, None)
    as_bytes = look.folds.is_open(key, False) or type(body) not in (dict, list)
    label = "▾ body, as its exact text" if as_bytes else "▸ body; open it for its exact text"
    own = by_meaning.get(key, [])
    yield Row(
        [Cell([(label, "muted")], right=badge(own), place=place, value=body, findings=own)],
        key,
        as_bytes,
    )
    if as_bytes:
        for name, text in text_lines(
            exact().decode(errors="replace"), key, look.folds, look.width - 2
        ):
            yield Row([Cell([(text, "text")], 1)], name, False if name.endswith(MORE) else None)
    else:
        revealed = revealing([*list(by_meaning)[-20:], *wanted])
        tree = Tree(element, key, look.folds, look.width, by_meaning, revealed, look.needle)
        yield from (Row([each.cell], each.key, each.open) for each in tree.lines(1))


def raw_rows(exchange: Exchange, turn: Turn | None, scene: Scene) -> list[Row]:
    look = scene.look
    number, marks = (turn.number, scene.session.marks(turn)) if turn else (0, [])
    request = turn.request_body() if turn else try_loads(bytes(exchange.request))
    reply = turn.reply_body() if turn else try_loads(exchange.response)
    rows = [
        heading(f"{exchange.method} {exchange.url}", (size(exchange.request.size), "muted")),
        *_header_rows(exchange.request_headers),
    ]
    rows += _body_rows(
        "request", request, lambda: bytes(exchange.request), Place(number, "request"), marks, look
    )
    streamed = ", reassembled from its stream" if turn and turn.reply.streamed else ""
    rows += [
        BLANK,
        heading(
            f"HTTP {exchange.status}{streamed}" if exchange.status else "NO REPLY",
            (size(len(exchange.response)), "muted"),
        ),
    ]
    rows += prose(f"✗ {exchange.failure.detail}", "error", 1) if exchange.failure else ()
    rows += _header_rows(exchange.response_headers)
    rows += _body_rows(
        "response",
        reply,
        lambda: masked_stream(exchange.response),
        Place(number, "response"),
        marks,
        look,
    )
    for index, edit in enumerate(exchange.edits):
        rows += [BLANK, heading(f"THE {edit.side.upper()} BEFORE IT WAS EDITED")]
        rows += _body_rows(
            f"edit{index}",
            try_loads(edit.original),
            partial(masked_stream, edit.original),
            Place(0),
            (),
            look,
        )
    return rows


RAW = View(
    "Raw", "headers and bodies", of_turn=lambda turn, scene: raw_rows(turn.exchange, turn, scene)
)
