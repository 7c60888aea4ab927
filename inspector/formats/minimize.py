"""Shrinks a session to the little that still gives one finding, and no new one."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis import schemas
from inspector.analysis.rules.replies import PROVIDER_ERROR
from inspector.analysis.session import Session
from inspector.analysis.turn import Turn
from inspector.dialects.events import is_stream, read_events
from inspector.model.body import BodyPool
from inspector.model.canonical import Call, Reasoning, Result, Tool
from inspector.model.exchange import Exchange, Headers, without
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, as_list, as_object, encode, try_loads
from inspector.model.pointer import ABSENT, child, keys, parent, replaced, resolve

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_LONGEST_ANCESTRY = 8
_SHORT_BYTES = 1_300
"""Of bodies. Their trace is then under 4 KB."""
_SHORT_TEXT = 24
_MOST_SINGLE_TRIES = 400
_NEEDED_FIELDS = {
    *("model", "max_tokens", "messages", "input", "contents", "request", "response", "id"),
    *("choices", "content", "output", "candidates", "steps", "error", "stop_reason", "status"),
    *("anthropic_version", "project"),
}
_PROSE_KEYS = {"text", "content", "output", "result", "description", "system", "instructions"}
_EXACT_KEYS = re.compile(
    r"(\w+_)?id|name|type|role|model|message|\w*[rR]eason|pattern|enum|const|thinking|definition"
)
"""Their text means something to the provider, or is covered by a signature."""
_KEPT_HEADERS = (
    "content-type",
    "user-agent",
    "anthropic-version",
    "anthropic-beta",
    "request-id",
    "x-request-id",
)


class _Draft(Struct, frozen=True):
    turn: Turn
    request: Json
    reply: Json
    """Parsed, or the bytes of a stream."""


def identity(finding: Finding) -> tuple[object, ...]:
    """What a finding is about, apart from its place, which shrinking moves."""
    about = _QUOTED.findall(finding.message) if finding.severity != "note" else []
    return finding.rule, finding.side, finding.severity, *about


def _few(headers: Headers) -> Headers:
    return tuple(pair for pair in headers if pair[0].lower() in _KEPT_HEADERS)


class _Minimizer:
    def __init__(self, session: Session, finding: Finding) -> None:
        self._profile, self._wanted = session.profile, identity(finding)
        self._has_origin = finding.origin_turn is not None
        self._known = set(map(identity, session.findings))
        self.drafts: list[_Draft] = []

    def exchanges(self, drafts: Sequence[_Draft]) -> list[Exchange]:
        pool, exchanges = BodyPool(), []
        for draft in drafts:
            source = draft.turn.exchange
            reply = draft.reply if type(draft.reply) is bytes else encode(draft.reply)
            kind = (
                "text/event-stream"
                if is_stream(reply) and reply[:1] != b"["
                else "application/json"
            )
            exchange = replace(
                source,
                request_headers=_few(source.request_headers),
                request=pool.split(encode(draft.request))
                if draft.turn.request.raw
                else source.request,
                response_headers=(
                    ("content-type", kind),
                    *_few(without(source.response_headers, "content-type")),
                ),
                response=reply,
                chunks=source.chunks[:0],
                edits=(),
                turn=None,
            )
            exchanges.append(exchange)
        return exchanges

    def attempt(self, drafts: list[_Draft]) -> bool:
        """Keep these drafts if they give the wanted finding and no new one."""
        findings = Session.of(self.exchanges(drafts), self._profile).findings
        found, wanted = (
            set(map(identity, findings)),
            [f for f in findings if identity(f) == self._wanted],
        )
        tells_origin = (
            len(drafts) == 1 or not self._has_origin or any(f.origin_turn for f in wanted)
        )
        if kept := self._wanted in found and found <= self._known and tells_origin:
            self.drafts = drafts
        return kept

    def _remove(
        self,
        units: list[Json],
        without: Callable[[list[Json]], list[_Draft]],
        *,
        neighbours: bool = False,
    ) -> None:
        """Delta debugging: try to drop large runs of units, then ever smaller ones."""
        size, tries = len(units), 0
        while size:
            start = 0
            while start < len(units) and tries < _MOST_SINGLE_TRIES:
                tries += 1
                if self.attempt(without(units[start : start + size])):
                    del units[start : start + size]
                else:
                    # A call and its results go only together, wherever they happen to start.
                    start += 1 if neighbours and size <= 4 else size
            size = size - 1 if size <= 4 and neighbours else (size + 1) // 2 if size > 1 else 0

    def shrink_history(self) -> None:
        """Items go from every turn at once, so that the turns still continue each other."""

        def items(draft: _Draft) -> list[Json]:
            return as_list(resolve(draft.request, draft.turn.request.history_at))

        def without(dropped: list[Json]) -> list[_Draft]:
            gone, drafts = set(map(id, dropped)), []
            for draft in self.drafts:
                kept = _without_items(draft, items(draft), gone) or items(draft)[:1]
                at = draft.turn.request.history_at
                drafts.append(
                    replace(draft, request=replaced(draft.request, at, kept)) if kept else draft
                )
            return drafts

        units = list({id(item): item for draft in self.drafts for item in items(draft)}.values())
        # The opening prompt and the faulty end usually stay, so try all that lies between first.
        for head, tail in ((h, t) for t in range(1, 9) for h in (1, 2, 3)):
            if len(units) > 16 and self.attempt(without(units[head:-tail])):
                del units[head:-tail]
        prompts = [
            unit
            for unit in units
            if as_object(unit).get("role") == "user" or as_object(unit).get("type") == "user_input"
        ]
        self._remove(
            [unit for unit in units if not prompts or unit is not prompts[0]],
            without,
            neighbours=True,
        )

    def shrink_nodes(
        self,
        side: str,
        pointers: Callable[[_Draft], Iterator[str]],
        change: Callable[[Json, str], Json],
    ) -> None:
        """Apply a change at as many of each draft's pointers as the finding allows."""
        for index in range(len(self.drafts)):

            def changed(chosen: list[str], index: int = index) -> list[_Draft]:
                document = getattr(self.drafts[index], side)
                for pointer in chosen:
                    if resolve(document, pointer, ABSENT) is not ABSENT:
                        document = change(document, pointer)
                draft = replace(self.drafts[index], **{side: document})
                return [*self.drafts[:index], draft, *self.drafts[index + 1 :]]

            # Last first, so that removing an element does not move the others.
            self._remove(list(pointers(self.drafts[index]))[::-1], changed)

    def shrink_parallel_calls(self) -> None:
        """A call goes from every turn at once, with its result."""

        def without(dropped: list[str]) -> list[_Draft]:
            drafts = []
            for draft in self.drafts:
                for side, at, identifier in reversed(list(_calls_and_results(draft))):
                    if identifier in dropped:
                        remove = _prune if side == "request" else _delete
                        draft = replace(draft, **{side: remove(getattr(draft, side), at)})
                drafts.append(draft)
            return drafts

        ids = (
            identifier for draft in self.drafts for _, _, identifier in _calls_and_results(draft)
        )
        self._remove(list(dict.fromkeys(ids)), without)

    def shorten_texts(self) -> None:
        """The same text is shortened in the same way everywhere."""

        def shortened(texts: list[str]) -> list[_Draft]:
            chosen = set(texts)
            return [
                replace(d, request=_shorten(d.request, chosen), reply=_shorten(d.reply, chosen))
                for d in self.drafts
            ]

        found = (
            text for draft in self.drafts for text in _long_texts([draft.request, draft.reply], "")
        )
        self._remove(list(dict.fromkeys(found)), shortened)

    def shrink_streams(self) -> None:
        for index, draft in enumerate(self.drafts):
            if type(draft.reply) is not bytes or not is_stream(draft.reply):
                continue

            def with_reply(reply: Json, index: int = index) -> list[_Draft]:
                changed = replace(self.drafts[index], reply=reply)
                return [*self.drafts[:index], changed, *self.drafts[index + 1 :]]

            if not self.attempt(with_reply(draft.turn.reply_body())):
                ends = [0, *(end for _, _, end in read_events(draft.reply))]
                events = [(n, draft.reply[a:b]) for n, (a, b) in enumerate(pairwise(ends))][1:]
                opening = draft.reply[: ends[1]] if events else draft.reply

                def without(
                    dropped: list[Json],
                    events: list[Json] = events,
                    opening: bytes = opening,
                    with_reply: Callable[[Json], list[_Draft]] = with_reply,
                ) -> list[_Draft]:
                    return with_reply(opening + b"".join(e[1] for e in events if e not in dropped))

                self._remove(events, without)


