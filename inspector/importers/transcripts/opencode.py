"""opencode's sessions: messages of parts, in which a call holds its own result.

Source: the database and the `opencode export` of 1.19.5.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from inspector.importers.neutral import Said, text_in, written
from inspector.importers.pasted.errors import Stated, error_body
from inspector.importers.transcripts.thread import Shared, Thread
from inspector.model.body import History
from inspector.model.canonical import Call, Part, Reply, Result, Stop, Text, Usage
from inspector.model.exchange import seconds
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import resolve
from inspector.providers.transcripts import OPENCODE, dialect_for

_STOPS: dict[str, Stop] = {"length": "length", "content-filter": "refusal"}
_SESSION_ID = lazy_pattern(rb'"(id|parentID)"\s*:\s*"(ses_\w+)"')
_INTERRUPTED = "[Tool execution was interrupted]"


def _ids(path: Path) -> dict[bytes, bytes]:
    with path.open("rb") as file:
        return dict(_SESSION_ID.findall(file.read(2_000).partition(b'"messages"')[0]))


def _steps(parts: list[Object]) -> Iterator[list[Object]]:
    """Older versions keep several replies in one message."""
    starts = [n for n, part in enumerate(parts) if part.get("type") == "step-start"][1:]
    for start, end in zip([0, *starts], [*starts, len(parts)], strict=True):
        yield parts[start:end]


def _usage(tokens: Object) -> Usage:
    read, write = (as_count(resolve(tokens, "/cache/" + key)) for key in ("read", "write"))
    reasoning = as_count(tokens.get("reasoning"))
    output = as_count(tokens.get("output")) + reasoning
    return Usage(as_count(tokens.get("input")) + read + write, read, output, write, reasoning)


class Opencode(Thread):
    store = OPENCODE
    sign = re.compile(rb'"info"\s*:\s*\{[^{}]{0,400}"(?:id|sessionID)"\s*:\s*"ses_')

    def __init__(self, shared: Shared, file: str) -> None:
        super().__init__(shared, file)
        self._said: list[tuple[Said, int]] = []
        self._history: History | None = None
        self._written = 0
        """How many of `_said` the history has."""

    @classmethod
    def sub_agent_files(cls, path: Path) -> Iterable[Path]:
        """Their exports, if they lie beside it."""
        own = _ids(path).get(b"id")
        return [
            each
            for each in path.parent.glob("*.json")
            if own and _ids(each).get(b"parentID") == own
        ]

    def records_in(self, value: Json) -> Iterator[tuple[Json, str]]:
        info = as_object(as_object(value).get("info"))
        if "role" not in info:
            self.sub_agent = as_text(info.get("id")) if info.get("parentID") else ""
        listed = as_object(value).get("messages", value)
        for message in listed if type(listed) is list else [listed]:
            yield message, as_text(resolve(message, "/info/id"))

    def take(self, record: Object) -> None:
        info, parts = record["info"], [as_object(part) for part in as_list(record.get("parts"))]
        sent = seconds(resolve(info, "/time/created"), 1000)
        self.note_time(seconds(resolve(info, "/time/completed"), 1000) or sent)
        if info.get("role") == "user":
            texts: list[Part] = [
                Text(as_text(p.get("text"))) for p in parts if p.get("type") == "text"
            ]
            self._said.append((Said("user", texts or [Text("(no text)")]), self.line))
            return
        self.model = as_text(info.get("modelID"))
        if (
            dialect := dialect_for(as_text(info.get("providerID")), self.model)
        ) is not self.dialect:
            self.dialect, self._history, self._written = dialect, None, 0
        for step in _steps(parts):
            self._take_step(step, info, sent)
        error = as_object(resolve(info, "/error/data"))
        if error and resolve(info, "/error/name") != "MessageAbortedError":
            body = error_body(try_loads(as_text(error.get("responseBody")))) or error_body(error)
            self.refuse(
                self._whole(),
                sent,
                Stated(as_count(error.get("statusCode")), body or {"error": error}),
            )
        elif info.get("summary") is True:  # It takes the place of all before it.
            self._said, self._history, self._written = self._said[-2:], None, 0

    def _take_step(self, parts: list[Object], info: Object, sent: float) -> None:
        said: list[Part] = []
        results: list[Part] = []
        for part in parts:
            if part.get("type") == "text" and part.get("text"):
                said.append(Text(as_text(part["text"])))
            elif part.get("type") == "tool":
                state, name = as_object(part.get("state")), as_text(part.get("tool"))
                said.append(Call(as_text(part.get("callID")), name, as_object(state.get("input"))))
                text = text_in(state.get("output", state.get("error", _INTERRUPTED)))
                failed = state.get("status") != "completed"
                results.append(
                    Result(as_text(part.get("callID")), name, (Text(self.kept(text)),), failed)
                )
        ending = next((part for part in parts if part.get("type") == "step-finish"), None)
        if not (said or ending):
            return
        reason = as_text(ending.get("reason") if ending else info.get("finish"))
        stop = _STOPS.get(reason, "calls" if results else "end")
        usage = _usage(as_object((ending or info).get("tokens")))
        reply = Reply(
            id=as_text(info.get("id")), model=self.model, parts=tuple(said), stop=stop, usage=usage
        )
        self.answer(self.begin(self._whole(), sent), self.dialect.write_reply(reply))
        rounds = Said("assistant", said), Said("tool", results)
        self._said += ((each, self.line) for each in rounds if each.parts)

    def _whole(self) -> History | None:
        for said, line in self._said[self._written :]:
            for item in written(self.dialect, [said]):
                self._history = self.rebuilder.extended(self._history, item, [line])
        self._written = len(self._said)
        return self._history

    def add_unanswered(self) -> None:
        is_unsent = self._written < len(self._said)
        if is_unsent and (self._latest is None or self._said[-1][0].role == "tool"):
            self.begin(self._whole(), self.time)
