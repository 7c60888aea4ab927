"""Which node of a request a provider's error names: by a path, an id, a tool or a field."""

import re
from collections.abc import Iterator

from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Result
from inspector.model.jsontext import Json, as_list, as_object
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import child, from_keys, nearest, within

_PATH = lazy_pattern(r"(?<![\w./-])#?/?[A-Za-z_]\w*(?:\.?\[\d+\]|[./]\w+)+")
_STEP = lazy_pattern(r"\w+")
_WRAPPER = lazy_pattern(r"body|request|\w+Request")
_WORD = lazy_pattern(r"[\w.:|-]*\w")
_QUOTED = lazy_pattern(r"""[`'"]([\w.-]+)[`'"]""")
_TOOL = lazy_pattern(r"""\b(?:function|tool)(?: name)?:? [`'"]([\w.-]+)[`'"]""", re.IGNORECASE)
_FIELD = lazy_pattern(r"^\w+|\b[a-z]+(?:_[a-z]+)+\b")
_IN_SCHEMA = lazy_pattern(r"In context=\(([^)]*)\)")
_PLAIN_WORDS = ("model", "type", "name", "user", "system", "text")
"""Settings whose names are also roles, types of block, or just words."""
_SHORTEST_ID = 6
_READ_LENGTH = 4_000


def _spelled(name: str) -> str:
    return name.replace("_", "").lower()


def key_like(node: Json, name: str) -> str | None:
    """Google takes a field's name in snake case or in camel case, and its errors use the first."""
    fields = as_object(node)
    return (
        name if name in fields else next((k for k in fields if _spelled(k) == _spelled(name)), None)
    )


def _followed(body: Json, path: str) -> str:
    """As far as the body has it. A step that is no key is the name of a union's branch.

    Empty if an index leads nowhere: such a path is into a gateway's own translation.
    """
    node, at = body, ""
    for step in _STEP.findall(path):
        if step.isdecimal():
            if len(step) > 9 or int(step) >= len(as_list(node)):
                return ""
            node, at = node[int(step)], f"{at}/{int(step)}"
        elif (key := key_like(node, step)) is not None:
            node, at = node[key], child(at, key)
        elif not at and not _WRAPPER.fullmatch(step):
            return ""
    return at


def _with_ids(turn: Turn, said: str) -> Iterator[str]:
    """The newest first."""
    words = {w for w in _WORD.findall(said) if len(w) >= _SHORTEST_ID and not w.isalpha()}
    for step in turn.sent_steps_backwards():
        if step.message.item_id in words:
            yield step.pointer
        for part in step.message.parts:
            if isinstance(part, Call | Result) and part.id in words:
                yield step.pointer + part.pointer


def _in_tool(turn: Turn, body: Json, said: str) -> str:
    names = _TOOL.findall(said)
    tool = next((tool for tool in turn.tools if tool.name in names and tool.pointer), None)
    inner = _IN_SCHEMA.search(said)
    schema = tool or (turn.request.output if inner else None)
    if schema and inner:
        return nearest(body, schema.schema_at + from_keys(_QUOTED.findall(inner[1])))
    return tool.pointer if tool else ""


def _fields(turn: Turn, body: Json, said: str) -> Iterator[str]:
    """Settings, at the top of the request or in a group of settings."""
    groups = [("", body), *((child("", key), item) for key, item in as_object(body).items())]
    for name in (*_QUOTED.findall(said), *_FIELD.findall(said)):
        for at, group in groups:
            key = key_like(group, name)
            is_plain_word = key in _PLAIN_WORDS or (key == "thinking" and "block" in said)
            if key and not is_plain_word and child(at, key) != turn.request.history_at:
                yield child(at, key)


def named_node(turn: Turn) -> str | None:
    """A pointer into the request of a turn that failed. An id counts for more than an index."""
    if not (error := turn.reply.error) or not turn.request.raw:
        return None
    body, said = turn.request_body(), error.message[:_READ_LENGTH]
    paths = (_followed(body, path) for path in (error.param, *_PATH.findall(said)))
    by_path = max(paths, key=lambda at: at.count("/"))
    if by_id := list(_with_ids(turn, said)):
        inside = [at for at in by_id if within(at, by_path)]
        is_finer = any(within(by_path, at) for at in by_id)
        return by_path if is_finer else (inside or by_id)[0]
    if (by_tool := _in_tool(turn, body, said)) and within(by_tool, by_path):
        return by_tool
    return by_path or next(_fields(turn, body, said), None)
