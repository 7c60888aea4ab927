"""Finds the recorded turn that a new request means, for replay."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from functools import cache
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

from inspector.analysis.comparison import (
    call_value,
    differing_nodes,
    differing_runs,
    setup_of,
    statements,
)
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Other, Request
from inspector.model.chains import fold_chain, new_links
from inspector.model.jsontext import Json, Object, as_object, encode
from inspector.model.pointer import dotted, resolve
from inspector.model.schemas import json_schema
from inspector.privacy.display import contrast, quote
from inspector.rules.registry import RULES
from inspector.rules.session import Session

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DATE = re.compile(
    r"\b(?:(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[/.]\d\d?[/.]\d{4}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}|\d\d?(?:st|nd|rd|th)? {_MONTH},? \d{{4}})"
    r"(?:(?:T|,? | at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M|Z|[+-]\d\d:?\d\d)?)?"
    r"|\d\d?:\d\d:\d\d)"
)
_MOST_DIFFERENCES = 3


class _Course(NamedTuple):
    """Digests of a history, free of its dialect. Sums, so that results may come in any order."""

    length: int = 0
    position: int = 0
    """What the user said, which calls were made, and which were answered."""
    results: int = 0
    errors: int = 0
    wording: int = 0
    """The assistant's own text, however it is cut into blocks."""
    details: int = 0
    """What only its own dialect can say: unknown blocks, and arguments that are null."""
    ids: int = 0
    system: tuple[str, ...] = ()


class _Setup(NamedTuple):
    """Digests of what a request says besides its history."""

    system: str
    tools: int
    outline: int
    """The tools' names and parameter names, which is all that two SDKs spell alike."""
    choice: int
    settings: int

    @classmethod
    def of(cls, request: Request) -> "_Setup":
        setup, tools = setup_of(request), request.toolset.tools
        outline = frozenset(
            (tool.name, *sorted(as_object(resolve(json_schema(tool), "/properties"))))
            for tool in tools
            if tool.user_defined
        )
        choice = setup.choice.mode.replace("validated", "auto"), frozenset(setup.choice.names)
        declared = _digest([tool.raw for tool in tools])
        settings = _digest([setup.model, setup.lasting_settings])
        return cls(setup.system, declared, hash(outline), hash(choice), settings)


class Asked(NamedTuple):
    """A request, and the session that has checked it."""

    turn: Turn
    session: Session

    @property
    def errors(self) -> frozenset[str]:
        """The rules that it breaks, of those that are errors on the vendor's host."""
        broken = self.session.report.broken_rules(self.turn.number)
        return frozenset(rule for rule in broken if RULES[rule].severity == "error")


class _Rank(NamedTuple):
    """Of a recorded turn that a request may get. The lowest wins."""

    has_other_ids: bool
    differences: int
    is_streamed_otherwise: bool
    is_used_up: bool
    number: int


class Match(NamedTuple):
    turn: Turn | None
    tolerated: list[str]
    repeated: bool = False


def _digest(value: Json) -> int:
    if type(value) is dict:
        kept = (key for key in value if value[key] is not None and key != "cache_control")
        return hash(frozenset((key, _digest(value[key])) for key in kept))
    if type(value) is list:
        return hash(tuple(map(_digest, value)))
    if type(value) is float and value.is_integer():
        value = int(value)
    return hash(value if type(value) is str else (repr(value),))


def _summand(*fields: int | str) -> int:
    """A tuple's own hash is nearly linear: a sum of those often misses two swapped fields."""
    return hash(repr(fields))


