"""Makes a validator of a schema from the wire: of all of it if that is valid, else of the rest."""

from typing import Any

import jsonschema_rs
lazy from jsonschema import Draft202012Validator as Latest

from inspector.model import schemas
from inspector.model.canonical import Tool
from inspector.model.jsontext import Object, as_object, as_text, without_surrogates
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import from_keys, keys, parent, resolve, within
from inspector.privacy.display import quote
from inspector.rules.schema_cost import SchemaCost

_MOST_REFERENCES = 5_000
_MOST_MENDS = 50
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000)
_DRAFT = lazy_pattern(r"https?://json-schema\.org/(draft-0[467]|draft/20(19-09|20-12))/schema#?")
_LOOSE_SPELLINGS = (
    (lazy_pattern(r"\\[Zz]$"), "$"),
    (lazy_pattern(r"^\\A"), "^"),
    (lazy_pattern(r"(?<=\\[wds])-(?!\])"), r"\\-"),
    (lazy_pattern(r"(?<!\\)\\([_:'\"<>@!,;=%&~`# ])"), r"\1"),
)
"""Other engines take these, and schemas that were written for them are common."""


class UncheckableError(Exception):
    """The schema cannot be evaluated in bounded time."""


class CompiledSchema:
    """Nothing is fetched. The draft is the one that `$schema` names, or else 2020-12."""

    def __init__(self, tool: Tool) -> None:
        self._is_openapi = tool.openapi
        self.pointers: dict[int, str] = {}
        """Where each node of `schema` is in the tool's own, by its `id`."""
        self.schema = schemas.rewrite(without_surrogates(tool.schema), self._as_json_schema)
        self.cost = SchemaCost(self.schema)
        self.skipped: list[str] = []
        """Why patterns were left out."""
        if self.cost.references > _MOST_REFERENCES:
            raise UncheckableError(f"it has over {_MOST_REFERENCES:,} references")
        try:
            self.validator = self._built()
        except ValueError, jsonschema_rs.ReferencingError:
            self._drop_invalid_keywords()
            self.validator = self._built_of_the_rest()

    def _as_json_schema(self, node: Object, pointer: str) -> Object:
        if self._is_openapi or node.get("nullable") is True:
            node = schemas.from_openapi(node)
        elif type(node.get("type")) is str:
            node["type"] = node["type"].lower()
        if not _DRAFT.fullmatch(as_text(node.get("$schema"))):
            node.pop("$schema", None)
        self.pointers[id(node)] = pointer
        return node

    def _built(self) -> Any:
        return jsonschema_rs.validator_for(
            self.schema, offline=True, validate_formats=False, pattern_options=_PATTERNS
        )

    def _drop_invalid_keywords(self) -> None:
        """jsonschema lists them all at once, where the validator stops at the first."""
        nodes = {node.pointer: node.schema for node in schemas.walk(self.schema)}
        for node in nodes.values():
            node.pop("$schema", None)
            schemas.modernize(node)
        nodes = {node.pointer: node.schema for node in schemas.walk(self.schema)}
        for error in list(Latest(Latest.META_SCHEMA).iter_errors(self.schema)):
            at = holder = from_keys(error.absolute_path)
            while (holder := parent(holder)) not in nodes:
                pass
            keyword, *inner = keys(at.removeprefix(holder))
            if inner and type(named := nodes[holder].get(keyword)) is dict:
                nodes[holder][keyword] = named | {
                    inner[0]: True if keyword in schemas.NAMED else []
                }
            else:
                nodes[holder].pop(keyword, None)

    def _built_of_the_rest(self) -> Any:
        for _ in range(_MOST_MENDS):
            try:
                return self._built()
            except (ValueError, jsonschema_rs.ReferencingError) as problem:
                at = from_keys(getattr(problem, "instance_path", ()))
                if not (self._mend_pattern(at) if at else self._drop_lost_references()):
                    break
        raise UncheckableError("it is not a valid schema")

    def _mend_pattern(self, at: str) -> bool:
        holder, name = as_object(resolve(self.schema, parent(at))), keys(at)[-1]
        if parent(at).endswith("/patternProperties") and name in holder:
            node = resolve(self.schema, parent(parent(at)))
            node["patternProperties"] = {key: holder[key] for key in holder if key != name}
            for keyword in ("additionalProperties", "unevaluatedProperties"):
                node.pop(keyword, None)
            pattern = name
        elif name == "pattern" and (pattern := as_text(holder.get(name))):
            for loose, exact in _LOOSE_SPELLINGS:
                holder[name] = loose.sub(exact, holder[name])
            if holder[name] != pattern:
                return True
            del holder[name]
        else:
            return False
        self.skipped.append(f"the pattern {quote(pattern)} is not valid, or is too large")
        return True

    def _drop_lost_references(self) -> bool:
        """Pointers that lead nowhere go first, and then any reference that is no pointer."""
        nodes = [node.schema for node in schemas.walk(self.schema)]
        references = [
            (node, key) for node in nodes for key in ("$ref", "$dynamicRef") if key in node
        ]
        lost = [(n, key) for n, key in references if schemas.target_of(n[key], self.schema) is None]
        pointers = [(node, key) for node, key in lost if within(node[key], "#")]
        for node, key in pointers or lost:
            del node[key]
        return bool(lost)
