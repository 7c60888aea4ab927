"""Totals of a session: time, tokens and the use of each tool."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Toolset
from inspector.model.finding import Mark
from inspector.model.pointer import within


class ToolUse(Struct):
    calls: int = 0
    failures: int = 0
    seconds: float = 0.0
    result_characters: int = 0


def tool_seconds(turn: Turn) -> float:
    """From the end of a reply until its results are sent. Parallel calls share this time."""
    sent = [answer.sent_at for answer in turn.answers.values() if answer.result]
    return max(0.0, min(sent) - turn.exchange.started - turn.exchange.duration) if sent else 0.0


def call_failed(turn: Turn, call: Call, reply_marks: Iterable[Mark]) -> bool:
    answer = turn.answers.get(call)
    if answer and (answer.outcome != "answered" or (answer.result and answer.result.is_error)):
        return True
    errors = (mark for mark in reply_marks if mark.finding.severity == "error")
    return any(within(mark.pointer, call.pointer) for mark in errors)


class Statistics:
    """Adds up the turns that it is given, each once."""

    def __init__(self) -> None:
        self.input = self.cached = self.output = 0
        self.model_seconds = self.tool_seconds = 0.0
        self.first_bytes: list[float] = []
        self.tools: dict[str, ToolUse] = defaultdict(ToolUse)
        self._toolsets: dict[Toolset, None] = {}

    def add(self, turn: Turn, reply_marks: Sequence[Mark]) -> None:
        usage, waited = turn.reply.usage, tool_seconds(turn)
        self.input += usage.input
        self.cached += usage.cached
        self.output += usage.output
        self.model_seconds += turn.exchange.duration
        self.tool_seconds += waited
        if turn.reply.streamed:
            self.first_bytes.append(turn.exchange.first_byte)
        self._toolsets[turn.request.toolset] = None
        for call in turn.reply.calls:
            use, answer = self.tools[call.name], turn.answers.get(call)
            use.calls += 1
            use.failures += call_failed(turn, call, reply_marks)
            if answer and answer.result:
                use.seconds += waited
                use.result_characters += len(answer.result.text)

    def unused_tools(self) -> list[str]:
        declared = (t.name for toolset in self._toolsets for t in toolset.tools if t.user_defined)
        return [name for name in dict.fromkeys(declared) if name not in self.tools]
