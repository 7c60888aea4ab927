"""Rewrites one schema so that a provider accepts it, noting where the meaning moves."""

import re
from typing import Literal

from inspector.dialects.constraints import Constraints
from inspector.model import schemas
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text, dumps
from inspector.model.pointer import child, resolve
from inspector.privacy.secrets import mask

type Effect = Literal["same", "loosens", "changes"]

_TYPE_SPELLINGS = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_VALUE_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_ANNOTATIONS = {
    *("$schema", "$id", "$comment"),
    *("title", "description", "examples", "default", "deprecated"),
}
_TYPING = {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const", "properties"}
_DEFINITIONS = ("$defs", "definitions")
_BRANCHING = {"anyOf", "oneOf", "if", "then", "else", "dependentSchemas"}
_MOST_INLINED = 2_000
_DEEPEST_INLINED = 40


class SchemaFixer:
    """Each step replaces `schema` with a copy, and adds to `notes`."""

    def __init__(self, schema: Json, constraints: Constraints) -> None:
        self.schema: Object = schema if type(schema) is dict else _empty_object()
        self.notes: list[tuple[str, Effect, str]] = []
        self._constraints, self._strict = constraints, constraints.strict
        self._inlined = 0
        self.moves_arguments = False
        """The tool's code must then read them under other names."""

    def note(self, at: str, effect: Effect, what: str) -> None:
        self.notes.append((at, effect, what))

    def _drop(self, node: Object, at: str, keyword: str) -> None:
        """Remove a keyword. A constraint is said in the description, for the model to follow."""
        value = node.pop(keyword)
        if keyword in _ANNOTATIONS or (keyword == "additionalProperties" and value is True):
            self.note(child(at, keyword), "same", f"`{keyword}` is removed")
            return
        self.note(child(at, keyword), "loosens", f"`{keyword}` is no longer enforced")
        if keyword != "additionalProperties" and len(said := dumps(value)) < 200:
            node["description"] = f"{as_text(node.get('description'))} ({keyword}: {said})".lstrip()

    def make_valid(self) -> None:
        """What every mode of the provider requires."""
        self.schema = schemas.rewrite(self.schema, self._valid_node)
        if "$ref" in self.schema or "allOf" in self.schema:
            self.inline_references()
        self._plain_root()
        self._legal_properties()

    def _valid_node(self, node: Object, at: str) -> Object:
        if type(node.get("type")) is str and node["type"] not in schemas.TYPES:
            spelt = node["type"].lower()
            node["type"] = _TYPE_SPELLINGS.get(spelt, spelt)
            self.note(at + "/type", "same", "the type is spelt as JSON Schema does")
        schemas.modernize(node)
        declared = as_object(resolve(self.schema, at + "/properties"))
        if flagged := [k for k, v in declared.items() if as_object(v).get("required") is True]:
            node["required"] = _distinct(*map(as_text, as_list(node.get("required"))), *flagged)
        if type(node.get("required")) is bool:
            del node["required"]
            self.note(at + "/required", "same", "`required` moves to the enclosing object")
        for keyword, _ in list(schemas.malformed_keywords(node)):
            del node[keyword]
            self.note(child(at, keyword), "loosens", f"the invalid `{keyword}` is removed")
        if "properties" in node:
            node["properties"] = {
                k: {"type": v} if type(v) is str and v in schemas.TYPES else as_object(v)
                for k, v in node["properties"].items()
                if v is not False
            }
        if "$ref" in node and schemas.target_of(node["$ref"], self.schema) is None:
            self._drop(node, at, "$ref")
        if "array" in schemas.types_of(node) and type(node.get("items")) is not dict:
            node["items"] = {}
            self.note(at, "same", "`items` is added")
        for name in node.get("required", ()):
            if schemas.is_object(node) and name not in node.get("properties", ()):
                node["properties"] = {**node.get("properties", {}), name: {}}
                self.note(at + "/required", "same", f"the required {dumps(name)} is declared")
        return node

    def inline_references(self) -> None:
        """Replace each reference by its target, and merge each `allOf`."""
        body = {key: value for key, value in self.schema.items() if key not in _DEFINITIONS}
        self.schema = self._inline(body, self.schema, "", ("#",))

    def _inline(self, schema: Json, root: Object, base: str, trail: tuple[str, ...]) -> Json:
        def inline(node: Object, at: str) -> Object:
            self._inlined += 1
            members = [as_object(member) for member in as_list(node.pop("allOf", None))]
            if reference := node.pop("$ref", None):
                target = as_object(schemas.target_of(reference, root))
                too_much = self._inlined > _MOST_INLINED or at.count("/") > _DEEPEST_INLINED
                if reference in trail or too_much:
                    what = f"the recursion through {reference} ends here, unchecked"
                    self.note(at, "loosens", what)
                    members.append({"type": "object"} if schemas.is_object(target) else {})
                else:
                    self.note(at, "same", f"{reference} is inlined")
                    members.append(self._inline(target, root, at, (*trail, reference)))
            for member in members:
                node = self._merged(node, member, at)
            return node

        return schemas.rewrite(schema, inline, base)

    def _merged(self, node: Object, other: Object, at: str) -> Object:
        """One schema that says what both do."""
        merged = other | node
        for keyword, value in node.items():
            if keyword not in other or value == other[keyword] or keyword in _ANNOTATIONS:
                continue
            if keyword == "required":
                merged[keyword] = _distinct(*value, *other[keyword])
            elif keyword == "properties":
                merged[keyword] = {}
                for name in value | other[keyword]:
                    ours, theirs = as_object(value.get(name)), as_object(other[keyword].get(name))
                    name_at = child(at + "/properties", name)
                    merged[keyword][name] = self._merged(ours, theirs, name_at)
            else:
                self.note(child(at, keyword), "loosens", f"only one of two `{keyword}` is kept")
        return merged

    def _plain_root(self) -> None:
        bans = self._constraints.root_bans
        for keyword in ("anyOf", "oneOf"):
            if keyword in self.schema and keyword in bans:
                self._merge_alternatives(keyword)
        root = self.schema
        typed_otherwise = schemas.types_of(root) not in ([], ["object"])
        if typed_otherwise or any(keyword in root for keyword in bans if keyword != "not"):
            self.inline_references()
            root = {"properties": {"value": self.schema}, "required": ["value"]}
            self.moves_arguments = True
            self.note("", "changes", "the arguments move under the property `value`")
        elif "not" in root and "not" in bans:
            self._drop(root, "", "not")
        self.schema = _empty_object() | root

    def _merge_alternatives(self, keyword: str) -> None:
        self.inline_references()
        root = self.schema
        branches = [as_object(branch) for branch in root[keyword]]
        if all(schemas.is_object(b) or not schemas.types_of(b) for b in branches):
            names = root["properties"] = _united(branches) | root.get("properties", {})
            common = (n for n in names if all(n in b.get("required", ()) for b in branches))
            root["required"] = _distinct(*root.get("required", ()), *common)
            del root[keyword]
            self.note("/" + keyword, "loosens", "the alternatives at the root are merged")

    def _legal_properties(self) -> None:
        legal = self._constraints.legal_property
        illegal = [n for n in self.schema["properties"] if legal and not legal.fullmatch(n)]
        if illegal and '"#/properties/' in dumps(self.schema):
            self.inline_references()
        root = self.schema
        for name in illegal:
            self.moves_arguments = True
            new = re.sub(r"^(?=\d|$)|\W", "_", mask(name), flags=re.ASCII)[:60]
            while new in root["properties"]:
                new = f"{new[:56]}_{len(self.notes)}"
                self.note("", "same", "a name is numbered to keep it distinct")
            root["properties"] = {new if k == name else k: v for k, v in root["properties"].items()}
            if "required" in root:
                root["required"] = [new if k == name else k for k in root["required"]]
            self.note(child("/properties", name), "changes", f"the parameter is renamed to {new}")

    def free_form_at(self) -> str | None:
        """A node that strict mode cannot express without ruling out valid arguments."""
        for node, at, keyword, _ in schemas.walk(self.schema):
            if "/properties/" not in at and keyword not in ("", *_DEFINITIONS):
                continue
            extra = node.get("additionalProperties")
            is_map = extra not in (None, False) or "patternProperties" in node
            bare = at and extra is None and not node.get("properties") and "allOf" not in node
            # Closing an object and its branches apart would leave no value that fits both.
            branched = not _BRANCHING.isdisjoint(node)
            is_open = schemas.is_object(node) and (is_map or bare or branched)
            if is_open or _TYPING.isdisjoint(node) or "prefixItems" in node:
                return at
        return None

    def make_strict(self) -> None:
        nodes = [node.schema for node in schemas.walk(self.schema)]
        must_merge = any("allOf" in node or ("$ref" in node and len(node) > 1) for node in nodes)
        bans_recursion = self._strict and not self._strict.allows_recursion
        if must_merge or (bans_recursion and schemas.is_recursive(self.schema)):
            self.inline_references()
        self.schema = schemas.rewrite(self.schema, self._strict_node)

    def _any_of(self, node: Object, at: str) -> None:
        if "oneOf" in node and "anyOf" not in node:
            node["anyOf"] = node.pop("oneOf")
            self.note(at + "/oneOf", "loosens", "`oneOf` becomes `anyOf`")

    def _strict_node(self, node: Object, at: str) -> Object:
        self._any_of(node, at)
        for keyword in [k for k in node if self._strict and self._strict.refusal(node, k)]:
            self._drop(node, at, keyword)
        if not schemas.is_object(node):
            return node
        node.setdefault("type", "object")
        if node.get("additionalProperties") is not False:
            node["additionalProperties"] = False
            self.note(at, "changes", "the object is closed: undeclared properties are refused")
        if "strict-requires-all" in self._constraints.traits:
            properties = node["properties"] = dict(node.get("properties", {}))
            for name in [name for name in properties if name not in node.get("required", ())]:
                properties[name] = schemas.nullable(properties[name])
                name_at = child(at + "/properties", name)
                self.note(name_at, "changes", "it is required now; null means absent")
            node["required"] = list(properties)
        return node

    def make_openapi_subset(self) -> None:
        self.inline_references()
        self.schema = schemas.rewrite(self.schema, self._subset_node)

    def _subset_node(self, node: Object, at: str) -> Object:
        self._any_of(node, at)
        if "const" in node:
            node["enum"] = [node.pop("const")]
        values = as_list(node.get("enum"))
        implied = (_VALUE_TYPES.get(type(value), "object") for value in values)
        kinds = schemas.types_of(node) or _distinct(*implied)
        if "null" in kinds and len(kinds) > 1:
            node["nullable"] = True
            kinds.remove("null")
            values = [value for value in values if value is not None]
        if len(kinds) == 1:
            node["type"] = kinds[0]
        elif kinds:
            node.pop("type", None)
            array = {"type": "array", "items": node.get("items", {})}
            node.setdefault("anyOf", [array if k == "array" else {"type": k} for k in kinds])
        if values and all(type(value) is str for value in values):
            node["enum"] = values
        elif "enum" in node:
            self._drop(node, at, "enum")
        for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if exclusive in node:
                node.setdefault(bound, node[exclusive])
        if "prefixItems" in node:
            node["items"] = {}
        for keyword in [k for k in node if k not in self._constraints.openapi_keywords]:
            self._drop(node, at, keyword)
        if "required" in node and not set(node["required"]) <= set(node.get("properties", ())):
            self._drop(node, at, "required")
        return node


def _empty_object() -> Object:
    return {"type": "object", "properties": {}}


def _distinct(*names: str) -> list[str]:
    return list(dict.fromkeys(names))


def _united(branches: list[Object]) -> Object:
    """The properties of all the branches. One that differs between them takes any of its forms."""
    forms: dict[str, list[Json]] = {}
    for branch in branches:
        for name, schema in as_object(branch.get("properties")).items():
            if schema not in forms.setdefault(name, []):
                forms[name].append(schema)
    return {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()}
