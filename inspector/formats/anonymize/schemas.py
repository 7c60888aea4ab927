"""A schema with its structure and its parameters' names, and nothing else of its author's."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from inspector.analysis import schemas
from inspector.analysis.session import Session
from inspector.formats.anonymize.placeholders import Placeholders
from inspector.formats.anonymize.vocabulary import is_protocol_name
from inspector.model.jsontext import Json, Object, as_object, dumps, try_loads
from inspector.model.pointer import from_keys, keys, resolve

_LONGEST = 60
_LARGE_PRIME = 1_000_003
_NEUTRAL: Object = {"pattern": "^[^!]*$", "minLength": 1, "maxLength": _LONGEST}
"""What every ordinary placeholder satisfies."""
_OFFENDING = {"pattern": "{}!", "minLength": "", "maxLength": "{}" + "-" * _LONGEST}
_DRAFT = re.compile(r"https?://json-schema\.org/(draft[/-][\d-]{2,7}/)?schema#?")
_NAME_LISTS = ("required", "propertyOrdering")


def declared_parameters(session: Session) -> set[str]:
    tools = {tool for turn in session.turns for tool in turn.tools}
    nodes = (node for tool in tools for node in schemas.walk(tool.schema))
    return {name for node in nodes for name in as_object(node.schema.get("properties"))}


class SchemaAnonymizer:
    def __init__(self, placeholders: Placeholders, session: Session) -> None:
        self._placeholders = placeholders
        self._broken: set[tuple[str, str]] = set()
        for finding in session.findings:
            if finding.schema_pointer:
                turn, keyword = session.turn(finding.turn), keys(finding.schema_pointer)[-1]
                limit = resolve(turn.request_body(), finding.schema_pointer)
                self._broken.add((schemas.camel(keyword), dumps(limit)))
                value = resolve(turn.body(finding.side), finding.pointer)
                if finding.inner and type(value) is str:
                    value = resolve(try_loads(value), finding.inner)
                if (
                    type(value) is str
                    and (form := _OFFENDING.get(schemas.camel(keyword))) is not None
                ):
                    placeholders.forms[value] = form

    def schema(self, node: Json) -> Json:
        if type(node) is list:
            return [self.schema(item) for item in node]
        if type(node) is not dict:
            return self._word(node)
        nested = {keyword for keyword, _, _ in schemas.subschemas(node, "")}
        return dict(pair for each in node.items() for pair in self._keyword(*each, nested))

    def _keyword(self, keyword: str, item: Json, nested: set[str]) -> Iterable[tuple[str, Json]]:
        placeholders, name = self._placeholders, schemas.camel(keyword)
        is_broken = (name, dumps(item)) in self._broken if type(item) is not dict else False
        if not is_protocol_name(keyword):
            yield placeholders.text(keyword), placeholders.blank(item)
        elif keyword in nested and keyword in schemas.NAMED:
            yield keyword, {self._member(keyword, k): self.schema(v) for k, v in item.items()}
        elif keyword in nested or name in ("type", "format"):
            yield keyword, self.schema(item)
        elif name in _NAME_LISTS and type(item) is list:
            yield keyword, [placeholders.key(k) if type(k) is str else self._word(k) for k in item]
        elif name in ("$ref", "ref") and type(item) is str:
            yield keyword, self._reference(item)
        elif name == "$schema" and _DRAFT.fullmatch(str(item)):
            yield keyword, item
        elif name in _NEUTRAL and type(item) in (str, int):
            placeholders.blank(item)
            roomy = 100_000 if name == "maxLength" else 0 if name == "minLength" else ".*"
            yield keyword, _NEUTRAL[name] if is_broken else roomy
        elif name in schemas.COUNTS and str(item).isdecimal():
            yield keyword, item
        elif name != "multipleOf":
            yield keyword, placeholders.value(item)
        elif is_broken:
            yield keyword, _LARGE_PRIME

    def _word(self, node: Json) -> Json:
        is_kept = is_protocol_name(node) if type(node) is str else type(node) is int and node < 8
        return node if is_kept else self._placeholders.value(node)

    def _member(self, keyword: str, name: str) -> str:
        if keyword == "patternProperties":
            return f"({self._placeholders.text(name)})?"
        return self._placeholders.key(name)

    def _reference(self, reference: str) -> str:
        if not (reference == "#" or reference.startswith("#/")):
            return self._placeholders.text(reference)
        path, is_member = [], False
        for key in keys(unquote(reference[1:])):
            is_kept = not is_member and (key.isdecimal() or is_protocol_name(key))
            path.append(key if is_kept else self._placeholders.key(key))
            is_member = not is_member and key in schemas.NAMED
        return "#" + from_keys(path)
