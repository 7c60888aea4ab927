"""Rewrites one schema so that a provider accepts it, noting where the meaning moves."""

import re
from typing import Literal, TypeAlias

from inspector.dialects.constraints import Constraints
from inspector.model import schemas
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text, dumps
from inspector.model.pointer import child, resolve

Effect: TypeAlias = Literal["same", "loosens", "changes"]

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
    "$schema",
    "$id",
    "$comment",
    "title",
    "description",
    "examples",
    "default",
    "deprecated",
}
_DEFINITIONS = ("$defs", "definitions")
_BRANCHING = {"anyOf", "oneOf", "if", "then", "else", "dependentSchemas"}
_MOST_INLINED = 2_000
_DEEPEST_INLINED = 40


class SchemaFixer:
    """Each step replaces `schema` with a copy, and adds to `notes`."""

    def __init__(self, schema: Json, constraints: Constraints) -> None:
        self.schema: Object = (
            schema if type(schema) is dict else {"type": "object", "properties": {}}
        )
        self.notes: list[tuple[str, Effect, str]] = []
        self._constraints, self._strict = constraints, constraints.strict
        self._inlined = 0

    def _note(self, at: str, effect: Effect, what: str) -> None:
        self.notes.append((at, effect, what))

    def _drop(self, node: Object, at: str, keyword: str) -> None:
        """Remove a keyword. A constraint is said in the description, for the model to follow."""
        value = node.pop(keyword)
        if keyword in _ANNOTATIONS or (keyword == "additionalProperties" and value is True):
            self._note(child(at, keyword), "same", f"`{keyword}` is removed")
            return
        self._note(child(at, keyword), "loosens", f"`{keyword}` is no longer enforced")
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
            self._note(at + "/type", "same", "the type is spelt as JSON Schema does")
        schemas.modernize(node)
        flagged = [
            k
            for k, v in as_object(resolve(self.schema, at + "/properties")).items()
            if as_object(v).get("required") is True
        ]
        if flagged:
            node["required"] = list(
                dict.fromkeys((*map(as_text, as_list(node.get("required"))), *flagged))
            )
        if type(node.get("required")) is bool:
            del node["required"]
            self._note(at + "/required", "same", "`required` moves to the enclosing object")
        for keyword, _ in list(schemas.malformed_keywords(node)):
            del node[keyword]
            self._note(child(at, keyword), "loosens", f"the invalid `{keyword}` is removed")
        if "properties" in node:
            node["properties"] = {
                k: as_object(v) for k, v in node["properties"].items() if v is not False
            }
        if "$ref" in node and schemas.target_of(node["$ref"], self.schema) is None:
            self._drop(node, at, "$ref")
        if "array" in schemas.types_of(node) and type(node.get("items")) is not dict:
            node["items"] = {}
            self._note(at, "same", "`items` is added")
        for name in node.get("required", ()):
            if schemas.is_object(node) and name not in node.get("properties", ()):
                node["properties"] = {**node.get("properties", {}), name: {}}
                self._note(at + "/required", "same", f"the required {dumps(name)} is declared")
        return node

    def inline_references(self) -> None:
        """Replace each reference by its target, and merge each `allOf`."""
        root = self.schema
        self.schema = self._inline(
            {k: v for k, v in root.items() if k not in _DEFINITIONS}, root, "", ("#",)
        )

    def _inline(self, schema: Json, root: Object, base: str, trail: tuple[str, ...]) -> Json:
        def inline(node: Object, at: str) -> Object:
            self._inlined += 1
            members = [as_object(member) for member in as_list(node.pop("allOf", None))]
            if reference := node.pop("$ref", None):
                target = as_object(schemas.target_of(reference, root))
                too_much = self._inlined > _MOST_INLINED or at.count("/") > _DEEPEST_INLINED
                if reference in trail or too_much:
                    self._note(
                        at, "loosens", f"the recursion through {reference} ends here, unchecked"
                    )
                    members.append({"type": "object"} if schemas.is_object(target) else {})
                else:
                    self._note(at, "same", f"{reference} is inlined")
                    members.append(self._inline(target, root, at, (*trail, reference)))
            for member in members:
                node = self._merged(node, member, at)
            return node

        return schemas.rewrite(schema, inline, base)

    def _merged(self, node: Object, other: Object, at: str) -> Object:
        """One schema that says what both do."""
        merged = other | node
        for keyword in (
            k for k in node if k in other and node[k] != other[k] and k not in _ANNOTATIONS
        ):
            if keyword == "required":
                merged[keyword] = list(dict.fromkeys((*node[keyword], *other[keyword])))
            elif keyword == "properties":
                merged[keyword] = {
                    name: self._merged(
                        as_object(node[keyword].get(name)),
                        as_object(other[keyword].get(name)),
                        child(at + "/properties", name),
                    )
                    for name in node[keyword] | other[keyword]
                }
            else:
                self._note(child(at, keyword), "loosens", f"only one of two `{keyword}` is kept")
        return merged

    def _plain_root(self) -> None:
        root = self.schema
        for keyword in ("anyOf", "oneOf"):
            if keyword in root and keyword in self._constraints.root_bans:
                self.inline_references()
                root = self.schema
                branches = [as_object(branch) for branch in root[keyword]]
                if all(schemas.is_object(b) or not schemas.types_of(b) for b in branches):
                    root["properties"] = _united(branches) | root.get("properties", {})
                    common = (
                        name
                        for name in root["properties"]
                        if all(name in b.get("required", ()) for b in branches)
                    )
                    root["required"] = list(dict.fromkeys((*root.get("required", ()), *common)))
                    del root[keyword]
                    self._note("/" + keyword, "loosens", "the alternatives at the root are merged")
        typed_otherwise = schemas.types_of(root) not in ([], ["object"])
        if typed_otherwise or any(
            keyword in root for keyword in self._constraints.root_bans if keyword != "not"
        ):
            self.inline_references()
            root = {"properties": {"value": self.schema}, "required": ["value"]}
            self._note("", "changes", "the arguments move under the property `value`")
        elif "not" in root and "not" in self._constraints.root_bans:
            self._drop(root, "", "not")
        self.schema = {"type": "object", "properties": {}} | root

    def _legal_properties(self) -> None:
        legal = self._constraints.legal_property
        illegal = [
            name for name in self.schema["properties"] if legal and not legal.fullmatch(name)
        ]
        if illegal and '"#/properties/' in dumps(self.schema):
            self.inline_references()
        root = self.schema
        for name in illegal:
            new = re.sub(r"^(?=\d|$)|\W", "_", name, flags=re.ASCII)[:60]
            while new in root["properties"]:
                new = f"{new[:56]}_{len(self.notes)}"
                self._note("", "same", "a name is numbered to keep it distinct")
            root["properties"] = {new if k == name else k: v for k, v in root["properties"].items()}
            if "required" in root:
                root["required"] = [new if k == name else k for k in root["required"]]
            self._note(child("/properties", name), "changes", f"the parameter is renamed to {new}")

    def free_form_at(self) -> str | None:
        """A node that strict mode cannot express without ruling out valid arguments."""
        for node, at, keyword, _ in schemas.walk(self.schema):
            if "/properties/" not in at and keyword not in ("", *_DEFINITIONS):
                continue
            extra = node.get("additionalProperties")
            is_map = extra not in (None, False) or "patternProperties" in node
            bare = at and extra is None and not node.get("properties") and "allOf" not in node
            untyped = (
                not {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const", "properties"}
                & node.keys()
            )
            # Closing an object and its branches apart would leave no value that fits both.
            branched = not _BRANCHING.isdisjoint(node)
            if (
                (schemas.is_object(node) and (is_map or bare or branched))
                or untyped
                or "prefixItems" in node
            ):
                return at
        return None

    def make_strict(self) -> None:
        nodes = schemas.walk(self.schema)
        if any(
            "allOf" in n.schema or ("$ref" in n.schema and len(n.schema) > 1) for n in nodes
        ) or (
            self._strict and not self._strict.allows_recursion and schemas.is_recursive(self.schema)
        ):
            self.inline_references()
        self.schema = schemas.rewrite(self.schema, self._strict_node)

    def _any_of(self, node: Object, at: str) -> None:
        if "oneOf" in node and "anyOf" not in node:
            node["anyOf"] = node.pop("oneOf")
            self._note(at + "/oneOf", "loosens", "`oneOf` becomes `anyOf`")

    def _strict_node(self, node: Object, at: str) -> Object:
        self._any_of(node, at)
        for keyword in [k for k in node if self._strict and self._strict.refusal(node, k)]:
            self._drop(node, at, keyword)
        if not schemas.is_object(node):
            return node
        node.setdefault("type", "object")
        if node.get("additionalProperties") is not False:
            node["additionalProperties"] = False
            self._note(at, "changes", "the object is closed: undeclared properties are refused")
        if "strict-requires-all" in self._constraints.traits:
            properties = node["properties"] = dict(node.get("properties", {}))
            for name in [name for name in properties if name not in node.get("required", ())]:
                properties[name] = schemas.nullable(properties[name])
                self._note(
                    child(at + "/properties", name),
                    "changes",
                    "it is required now; null means absent",
                )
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
        kinds = schemas.types_of(node) or list(
            dict.fromkeys(_VALUE_TYPES.get(type(v), "object") for v in values)
        )
        if "null" in kinds and len(kinds) > 1:
            node["nullable"] = True
            kinds.remove("null")
            values = [value for value in values if value is not None]
        if len(kinds) == 1:
            node["type"] = kinds[0]
        elif kinds:
            node.pop("type", None)
            node.setdefault(
                "anyOf",
                [
                    {"type": k, "items": node.get("items", {})} if k == "array" else {"type": k}
                    for k in kinds
                ],
            )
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


def _united(branches: list[Object]) -> Object:
    """The properties of all the branches. One that differs between them takes any of its forms."""
    forms: dict[str, list[Json]] = {}
    for branch in branches:
        for name, schema in as_object(branch.get("properties")).items():
            if schema not in forms.setdefault(name, []):
                forms[name].append(schema)
    return {
        name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in forms.items()
    }