def _without_items(draft: _Draft, items: list[Json], gone: set[int]) -> list[Json]:
    """A reasoning item stays with the item after it, which the provider would refuse alone."""
    kept: list[Json] = []
    is_next_kept = False
    for item in reversed(items):
        is_next_kept = id(item) not in gone or (is_next_kept and _is_reasoning(draft, item))
        kept += [item] if is_next_kept else []
    return kept[::-1]


def _is_reasoning(draft: _Draft, item: Json) -> bool:
    parts = draft.turn.dialect.read_message(item).parts
    return len(parts) == 1 and isinstance(parts[0], Reasoning) and bool(parts[0].item_id)


def _calls_and_results(draft: _Draft) -> Iterator[tuple[str, str, str]]:
    """The side, pointer and id of each, in order."""
    dialect, history_at = draft.turn.dialect, draft.turn.request.history_at
    holders = [
        ("request", f"{history_at}/{index}", dialect.read_message(item).parts)
        for index, item in enumerate(as_list(resolve(draft.request, history_at)))
    ]
    for side, prefix, parts in (
        *holders,
        ("reply", "", dialect.read_reply(as_object(draft.reply)).parts),
    ):
        yield from (
            (side, prefix + p.pointer, p.id) for p in parts if isinstance(p, Call | Result) and p.id
        )


