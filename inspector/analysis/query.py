"""Filtering turns, and searching them for text."""

from collections.abc import Callable, Iterator

from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Reasoning, Text
from inspector.model.errors import InspectorError
from inspector.model.finding import Side
from inspector.model.jsontext import Json, dumps
from inspector.model.pointer import child


def _has_status(turn: Turn, wanted: str) -> bool:
    if wanted in ("ok", "failed"):
        return turn.failed == (wanted == "failed")
    return str(turn.exchange.status).startswith(wanted.rstrip("x"))


FILTERS: dict[str, Callable[[Turn, str], bool]] = {
    "provider": lambda turn, wanted: wanted in turn.dialect.name,
    "model": lambda turn, wanted: wanted in turn.model.lower(),
    "tool": lambda turn, wanted: any(wanted in call.name.lower() for call in turn.reply.calls),
    "status": _has_status,
    "severity": lambda turn, wanted: any(m.finding.severity.startswith(wanted) for m in turn.marks),
    "rule": lambda turn, wanted: any(wanted in mark.finding.rule for mark in turn.marks),
    "conversation": lambda turn, wanted: wanted == str(turn.conversation),
}


def parse_filter(text: str) -> Callable[[Turn], bool]:
    """Terms such as `tool:search status:4xx` must all hold. A bare word may fit any field."""
    terms = []
    for word in text.lower().split():
        name, colon, wanted = word.partition(":")
        tests = [test for field, test in FILTERS.items() if not colon or field.startswith(name)]
        if not tests:
            raise InspectorError(f"there is no filter {name!r}; use {', '.join(FILTERS)}")
        terms.append((tests, (wanted if colon else word).split(",")))
    return lambda turn: all(
        any(test(turn, w) for test in tests for w in wanted) for tests, wanted in terms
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
        for key, value in request.raw.items() if self._first_time(request) else ():
            if self._first_time((key, request.toolset if key == "tools" else dumps(value))):
                yield from (("request", at) for at in _nodes_with(needle, value, child("", key)))
        fresh = []
        for step in turn.step.backwards():
            if not self._first_time(step):
                break
            fresh += [step] if step.origin is None else []
        for step in reversed(fresh):
            yield from (
                ("request", at) for at in _nodes_with(needle, step.message.raw, step.pointer)
            )
        if self._in_reply(turn):
            yield from (("response", at) for at in _nodes_with(needle, turn.reply_body(), ""))

    def _in_reply(self, turn: Turn) -> bool:
        """A quick look, which saves putting every stream back together."""
        reply = turn.reply
        texts = [part.text for part in reply.parts if isinstance(part, Text | Reasoning)]
        texts += (
            f"{p.id} {p.name} {p.text or dumps(p.arguments)}"
            for p in reply.parts
            if isinstance(p, Call)
        )
        plain = "" if reply.streamed else turn.exchange.response.decode(errors="replace")
        return any(
            self._needle in text.lower()
            for text in (*texts, plain, reply.error.message if reply.error else "")
        )
