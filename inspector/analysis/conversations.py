"""What each conversation is for, and which call started a sub-agent."""

import re
from collections import deque
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, field

from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Other, Text
from inspector.model.exchange import header
from inspector.model.jsontext import as_list, as_object, as_text
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import resolve
from inspector.providers.coding_agents import SPAWNING_TOOLS, CodingAgent, agent_of

type SideJob = Literal["warm-up", "title", "router", "compaction", "side"]
_TALK = "(conversation|chat|session|thread)"
_SIDE_JOBS: dict[SideJob, re.Pattern[str]] = {
    "title": lazy_pattern(
        rf"title generator|(generat|writ|creat|com\w+ up with).{{0,60}}\btitle\b.{{0,90}}{_TALK}",
        re.I,
    ),
    "router": lazy_pattern(
        r"\byou are (an?|the) [\w ]{0,24}\b(router[.,]|routing (ai|model|agent)\b)", re.I
    ),
    "compaction": lazy_pattern(
        rf"summar(y of|i[sz]e) (the|this|our) {_TALK}|context summarization|distilling chat", re.I
    ),
}
"""How a request with no tools says what it is for."""
_OPENING = 1_000
_RECENT_CALLS = 64
_SHORTEST_TASK = 12
_SHORTEST_QUOTED_TASK = 40


class Spawn(NamedTuple):
    """The call that started a sub-agent."""

    turn: Turn
    call_index: int

    @property
    def call(self) -> Call:
        return self.turn.reply.calls[self.call_index]


class Conversation(Struct, eq=False):
    """The turns of one agent, or a request that a client makes for its own ends."""

    number: int
    kind: SideJob | Literal["main", "sub-agent", "other"]
    turns: list[Turn] = field(default_factory=list)
    is_side: bool = False
    """The loop is whole without it."""
    spawn: Spawn | None = None
    depth: int = 0
    ordinal: int = 0
    """Among the sub-agents."""

    @property
    def name(self) -> str:
        if self.kind == "other":
            return f"#{self.number}"
        return f"{self.kind} {self.ordinal}" if self.ordinal > 1 else self.kind


def _prompts(turn: Turn) -> list[str]:
    """What the model has just been told, by the user or by another agent, latest first."""
    texts = []
    for step in turn.newest_steps():
        for part in reversed(step.message.parts):
            if isinstance(part, Text):
                texts.append(part.text.strip())
            elif isinstance(part, Other):
                texts.append(part.kind)
                blocks = as_list(as_object(step.message.raw).get("content"))
                texts += (as_text(value) for each in blocks for value in as_object(each).values())
    return texts


def _has_own_tools(turn: Turn) -> bool:
    return turn.exchange.lacks("declarations") or any(tool.user_defined for tool in turn.tools)


def _tasks_in(call: Call) -> list[str]:
    values = as_object(call.arguments).values()
    return [text for value in values if len(text := as_text(value).strip()) >= _SHORTEST_TASK]


