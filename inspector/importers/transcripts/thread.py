"""What the readers of the agents' transcripts share: one file's records, as turns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar
from zlib import crc32

from msgspec import Struct, field

from inspector.importers.base import Import, timestamp
from inspector.importers.pasted.errors import Stated
from inspector.importers.rebuilding import ONLY_MEANING, Rebuilder, envelope_for, path_for
from inspector.model.body import Body, History
from inspector.model.canonical import Request
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, Object, encode
from inspector.model.provenance import Lack, Rebuilt
from inspector.providers.transcripts import TranscriptStore

SHORTENED_LENGTH = 500
_JSON_HEADERS = (("content-type", "application/json"),)


class Shared(Struct):
    """Among the files of one transcript."""

    sink: Import
    shortens: bool
    """The transcript is too large to be held with its results whole."""
    reply_ids: set[str] = field(default_factory=set)
    """A fork repeats its parent's replies, which count once."""
    sub_agents: dict[str, int] = field(default_factory=dict)


class Thread(ABC):
    """Takes one file's records in order. `made` collects the turns, for the caller to take."""

    store: ClassVar[TranscriptStore]
    sign: ClassVar[re.Pattern[bytes]]
    """Finds what only this agent writes, in the start of a file."""

    def __init__(self, shared: Shared, file: str) -> None:
        self.shared, self.rebuilder = shared, Rebuilder(shared.sink, file)
        self.made: list[Exchange] = []
        self.dialect, self.model = self.store.dialect, ""
        self.line, self.time = 0, 0.0
        """Of the record at hand."""
        self.sub_agent = ""
        """Its name for the sub-agent that the record at hand belongs to."""
        self._latest: Exchange | None = None
        self._has_ended = False
        self._envelopes: dict[str, tuple[str, Body]] = {}
        self._rebuilt: dict[str, Rebuilt] = {}

    @abstractmethod
    def take(self, record: Object) -> None: ...

    @abstractmethod
    def add_unanswered(self) -> None:
        """Make a turn of results that end the file, with which the agent would go on."""

    @classmethod
    def sub_agent_files(cls, path: Path) -> Iterable[Path]:
        return ()

    def records_in(self, value: Json) -> Iterator[tuple[Json, str]]:
        """Those of a line or a whole document, each with an id by which to find its line."""
        yield from ((each, "") for each in (value if type(value) is list else [value]))

    def note_time(self, value: Json) -> None:
        self.time = max(self.time, timestamp(value))

    def kept(self, value: Json) -> Json:
        """A result as it is held. Two that differ still do when they are shortened."""
        if not self.shared.shortens:
            return value
        if type(value) is str and len(value) > SHORTENED_LENGTH:
            digest = crc32(value.encode(errors="replace"))
            return f"{value[:SHORTENED_LENGTH]}… [{len(value):,} characters, {digest:08x}]"
        if type(value) is dict:
            return {key: self.kept(item) for key, item in value.items()}
        return [self.kept(item) for item in value] if type(value) is list else value

    def is_repeated(self, reply_id: str) -> bool:
        was_seen = reply_id in self.shared.reply_ids
        self.shared.reply_ids.add(reply_id)
        return was_seen and reply_id != ""

    def begin(self, history: History | None, sent: float, envelope: Body | None = None) -> Exchange:
        """A new turn, which ends the one before it."""
        key = f"{self.dialect.name} {self.model}"
        if key not in self._envelopes:
            fields = envelope_for(self.dialect, Request(model=self.model))
            body = self.rebuilder.envelope(self.dialect, fields)
            self._envelopes[key] = path_for(self.dialect, self.model), body
        url, usual = self._envelopes[key]
        exchange = self.rebuilder.exchange(
            url, envelope or usual, history, self._label(), self.line
        )
        exchange.started, exchange.finished = sent or self.time, False
        self.settle(is_quiet=False, is_over=True)
        self._latest = exchange
        self.made.append(exchange)
        return exchange

    def _label(self) -> Rebuilt:
        if self.sub_agent not in self._rebuilt:
            numbers = self.shared.sub_agents
            agent = numbers.setdefault(self.sub_agent, len(numbers) + 1) if self.sub_agent else 0
            lacks: tuple[Lack, ...] = ("long results",) if self.shared.shortens else ()
            source = f"{self.store.agent}'s transcript"
            self._rebuilt[self.sub_agent] = Rebuilt(source, ONLY_MEANING + lacks, agent)
        return self._rebuilt[self.sub_agent]

    def answer(
        self, exchange: Exchange, reply: Object, status: int = 200, *, has_ended: bool = True
    ) -> None:
        """Again and again, as a reply grows."""
        exchange.status, exchange.received = status, encode(reply)
        exchange.response_headers = _JSON_HEADERS
        exchange.duration = max(0.0, self.time - exchange.started)
        self._has_ended = has_ended

    def refuse(
        self, history: History | None, sent: float, error: Stated, envelope: Body | None = None
    ) -> None:
        self.answer(self.begin(history, sent, envelope), error.body, error.status)

    def settle(self, *, is_quiet: bool, is_over: bool) -> None:
        """End the latest reply, unless more of it may come."""
        if self._latest and (is_over or (is_quiet and self._has_ended)):
            self._latest.finished = True
