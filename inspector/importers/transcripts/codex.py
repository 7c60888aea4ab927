"""Codex's rollouts: the items of a Responses history, among events. Each agent has a file.

Source: the files of 0.27.0, which has bare items, and of 0.177.4.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from inspector.importers.pasted.errors import stated
from inspector.importers.transcripts.thread import Shared, Thread
from inspector.model.body import History
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Object, as_count, as_list, as_object, as_text, present
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import resolve
from inspector.providers.transcripts import CODEX

_ID = lazy_pattern(rb'"id"\s*:\s*"([^"]+)"')
_PARENT = lazy_pattern(rb'"parent_thread_id"\s*:\s*"([^"]+)"')
_NEVER_SENT = ("ghost_snapshot", "other")
_DAYS_SEARCHED = 7


@lru_cache(maxsize=1 << 16)
def _ids(path: Path) -> tuple[bytes, bytes]:
    """Its own, and its parent's."""
    with path.open("rb") as file:
        line = file.readline(64_000)
    own, parent = _ID.search(line), _PARENT.search(line)
    if own is None:
        raise OSError("not written yet")
    return own[1], parent[1] if parent else b""


def _is_models(item: Object) -> bool:
    kind = as_text(item.get("type"))
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def _as_on_the_wire(usage: Object) -> Object:
    cache = present(
        cached_tokens=usage.get("cached_input_tokens"),
        cache_write_tokens=usage.get("cache_write_input_tokens"),
    )
    reasoning = present(reasoning_tokens=usage.get("reasoning_output_tokens"))
    return usage | {"input_tokens_details": cache, "output_tokens_details": reasoning}


