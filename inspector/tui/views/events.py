"""A streamed reply, event by event."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from inspector.analysis.turn import Turn
from inspector.dialects.streams import codec_of, read_events
from inspector.model.figures import duration, plural
from inspector.privacy.display import clip
from inspector.privacy.fragments import masked_stream, refit_chunks
from inspector.tui.drawing.rows import Cell, LazyRows, Row, heading, line
from inspector.tui.views.view import Scene, View

_LARGEST_VALUE = 1 << 20


def _rows(turn: Turn, _scene: Scene) -> Sequence[Row]:
    exchange = turn.exchange
    if not codec_of(exchange.response, turn.dialect.codecs):
        said = "This reply was not streamed." if exchange.response else "No event has arrived."
        return [line((said, "muted"))]
    data = masked_stream(exchange.response)
    chunks = refit_chunks(exchange.chunks, exchange.response, data)
    events, ends = list(read_events(data)), list(accumulate(chunks[1::2]))

    def seconds(index: int) -> float:
        chunk = min(bisect_left(ends, events[index][2]), len(ends) - 1)
        return chunks[2 * chunk] / 1e6 if ends else exchange.duration

    def row(index: int) -> Row:
        name, data, _ = events[index]
        gap = seconds(index) - (seconds(index - 1) if index else 0)
        text = clip(data[:3000].decode(errors="replace"), 2000).replace("\n", " ")
        spans = [
            (f"{seconds(index):8.3f} ", "muted"),
            (f"{'+' + duration(gap):>9}  ", "warning" if gap > 2 else "muted"),
            (name and name + " ", "*text"),
            (text, "json"),
        ]
        value = data.decode(errors="replace") if len(data) < _LARGEST_VALUE else text
        return Row([Cell(spans, value=value)])

    ending = "" if turn.reply.complete else "; no closing event"
    title = f" seconds       gap  {plural(len(events), 'event')}"
    first = [heading(title, f"first after {duration(exchange.first_byte)}{ending}")]
    return LazyRows(first, len(events), row)


EVENTS = View("Events", "the stream, with times", of_turn=_rows)
