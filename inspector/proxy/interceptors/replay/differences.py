"""How a request differs from a recorded one, in words."""

from collections.abc import Hashable, Iterator
from operator import attrgetter
from typing import NamedTuple

from inspector.analysis.comparison import differing_nodes, differing_runs, setup_of, statements
from inspector.analysis.turn import Turn
from inspector.model.chains import new_links
from inspector.model.jsontext import Json, Object, encode
from inspector.model.pointer import ABSENT, dotted, keys
from inspector.privacy.display import contrast, quote
from inspector.proxy.interceptors.replay.digests import Digests


class _Said(NamedTuple):
    name: str
    at: str
    value: Json
    counted: Json
    """What counts of the value."""


def _said(turn: Turn, digests: Digests) -> list[_Said]:
    said = []
    for step in new_links(turn.step, ())[1]:
        whole = {each.part: each.value for each in statements(step)}
        for kind, _, part, counted, link in digests.statements(step):
            name = f"{step.message.role} message" if kind in ("message", "block") else kind
            name = "error result" if link and link.result.is_error else name
            said.append(_Said(name, step.pointer or "a stored step", whole[part], counted))
    return said


def _identity(said: _Said) -> Hashable:
    return said.name, encode(said.counted, sort=True)


def _comparable_setup(turn: Turn, same_api: bool) -> Object:
    setup = setup_of(turn.request)
    tools = {name: tool.raw if same_api else "declared" for name, tool in setup.tools.items()}
    own = {"model": setup.model, **setup.lasting_settings}
    settings = own if same_api else {"choice": setup.choice.mode}
    return {"system": setup.system, "tools": tools, **settings}


def _changes(old: Json, new: Json, digests: Digests) -> Iterator[tuple[str, str]]:
    """Each node that differs in what counts, with its two values."""
    for at, *values in differing_nodes(old, new):
        name = "".join(keys(at)[-1:])
        if ABSENT in values or digests.read({name: values[0]}) != digests.read({name: values[1]}):
            was, now = (digests.read(each) if type(each) is str else each for each in values)
            if was != now or type(was) is not str:
                yield dotted(at).lstrip("."), contrast(was, now)


def differences_in_words(recorded: Turn, sent: Turn, digests: Digests) -> Iterator[str]:
    old, new = _said(recorded, digests), _said(sent, digests)
    # Results may come in any order.
    both = {_identity(each) for each in old if each.name.endswith("result")} & set(
        map(_identity, new)
    )
    old, new = ([each for each in said if _identity(each) not in both] for said in (old, new))
    for run in differing_runs(old, new, _identity, attrgetter("name")):
        for was, now in run.edited:
            for inner, change in _changes(was.value, now.value, digests):
                where = f" in {inner}" if inner else ""
                yield f"the {was.name} at {now.at} changed{where}: {change}"
        yield from (f"this has one more {s.name} at {s.at}: {quote(s.value)}" for s in run.came)
        yield from (f"this lacks the {s.name} at {s.at}: {quote(s.value)}" for s in run.gone)
    same_api = recorded.dialect is sent.dialect
    setups = _comparable_setup(recorded, same_api), _comparable_setup(sent, same_api)
    yield from (f"{at} changed: {change}" for at, change in _changes(*setups, digests))
