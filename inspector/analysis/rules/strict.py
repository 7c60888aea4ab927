"""Rules of OpenAI's and Anthropic's strict modes, which differ. Only an explicit `true` counts."""

import re
from collections.abc import Iterator

from inspector.analysis import schemas
from inspector.analysis.rules.base import OPENAI, Context, Rule, TurnContext
from inspector.analysis.turn import Turn
from inspector.model.canonical import Tool
from inspector.model.finding import Fault, Severity
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text
from inspector.model.pointer import child, resolve
from inspector.model.text import quote, quote_all

_STRICT = (*OPENAI, "anthropic")
_OR_FIX = "`inspector audit --fix` rewrites the schema."

STRICT_OPEN_OBJECT = Rule(
    "strict-open-object",
    "error",
    "Strict mode needs every object to be closed.",
    f'Add "additionalProperties": false. {_OR_FIX}',
    "Both providers' structured outputs guides; letta-ai/letta#3137.",
    _STRICT,
    ("'additionalProperties' is required", "'additionalProperties' must be"),
)
STRICT_OPTIONAL = Rule(
    "strict-optional-property",
    "error",
    "OpenAI's strict mode needs every property to be required.",
    f"List it in `required`, and allow null if it is optional. {_OR_FIX}",
    "OpenAI's structured outputs guide.",
    OPENAI,
    ("including every key in properties",),
)
STRICT_KEYWORD = Rule(
    "strict-keyword",
    "error",
    "The provider's strict mode does not support this construct. Where OpenAI's refusal is only "
    "reported at second hand (`oneOf`, `uniqueItems`, lookarounds), it is a warning.",
    f"Remove it and say it in the description, or turn `strict` off. {_OR_FIX}",
    "OpenAI's structured outputs guide; Anthropic's schema rules; can1357/oh-my-pi#206.",
    _STRICT,
    (
        "is not permitted",
        "must have a 'type' key",
        "$ref cannot have keywords",
        "is not a valid format",
        "Unsupported regex feature",
        "type, property",
    ),
)
STRICT_SIZE = Rule(
    "strict-size",
    "error",
    "A strict schema has more properties, enum values, characters or references than allowed.",
    "Make the schema smaller, or turn `strict` off.",
    "See the limits whose names start with `strict-`.",
    OPENAI,
    ("exceeds limit", "Expected at most"),
)
STRICT_BUDGET = Rule(
    "strict-budget",
    "error",
    "The strict tools and the output schema of one request together pass Anthropic's budget.",
    "Keep `strict` for the tools that need it most, and require more of their parameters.",
    "Anthropic's structured outputs guide.",
    ("anthropic",),
    (
        "too complex for compilation",
        "Too many strict tools",
        "too many optional parameters",
        "union types",
    ),
)

