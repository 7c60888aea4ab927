"""Text that a stream delivers in fragments, edited as a whole."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate

from inspector.dialects import field_roles
from inspector.dialects.streams import codec_of, read_events
from inspector.model.jsontext import Json, Object, encode, try_loads
from inspector.privacy.secrets import find_secrets

Spans = list[tuple[int, int, str]]

_PLACE_KEYS = ("index", "output_index", "content_index", "summary_index", "jsonPath", "thought")


@cache
def _fragment_pattern(keys: tuple[str, ...]) -> re.Pattern[bytes]:
    return re.compile(rb'"(?:%s)": ?"([^"\\]*(?:\\.[^"\\]*)*)"' % "|".join(keys).encode())


def joined_fragments(data: bytes) -> bytes:
    """Roughly what a stream spells, at a fraction of the cost of parsing it."""
    return b"".join(_fragment_pattern(field_roles().fragments).findall(data))


class Stream:
    """The events of a stream, parsed so that they can be edited and written back."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        raw = list(read_events(data))
        self.names, self.texts = [name for name, _, _ in raw], [text for _, text, _ in raw]
        self._ends = [end for _, _, end in raw]
        self.events = [try_loads(text) for text in self.texts]

    @staticmethod
    def gather(key: str, holders: list[Object]) -> None:
        """Put the whole of a run's text in its last piece."""
        whole = "".join(holder[key] for holder in holders)
        for holder in holders:
            holder[key] = whole if holder is holders[-1] else ""

    def runs(self) -> list[tuple[str, list[Object]]]:
        """Each text that is spread over events: its key, and the objects that hold its pieces."""
        found: dict[tuple[str, ...], list[Object]] = defaultdict(list)
        calls = 0
        for event in self.events:
            for place, holder in _holders(event, ()):
                # A server that reuses indexes starts a call by naming it.
                calls += place[-1] == "arguments" and bool(holder.get("name")) and place in found
                found[(str(calls), *place) if place[-1] == "arguments" else place].append(holder)
                if place[-1] == "arguments":
                    found.setdefault(place, [])
        return [(place[-1], holders) for place, holders in found.items() if holders]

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
            # Closing events repeat whole items, which are no fragments.
            elif key not in ("item", "part", "interaction") and not (
                key == "response" and "type" in node
            ):
                yield from _holders(value, (*place, key))


def redact_fragments(data: bytes, find: Callable[[str], Spans]) -> bytes:
    """Put a placeholder over secrets, even ones that no single event holds whole."""
    stream, changed = Stream(data), False
    for key, holders in stream.runs():
        texts = [holder[key] for holder in holders]
        spans = sorted(find("".join(texts))) if len(texts) > 1 else []
        letters = list("".join(texts)) if spans else []
        for start, end, replacement in spans:
            opening = replacement if len(letters[start]) == 1 else letters[start]
            letters[start:end] = [opening] + [""] * (end - start - 1)
        if spans:
            changed = True
            for holder, text, end in zip(holders, texts, accumulate(map(len, texts)), strict=True):
                holder[key] = "".join(letters[end - len(text) : end])
        # A piece alone, such as `password = hash_pa`, can look like a secret that the whole is not.
        if len(holders) > 1 and find('","'.join(holder[key] for holder in holders)):
            Stream.gather(key, holders)
            changed = True
    return stream.rewritten() if changed else data


def masked_stream(data: bytes) -> bytes:
    """For the screen, which masks line by line and would miss a secret that events share."""
    spelt = joined_fragments(data).decode(errors="replace") if codec_of(data) else ""
    return (
        redact_fragments(data, lambda text: [*find_secrets(text)])
        if any(find_secrets(spelt))
        else data
    )


def refit_chunks(chunks: "array[int]", old: bytes, new: bytes) -> "array[int]":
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
