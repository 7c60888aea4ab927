"""What a request changes from an earlier one, in the order in which a prompt is cached."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from operator import attrgetter
from typing import Literal, NamedTuple

from inspector.analysis.comparison import differing_nodes, differing_runs, setup_of
from inspector.analysis.turn import Step, Turn
from inspector.model.canonical import Request, Text, Tool
from inspector.model.figures import plural
from inspector.model.jsontext import Json, as_object, encode
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import ABSENT, child, dotted, resolve
from inspector.providers import vendor_of

_MOST_DETAILS = 5
_INDEX = lazy_pattern(r"/\d+")


class Change(NamedTuple):
    kind: Literal[
        "model", "tools", "system", "setting", "appended", "edited", "dropped", "inserted"
    ]
    pointer: str
    what: str
    """What has changed if there are `values`, and else a whole sentence."""
    values: tuple[Json, Json] | None = None
    """The old and the new. A missing one is ABSENT."""
    in_prefix: bool = True
    """It is in what a provider caches."""
    step: Step | None = None
    """For a change of the history: the item, as it is now or as it last was."""

    @property
    def cause(self) -> str:
        """The same for one habit of a client, although its place in the history moves on."""
        if self.step:
            return self.kind + (_INDEX.sub("", self.pointer) if self.values else "")
        return self.kind + (self.pointer if self.kind in ("system", "setting") else "")


def changes_since(earlier: Turn, turn: Turn) -> Iterator[Change]:
    if earlier.dialect is not turn.dialect:
        yield Change("model", "", "the API", (earlier.dialect.label, turn.dialect.label))
        return
    old, new = earlier.request, turn.request
    if old is not new:
        if old.model != new.model:
            at = "/model" if "model" in new.raw else ""
            yield Change("model", at, "the model", (old.model, new.model))
        if old.toolset is not new.toolset and not new.inherits_tools:
            yield from _tool_changes(old, new)
        if not new.inherits_tools:
            yield from _system_changes(old, new, vendor_of(turn.dialect).volatile_system)
        cached = turn.dialect.constraints.cached_settings
        for at, *values in differing_nodes(setup_of(old).settings, setup_of(new).settings):
            in_prefix = at.startswith(cached)
            yield Change("setting", at, dotted(at)[1:], (values[0], values[1]), in_prefix)
    yield from _history_changes(earlier, turn)


def _unmarked(value: Json) -> Json:
    """Moving a cache mark is how the cache is meant to be used."""
    if type(value) is list:
        return [_unmarked(item) for item in value if "cachePoint" not in as_object(item)]
    if type(value) is dict:
        return {key: _unmarked(item) for key, item in value.items() if key != "cache_control"}
    return value


def _reordered(old: Json, new: Json, at: str) -> Iterator[str]:
    """Of two equal values: the objects whose keys are in another order."""
    if type(old) is dict:
        if list(old) != list(new):
            yield at
        for key in old:
            yield from _reordered(old[key], new[key], child(at, key))
    elif type(old) is list:
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _reordered(*pair, f"{at}/{index}")


def _by_name(request: Request) -> dict[tuple[str, str], Tool]:
    return {(tool.namespace, tool.name): tool for tool in request.toolset.tools}


def _tool_changes(old: Request, new: Request) -> Iterator[Change]:
    """A deferred tool is not in the prefix until the history loads it."""
    before, after = _by_name(old), _by_name(new)
    for key, tool in after.items():
        if key not in before:
            added = f"the {'deferred ' * tool.deferred}tool {tool.name} is added"
            yield Change("tools", tool.pointer, added, in_prefix=not tool.deferred)
    for key, tool in before.items():
        if key not in after:
            removed = f"the tool {tool.name} is removed"
            yield Change("tools", new.toolset.pointer, removed, in_prefix=not tool.deferred)
    kept = [key for key in after if key in before]
    orders = [key for key in before if key in after], kept
    for was, now in zip(*([k for k in o if not after[k].deferred] for o in orders), strict=True):
        if was != now:
            moved = f"the tools are in another order: {now[1]} stands where {was[1]} did"
            yield Change("tools", after[now].pointer, moved)
            break
    for key in kept:
        pair = resolve(old.raw, before[key].pointer), resolve(new.raw, after[key].pointer)
        if encode(pair[0]) != encode(pair[1]):
            in_prefix = not (before[key].deferred and after[key].deferred)
            yield from _tool_edits(after[key], *map(_unmarked, pair), in_prefix=in_prefix)


def _tool_edits(tool: Tool, old: Json, new: Json, *, in_prefix: bool) -> Iterator[Change]:
    what = f"the tool {tool.name}"
    for at, was, now in islice(differing_nodes(old, new, tool.pointer), _MOST_DETAILS):
        yield Change("tools", at, what, (was, now), in_prefix)
    if old == new:
        for at in islice(_reordered(old, new, tool.pointer), 1):
            yield Change("tools", at, f"{what} has its keys in another order", None, in_prefix)


def _system_changes(old: Request, new: Request, volatile: tuple[str, ...]) -> Iterator[Change]:
    texts = ([part for part in each.system if isinstance(part, Text)] for each in (old, new))
    for was, now in zip_longest(*texts):
        values = was.text if was else ABSENT, now.text if now else ABSENT
        if values[0] != values[1]:
            at = (now or was).pointer
            at += "/text" if "text" in as_object(resolve(new.raw, at)) else ""
            if all(part and part.text.startswith(volatile) for part in (was, now)):
                yield Change("system", at, "the client's billing header", values, False)
            else:
                yield Change("system", at, "the system prompt", values)


def _since_shared(old: Step, new: Step) -> tuple[list[Step], list[Step]]:
    """The steps of each history after those that both have, so a plain continuation is cheap."""
    olds, news = [], []
    while old is not new and (old.before or new.before):
        if old.before and old.depth >= new.depth:
            olds.append(old)
            old = old.before
        elif new.before:
            news.append(new)
            new = new.before
    return olds[::-1], news[::-1]


def _history_changes(earlier: Turn, turn: Turn) -> Iterator[Change]:
    if turn.request.state_at or earlier.request.state_at:
        old, new = list[Step](), turn.sent_steps()
    else:
        old, new = _since_shared(earlier.step, turn.step)
    for run in differing_runs(old, new, attrgetter("message"), attrgetter("message.role")):
        for pair in run.edited:
            yield from _edits(*pair)
        if run.gone:
            what = f"the history loses {plural(len(run.gone), 'item')} that stood here"
            yield Change("dropped", run.gone[0].pointer, what, step=run.gone[0])
        for step in run.came:
            kind: Literal["appended", "inserted"] = "appended" if run.is_at_end else "inserted"
            what = "" if run.is_at_end else "an item is inserted"
            yield Change(kind, step.pointer, what, in_prefix=not run.is_at_end, step=step)


def _edits(old: Step, new: Step) -> Iterator[Change]:
    was, now = _unmarked(old.message.raw), _unmarked(new.message.raw)
    what = f"an earlier {new.message.role} message"
    what = "an earlier result" if new.links else what
    for at, *values in islice(differing_nodes(was, now, new.pointer), _MOST_DETAILS):
        # To carry a mark, a string has to become a block.
        if _as_blocks(values[0]) != _as_blocks(values[1]):
            yield Change("edited", at, what, (values[0], values[1]), step=new)


def _as_blocks(content: Json) -> Json:
    return [{"type": "text", "text": content}] if type(content) is str else content
