"""The one comparison of two requests. Replay, `diff` and the Changes view put it in words."""

from collections.abc import Callable, Hashable, Iterator
from difflib import SequenceMatcher
from itertools import takewhile, zip_longest
from operator import eq
from typing import Literal, NamedTuple
from zlib import crc32

from inspector.analysis.turn import Link, Step, Turn
from inspector.dialects import field_roles
from inspector.dialects.writing import NO_PARAMETERS
from inspector.model.canonical import (
    Call,
    Media,
    Other,
    Part,
    Request,
    Result,
    Text,
    Tool,
    ToolChoice,
)
from inspector.model.chains import new_links
from inspector.model.jsontext import Json, Object, as_object, try_loads
from inspector.model.pointer import ABSENT, child, replaced, resolve
from inspector.model.schemas import json_schema

_WRAPPING_KEYS = {"result", "output", "return_value", "error"}


class Statement(NamedTuple):
    """One thing that a history says, free of its dialect."""

    kind: Literal["message", "block", "call", "result"]
    """A `block` is one that only its own dialect understands."""
    step: Step
    part: Part
    value: Json
    link: Link | None = None


class Setup(NamedTuple):
    """What a request says besides its history."""

    model: str
    system: str
    tools: dict[str, Tool]
    choice: ToolChoice
    settings: Object

    @property
    def lasting_settings(self) -> Object:
        """Those that bear on the reply."""
        incidental = field_roles().incidental
        return {key: value for key, value in self.settings.items() if key not in incidental}

    @property
    def declarations(self) -> Object:
        """The tools, as any dialect would have them."""
        return {
            name: {"description": tool.description, "schema": json_schema(tool) or NO_PARAMETERS}
            for name, tool in self.tools.items()
        }


class Run[Item](NamedTuple):
    """A place at which two lists differ."""

    edited: list[tuple[Item, Item]]
    gone: list[Item]
    came: list[Item]
    is_at_end: bool


def setup_of(request: Request) -> Setup:
    body, depth = request.raw, request.history_at.count("/")
    system = {"/".join(part.pointer.split("/")[: depth + 1]) for part in request.system}
    for at in {request.history_at, request.toolset.pointer, request.state_at, "/model", *system}:
        if at and resolve(body, at, ABSENT) is not ABSENT:
            body = replaced(body, at, ABSENT)
    tools = {tool.name: tool for tool in request.toolset.tools}
    return Setup(request.model, request.system_text, tools, request.choice, body)


def statements(step: Step, clean: Callable[[str], str] = str) -> Iterator[Statement]:
    """`clean` is given each result's text before that is parsed."""
    for part in step.message.parts:
        if isinstance(part, Call):
            yield Statement("call", step, part, call_value(part))
        elif isinstance(part, Media):
            yield Statement("message", step, part, {"media": part.data or part.url or part.file_id})
        elif isinstance(part, Text) and part.text:
            yield Statement("message", step, part, part.text)
        elif isinstance(part, Other) and step.message.raw is not None:
            yield Statement("block", step, part, resolve(step.message.raw, part.pointer))
    for link in step.links:
        yield Statement("result", step, link.result, result_value(link.result, clean), link)


def newest_values(turn: Turn) -> Iterator[Json]:
    """What a request says that its parent may not have said, in order."""
    steps = list(turn.newest_steps())[::-1]
    if turn.parent is None or turn.parent.request.is_warm_up:
        yield turn.request.system_text
        yield from (tool.description for tool in turn.request.toolset.tools)
        steps = new_links(turn.step, ())[1]
    said = (each for step in steps for each in statements(step))
    yield from (each.value for each in said if not isinstance(each.part, Media))


def call_value(call: Call) -> Object:
    return {"call": call.name, "arguments": call.arguments_or_text}


def result_value(result: Result, clean: Callable[[str], str] = str) -> Json:
    """A result's content, free of the wrapping that each dialect or SDK adds."""
    text = clean(result.text)
    value = try_loads(text) if text.startswith(("{", "[", '"')) else None
    if len(fields := as_object(value)) == 1 and fields.keys() <= _WRAPPING_KEYS:
        [value] = fields.values()
    if value is None:
        value = text
    if type(value) is str and (parsed := try_loads(value)) is not None:
        value = parsed
    media = [
        part.url or part.file_id or f"{part.mime} #{crc32(part.data.encode(errors='replace')):08x}"
        for part in result.content
        if isinstance(part, Media)
    ]
    return {"content": value, "media": media} if media else value


def differing_runs[Item](
    old: list[Item],
    new: list[Item],
    identity: Callable[[Item], Hashable],
    kind: Callable[[Item], object],
) -> Iterator[Run[Item]]:
    """An item that takes the place of one of its own kind counts as that one, edited."""
    keys = [list(map(identity, items)) for items in (old, new)]
    # A resent history begins alike, and the matcher is slow on long lists.
    same = sum(1 for _ in takewhile(bool, map(eq, *keys, strict=False)))
    old, new = old[same:], new[same:]
    matcher = SequenceMatcher(None, keys[0][same:], keys[1][same:], autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            gone, came = old[old_start:old_end], new[new_start:new_end]
            pairs = zip(gone, came, strict=False)
            edited = list(takewhile(lambda pair: kind(pair[0]) == kind(pair[1]), pairs))
            yield Run(edited, gone[len(edited) :], came[len(edited) :], old_end == len(old))


def differing_nodes(left: Json, right: Json, at: str = "") -> Iterator[tuple[str, Json, Json]]:
    """The narrowest nodes at which two values differ. A missing side is ABSENT."""
    if type(left) is dict and type(right) is dict:
        for key in left | right:
            pair = left.get(key, ABSENT), right.get(key, ABSENT)
            yield from differing_nodes(*pair, child(at, key))
    elif type(left) is list and type(right) is list:
        for index, pair in enumerate(zip_longest(left, right, fillvalue=ABSENT)):
            yield from differing_nodes(*pair, f"{at}/{index}")
    elif left != right or (type(left) is bool) != (type(right) is bool):
        yield at, left, right
