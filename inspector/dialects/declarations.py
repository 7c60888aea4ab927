"""Reading tool declarations, which the dialects spell much alike."""

from collections.abc import Iterator, Set

from inspector.dialects.reading import Notes, as_flag, unknown_fields
from inspector.model.canonical import Layout, Tool
from inspector.model.finding import Defect
from inspector.model.jsontext import Object, as_list, as_object, as_text, dumps, try_loads
from inspector.model.pointer import parent, resolve

_OUTPUT_KEYS = ("output_schema", "responseJsonSchema", "response_json_schema", "response")


def declared(body: Object, notes: Notes) -> Iterator[tuple[str, Object]]:
    """The objects of a request's `tools`, with their pointers."""
    tools = notes.allow(body, "", "tools", list, rule=Defect.TOOL_SHAPE)
    return notes.objects(tools, "/tools", Defect.TOOL_SHAPE)


def function_tool(raw: Object, at: str, layout: Layout, known: Set[str], notes: Notes) -> Tool:
    """A tool that the client defines. `known` are the fields that stand beside its name."""
    fields_at = at + parent(layout.name)
    fields = resolve(raw, parent(layout.name))
    description = notes.allow(fields, fields_at, "description", str, rule=Defect.TOOL_SHAPE)
    tool = Tool(
        name=as_text(fields.get("name")),
        description=description or "",
        schema=resolve(raw, layout.payload),
        strict=as_flag(fields.get("strict")) if "strict" in known else None,
        deferred="defer_loading" in known and fields.get("defer_loading") is True,
        pointer=at,
        layout=layout,
        raw=raw,
        extras=tuple(unknown_fields(fields, fields_at, known)),
        output_at=next(
            (f"{parent(layout.name)}/{key}" for key in _OUTPUT_KEYS if key in fields), ""
        ),
    )
    if "strict" in known and type(as_object(tool.schema).get("strict")) is bool:
        message = f"`strict` is inside the schema of {dumps(tool.name)}, where it is ignored"
        notes.fault(Defect.STRICT_MISPLACED, tool.schema_at + "/strict", message)
    return tool


def output_format(
    body: Object, at: str, *, strict: bool = False, any_json: bool = False
) -> Tool | None:
    """The schema at this pointer, as that of a reply. With `any_json`, JSON is due without one."""
    schema = resolve(body, at)
    schema = try_loads(schema) if type(schema) is str else schema
    if type(schema) is not dict and not any_json:
        return None
    schema = schema if type(schema) is dict else None
    return Tool(name="the output format", kind="output", schema=schema, strict=strict, pointer=at)


def listed_output_format(body: Object, at: str, inner: str) -> Tool | None:
    """For a field that is one format or a list of them. `inner` leads from each to its schema."""
    listed = (f"{at}/{index}" for index in range(len(as_list(resolve(body, at)))))
    return next(filter(None, (output_format(body, each + inner) for each in (at, *listed))), None)


def tool_shape_of(tool: Object) -> str | None:
    """Whose shape a tool declaration has."""
    if "functionDeclarations" in tool or "function_declarations" in tool:
        return "Gemini"
    if "toolSpec" in tool:
        return "Converse"
    if "inputSchema" in tool:
        return "MCP"
    if "input_schema" in tool:
        return "Anthropic"
    if type(tool.get("function")) is dict:
        return "Chat Completions"
    if "name" in tool and ("parameters" in tool or tool.get("type") == "function"):
        return "Responses"
    return None


def foreign_tool(tool: Object, at: str, wanted: str, notes: Notes) -> Tool:
    """Note a declaration of the wrong shape. Its name is read, so that its calls are known."""
    owner = tool_shape_of(tool)
    inner = as_object(tool.get("function") or tool.get("toolSpec")) or tool
    name = as_text(inner.get("name"))
    problem = f"has the {owner} shape" if owner else "has no shape that this API knows"
    notes.fault(Defect.TOOL_SHAPE, at, f"tool {dumps(name)} {problem}", f"Declare it as {wanted}.")
    return Tool(name=name, kind="misshapen", pointer=at, raw=tool)
