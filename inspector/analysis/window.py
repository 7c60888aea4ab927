"""What fills a model's context window. Sizes are counted in characters, and scaled to the usage."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Literal, NamedTuple

from inspector.analysis.turn import Link, Step, Turn
from inspector.model.canonical import Call, Media, Part, Reasoning, Request, Result, Text, Tool
from inspector.model.chains import fold_chain
from inspector.model.jsontext import encode

CHARACTERS_A_TOKEN = 4
MEDIA_CHARACTERS = 1_000 * CHARACTERS_A_TOKEN
"""An image costs by its pixels, not by its bytes."""

type Kind = Literal["system", "declarations", "results", "rest", "unseen"]


class Share(NamedTuple):
    kind: Kind
    tokens: int
    tool: str = ""

    @property
    def label(self) -> str:
        return f"{self.tool} results" if self.kind == "results" else _LABELS[self.kind]


_LABELS = {
    "system": "system prompt",
    "declarations": "declarations",
    "rest": "messages and calls",
    "unseen": "not in the file",
}


class Filling(NamedTuple):
    tokens: int
    is_reported: bool
    """The provider has counted the whole. The shares are always estimates."""
    scale: float
    """Tokens for a character."""
    shares: list[Share]


class _Sizes(NamedTuple):
    system: int = 0
    declarations: int = 0
    results: Mapping[str, int] = {}


def part_size(part: Part) -> int:
    if isinstance(part, Text | Reasoning):
        return len(part.text)
    if isinstance(part, Result):
        return sum(map(part_size, part.content))
    if isinstance(part, Call):
        return len(part.name) + len(part.text or encode(part.arguments))
    return MEDIA_CHARACTERS if isinstance(part, Media) else 0


def tool_size(tool: Tool) -> int:
    """A deferred tool is not in the window."""
    return 0 if tool.deferred else len(tool.name + tool.description) + len(encode(tool.schema))


def system_size(request: Request) -> int:
    return sum(map(part_size, request.system or request.held_system))


def tool_of(link: Link) -> str:
    return (link.sent.call.name if link.sent else link.result.name) or "unknown"


def results_in(steps: Iterable[Step]) -> Iterator[tuple[Step, Link, int]]:
    return ((step, link, part_size(link.result)) for step in steps for link in step.links)


def reported_prompt(turn: Turn) -> int:
    """Its tokens, or 0. With server-run tools, the usage adds up several passes."""
    usage = turn.reply.usage
    is_sum = usage.is_cumulative or any(call.server for call in turn.reply.calls)
    return 0 if is_sum else usage.input


def _with_size_of(total: int, step: Step) -> int:
    message = step.message
    return total + sum(map(part_size, message.parts)) + sum(map(tool_size, message.tools))


def _with_step(sizes: _Sizes, step: Step) -> _Sizes:
    message, results = step.message, sizes.results
    for _, link, size in results_in([step]):
        results = {**results, tool_of(link): results.get(tool_of(link), 0) + size}
    system = sizes.system + (sum(map(part_size, message.parts)) if message.role == "system" else 0)
    return _Sizes(system, sizes.declarations + sum(map(tool_size, message.tools)), results)


class WindowMeter:
    """Measures each step once, however many turns resend it."""

    def __init__(self) -> None:
        self._totals: dict[Step, int] = {}
        self._by_kind: dict[Step, _Sizes] = {}
        """Apart from the totals, since only `filling` needs them, and they take more memory."""
        self._declarations = cache(lambda toolset: sum(map(tool_size, toolset.tools)))

    def characters(self, turn: Turn, step: Step | None) -> int:
        """Of a turn's prompt, up to and with this step."""
        request = turn.request
        declared: int = self._declarations(request.toolset)
        return system_size(request) + declared + fold_chain(step, self._totals, 0, _with_size_of)

    def filling(self, turn: Turn) -> Filling:
        sizes = fold_chain(turn.step, self._by_kind, _Sizes(), _with_step)
        whole = self.characters(turn, turn.step)
        reported = reported_prompt(turn)
        scale, unseen = self.scale(turn)
        system = system_size(turn.request) + sizes.system
        declared = self._declarations(turn.request.toolset) + sizes.declarations
        rest = whole - system - declared - sum(sizes.results.values())
        shares = [
            Share("unseen", unseen),
            Share("system", round(system * scale)),
            Share("declarations", round(declared * scale)),
            *(
                Share("results", round(n * scale), t)
                for t, n in Counter(sizes.results).most_common()
            ),
            Share("rest", round(rest * scale)),
        ]
        tokens = reported or round(whole * scale) + unseen
        return Filling(tokens, reported > 0, scale, [share for share in shares if share.tokens > 0])

    def scale(self, turn: Turn) -> tuple[float, int]:
        """Tokens for a character, and the tokens that nothing in the file accounts for."""
        counted = turn if reported_prompt(turn) else turn.last_accepted() or turn
        tokens, characters = reported_prompt(counted), self.characters(counted, counted.step)
        if not tokens:
            return 1 / CHARACTERS_A_TOKEN, 0
        is_partial = counted.exchange.rebuilt or counted.step.blind or counted.request.hides_tools
        if (is_partial or not characters) and tokens * CHARACTERS_A_TOKEN > characters:
            return 1 / CHARACTERS_A_TOKEN, tokens - characters // CHARACTERS_A_TOKEN
        return tokens / characters, 0
