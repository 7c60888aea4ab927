"""Rules of OpenAI's and Anthropic's strict modes, which differ. Only an explicit `true` counts."""

from collections.abc import Iterator

from inspector.analysis.turn import Turn
from inspector.model import schemas
from inspector.model.canonical import Tool
from inspector.model.finding import Fault
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text
from inspector.model.pointer import child, resolve
from inspector.privacy.display import quote_all
from inspector.providers import quirks_of
from inspector.rules.rule import Context, Rule, TurnContext

_OR_FIX = "`inspector audit --fix` rewrites the schema."
_FINE_TUNE_BANS = {"pattern", "minItems", "maxItems", *schemas.BOUNDS}
_TYPED_BY = {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"}
_LARGE_ENUM = 250


def _place(tool: Tool, pointer: str) -> str:
    return f"{tool.name}{pointer.removeprefix(tool.schema_at).replace('/properties/', '.')}"


def _strict_nodes(tool: Tool, context: Context) -> list[schemas.Node]:
    return context.schemas.nodes(tool) if tool.strict else []


def _optional_names(schema: Object) -> list[str]:
    required = set(map(as_text, as_list(schema.get("required"))))
    return [name for name in as_object(schema.get("properties")) if name not in required]


def _open_objects(tool: Tool, context: Context) -> Iterator[Fault]:
    for node in _strict_nodes(tool, context):
        if schemas.is_object(node.schema) and node.schema.get("additionalProperties") is not False:
            at = node.pointer + "/additionalProperties"
            yield Fault(at, f"{_place(tool, node.pointer)} is an open object in a strict tool")


STRICT_OPEN_OBJECT = Rule(
    "strict-open-object",
    "error",
    "Strict mode needs every object to be closed.",
    f'Add "additionalProperties": false. {_OR_FIX}',
    "Both providers' structured outputs guides; letta-ai/letta#3137.",
    needs="strict-mode",
    signatures=("'additionalProperties' is required", "'additionalProperties' must be"),
    covers_output=True,
    on_tool=_open_objects,
)


def _optional(tool: Tool, context: Context) -> Iterator[Fault]:
    for node in _strict_nodes(tool, context):
        if optional := _optional_names(node.schema):
            place = _place(tool, node.pointer)
            message = f"{place} is strict, but does not require {quote_all(optional)}"
            yield Fault(node.pointer + "/required", message)


STRICT_OPTIONAL = Rule(
    "strict-optional-property",
    "error",
    "OpenAI's strict mode needs every property to be required.",
    f"List it in `required`, and allow null if it is optional. {_OR_FIX}",
    "OpenAI's structured outputs guide.",
    needs="strict-requires-all",
    signatures=("including every key in properties",),
    covers_output=True,
    on_tool=_optional,
)


def _keywords(tool: Tool, context: Context) -> Iterator[Fault]:
    if not tool.strict or (mode := context.dialect.constraints.strict) is None:
        return
    refused: list[str] = []
    for node in context.schemas.nodes(tool):
        if (node.pointer + "/").startswith(tuple(refused)):
            continue
        for keyword in node.schema:
            if refusal := mode.refusal(node.schema, keyword):
                what, severity = refusal
                refused.append(child(node.pointer, keyword) + "/")
                message = f"{_place(tool, node.pointer)}: strict mode does not support {what}"
                yield Fault(child(node.pointer, keyword), message, severity=severity)
        if mode.requires_types and node.keyword and not _TYPED_BY & node.schema.keys():
            yield Fault(node.pointer, f"{_place(tool, node.pointer)} has no `type`", "Give it one.")
    if not mode.allows_recursion and (at := schemas.is_recursive(tool.schema)):
        yield Fault(tool.schema_at + at, f"{tool.name}: strict mode does not support recursion")


def _fine_tuned(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    if "narrow-strict-mode" not in quirks_of(turn.request.model):
        return
    for tool in turn.request.toolset.tools:
        for node in _strict_nodes(tool, context):
            for keyword in sorted(_FINE_TUNE_BANS & node.schema.keys()):
                place = _place(tool, node.pointer)
                message = f"{place}: a fine-tuned model does not support `{keyword}`"
                yield Fault(child(node.pointer, keyword), message)


STRICT_KEYWORD = Rule(
    "strict-keyword",
    "error",
    "The provider's strict mode does not support this construct. Where OpenAI's refusal is only "
    "reported at second hand (`oneOf`, `uniqueItems`, lookarounds), it is a warning.",
    f"Remove it and say it in the description, or turn `strict` off. {_OR_FIX}",
    "OpenAI's structured outputs guide; Anthropic's schema rules; can1357/oh-my-pi#206.",
    needs="strict-mode",
    signatures=(
        "is not permitted",
        "must have a 'type' key",
        "$ref cannot have keywords",
        "is not a valid format",
        "Unsupported regex feature",
        "type, property",
    ),
    covers_output=True,
    on_tool=_keywords,
    on_request=_fine_tuned,
)


def _size(tool: Tool, context: Context) -> Iterator[Fault]:
    if not tool.strict:
        return
    nodes = context.schemas.nodes(tool)
    properties = values = characters = 0
    for schema, at, _, _ in nodes:
        names, enum = as_object(schema.get("properties")), as_list(schema.get("enum"))
        in_enum = sum(len(as_text(value)) for value in enum)
        texts = (*names, *as_object(schema.get("$defs")), as_text(schema.get("const")))
        properties += len(names)
        values += len(enum)
        characters += in_enum + sum(map(len, texts))
        if len(enum) > _LARGE_ENUM:
            what = f"characters in the enum of {_place(tool, at)}"
            yield from context.breach("strict-large-enum-characters", in_enum, at + "/enum", what)
    for limit, used, what in (
        ("strict-properties", properties, "properties"),
        ("strict-enum-values", values, "enum values"),
        ("strict-characters", characters, "characters of names and values"),
    ):
        yield from context.breach(limit, used, tool.schema_at, f"{what} in {tool.name}")
    if references := [node.pointer + "/$ref" for node in nodes if "$ref" in node.schema]:
        what = f"references in {tool.name}"
        yield from context.breach("strict-references", len(references), references[0], what)


STRICT_SIZE = Rule(
    "strict-size",
    "error",
    "A strict schema has more properties, enum values, characters or references than allowed.",
    "Make the schema smaller, or turn `strict` off.",
    "See the limits whose names start with `strict-`.",
    needs="strict-requires-all",
    signatures=("exceeds limit", "Expected at most"),
    covers_output=True,
    on_tool=_size,
)


def budget_use(tools: list[Json], output: Json = None) -> list[tuple[str, int, str]]:
    """How much of each shared limit these strict schemas use together."""
    nodes = [node for schema in (*tools, output) for node in schemas.walk(schema)]
    optional = sum(len(_optional_names(node.schema)) for node in nodes)
    parameters = (node.schema for node in nodes if node.keyword == "properties")
    unions = sum("anyOf" in schema or len(schemas.types_of(schema)) > 1 for schema in parameters)
    return [
        ("strict-tools", len(tools), "strict tools"),
        ("strict-optional-parameters", optional, "optional parameters in strict schemas"),
        ("strict-union-parameters", unions, "union-typed parameters in strict schemas"),
    ]


def _budget(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    toolset, body = turn.request.toolset, turn.request.raw
    if strict := [tool.schema for tool in toolset.tools if tool.strict and not tool.deferred]:
        output = resolve(body, "/output_config/format/schema")
        output = output or resolve(body, "/output_format/schema")
        for limit, used, what in budget_use(strict, output):
            yield from context.breach(limit, used, toolset.pointer, what)


STRICT_BUDGET = Rule(
    "strict-budget",
    "error",
    "The strict tools and the output schema of one request together pass Anthropic's budget.",
    "Keep `strict` for the tools that need it most, and require more of their parameters.",
    "Anthropic's structured outputs guide.",
    needs="strict-budget",
    signatures=(
        "too complex for compilation",
        "Too many strict tools",
        "too many optional parameters",
        "union types",
    ),
    on_request=_budget,
)


RULES = (STRICT_OPEN_OBJECT, STRICT_OPTIONAL, STRICT_KEYWORD, STRICT_SIZE, STRICT_BUDGET)
