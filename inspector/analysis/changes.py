"""What a request changes from the turn that it continues."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Literal, NamedTuple

from inspector.analysis.compare import declarations, differing_nodes, shown
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Request, Text
from inspector.model.jsontext import Json, Object
from inspector.model.pointer import ABSENT, dotted, replaced, resolve
from inspector.model.secrets import mask
from inspector.model.text import plural

_CONTEXT = 20
_MOST_DETAILS = 5


class Change(NamedTuple):
    kind: Literal["appended", "edited", "dropped", "inserted", "tools", "system", "setting"]
    pointer: str
    what: str
    breaks_cache: bool


def changes_since_parent(turn: Turn) -> list[Change]:
    """In the order of the prompt cache's prefix: the model, tools, system prompt and history."""
    parent = turn.parent
    if parent is None:
        return []
    if parent.dialect is not turn.dialect:
        return [
            Change("setting", "", f"the API: {parent.dialect.label} → {turn.dialect.label}", True)
        ]
    return [
        *_prefix_changes(parent, turn),
        *_history_changes(parent, turn),
        *_settings(parent, turn),
    ]


def contrast(old: Json, new: Json) -> str:
    """Two values. Long strings are shown from just before the point at which they part."""
    if type(old) is str and type(new) is str:
        old, new = mask(old), mask(new)
        same = next(
            (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b),
            min(len(old), len(new)),
        )
        if same > _CONTEXT:
            old, new = "…" + old[same - _CONTEXT :], "…" + new[same - _CONTEXT :]
    return f"{shown(old)} → {shown(new)}"


def _prefix_changes(parent: Turn, turn: Turn) -> Iterator[Change]:
    before, now = parent.request, turn.request
    if before.model != now.model:
        yield Change("setting", "/model", f"the model: {contrast(before.model, now.model)}", True)
    if before.toolset is not now.toolset:
        old, new = declarations(parent), declarations(turn)
        for at, was, value in differing_nodes(old, new):
            whole = "is added" if was is ABSENT else "is removed"
            what = f" {whole}" if at.count("/") == 1 else f": {contrast(was, value)}"
            yield Change("tools", now.toolset.pointer, dotted(at)[1:] + what, True)
        if old.keys() == new.keys() and list(old) != list(new):
            yield Change("tools", now.toolset.pointer, "the tools are in another order", True)
    texts = ["\n".join(p.text for p in r.system if isinstance(p, Text)) for r in (before, now)]
    if texts[0] != texts[1]:
        yield Change("system", now.system[0].pointer if now.system else "", contrast(*texts), True)


def _history_changes(parent: Turn, turn: Turn) -> Iterator[Change]:
    old, new = [] if turn.step.stored else parent.sent_steps(), turn.sent_steps()
    same = next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a.message is not b.message),
        min(len(old), len(new)),
    )
    old, new = old[same:], new[same:]
    matcher = SequenceMatcher(
        None, [s.message for s in old], [s.message for s in new], autojunk=False
    )
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        gone, came = old[old_start:old_end], new[new_start:new_end]
        while gone and came and gone[0].message.role == came[0].message.role:
            yield from _edits(gone.pop(0), came.pop(0))
        if gone:
            what = f"{plural(len(gone), 'item')} that stood here in turn {parent.number}"
            yield Change("dropped", gone[0].pointer, what, True)
        for step in came:
            at_end = old_end == len(old)
            yield Change(
                "appended" if at_end else "inserted", step.pointer, _describe(step), not at_end
            )


def _edits(old: Step, new: Step) -> Iterator[Change]:
    found = differing_nodes(old.message.raw, new.message.raw)
    for at, was, value in islice(found, _MOST_DETAILS):
        # Moving a cache mark is how the cache is meant to be used.
        respelt = (
            type(was) is not type(value) and _describe(old) == _describe(new) and at == "/content"
        )
        harmless = "/cache_control" in at or respelt
        yield Change("edited", new.pointer + at, contrast(was, value), not harmless)


def _describe(step: Step) -> str:
    message = step.message
    calls = [f"call {call.name}" for call in message.calls]
    results = [
        f"result of {link.pending.call.name}" if link.pending else "result" for link in step.links
    ]
    texts = [shown(part.text) for part in message.parts if isinstance(part, Text)]
    return f"{message.role}: {', '.join([*texts[:1], *calls, *results]) or 'other content'}"


def settings_of(request: Request) -> Object:
    """The fields of a request besides its model, history, tools and system prompt."""
    body = request.raw
    depth = request.history_at.count("/")
    system = {"/".join(part.pointer.split("/")[: depth + 1]) for part in request.system}
    for at in {request.history_at, request.toolset.pointer, request.state_at, "/model", *system}:
        if at and resolve(body, at, ABSENT) is not ABSENT:
            body = replaced(body, at, ABSENT)
    return body


def _settings(parent: Turn, turn: Turn) -> Iterator[Change]:
    for at, was, value in differing_nodes(settings_of(parent.request), settings_of(turn.request)):
        # Anthropic's cached messages depend on these two.
        breaks = turn.dialect.name == "anthropic" and at.startswith(("/tool_choice", "/thinking"))
        yield Change("setting", at, f"{dotted(at)[1:]}: {contrast(was, value)}", breaks)
