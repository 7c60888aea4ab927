"""Builds the steps of a turn's history, checking only what its parent did not already carry."""

from functools import lru_cache

from msgspec.structs import replace

from inspector.analysis.checker import Checker
from inspector.analysis.lineage import HistoryReader, Lineage
from inspector.analysis.pairing import Pairing
from inspector.analysis.rules.reasoning import UNTIL_NEXT_PROMPT
from inspector.analysis.thread import Thread
from inspector.analysis.turn import Pending, Step, Turn
from inspector.dialects.base import Dialect
from inspector.model.body import BodyPool, History
from inspector.model.canonical import Call, Layout, Message
from inspector.model.jsontext import encode
from inspector.model.pointer import replaced, resolve

ROOT = Step(None, Message("system"))
_BLIND_ROOT = Step(None, Message("system"), blind=True)
_OPEN_CONVERSATIONS = 512


class StepBuilder:
    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        self._pool = BodyPool()
        self._readers: dict[Dialect, HistoryReader] = {}
        self._thread_of = lru_cache(_OPEN_CONVERSATIONS)(lambda _conversation: Thread())

    def build(self, turn: Turn, checker: Checker) -> None:
        """Set the turn's meaning, parent, conversation and step."""
        request = turn.request
        if turn.dialect not in self._readers:
            self._readers[turn.dialect] = HistoryReader(turn.dialect)
        reader = self._readers[turn.dialect]
        history, first_index = self._history(turn)
        turn.meaning = reader.meaning(history)
        state = request.previous_id or request.conversation_id
        if holder := state and self._lineage.holder_of(state):
            turn.parent, step = holder, _stored(holder)
            turn.meaning = hash((turn.meaning, holder.number))
        elif request.state_at or not request.raw:
            step = _BLIND_ROOT
        else:
            turn.parent = self._lineage.parent(reader, history)
            step = _shared_step(turn, history, first_index, checker)
        self._lineage.add_request(turn)
        checker.context.thread = thread = self._thread_of(turn.conversation)
        for node in history.nodes(step.depth - step.stored) if history else ():
            thread.move_to(step)
            pointer = request.history_at
            if first_index is not None:
                pointer += f"/{first_index + node.length - 1}"
            step = self._extend(step, node, pointer, reader, checker)
        turn.step = step

    def _history(self, turn: Turn) -> tuple[History | None, int | None]:
        """The history and the index of its first item, which is None if it is not an array."""
        request = turn.request
        left = resolve(request.raw, request.history_at) if request.raw else None
        if type(left) is not list:
            return self._pool.extend(
                None, [encode(left)] if type(left) in (str, dict) else []
            ), None
        body = turn.exchange.request
        if body.history or body.lead or not left:
            return body.history, len(left)
        # Irregular spacing kept the body whole, so its items are cut out here.
        turn.request = replace(
            request,
            system=tuple(p for p in request.system if not p.pointer.startswith(request.history_at)),
            raw=replaced(request.raw, request.history_at, []),
        )
        return self._pool.extend(None, map(encode, left)), 0

    def _extend(
        self, before: Step, node: History, pointer: str, reader: HistoryReader, checker: Checker
    ) -> Step:
        message, context = reader.message(node), checker.context
        maker = None
        if message.hides_history:
            message, maker = self._lineage.resolved(message)
        step = Step(before, message, node, pointer, before.depth + 1, before.stored)
        step.blind = before.blind or message.hides_history
        declared = tuple(replace(tool, pointer=pointer + tool.pointer) for tool in message.tools)
        step.tools = before.tools + declared
        step.removed_tools = before.removed_tools + message.removed_tools
        if declared and step.removed_tools:
            step.removed_tools = tuple(set(step.removed_tools) - {tool.name for tool in declared})
        if maker:
            step.origin, step.origin_is_sure, step.is_reference = maker, True, True
        elif message.role == "assistant":
            meaning = reader.meaning_before_run(node)
            step.origin, step.origin_is_sure = self._lineage.origin(message, meaning)
            if step.origin is None and before.message.role == "assistant" and not message.calls:
                step.origin, step.origin_is_sure = before.origin, before.origin_is_sure
            step.prefix_is_intact = step.origin is not None and step.origin.meaning == meaning
        faults = [replace(fault, pointer=pointer + fault.pointer) for fault in message.faults]
        faults += Pairing(step, before, context.turn, context.thread, self._lineage).run()
        faults += (*checker.tools(declared), *checker.run("step", step))
        step.faults = before.faults
        if step.faults and step.is_prompt:
            step.faults = tuple(f for f in step.faults if f.rule not in UNTIL_NEXT_PROMPT)
        step.faults += tuple(faults)
        return step


def _shared_step(
    turn: Turn, history: History | None, first_index: int | None, checker: Checker
) -> Step:
    """The last step of the parent's history that this turn resends byte for byte."""
    parent = turn.parent
    if (
        not (parent and history and first_index is not None)
        or parent.step.stored
        or parent.request.state_at
    ):
        return ROOT
    same_place = (parent.dialect, parent.on_vendor_host) == (turn.dialect, turn.on_vendor_host)
    if not same_place or checker.step_rules(parent) != checker.step_rules(turn):
        return ROOT
    node: History | None = history
    for step in parent.step.backwards():
        node = node and node.first(step.depth)
        if node is step.node:
            same_pointer = (
                step.pointer == f"{turn.request.history_at}/{first_index + step.depth - 1}"
            )
            return step if same_pointer else ROOT
    return ROOT


def _stored(holder: Turn) -> Step:
    """The history that the provider keeps after a turn: its request, then its reply."""
    before, reply = holder.step, holder.reply
    depth = before.depth + 1
    step = Step(before, Message("assistant", reply.parts), depth=depth, stored=depth)
    step.origin, step.origin_is_sure = holder, True
    step.tools = tuple(replace(t, pointer="", layout=Layout()) for t in before.tools + reply.tools)
    # A background reply was not final when it was seen.
    step.blind = before.blind or reply.stop in ("pending", None) or not reply.complete
    calls = (part for part in reply.parts if isinstance(part, Call) and not part.server)
    step.calls = tuple(Pending(call, step, call) for call in calls)
    step.waiting = tuple(p for p in before.waiting if p.call.may_wait) + step.calls
    return step
