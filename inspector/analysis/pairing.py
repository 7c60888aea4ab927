"""Pairs each result with its call, one message at a time, as each provider does."""

from msgspec.structs import replace

from inspector.analysis.lineage import Lineage, source_of
from inspector.analysis.thread import Thread
from inspector.analysis.turn import Answer, Link, Outcome, Pending, Step, Turn
from inspector.model.canonical import Call, Result
from inspector.model.finding import Fault, Severity
from inspector.model.text import clip, quote

_WINDOWS = {
    "tool-messages": "Put the `tool` messages directly after the assistant message with the calls.",
    "next-user-turn": "Put every `tool_result` at the start of the next user message, before text.",
    "next-message": "Put all the responses together in the content that follows the calls.",
    "anywhere": "",
}


def describe(call: Call) -> str:
    return f"{clip(call.name, 60) or 'nameless'} call" + (f" {quote(call.id)}" if call.id else "")


def record_answer(
    pending: Pending, outcome: Outcome, turn: Turn, step: Step, result: Result | None
) -> None:
    """Tell the turn that made a call what became of it. A good answer is never overruled."""
    if pending.source and (origin := pending.step.origin):
        known = origin.answers.get(pending.source)
        replaces_progress = known and known.result and known.result.running and result
        if (
            not known
            or replaces_progress
            or (known.outcome != "answered" and outcome == "answered")
        ):
            origin.answers[pending.source] = Answer(outcome, turn, step, result)