def _long_texts(node: Json, key: str) -> Iterator[str]:
    """Prose only. A URL, a signature or base64 that is cut short would be a new fault."""
    if type(node) is str and len(node) > _SHORT_TEXT and not _EXACT_KEYS.fullmatch(key):
        yield from [node] if key in _PROSE_KEYS or (" " in node and key != "arguments") else []
    for item in as_list(node):
        yield from _long_texts(item, key)
    for name, item in as_object(node).items():
        yield from _long_texts(item, name)


def _shorten(node: Json, chosen: set[str]) -> Json:
    if type(node) is dict:
        return {key: _shorten(item, chosen) for key, item in node.items()}
    if type(node) is list:
        return [_shorten(item, chosen) for item in node]
    return node[: _SHORT_TEXT - 8] if type(node) is str and node in chosen else node


def _delete(document: Json, pointer: str) -> Json:
    return replaced(document, pointer, ABSENT)


def _prune(request: Json, pointer: str) -> Json:
    """Delete a node, and a message or a group of tools that this leaves empty."""
    request, at = _delete(request, pointer), parent(pointer)
    if resolve(request, at) != [] or not (holder_at := parent(at)):
        return request
    holder = as_object(resolve(request, holder_at))
    has_more = any(holder.get(key) for key in ("content", "tool_calls"))
    is_element = type(resolve(request, parent(holder_at))) is list
    return _prune(request, holder_at) if is_element and not has_more else _delete(request, at)


def _delete_property(document: Json, pointer: str) -> Json:
    required_at = parent(parent(pointer)) + "/required"
    document = _delete(document, pointer)
    if required := as_list(resolve(document, required_at)):
        kept = [name for name in required if child(parent(pointer), str(name)) != pointer]
        return replaced(document, required_at, kept)
    return document


