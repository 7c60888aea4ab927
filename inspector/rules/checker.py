"""Runs the rules that apply in one place, each shielded from the others."""

from collections.abc import Callable, Iterable
from itertools import compress

from msgspec.structs import replace

from inspector.analysis.turn import SentCall, Step, Turn
from inspector.dialects.base import Dialect
from inspector.dialects.constraints import Trait
from inspector.model.canonical import Tool, Toolset
from inspector.model.finding import Fault, Finding, Severity, Side
from inspector.privacy.secrets import mask
from inspector.providers.limits import Profile
from inspector.providers.record import Provider
from inspector.rules import signs
from inspector.rules.registry import RULES
from inspector.rules.rule import Context, Memo, Rule, SchemaCache, TurnContext
from inspector.rules.signs import Sign

type _Checks[Subject, Known: Context] = list[
    tuple[Rule, Callable[[Subject, Known], Iterable[Fault]]]
]


class _BySigns[Subject](dict[tuple[bool, ...], _Checks[Subject, TurnContext]]):
    """The checks that are due for each combination of signs."""

    def __init__(self, names: tuple[Sign, ...], checks: _Checks[Subject, TurnContext]) -> None:
        self._names, self._checks = names, checks

    def __missing__(self, key: tuple[bool, ...]) -> _Checks[Subject, TurnContext]:
        present, needed = set(compress(self._names, key)), signs.NEEDED
        self[key] = [(r, c) for r, c in self._checks if c not in needed or needed[c] & present]
        return self[key]


class Checker:
    """For one dialect at one provider. A check that raises is noted, and the others still run."""

    def __init__(
        self,
        profile: Profile,
        dialect: Dialect,
        provider: Provider | None = None,
        rules: Iterable[Rule] | None = None,
        lacking: frozenset[Trait] = frozenset(),
    ) -> None:
        """`lacking` are traits of the dialect that the model does not have."""
        traits = dialect.constraints.traits | (provider.traits if provider else frozenset())
        traits -= lacking
        self.context = Context(
            profile,
            dialect,
            provider,
            traits,
            SchemaCache(),
            Memo(),
            profile.limits_at(provider, dialect),
        )
        self.failures: list[tuple[Rule, Exception]] = []
        """For the caller to take."""
        rules = RULES.values() if rules is None else rules
        own = [rule for rule in rules if rule.holds_for(traits) and rule.id not in profile.disabled]
        self._on_tool = [(rule, rule.on_tool) for rule in own if rule.on_tool]
        self._on_output = [(rule, check) for rule, check in self._on_tool if rule.covers_output]
        self._on_toolset = [(rule, rule.on_toolset) for rule in own if rule.on_toolset]
        self._on_step = _BySigns(signs.STEP_SIGNS, [(r, r.on_step) for r in own if r.on_step])
        self._on_waiting = [(rule, rule.on_waiting) for rule in own if rule.on_waiting]
        self._on_request = _BySigns(
            signs.REQUEST_SIGNS, [(r, r.on_request) for r in own if r.on_request]
        )
        self._on_call = _BySigns(signs.CALL_SIGNS, [(r, r.on_call) for r in own if r.on_call])
        self._on_reply = _BySigns(signs.REPLY_SIGNS, [(r, r.on_reply) for r in own if r.on_reply])
        self._on_refusal = [(rule, rule.on_refusal) for rule in own if rule.on_refusal]
        self._on_usage = [(rule, rule.on_usage) for rule in own if rule.on_usage]
        self._on_relayed = {
            "request": [(r, r.on_relayed_request) for r in own if r.on_relayed_request],
            "response": [(r, r.on_relayed_reply) for r in own if r.on_relayed_reply],
        }

    def _run[Subject, Known: Context](
        self, checks: _Checks[Subject, Known], subject: Subject, context: Known
    ) -> list[Fault]:
        found = []
        for rule, check in checks:
            try:
                for fault in check(subject, context):
                    found.append(replace(fault, rule=rule.id))
            except Exception as problem:
                self.failures.append((rule, problem.with_traceback(None)))
        return found

    def tools(self, tools: Iterable[Tool]) -> list[Fault]:
        faults, context = [], self.context
        for tool in tools:
            if tool.user_defined:
                faults += self._run(self._on_tool, tool, context)
            if tool.output_at:
                faults += self._run(self._on_output, context.schemas.of_results(tool), context)
        return faults

    def toolset(self, toolset: Toolset) -> list[Fault]:
        whole = self._run(self._on_toolset, toolset, self.context)
        return [*toolset.faults, *whole, *self.tools(toolset.tools)]

    def step(self, step: Step, context: TurnContext) -> list[Fault]:
        message = step.message
        faults = [replace(fault, pointer=step.pointer + fault.pointer) for fault in message.faults]
        if message.tools:
            faults += self.tools(step.tools[-len(message.tools) :])
        return faults + self._run(self._on_step[signs.of_step(step)], step, context)

    def waiting(self, calls: Iterable[SentCall], context: TurnContext) -> list[Fault]:
        return [fault for sent in calls for fault in self._run(self._on_waiting, sent, context)]

    def request(self, context: TurnContext) -> list[Fault]:
        output = context.turn.request.output
        faults = self._run(self._on_output, output, self.context) if output else []
        return faults + self._run(
            self._on_request[signs.of_request(context.turn)], context.turn, context
        )

    def refusal(self, context: TurnContext) -> list[Fault]:
        return self._run(self._on_refusal, context.turn, context)

    def usage(self, context: TurnContext) -> list[Fault]:
        return self._run(self._on_usage, context.turn, context)

    def relayed(self, side: Side, inner: Turn, context: TurnContext) -> list[Fault]:
        return self._run(self._on_relayed[side], inner, context)

    def reply(self, context: TurnContext) -> list[Fault]:
        turn, reply = context.turn, context.turn.reply
        # What is left of a plain body after a broken connection is not the provider's fault.
        faults = [] if turn.exchange.failure and not reply.streamed else list(reply.faults)
        calls = reply.calls
        for call in (*calls, *reply.other_calls):
            faults += self._run(self._on_call[signs.of_call(call, turn)], call, context)
        return faults + self._run(self._on_reply[signs.of_reply(turn, bool(calls))], turn, context)


def severity_of(fault: Fault, on_vendor_host: bool = True) -> Severity:
    rule = RULES[fault.rule]
    severity = fault.severity or rule.severity
    if on_vendor_host or severity == "warning":
        return severity
    return fault.elsewhere or ("warning" if severity == "error" and not rule.any_host else severity)


def finding_of(fault: Fault, severity: Severity, turn: int, side: Side, pointer: str) -> Finding:
    """`pointer` is the fault's own, or its closest ancestor that exists."""
    rule = RULES[fault.rule]
    return Finding(
        rule=rule.id,
        severity=severity,
        turn=turn,
        side=side,
        pointer=pointer,
        shown_pointer=mask(pointer),
        inner=fault.inner,
        shown_inner=fault.inner and mask(fault.inner),
        message=mask(fault.message),
        fix=mask(fault.fix) or rule.fix,
        schema_pointer=fault.schema_pointer,
        keyword=mask(fault.keyword),
        origin_turn=fault.origin_turn,
        cause=fault.cause,
        phrase=fault.phrase,
        request_pointer=fault.request_pointer and mask(fault.request_pointer),
    )
