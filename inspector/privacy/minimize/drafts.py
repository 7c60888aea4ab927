"""A turn that is being shrunk: its parts, and how each is taken out or shortened."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.turn import Turn
from inspector.dialects import field_roles
from inspector.dialects.streams import codec_of
from inspector.model import schemas
from inspector.model.canonical import Call, Reasoning, Result, Tool
from inspector.model.jsontext import Json, as_list, as_object, encode, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import ABSENT, child, parent, replaced, resolve

_SHORT_TEXT = 24
_PROSE_KEYS = {"text", "content", "output", "result", "description", "system", "instructions"}
_ANNOTATIONS = ("description", "title", "examples")
_EXACT_KEYS = lazy_pattern(
    r"(\w+_)?id|name|type|role|model|message|\w*[rR]eason|pattern|enum|const|thinking|definition"
)
"""Their text means something to the provider, or is covered by a signature."""


class Draft(Struct, frozen=True):
    turn: Turn
    request: Json
    reply: Json
    """Parsed, or the bytes of a stream."""


def history(draft: Draft) -> list[Json]:
    return as_list(resolve(draft.request, draft.turn.request.history_at))


def without_items(draft: Draft, gone: set[int]) -> Draft:
    """A reasoning item stays with the item after it, which the provider would refuse alone."""
    if not (items := history(draft)):
        return draft
    kept: list[Json] = []
    is_next_kept = False
    for item in reversed(items):
        is_next_kept = id(item) not in gone or (is_next_kept and _is_reasoning(draft, item))
        if is_next_kept:
            kept.append(item)
    request = replaced(draft.request, draft.turn.request.history_at, kept[::-1] or items[:1])
    return replace(draft, request=request)


def _is_reasoning(draft: Draft, item: Json) -> bool:
    parts = draft.turn.dialect.read_message(item).parts
    return len(parts) == 1 and isinstance(parts[0], Reasoning) and bool(parts[0].item_id)


def calls_and_results(draft: Draft) -> Iterator[tuple[str, str, str]]:
    """The side, pointer and id of each, in order."""
    dialect = draft.turn.dialect
    holders = [
        ("request", f"{draft.turn.request.history_at}/{index}", dialect.read_message(item).parts)
        for index, item in enumerate(history(draft))
    ]
    holders.append(("reply", "", dialect.read_reply(as_object(draft.reply)).parts))
    for side, prefix, parts in holders:
        for part in parts:
            if isinstance(part, Call | Result) and part.id:
                yield side, prefix + part.pointer, part.id


def without_calls(draft: Draft, ids: set[str]) -> Draft:
    request, reply = draft.request, draft.reply
    for side, pointer, identifier in reversed(list(calls_and_results(draft))):
        if identifier in ids and side == "request":
            request = prune(request, pointer)
        elif identifier in ids:
            reply = delete(reply, pointer)
    return Draft(draft.turn, request, reply)


def long_texts(node: Json, key: str = "") -> Iterator[str]:
    """Prose only. A URL, a signature or base64 that is cut short would be a new fault."""
    is_long = type(node) is str and len(node) > _SHORT_TEXT and not _EXACT_KEYS.fullmatch(key)
    if is_long and (key in _PROSE_KEYS or (" " in node and key != "arguments")):
        yield node
    for item in as_list(node):
        yield from long_texts(item, key)
    for name, item in as_object(node).items():
        yield from long_texts(item, name)


def with_short_texts(draft: Draft, chosen: set[str]) -> Draft:
    return Draft(draft.turn, _shorten(draft.request, chosen), _shorten(draft.reply, chosen))


def _shorten(node: Json, chosen: set[str]) -> Json:
    if type(node) is dict:
        return {key: _shorten(item, chosen) for key, item in node.items()}
    if type(node) is list:
        return [_shorten(item, chosen) for item in node]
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
    request = draft.request
    return (at for at in fields(request) if at[1:] not in said or not resolve(request, at))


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
        yield from (child(node.pointer, key) for key in _ANNOTATIONS if key in node.schema)


def drafts_of(turns: Iterable[Turn]) -> list[Draft]:
    """An item that is resent is one object in all of them, so that it goes from all at once."""
    drafts, items = [], dict[bytes, Json]()
    for turn in turns:
        request, response = turn.request_body(), turn.exchange.response
        at = turn.request.history_at
        if listed := as_list(resolve(request, at)):
            lead = as_list(resolve(turn.request.raw, at))
            shared = (items.setdefault(encode(item), item) for item in listed[len(lead) :])
            request = replaced(request, at, [*lead, *shared])
        parsed = None if codec_of(response, turn.dialect.codecs) else try_loads(response)
        drafts.append(Draft(turn, request, response if parsed is None else parsed))
    return drafts
