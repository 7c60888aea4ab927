"""Digests of what a request means, so that finding its like costs no pass over a recording."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple
from zlib import crc32

from inspector.analysis.comparison import Statement, call_value, setup_of, statements
from inspector.analysis.turn import Step, Turn
from inspector.analysis.volatile import Volatility
from inspector.model.canonical import Call, Media, Other, Request, Text, Tool, Toolset
from inspector.model.chains import fold_chain
from inspector.model.jsontext import Json, as_object
from inspector.model.pointer import resolve
from inspector.model.schemas import json_schema
from inspector.proxy.interceptors.replay.redacted import RedactedTexts


class Course(NamedTuple):
    """Digests of a history, free of its dialect. Sums, so that results may come in any order."""

    length: int = 0
    position: int = 0
    """What the user said, which calls were made, and which were answered."""
    results: int = 0
    errors: int = 0
    wording: int = 0
    """The assistant's own text, however it is cut into blocks."""
    details: int = 0
    """What only its own dialect can say: unknown blocks, and arguments that are null."""
    ids: int = 0
    system: tuple[str, ...] = ()
    replies: int = 0


class Setup(NamedTuple):
    """Digests of what a request says besides its history."""

    system: str
    tools: int
    outline: int
    """The tools' names and parameter names, which is all that two SDKs spell alike."""
    choice: int
    settings: int


def _digest(value: Json) -> int:
    if type(value) is dict:
        kept = (key for key in value if value[key] is not None and key != "cache_control")
        return hash(frozenset((key, _digest(value[key])) for key in kept))
    if type(value) is list:
        return hash(tuple(map(_digest, value)))
    if type(value) is float and value.is_integer():
        value = int(value)
    return hash(value if type(value) is str else (repr(value),))


def _summand(*fields: int | str) -> int:
    """A tuple's own hash is nearly linear: a sum of those often misses two swapped fields."""
    return hash(repr(fields))


def _speaks(step: Step | None) -> bool:
    if step is None or step.message.role != "assistant":
        return False
    return any(isinstance(part, Text | Call) for part in step.message.parts)


class Digests:
    """Of values as they stand. Each step is digested once."""

    def __init__(self) -> None:
        self._courses: dict[Step, Course] = {}
        self.setup, self._tools = cache(self._setup), cache(self._digest_tools)

    def read(self, value: Json, *, is_prompt: bool = False) -> Json:
        """What counts of a value."""
        return value

    def declaration(self, tool: Tool) -> Json:
        return self.read(tool.raw)

    def statements(self, step: Step) -> Iterator[Statement]:
        """Those that count, each with what counts of its value."""
        return statements(step)

    def course(self, last: Step) -> Course:
        return fold_chain(last, self._courses, Course(), self._advance)

    def position(self, turn: Turn) -> int:
        request = turn.request
        hidden = (request.previous_id or request.conversation_id) if turn.parent is None else ""
        unreadable = b"" if request.raw else turn.exchange.request.head
        return self.course(turn.step).position + hash(hidden) + hash(unreadable)

    def system(self, turn: Turn) -> str:
        pieces = self.setup(turn.request).system, *self.course(turn.step).system
        return "\n\n".join(filter(None, pieces))

    def _digest_tools(self, toolset: Toolset) -> tuple[int, int]:
        outline = frozenset(
            (tool.name, *sorted(as_object(resolve(json_schema(tool), "/properties"))))
            for tool in toolset.tools
            if tool.user_defined
        )
        return _digest(list(map(self.declaration, toolset.tools))), hash(outline)

    def _setup(self, request: Request) -> Setup:
        setup = setup_of(request)
        choice = setup.choice.mode.replace("validated", "auto"), frozenset(setup.choice.names)
        settings = _digest([setup.model, self.read(setup.lasting_settings)])
        system = str(self.read(setup.system, is_prompt=True))
        return Setup(system, *self._tools(request.toolset), hash(choice), settings)

    def _advance(self, course: Course, step: Step) -> Course:
        length, position, results, errors, wording, details, ids, system, replies = course
        replies += _speaks(step) and not _speaks(step.before)
        for kind, _, part, value, link in self.statements(step):
            if link:
                call = _digest(self.read(call_value(link.sent.call))) if link.sent else 0
                blocks = (p.pointer for p in link.result.content if isinstance(p, Other))
                others = _digest([self.read(resolve(step.message.raw, at)) for at in blocks])
                position += _summand("result", call, link.kind == "wrong-id")
                results += _summand(length, call, _digest(value))
                errors += _summand(length, call, link.result.is_error and value is not None, others)
            elif kind == "block":
                details += _digest(value)
            elif isinstance(part, Call) and part.server:
                continue
            elif step.message.role == "system":
                system += (str(value),)
            elif step.message.role == "assistant" and kind == "message":
                wording = crc32(str(value).encode(errors="replace"), wording)
            else:
                length += 1
                position += _summand(length, _digest(value))
            if isinstance(part, Call):
                ids += hash(part.id or "")
                details += hash(frozenset(as_object(part.arguments)))
        return Course(length, position, results, errors, wording, details, ids, system, replies)


class SteadyDigests(Digests):
    """Of values without what is volatile in them, and redacted as the recording was."""

    def __init__(self, volatility: Volatility, recorded: list[Turn]) -> None:
        super().__init__()
        self.volatility, self.redacted = volatility, RedactedTexts()
        self._steady_text = lru_cache(256)(volatility.steady)
        self._is_learning = True
        for turn in recorded:
            self.course(turn.step)
            self.setup(turn.request)
        self._is_learning = False

    def read(self, value: Json, *, is_prompt: bool = False) -> str:
        text = self._steady_text(value) if type(value) is str else self.volatility.steady(value)
        if self._is_learning:
            self.redacted.learn(text)
        return self.redacted.as_recorded(text, is_prompt=is_prompt)

    def declaration(self, tool: Tool) -> Json:
        return tool.name if tool.name in self.volatility.listing_tools else self.read(tool.raw)

    def statements(self, step: Step) -> Iterator[Statement]:
        for said in statements(step, self.volatility.without_ignored):
            # How often a tool reports its progress depends on the clock.
            is_progress = said.link and said.link.result.running
            if not is_progress and ((value := self._what_counts(said)) or said.link):
                yield said._replace(value=value)

    def _what_counts(self, said: Statement) -> Json:
        value, sent = said.value, said.link.sent if said.link else None
        if isinstance(said.part, Media) and said.part.data:
            return value
        if sent and "[redacted:" in self.read(call_value(sent.call)):
            return None  # The tool was given a placeholder, or our guess at what that stood for.
        if said.kind == "block" and type(value) is dict:
            value = {k: item for k, item in value.items() if k not in self.volatility.item_notes}
        return self.read(value, is_prompt=said.kind == "message")
