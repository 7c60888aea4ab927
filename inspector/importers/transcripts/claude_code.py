"""Claude Code's transcripts: a tree by `parentUuid`, with a record for each block of a reply.

Source: the files of 1.0.106 and 2.1.358.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Raw, Struct, field

from inspector.analysis.records import REQUEST_ID
from inspector.importers.pasted.errors import Stated, stated
from inspector.importers.transcripts.thread import Shared, Thread
from inspector.model.body import Body, History
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, encode
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import resolve
from inspector.providers.transcripts import CLAUDE_CODE

NO_MODEL = "<synthetic>"
_SESSION_ID = lazy_pattern(rb'"sessionId"\s*:\s*"([^"]+)"')


class _Block(NamedTuple):
    data: bytes
    line: int


class _Round(Struct, eq=False):
    """A reply with its results. Those of parallel calls hang on different branches of the tree."""

    before: History | None = None
    reply_id: str = ""
    exchange: Exchange | None = None
    blocks: list[_Block] = field(default_factory=list)
    call_ids: list[str] = field(default_factory=list)
    results: list[tuple[str, _Block]] = field(default_factory=list)
    is_excerpt: bool = False
    """The file begins after this reply."""


class _Node(NamedTuple):
    """The conversation as it stands at a record."""

    round: _Round
    time: float = 0.0
    prompts: tuple[_Block, ...] = ()
    answered: tuple[str, ...] = ()
    """The ids of the round's results on the way to this record."""


def _blocks_of(content: Json) -> list[Object]:
    return [{"type": "text", "text": content}] if type(content) is str else as_list(content)


def _joined(blocks: Iterable[_Block]) -> bytes:
    return b"[%s]" % b",".join(block.data for block in blocks)


def error_in(notice: str, is_marked: Json, details: Json, status: Json) -> Stated | None:
    """The provider's error that a notice tells of, if it does."""
    if not (is_marked or notice.startswith("API Error")):
        return None
    error = stated(as_text(details) or notice)
    return error._replace(status=as_count(status) or error.status)


