"""Filtering turns, and searching them for text."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from inspector.analysis.conversations import Conversation
from inspector.analysis.turn import Turn
from inspector.model.canonical import Reasoning, Text
from inspector.model.chains import new_links
from inspector.model.errors import InspectorError
from inspector.model.finding import Mark, Side
from inspector.model.jsontext import Json, dumps
from inspector.model.pointer import child


def _has_status(turn: Turn, wanted: str) -> bool:
    if wanted in ("ok", "failed"):
        return turn.failed == (wanted == "failed")
    return str(turn.exchange.status).startswith(wanted.rstrip("x"))


class Listed(NamedTuple):
    """What a filter may look at."""

    turn: Turn
    marks: Sequence[Mark]
    conversation: Conversation


def _is_in(conversation: Conversation, wanted: str) -> bool:
    is_named = conversation.kind != "other" and conversation.kind.startswith(wanted)
    return is_named or wanted.lstrip("#") == str(conversation.number)


type TurnTest = Callable[[Listed], bool]
FILTERS: dict[str, Callable[[Listed, str], bool]] = {
    "provider": lambda it, wanted: wanted in it.turn.dialect.name,
    "model": lambda it, wanted: wanted in it.turn.model.lower(),
    "tool": lambda it, wanted: any(wanted in call.name.lower() for call in it.turn.reply.calls),
    "status": lambda it, wanted: _has_status(it.turn, wanted),
    "severity": lambda it, wanted: any(m.finding.severity.startswith(wanted) for m in it.marks),
    "rule": lambda it, wanted: any(wanted in mark.finding.rule for mark in it.marks),
    "conversation": lambda it, wanted: _is_in(it.conversation, wanted),
}


def parse_filter(text: str) -> TurnTest:
    """Terms such as `tool:search status:4xx` must all hold. A bare word may fit any field."""
    terms = []
    for word in text.lower().split():
        name, colon, wanted = word.partition(":")
        tests = [test for field, test in FILTERS.items() if not colon or field.startswith(name)]
        if not tests:
            raise InspectorError(f"there is no filter {name!r}; use {', '.join(FILTERS)}")
        terms.append((tests, (wanted if colon else word).split(",")))
    return lambda listed: all(
        any(test(listed, w) for test in tests for w in wanted) for tests, wanted in terms
    )


def _nodes_with(needle: str, node: Json, at: str) -> Iterator[str]:
    if type(node) is dict:
        for key, value in node.items():
            if needle in key.lower():
                yield child(at, key)
            else:
                yield from _nodes_with(needle, value, child(at, key))
    elif type(node) is list:
        for index, value in enumerate(node):
            yield from _nodes_with(needle, value, f"{at}/{index}")
    elif needle in (node if type(node) is str else dumps(node)).lower():
        yield at


class Search:
    """Finds text in turns given in order. What is resent is found once, where it first appears."""

    def __init__(self, text: str) -> None:
        self._needle = text.lower()
        self._seen: set[object] = set()

    def _first_time(self, thing: object) -> bool:
        new = thing not in self._seen
        self._seen.add(thing)
        return new

    def hits(self, turn: Turn) -> Iterator[tuple[Side, str]]:
        needle, request = self._needle, turn.request
        envelope = request.raw if self._first_time(request) else {}
        for key, value in envelope.items():
            if self._first_time((key, request.toolset if key == "tools" else dumps(value))):
                yield from (("request", at) for at in _nodes_with(needle, value, child("", key)))
        for step in new_links(turn.step, self._seen)[1]:
            self._seen.add(step)
            if step.node and step.origin is None:
                found = _nodes_with(needle, step.message.raw, step.pointer)
                yield from (("request", at) for at in found)
        if self._in_reply(turn):
            yield from (("response", at) for at in _nodes_with(needle, turn.reply_body(), ""))

    def _in_reply(self, turn: Turn) -> bool:
        """A quick look, which saves putting every stream back together."""
        reply = turn.reply
        texts = [part.text for part in reply.parts if isinstance(part, Text | Reasoning)]
        texts += (f"{c.id} {c.name} {c.text or dumps(c.arguments)}" for c in reply.calls)
        if not reply.streamed:
            texts.append(turn.exchange.response.decode(errors="replace"))
        if reply.error:
            texts.append(reply.error.message)
        return any(self._needle in text.lower() for text in texts)