def _fields(document: Json) -> Iterator[str]:
    return (child("", key) for key in as_object(document) if key not in _NEEDED_FIELDS)


def _unnamed_fields(draft: _Draft) -> Iterator[str]:
    """One that the provider's error names may be a further cause."""
    said = draft.turn.reply.error.message if draft.turn.reply.error else ""
    return (
        at for at in _fields(draft.request) if at[1:] not in said or not draft.request[keys(at)[0]]
    )


def _declared(draft: _Draft) -> tuple[Tool, ...]:
    return draft.turn.dialect.read_tools(as_object(draft.request)).tools


def _tools(draft: _Draft) -> Iterator[str]:
    return (tool.pointer for tool in _declared(draft))


def _descriptions(draft: _Draft) -> Iterator[str]:
    return (tool.description_at for tool in _declared(draft))


def _schema_nodes(draft: _Draft) -> Iterator[schemas.Node]:
    for tool in _declared(draft):
        yield from schemas.walk(tool.schema, tool.schema_at)


def _schemas(draft: _Draft) -> Iterator[str]:
    return (node.pointer for node in _schema_nodes(draft) if not node.keyword)


def _properties(draft: _Draft) -> Iterator[str]:
    return (node.pointer for node in _schema_nodes(draft) if node.keyword == "properties")


def _annotations(draft: _Draft) -> Iterator[str]:
    for node in _schema_nodes(draft):
        yield from (
            child(node.pointer, key)
            for key in ("description", "title", "examples")
            if key in node.schema
        )


def _draft(turn: Turn) -> _Draft:
    response = turn.exchange.response
    parsed = None if is_stream(response) else try_loads(response)
    return _Draft(turn, turn.request_body(), response if parsed is None else parsed)


def _ancestry(turn: Turn | None) -> Iterator[Turn]:
    while turn:
        yield turn
        turn = turn.parent


def _rejected_turn(turn: Turn) -> list[Exchange]:
    """Any part of its request could be the cause, so only the turns that it does not need go."""
    needed = [turn]
    while needed[-1].request.state_at and (earlier := needed[-1].parent):
        needed.append(earlier)
    return [replace(each.exchange, edits=(), turn=None) for each in reversed(needed)]


def minimize(session: Session, finding: Finding) -> list[Exchange] | None:
    """None if not even the finding's whole conversation gives it alone.

    The turn in which the fault began is kept too, unless that makes the result long.
    """
    last = session.turn(finding.turn)
    if finding.rule == PROVIDER_ERROR.id:
        return _rejected_turn(last)
    line = list(_ancestry(last))
    with_origin = [[session.turn(finding.origin_turn), last]] if finding.origin_turn else []
    longer = [line[:count][::-1] for count in (2, 3, _LONGEST_ANCESTRY, len(line))]
    minimizer, best = _Minimizer(session, finding), None
    for choices in (with_origin, [[last]], longer):
        if best and (
            choices is longer or sum(e.request.size + len(e.response) for e in best) <= _SHORT_BYTES
        ):
            break
        if any(minimizer.attempt([_draft(turn) for turn in choice]) for choice in choices):
            best = _shrunk(minimizer)
    return best


def _shrunk(minimizer: _Minimizer) -> list[Exchange]:
    minimizer.shrink_history()
    minimizer.shrink_streams()
    minimizer.shrink_parallel_calls()
    minimizer.shrink_nodes("request", _tools, _prune)
    minimizer.shrink_nodes("request", _unnamed_fields, _delete)
    minimizer.shrink_nodes("reply", lambda draft: _fields(draft.reply), _delete)
    minimizer.shrink_nodes("request", _schemas, _delete)
    minimizer.shrink_nodes("request", _properties, _delete_property)
    minimizer.shrink_nodes("request", _annotations, _delete)
    minimizer.shrink_nodes("request", _descriptions, lambda body, at: replaced(body, at, "-"))
    minimizer.shorten_texts()
    return minimizer.exchanges(minimizer.drafts)
