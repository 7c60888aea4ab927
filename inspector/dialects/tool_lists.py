"""A bare list of tools, as a request in the dialect that they are written in."""

from inspector.dialects import DIALECTS
from inspector.dialects.declarations import tool_shape_of
from inspector.model.canonical import Request
from inspector.model.jsontext import Json, Object, as_list, as_object, present
from inspector.model.pointer import nested

_TOOL_DIALECTS = {
    "Chat Completions": "openai-chat",
    "Responses": "openai-responses",
    "Anthropic": "anthropic",
    "Gemini": "gemini",
    "Converse": "bedrock-converse",
    "MCP": "openai-responses",
}


def _from_mcp(tool: Object) -> Object:
    fields = present(name=tool.get("name"), description=tool.get("description"))
    return present(type="function", **fields, parameters=tool.get("inputSchema"))


def tool_list_request(document: Json) -> Object | None:
    """None if the document is no list of tools."""
    fields = as_object(as_object(document).get("result")) or as_object(document)
    listed = as_list(document) or as_list(fields.get("tools")) or [fields]
    tools = [as_object(tool) for tool in listed]
    shape = next(filter(None, map(tool_shape_of, tools)), None)
    if shape is None and tools[0].get("type") == "custom":
        shape = "Chat Completions" if "custom" in tools[0] else "Responses"
    if shape is None:
        return None
    if shape == "MCP":
        tools = [_from_mcp(tool) for tool in tools]
    elif not any("type" in tool for tool in tools) and shape == "Responses":
        shape, tools = "Gemini", [{"functionDeclarations": tools}]
    dialect = DIALECTS[_TOOL_DIALECTS[shape]]
    request = Request(model=dialect.default_model, max_tokens=4096)
    declared = nested(dialect.tool_fields[0], tools)
    return dialect.opening_request(request, "Hello") | as_object(declared)
