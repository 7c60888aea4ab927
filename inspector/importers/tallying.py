"""Any number of files as records of their turns, on every core."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct, msgpack

from inspector.analysis.records import TurnRecord
from inspector.importers.folders import InputFile
from inspector.importers.loading import load_session, shared_profile
from inspector.importers.transcripts.claude_code import ClaudeCode
from inspector.importers.transcripts.claude_usage import quick_records
from inspector.importers.workers import in_workers, is_worth_workers
from inspector.model.errors import MEGABYTE, InspectorError, NoTrafficError

CHECKED_UP_TO_BYTES = 20 * MEGABYTE
"""Of Claude Code's transcripts in all. Running the rules takes many times as long as adding up."""


class Tally(Struct, array_like=True):
    """What one file holds."""

    file: str
    turns: list[TurnRecord]
    problems: list[str]
    has_no_traffic: bool = False


def _tally(file: InputFile, limits: str | None, check: bool) -> Tally:
    profile = shared_profile(limits)
    if not check and file.agent == ClaudeCode.store.agent:
        paths = [Path(each) for each in (file.name, *file.sub_agents)]
        if turns := quick_records(paths, profile.prices):
            return Tally(file.name, turns, [])
    try:
        session = load_session([file.name], profile)
    except InspectorError as problem:
        return Tally(file.name, [], [str(problem)], isinstance(problem, NoTrafficError))
    return Tally(file.name, _joined(list(session.records())), session.problems)


def _joined(turns: list[TurnRecord]) -> list[TurnRecord]:
    """A transcript may have a prompt between the records of one reply."""
    first: dict[object, TurnRecord] = {}
    for turn in turns:
        if (known := first.setdefault(turn.key or turn.turn, turn)) is not turn:
            known.usage, known.cost = turn.usage, turn.cost
            known.calls += turn.calls
            known.findings = [*(known.findings or ()), *(turn.findings or ())]
    return list(first.values())


def _batch(limits: str | None, check: bool, files: list[InputFile]) -> bytes | list[Tally]:
    """As MessagePack, which crosses between processes far faster than a pickle."""
    tallied = [_tally(file, limits, check) for file in files]
    try:
        return msgpack.encode(tallied)
    except UnicodeEncodeError:  # A name has a lone surrogate.
        return tallied


def tallies(files: Sequence[InputFile], limits: str | None, *, check_all: bool) -> Iterator[Tally]:
    """In the order of the files."""
    claudes = sum(file.size for file in files if file.agent == ClaudeCode.store.agent)
    check = check_all or claudes <= CHECKED_UP_TO_BYTES
    if not is_worth_workers(files):
        return (_tally(file, limits, check) for file in files)
    batches = in_workers(partial(_batch, limits, check), files)
    decode = msgpack.Decoder(list[Tally]).decode
    return (*(decode(batch) if isinstance(batch, bytes) else batch) for batch in batches)
