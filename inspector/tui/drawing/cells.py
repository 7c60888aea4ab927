"""Spans into terminal cells. All text reaches the screen through here, made visible."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from pygments.lexers.data import JsonLexer
from pygments.token import Token
from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment

from inspector.privacy.display import visible
from inspector.tui.drawing.rows import Cell, Span
from inspector.tui.drawing.themes import Palette

_LONGEST_SPAN = 4_000
_LEXER = JsonLexer()
_TOKEN_ROLES = {
    Token.Name.Tag: "key",
    Token.Literal.String.Double: "string",
    Token.Literal.Number.Integer: "number",
    Token.Literal.Number.Float: "number",
    Token.Keyword.Constant: "constant",
    Token.Punctuation: "punctuation",
}


@lru_cache(maxsize=4096)
def _resolved(text: str, role: str) -> tuple[Span, ...]:
    text = visible(text)
    if role != "json":
        return ((text, role),)
    tokens = _LEXER.get_tokens_unprocessed(text)  # type: ignore[no-untyped-call]
    return tuple((piece, _TOKEN_ROLES.get(token, "string")) for _, token, piece in tokens)


def resolve(spans: Sequence[Span], needle: str = "") -> list[Span]:
    """Visible, highlighted spans, with the hits of a search picked out."""
    plain = [piece for text, role in spans for piece in _resolved(text[:_LONGEST_SPAN], role)]
    if not needle:
        return plain
    whole = "".join(text for text, _ in plain)
    marked, done = [], 0
    for hit in re.finditer(re.escape(needle), whole, re.IGNORECASE):
        marked += [*_between(plain, done, hit.start()), (hit[0], "hit")]
        done = hit.end()
    return [*marked, *_between(plain, done, len(whole))]


def _between(spans: Sequence[Span], start: int, end: int) -> Iterator[Span]:
    for text, role in spans:
        if start < len(text) and end > 0:
            yield text[max(0, start) : end], role
        start, end = start - len(text), end - len(text)


def width_of(spans: Sequence[Span]) -> int:
    return sum(cell_len(text) for text, _ in spans)


def fit(spans: Sequence[Span], width: int) -> list[Span]:
    """Resolved spans, padded or cut to exactly this many cells."""
    if (spare := width - width_of(spans)) >= 0:
        return [*spans, (" " * spare, "text")]
    fitted, room = list[Span](), width - 1
    for text, role in spans:
        if cell_len(text) >= room:
            return [*fitted, (set_cell_size(text, room), role), ("…", "muted")] if room >= 0 else []
        fitted.append((text, role))
        room -= cell_len(text)
    return fitted


def break_line(text: str, width: int) -> list[str]:
    """Pieces of at most this many cells, broken at spaces where there are any."""
    pieces, start = [], 0
    while start < len(text):
        piece = text[start : start + max(1, width)]
        if not piece.isascii():
            piece = chop_cells(text[start : start + 4 * max(1, width)], max(2, width))[0] or piece
        if start + len(piece) < len(text) and (space := piece.rfind(" ")) > len(piece) // 2:
            piece = piece[: space + 1]
        pieces.append(piece)
        start += len(piece)
    return pieces or [""]


def wrap(spans: Sequence[Span], width: int) -> list[list[Span]]:
    lengths = map(len, break_line("".join(text for text, _ in spans), width))
    return [list(_between(spans, *ends)) for ends in pairwise(accumulate(lengths, initial=0))]


def cell_lines(
    cell: Cell | None, width: int, *, wraps: bool = False, needle: str = ""
) -> list[list[Span]]:
    """A cell as one or more lines of exactly this width."""
    if cell is None:
        return [fit((), width)]
    right = resolve(cell.right)
    right = right if width_of(right) < width else []
    indent = min(2 * cell.indent, max(0, width - width_of(right) - 8), width // 2)
    room = width - indent - width_of(right)
    spans = resolve(cell.spans, needle)
    lines = wrap(spans, room) if (wraps or cell.wraps) and width_of(spans) > room else [spans]
    margin = (" " * indent, "text")
    return [
        [margin, *fit(each, room), *(right if n == 0 else fit((), width_of(right)))]
        for n, each in enumerate(lines)
    ]


def segments(spans: Sequence[Span], palette: Palette, ground: str = "background") -> list[Segment]:
    return [Segment(text, palette.style(role, ground)) for text, role in spans if text]
