"""A request out of a printed value: a whole body, a call's arguments, or only a history."""

from typing import NamedTuple

from inspector.dialects.base import Dialect
from inspector.dialects.detection import by_path, by_request
from inspector.dialects.histories import (
    HELD_HISTORY_KEYS,
    HISTORY_KEYS,
    dialect_of_history,
    is_history_item,
)
from inspector.importers.neutral import CLASS, framework_of, said_in, written
from inspector.importers.pasted.literals import ELIDED, REST
from inspector.importers.rebuilding import ONLY_MEANING
from inspector.model.jsontext import Json, Object, as_list, as_object
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import nested, resolve
from inspector.model.provenance import Lack, Rebuilt
from inspector.providers.transcripts import dialect_for

ABBREVIATED = (
    "its messages are abbreviated, as by `...` or `[Object]`, cut off or damaged. Print them "
    "whole, with json.dumps or JSON.stringify"
)
_PAYLOADS = lazy_pattern(
    r"input|args|arguments|response|cache_control|\w*(kwargs|metadata|Options|Metadata)|artifact"
)
"""The pairing of calls and results can be checked without these."""
_CLIENTS_OWN = lazy_pattern(
    r"(?i)header|secret|api_?key|credential|token$|^aws_|litellm|client|timeout|^auth|passw"
    r"|^api_base$|base_?url|_query$|proxy"
)
"""Arguments of an SDK's call that are no part of the body."""
_WHOLE_BODY_KEYS = {"model", "contents", "toolConfig", "anthropic_version", "inferenceConfig"}


class Printed(NamedTuple):
    dialect: Dialect
    body: Object
    rebuilt: Rebuilt
    is_cut: bool = False
    withheld: Json = None


def plain(value: Json, odd: list[tuple[str, Json]] | None = None, key: str = "") -> Json:
    """As JSON. `odd` is given each gap and each object's class, with the key that it is under."""
    odd = [] if odd is None else odd
    if value is ELIDED:
        odd.append((key, value))
        return {} if _PAYLOADS.fullmatch(key) else None
    if type(value) is list:
        return [plain(item, odd, key) for item in value]
    if type(value) is not dict:
        return value
    if CLASS in value:
        odd.append((key, value[CLASS]))
    is_payload = _PAYLOADS.fullmatch(key)
    members = ((k, item) for k, item in value.items() if k != CLASS)
    copies = {k: plain(item, odd, key if is_payload else k) for k, item in members}
    return {k: item for k, item in copies.items() if item is not None or value[k] is not ELIDED}


def clients_own(value: Json) -> Object:
    return {k: plain(item) for k, item in as_object(value).items() if _CLIENTS_OWN.search(k)}


def is_history(value: Json) -> bool:
    items = [item for item in as_list(value) if item is not ELIDED]
    fitting = sum(bool(is_history_item(item) or framework_of(item)) for item in items)
    return fitting * 2 > len(items)


def _whole_items(history: list[Json]) -> tuple[list[Json], bool]:
    """The items as JSON, and whether they are exact. Raises ValueError if a gap matters."""
    odd: list[tuple[str, Json]] = []
    items = plain(history, odd)
    if any(what is ELIDED and not _PAYLOADS.fullmatch(key) for key, what in odd):
        raise ValueError(ABBREVIATED)
    return items, not odd


def _bare(history: list[Json]) -> Printed:
    items, is_exact = _whole_items(history)
    if framework := next(filter(None, map(framework_of, history)), None):
        dialect = dialect_for("")
        named = (as_object(item) | _class_of(old) for item, old in zip(items, history, strict=True))
        items = list(written(dialect, map(said_in, named)))
        rebuilt = Rebuilt(framework, ONLY_MEANING)
    else:
        dialect = dialect_of_history(items)
        rebuilt = Rebuilt("a list of messages", ONLY_MEANING[:2] if is_exact else ONLY_MEANING)
    return Printed(dialect, as_object(nested(dialect.history_at({}), items)), rebuilt)


def _class_of(item: Json) -> Object:
    return {CLASS: item[CLASS]} if CLASS in as_object(item) else {}


def request_in(value: Json, url: str = "") -> Printed | None:
    """None if the value itself is no request. Raises ValueError for one that cannot be read."""
    if is_history(value):
        return _bare(value)
    fields = as_object(value)
    is_body = bool(_WHOLE_BODY_KEYS & fields.keys() or by_path(url))
    key = next((key for key in HISTORY_KEYS if is_history(fields.get(key))), None)
    if key is None:
        listed = [fields.get(key) for key in HISTORY_KEYS[:2]]
        # In a call, they may be a variable of someone's code.
        if (
            is_body
            and CLASS not in fields
            and any(each is ELIDED or ELIDED in as_list(each) for each in listed)
        ):
            raise ValueError(ABBREVIATED)
        if by_path(url):
            key = next((key for key in HISTORY_KEYS if type(fields.get(key)) in (list, str)), None)
        elif "model" in fields and type(fields.get("input")) is str:
            key = "input"
    if key is None or not is_body or (not url and any(map(framework_of, as_list(fields[key])))):
        return None
    return _body(fields, key, url)


def _body(fields: Object, key: str, url: str) -> Printed | None:
    history = fields[key]
    items, is_exact = _whole_items(history) if type(history) is list else (history, True)
    body: Object = {}
    is_whole = CLASS not in fields
    for name, value in fields.items():
        odd: list[tuple[str, Json]] = []
        copy = items if name == key else plain(value, odd)
        is_whole = is_whole and not odd
        if not (odd or name == CLASS or _CLIENTS_OWN.search(name)):
            body[name] = copy
    dialect = by_path(url) or by_request(body)
    if dialect is None or (not is_whole and not url and type(history) is list):
        # With part of the settings gone, the history tells the dialect better.
        dialect = dialect_of_history(as_list(items))
    lacks: list[Lack] = []
    if not is_whole:
        has_tools = any(resolve(body, at) for at in dialect.tool_fields)
        lacks += ["settings"] if has_tools else ["declarations", "settings"]
    lacks += [] if is_exact else ["exact fields"]
    lacks += ["earlier history"] if (fields.keys() - body.keys()) & {*HELD_HISTORY_KEYS} else []
    rebuilt = Rebuilt("a printed request", tuple(lacks))
    return Printed(dialect, body, rebuilt, REST in fields, clients_own(fields))
