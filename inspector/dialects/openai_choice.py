"""The choice of tool and of output, which OpenAI's dialects spell alike but for Chat's nesting."""

from inspector.dialects.declarations import output_format
from inspector.dialects.reading import Notes, as_flag
from inspector.model.canonical import Mode, Request, Tool, ToolChoice
from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import Json, Object, as_list, as_object, as_text, present
from inspector.model.pointer import resolve

_MODES: dict[str, Mode] = {"auto": "auto", "none": "none", "required": "required"}


def read_choice(body: Object, notes: Notes, *, nested: bool) -> ToolChoice:
    key = "function_call" if nested and body.get("function_call") else "tool_choice"
    raw, at = body.get(key), "/" + key
    fields = as_object(raw)
    kind = as_text(fields.get("type"))
    mode: Mode | None = "required"
    named: list[tuple[str, str]] = []
    if raw is None:
        mode, at = "auto", ""
    elif type(raw) is str:
        mode = _MODES.get(raw)
    elif key == "function_call":
        named = [(as_text(fields.get("name")), at + "/name")]
    elif kind == "allowed_tools":
        subset = as_object(fields.get(kind)) if nested else fields
        tools_at = f"{at}/{kind}/tools" if nested else f"{at}/tools"
        mode = _MODES.get(as_text(subset.get("mode")))
        for index, tool in enumerate(as_list(subset.get("tools"))):
            named += _named(as_object(tool), f"{tools_at}/{index}", nested)
    elif kind in ("function", "custom"):
        named = _named(fields, at, nested)
        mode = "required" if named else None
    elif nested or kind in ("", "tool", "any", "auto", "none", "required"):
        mode = None
    else:
        notes.extras.append(at)
    if raw == "any":
        message = 'OpenAI spells the tool choice "any" as "required"'
        fault = Fault(at, message, 'Use "required".', Defect.CHOICE_SHAPE, elsewhere="note")
        notes.faults.append(fault)
        mode = "required"
    elif mode is None:
        one = '"function": {"name": …}' if nested else '"name": …'
        wanted = f'"auto", "none", "required" or {{"type": "function", {one}}}'
        notes.foreign_choice(raw, at, wanted)
    parallel = as_flag(body.get("parallel_tool_calls"))
    parallel_at = "" if parallel is None else "/parallel_tool_calls"
    names, names_at = tuple(name for name, _ in named), tuple(where for _, where in named)
    return ToolChoice(mode or "auto", names, parallel, at, names_at, parallel_at)


def read_output(body: Object, at: str, inner: str = "") -> Tool | None:
    is_strict = resolve(body, f"{at}{inner}/strict") is True
    is_json = resolve(body, at + "/type") in ("json_object", "json_schema")
    return output_format(body, f"{at}{inner}/schema", strict=is_strict, any_json=is_json)


def _named(tool: Object, at: str, nested: bool) -> list[tuple[str, str]]:
    kind = tool.get("type")
    if kind not in ("function", "custom"):
        return []
    name = as_text((as_object(tool.get(kind)) if nested else tool).get("name"))
    return [(name, f"{at}/{kind}/name" if nested else f"{at}/name")] if name else []


def write_choice(request: Request, *, nested: bool) -> Object:
    """The request fields that state the choice."""
    choice = request.choice
    custom = {tool.name for tool in request.toolset.tools if tool.kind == "custom"}

    def typed(kind: str, fields: Object) -> Object:
        return {"type": kind, kind: fields} if nested else {"type": kind, **fields}

    tools = [typed("custom" if n in custom else "function", {"name": n}) for n in choice.names]
    written: Json = choice.mode if choice.pointer else None
    if len(tools) == 1 and choice.mode == "required":
        written = tools[0]
    elif tools:
        written = typed("allowed_tools", {"mode": choice.mode, "tools": tools})
    return present(tool_choice=written, parallel_tool_calls=choice.parallel)
