"""Runs the rules that apply to one dialect."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from inspector.analysis.limits import Profile
from inspector.analysis.rules import RULES
from inspector.analysis.rules.base import Check, Rule, Scope, TurnContext
from inspector.analysis.turn import Turn
from inspector.dialects.base import Dialect
from inspector.model.canonical import Tool, Toolset
from inspector.model.finding import Fault, Severity


def severity_of(fault: Fault, on_vendor_host: bool = True) -> Severity:
    rule = RULES[fault.rule]
    severity = fault.severity or rule.severity
    if severity == "error" and not on_vendor_host:
        return fault.elsewhere or ("error" if rule.any_host else "warning")
    return severity


class Checker:
    def __init__(
        self, profile: Profile, dialect: Dialect, on_vertex: bool = False, *, enabled: bool = True
    ) -> None:
        self.context = TurnContext(profile, dialect, on_vertex)
        self._checks: dict[Scope, list[tuple[Rule, Check]]] = defaultdict(list)
        for rule in RULES.values() if enabled else ():
            if dialect.name in rule.dialects or not rule.dialects:
                for scope, check in rule.checks:
                    self._checks[scope].append((rule, check))
        self._toolsets: dict[Toolset, tuple[Fault, ...]] = {}

    def run(self, scope: Scope, subject: Any) -> list[Fault]:
        return [
            fault if fault.rule else replace(fault, rule=rule.id)
            for rule, check in self._checks[scope]
            if rule.applies is None or rule.applies(self.context.turn)
            for fault in check(subject, self.context)
        ]

    def step_rules(self, turn: Turn) -> list[bool]:
        """Turns can share checked steps only if the same rules apply to both."""
        return [rule.applies(turn) for rule, _ in self._checks["step"] if rule.applies]

    def tools(self, tools: Iterable[Tool]) -> list[Fault]:
        return [fault for tool in tools if tool.user_defined for fault in self.run("tool", tool)]

    def toolset(self, toolset: Toolset) -> tuple[Fault, ...]:
        if toolset not in self._toolsets:
            found = *toolset.faults, *self.run("toolset", toolset), *self.tools(toolset.tools)
            self._toolsets[toolset] = found
        return self._toolsets[toolset]
