"""A turn that is being shrunk: its parts, and how each is taken out or shortened."""

import re
from collections.abc import Iterator

from msgspec import Struct

from inspector.analysis.turn import Turn
from inspector.dialects import field_roles
from inspector.dialects.streams import codec_of
from inspector.model import schemas
from inspector.model.canonical import Call, Reasoning, Result, Tool
from inspector.model.jsontext import Json, as_list, as_object, try_loads
from inspector.model.pointer import ABSENT, child, keys, parent, replaced, resolve

_SHORT_TEXT = 24
_PROSE_KEYS = {"text", "content", "output", "result", "description", "system", "instructions"}
_EXACT_KEYS = re.compile(
    r"(\w+_)?id|name|type|role|model|message|\w*[rR]eason|pattern|enum|const|thinking|definition"
)
"""Their text means something to the provider, or is covered by a signature."""


class Draft(Struct, frozen=True):
    turn: Turn
    request: Json
    reply: Json
    """Parsed, or the bytes of a stream."""


def without_items(draft: Draft, items: list[Json], gone: set[int]) -> list[Json]:
    """A reasoning item stays with the item after it, which the provider would refuse alone."""
    kept: list[Json] = []
    is_next_kept = False
    for item in reversed(items):
        is_next_kept = id(item) not in gone or (is_next_kept and _is_reasoning(draft, item))
        kept += [item] if is_next_kept else []
    return kept[::-1]


def _is_reasoning(draft: Draft, item: Json) -> bool:
    parts = draft.turn.dialect.read_message(item).parts
    return len(parts) == 1 and isinstance(parts[0], Reasoning) and bool(parts[0].item_id)


def calls_and_results(draft: Draft) -> Iterator[tuple[str, str, str]]:
    """The side, pointer and id of each, in order."""
    dialect, history_at = draft.turn.dialect, draft.turn.request.history_at
    holders = [
        ("request", f"{history_at}/{index}", dialect.read_message(item).parts)
        for index, item in enumerate(as_list(resolve(draft.request, history_at)))
    ]
    for side, prefix, parts in (
        *holders,
        ("reply", "", dialect.read_reply(as_object(draft.reply)).parts),
    ):
        yield from (
            (side, prefix + p.pointer, p.id) for p in parts if isinstance(p, Call | Result) and p.id
        )


def long_texts(node: Json, key: str) -> Iterator[str]:
    """Prose only. A URL, a signature or base64 that is cut short would be a new fault."""
    if type(node) is str and len(node) > _SHORT_TEXT and not _EXACT_KEYS.fullmatch(key):
        yield from [node] if key in _PROSE_KEYS or (" " in node and key != "arguments") else []
    for item in as_list(node):
        yield from long_texts(item, key)
    for name, item in as_object(node).items():
        yield from long_texts(item, name)


def shorten(node: Json, chosen: set[str]) -> Json:
    if type(node) is dict:
        return {key: shorten(item, chosen) for key, item in node.items()}
    if type(node) is list:
        return [shorten(item, chosen) for item in node]
    return node[: _SHORT_TEXT - 8] if type(node) is str and node in chosen else node


def delete(document: Json, pointer: str) -> Json:
    return replaced(document, pointer, ABSENT)


def prune(request: Json, pointer: str) -> Json:
    """Delete a node, and a message or a group of tools that this leaves empty."""
    request, at = delete(request, pointer), parent(pointer)
    if resolve(request, at) != [] or not (holder_at := parent(at)):
        return request
    holder = as_object(resolve(request, holder_at))
    has_more = any(holder.get(key) for key in ("content", "tool_calls"))
    is_element = type(resolve(request, parent(holder_at))) is list
    return prune(request, holder_at) if is_element and not has_more else delete(request, at)


def delete_property(document: Json, pointer: str) -> Json:
    required_at = parent(parent(pointer)) + "/required"
    document = delete(document, pointer)
    if required := as_list(resolve(document, required_at)):
        kept = [name for name in required if child(parent(pointer), str(name)) != pointer]
        return replaced(document, required_at, kept)
    return document


def fields(document: Json) -> Iterator[str]:
    return (child("", key) for key in as_object(document) if key not in field_roles().required)


def unnamed_fields(draft: Draft) -> Iterator[str]:
    """One that the provider's error names may be a further cause."""
    said = draft.turn.reply.error.message if draft.turn.reply.error else ""
    return (
        at for at in fields(draft.request) if at[1:] not in said or not draft.request[keys(at)[0]]
    )


def _declared(draft: Draft) -> tuple[Tool, ...]:
    return draft.turn.dialect.read_tools(as_object(draft.request)).tools


def tools(draft: Draft) -> Iterator[str]:
    return (tool.pointer for tool in _declared(draft))


def descriptions(draft: Draft) -> Iterator[str]:
    return (tool.description_at for tool in _declared(draft))


def _schema_nodes(draft: Draft) -> Iterator[schemas.Node]:
    for tool in _declared(draft):
        yield from schemas.walk(tool.schema, tool.schema_at)


def whole_schemas(draft: Draft) -> Iterator[str]:
    return (node.pointer for node in _schema_nodes(draft) if not node.keyword)


def properties(draft: Draft) -> Iterator[str]:
    return (node.pointer for node in _schema_nodes(draft) if node.keyword == "properties")


def annotations(draft: Draft) -> Iterator[str]:
    for node in _schema_nodes(draft):
        yield from (
            child(node.pointer, key)
            for key in ("description", "title", "examples")
            if key in node.schema
        )


def draft_of(turn: Turn) -> Draft:
    response = turn.exchange.response
    parsed = None if codec_of(response, turn.dialect.codecs) else try_loads(response)
    return Draft(turn, turn.request_body(), response if parsed is None else parsed)