_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_OPENAI_BANS = {
    "allOf",
    "not",
    "if",
    "then",
    "else",
    "dependentRequired",
    "dependentSchemas",
    "propertyNames",
}
_ANTHROPIC_BANS = {
    *("oneOf", "not", "minLength", "maxLength", "maxItems", "uniqueItems", "contains"),
    *("minContains", "maxContains", *schemas.BOUNDS),
}
_FINE_TUNE_BANS = {"pattern", "minItems", "maxItems", *schemas.BOUNDS}
_TYPED_BY = {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"}
_LOOKAROUND = re.compile(r"(?<!\\)\(\?<?[=!]")
_BACKREFERENCE_OR_BOUNDARY = re.compile(r"(?<!\\)(?:\\\\)*\\[1-9bBk]")
_LARGE_ENUM = 250


def _place(tool: Tool, pointer: str) -> str:
    return f"{tool.name}{pointer.removeprefix(tool.schema_at).replace('/properties/', '.')}"


@STRICT_OPEN_OBJECT.on("tool")
def _open_objects(tool: Tool, context: Context) -> Iterator[Fault]:
    for node in context.nodes(tool) if tool.strict else ():
        if schemas.is_object(node.schema) and node.schema.get("additionalProperties") is not False:
            at = node.pointer + "/additionalProperties"
            yield Fault(at, f"{_place(tool, node.pointer)} is an open object in a strict tool")


@STRICT_OPTIONAL.on("tool")
def _optional(tool: Tool, context: Context) -> Iterator[Fault]:
    for node in context.nodes(tool) if tool.strict else ():
        if optional := _optional_names(node.schema):
            message = (
                f"{_place(tool, node.pointer)} is strict, but does not require "
                f"{quote_all(optional)}"
            )
            yield Fault(node.pointer + "/required", message)


def _optional_names(schema: Object) -> list[str]:
    required = set(map(as_text, as_list(schema.get("required"))))
    return [name for name in as_object(schema.get("properties")) if name not in required]


def unsupported_keywords(schema: Object, provider: str) -> Iterator[tuple[str, str, Severity]]:
    """The keywords of one node that a strict mode refuses: each, its description and severity."""
    anthropic = provider == "anthropic"
    for keyword, value in schema.items():
        if keyword in (_ANTHROPIC_BANS if anthropic else _OPENAI_BANS):
            yield keyword, f"`{keyword}`", "error"
        elif keyword in ("oneOf", "uniqueItems"):
            yield keyword, f"`{keyword}`", "warning"
        elif (
            keyword == "format"
            and as_text(value) not in _FORMATS
            and not (anthropic and value == "uri")
        ):
            yield keyword, f"the format {quote(value)}", "error"
        elif keyword == "pattern" and _LOOKAROUND.search(as_text(value)):
            yield keyword, "a lookaround in `pattern`", "error" if anthropic else "warning"
        elif anthropic and (what := _anthropic_refuses(schema, keyword)):
            yield keyword, what, "error"
        elif not anthropic and "$ref" in schema and keyword not in ("$ref", "$defs", "definitions"):
            yield keyword, f"`{keyword}` beside `$ref`", "error"


def _anthropic_refuses(schema: Object, keyword: str) -> str | None:
    value = schema[keyword]
    if keyword == "pattern" and _BACKREFERENCE_OR_BOUNDARY.search(as_text(value)):
        return "a backreference or word boundary in `pattern`"
    if keyword == "minItems" and value not in (0, 1):
        return "`minItems` above 1"
    if keyword == "enum" and any(type(item) in (dict, list) for item in as_list(value)):
        return "an object or array in `enum`"
    if keyword == "anyOf" and {"type", "properties"} & schema.keys():
        return "`anyOf` beside `type` or `properties`"
    members = [as_object(member) for member in as_list(value)] if keyword == "allOf" else []
    if len(members) > 1 and any({"$ref", "anyOf", "allOf"} & member.keys() for member in members):
        return "an `allOf` of several members that holds `$ref`, `anyOf` or `allOf`"
    return None


@STRICT_KEYWORD.on("tool")
def _keywords(tool: Tool, context: Context) -> Iterator[Fault]:
    if not tool.strict:
        return
    provider, refused = context.dialect.provider, list[str]()
    for node in context.nodes(tool):
        if node.pointer.startswith(tuple(refused)):
            continue
        for keyword, what, severity in unsupported_keywords(node.schema, provider):
            refused.append(child(node.pointer, keyword))
            message = f"{_place(tool, node.pointer)}: strict mode does not support {what}"
            yield Fault(refused[-1], message, severity=severity)
        if provider == "openai" and node.keyword and not _TYPED_BY & node.schema.keys():
            yield Fault(node.pointer, f"{_place(tool, node.pointer)} has no `type`", "Give it one.")
    if provider == "anthropic" and (at := schemas.is_recursive(tool.schema)):
        yield Fault(tool.schema_at + at, f"{tool.name}: strict mode does not support recursion")


@STRICT_KEYWORD.on("request")
def _fine_tuned(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    for tool in turn.request.toolset.tools if turn.request.model.startswith("ft:") else ():
        for node in context.nodes(tool) if tool.strict else ():
            for keyword in sorted(_FINE_TUNE_BANS & node.schema.keys()):
                message = (
                    f"{_place(tool, node.pointer)}: a fine-tuned model does not support `{keyword}`"
                )
                yield Fault(child(node.pointer, keyword), message)


@STRICT_SIZE.on("tool")
def _size(tool: Tool, context: Context) -> Iterator[Fault]:
    if not tool.strict:
        return
    properties = values = characters = 0
    references = [node.pointer + "/$ref" for node in context.nodes(tool) if "$ref" in node.schema]
    for schema, at, _, _ in context.nodes(tool):
        names, enum = as_object(schema.get("properties")), as_list(schema.get("enum"))
        enum_characters = sum(len(as_text(value)) for value in enum)
        properties, values = properties + len(names), values + len(enum)
        texts = (*names, *as_object(schema.get("$defs")), as_text(schema.get("const")))
        characters += enum_characters + sum(map(len, texts))
        if len(enum) > _LARGE_ENUM:
            what = f"characters in the enum of {_place(tool, at)}"
            yield from context.breach(
                "strict-large-enum-characters", enum_characters, at + "/enum", what
            )
    for limit, used, what in (
        ("strict-properties", properties, "properties"),
        ("strict-enum-values", values, "enum values"),
        ("strict-characters", characters, "characters of names and values"),
        ("strict-references", len(references), "references"),
    ):
        at = references[0] if references and what == "references" else tool.schema_at
        yield from context.breach(limit, used, at, f"{what} in {tool.name}")


def budget_use(tools: list[Json], output: Json = None) -> list[tuple[str, int, str]]:
    """How much of each of Anthropic's limits these strict schemas use together."""
    nodes = [node for schema in (*tools, output) for node in schemas.walk(schema)]
    optional = sum(len(_optional_names(node.schema)) for node in nodes)
    parameters = (node.schema for node in nodes if node.keyword == "properties")
    unions = sum("anyOf" in schema or len(schemas.types_of(schema)) > 1 for schema in parameters)
    return [
        ("strict-tools", len(tools), "strict tools"),
        ("strict-optional-parameters", optional, "optional parameters in strict schemas"),
        ("strict-union-parameters", unions, "union-typed parameters in strict schemas"),
    ]


@STRICT_BUDGET.on("request")
def _budget(turn: Turn, context: TurnContext) -> Iterator[Fault]:
    toolset, body = turn.request.toolset, turn.request.raw
    if strict := [tool.schema for tool in toolset.tools if tool.strict and not tool.deferred]:
        output = resolve(body, "/output_config/format/schema") or resolve(
            body, "/output_format/schema"
        )
        for limit, used, what in budget_use(strict, output):
            yield from context.breach(limit, used, toolset.pointer, what)
