"""What the dialects' readers share. Nothing here raises on bad input."""

from collections.abc import Callable, Iterator, Set
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from inspector.model.canonical import EVERY_TOOL, Call, Message, Part, Role, Text, Tool, Toolset
from inspector.model.finding import Defect, Fault, Remedy, Severity
from inspector.model.jsontext import Json, Object, dumps, loads, type_name
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import child

_BEDROCK_MODEL = lazy_pattern(r"/model/([^?]+)/(?:converse|invoke)")
_EMPTY: tuple[Json, ...] = (None, "", [], {})


def unknown_fields(node: Object, at: str, known: Set[str]) -> list[str]:
    if node.keys() <= known:
        return []
    return [child(at, key) for key in node if key not in known and node[key] not in _EMPTY]


@lru_cache(maxsize=1024)
def _element_at(at: str, index: int) -> str:
    """The same few pointers stand in every message."""
    return f"{at}/{index}"


class Notes:
    """Collects what is wrong with, or unknown in, the nodes being read."""

    __slots__ = ("extras", "faults", "removed_tools", "tools")

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.extras: list[str] = []
        self.tools: list[Tool] = []
        self.removed_tools: list[str] = []

    def refer_to_tool(self, name: str, at: str) -> None:
        """It is offered again, or is one that the provider holds."""
        self.tools.append(Tool(name=name, kind="reference", pointer=at))

    def remove_tool(self, name: str) -> None:
        self.removed_tools.append(name)
        self.tools = [tool for tool in self.tools if name not in (tool.name, EVERY_TOOL)]

    def fault(
        self, rule: Defect, at: str, message: str, fix: str = "", remedy: Remedy | None = None
    ) -> None:
        self.faults.append(Fault(at, message, fix, rule, remedy=remedy))

    def bad_field(self, at: str, message: str, fix: str = "", *, vendor_only: bool = False) -> None:
        """With `vendor_only`, other servers let it pass."""
        elsewhere: Severity | None = "note" if vendor_only else None
        self.faults.append(Fault(at, message, fix, Defect.FIELD_TYPE, elsewhere=elsewhere))

    def foreign_choice(self, choice: Json, at: str, wanted: str) -> None:
        message = f"the tool choice {dumps(choice)[:80]} has no shape that this API knows"
        self.fault(Defect.CHOICE_SHAPE, at, message, f"Use {wanted}.")

    def rest(self, node: Object, at: str, known: Set[str]) -> None:
        self.extras += unknown_fields(node, at, known)

    def need(
        self, node: Object, at: str, key: str, *kinds: type, rule: Defect = Defect.FIELD_TYPE
    ) -> Any:
        """A required field. If it is absent or of another type, that is noted and None returned."""
        value = node.get(key)
        if type(value) in kinds:
            return value
        wanted = " or ".join(map(type_name, kinds))
        if key in node:
            found = type_name(type(value))
            remedy: Remedy = "retype", [type_name(kind).split()[-1] for kind in kinds]
            self.fault(
                rule, child(at, key), f"`{key}` is {found}, but must be {wanted}", "", remedy
            )
        else:
            message = f"the required field `{key}` is missing"
            self.fault(rule, at, message, f"Add it as {wanted}.", ("supply", key))
        return None

    def allow(
        self, node: Object, at: str, key: str, *kinds: type, rule: Defect = Defect.FIELD_TYPE
    ) -> Any:
        """Like `need`, for a field that may be absent or null."""
        return None if node.get(key) is None else self.need(node, at, key, *kinds, rule=rule)

    def objects(
        self, nodes: Json, at: str, rule: Defect = Defect.FIELD_TYPE
    ) -> Iterator[tuple[str, Object]]:
        """The objects of an array with their pointers. Any other element is noted."""
        if type(nodes) is not list:
            return
        for index, node in enumerate(nodes):
            if type(node) is dict:
                yield _element_at(at, index), node
            else:
                found = type_name(type(node))
                self.fault(rule, f"{at}/{index}", f"this element is {found}, but must be an object")

    def content(
        self, content: Json, at: str, read_block: Callable[[Object, str, Notes], Part]
    ) -> list[Part]:
        """An array of blocks, or any other value as text."""
        if type(content) is not list:
            return [] if content is None else [stringified(content, at)]
        return [read_block(block, where, self) for where, block in self.objects(content, at)]

    def toolset(self, pointer: str = "/tools") -> Toolset:
        return Toolset(tuple(self.tools), pointer, tuple(self.faults))

    def message(self, role: Role, parts: list[Part], raw: Json) -> Message:
        faults, extras, tools = tuple(self.faults), tuple(self.extras), tuple(self.tools)
        return Message(role, tuple(parts), raw, faults, extras, tools, tuple(self.removed_tools))

    def not_a_message(self, raw: Json) -> Message:
        self.bad_field("", f"this history item is {type_name(type(raw))}, but must be an object")
        return self.message("user", [], raw)


def set_text_arguments(call: Call, value: Json) -> Call:
    """For dialects whose arguments are JSON in a string. Some servers send an object, or none."""
    if type(value) is not str:
        call.arguments = {} if value is None else value
        return call
    call.text = value
    try:
        call.arguments = loads(value) if value.strip() else {}
    except ValueError as problem:
        call.problem = str(problem)
    return call


def set_object_arguments(call: Call, value: Json) -> Call:
    """For dialects whose arguments are an object. A stream may leave broken text instead."""
    call.arguments = {} if value is None else value
    if type(value) is str:
        try:
            loads(value)
        except ValueError as problem:
            call.arguments, call.text, call.problem = None, value, str(problem)
    return call


def parsed_or_text(text: str) -> Json:
    """Streamed argument fragments as the value they spell, or as they are if they spell none."""
    try:
        return loads(text)
    except ValueError:
        return text


def as_id(value: Json) -> str | None:
    return value if value is None or type(value) is str else dumps(value)


def as_number(value: Json) -> float | None:
    return value if type(value) in (int, float) else None


def as_flag(value: Json) -> bool | None:
    return value if type(value) is bool else None


def stringified(value: Json, at: str) -> Text:
    return Text(value if type(value) is str else dumps(value), pointer=at)


def bedrock_model(url: str) -> str:
    """From the path. Of an ARN only the last part, since the rest names an account."""
    found = _BEDROCK_MODEL.search(url)
    return unquote(found[1]).rpartition("/")[2] if found else ""
