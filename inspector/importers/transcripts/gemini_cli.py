"""Gemini CLI's chats: messages, each logged again as it grows. Older versions wrote one document.

Source: the files of 0.15.3 and 0.72.0, and the latter's own reader.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from inspector.importers.pasted.errors import stated
from inspector.importers.transcripts.thread import Shared, Thread
from inspector.model.body import History
from inspector.model.exchange import Exchange
from inspector.model.jsontext import (
    Json,
    Object,
    as_count,
    as_list,
    as_object,
    as_text,
    encode,
    present,
)
from inspector.model.patterns import lazy_pattern
from inspector.providers.transcripts import GEMINI_CLI

_NOTICES = ("info", "warning", "error")
_SESSION_ID = lazy_pattern(rb'"sessionId"\s*:\s*"([\w-]+)"')


def _parts(content: Json) -> list[Object]:
    listed = content if type(content) is list else [content]
    return [{"text": part} if type(part) is str else part for part in listed if part]


class GeminiCli(Thread):
    store = GEMINI_CLI
    sign = re.compile(rb'"projectHash"\s*:')

    def __init__(self, shared: Shared, file: str) -> None:
        super().__init__(shared, file)
        self._items: dict[str, list[tuple[bytes, int]]] = {}
        """By message, in order: its contents with their lines."""
        self._settled: History | None = None
        self._recent: list[str] = []
        """The messages that follow `_settled`, which may still change."""
        self._exchange: Exchange | None = None
        self._reply_id = ""
        self._sent = 0.0
        self._has_new_result = False

    @classmethod
    def sub_agent_files(cls, path: Path) -> Iterable[Path]:
        with path.open("rb") as file:
            found = _SESSION_ID.search(file.read(2_000))
        return sorted((path.parent / found[1].decode()).glob("*.json*")) if found else ()

    def records_in(self, value: Json) -> Iterator[tuple[Json, str]]:
        for record, _ in super().records_in(value):
            yield record, ""
            for message in as_list(as_object(record).get("messages")):
                yield message, as_text(as_object(message).get("id"))

    def take(self, record: Object) -> None:
        patch = as_object(record.get("$patch"))
        if "projectHash" in record:
            self.sub_agent = (
                as_text(record.get("sessionId")) if record.get("kind") == "subagent" else ""
            )
        elif "$rewindTo" in record:
            order = list(self._items)
            self._keep(
                order[: order.index(record["$rewindTo"])] if record["$rewindTo"] in order else []
            )
        elif patch.get("removeIds") or patch.get("orderIds"):
            moved, gone = as_list(patch.get("orderIds")), set(as_list(patch.get("removeIds")))
            order = [*(key for key in self._items if key not in set(moved)), *moved]
            self._keep(key for key in order if key not in gone)
        elif type(messages := as_object(record.get("$set")).get("messages")) is list:
            for message in messages:
                self._note(message)
            self._keep(message["id"] for message in messages)
        elif "type" in record:
            self._take_message(record)

    def _keep(self, order: Iterable[str]) -> None:
        self._items = {key: self._items[key] for key in order if key in self._items}
        self._settled, self._recent = None, list(self._items)
        self._has_new_result = False

    def _history(self) -> History | None:
        history = self._settled
        for key in self._recent:
            for item, line in self._items[key]:
                history = self.rebuilder.extended(history, item, [line])
        return history

    def _take_message(self, message: Object) -> None:
        key, kind = as_text(message.get("id")) or f"line {self.line}", message["type"]
        self.note_time(message.get("timestamp"))
        if kind in _NOTICES:
            text = as_text(message.get("content")).strip("[]")
            if kind == "error" and "API Error" in text:
                self.refuse(self._history(), self._sent, stated(text))
                self._has_new_result = False
            return
        if kind != "user" and key not in self._items:
            self.model = as_text(message.get("model")) or self.model
            self._settled, self._recent = self._history(), []
            self._exchange, self._reply_id = self.begin(self._settled, self._sent), key
            self._has_new_result = False
        said = self._note(message | {"id": key})
        if kind == "user":
            self._sent = self.time
        elif key == self._reply_id and self._exchange:
            self.answer(self._exchange, _reply(said, message))
            self._sent = self.time

    def _note(self, message: Object) -> Object:
        """Puts a message's contents in their place, and gives the first."""
        key, parts = message["id"], _parts(message.get("content"))
        calls = [as_object(call) for call in as_list(message.get("toolCalls"))]
        if message.get("type") == "user":
            said = {"role": "user", "parts": self.kept(parts)}
            results = []
            if any("functionResponse" in part for part in parts) and self._reply_id in self._items:
                del self._items[self._reply_id][
                    1:
                ]  # Newer versions log the results again, as sent.
                self._has_new_result = True
        else:
            made = (present(id=c.get("id"), name=c.get("name"), args=c.get("args")) for c in calls)
            own = [part for part in parts if not (calls and "functionCall" in part)]
            said = {"role": "model", "parts": [*own, *({"functionCall": each} for each in made)]}
            results = [part for call in calls for part in _result_parts(call)]
        contents = [said, {"role": "user", "parts": self.kept(results)}]
        if message.get("type") not in _NOTICES:
            self._recent += [] if key in self._items else [key]
            self._items[key] = [(encode(each), self.line) for each in contents if each["parts"]]
        return said

    def add_unanswered(self) -> None:
        if self._has_new_result or (self._latest is None and self._items):
            self.begin(self._history(), self._sent)
            self._has_new_result = False


def _result_parts(call: Object) -> list[Object]:
    parts = _parts(call.get("result"))
    if any("functionResponse" in part for part in parts):
        return parts
    if not parts and call.get("status") not in ("success", "error", "cancelled"):
        return []
    outcome = {"output": call.get("result") or call["status"]}
    return [
        {"functionResponse": present(id=call.get("id"), name=call.get("name"), response=outcome)}
    ]


def _reply(content: Object, message: Object) -> Object:
    tokens = as_object(message.get("tokens"))
    usage = {
        "promptTokenCount": as_count(tokens.get("input")),
        "cachedContentTokenCount": as_count(tokens.get("cached")),
        "candidatesTokenCount": as_count(tokens.get("output")),
        "toolUsePromptTokenCount": as_count(tokens.get("tool")),
        "thoughtsTokenCount": as_count(tokens.get("thoughts")),
    }
    candidate = {"content": content, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": message.get("model")}
