"""What costs most once every resend is counted, and which declarations are never called."""

from collections.abc import Iterator
from heapq import nlargest

from msgspec import Struct

from inspector.analysis.turn import Step, Turn
from inspector.analysis.window import WindowMeter, results_in, system_size, tool_of, tool_size
from inspector.model.canonical import Tool, Toolset
from inspector.model.chains import new_links
from inspector.providers.prices import PriceList, input_cost

_MOST_RANKED = 200


class Sends(Struct, gc=False):
    """How often something is sent, and what one character of it comes to over all of those."""

    count: int = 0
    tokens: float = 0.0
    dollars: float = 0.0
    unpriced: int = 0

    def add(self, other: Sends, size: int = 1) -> None:
        self.count += other.count
        self.tokens += other.tokens * size
        self.dollars += other.dollars * size
        self.unpriced += other.unpriced


class Expense(Struct, gc=False):
    """Something in the prompts. Its `sends` are for the whole of it."""

    label: str
    turn: int
    pointer: str
    sends: Sends
    tool: str = ""
    """For a declaration."""

    @property
    def dollars(self) -> float | None:
        return None if self.sends.unpriced else self.sends.dollars


class Resends:
    """Takes turns in order. Each step is visited once, however many turns resend it."""

    def __init__(self, meter: WindowMeter, prices: PriceList) -> None:
        self._meter, self._prices = meter, prices
        self._steps: dict[Step, tuple[Sends, int]] = {}
        """The turns that end at each, and the first that has it. Earlier steps come first."""
        self._toolsets: dict[Toolset, tuple[Sends, int]] = {}
        self._expenses: dict[object, Expense] = {}
        self._called: set[str] = set()
        self.costliest: list[Expense] = []
        self.never_called: list[Expense] = []

    def add(self, turn: Turn) -> None:
        self._called.update(call.name for call in turn.reply.calls)
        if turn.failed:
            return
        usage, request, scale = turn.reply.usage, turn.request, self._meter.scale(turn)[0]
        rates = self._prices.rates(turn.price_url, turn.price_model, usage, turn.exchange.started)
        # Each token is given the turn's mean price, cached or not.
        price = (
            (input_cost(rates, usage) / usage.input if usage.input else rates.input / 1e6)
            if rates
            else 0
        )
        sends = Sends(1, scale, scale * price, rates is None)
        for step in new_links(turn.step, self._steps)[1]:
            self._steps[step] = Sends(), turn.number
            self._called.update(sent.call.name for sent in step.calls)
        self._steps[turn.step][0].add(sends)
        self._toolsets.setdefault(request.toolset, (Sends(), turn.number))[0].add(sends)
        if size := system_size(request):
            at = request.system[0].pointer if request.system else ""
            self._expense("system", "system prompt", turn.number, at).sends.add(sends, size)

    def _expense(self, key: object, label: str, turn: int, pointer: str) -> Expense:
        expense = self._expenses.setdefault(key, Expense(label, turn, pointer, Sends()))
        if turn < expense.turn:
            expense.turn, expense.pointer = turn, pointer
        return expense

    def rank(self) -> Iterator[None]:
        """Call it once, after the last turn. It yields wherever it is fine to pause."""
        for step, (sends, turn) in reversed(self._steps.items()):
            if step.before:
                self._steps[step.before][0].add(sends)
            for _, link, size in results_in([step]):
                made_in = link.sent.origin.number if link.sent and link.sent.origin else 0
                key = made_in or turn, link.result.id or (step.depth, link.result.pointer)
                label = f"result of {tool_of(link)}" + (f", turn {made_in}" if made_in else "")
                self._expense(key, label, turn, step.pointer + link.result.pointer).sends.add(
                    sends, size
                )
            self._add_tools(step.tools[len(step.tools) - len(step.message.tools) :], sends, turn)
            yield
        for toolset, (sends, turn) in self._toolsets.items():
            self._add_tools(toolset.tools, sends, turn)
            yield
        expenses = [each for each in self._expenses.values() if each.sends.tokens]
        unused = (each for each in expenses if each.tool and each.tool not in self._called)
        self.costliest = nlargest(_MOST_RANKED, expenses, key=lambda each: each.sends.tokens)
        self.never_called = sorted(unused, key=lambda each: -each.sends.tokens)
        self._steps, self._expenses = {}, {}

    def _add_tools(self, tools: tuple[Tool, ...], sends: Sends, turn: int) -> None:
        for tool in tools:
            if tool.user_defined:
                expense = self._expense(
                    ("tool", tool.name), f"declaration of {tool.name}", turn, tool.pointer
                )
                expense.tool = tool.name
                expense.sends.add(sends, tool_size(tool))