class Codex(Thread):
    store = CODEX
    sign = re.compile(
        rb'"type"\s*:\s*"(?:session_meta|response_item|turn_context)"\s*(?:,\s*"payload"|\})'
        rb'|"record_type"\s*:\s*"state"'
    )

    def __init__(self, shared: Shared, file: str) -> None:
        super().__init__(shared, file)
        self._history: History | None = None
        self._before_prompts: list[History | None] = []
        self._sent = 0.0
        self._exchange: Exchange | None = None
        self._output: list[Object] = []
        """The items of the latest reply."""
        self._usage: Object | None = None
        self._early_usage: Object | None = None
        """Some versions log it before its reply's items."""
        self._total: Object | None = None
        self._is_open = self._has_states = self._has_usage_records = self._has_new_result = False
        self._waiting: dict[str, str] = {}
        """The types of the calls with no result, by id."""
        self._own_from = 0
        self._failed: History | None = None

    @classmethod
    def sub_agent_files(cls, path: Path) -> Iterable[Path]:
        """They are in the folder of the day on which they start."""
        days = [path.parent]
        if re.search(r"\d{4}/\d\d/\d\d$", path.parent.as_posix()):
            later = (d for d in path.parents[3].glob("????/??/??") if d >= path.parent)
            days = sorted(later)[:_DAYS_SEARCHED]
        files = (each for day in days for each in day.glob("rollout-*.jsonl"))
        return [each for each in files if each != path and _is_child(each, path)]

    def take(self, record: Object) -> None:
        self.note_time(record.get("timestamp"))
        kind, payload = record.get("type"), as_object(record.get("payload"))
        if kind == "response_item" or (kind and "payload" not in record):
            is_inherited = as_count(record.get("ordinal")) < self._own_from
            self._take_item(payload or record, is_inherited=is_inherited)
        elif kind == "event_msg":
            self._take_event(payload)
        elif kind == "token_usage_record":
            self._has_usage_records = True
            self._note_usage(as_object(payload.get("usage")))
            self._is_open = False
        elif kind == "turn_context":
            self.model = as_text(payload.get("model")) or self.model
        elif kind == "compacted":
            self._compact(payload)
        elif kind == "session_meta" and self._history is None and not self.sub_agent:
            is_sub_agent = "subagent" in as_object(payload.get("source"))
            self.sub_agent = as_text(payload.get("id")) if is_sub_agent else ""
            self._own_from = as_count(payload.get("subagent_history_start_ordinal"))
        elif record.get("record_type") == "state":
            self._has_states, self._is_open = True, False

    def _take_item(self, item: Object, *, is_inherited: bool) -> None:
        kind, call_id = as_text(item.get("type")), as_text(item.get("call_id"))
        if kind in _NEVER_SENT:
            return
        if _is_models(item):
            self._add_to_reply(item, is_inherited=is_inherited)
            if call_id:
                self._waiting[call_id] = kind
        else:
            # The first format logs each of a reply's calls with its result, and marks the end.
            self._is_open &= self._has_states and bool(call_id)
            self._sent = self.time
            self._has_new_result |= bool(call_id)
            self._waiting.pop(call_id, None)
            if item.get("role") == "user" and not as_text(
                resolve(item, "/content/0/text")
            ).startswith("<"):
                self._before_prompts.append(self._history)
            item = self.kept(item) if call_id else item
        self._history = self.rebuilder.extended(self._history, item, [self.line])

    def _add_to_reply(self, item: Object, *, is_inherited: bool) -> None:
        if not self._is_open:
            is_known = is_inherited or self.is_repeated(
                as_text(item.get("call_id") or item.get("id"))
            )
            self._exchange = None if is_known else self.begin(self._history, self._sent)
            self._output, self._usage, self._early_usage = [], self._early_usage, None
            self._is_open, self._has_new_result = True, False
            self._waiting.clear()
        self._output.append(item)
        self._write_reply()

    def _write_reply(self) -> None:
        if self._exchange:
            usage = _as_on_the_wire(self._usage) if self._usage else None
            reply = present(object="response", status="completed", model=self.model, usage=usage)
            self.answer(self._exchange, reply | {"output": self._output}, has_ended=bool(usage))

    def _note_usage(self, usage: Object) -> None:
        if self._usage is None and self._exchange:
            self._usage, time = usage, self._exchange.duration
            self._write_reply()
            self._exchange.duration = time
        else:
            self._early_usage = usage

    def _take_event(self, event: Object) -> None:
        kind = event.get("type")
        if kind == "token_count" and not self._has_usage_records:
            info = as_object(event.get("info"))
            total = as_object(info.get("total_token_usage"))
            # It is logged again whenever the rate limits change.
            if info and (total != self._total or not total):
                self._total = total
                self._note_usage(as_object(info.get("last_token_usage")))
        elif kind == "turn_aborted":
            for call_id, call in list(self._waiting.items()):  # As Codex does when it next sends.
                output = {"type": call + "_output", "call_id": call_id, "output": "aborted"}
                self._take_item(output, is_inherited=True)
            self._has_new_result = False
        elif kind == "thread_rolled_back":
            for _ in self._before_prompts[: as_count(event.get("num_turns"))]:
                self._history = self._before_prompts.pop()
            self._is_open = self._has_new_result = False
        elif kind in ("error", "task_complete"):
            self._note_error(as_text(as_object(event.get("error", event)).get("message")))

    def _note_error(self, words: str) -> None:
        """Both events may tell of the same one."""
        if words and self._failed is not self._history:
            self.refuse(self._history, self._sent, stated(words))
            self._failed, self._exchange = self._history, None
            self._is_open = self._has_new_result = False

    def _compact(self, payload: Object) -> None:
        summary = {"type": "message", "role": "user", "content": as_text(payload.get("message"))}
        self._history, self._before_prompts = None, []
        self._is_open = self._has_new_result = False
        for item in as_list(payload.get("replacement_history")) or [summary]:
            self._history = self.rebuilder.extended(self._history, item, [self.line])

    def add_unanswered(self) -> None:
        has_no_turn = self._latest is None and self._history is not None
        if (self._has_new_result or has_no_turn) and not self._waiting:
            self.begin(self._history, self._sent)
            self._has_new_result = False


def _is_child(path: Path, parent: Path) -> bool:
    try:
        return _ids(path)[1] == _ids(parent)[0]
    except OSError:
        return False