class Matcher:
    """Matches by meaning, through digests of what `analysis.comparison` says that a request holds.

    Only turns at the same position in a conversation are candidates, and a candidate may differ in
    nothing but the kinds that are tolerated.
    """

    def __init__(self, recorded: list[Turn], session: Session, tolerate: Collection[str]) -> None:
        self._session, self._tolerate = session, set(tolerate)
        self._last_child = {turn.parent: turn for turn in session.turns}
        self._courses: dict[Step, _Course] = {}
        self._setup = cache(_Setup.of)
        self._groups: dict[int, dict[object, list[Turn]]] = defaultdict(dict)
        """By position, the turns whose requests mean exactly the same, in order."""
        self._served: dict[object, int] = defaultdict(int)
        self._passing: dict[int, Turn] = {}
        """By position, the first turn whose history passes through it."""
        self._recorded = recorded
        for turn in recorded:
            key = self._key(Asked(turn, session))
            self._groups[self._position(turn)].setdefault(key, []).append(turn)
            for step in turn.step.backwards():
                if (position := self._course(step).position) in self._passing:
                    break
                self._passing[position] = turn

    def _course(self, last: Step) -> _Course:
        return fold_chain(last, self._courses, _Course(), self._advance)

    def _advance(self, course: _Course, step: Step) -> _Course:
        length, position, results, errors, wording, details, ids, system = course
        for kind, _, part, value, link in statements(step):
            if link:
                call = _digest(call_value(link.sent.call)) if link.sent else 0
                blocks = (p.pointer for p in link.result.content if isinstance(p, Other))
                others = [resolve(step.message.raw, at) for at in blocks]
                position += _summand("result", call, link.kind == "wrong-id")
                results += _summand(length, call, _digest(value))
                errors += _summand(length, call, link.result.is_error, _digest(others))
            elif kind == "block":
                details += _digest(value)
            elif isinstance(part, Call) and part.server:
                continue
            elif step.message.role == "system":
                system += (str(value),)
            elif step.message.role == "assistant" and kind == "message":
                wording = crc32(str(value).encode(errors="replace"), wording)
            else:
                length += 1
                position += _summand(length, _digest(value))
            if isinstance(part, Call):
                ids += hash(part.id or "")
                details += hash(frozenset(as_object(part.arguments)))
        return _Course(length, position, results, errors, wording, details, ids, system)

    def _position(self, turn: Turn) -> int:
        request = turn.request
        hidden = (request.previous_id or request.conversation_id) if turn.parent is None else ""
        unreadable = b"" if request.raw else turn.exchange.request.head
        return self._course(turn.step).position + hash(hidden) + hash(unreadable)

    def _key(self, asked: Asked) -> object:
        turn = asked.turn
        meaning = self._position(turn), self._course(turn.step), self._setup(turn.request)
        return turn.dialect, turn.request.stream, meaning, asked.errors

    def _differences(self, asked: Asked, recorded: Turn) -> list[str]:
        turn = asked.turn
        new, old = self._course(turn.step), self._course(recorded.step)
        new_setup, old_setup = self._setup(turn.request), self._setup(recorded.request)
        new_system = "\n\n".join(filter(None, (new_setup.system, *new.system)))
        old_system = "\n\n".join(filter(None, (old_setup.system, *old.system)))
        differs = {
            "system": new_system != old_system,
            "results": new.results != old.results,
            "tools": new_setup.outline != old_setup.outline,
            "settings": new_setup.choice != old_setup.choice,
        }
        is_refused = differs["system"] and "system" not in self._tolerate
        if is_refused and _DATE.sub("", new_system) == _DATE.sub("", old_system):
            differs["system"], differs["dates"] = False, True
        if turn.dialect is recorded.dialect:
            differs["results"] |= new.errors != old.errors
            differs["tools"] |= new_setup.tools != old_setup.tools
            differs["settings"] |= new_setup.settings != old_setup.settings
            differs["history"] = (new.wording, new.details) != (old.wording, old.details)
            differs["faults"] = any(self._changed_faults(asked, recorded))
        return [name for name, found in differs.items() if found]

    def match(self, asked: Asked) -> Match:
        """Requests that mean the same get their recorded replies in order, then the last again."""
        groups, key = self._groups.get(self._position(asked.turn), {}), self._key(asked)
        tolerated: list[str] = []
        if self._served[key] >= len(groups.get(key, ())):
            if (best := min(self._candidates(asked), key=itemgetter(0), default=None)) is None:
                return Match(None, [])
            _, key, tolerated = best
        turns, served = groups[key], self._served[key]
        self._served[key] += 1
        chosen = turns[min(served, len(turns) - 1)]
        return Match(chosen, tolerated, served >= len(turns))

    def _candidates(self, asked: Asked) -> Iterator[tuple[_Rank, object, list[str]]]:
        turn = asked.turn
        for key, (first, *rest) in self._groups_for(turn).items():
            differences = self._differences(asked, first)
            if self._tolerate.issuperset(differences):
                rank = _Rank(
                    self._course(first.step).ids != self._course(turn.step).ids,
                    len(differences),
                    first.request.stream != turn.request.stream,
                    self._served[key] > len(rest),
                    first.number,
                )
                yield rank, key, differences

    def explain(self, asked: Asked) -> str:
        """How a request with no match differs from the nearest recorded turn."""
        turn = asked.turn
        if firsts := [turns[0] for turns in self._groups_for(turn).values()]:
            nearest = min(firsts, key=lambda other: len(self._differences(asked, other)))
            kinds = [k for k in self._differences(asked, nearest) if k not in self._tolerate]
            hint = f"; --tolerate {','.join(kinds)} would accept it, and --live would send it on"
        else:
            positions = (self._course(step).position for step in turn.step.backwards())
            nearest = next(filter(None, map(self._passing.get, positions)), self._recorded[0])
            hint = "; --live would send it on"
            while (child := self._last_child.get(nearest)) and _rounds(child) <= _rounds(turn):
                nearest = child
        found = chain(self._changed_faults(asked, nearest), _request_differences(nearest, turn))
        details = "; ".join(islice(found, _MOST_DIFFERENCES)) or "its results answer other calls"
        return f"the nearest is turn {nearest.number}, but {details}{hint}"

    def _changed_faults(self, asked: Asked, recorded: Turn) -> Iterator[str]:
        """A mended request must not get its old rejection, nor a broken one its old success."""
        if asked.turn.dialect is not recorded.dialect:
            return
        old, new = Asked(recorded, self._session).errors, asked.errors
        if recorded.exchange.status == 400:
            for rule in sorted(old - new):
                yield f"that was rejected for {rule}, which is mended"
        elif new - old:
            found = (mark.finding for mark in asked.session.marks(asked.turn))
            yield from (f"this has a new fault: {f.message}" for f in found if f.rule in new - old)

    def _groups_for(self, turn: Turn) -> dict[object, list[Turn]]:
        """Another provider's turn stands in only where the request's own has none."""
        groups = self._groups.get(self._position(turn), {})
        own = {key: turns for key, turns in groups.items() if turns[0].dialect is turn.dialect}
        return own or groups


