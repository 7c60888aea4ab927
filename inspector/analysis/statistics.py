"""Totals of any number of turns: by model, day, tool and rule."""

from collections import Counter, defaultdict
from datetime import date
from functools import lru_cache
from math import log2

from msgspec import Struct

from inspector.analysis.records import TurnRecord
from inspector.model.figures import dollars, plural
from inspector.model.finding import Severity

_QUARTER_HOUR = 900
_STEPS_AN_OCTAVE = 64


class Totals(Struct):
    turns: int = 0
    failed: int = 0
    input: int = 0
    cached: int = 0
    written: int = 0
    output: int = 0
    reasoning: int = 0
    known_cost: float = 0.0
    unpriced: int = 0
    """Turns whose model has no known price."""
    unmetered: int = 0
    """Turns that were answered, but report no usage."""
    model_seconds: float = 0.0
    tool_seconds: float = 0.0

    @property
    def uncached(self) -> int:
        return max(0, self.input - self.cached - self.written)

    @property
    def cost(self) -> float | None:
        return None if self.unpriced or self.unmetered else self.known_cost

    def __iadd__(self, other: Totals) -> Totals:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        return self


class ToolUse(Struct):
    calls: int = 0
    failures: int = 0
    inferred: int = 0
    """Those of the failures that only a result's words tell of."""
    seconds: float = 0.0
    result_size: int = 0


@lru_cache(maxsize=1024)
def _day(quarter_hour: int) -> str:
    return date.fromtimestamp(quarter_hour * _QUARTER_HOUR).isoformat() if quarter_hour else ""


def day_of(record: TurnRecord) -> str:
    """On which the reply has ended, in local time. Empty if the file has no times."""
    return _day(int(record.started and record.started + record.seconds) // _QUARTER_HOUR)


class Statistics:
    """Its size does not depend on the number of turns."""

    def __init__(self) -> None:
        self.tools: dict[str, ToolUse] = defaultdict(ToolUse)
        self.findings: Counter[tuple[str, Severity]] = Counter()
        self.unchecked = 0
        """Turns on which no rule was run."""
        self._groups: dict[tuple[str, str], Totals] = defaultdict(Totals)
        self._first_bytes: Counter[int] = Counter()

    def add(self, record: TurnRecord) -> None:
        usage, group = record.usage, self._groups[record.model, day_of(record)]
        group.turns += 1
        group.failed += record.failed
        group.input += usage.input
        group.cached += usage.cached
        group.written += usage.written
        group.output += usage.output
        group.reasoning += usage.reasoning
        group.model_seconds += record.seconds
        group.tool_seconds += record.tool_seconds
        if record.cost is not None:
            group.known_cost += record.cost
        elif usage:
            group.unpriced += 1
        else:
            group.unmetered += 1
        for call in record.calls:
            use = self.tools[call.name]
            use.calls += 1
            if call.outcome:
                use.failures += 1
                use.inferred += call.outcome == "inferred"
            if call.result_size is not None:
                use.seconds += record.tool_seconds
                use.result_size += call.result_size
        if record.findings is None:
            self.unchecked += 1
        elif record.findings:
            self.findings.update(record.findings)
        if record.first_byte is not None:
            self._first_bytes[round(log2(max(1e-6, record.first_byte)) * _STEPS_AN_OCTAVE)] += 1

    @property
    def median_first_byte(self) -> float | None:
        """Of the streamed replies, to within a percent."""
        left = self._first_bytes.total() / 2
        for step, count in sorted(self._first_bytes.items()):
            if (left := left - count) <= 0:
                return float(2 ** (step / _STEPS_AN_OCTAVE))
        return None

    def _by(self, index: int) -> dict[str, Totals]:
        sums: dict[str, Totals] = defaultdict(Totals)
        for key, group in self._groups.items():
            sums[key[index]] += group
        return sums

    def by_model(self) -> dict[str, Totals]:
        """The costliest first."""
        ranked = sorted(self._by(0).items(), key=lambda m: (-m[1].known_cost, -m[1].input, m[0]))
        return dict(ranked)

    def by_day(self) -> dict[str, Totals]:
        return dict(sorted(self._by(1).items()))

    def by_tool(self) -> dict[str, ToolUse]:
        return dict(sorted(self.tools.items(), key=lambda tool: (-tool[1].calls, tool[0])))

    def totals(self) -> Totals:
        whole = Totals()
        for group in self._groups.values():
            whole += group
        return whole


def tokens_in_words(totals: Totals) -> str:
    share = f" ({totals.cached / totals.input:.0%})" if totals.input else ""
    written = f", {totals.written:,} written to it" if totals.written else ""
    reasoning = f" ({totals.reasoning:,} reasoning)" if totals.reasoning else ""
    cache = f"{totals.uncached:,} uncached, {totals.cached:,} from the cache{share}{written}"
    return f"{totals.input:,} in: {cache}; {totals.output:,} out{reasoning}"


def cost_in_words(statistics: Statistics) -> str:
    totals = statistics.totals()
    if totals.cost is not None:
        return dollars(totals.cost)
    models = [name or "(unnamed)" for name, each in statistics.by_model().items() if each.unpriced]
    listed = ", ".join([*models[:3], *(["…"] if models[3:] else [])])
    reasons = [f"no price is known for {listed}"] if models else []
    reasons += [f"no usage is reported in {plural(totals.unmetered, 'turn')}"] * (
        totals.unmetered > 0
    )
    return f"{short_cost(totals)}: {'; '.join(reasons)}"


def short_cost(totals: Totals) -> str:
    is_partial = totals.cost is None and totals.known_cost > 0
    return f"over {dollars(totals.known_cost)}" if is_partial else dollars(totals.cost)
