"""Finds the recorded turn that a new request means, for replay."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import zip_longest
from typing import NamedTuple

from inspector.analysis.changes import contrast, settings_of
from inspector.analysis.compare import declarations, differing_nodes, result_value
from inspector.analysis.schemas import json_schema
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Call, Media, Part, Request, Text
from inspector.model.jsontext import Json, as_object
from inspector.model.pointer import ABSENT, dotted, resolve

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DATE = re.compile(
    r"\b(?:(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[/.]\d\d?[/.]\d{4}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}|\d\d?(?:st|nd|rd|th)? {_MONTH},? \d{{4}})"
    r"(?:(?:T|,? | at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M|Z|[+-]\d\d:?\d\d)?)?"
    r"|\d\d?:\d\d:\d\d)"
)
_MOST_DIFFERENCES = 3
_INCIDENTAL = {
    *("stream", "stream_options", "metadata", "user", "safety_identifier", "prompt_cache_key"),
    *("type", "client_metadata", "user_prompt_id", "project"),
}


class _Course(NamedTuple):
    """Digests of a history, free of its dialect. Sums, so that results may come in any order."""

    length: int = 0
    position: int = 0
    """What the user said, which calls were made, and which were answered."""
    results: int = 0
    wording: int = 0
    """The assistant's own text."""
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
            frozenset((key, _digest(item)) for key, item in value.items() if item is not None)
        )
    if type(value) is list:
        return hash(tuple(map(_digest, value)))
    whole = type(value) is float and value.is_integer()
    return hash(value if type(value) is str else (repr(int(value) if whole else value),))


def _said(part: Part) -> Json:
    if isinstance(part, Call):
        return {"call": part.name, "arguments": part.text if part.problem else part.arguments}
    if isinstance(part, Media):
        return {"media": part.data or part.url or part.file_id}
    return part.text if isinstance(part, Text) and part.text else None