class Conversations:
    """Sorts a session's turns when they are asked for. Checking a session never needs it."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        """`turns` may grow."""
        self._turns = turns
        self._all: list[Conversation] = []
        self._of: dict[int, Conversation] = {}
        self._by_thread: dict[tuple[int, str], Conversation] = {}
        self._spawned: dict[int, list[Conversation]] = {}
        self._callers: deque[Turn] = deque(maxlen=_RECENT_CALLS)
        self._sub_agents = 0
        self._has_main = self._was_compacted = False

    def _catch_up(self) -> None:
        for turn in self._turns[len(self._of) :]:
            conversation = self._of[turn.number] = self._conversation_for(turn)
            conversation.turns.append(turn)
            if turn.reply.calls or not turn.exchange.finished:
                self._callers.append(turn)

    def of(self, turn: Turn) -> Conversation:
        self._catch_up()
        return self._of[turn.number]

    def all(self) -> list[Conversation]:
        self._catch_up()
        return self._all

    def spawned_in(self, turn: Turn) -> Sequence[Conversation]:
        self._catch_up()
        return self._spawned.get(turn.number, ())

    def _new(self, conversation: Conversation) -> Conversation:
        self._all.append(conversation)
        if conversation.kind == "sub-agent":
            conversation.ordinal = self._sub_agents = self._sub_agents + 1
        return conversation

    def _conversation_for(self, turn: Turn) -> Conversation:
        headers, rebuilt = turn.exchange.request_headers, turn.exchange.rebuilt
        if rebuilt and rebuilt.agent is not None:
            return self._of_transcript(turn, rebuilt.agent)
        agent = agent_of(headers)
        thread = header(headers, agent.thread_header) if agent else ""
        known = self._by_thread.get(key := (turn.conversation, thread))
        if side := self._side_job(turn, agent, is_opening=known is None):
            self._was_compacted |= side == "compaction"
            # In any other client, routing or summarizing may well be the loop's own work.
            is_side = agent is not None or side in ("warm-up", "title")
            named = self._new(Conversation(turn.conversation, side, is_side=is_side))
            return named if is_side else self._by_thread.setdefault(key, named)
        if known is None:
            says_so = bool(agent and header(headers, agent.sub_agent_header))
            opened = self._opened(turn, agent.spawning_tools if agent else (), is_sub_agent=says_so)
            known = self._by_thread[key] = self._new(opened)
        return known

    def _of_transcript(self, turn: Turn, agent: int) -> Conversation:
        """A transcript says whose each turn is, and holds no side requests."""
        key = turn.conversation, str(agent)
        if key not in self._by_thread:
            opened = Conversation(turn.conversation, "main")
            if agent:
                opened = self._opened(turn, SPAWNING_TOOLS, is_sub_agent=True)
            self._by_thread[key] = self._new(opened)
        return self._by_thread[key]

    def _side_job(
        self, turn: Turn, agent: CodingAgent | None, *, is_opening: bool
    ) -> SideJob | None:
        request = turn.request
        if request.is_warm_up or (agent and request.max_tokens == 1):
            return "warm-up"
        if agent and agent.compaction and re.search(agent.compaction, "\n".join(_prompts(turn))):
            return "compaction"
        if agent and agent.title and agent.title in as_text(resolve(request.raw, agent.notes_at)):
            return "title"
        if _has_own_tools(turn) or not (is_opening or agent):
            return None
        openings = [part.text for part in request.system if isinstance(part, Text)]
        openings = [text[:_OPENING] for text in (*openings, *_prompts(turn))]
        for text in openings:
            if job := next((job for job, words in _SIDE_JOBS.items() if words.search(text)), None):
                return job
        return "side" if agent and self._has_main else None

    def _opened(
        self, turn: Turn, spawning_tools: tuple[str, ...], *, is_sub_agent: bool
    ) -> Conversation:
        free = self._free_calls(turn, spawning_tools)
        spawn = _by_task(turn, free, spawning_tools)
        if is_sub_agent and spawn is None:
            spawn = next((each for each in free if each.call.name in spawning_tools), None)
        if spawn:
            depth = self._of[spawn.turn.number].depth + 1
            conversation = Conversation(turn.conversation, "sub-agent", spawn=spawn, depth=depth)
            self._spawned.setdefault(spawn.turn.number, []).append(conversation)
            return conversation
        if is_sub_agent:
            return Conversation(turn.conversation, "sub-agent")
        # A summary takes the place of the history, so nothing else ties the next turn to it.
        is_main = _has_own_tools(turn) and (not self._has_main or self._was_compacted)
        if is_main:
            self._has_main, self._was_compacted = True, False
        return Conversation(turn.conversation, "main" if is_main else "other")

    def _free_calls(self, turn: Turn, spawning_tools: tuple[str, ...]) -> list[Spawn]:
        """The calls that may have started a turn's conversation, the latest reply's first.

        A call that has its result is over, unless its tool starts agents in the background.
        """
        free = []
        for caller in list(reversed(self._callers)):
            taken = [each.spawn for each in self._spawned.get(caller.number, ())]
            own = []
            for index, call in enumerate(caller.reply.calls):
                answer = caller.answers.get(call)
                is_over = call.server or (answer and answer.turn < turn.number)
                if (call.name in spawning_tools or not is_over) and (caller, index) not in taken:
                    own.append(Spawn(caller, index))
            if caller.exchange.finished and not own:
                self._callers.remove(caller)
            free += own
        return free


def _by_task(turn: Turn, free: list[Spawn], spawning_tools: tuple[str, ...]) -> Spawn | None:
    """The call that has a turn's prompt as an argument."""
    prompts = _prompts(turn) if free else []
    for spawn in free:
        if spawn.call.name in spawning_tools or not _is_same_agent(spawn.turn, turn):
            for task in _tasks_in(spawn.call):
                is_quoted = len(task) >= _SHORTEST_QUOTED_TASK and any(task in p for p in prompts)
                if is_quoted or task in prompts:
                    return spawn
    return None


def _is_same_agent(one: Turn, other: Turn) -> bool:
    """Two users of one agent may well ask what a call of the other's asks."""
    same_tools = one.request.toolset is other.request.toolset
    return same_tools and one.request.system_text == other.request.system_text
