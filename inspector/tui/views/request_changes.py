"""What a request changes from the turn that it continues, and whether that breaks the cache."""

from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import Literal, NamedTuple

from inspector.analysis.comparison import Setup, differing_nodes, differing_runs, setup_of
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Request, Text
from inspector.model.figures import plural
from inspector.model.pointer import ABSENT, dotted
from inspector.privacy.display import contrast, shown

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
        what = f"the API: {parent.dialect.label} → {turn.dialect.label}"
        return [Change("setting", "", what, True)]
    old, new = setup_of(parent.request), setup_of(turn.request)
    changes = [*_prefix_changes(old, new, turn.request), *_history_changes(parent, turn)]
    for at, was, value in differing_nodes(old.settings, new.settings):
        breaks = at.startswith(turn.dialect.constraints.cached_settings)
        changes.append(Change("setting", at, f"{dotted(at)[1:]}: {contrast(was, value)}", breaks))
    return changes


def _prefix_changes(old: Setup, new: Setup, request: Request) -> Iterator[Change]:
    if old.model != new.model:
        yield Change("setting", "/model", f"the model: {contrast(old.model, new.model)}", True)
    if old.tools != new.tools:
        for at, was, value in differing_nodes(old.declarations, new.declarations):
            whole = "is added" if was is ABSENT else "is removed"
            what = f" {whole}" if at.count("/") == 1 else f": {contrast(was, value)}"
            yield Change("tools", request.toolset.pointer, dotted(at)[1:] + what, True)
        if old.tools.keys() == new.tools.keys() and list(old.tools) != list(new.tools):
            yield Change("tools", request.toolset.pointer, "the tools are in another order", True)
    if old.system != new.system:
        at = request.system[0].pointer if request.system else ""
        yield Change("system", at, contrast(old.system, new.system), True)


def _history_changes(parent: Turn, turn: Turn) -> Iterator[Change]:
    old, new = [] if turn.step.stored else parent.sent_steps(), turn.sent_steps()
    for run in differing_runs(old, new, attrgetter("message"), attrgetter("message.role")):
        for pair in run.edited:
            yield from _edits(*pair)
        if run.gone:
            what = f"{plural(len(run.gone), 'item')} that stood here in turn {parent.number}"
            yield Change("dropped", run.gone[0].pointer, what, True)
        for step in run.came:
            kind: Literal["appended", "inserted"] = "appended" if run.is_at_end else "inserted"
            yield Change(kind, step.pointer, _describe(step), not run.is_at_end)


def _edits(old: Step, new: Step) -> Iterator[Change]:
    found = differing_nodes(old.message.raw, new.message.raw)
    for at, was, value in islice(found, _MOST_DETAILS):
        is_retyped = at == "/content" and type(was) is not type(value)
        # Moving a cache mark is how the cache is meant to be used.
        harmless = "/cache_control" in at or (is_retyped and _describe(old) == _describe(new))
        yield Change("edited", new.pointer + at, contrast(was, value), not harmless)


def _describe(step: Step) -> str:
    message = step.message
    calls = [f"call {call.name}" for call in message.calls]
    results = [f"result of {link.sent.call.name}" if link.sent else "result" for link in step.links]
    texts = [shown(part.text) for part in message.parts if isinstance(part, Text)]
    return f"{message.role}: {', '.join([*texts[:1], *calls, *results]) or 'other content'}"
