"""RFC 6901 JSON Pointers."""

from collections.abc import Iterable
from functools import lru_cache

from inspector.model.jsontext import Json

ABSENT = sentinel("ABSENT")


def child(pointer: str, key: str | int) -> str:
    return f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def from_keys(path: Iterable[str | int]) -> str:
    return "".join(child("", key) for key in path)


def keys(pointer: str) -> list[str]:
    parts = pointer.split("/")[1:]
    return [key.replace("~1", "/").replace("~0", "~") for key in parts] if "~" in pointer else parts


def parent(pointer: str) -> str:
    return pointer.rpartition("/")[0]


def within(pointer: str, ancestor: str) -> bool:
    return pointer == ancestor or pointer.startswith(ancestor + "/")


def overlap(one: str, other: str) -> bool:
    """Whether either is at or inside the other."""
    return within(one, other) or within(other, one)


_recent_keys = lru_cache(maxsize=1024)(keys)


def resolve(node: Json, pointer: str, default: Json = None) -> Json:
    for key in _recent_keys(pointer):
        if type(node) is dict:
            if (node := node.get(key, ABSENT)) is ABSENT:
                return default
        elif type(node) is list and key.isdecimal() and len(key) < 12 and int(key) < len(node):
            node = node[int(key)]
        else:
            return default
    return node


def nearest(document: Json, pointer: str) -> str:
    """The pointer itself, or its closest ancestor that exists."""
    while pointer and resolve(document, pointer, ABSENT) is ABSENT:
        pointer = parent(pointer)
    return pointer


def replaced(node: Json, pointer: str, value: Json) -> Json:
    """A copy with one node replaced, or removed if the value is ABSENT. The rest is shared."""
    if not pointer:
        return value
    first, slash, rest = pointer[1:].partition("/")
    key = int(first) if type(node) is list else keys("/" + first)[0]
    copy = node.copy()
    if slash:
        copy[key] = replaced(node[key], slash + rest, value)
    elif value is ABSENT:
        del copy[key]
    else:
        copy[key] = value
    return copy


def nested(pointer: str, value: Json) -> Json:
    """Objects within objects, with the value at the pointer."""
    for key in reversed(keys(pointer)):
        value = {key: value}
    return value


def dotted(pointer: str) -> str:
    """`/stops/0/name` as `.stops[0].name`."""
    return "".join(f"[{key}]" if key.isdecimal() else f".{key}" for key in keys(pointer))
