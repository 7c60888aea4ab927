"""Any part of a request or reply. Only what is known to be structure is kept."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from inspector.analysis.turn import Step, Turn
from inspector.dialects import field_roles
from inspector.model.canonical import Call, Part, Reasoning, Result, Text
from inspector.model.chains import new_links
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, as_object, as_text, dumps, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import resolve
from inspector.privacy.anonymize.errors import ErrorWording
from inspector.privacy.anonymize.placeholders import Placeholders
from inspector.privacy.anonymize.schemas import SchemaAnonymizer, declared_parameters
from inspector.privacy.anonymize.vocabulary import is_made_of, is_protocol_name

_BLOCK_FIELDS = {"role", "parts", "format", "verbosity"}
_BLOCK_TYPE = lazy_pattern(
    r"(\w+_)?(text|image|file|audio)(_url)?|document|tool_reference|search_result"
)
_PLAIN_ID = lazy_pattern(r"[\w.:|/+=$-]{0,600}", re.ASCII)
_PLAIN_NAME = lazy_pattern(r"[\w.-]{0,128}", re.ASCII)
_PATH_NAME = lazy_pattern(r"""\[\d+\]|([^$.\[\]'"]+)""")


def _matcher(expressions: tuple[str, ...]) -> Callable[[str], object]:
    """For keys, of which a few make up nearly all."""
    return lru_cache(maxsize=1024)(re.compile("|".join(expressions)).fullmatch)


def _described_results(step: Step, turn: Turn) -> Iterator[str]:
    for link in step.links:
        if link.sent and (tool := turn.tool_for(link.sent.call)) and tool.output_at:
            yield link.result.text
            yield dumps(resolve(step.message.raw, link.result.pointer + link.result.layout.payload))


class Names:
    """The ids, and the names of models and tools, where the dialects' readers have found them."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.ids: set[str] = set()
        self.models = {m for turn in turns for m in (turn.request.model, turn.reply.model)}
        tools = {tool for turn in turns for tool in turn.tools}
        self.declared = {name for tool in tools for name in (tool.name, tool.namespace)}
        self.called: set[str] = set()
        self.under_schema: set[str] = set()
        """The replies and results that a schema describes."""
        seen: set[Step] = set()
        for turn in turns:
            request, reply = turn.request, turn.reply
            self.ids |= {request.previous_id, request.conversation_id, reply.id, *reply.item_ids}
            self.called.update(request.choice.names)
            self._add((*reply.parts, *reply.other_calls))
            if request.output:
                self.under_schema.update(p.text for p in reply.parts if isinstance(p, Text))
            for step in new_links(turn.step, seen)[1]:
                seen.add(step)
                self.ids.add(step.message.item_id)
                self._add(step.message.parts)
                self.under_schema.update(_described_results(step, turn))

    def _add(self, parts: tuple[Part, ...]) -> None:
        for part in parts:
            if isinstance(part, Call | Result):
                self.ids.add(part.id or "")
                self.called |= {part.name, part.namespace}
            if isinstance(part, Call | Reasoning):
                self.ids.add(part.item_id)


class BodyAnonymizer:
    """Goes by each field's role. What has none, or is not of the form of its role, is replaced."""

    def __init__(
        self,
        turns: Sequence[Turn],
        violations: Iterable[tuple[Turn, Finding]],
        words: frozenset[str],
    ) -> None:
        """`words` are those that an error may keep."""
        self._words = words
        roles = field_roles()
        self._is_enum, self._is_id = _matcher(roles.enums), _matcher(roles.ids)
        self._is_name, self._is_model = _matcher(roles.names), _matcher(roles.models)
        self._is_figure, self._is_code = _matcher(roles.figures), _matcher(roles.codes)
        self._is_content, self._is_schema = _matcher(roles.content), _matcher(roles.schemas)
        self._is_data, self._is_token = _matcher(roles.data), _matcher(roles.tokens)
        self._is_blob, self._is_error = _matcher(roles.blobs), _matcher(roles.errors)
        self.placeholders = Placeholders(declared_parameters(turns))
        self._schemas = SchemaAnonymizer(self.placeholders, violations)
        self._names = Names(turns)
        self.placeholders.structured = {
            text
            for text in self._names.under_schema
            if type(try_loads(text)) in (dict, list, int, float)
        }
        self._structure: set[str] = set()
        self.wording: ErrorWording | None = None
        """None while the texts are still being collected."""

    def is_kept(self, text: str) -> bool:
        """Whether the export has this text anyway."""
        names = self._names
        is_id = text in names.ids and _PLAIN_ID.fullmatch(text)
        is_name = text in names.called and _PLAIN_NAME.fullmatch(text)
        known = self._structure, names.declared, names.models, self.placeholders.parameters
        return any(text in each for each in known) or bool(is_id or is_name)

    def node(self, node: Json, key: str = "", holder: str = "", *, failed: bool = False) -> Json:
        """`holder` is the kind of the object that has the key. `failed`: this is an error reply."""
        placeholders = self.placeholders
        if key == "inputSchema" and type(schema := as_object(node).get("json")) is dict:
            return {"json": self._schemas.schema(schema)}
        if type(node) is dict and self._is_schema(key) and "schema" not in node:
            return self._schemas.schema(node)
        if key == "schema" and type(node) is str and type(schema := try_loads(node)) is dict:
            return dumps(self._schemas.schema(schema))
        is_input = key == "input" and (
            holder.endswith("tool_use") or holder in field_roles().inputs
        )
        if is_input or self._is_data(key) or (key == "delta" and "arguments" in holder):
            is_json = type(node) is str and key not in ("stringValue", "action", "operation")
            return placeholders.json_text(node) if is_json else placeholders.value(node)
        if _is_result_data(node, key, holder):
            if dumps(node) in placeholders.structured:
                return placeholders.value(node)
            label = placeholders.text(dumps(node))
            if type(node) is list:
                return [label]
            return {"error" if list(node) == ["error"] else "output": label}
        if self._is_token(key):
            return placeholders.blank(node)
        if type(node) is dict:
            if self._is_content(key) and not _is_block(node):
                return placeholders.value(node)
            is_own_kind = key in field_roles().result_holders + field_roles().inputs
            kind = key if is_own_kind else as_text(node.get("type") or node.get("role"))
            return dict(self._member(name, item, kind, failed) for name, item in node.items())
        if type(node) is list:
            if any(type(item) in (int, float) for item in node):
                return placeholders.blank(node)
            return [self.node(item, key, holder, failed=failed) for item in node]
        if type(node) is str:
            return self._string(node, key, holder, failed)
        is_code = self._is_code(key) and type(node) is int and 0 <= node < 600
        return node if is_code or self._is_figure(key) else placeholders.value(node)

    def _member(self, key: str, item: Json, holder: str, failed: bool) -> tuple[str, Json]:
        if not is_protocol_name(key):
            return self.placeholders.key(key), self.placeholders.blank(item)
        self._structure.add(key)
        return key, self.node(item, key, holder, failed=failed)

    def _string(self, text: str, key: str, holder: str, failed: bool) -> str:
        names, placeholders = self._names, self.placeholders
        if failed and key in ("code", "type", "status") and is_made_of(text, self._words):
            return text
        if self._is_enum(key) and is_protocol_name(text):
            self._structure.add(text)
            return text
        if failed and self._is_error(key):
            return self.wording.anonymous(text) if self.wording else ""
        if self._is_model(key) and text in names.models:
            return text
        is_name = self._is_name(key)
        if is_name and text in names.declared:
            return text
        if (is_name and text in names.called) or (self._is_id(key) and text in names.ids):
            # A model may spill its arguments into a name. The space keeps such a one malformed.
            is_plain = (_PLAIN_NAME if is_name else _PLAIN_ID).fullmatch(text)
            return text if is_plain else placeholders.text(text).replace("-", " ")
        if key == "name" and not holder and any(text in name for name in names.declared):
            return text  # A stream may send a name in pieces.
        if key in ("jsonPath", "json_path"):
            return _PATH_NAME.sub(lambda m: placeholders.key(m[1]) if m[1] else m[0], text)
        return placeholders.blob(text) if self._is_blob(key) else placeholders.text(text)


def _is_block(node: Json) -> bool:
    """Not a user's own object, sent where a text or a block belongs."""
    is_typed = is_protocol_name(as_text(node.get("type")))
    is_keyed = len(node) == 1 and next(iter(node)) in ("text", "thinking", *field_roles().blocks)
    return is_typed or is_keyed or bool(_BLOCK_FIELDS & node.keys()) or node.keys() == {"id"}


def _is_result_data(node: Json, key: str, holder: str) -> bool:
    """A result's own keys may be as private as its values, so it is replaced whole."""
    if type(node) not in (dict, list):
        return False
    if holder in field_roles().result_holders:
        return key != "parts"
    blocks = node if type(node) is list else [node]
    kinds = (as_text(as_object(block).get("type")) for block in blocks)
    return (holder, key) in field_roles().results and not all(map(_BLOCK_TYPE.fullmatch, kinds))
