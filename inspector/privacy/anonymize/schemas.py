"""A schema with its structure and its parameters' names, and nothing else of its author's."""

from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

from inspector.analysis.turn import Turn, TurnNodes
from inspector.model import schemas
from inspector.model.finding import Finding
from inspector.model.jsontext import Json, Object, as_object, dumps, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import from_keys, keys, resolve
from inspector.privacy.anonymize.placeholders import Placeholders
from inspector.privacy.anonymize.vocabulary import is_protocol_name

_LONGEST = 60
_LARGE_PRIME = 1_000_003
_NEUTRAL: Object = {"pattern": "^[^!]*$", "minLength": 1, "maxLength": _LONGEST}
"""What every ordinary placeholder satisfies."""
_ROOMY: Object = {"pattern": ".*", "minLength": 0, "maxLength": 100_000}
_OFFENDING = {"pattern": "{}!", "minLength": "", "maxLength": "{}" + "-" * _LONGEST}
_DRAFT = lazy_pattern(r"https?://json-schema\.org/(draft[/-][\d-]{2,7}/)?schema#?")
_NAME_LISTS = ("required", "propertyOrdering")


def declared_parameters(turns: Iterable[Turn]) -> set[str]:
    tools = {tool for turn in turns for tool in turn.tools}
    nodes = (node for tool in tools for node in schemas.walk(tool.schema))
    return {name for node in nodes for name in as_object(node.schema.get("properties"))}


class SchemaAnonymizer:
    def __init__(
        self, placeholders: Placeholders, violations: Iterable[tuple[Turn, Finding]]
    ) -> None:
        """A value that broke its schema gets a placeholder that breaks it too."""
        self._placeholders = placeholders
        self._broken: set[tuple[str, str]] = set()
        nodes_of = lru_cache(1)(TurnNodes)
        for turn, finding in violations:
            nodes, keyword_at = nodes_of(turn), finding.schema_pointer or ""
            keyword = schemas.camel(keys(keyword_at)[-1])
            self._broken.add((keyword, dumps(nodes.resolve("request", keyword_at))))
            value = nodes.resolve(finding.side, finding.pointer)
            if finding.inner and type(value) is str:
                value = resolve(try_loads(value), finding.inner)
            if type(value) is str and keyword in _OFFENDING:
                placeholders.forms[value] = _OFFENDING[keyword]

    def schema(self, node: Json) -> Json:
        if type(node) is list:
            return [self.schema(item) for item in node]
        if type(node) is not dict:
            return self._word(node)
        nested = {keyword for keyword, _, _ in schemas.subschemas(node, "")}
        return dict(pair for each in node.items() for pair in self._keyword(*each, nested))

    def _keyword(self, keyword: str, item: Json, nested: set[str]) -> Iterable[tuple[str, Json]]:
        placeholders, name = self._placeholders, schemas.camel(keyword)
        is_broken = type(item) is not dict and (name, dumps(item)) in self._broken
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
            yield keyword, _NEUTRAL[name] if is_broken else _ROOMY[name]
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