def _rounds(turn: Turn) -> int:
    return sum(bool(step.links) or step.is_prompt for step in turn.step.backwards())


def _said(turn: Turn) -> list[tuple[str, str, Json]]:
    """What each thing in a history is, where it stands, and its value."""
    said = []
    for step in new_links(turn.step, ())[1]:
        for kind, _, _, value, link in statements(step):
            name = f"{step.message.role} message" if kind in ("message", "block") else kind
            name = "error result" if link and link.result.is_error else name
            said.append((name, step.pointer or "a stored step", value))
    return said


def _comparable_setup(turn: Turn, same_api: bool) -> Object:
    setup = setup_of(turn.request)
    tools = {name: tool.raw if same_api else "declared" for name, tool in setup.tools.items()}
    own = {"model": setup.model, **setup.lasting_settings}
    settings = own if same_api else {"choice": setup.choice.mode}
    return {"system": setup.system, "tools": tools, **settings}


def _request_differences(recorded: Turn, sent: Turn) -> Iterator[str]:
    def identity(said: tuple[str, str, Json]) -> Hashable:
        return said[0], encode(said[2], sort=True)

    for run in differing_runs(_said(recorded), _said(sent), identity, itemgetter(0)):
        for (kind, _, was), (_, at, now) in run.edited:
            for inner, *values in differing_nodes(was, now):
                where = f" in {dotted(inner).lstrip('.')}" if inner else ""
                yield f"the {kind} at {at} changed{where}: {contrast(*values)}"
        yield from (f"this has one more {kind} at {at}: {quote(v)}" for kind, at, v in run.came)
        yield from (f"this lacks the {kind} at {at}: {quote(v)}" for kind, at, v in run.gone)
    same_api = recorded.dialect is sent.dialect
    old, new = _comparable_setup(recorded, same_api), _comparable_setup(sent, same_api)
    for at, was, now in differing_nodes(old, new):
        yield f"{dotted(at)[1:]} changed: {contrast(was, now)}"
