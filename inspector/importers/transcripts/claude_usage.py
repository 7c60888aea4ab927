"""The usage and the calls in Claude Code's transcripts, without rebuilding their requests.

It is many times as fast as the whole reader, which takes over for any file that is at all unusual.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Annotated

from msgspec import Meta, MsgspecError, Raw, Struct, json

from inspector.analysis.records import CallRecord, TurnRecord, transcript_key
from inspector.analysis.window import MEDIA_CHARACTERS
from inspector.importers.transcripts.claude_code import NO_MODEL, ClaudeCode, error_in
from inspector.model.canonical import Usage
from inspector.model.exchange import seconds
from inspector.model.jsontext import Json
from inspector.providers.prices import PriceList
from inspector.providers.transcripts import read_claude_usage

_READ_BYTES = 8 << 20
_EPOCH = datetime.fromtimestamp(0, UTC)
_DIALECT = ClaudeCode.store.dialect


class _Inner(Struct, gc=False):
    type: str = ""
    text: str = ""


class _Block(Struct, gc=False):
    type: str = ""
    id: str = ""
    name: str = ""
    tool_use_id: str = ""
    is_error: bool | None = None
    content: list[_Inner] | str | dict[str, Raw] | None = None
    text: str = ""


class _Message(Struct, gc=False):
    id: str = ""
    model: str = ""
    usage: Raw = Raw(b"null")
    content: list[_Block] | str = ""


class _Record(Struct, gc=False, rename="camel"):
    type: str = ""
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None
    request_id: str = ""
    is_api_error_message: bool = False
    error_details: Json = None
    api_error_status: Json = None
    message: _Message | str | None = None


_decode_lines = json.Decoder(_Record).decode_lines


def _batches(path: Path) -> Iterator[list[_Record]]:
    with path.open("rb", buffering=0) as file:
        rest = b""
        while data := file.read(_READ_BYTES):
            data = rest + data if rest else data
            end = data.rfind(b"\n") + 1
            yield _decode_lines(memoryview(data)[:end])
            rest = data[end:]
        yield _decode_lines(rest)


def _size(content: list[_Inner] | str | dict[str, Raw] | None) -> int:
    if type(content) is not list:
        return len(content) if type(content) is str else 0
    return sum(
        MEDIA_CHARACTERS if b.type in ("image", "document") else len(b.text) for b in content
    )


class _Tally:
    """One reply is spread over several records, each of which repeats its usage so far."""

    def __init__(self) -> None:
        self.turns: list[TurnRecord] = []
        self.usages: dict[tuple[str, str], tuple[TurnRecord, Raw]] = {}
        self._answered: list[TurnRecord] = []
        """Those whose results the next request carries."""
        self._calls: dict[str, tuple[CallRecord, TurnRecord]] = {}

    def read(self, path: Path) -> None:
        now, last, self._answered = 0.0, None, []
        for record in chain.from_iterable(_batches(path)):
            if type(message := record.message) is not _Message:
                continue
            before, blocks = now, message.content
            if record.timestamp and (moment := (record.timestamp - _EPOCH).total_seconds()) > now:
                now = moment
            if isinstance(blocks, str):
                blocks = [_Block(text=blocks)]
            if record.type == "user":
                self._take_results(blocks)
            elif record.type != "assistant":
                now = before
            elif message.model == NO_MODEL or record.is_api_error_message:
                self._take_notice(record, blocks, before or now, now)
            else:
                self._take_reply(record, message, blocks, before or now, now)
            last = record.type
        if now != seconds(now):
            raise ValueError("a time is out of range")
        calls = self.turns[-1].calls if self.turns else []
        if last == "user" and calls and all(call.result_size is not None for call in calls):
            self._begin("", now, 0)  # The whole reader gives results that end a file a number.

    def _begin(self, model: str, started: float, status: int) -> TurnRecord:
        turn = TurnRecord(0, _DIALECT.name, model, started, 0.0, status, False, Usage(), 0.0, [])
        self.turns.append(turn)
        while self._answered:
            caller = self._answered.pop()
            caller.tool_seconds = max(0.0, started - caller.started - caller.seconds)
        return turn

    def _take_results(self, blocks: list[_Block]) -> None:
        for block in blocks:
            if made := self._calls.get(block.tool_use_id):
                call, turn = made
                call.outcome = "marked" if block.is_error else ""
                call.result_size = _size(block.content)
                self._answered.append(turn)

    def _take_notice(self, record: _Record, blocks: list[_Block], sent: float, now: float) -> None:
        marks = record.is_api_error_message, record.error_details, record.api_error_status
        if error := error_in(blocks[0].text if blocks else "", *marks):
            turn = self._begin(self.turns[-1].model if self.turns else "", sent, error.status)
            turn.failed, turn.seconds = True, now - sent

    def _take_reply(
        self, record: _Record, message: _Message, blocks: list[_Block], sent: float, now: float
    ) -> None:
        if not message.id:
            raise ValueError("only the tree tells which records are one reply")
        key = message.id, record.request_id
        turn = (
            known[0] if (known := self.usages.get(key)) else self._begin(message.model, sent, 200)
        )
        self.usages[key] = turn, message.usage
        turn.seconds = max(0.0, now - turn.started)
        for block in blocks:
            if not block.type.endswith("tool_use"):
                continue
            if block.id not in self._calls or self._calls[block.id][1] is not turn:
                turn.calls.append(call := CallRecord(block.name))
                self._calls[block.id] = call, turn


def quick_records(paths: list[Path], prices: PriceList) -> list[TurnRecord] | None:
    """Of a main file and its sub-agents' files. None if they need the whole reader."""
    tally = _Tally()
    with suppress(OSError, MsgspecError, ValueError, RecursionError):
        for path in paths:
            tally.read(path)
        for (reply_id, request_id), (turn, fields) in tally.usages.items():
            turn.usage = usage = read_claude_usage(json.decode(fields))
            turn.cost = prices.cost("", turn.model, usage, turn.started) if usage else None
            turn.key = transcript_key(reply_id, request_id, usage)
        tally.turns.sort(key=lambda turn: turn.started)
        for number, turn in enumerate(tally.turns, 1):
            turn.turn = number
        return [turn for turn in tally.turns if turn.model or turn.failed]
    return None
