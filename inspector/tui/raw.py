"""An exchange as it travelled: headers, bodies and stream events."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate

from inspector.analysis.turn import Turn
from inspector.dialects.events import is_stream, read_events
from inspector.model.exchange import Exchange, Headers
from inspector.model.finding import Mark
from inspector.model.jsontext import Json, try_loads
from inspector.model.text import clip, duration, plural, size
from inspector.storage.fragments import masked_stream, refit_chunks
from inspector.tui.alignment import Look
from inspector.tui.rows import BLANK, MORE, Cell, LazyRows, Place, Row, badge, heading, line, prose
from inspector.tui.tree import Element, Tree, revealing, text_lines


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


def raw_view(exchange: Exchange, turn: Turn | None, look: Look) -> list[Row]:
    number, marks = (turn.number, turn.marks) if turn else (0, [])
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


def events_view(turn: Turn) -> Sequence[Row]:
    exchange = turn.exchange
    if not is_stream(exchange.response):
        return [
            line(
                (
                    "This reply was not streamed."
                    if exchange.response
                    else "No event has arrived.",
                    "muted",
                )
            )
        ]
    data = masked_stream(exchange.response)
    chunks = refit_chunks(exchange.chunks, exchange.response, data)
    events, ends = list(read_events(data)), list(accumulate(chunks[1::2]))

    def seconds(index: int) -> float:
        chunk = min(bisect_left(ends, events[index][2]), len(ends) - 1)
        return chunks[2 * chunk] / 1e6 if ends else exchange.duration

    def row(index: int) -> Row:
        name, data, _ = events[index]
        gap = seconds(index) - (seconds(index - 1) if index else 0)
        text = " ".join(clip(data[:3000].decode(errors="replace"), 2000).split("\n"))
        spans = [
            (f"{seconds(index):8.3f} ", "muted"),
            (f"{'+' + duration(gap):>9}  ", "warning" if gap > 2 else "muted"),
            (name and name + " ", "*text"),
            (text, "json"),
        ]
        return Row(
            [Cell(spans, value=data.decode(errors="replace") if len(data) < 1 << 20 else text)]
        )

    totals = f"first after {duration(exchange.first_byte)}" + (
        "" if turn.reply.complete else "; no closing event"
    )
    return LazyRows(
        [heading(f" seconds       gap  {plural(len(events), 'event')}", (totals, "muted"))],
        len(events),
        row,
    )