class ClaudeCode(Thread):
    store = CLAUDE_CODE
    sign = re.compile(
        rb'"(?:parentUuid|leafUuid|parent_tool_use_id)"\s*:'
        rb'|"type"\s*:\s*"(?:queue-operation|file-history-snapshot|api-request-route)"'
    )

    def __init__(self, shared: Shared, file: str) -> None:
        super().__init__(shared, file)
        self._nodes: dict[str, _Node] = {}
        self._last: dict[str, _Node] = {}
        """By sub-agent."""
        self._unanswered: dict[str, int] = {}
        """By sub-agent: the line of a last record that the model has not replied to."""
        self._shapes: dict[str, Object] = {}
        self._by_settings: dict[tuple[str, bytes], Body] = {}
        self._logged: Body | None = None
        """The latest request's tools and settings, which newer versions log."""

    @classmethod
    def sub_agent_files(cls, path: Path) -> Iterable[Path]:
        """Some versions of 2.0 kept them beside the main file."""
        folder = path.parent
        names, beside = _listing(folder, folder.stat().st_mtime_ns)
        below = (
            (folder / path.stem / "subagents").rglob("agent-*.jsonl") if path.stem in names else ()
        )
        return (*below, *beside.get(path.stem, ()))

    def take(self, record: Object) -> None:
        kind, uuid = record.get("type"), as_text(record.get("uuid"))
        if kind == "api-request-shape":
            self._shapes[record["shapeHash"]] = as_object(record.get("shape"))
        elif kind == "api-request":
            self._note_request(as_text(record.get("shapeHash")), as_object(record.get("params")))
        elif uuid not in self._nodes and ("parentUuid" in record or "message" in record):
            self.note_time(record.get("timestamp"))
            own = record.get("agentId") or "sidechain" if record.get("isSidechain") else None
            self.sub_agent = as_text(own or record.get("parent_tool_use_id"))
            node = self._parent(record)
            if kind == "user":
                node = self._after_user(node, as_object(record.get("message")))
            elif kind == "assistant":
                node = self._after_assistant(node, record)
            self._last[self.sub_agent] = node
            if uuid:
                self._nodes[uuid] = node

    def _note_request(self, shape: str, settings: Object) -> None:
        key = shape, encode(settings)
        if key not in self._by_settings:
            fields = {k: value for k, value in settings.items() if k not in ("betas", "messages")}
            whole = fields | self._shapes.get(shape, {})
            self._by_settings[key] = self.rebuilder.envelope(self.dialect, whole)
        self._logged = self._by_settings[key]

    def _parent(self, record: Object) -> _Node:
        parent = record.get("parentUuid", "")
        if parent is None:  # The start, or a compaction.
            return _Node(_Round(), self.time)
        known = self._nodes.get(as_text(parent)) or self._last.get(self.sub_agent)
        return known or _Node(_Round(is_excerpt=True), self.time)

    def _after_user(self, node: _Node, message: Object) -> _Node:
        results, prompts, answered = node.round.results, node.prompts, node.answered
        for block in _blocks_of(message.get("content")):
            call_id = as_text(block.get("tool_use_id"))
            kept = _Block(encode(self.kept(block)), self.line)
            if block.get("type") != "tool_result":
                prompts += (kept,)
            elif not node.round.is_excerpt:
                if call_id not in answered:  # Another branch may have answered it.
                    results[:] = [each for each in results if each[0] != call_id]
                results.append((call_id, kept))
                answered += (call_id,)
        self._unanswered[self.sub_agent] = self.line
        return _Node(node.round, self.time, prompts, answered)

    def _history(self, node: _Node) -> History | None:
        history = node.round.before
        said = [*(block for _, block in node.round.results), *node.prompts]
        for role, blocks in ((b"assistant", node.round.blocks), (b"user", said)):
            if blocks:
                item = b'{"role":"%s","content":%s}' % (role, _joined(blocks))
                history = self.rebuilder.extended(history, item, [each.line for each in blocks])
        return history

    def _after_assistant(self, node: _Node, record: Object) -> _Node:
        message = as_object(record.get("message"))
        blocks, reply_id = _blocks_of(message.get("content")), as_text(message.get("id"))
        if message.get("model") == NO_MODEL or record.get("isApiErrorMessage"):
            self._take_notice(node, record, as_text(resolve(blocks, "/0/text")))
            return node
        self._unanswered.pop(self.sub_agent, None)
        if not reply_id or reply_id != node.round.reply_id or node.prompts:
            self.model = as_text(message.get("model"))
            node = _Node(_Round(self._history(node), reply_id), node.time)
            if not self.is_repeated(reply_id + as_text(resolve(blocks, "/0/id"))):
                node.round.exchange = self.begin(node.round.before, node.time, self._logged)
        self._add_blocks(node.round, blocks)
        if exchange := node.round.exchange:
            stop = message.get("stop_reason") or ("tool_use" if node.round.call_ids else "end_turn")
            content = [Raw(block.data) for block in node.round.blocks]
            reply = message | {"type": "message", "content": content, "stop_reason": stop}
            self.answer(exchange, reply, has_ended=bool(message.get("stop_reason")))
            if request_id := as_text(record.get("requestId")):
                exchange.response_headers += ((REQUEST_ID, request_id),)
        return node._replace(time=self.time)

    def _add_blocks(self, round_: _Round, blocks: list[Object]) -> None:
        for block in blocks:
            call_id = as_text(block.get("id")) if block.get("type") == "tool_use" else ""
            data = encode(block)
            if all(data != known.data for known in round_.blocks):
                round_.blocks.append(_Block(data, self.line))
                round_.call_ids += [call_id] if call_id else []

    def _take_notice(self, node: _Node, record: Object, text: str) -> None:
        """The agent's own words in the model's place, which it never sends."""
        marks = record.get("isApiErrorMessage"), record.get("errorDetails")
        if error := error_in(text, *marks, record.get("apiErrorStatus")):
            self.refuse(self._history(node), node.time, error, self._logged)
            self._unanswered.pop(self.sub_agent, None)

    def add_unanswered(self) -> None:
        for sub_agent, line in self._unanswered.items():
            self.sub_agent, self.line, node = sub_agent, line, self._last[sub_agent]
            calls, results = set(node.round.call_ids), {each for each, _ in node.round.results}
            is_running = results < calls and not node.prompts
            if (calls or results or self._latest is None) and not is_running:
                self.begin(self._history(node), node.time, self._logged)
        self._unanswered.clear()


@lru_cache(maxsize=16)
def _listing(folder: Path, _changed: int) -> tuple[set[str], dict[str, list[Path]]]:
    """The names in a folder, and the sub-agents' files there by session. It may hold thousands."""
    names, beside = {each.name for each in folder.iterdir()}, defaultdict(list)
    for name in sorted(names):
        if name.startswith("agent-") and name.endswith(".jsonl"):
            with suppress(OSError):
                beside[_session_of(folder / name)].append(folder / name)
    return names, beside


def _session_of(path: Path) -> str:
    with path.open("rb") as file:
        found = _SESSION_ID.search(file.read(2_000))
    return found[1].decode(errors="replace") if found else ""
