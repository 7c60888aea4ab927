"""Finds the recorded turn that a new request means, for replay."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from inspector.analysis.compare import result_value
from inspector.analysis.outline import lasting_settings, request_differences, said_in
from inspector.analysis.rules import RULES
from inspector.analysis.schemas import json_schema
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Other, Request
from inspector.model.jsontext import Json, as_object
from inspector.model.pointer import resolve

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
    system: str
    tools: int
    outline: int
    """The tools' names and parameter names, which is all that two SDKs spell alike."""
    choice: int
    settings: int


class Match(NamedTuple):
    turn: Turn | None
    tolerated: list[str]
    repeated: bool = False


def _digest(value: Json) -> int:
    if type(value) is dict:
        return hash(
            frozenset(
                (key, _digest(item))
                for key, item in value.items()
                if item is not None and key != "cache_control"
            )
        )
    if type(value) is list:
        return hash(tuple(map(_digest, value)))
    whole = type(value) is float and value.is_integer()
    return hash(value if type(value) is str else (repr(int(value) if whole else value),))


class Matcher:
    def __init__(self, recorded: list[Turn], tolerate: Collection[str]) -> None:
        self._tolerate = set(tolerate)
        self._courses: dict[Step, _Course] = {}
        self._setups: dict[Request, _Setup] = {}
        self._groups: dict[int, dict[object, list[Turn]]] = defaultdict(dict)
        """By position, the turns whose requests mean exactly the same, in order."""
        self._served: dict[object, int] = defaultdict(int)
        self._passing: dict[int, Turn] = {}
        self._recorded = recorded
        for turn in recorded:
            self._groups[self._position(turn)].setdefault(self._key(turn), []).append(turn)
            for step in turn.step.backwards():
                if (position := self._course(step).position) in self._passing:
                    break
                self._passing[position] = turn

    def _course(self, last: Step) -> _Course:
        fresh, course = [], _Course()
        for step in last.backwards():
            if known := self._courses.get(step):
                course = known
                break
            fresh.append(step)
        for step in reversed(fresh):
            course = self._courses[step] = self._advance(course, step)
        return course

    def _advance(self, course: _Course, step: Step) -> _Course:
        length, position, results, errors, wording, details, ids, system = course
        role, raw = step.message.role, step.message.raw
        for part in step.message.parts:
            if isinstance(part, Other) and raw is not None:
                details += _digest(resolve(raw, part.pointer))
            if (said := said_in(part)) is None or (isinstance(part, Call) and part.server):
                continue
            if role == "system":
                system += (str(said),)
            elif role == "assistant" and not isinstance(part, Call):
                wording = crc32(str(said).encode(errors="replace"), wording)
            else:
                length += 1
                position += hash((length, _digest(said)))
            if isinstance(part, Call):
                ids += hash(part.id or "")
                details += hash(frozenset(as_object(part.arguments)))
        for link in step.links:
            call = _digest(said_in(link.pending.call)) if link.pending else 0
            others = [resolve(raw, p.pointer) for p in link.result.content if isinstance(p, Other)]
            position += hash(("result", call, link.wrong_id))
            results += hash((length, call, _digest(result_value(link.result))))
            errors += hash((length, call, link.result.is_error, _digest(others)))
        return _Course(length, position, results, errors, wording, details, ids, system)

    def _position(self, turn: Turn) -> int:
        request = turn.request
        hidden = (request.previous_id or request.conversation_id) if turn.parent is None else ""
        return (
            self._course(turn.step).position
            + hash(hidden)
            + hash(b"" if request.raw else turn.exchange.request.head)
        )

    def _setup(self, turn: Turn) -> _Setup:
        request = turn.request
        if request not in self._setups:
            functions = [tool for tool in request.toolset.tools if tool.user_defined]
            choice = request.choice
            self._setups[request] = _Setup(
                request.system_text,
                _digest([tool.raw for tool in request.toolset.tools]),
                hash(
                    frozenset(
                        (t.name, *sorted(as_object(resolve(json_schema(t), "/properties"))))
                        for t in functions
                    )
                ),
                hash((choice.mode.replace("validated", "auto"), frozenset(choice.names))),
                _digest([request.model, lasting_settings(request)]),
            )
        return self._setups[request]

    def _key(self, turn: Turn) -> object:
        return (
            turn.dialect,
            turn.request.stream,
            self._position(turn),
            self._course(turn.step),
            self._setup(turn),
            _faults(turn),
        )

    def _differences(self, turn: Turn, recorded: Turn) -> list[str]:
        new, old = self._course(turn.step), self._course(recorded.step)
        new_setup, old_setup = self._setup(turn), self._setup(recorded)
        systems = [
            "\n\n".join(filter(None, (s.system, *c.system)))
            for s, c in ((new_setup, new), (old_setup, old))
        ]
        differs = {
            "system": systems[0] != systems[1],
            "results": new.results != old.results,
            "tools": new_setup.outline != old_setup.outline,
            "settings": new_setup.choice != old_setup.choice,
        }
        if (
            differs["system"]
            and "system" not in self._tolerate
            and _DATE.sub("", systems[0]) == _DATE.sub("", systems[1])
        ):
            differs["system"], differs["dates"] = False, True
        if turn.dialect is recorded.dialect:
            differs["results"] |= new.errors != old.errors
            differs["tools"] |= new_setup.tools != old_setup.tools
            differs["settings"] |= new_setup.settings != old_setup.settings
            differs["history"] = (new.wording, new.details) != (old.wording, old.details)
            differs["faults"] = bool(_changed_faults(turn, recorded))
        return [name for name, found in differs.items() if found]

    def match(self, turn: Turn) -> Match:
        """Requests that mean the same get their recorded replies in order, then the last again."""
        groups, key = self._groups.get(self._position(turn), {}), self._key(turn)
        tolerated: list[str] = []
        if self._served[key] >= len(groups.get(key, ())):
            ranked = sorted(
                self._candidates(turn, self._groups_for(turn)), key=lambda candidate: candidate[0]
            )
            if not ranked:
                return Match(None, [])
            _, key, tolerated = ranked[0]
        turns, served = groups[key], self._served[key]
        self._served[key] += 1
        chosen = turns[min(served, len(turns) - 1)]
        return Match(chosen, tolerated, served >= len(turns))

    def _candidates(
        self, turn: Turn, groups: dict[object, list[Turn]]
    ) -> Iterator[tuple[tuple[int, ...], object, list[str]]]:
        for key, (first, *rest) in groups.items():
            differences = self._differences(turn, first)
            if self._tolerate.issuperset(differences):
                rank = (
                    self._course(first.step).ids != self._course(turn.step).ids,
                    len(differences),
                    first.request.stream != turn.request.stream,
                    self._served[key] > len(rest),
                    first.number,
                )
                yield rank, key, differences

    def explain(self, turn: Turn) -> str:
        """How a request with no match differs from the nearest recorded turn."""
        if groups := self._groups_for(turn):
            nearest = min(
                (turns[0] for turns in groups.values()),
                key=lambda other: len(self._differences(turn, other)),
            )
            kinds = [
                kind for kind in self._differences(turn, nearest) if kind not in self._tolerate
            ]
            hint = f"; --tolerate {','.join(kinds)} would accept it, and --live would send it on"
        else:
            shared = (
                self._passing.get(self._course(step).position) for step in turn.step.backwards()
            )
            nearest, hint = (
                next(filter(None, shared), self._recorded[0]),
                "; --live would send it on",
            )
            while nearest.last_child and _rounds(nearest.last_child) <= _rounds(turn):
                nearest = nearest.last_child
        found = [
            *_changed_faults(turn, nearest),
            *islice(request_differences(nearest, turn), _MOST_DIFFERENCES),
        ]
        details = "; ".join(found[:_MOST_DIFFERENCES]) or "its results answer other calls"
        return f"the nearest is turn {nearest.number}, but {details}{hint}"

    def _groups_for(self, turn: Turn) -> dict[object, list[Turn]]:
        """Another provider's turn stands in only where the request's own has none."""
        groups = self._groups.get(self._position(turn), {})
        own = {key: turns for key, turns in groups.items() if turns[0].dialect is turn.dialect}
        return own or groups


def _rounds(turn: Turn) -> int:
    return sum(bool(step.links) or step.is_prompt for step in turn.step.backwards())


def _faults(turn: Turn) -> frozenset[str]:
    return frozenset(
        mark.finding.rule
        for mark in turn.marks
        if mark.finding.side == "request" and RULES[mark.finding.rule].severity == "error"
    )


def _changed_faults(turn: Turn, recorded: Turn) -> list[str]:
    """A mended request must not get its old rejection, nor a broken one its old success."""
    if turn.dialect is not recorded.dialect:
        return []
    if recorded.exchange.status == 400:
        return [
            f"that was rejected for {rule}, which is mended"
            for rule in sorted(_faults(recorded) - _faults(turn))
        ]
    new = _faults(turn) - _faults(recorded)
    return [
        f"this has a new fault: {m.finding.message}" for m in turn.marks if m.finding.rule in new
    ]
