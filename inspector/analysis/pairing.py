"""Pairs each result with its call, one message at a time, as each provider does.

It only notes how they pair. The rules judge whether that is a fault.
"""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from inspector.analysis.id_index import IdIndex
from inspector.analysis.lineage import Lineage, source_of
from inspector.analysis.turn import Link, SentCall, Step, Waiting
from inspector.dialects.constraints import Constraints
from inspector.model.canonical import Call, Result, Role


class _OpenCall(NamedTuple):
    sent: SentCall
    group: Waiting


def _open_calls(groups: Iterable[Waiting]) -> list[_OpenCall]:
    """From groups that come latest first: their calls, oldest first."""
    return [_OpenCall(sent, group) for group in reversed(list(groups)) for sent in group.calls]


class Pairing:
    """Works out the calls, the links and the waiting calls of one new step.

    Waiting calls are in groups, one for each reply. Steps share them, so a change makes a copy.
    """

    def __init__(
        self, step: Step, constraints: Constraints, ids: IdIndex, lineage: Lineage
    ) -> None:
        """`step` has everything but those. `ids` is of the history before it."""
        self._step, self._ids, self._lineage = step, ids, lineage
        self._window = window = constraints.result_window
        self._by_name = "results-by-name" in constraints.traits
        self._role_before = step.before.message.role if step.before else "system"
        self.calls: list[SentCall] = []
        self._own_ids: set[str | None] = set()
        self.links: list[Link] = []
        self.waiting = step.waiting
        role = step.message.role
        if self.waiting and self._closes_window(role):
            self._cut_off(step.pointer)
        for part in step.message.parts:
            if isinstance(part, Call) and not part.server:
                self._add_call(part)
            elif isinstance(part, Result) and not part.server:
                # A hosted shell's output looks like a local one's. Only its call tells.
                if window != "anywhere" or not ids.with_id("server-call", part.id):
                    self.links.append(self._link(part))
            elif window == "next-user-turn" and role == "user":
                self._cut_off(step.pointer + part.pointer)

    def _closes_window(self, role: Role) -> bool:
        if self._window == "tool-messages":
            return role != "tool"
        if self._window == "next-user-turn":
            return role == "assistant" and self._role_before != "assistant"
        return self._window == "next-message" and self._role_before != "assistant"

    def _groups(self) -> Iterator[Waiting]:
        return self.waiting.backwards() if self.waiting else iter(())

    def _in_window(self) -> list[Waiting]:
        """The groups whose results are not overdue, latest first."""
        return list(takewhile(lambda group: group.cut_off_at is None, self._groups()))

    def _cut_off(self, at: str) -> None:
        if due := self._in_window():
            self.waiting = due[-1].before
            for group in reversed(due):
                self.waiting = Waiting(self.waiting, group.calls, at)

    def _stop_waiting(self, sent: SentCall, holder: Waiting) -> None:
        is_last = holder is self.waiting
        later = [] if is_last else list(takewhile(lambda g: g is not holder, self._groups()))
        index = holder.calls.index(sent)
        rest = holder.calls[:index] + holder.calls[index + 1 :]
        self.waiting = Waiting(holder.before, rest, holder.cut_off_at) if rest else holder.before
        for group in reversed(later):
            self.waiting = Waiting(self.waiting, group.calls, group.cut_off_at)

    def _waiting_with_id(self, identifier: str | None) -> list[_OpenCall]:
        """Oldest first. The search ends at the first step that has the id."""
        if not (identifier and self.waiting):
            return []
        if (only := self.waiting).before is None:
            return [_OpenCall(sent, only) for sent in only.calls if sent.call.id == identifier]
        holders = self._ids.with_id("call", identifier)
        if not holders and identifier not in self._own_ids:
            return []
        oldest = holders[0].depth if holders else self._step.depth
        groups = takewhile(lambda group: group.calls[-1].depth >= oldest, self._groups())
        oldest_first = reversed(list(groups))
        return [_OpenCall(s, g) for g in oldest_first for s in g.calls if s.call.id == identifier]

    def _add_call(self, call: Call) -> None:
        step, origin = self._step, self._step.origin
        continues_reply = self._role_before == "assistant"
        siblings = self.waiting.calls if continues_reply and self.waiting else self.calls
        source = source_of(call, origin, {each.source for each in siblings}) if origin else None
        if source:
            call.share_values_of(source)
        if origin and source and call.id and not source.id:
            self._lineage.add_alias(call.id, origin)
        reuse = len(self._ids.with_id("call", call.id))
        shares_id_in: Literal["message", "history"] | None = "history" if reuse else None
        for twin, holder in self._waiting_with_id(call.id):
            if continues_reply or twin.depth == step.depth:
                reuse, shares_id_in = twin.reuse, "message"
                if call.item_id and twin.call.item_id == call.item_id:
                    # One item sent twice is one call.
                    shares_id_in = None
                    self._stop_waiting(twin, holder)
                break
        place = step.pointer, step.depth, len(self.calls)
        sent = SentCall(
            call, *place, origin, source, step.origin_is_sure, step.blind, reuse, shares_id_in
        )
        self.calls.append(sent)
        self._own_ids.add(call.id)
        last = self.waiting
        reply_depth = step.depth - 1 if continues_reply else step.depth
        if last and last.cut_off_at is None and last.calls[-1].depth >= reply_depth:
            self.waiting = Waiting(last.before, (*last.calls, sent))
        else:
            self.waiting = Waiting(last, (sent,))

    def _link(self, result: Result) -> Link:
        if found := self._answered_by(result):
            self._stop_waiting(*found)
            return Link(result, found.sent, "answer", found.group.cut_off_at)
        if callers := self._ids.with_id("call", result.id):
            sent = next(each for each in callers[-1].calls if each.call.id == result.id)
            is_answered = self._ids.with_id("result", result.id) or any(
                link.result.id == result.id and not link.result.running for link in self.links
            )
            is_late_news = result.running and self._window == "anywhere"
            is_duplicate = is_answered and not is_late_news
            return Link(result, sent, "duplicate" if is_duplicate else "update")
        if found := self._meant_by(result):
            self._stop_waiting(*found)
            return Link(result, found.sent, "wrong-id")
        return Link(result, None, "orphan", dropped_from=self._lineage.maker_of(result.id))

    def _answered_by(self, result: Result) -> _OpenCall | None:
        """By id, or by name and order where either side has no id. Overdue calls come last."""
        if len(same_id := self._waiting_with_id(result.id)) == 1:
            return same_id[0]
        if same_id:
            return min(same_id, key=lambda each: each.group.cut_off_at is not None)
        by_name = self._by_name
        if result.id and not by_name:
            return None
        fits_any_id = by_name and not result.id
        for groups in (self._in_window(), self._groups()):
            for each in _open_calls(groups):
                if each.sent.call.name == result.name and (fits_any_id or not each.sent.call.id):
                    return each
        due = _open_calls(self._in_window())
        return next((each for each in due if fits_any_id or not each.sent.call.id), None)

    def _meant_by(self, result: Result) -> _OpenCall | None:
        """The waiting call that a result with an unknown id was evidently meant for."""
        claimed = {other.id for other in self._step.message.results if other is not result}
        due = [each for each in _open_calls(self._in_window()) if each.sent.call.id not in claimed]
        by_item = next((each for each in due if each.sent.call.item_id == result.id), None)
        belongs_elsewhere = self._step.blind or self._lineage.maker_of(result.id)
        return by_item if belongs_elsewhere or (by_item and result.id) else next(iter(due), None)
