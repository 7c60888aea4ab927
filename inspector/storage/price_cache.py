"""Remembers what the price table has said, since loading it takes longer than most commands."""

from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import msgspec

from inspector.model.errors import InspectorError
from inspector.providers import price_table
from inspector.providers.price_table import Question, Terms
from inspector.storage.folders import cache_folder, write_atomically

_MOST_ANSWERS = 5_000


class _Answers(msgspec.Struct):
    edition: str
    by_digest: dict[str, Terms]
    """A question holds recorded text, which is not to be stored here."""


def _path() -> Path:
    return cache_folder() / "prices.json"


@cache
def _answers() -> _Answers:
    """Void once the table, or the code that reads it, has been installed anew."""
    table = find_spec("genai_prices")
    files = table and table.origin, price_table.__file__
    edition = " ".join(str(Path(each).stat().st_mtime_ns) for each in files if each)
    with suppress(OSError, msgspec.MsgspecError):
        saved = msgspec.json.decode(_path().read_bytes(), type=_Answers)
        if saved.edition == edition and len(saved.by_digest) < _MOST_ANSWERS:
            return saved
    return _Answers(edition, {})


def remembered(question: Question) -> Terms:
    answers, digest = _answers(), sha256(ascii(question).encode()).hexdigest()[:24]
    if digest not in answers.by_digest:
        answers.by_digest[digest] = price_table.look_up(question)
        with suppress(InspectorError):
            write_atomically(_path(), [msgspec.json.encode(answers).decode()])
    return answers.by_digest[digest]
