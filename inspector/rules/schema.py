"""Rules on a tool's schema that hold with or without strict mode."""

from collections.abc import Iterator, Set

from inspector.model import schemas
from inspector.model.canonical import Tool
from inspector.model.finding import Fault, Severity
from inspector.model.jsontext import as_list, as_object, as_text, type_name
from inspector.model.pointer import child, resolve
from inspector.privacy.display import quote
from inspector.rules.rule import Context, Rule

_COMPOSING = ("anyOf", "oneOf", "allOf", "if", "then", "else", "not", "dependentSchemas")


def _invalid(tool: Tool, context: Context) -> Iterator[Fault]:
    checked = tool.strict or tool.openapi or "needs-valid-schemas" in context.traits
    severity: Severity | None = None if checked else "warning"
    for node in context.schemas.nodes(tool):
        schema = schemas.from_openapi(node.schema) if tool.openapi else node.schema
        if "takes-any-case-types" in context.traits and type(schema.get("type")) is str:
            schema = {**schema, "type": schema["type"].lower()}
        for keyword, wanted in schemas.malformed_keywords(schema):
            older_draft = keyword == "items" or keyword.startswith("exclusive")
            if checked or not older_draft:
                found = quote(node.schema.get(keyword, schema[keyword]))
                message = f"{tool.name}: `{keyword}` is {found}, but must be {wanted}"
                yield Fault(child(node.pointer, keyword), message, severity=severity)
        for keyword, at, value in schemas.subschemas(node.schema, node.pointer):
            if type(value) not in (dict, bool) and not at.endswith("/" + keyword):
                message = f"{tool.name}: {quote(value)} stands where a schema must"
                yield Fault(at, message, 'Write it as {"type": …}.', severity=severity)


SCHEMA_INVALID = Rule(
    "schema-invalid",
    "error",
    "A schema is not valid JSON Schema. It is an error where the provider is known to check: "
    "Anthropic, strict mode and Gemini's `parameters`. Elsewhere it is a warning.",
    "Correct the keyword.",
    "JSON Schema draft 2020-12; Anthropic's guide to defining tools.",
    signatures=(
        "JSON schema is invalid",
        "is not valid under any of the given schemas",
        "is not of type",
    ),
    covers_output=True,
    on_tool=_invalid,
)


def _root(tool: Tool, context: Context) -> Iterator[Fault]:
    schema, traits = tool.schema, context.traits
    wants_object = "needs-object-output" in traits or (
        tool.strict and "strict-requires-all" in traits
    )
    if schema is None or not (tool.kind == "function" or (tool.kind == "output" and wants_object)):
        return
    if type(schema) is not dict:
        yield Fault(tool.schema_at, f"the schema of {tool.name} is {type_name(type(schema))}")
        return
    unverified = "takes-loose-schemas" in traits and not tool.strict
    severity: Severity | None = "warning" if unverified else None
    needs_type = "needs-root-type" in traits or tool.kind == "output"
    if banned := [key for key in context.dialect.constraints.root_bans if key in schema]:
        message = f"the schema of {tool.name} has `{banned[0]}` at its root"
        yield Fault(child(tool.schema_at, banned[0]), message, severity=severity)
    elif "type" in schema and schemas.types_of(schema) != ["object"]:
        message = f"the schema of {tool.name} has the root type {quote(schema['type'])}"
        yield Fault(tool.schema_at + "/type", message, severity=severity)
    elif "type" not in schema and (needs_type or (schema and "expects-root-type" in traits)):
        message = f'the schema of {tool.name} lacks "type": "object" at its root'
        sure = needs_type or (tool.strict and "$ref" not in schema)
        yield Fault(tool.schema_at, message, severity=None if sure else "warning")


SCHEMA_ROOT = Rule(
    "schema-root",
    "error",
    "The root of a schema is not a plain object.",
    'Make the root {"type": "object"}, and move any union under a property.',
    "langchain-ai/langchainjs#9804; windoze95/cantinarr#497; the official SDKs.",
    signatures=(
        "schema must have type 'object'",
        "at the top level",
        "must be a JSON Schema of",
        "input_schema.type",
    ),
    covers_output=True,
    on_tool=_root,
)


def _references(tool: Tool, context: Context) -> Iterator[Fault]:
    nodes = context.schemas.nodes(tool)
    for node in nodes:
        reference = as_text(node.schema.get("$ref"))
        if not reference or schemas.target_of(reference, tool.schema) is not None:
            continue
        names = (
            as_text(each.schema.get(key))
            for each in nodes
            for key in ("$anchor", "$dynamicAnchor", "$id")
        )
        # Under an `$id`, only the validator can tell where a reference leads.
        has_ids = any("$id" in each.schema for each in nodes[1:])
        if not has_ids and reference.lstrip("#") not in (name.lstrip("#") for name in names):
            where = "nowhere" if reference.startswith("#") else "out of the schema"
            message = f"{tool.name}: the reference {quote(reference)} leads {where}"
            yield Fault(node.pointer + "/$ref", message, severity="error" if tool.strict else None)


SCHEMA_REFERENCE = Rule(
    "schema-reference",
    "warning",
    "A `$ref` leads nowhere, or out of the schema. In strict mode it is an error.",
    "Put the definition under `$defs`, or inline it.",
    "Anthropic's schema rules; OpenAI's structured outputs guide.",
    signatures=("reference can only point", "reference to component", "reference to undefined"),
    covers_output=True,
    on_tool=_references,
)


