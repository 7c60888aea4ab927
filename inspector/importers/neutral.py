"""Messages in the forms that belong to no provider: LangChain's, the Vercel AI SDK's, and spans'.

They differ only in the names of their fields, so one reader takes them all.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from inspector.dialects.base import Dialect
from inspector.dialects.reading import as_id
from inspector.model.canonical import Call, Part, Result, Role, Text
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text, dumps, loads
from inspector.model.patterns import lazy_pattern

CLASS = "\0class"
"""The key under which a printed object has the name of its class."""
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_CLASS_NAME = lazy_pattern(r"(System|Human|AI|Tool|Function)Message(?:Chunk)?")
_CALL_TYPES = ("tool_call", "tool-call", "tool_use", "function_call", "invalid_tool_call")
_RESULT_TYPES = ("tool_call_response", "tool-result", "tool_result")
_OWN_BLOCKS = ("tool-call", "tool-result", "tool_call", "tool_call_response")
_WRAPPED_TYPES = {
    **dict.fromkeys(("toolUse", "functionCall", "function_call"), "tool_call"),
    **dict.fromkeys(("toolResult", "functionResponse", "function_response"), "tool_result"),
}
"""A provider's block that has no `type`, and was passed on as it is."""
_CONTENT_KEYS = ("parts", "content", "blocks")
_ID_KEYS = ("tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id", "id")
_NO_ID = "function_call_"
"""The old function calling has no ids, so `written` numbers its calls."""


class Said(NamedTuple):
    role: Role
    parts: list[Part]


def _first(node: Object, *keys: str) -> Json:
    return next((node[key] for key in keys if node.get(key) is not None), None)


def _kind(node: Object) -> str:
    name = as_text(node.get(CLASS) or next(reversed(as_list(node.get("id"))), node.get("type")))
    return (found[1] if (found := _CLASS_NAME.fullmatch(name)) else name).lower()


def _langchain(node: Object) -> tuple[Role, Object] | None:
    """The role and the fields, from any of the ways in which LangChain writes a message."""
    role = _ROLES.get(_kind(node))
    fields = as_object(_first(node, "kwargs", "data")) or node
    return (role, fields) if role and "content" in fields and "role" not in node else None


def framework_of(node: Json) -> str | None:
    """Whose form a message has, if that is no provider's."""
    fields = as_object(node)
    if _langchain(fields):
        return "LangChain messages"
    if "role" in fields and "blocks" in fields:
        return "LlamaIndex messages"
    blocks = map(as_object, as_list(_first(fields, "parts", "content")))
    is_own = any(each.get("type") in _OWN_BLOCKS for each in blocks)
    has_typed_parts = any("type" in as_object(each) for each in as_list(fields.get("parts")))
    return "a framework's messages" if is_own or has_typed_parts else None


def text_in(value: Json) -> str:
    """A result's payload as text, without the SDK's wrapping."""
    if type(value) is dict and value.keys() == {"type", "value"}:
        value = value["value"]
    if (blocks := as_list(value)) and all("text" in as_object(each) for each in blocks):
        return "\n".join(as_text(each["text"]) for each in blocks)
    return value if type(value) is str else dumps(value) if value is not None else ""


def call_in(node: Object) -> Call:
    function = as_object(node.get("function")) or node
    given = _first(function, "arguments", "args", "input", "tool_kwargs")
    name = as_text(_first(function, "name", "toolName", "tool_name"))
    identifier = as_id(_first(node, *_ID_KEYS) or None)
    call = Call(identifier, name, {} if given in (None, "") else given)
    if given and type(given) is str:
        try:
            call.text, call.arguments = given, loads(given)
        except ValueError as problem:
            call.problem = str(problem)
    return call


def _result(node: Object) -> Result:
    identifier = as_id(_first(node, *_ID_KEYS) or None)
    payload = _first(node, "response", "output", "result", "content")
    kind = as_text(as_object(payload).get("type"))
    failed = node.get("status") == "error" or node.get("isError") or kind.startswith("error")
    name = as_text(_first(node, "name", "toolName"))
    return Result(identifier, name, (Text(text_in(payload)),), is_error=bool(failed))


