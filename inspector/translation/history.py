"""Translates a history step by step, so that a resent step is translated once."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.turn import Link, Step
from inspector.model.body import BodyPool, History
from inspector.model.canonical import Call, Part, Result, Role, Text
from inspector.model.chains import fold_chain
from inspector.model.jsontext import encode
from inspector.providers import quirks_of
from inspector.translation.adapt import Adapter

_STILL_RUNNING = Text("(still running)")
_NO_WORDS = Text("(empty)")
_GO_ON = Text("Continue.")
_STAND_IN_PROMPT = Text("(Earlier messages are held by the original provider.)")


class _Round(Struct, frozen=True):
    """One side's message and, after an assistant's, the results of its calls."""

    role: Role
    parts: tuple[Part, ...]
    results: tuple[Result, ...] = ()
    moved: tuple[Part, ...] = ()
    may_wait: tuple[Call, ...] = ()

    @property
    def is_prefill(self) -> bool:
        return self.role == "assistant" and not any(isinstance(p, Call) for p in self.parts)


class _Progress(Struct, frozen=True):
    written: History | None = None
    rounds: tuple[_Round, ...] = ()
    """Not written yet, since later steps may add to them."""
    system: tuple[Part, ...] = ()


class HistoryTranslator:
    """Puts each result where the target wants it, unless it was out of place in the source too."""

    def __init__(self, adapter: Adapter, pool: BodyPool) -> None:
        self._adapter, self._pool = adapter, pool
        self._done: dict[Step, _Progress] = {}

    def translate(self, last: Step, model: str) -> tuple[History | None, tuple[Part, ...]]:
        """The target's history, and any system text that must move out of it."""
        progress = fold_chain(last, self._done, _Progress(), self._advance)
        rounds = progress.rounds
        if rounds and rounds[-1].is_prefill and self._adapter.target.has("needs-visible-text"):
            rounds = rounds[:-1] + self._closing(rounds[-1], last.pointer, model)
        return self._write(progress.written, rounds), progress.system

    def _closing(self, prefill: _Round, pointer: str, model: str) -> tuple[_Round, ...]:
        """Newer models refuse a prefill, and older ones refuse white space at its end."""
        if "no-prefill" in quirks_of(model):
            what = "a user message, since the history may not end without one"
            self._adapter.lose(pointer, what, "added", material=True)
            return prefill, _Round("user", (_GO_ON,))
        *parts, last = prefill.parts
        if isinstance(last, Text) and last.text[-1:].isspace():
            self._adapter.lose(pointer, "white space at the end of a prefill")
            last = Text(last.text.rstrip())
        return (replace(prefill, parts=(*parts, last)),)

    def _write(self, history: History | None, rounds: tuple[_Round, ...]) -> History | None:
        write = self._adapter.target.write_messages
        for each in rounds:
            answered = {result.id for result in each.results}
            waiting = (call for call in each.may_wait if call.id not in answered)
            results = (*each.results, *(Result(c.id, c.name, (_STILL_RUNNING,)) for c in waiting))
            items = write(each.role, each.parts)
            if results:
                items += write("user", results + each.moved)
            history = self._pool.extend(history, map(encode, items))
        return history

    def _advance(self, progress: _Progress, step: Step) -> _Progress:
        adapter, message = self._adapter, step.message
        adapter.prefix = step.pointer
        losses_before = len(adapter.losses)
        adapter.extras(message.extras)
        rounds, system = list(progress.rounds), progress.system
        if message.role == "assistant":
            self._add_reply(rounds, step)
        elif message.role == "system" and not adapter.target.has("system-messages"):
            if moved := adapter.content(message.parts):
                adapter.change("", "a system message moves into the system prompt")
                system += tuple(moved)
        else:
            self._add_user(rounds, step, fresh=progress.written is None and not rounds)
        if step.node is None:
            # A stored reply is not in this request, and its losses were listed with the reply.
            del adapter.losses[losses_before:]
        adapter.prefix = ""
        expecting = step.waiting and step.waiting.cut_off_at is None
        closed = 0 if expecting else max(0, len(rounds) - 1)
        written = self._write(progress.written, tuple(rounds[:closed]))
        return _Progress(written, tuple(rounds[closed:]), system)

    def _add_reply(self, rounds: list[_Round], step: Step) -> None:
        adapter = self._adapter
        parts: list[Part] = []
        may_wait: list[Call] = []
        for part in step.message.parts:
            if not isinstance(part, Call):
                parts += adapter.content([part])
            elif call := adapter.sent_call(part, step):
                parts.append(call)
                if part.may_wait:
                    what = "an asynchronous call is answered at once"
                    adapter.change(part.pointer, what, material=True)
                    may_wait.append(call)
        last = rounds[-1] if rounds else None
        # Where results have messages of their own, two assistant messages in a row are two replies.
        joins = adapter.source.constraints.result_window != "tool-messages"
        if last and last.role == "assistant" and not last.results and joins:
            joined = (*last.parts, *parts)
            rounds[-1] = replace(last, parts=joined, may_wait=(*last.may_wait, *may_wait))
        elif parts:
            rounds.append(_Round("assistant", tuple(parts), may_wait=tuple(may_wait)))

    def _add_user(self, rounds: list[_Round], step: Step, *, fresh: bool) -> None:
        links = {link.result: link for link in step.links}
        parts: list[Part] = []
        for part in step.message.parts:
            if isinstance(part, Result) and part in links:
                parts += self._place(rounds, links[part], step, fresh=fresh and not rounds)
            else:
                parts += self._adapter.content([part])
        if (
            not (parts or links)
            and step.is_prompt
            and self._adapter.target.has("needs-visible-text")
        ):
            parts = [_NO_WORDS]
            self._adapter.lose("", "some words in a message that would be empty", "added")
        if parts:
            role: Role = "system" if step.message.role == "system" else "user"
            rounds.append(_Round(role, tuple(parts)))

    def _place(self, rounds: list[_Round], link: Link, step: Step, *, fresh: bool) -> list[Part]:
        """Put a result behind its call. One that was out of place stays so, and is returned."""
        adapter = self._adapter
        source, sent = link.result, link.sent
        result, moved = adapter.result(link)
        if sent is None and step.blind:
            what = "a stand-in for a call that the provider holds"
            adapter.lose(source.pointer, what, "added", material=True)
            if fresh:
                rounds.append(_Round("user", (_STAND_IN_PROMPT,)))
            stand_in = Call(result.id, result.name, {})
            rounds.append(_Round("assistant", (stand_in,), (result,), tuple(moved)))
            return []
        if sent and link.cut_off_at is None:
            call_id = adapter.call_id(sent)
            for index in reversed(range(len(rounds))):
                each = rounds[index]
                if any(isinstance(part, Call) and part.id == call_id for part in each.parts):
                    earlier = [r for r in each.results if r.id == result.id]
                    if earlier and any(r.running for r in (*earlier, source)):
                        break
                    result.running = source.running
                    results = (*each.results, result)
                    rounds[index] = replace(each, results=results, moved=(*each.moved, *moved))
                    return []
        if sent and _was_running(step, source.id):
            what = "a further result of a running call becomes text"
            adapter.change(source.pointer, what, material=True)
            return [*result.content, *moved]
        return [result, *moved]


def _was_running(step: Step, identifier: str | None) -> bool:
    results = (link.result for earlier in step.backwards() for link in earlier.links)
    return any(result.running and result.id == identifier for result in results)