def _required(tool: Tool, context: Context) -> Iterator[Fault]:
    rejected = tool.openapi or (tool.strict and "strict-requires-all" in context.traits)
    for node in context.schemas.nodes(tool):
        schema = node.schema
        composed = node.keyword in _COMPOSING
        if composed or {"allOf", "anyOf", "oneOf", "$ref", "patternProperties"} & schema.keys():
            continue
        for index, name in enumerate(as_list(schema.get("required"))):
            if type(name) is str and name not in as_object(schema.get("properties")):
                message = f"{tool.name}: {quote(name)} is required, but is not a property"
                at = f"{node.pointer}/required/{index}"
                yield Fault(at, message, severity="error" if rejected else None)


REQUIRED_UNKNOWN = Rule(
    "required-unknown",
    "warning",
    "`required` names a property that is not declared. It is an error in OpenAI's strict mode "
    "and in Gemini's `parameters`.",
    "Declare the property, or take it out of `required`.",
    "The providers' error messages.",
    signatures=("property is not defined", "Extra required key"),
    covers_output=True,
    on_tool=_required,
)


def _items(tool: Tool, context: Context) -> Iterator[Fault]:
    if "openapi-subset" in context.traits and not tool.openapi:
        return
    sure = tool.strict or "takes-loose-schemas" not in context.traits
    for node in context.schemas.nodes(tool):
        if node.schema.get("items") is None and "array" in schemas.types_of(node.schema):
            place = node.pointer.removeprefix(tool.schema_at) or "/"
            message = f"{tool.name}: the array at {place} has no `items`"
            yield Fault(node.pointer, message, severity=None if sure else "warning")


ARRAY_ITEMS = Rule(
    "array-items",
    "error",
    "An array does not say what its items are. On Responses, unless strict, it is a warning.",
    "Add `items`.",
    "sigoden/aichat#1049; cline/cline#7339.",
    needs="needs-array-items",
    signatures=("array schema missing items", "items: missing field"),
    covers_output=True,
    on_tool=_items,
)


def _property_names(tool: Tool, context: Context) -> Iterator[Fault]:
    legal = context.dialect.constraints.legal_property
    is_refused = "needs-valid-schemas" in context.traits
    if legal is None or not (is_refused or tool.openapi):
        return
    for name in as_object(resolve(tool.schema, "/properties")):
        if not legal.fullmatch(name):
            message = f"{tool.name}: the parameter {quote(name)} does not match {legal.pattern}"
            at = child(tool.schema_at + "/properties", name)
            yield Fault(at, message, severity=None if is_refused else "warning")


PROPERTY_NAME = Rule(
    "property-name",
    "error",
    "A parameter's name is one that Anthropic refuses, or that Gemini's documentation rules out "
    "(a warning).",
    "Rename the parameter.",
    "decocms/studio#6874; google-genai 3.12.0.",
    needs="needs-legal-properties",
    signatures=("Property keys should match pattern",),
    on_tool=_property_names,
)


def _depth(tool: Tool, context: Context) -> Iterator[Fault]:
    levels, at = schemas.deepest(context.schemas.nodes(tool))
    what = f"levels of objects in {tool.name}"
    yield from context.breach("schema-depth", levels, at, what)
    if tool.strict:
        yield from context.breach("strict-depth", levels, at, what)


SCHEMA_DEPTH = Rule(
    "schema-depth",
    "error",
    "Objects in a schema are nested deeper than the provider takes. The root is level 1.",
    "Flatten the schema.",
    "See the limits `schema-depth` and `strict-depth`.",
    signatures=("levels of nesting exceeds limit", "maximum allowed nesting depth"),
    covers_output=True,
    on_tool=_depth,
)


def outside_subset(nodes: list[schemas.Node], name: str, known: Set[str]) -> Iterator[Fault]:
    """What a subset of OpenAPI with these keywords refuses in a schema."""
    refused: list[str] = []
    for node in nodes:
        if (node.pointer + "/").startswith(tuple(refused)):
            continue
        for keyword, value in node.schema.items():
            at = child(node.pointer, keyword)
            if schemas.camel(keyword) not in known:
                refused.append(at + "/")
                yield Fault(at, f"{name}: `{keyword}` is not in the subset that `parameters` takes")
            elif keyword in ("type", "items") and type(value) is list:
                yield Fault(at, f"{name}: `{keyword}` is an array; `parameters` takes one value")
            elif keyword == "enum" and any(type(item) is not str for item in as_list(value)):
                yield Fault(at, f"{name}: an `enum` in `parameters` may hold only strings")


def _subset(tool: Tool, context: Context) -> Iterator[Fault]:
    if tool.openapi:
        known = context.dialect.constraints.openapi_keywords
        known |= context.provider.openapi_keywords if context.provider else set()
        yield from outside_subset(context.schemas.nodes(tool), tool.name, known)


OPENAPI_SUBSET = Rule(
    "gemini-subset",
    "error",
    "Gemini's `parameters` takes a subset of OpenAPI, and this is outside it.",
    "Send the schema as `parametersJsonSchema`, or see `inspector audit --fix --target gemini`.",
    "Gemini's API specification; openswarm-ai/openswarm#24; zed-industries/zed#53919.",
    needs="openapi-subset",
    signatures=(
        "Unknown name",
        "Proto field is not repeating",
        "only allowed for STRING type",
        "(TYPE_STRING)",
    ),
    covers_output=True,
    on_tool=_subset,
)


RULES = (
    *(SCHEMA_INVALID, SCHEMA_ROOT, SCHEMA_REFERENCE),
    *(REQUIRED_UNKNOWN, ARRAY_ITEMS, PROPERTY_NAME),
    *(SCHEMA_DEPTH, OPENAPI_SUBSET),
)