def _call_with_outcome(part: Object) -> Iterator[Part]:
    """The Vercel AI SDK's messages for a user interface have both in one part."""
    yield call_in(part)
    if as_text(part["state"]).startswith("output"):
        failure = {"output": part["errorText"], "isError": True} if "errorText" in part else {}
        yield _result(part | failure)


def parts_in(content: Json) -> Iterator[Part]:
    """Raises ValueError at a block that is about tools and is not understood."""
    for block in as_list(content) or [content]:
        fields = as_object(block)
        kind = as_text(_first(fields, "type", "block_type"))
        if wrapper := next((key for key in _WRAPPED_TYPES if fields.get(key)), None):
            kind, fields = _WRAPPED_TYPES[wrapper], as_object(fields[wrapper])
        text = block if type(block) is str else as_text(_first(fields, "text", "content"))
        if fields.get("providerExecuted") or kind.startswith("tool-approval"):
            continue
        if kind in _CALL_TYPES:
            yield call_in(fields)
        elif kind in _RESULT_TYPES:
            yield _result(fields)
        elif (
            kind.startswith(("tool-", "dynamic-tool")) and {"state", "toolCallId"} <= fields.keys()
        ):
            yield from _call_with_outcome({"toolName": kind.removeprefix("tool-")} | fields)
        elif kind.startswith(("tool-", "dynamic-tool")):
            raise ValueError(
                f"it has a part of the type {dumps(kind[:40])}, which is not understood"
            )
        elif text and kind not in ("reasoning", "thinking"):
            yield Text(text)


def said_in(node: Json) -> Said:
    fields = as_object(node)
    is_old = _kind(fields) == "function" or fields.get("role") == "function"
    role, fields = _langchain(fields) or (_ROLES.get(as_text(fields.get("role")), "user"), fields)
    fields = as_object(fields.get("additional_kwargs")) | {k: v for k, v in fields.items() if v}
    content = _first(fields, *_CONTENT_KEYS)
    parts = list(parts_in(content))
    is_result = role == "tool" or "tool_call_id" in fields
    is_approval = any("approvalId" in as_object(block) for block in as_list(content))
    if is_result and not (is_approval or any(isinstance(part, Result) for part in parts)):
        # A message's `id` is its own, and never a call's.
        payload = {"id": _NO_ID if is_old else None, "content": content}
        return Said("tool", [_result(fields | payload)])
    listed = [*as_list(fields.get("tool_calls")), *as_list(fields.get("invalid_tool_calls"))]
    if not listed and (old := as_object(fields.get("function_call"))):
        listed = [old | {"id": _NO_ID}]
    if listed:  # The same calls may be among the blocks too.
        parts = [part for part in parts if not isinstance(part, Call)]
    return Said(role, [*parts, *(call_in(as_object(each)) for each in listed)])


def _separated(messages: Iterable[Said]) -> Iterator[Said]:
    """With no result in the assistant's messages."""
    count = 0
    for role, parts in messages:
        for part in parts:
            if isinstance(part, Call | Result) and part.id == _NO_ID:
                count += isinstance(part, Call)
                part.id = f"{_NO_ID}{count}"
        if role == "assistant" and parts:
            runs = groupby(parts, lambda part: isinstance(part, Result))
            yield from (Said("tool" if is_result else role, list(run)) for is_result, run in runs)
        else:
            yield Said(role, parts)


def written(dialect: Dialect, messages: Iterable[Said]) -> Iterator[Object]:
    """As a framework would send them: the results that follow each other go together."""
    for role, run in groupby(_separated(messages), lambda said: said.role):
        if role == "tool":
            yield from dialect.write_messages("user", [p for said in run for p in said.parts])
        else:
            yield from (item for said in run for item in dialect.write_messages(role, said.parts))
