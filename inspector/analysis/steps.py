"""Builds the steps of a turn's history, reusing those that its parent has already."""

from functools import cache, lru_cache
from itertools import pairwise
from sys import intern

from msgspec.structs import replace

from inspector.analysis.id_index import IdIndex
from inspector.analysis.lineage import HistoryReader, Lineage
from inspector.analysis.pairing import Pairing
from inspector.analysis.turn import SentCall, Step, Turn, Waiting
from inspector.dialects.base import Dialect
from inspector.model.body import BodyPool, History
from inspector.model.canonical import EVERY_TOOL, Call, Layout, Message, Request, Result
from inspector.model.chains import new_links
from inspector.model.jsontext import encode
from inspector.model.pointer import replaced, resolve

ROOT = Step(None, Message("system"))
_BLIND_ROOT = Step(None, Message("system"), blind=True)
_OPEN_CONVERSATIONS = 512


class StepBuilder:
    """Gives a turn its parent, its conversation and its steps. It costs as much as is new in it."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        self._pool = BodyPool()
        self.reader_for = cache(HistoryReader)
        self._ids_of = lru_cache(_OPEN_CONVERSATIONS)(lambda _conversation: IdIndex())

    def placed(self, turn: Turn) -> tuple[Turn, list[Step]]:
        """From a turn that knows only its request: the whole turn, and the steps that are new."""
        reader = self.reader_for(turn.dialect)
        request, history, first_index = self._history(turn)
        meaning = reader.meaning(history)
        parent = None
        state = request.previous_id or request.conversation_id
        if holder := state and self._lineage.holder_of(state):
            parent, step = holder, _stored(holder, request.inherits_tools)
            if request.inherits_tools:
                held = holder.request
                system = held.system or held.held_system
                request = replace(request, hides_tools=held.hides_tools, held_system=system)
            meaning = hash((meaning, holder.number))
        elif request.state_at or not request.raw:
            step = _BLIND_ROOT
        else:
            parent = self._lineage.parent(reader, history)
            step = _shared_step(turn, parent, history, first_index)
        conversation, twin, retry_of = self._lineage.place(parent, meaning, turn.conversation)
        ids = self._ids_of(conversation)
        nodes = history.nodes(step.depth - step.stored) if history else []
        new = []
        for node in nodes:
            ids.move_to(step)
            index = "" if first_index is None else f"/{first_index + node.length - 1}"
            step = self._unpaired(step, node, intern(request.history_at + index), reader)
            step = self._paired(step, turn.dialect, ids)
            new.append(step)
        whole = replace(
            turn,
            request=request,
            step=step,
            meaning=meaning,
            conversation=conversation,
            parent=parent,
            twin=twin,
            first_twin=twin and (twin.first_twin or twin.number),
            retry_of=retry_of,
        )
        return whole, new

    def _history(self, turn: Turn) -> tuple[Request, History | None, int | None]:
        """The request, its history, and the index of its first item: None if it is no array."""
        request, body = turn.request, turn.exchange.request
        left = resolve(request.raw, request.history_at) if request.raw else None
        if type(left) is not list:
            items = [encode(left)] if type(left) in (str, dict) else []
            return request, self._pool.extend(None, items), None
        if body.history or body.lead or not left:
            return request, body.history, len(left)
        # The body was kept whole, for its spacing or its keys, so its items are cut out here.
        system = tuple(p for p in request.system if not p.pointer.startswith(request.history_at))
        raw = replaced(request.raw, request.history_at, [])
        history = self._pool.extend(None, map(encode, left))
        return replace(request, system=system, raw=raw), history, 0

    def _unpaired(self, before: Step, node: History, pointer: str, reader: HistoryReader) -> Step:
        message = reader.message(node)
        origin = None
        if message.hides_history:
            message, origin = self._lineage.resolved(message)
        is_reference = is_sure = origin is not None
        is_intact = False
        if message.role == "assistant" and not is_reference:
            meaning = reader.meaning_before_run(node)
            origin, is_sure = self._lineage.origin(message, meaning)
            if origin is None and before.message.role == "assistant" and not message.calls:
                origin, is_sure = before.origin, before.origin_is_sure
            is_intact = origin is not None and origin.meaning == meaning
        tools, removed = before.tools, before.removed_tools + message.removed_tools
        if message.tools:
            tools += tuple(tool.moved_to(pointer + tool.pointer) for tool in message.tools)
            removed = tuple(set(removed) - {tool.name for tool in message.tools})
        return Step(
            before=before,
            message=message,
            node=node,
            pointer=pointer,
            depth=before.depth + 1,
            stored=before.stored,
            blind=before.blind or message.hides_history,
            origin=origin,
            origin_is_sure=is_sure,
            is_reference=is_reference,
            prefix_is_intact=is_intact,
            waiting=before.waiting,
            has_shared_ids=before.has_shared_ids,
            tools=tools,
            replaced_at=len(before.tools)
            if EVERY_TOOL in message.removed_tools
            else before.replaced_at,
            removed_tools=removed,
        )

    def _paired(self, step: Step, dialect: Dialect, ids: IdIndex) -> Step:
        """With what the ids in the history before it tell."""
        message = step.message
        if not (step.waiting or message.item_id or {Call, Result} & {*map(type, message.parts)}):
            return step
        pairing = Pairing(step, dialect.constraints, ids, self._lineage)
        return replace(
            step,
            calls=tuple(pairing.calls),
            links=tuple(pairing.links),
            waiting=pairing.waiting,
            has_shared_ids=step.has_shared_ids or any(sent.shares_id_in for sent in pairing.calls),
            repeats_item=bool(ids.with_id("item", message.item_id)),
            lacks_item=_lacking_item(step, ids) if message.item_id else "",
            stray_results=_stray_results(message, ids) if dialect.has("open-server-calls") else (),
        )


def _stray_results(message: Message, ids: IdIndex) -> tuple[Result, ...]:
    served = [part for part in message.parts if type(part) is Result and part.server]
    if not served:
        return ()
    unknown = (result for result in served if not ids.with_id("server-call", result.id))
    return tuple(r for r in unknown if all(call.id != r.id for call in message.calls))


def _lacking_item(step: Step, ids: IdIndex) -> str:
    made = step.origin.reply.item_ids if step.origin else ()
    before = next((a for a, b in pairwise(made) if b == step.message.item_id), "")
    return "" if ids.with_id("item", before) else before


def _shared_step(
    turn: Turn, parent: Turn | None, history: History | None, first_index: int | None
) -> Step:
    """The last step of the parent's history that this turn resends byte for byte."""
    if not (parent and history and first_index is not None) or parent.dialect is not turn.dialect:
        return ROOT
    if parent.step.stored or parent.request.state_at:
        return ROOT
    node: History | None = history
    for step in parent.step.backwards():
        node = node and node.first(step.depth)
        if node is step.node:
            pointer = f"{turn.request.history_at}/{first_index + step.depth - 1}"
            return step if step.pointer == pointer else ROOT
    return ROOT


def _stored(holder: Turn, keeps_tools: bool) -> Step:
    """The history that the provider keeps after a turn: its request, then its reply."""
    before, reply = holder.step, holder.reply
    depth = before.depth + 1
    # A background reply was not final when it was seen.
    blind = before.blind or reply.stop in ("pending", None) or not reply.complete
    made = enumerate(call for call in reply.calls if not call.server)
    calls = tuple(SentCall(call, "", depth, n, holder, call, blind=blind) for n, call in made)
    earlier = new_links(before.waiting, ())[1]
    waiting = (*(sent for link in earlier for sent in link.calls if sent.call.may_wait), *calls)
    tools = holder.tools if keeps_tools else before.tools + reply.tools
    return Step(
        before,
        Message("assistant", reply.parts),
        depth=depth,
        stored=depth,
        blind=blind,
        origin=holder,
        origin_is_sure=True,
        calls=calls,
        waiting=Waiting(None, waiting) if waiting else None,
        tools=tuple(replace(t.moved_to(""), layout=Layout()) for t in tools),
        removed_tools=before.removed_tools,
        replaced_at=before.replaced_at,
    )
