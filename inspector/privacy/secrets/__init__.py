"""Finds secrets in free text: by a vendor's prefix, by a name beside them, or by their place.

The same search serves exports and the screen. The text may be JSON, escapes and all, and a
placeholder never breaks it.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import chain

from inspector.model.patterns import lazy_pattern
from inspector.privacy.secrets.labelled import labelled_secrets
from inspector.privacy.secrets.placed import holds_key_file, placed_secrets
from inspector.privacy.secrets.vendors import vendor_keys

Spans = list[tuple[int, int, str]]
"""Each has a start, an end and a replacement. Two may overlap."""

PLACEHOLDER = lazy_pattern(r"\[redacted:([a-z-]+)\]")
_SHORTEST_TEXT = 8
_SHORTEST_MEDIA = 32_000
_MEDIA = lazy_pattern(rf'[",]([A-Za-z0-9+/_-]{{{_SHORTEST_MEDIA},}}+)')
"""Base64 that is longer than any one key, and most of the bytes of a session with images."""
_COLOUR_CODE = lazy_pattern(r"\[[\d;]{0,30}[mK]")
_COLOUR = lazy_pattern(r"(?:\x1b|\\(?<!\\\\)\\*+(?:u001[bB]|x1[bB]|033|e))" + _COLOUR_CODE.pattern)
_RARE_ESCAPE = lazy_pattern(
    r'\\(?<!\\\\)(?:\\++["nrt]|\\*+u(?:002[267]|003[cdeCDE]|2[\da-fA-F]{3}))'
)
_COMMON_ESCAPES = (
    *(('\\"', '""'), ("\\n", "\n\n"), ("\\r", "\n\n")),
    *(("\\t", "  "), ("\\/", "//"), ("\r", "\n")),
)
_SHORT_TEXT = 300
_ESCAPED = {"n": "\n", "r": "\n", "t": " ", '"': '"'}


def placeholder(kind: str) -> str:
    return f"[redacted:{kind}]"


def _unescaped(found: re.Match[str]) -> str:
    name, width = found[0].lstrip("\\"), len(found[0])
    letter = _ESCAPED.get(name) or chr(int(name[1:], 16))
    if not letter.isascii():
        return " " * width
    if letter == "<":
        return letter.rjust(width)
    return letter.ljust(width) if letter in ">=" else letter * width


def _plain(text: str) -> str:
    """The text as it reads, in ASCII and at the same offsets: an escape becomes a run."""
    if "[" in text:
        text = PLACEHOLDER.sub(lambda found: "$" * len(found[0]), text)
        if _COLOUR_CODE.search(text):
            text = _COLOUR.sub(lambda found: " " * len(found[0]), text)
    if "\\" in text or "\r" in text:
        text = _RARE_ESCAPE.sub(_unescaped, text)
        for escape, run in _COMMON_ESCAPES:
            text = text.replace(escape, run)
    return text if text.isascii() else text.encode("ascii", "replace").decode()


def outside_media(find: Callable[[str], Spans], text: str) -> Spans:
    """Search the stretches of text between any media."""
    if len(text) < _SHORTEST_MEDIA:
        return find(text)
    media = (run.span(1) for run in _MEDIA.finditer(text) if not holds_key_file(run[1]))
    edges = [0, *chain.from_iterable(media), len(text)]
    return [
        (start + first, start + last, replacement)
        for start, end in zip(edges[::2], edges[1::2], strict=True)
        for first, last, replacement in find(text[start:end])
    ]


def find_secrets(text: str) -> Spans:
    return outside_media(_find_in_stretch, text) if len(text) >= _SHORTEST_TEXT else []


def _find_in_stretch(text: str) -> Spans:
    plain = _plain(text)
    lower = plain.lower()
    found = chain(vendor_keys(plain), placed_secrets(plain, lower), labelled_secrets(plain, lower))
    return [(start, end, placeholder(kind)) for start, end, kind in found]


def replace_spans(text: str, spans: Spans) -> str:
    """Put each span's replacement in its place. Overlapping spans share the first one's."""
    kept: list[str] = []
    position = 0
    for start, end, replacement in sorted(spans, key=lambda span: span[0]):
        if start >= position:
            kept += text[position:start], replacement
        position = max(position, end)
    return "".join(kept) + text[position:]


_find_in_short = lru_cache(maxsize=4096)(find_secrets)
"""Names, pointers and advice are shown again and again."""


def mask(text: str) -> str:
    spans = _find_in_short(text) if len(text) <= _SHORT_TEXT else find_secrets(text)
    return replace_spans(text, spans) if spans else text


def mask_known_keys(text: str) -> str:
    """Only what is certain to be a key, for text that must otherwise stay exact."""
    return replace_spans(text, [(a, b, placeholder(kind)) for a, b, kind in vendor_keys(text)])