class Matcher:
    def __init__(self, recorded: list[Turn], tolerate: Collection[str]) -> None:
        self._tolerate = {*tolerate, "assistant text"}
        self._courses: dict[Step, _Course] = {}
        self._setups: dict[Request, _Setup] = {}
        self._groups: dict[int, dict[object, list[Turn]]] = defaultdict(dict)
        """By position, the turns whose requests mean exactly the same, in order."""
        self._served: dict[object, int] = defaultdict(int)
        self._passing: dict[int, Turn] = {}
        self._recorded = recorded
        self.played: set[int] = set()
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
        count, position, results, wording, ids, system = course
        role = step.message.role
        for part in step.message.parts:
            if (said := _said(part)) is None or (isinstance(part, Call) and part.server):
                continue
            if role == "system":
                system += (str(said),)
            elif role == "assistant" and not isinstance(part, Call):
                wording = hash((wording, _digest(said)))
            else:
                count += 1
                position += hash((count, _digest(said)))
                ids += hash(part.id) if isinstance(part, Call) and part.id else 0
        for result, pending, wrong_id in ((x.result, x.pending, x.wrong_id) for x in step.links):
            call = _digest(_said(pending.call)) if pending else 0
            position += hash(("result", call, wrong_id))
            results += hash((count, call, _digest(result_value(result))))
        return _Course(count, position, results, wording, ids, system)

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
                "\n\n".join(part.text for part in request.system if isinstance(part, Text)),
                _digest(declarations(turn)),
                hash(
                    frozenset(
                        (t.name, *sorted(as_object(resolve(json_schema(t), "/properties"))))
                        for t in functions
                    )
                ),
                hash((choice.mode.replace("validated", "auto"), frozenset(choice.names))),
                _digest(
                    [
                        request.model,
                        {k: v for k, v in settings_of(request).items() if k not in _INCIDENTAL},
                    ]
                ),
            )
        return self._setups[request]

    def _key(self, turn: Turn) -> object:
        return (
            turn.dialect,
            turn.request.stream,
            self._position(turn),
            self._course(turn.step),
            self._setup(turn),
        )

    def _differences(self, turn: Turn, recorded: Turn) -> list[str]:
        new, old = self._course(turn.step), self._course(recorded.step)
        new_setup, old_setup = self._setup(turn), self._setup(recorded)
        systems = [
            "\n\n".join(filter(None, (s.system, *c.system)))
            for s, c in ((new_setup, new), (old_setup, old))
        ]
        only_dates = systems[0] != systems[1] and _DATE.sub("", systems[0]) == _DATE.sub(
            "", systems[1]
        )
        same_api = turn.dialect is recorded.dialect
        differs = {
            "dates": only_dates and "system" not in self._tolerate,
            "system": systems[0] != systems[1] and (not only_dates or "system" in self._tolerate),
            "results": new.results != old.results,
            "tools": new_setup.tools != old_setup.tools
            if same_api
            else new_setup.outline != old_setup.outline,
            "settings": new_setup.choice != old_setup.choice
            or (same_api and new_setup.settings != old_setup.settings),
            "assistant text": same_api and new.wording != old.wording,
        }
        return [name for name, found in differs.items() if found]

    def match(self, turn: Turn) -> Match:
        """Requests that mean the same get their recorded replies in order, then the last again."""
        groups, key = self._groups.get(self._position(turn), {}), self._key(turn)
        tolerated: list[str] = []
        if self._served[key] >= len(groups.get(key, ())):
            ranked = sorted(self._candidates(turn, groups), key=lambda candidate: candidate[0])
            if not ranked:
                return Match(None, [])
            _, key, tolerated = ranked[0]
        turns, served = groups[key], self._served[key]
        self._served[key] += 1
        chosen = turns[min(served, len(turns) - 1)]
        self.played.add(chosen.number)
        return Match(chosen, tolerated, served >= len(turns))

    def _candidates(
        self, turn: Turn, groups: dict[object, list[Turn]]
    ) -> Iterator[tuple[tuple[int, ...], object, list[str]]]:
        for key, (first, *rest) in groups.items():
            differences = self._differences(turn, first)
            if self._tolerate.issuperset(differences):
                rank = (
                    first.dialect is not turn.dialect,
                    self._course(first.step).ids != self._course(turn.step).ids,
                    len(differences),
                    first.request.stream != turn.request.stream,
                    self._served[key] > len(rest),
                    first.number,
                )
                yield rank, key, differences

    def explain(self, turn: Turn) -> str:
        """How a request with no match differs from the nearest recorded turn."""
        if same_place := [
            turns[0] for turns in self._groups.get(self._position(turn), {}).values()
        ]:
            nearest = min(same_place, key=lambda other: len(self._differences(turn, other)))
            kinds = [
                kind for kind in self._differences(turn, nearest) if kind not in self._tolerate
            ]
            hint = f"; --tolerate {','.join(kinds)} would accept it"
        else:
            shared = (
                self._passing.get(self._course(step).position) for step in turn.step.backwards()
            )
            nearest, hint = next(filter(None, shared), self._recorded[0]), ""
            if (
                nearest.last_child
                and self._course(nearest.step).length < self._course(turn.step).length
            ):
                nearest = nearest.last_child
        same_api = turn.dialect is nearest.dialect
        outlines = (_outline(each, same_api) for each in (nearest, turn))
        found = [
            f"{label}{dotted(at)}: {contrast(was, now)}"
            for (old_label, old), (new_label, new) in zip_longest(*outlines, fillvalue=("", ABSENT))
            for label in [new_label or old_label]
            for at, was, now in differing_nodes(old, new)
        ]
        details = "; ".join(found[:_MOST_DIFFERENCES]) or "its results answer other calls"
        return f"the nearest is turn {nearest.number} (recorded → sent): {details}{hint}"


def _outline(turn: Turn, same_api: bool) -> Iterator[tuple[str, Json]]:
    request = turn.request
    yield "system", "\n\n".join(part.text for part in request.system if isinstance(part, Text))
    yield "tools", declarations(turn) if same_api else sorted(declarations(turn))
    settings = {k: v for k, v in settings_of(request).items() if k not in _INCIDENTAL}
    yield "settings", {"model": request.model, **settings} if same_api else request.choice.mode
    for step in reversed(list(turn.step.backwards())):
        for part in step.message.parts if step.message.role != "system" else ():
            spoken = step.message.role != "assistant" or isinstance(part, Call)
            if spoken and (said := _said(part)) is not None:
                yield f"{step.message.role} at {step.pointer or 'a stored step'}", said
        for link in step.links:
            yield f"result at {step.pointer}", result_value(link.result)