class Pairing:
    """Fills in the calls, links and waiting calls of one new step."""

    def __init__(
        self, step: Step, before: Step, turn: Turn, thread: Thread, lineage: Lineage
    ) -> None:
        self._step, self._before, self._turn = step, before, turn
        self._thread, self._lineage = thread, lineage
        self._window = turn.dialect.result_window
        self._waiting = list(before.waiting)
        self._faults: list[Fault] = []

    def run(self) -> list[Fault]:
        step, role = self._step, self._step.message.role
        if self._waiting and self._message_closes_window():
            self._cut_off(step.pointer)
        for part in step.message.parts:
            if isinstance(part, Call) and not part.server:
                self._add_call(part)
            elif isinstance(part, Result) and not part.server:
                self._add_result(part)
            elif self._window == "next-user-turn" and role == "user":
                self._cut_off(step.pointer + part.pointer)
        step.waiting = tuple(self._waiting)
        return self._faults

    def _message_closes_window(self) -> bool:
        role, role_before = self._step.message.role, self._before.message.role
        if self._window == "tool-messages":
            return role != "tool"
        if self._window == "next-user-turn":
            return role == "assistant" and role_before != "assistant"
        return self._window == "next-message" and role_before != "assistant"

    def _cut_off(self, at: str) -> None:
        self._waiting = [
            replace(pending, cut_off_at=at) if pending.cut_off_at is None else pending
            for pending in self._waiting
        ]

    def _fault(
        self,
        rule: str,
        at: str,
        message: str,
        fix: str = "",
        severity: Severity | None = None,
        origin: Turn | None = None,
        subject: str = "",
    ) -> None:
        number = origin.number if origin else None
        self._faults.append(
            Fault(at, message, fix, rule, severity, origin_turn=number, subject=subject)
        )

    def _add_call(self, call: Call) -> None:
        step, before = self._step, self._before
        earlier = self._thread.with_id("call", call.id)
        siblings = (*(before.waiting if before.message.role == "assistant" else ()), *step.calls)
        twin = next((p for p in siblings if call.id and p.call.id == call.id), None)
        taken = {sibling.source for sibling in siblings}
        source = source_of(call, step.origin, taken) if step.origin else None
        if step.origin and source and call.id and not source.id:
            self._lineage.add_alias(call.id, step.origin)
        if twin and call.item_id and twin.call.item_id == call.item_id:
            # One item sent twice is one call. The rule on duplicate items reports it.
            self._waiting = [pending for pending in self._waiting if pending is not twin]
        elif twin or earlier:
            self._report_shared_id(
                call, in_one_message=twin is not None, as_issued=source is not None
            )
        pending = Pending(call, step, source, twin.reuse if twin else len(earlier))
        step.calls += (pending,)
        self._waiting.append(pending)

    def _report_shared_id(self, call: Call, *, in_one_message: bool, as_issued: bool) -> None:
        dialect, at = self._turn.dialect, self._step.pointer + call.id_at
        where = "another call of the same message" if in_one_message else "an earlier call"
        message = f"the id {quote(call.id)} is also the id of {where}"
        if as_issued and not in_one_message and not self._turn.on_vendor_host:
            # Some servers number the calls of each reply afresh, and take their own ids back.
            if not any(fault.rule == "duplicate-call-id" for fault in self._before.faults):
                self._fault("duplicate-call-id", at, message, severity="note")
            return
        rejected = dialect.name == "anthropic" or (in_one_message and dialect.provider == "openai")
        severity: Severity | None = None if rejected else "warning"
        self._fault("duplicate-call-id", at, message, severity=severity, origin=self._step.origin)

    def _add_result(self, result: Result) -> None:
        step = self._step
        pending = self._match(result)
        if pending is None:
            self._add_unmatched(result)
            return
        self._link(result, pending)
        at, origin = step.pointer + result.pointer, pending.step.origin
        if step.message.role == "assistant":
            message = f"the result of the {describe(pending.call)} is in an assistant message"
            self._fault("result-order", at, message, _WINDOWS[self._window], origin=origin)
        elif pending.cut_off_at is not None:
            message = (
                f"the result of the {describe(pending.call)} does not directly follow the call"
            )
            if self._window == "next-user-turn" and pending.cut_off_at.startswith(
                step.pointer + "/"
            ):
                at = pending.cut_off_at
                message = f"this block stands before the result of the {describe(pending.call)}"
            self._fault("result-order", at, message, _WINDOWS[self._window], origin=origin)

    def _match(self, result: Result) -> Pending | None:
        """By id, or by name and order where either side has no id. Recent calls come first."""
        waiting = sorted(self._waiting, key=lambda pending: pending.cut_off_at is not None)
        if result.id and (found := [p for p in waiting if p.call.id == result.id]):
            return found[0]
        by_name = self._window == "next-message"
        loose = [p for p in waiting if not p.call.id or (by_name and not result.id)]
        if result.id and not by_name:
            return None
        named = [pending for pending in loose if pending.call.name == result.name]
        return next(iter(named or [p for p in loose if p.cut_off_at is None]), None)

    def _link(self, result: Result, pending: Pending, *, wrong_id: bool = False) -> None:
        self._step.links += (Link(result, pending, wrong_id),)
        self._waiting = [
            other
            for other in self._waiting
            if other.call is not pending.call or other.step is not pending.step
        ]
        record_answer(
            pending, "wrong-id" if wrong_id else "answered", self._turn, self._step, result
        )

    def _add_unmatched(self, result: Result) -> None:
        step, at = self._step, self._step.pointer + result.id_at
        callers = self._thread.with_id("call", result.id)
        called = (
            next((p for p in callers[-1].calls if p.call.id == result.id), None)
            if callers
            else None
        )
        if called:
            answered = self._thread.with_id("result", result.id) or any(
                link.result.id == result.id and not link.result.running for link in step.links
            )
            step.links += (Link(result, called),)
            if answered:
                severity: Severity | None = (
                    "warning" if self._turn.dialect.name == "openai-responses" else None
                )
                message = f"the {describe(called.call)} already has a result"
                self._fault("duplicate-result", at, message, "", severity, called.step.origin)
            else:
                record_answer(called, "answered", self._turn, step, result)
            return
        label = f"the result for {quote(result.id or result.name)}"
        if meant := self._meant(result):
            self._link(result, meant, wrong_id=True)
            self._report_wrong_id(result, meant, at)
            return
        step.links += (Link(result, None),)
        maker = self._lineage.maker_of(result.id)
        if step.blind:
            self._fault(
                "unverifiable", at, f"{label} answers a call in history that the provider holds"
            )
        elif maker:
            dropped = (
                f"the call was in turn {maker.number}; the history dropped it in turn "
                f"{self._turn.number}"
            )
            fix = "Keep a call and its result together when you trim or rebuild the history."
            self._fault(
                "orphan-result",
                at,
                f"{label} has no call before it: {dropped}",
                fix,
                origin=maker,
                subject=label,
            )
        else:
            self._fault("orphan-result", at, f"{label} has no call before it", subject=label)

    def _meant(self, result: Result) -> Pending | None:
        """The waiting call that a result with an unknown id was evidently meant for."""
        others = {other.id for other in self._step.message.results if other is not result}
        open_calls = [p for p in self._waiting if p.cut_off_at is None and p.call.id not in others]
        if self._step.blind or self._lineage.maker_of(result.id):
            open_calls = [p for p in open_calls if p.call.item_id == result.id]
        by_item = [p for p in open_calls if result.id and p.call.item_id == result.id]
        return next(iter(by_item or open_calls), None)

    def _report_wrong_id(self, result: Result, meant: Pending, at: str) -> None:
        call, origin = meant.call, meant.step.origin
        field = self._turn.dialect.id_fields[1]
        made = f" from turn {origin.number}" if origin else ""
        if not result.id:
            problem = "this result has no id"
        elif result.id == call.item_id:
            problem = f"this result carries the item id {quote(result.id)}, not the `call_id`"
        else:
            problem = f"this result answers {quote(result.id)}, which no call has"
        message = f"{problem}; the {describe(call)}{made} is waiting"
        self._fault(
            "orphan-result",
            at,
            message,
            f"Set `{field}` to {quote(call.id)}.",
            origin=origin,
            subject=problem,
        )
