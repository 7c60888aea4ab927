"""The shapes of well-known secrets, for finding them in free text."""

import re
from collections.abc import Iterator

# Each pattern opens with a literal, which keeps the search fast.
_SHAPES = {
    "api-key": (
        r"sk-(?=[\w-]*[\dA-Z])[\w-]{20,}",
        r"sk_(?:live|test)_\w{16,}",
        r"rk_(?:live|test)_\w{16,}",
        r"AIza[\w-]{20,}",
        r"AQ\.[\w-]{40,}",
        r"gsk_[A-Za-z\d]{20,}",
        r"xai-[A-Za-z\d]{20,}",
        r"hf_[A-Za-z\d]{30,}",
        r"pplx-[A-Za-z\d]{20,}",
        r"tvly-[\w-]{20,}",
        r"AKIA[A-Z\d]{16}\b",
        r"ASIA[A-Z\d]{16}\b",
    ),
    "token": (
        r"gh[pousr]_[A-Za-z\d]{20,}",
        r"github_pat_\w{20,}",
        r"glpat-[\w-]{20,}",
        r"npm_[A-Za-z\d]{30,}",
        r"pypi-AgE[\w-]{30,}",
        r"xox[abeprs]-[\w-]{10,}",
        r"ya29\.[\w.-]{20,}",
        r"GOCSPX-[\w-]{20,}",
        r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
    ),
}
_PREFIXED = [(kind, re.compile(shape, re.ASCII)) for kind in _SHAPES for shape in _SHAPES[kind]]
_QUOTE = r"""(?:\\*["'])?"""
_VALUE = r"""[^\s"'`\\,;<>()\[\]{}]"""
# A digit, to tell a secret from a word, and a letter, to tell it from a JSON number.
_MIXED = rf"(?={_VALUE}{{0,64}}?\d)(?={_VALUE}{{0,64}}?[A-Za-z])"
_LABELS = {
    8: ("PASSWORD", "Password", "passw(?:or)?d"),
    16: (
        *("_KEY", "_TOKEN", "SECRET", "api[_-]?[kK]ey", "access_key", "secret(?:_key|Key)?"),
        *("Secret(?:AccessKey)?", "AccountKey", "SessionToken", "access_?[tT]oken"),
        *("auth_token", "authorization_token", "refresh_?[tT]oken"),
    ),
}
"""By the least length of the value that follows."""
_LABELLED = [
    (kind, re.compile(shape, re.ASCII))
    for kind, shape in (
        ("token", r"Bearer +((?=[\w.~+/-]{0,64}\d)[\w.~+/-]{16,}=*)"),
        ("password", r"Basic +((?=[A-Za-z+/]{0,64}[\d=])[A-Za-z\d+/]{16,}=*)"),
        ("password", r"""://[^\s/:@"\\]{0,64}:([^\s/@"\\\[]{3,128})@"""),
        (
            "private-key",
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
            r"""(?!\[redacted)((?:(?!-----END)[^"\\]|\\+[^"\\]){16,20000})""",
        ),
        *(
            ("secret", rf"{label}{_QUOTE} ?[:=] ?{_QUOTE}({_MIXED}{_VALUE}{{{least},}})")
            for least, labels in _LABELS.items()
            for label in labels
        ),
    )
]
_ANY = re.compile("|".join(shape.pattern for _, shape in (*_PREFIXED, *_LABELLED)), re.ASCII)
_SHORT_TEXT = 200
_TOKEN_CHARACTER = re.compile(r"[A-Za-z\d_+-]")
_ESCAPE_BEFORE = re.compile(r"(?:\\[nrtbf]|\\u[\da-fA-F]{4}|%[\dA-F]{2})$")
_ENCODED_RUN = re.compile(r"[\w+/-]{40}$", re.ASCII)
PLACEHOLDER = re.compile(r"\[redacted:([a-z-]+)\]")


def placeholder(kind: str) -> str:
    return f"[redacted:{kind}]"


def find_secrets(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and placeholder of each secret. The text may be JSON, escapes and all."""
    if len(text) < _SHORT_TEXT and not _ANY.search(text):
        return
    for kind, shape in _PREFIXED:
        position = 0
        while match := shape.search(text, position):
            if _starts_a_word(text, match.start()):
                yield match.start(), match.end(), placeholder(kind)
            position = match.end()
    for kind, shape in _LABELLED:
        for match in shape.finditer(text):
            yield match.start(1), match.end(1), placeholder(kind)


def _starts_a_word(text: str, start: int) -> bool:
    """Ids, signatures and base64 hold `sk-` by chance, but never at the start of a word."""
    before = text[max(0, start - 40) : start]
    if not before or _ESCAPE_BEFORE.search(before):
        return True
    return not (_TOKEN_CHARACTER.match(before[-1]) or _ENCODED_RUN.match(before))


def replace_spans(text: str, spans: list[tuple[int, int, str]]) -> str:
    """Put each span's replacement in its place. Overlapping spans share the first one's."""
    kept: list[str] = []
    position = 0
    for start, end, replacement in sorted(spans):
        if start >= position:
            kept += text[position:start], replacement
        position = max(position, end)
    return "".join(kept) + text[position:]


def mask(text: str) -> str:
    spans = list(find_secrets(text)) if len(text) >= 10 else []
    return replace_spans(text, spans) if spans else text
