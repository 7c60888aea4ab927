"""Finds known credentials where a body repeats them: whole, re-encoded, or split across events."""

import re
from base64 import b64encode
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import quote

from inspector.model.jsontext import encode
from inspector.model.patterns import lazy_pattern

_CONTROLS = bytes((*range(0x08), *range(0x0E, 0x1B)))
_SAMPLE_BYTES = 1024
_FRAME_HEADER = b":message-type\x07"
"""Of AWS frames that are too damaged to be read as events. They may hold base64."""
_MEDIA = lazy_pattern(r"(audio|image|video)/|application/(pdf|octet-stream|binary)")
_LABEL = lazy_pattern(rb'"[\w-]{1,40}"\s?:\s?"$')
_OPENING_BYTES = 6
_INTERLEAVED_PIECES = 8
"""How many pieces of other texts, such as parallel calls, may come between two of one secret."""


def is_media(content_type: str) -> bool:
    return _MEDIA.match(content_type) is not None


def searchable(data: bytes) -> bytes | None:
    """The body itself if it is text, and else None."""
    sample = data[:_SAMPLE_BYTES]
    if _FRAME_HEADER in sample:
        return None
    # Text may have a stray control character or be cut inside a letter. Compressed bytes have many.
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    odd = controls + sample.decode(errors="replace").count("\ufffd")
    return None if odd > max(3, len(sample) // 5) else data


@lru_cache(maxsize=256)
def _spellings(secret: str) -> tuple[tuple[bytes, ...], tuple[bytes, ...]]:
    """As JSON and URLs write it, and as it reads inside base64, at each of three offsets."""
    plain = secret.encode(errors="replace")
    written = {plain, encode(secret)[1:-1], plain.replace(b"/", b"\\/"), quote(plain, "").encode()}
    shifted = (plain[skip : skip + (len(plain) - skip) // 3 * 3] for skip in range(3))
    return tuple(written), tuple(b64encode(each) for each in shifted if len(each) >= 12)


@lru_cache(maxsize=256)
def _any_escaping(secret: str) -> tuple[bytes, re.Pattern[bytes]]:
    """The longest stretch that no writer escapes, and the whole with any of its signs escaped.

    Writers differ in which they escape: .NET's JSON takes `+`, and Gson `=`.
    """
    pattern = "".join(
        letter
        if letter.isalnum()
        else rf"(?:\\*{re.escape(letter)}|(?i:(?:\\+u00|%|%25){ord(letter):02x}"
        rf"|&#(?:x{ord(letter):x}|0*{ord(letter)});))"
        for letter in secret
    )
    stretch = max(re.split(r"[\W_]", secret), key=len)
    return stretch.encode(errors="replace"), re.compile(pattern.encode(errors="replace"))


@lru_cache(maxsize=256)
def _opening(secret: bytes) -> re.Pattern[bytes]:
    """Matches where a JSON string may end with the first bytes of the secret."""
    pattern = b""
    for index in reversed(range(1, _OPENING_BYTES)):
        pattern = rb'(?:"(?!\s?:)|%s%s)' % (re.escape(secret[index : index + 1]), pattern)
    return re.compile(re.escape(secret[:1]) + pattern)


def _label_before(data: bytes, position: int) -> bytes | None:
    """The key of the JSON string that this position is in, up to the string's opening quote."""
    while (position := data.rfind(b'"', 0, position)) > 0 and data[position - 1] == ord("\\"):
        pass
    found = _LABEL.search(data, max(0, position - 46), position + 1)
    return found[0] if found else None


def _chains(data: bytes, secret: bytes) -> Iterator[list[tuple[int, int]] | None]:
    """The pieces of each split repetition, or None for one that later events could complete."""
    for opening in _opening(secret).finditer(data):
        start = opening.start()
        end = data.find(b'"', start, start + len(secret))
        is_cut = end >= 0 and secret.startswith(data[start:end])
        if not (is_cut and (label := _label_before(data, start))):
            continue
        spans, rest, others = [(start, end)], secret[end - start :], 0
        while rest and others <= _INTERLEAVED_PIECES:
            if (found := data.find(label, end)) < 0:
                yield None
                break
            end = start = found + len(label)
            piece = data[start : start + len(rest)].partition(b'"')[0]
            if piece and rest.startswith(piece):
                spans.append((start, start + len(piece)))
                rest, others = rest[len(piece) :], 0
            elif piece:
                others += 1
        if not rest:
            yield spans


class Echoes:
    """Known secrets, in each of the spellings in which a body may repeat them."""

    def __init__(self, replacement: bytes) -> None:
        self.secrets: list[str] = []
        self._replacement = replacement
        self._written: list[bytes] = []
        self._encoded: list[bytes] = []

    def add(self, secret: str) -> None:
        if secret not in self.secrets:
            written, encoded = _spellings(secret)
            self.secrets.append(secret)
            self._written = sorted({*self._written, *written}, key=len, reverse=True)
            self._encoded += encoded

    def found_in(self, text: str) -> bool:
        data = text.encode(errors="replace")
        return any(spelling in data for spelling in self._written)

    def removed(self, data: bytes) -> bytes:
        for spelling in self._written:
            data = data.replace(spelling, self._replacement)
        for stretch, escaped in map(_any_escaping, self.secrets):
            if stretch in data:
                data = escaped.sub(self._replacement, data)
        return data

    def removed_from_reply(self, data: bytes) -> bytes:
        """A reply may be a stream in any framing, and a server may repeat a key in base64."""
        data = self.removed(data)
        for spelling in self._encoded:
            data = data.replace(spelling, self._replacement)
        for spelling in self._written:
            edits = []
            for first, *later in filter(None, _chains(data, spelling)):
                edits += [(*first, True), *((*span, False) for span in later)]
            pieces, position = [], 0
            for start, end, is_first in sorted(edits):
                if start >= position:
                    pieces += [data[position:start], self._replacement if is_first else b""]
                    position = end
            data = b"".join((*pieces, data[position:])) if pieces else data
        return data

    def may_continue(self, data: bytes) -> bool:
        """Whether later events could complete a secret that these begin."""
        return any(chain is None for each in self._written for chain in _chains(data, each))
