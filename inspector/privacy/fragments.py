"""Text that a stream delivers in fragments, edited as a whole."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import accumulate

from inspector.dialects import field_roles
from inspector.dialects.streams import codec_of, read_events
from inspector.dialects.streams.aws_frames import edited_as_text
from inspector.model.jsontext import Json, Object, encode, try_loads
from inspector.privacy.secrets import Spans, find_secrets

_PLACE_KEYS = (
    "index",
    "output_index",
    "content_index",
    "summary_index",
    "jsonPath",
    "thought",
    "contentBlockIndex",
)
_WHOLE_ITEMS = ("item", "part", "interaction")
"""Closing events repeat these, or the whole response. They are no fragments."""


class Stream:
    """The events of a stream, parsed so that they can be edited and written back."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        raw = list(read_events(data))
        self.names = [name for name, _, _ in raw]
        self.texts = [text for _, text, _ in raw]
        self._ends = [end for _, _, end in raw]
        self.events = [try_loads(text) for text in self.texts]

    @staticmethod
    def gather(key: str, holders: list[Object]) -> None:
        """Put the whole of a run's text in the last piece that had any, and so before its end."""
        whole = "".join(holder[key] for holder in holders)
        last = next((holder for holder in reversed(holders) if holder[key]), None)
        for holder in holders:
            holder[key] = whole if holder is last else ""

    def runs(self) -> list[tuple[str, list[Object]]]:
        """Each text that is spread over events: its key, and the objects that hold its pieces."""
        runs: list[tuple[str, list[Object]]] = []
        latest: dict[tuple[str, ...], list[Object]] = {}
        for place, holder in _holders(self.events, ()):
            key = place[-1]
            if place not in latest or (key == "arguments" and _starts_call(holder, latest[place])):
                latest[place] = []
                runs.append((key, latest[place]))
            latest[place].append(holder)
        return runs

    def rewritten(self) -> bytes:
        """The stream with its edits."""
        pieces, start = [], 0
        for event, text, end in zip(self.events, self.texts, self._ends, strict=True):
            piece, start = self._data[start:end], end
            if event != try_loads(text):
                whole = piece.replace(text, encode(event), 1)
                piece = whole if text in piece else b"data: %s\n\n" % encode(event)
            pieces.append(piece)
        return b"".join((*pieces, self._data[start:]))


def _starts_call(piece: Object, run: list[Object]) -> bool:
    """Some servers reuse an index for a new call, and some repeat the name in every piece."""
    if not (name := piece.get("name")):
        return False
    return name != run[0].get("name") or run[-1]["arguments"].rstrip()[-1:] in ("", "}")


def _holders(node: Json, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Object]]:
    if type(node) is list:
        for item in node:
            yield from _holders(item, place)
    elif type(node) is dict:
        place += tuple(str(node[key]) for key in _PLACE_KEYS if node.get(key))
        for key, value in node.items():
            if type(value) is str:
                if key in field_roles().fragments:
                    yield (*place, str(node.get("type") or ""), key), node
            elif not (key in _WHOLE_ITEMS or (key == "response" and "type" in node)):
                yield from _holders(value, (*place, key))


def redact_fragments(data: bytes, find: Callable[[str], Spans]) -> bytes:
    """Put a placeholder over secrets, even ones that no single event holds whole."""
    stream, changed = Stream(data), False
    for key, holders in stream.runs():
        if len(holders) < 2:
            continue
        texts = [holder[key] for holder in holders]
        if spans := find("".join(texts)):
            changed, letters = True, list("".join(texts))
            for start, end, replacement in sorted(spans):
                # Overlapping spans share the first one's replacement.
                opening = replacement if len(letters[start]) == 1 else letters[start]
                letters[start:end] = [opening] + [""] * (end - start - 1)
            for holder, text, end in zip(holders, texts, accumulate(map(len, texts)), strict=True):
                holder[key] = "".join(letters[end - len(text) : end])
        # A piece alone, such as `password = hash_pa`, can look like a secret that the whole is not.
        if find('","'.join(holder[key] for holder in holders)):
            Stream.gather(key, holders)
            changed = True
    return stream.rewritten() if changed else data


@lru_cache(2)
def masked_stream(data: bytes) -> bytes:
    """For the screen, which masks line by line and would miss a secret that events share."""
    return (
        edited_as_text(data, partial(redact_fragments, find=find_secrets))
        if codec_of(data)
        else data
    )


def refit_chunks(chunks: array[int], old: bytes, new: bytes) -> array[int]:
    """The chunk times of a body for an edited copy, matched up by line."""
    if len(old) == len(new) or not chunks:
        return chunks
    old_ends, new_ends = (list(accumulate(map(len, body.splitlines(True)))) for body in (old, new))
    fitted, start = array("q"), 0
    for time, end in zip(chunks[::2], accumulate(chunks[1::2]), strict=True):
        line = bisect_left(old_ends, end)
        stop = new_ends[line] if line < len(new_ends) and end < len(old) else len(new)
        if stop > start:
            fitted.extend((time, stop - start))
            start = stop
    return fitted
