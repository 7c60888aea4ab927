"""Converse bodies into the canonical model. A block has no `type`: its one key says what it is."""

from inspector.dialects.declarations import foreign_tool, function_tool, output_format
from inspector.dialects.reading import (
    Notes,
    as_id,
    as_number,
    bedrock_model,
    set_object_arguments,
    stringified,
)
from inspector.model.canonical import (
    Call,
    Layout,
    Media,
    Message,
    Mode,
    Other,
    Part,
    Reasoning,
    Reply,
    Request,
    Result,
    Role,
    Stop,
    Text,
    Tool,
    ToolChoice,
    Toolset,
    Usage,
)
from inspector.model.finding import Defect
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, dumps
from inspector.model.pointer import resolve

_TOOL = Layout("", "/toolSpec/name", "/toolSpec/inputSchema/json")
_CALL = Layout("/toolUse/toolUseId", "/toolUse/name", "/toolUse/input")
_RESULT = Layout("/toolResult/toolUseId", "", "/toolResult/content")
_SHAPE = '{"toolSpec": {"name", "description", "inputSchema": {"json": …}}}'
_TOOLS_AT, _CHOICE_AT = "/toolConfig/tools", "/toolConfig/toolChoice"
_THINKING_AT = "/additionalModelRequestFields/thinking"
_OWN_KEYS = {"toolConfig", "inferenceConfig", "additionalModelRequestFields", "modelId"}
_MODES: dict[str, Mode] = {"auto": "auto", "any": "required", "tool": "required"}
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_STOPS: dict[str, Stop] = {
    "tool_use": "calls",
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("guardrail_intervened", "content_filtered"), "refusal"),
    **dict.fromkeys(("malformed_model_output", "malformed_tool_use"), "failed"),
}
DOCUMENT_TYPES = {
    "pdf": "application/pdf",
    "txt": "text/plain",
    "csv": "text/csv",
    "md": "text/markdown",
    "html": "text/html",
}


def fits_request(body: Object) -> bool:
    messages = (as_object(each) for each in as_list(body.get("messages")))
    blocks = [as_object(block) for each in messages for block in as_list(each.get("content"))]
    is_untyped = any(block.keys() & {"text", "toolUse", "toolResult"} for block in blocks)
    is_untyped &= "model" not in body and not any("type" in block for block in blocks)
    return "messages" in body and bool(_OWN_KEYS & body.keys() or is_untyped)


def read_tools(body: Object) -> Toolset:
    notes, config = Notes(), as_object(body.get("toolConfig"))
    tools = notes.allow(config, "/toolConfig", "tools", list, rule=Defect.TOOL_SHAPE)
    if tools == []:
        notes.fault(
            Defect.TOOL_SHAPE, _TOOLS_AT, "the list of tools is empty", "Leave `toolConfig` out."
        )
    for at, raw in notes.objects(tools, _TOOLS_AT, Defect.TOOL_SHAPE):
        if "cachePoint" not in raw:
            notes.tools.append(_tool(raw, at, notes))
    return notes.toolset(_TOOLS_AT)


def _tool(raw: Object, at: str, notes: Notes) -> Tool:
    if name := as_text(resolve(raw, "/systemTool/name")):
        return Tool(name=name, kind="systemTool", pointer=at, raw=raw)
    if not (spec := as_object(raw.get("toolSpec"))):
        return foreign_tool(raw, at, _SHAPE, notes)
    tool = function_tool(raw, at, _TOOL, {"name", "description", "inputSchema", "strict"}, notes)
    if tool.schema is None:
        where = at + ("/toolSpec/inputSchema" if "inputSchema" in spec else "/toolSpec")
        message = f"tool {dumps(tool.name)} has no `inputSchema.json`"
        notes.fault(Defect.TOOL_SHAPE, where, message, f"Declare it as {_SHAPE}.")
    if spec.get("description") == "":
        message = f"the description of {dumps(tool.name)} is empty"
        notes.fault(
            Defect.TOOL_SHAPE,
            tool.description_at,
            message,
            "Write one, or leave it out.",
            ("drop",),
        )
    return tool


def read_request(body: Object, url: str) -> Request:
    notes, config = Notes(), as_object(body.get("inferenceConfig"))
    notes.rest(body, "", {"messages", "system", "toolConfig", "inferenceConfig", "modelId"})
    notes.rest(config, "/inferenceConfig", {"maxTokens", "temperature", "topP"})
    for key in filter(body.get, ("tools", "tool_choice")):
        message = f"`{key}` belongs to another API, so the model never sees it"
        notes.fault(Defect.TOOL_SHAPE, "/" + key, message, "Put it in `toolConfig`.")
    lead = as_list(notes.allow(body, "", "messages", list))
    system = _content(notes.allow(body, "", "system", list), "/system", notes)
    # The model's id may name a stored prompt, which has tools and messages of its own.
    is_stored = "promptVariables" in body or "prompt%2F" in url or ":prompt/" in url
    return Request(
        model=bedrock_model(url) or as_text(body.get("modelId")),
        system=(*system, *(read_message(lead[0]).parts_under("/messages/0") if lead else ())),
        choice=_choice(resolve(body, _CHOICE_AT), notes),
        output=output_format(body, "/outputConfig/textFormat/structure/jsonSchema/schema"),
        stream="/converse-stream" in url,
        max_tokens=as_count(config.get("maxTokens")) or None,
        temperature=as_number(config.get("temperature")),
        top_p=as_number(config.get("topP")),
        thinking_at=_THINKING_AT,
        hides_tools=is_stored,
        history_at="/messages",
        raw=body,
        faults=tuple(notes.faults),
        extras=tuple(notes.extras),
    )


def _choice(raw: Json, notes: Notes) -> ToolChoice:
    if raw is None:
        return ToolChoice()
    kinds, name = list(as_object(raw)), as_text(resolve(raw, "/tool/name"))
    if len(kinds) != 1 or kinds[0] not in _MODES or (kinds == ["tool"] and not name):
        notes.foreign_choice(raw, _CHOICE_AT, '{"auto": {}}, {"any": {}} or {"tool": {"name": …}}')
        return ToolChoice(pointer=_CHOICE_AT)
    names, names_at = ((name,), (_CHOICE_AT + "/tool/name",)) if name else ((), ())
    return ToolChoice(_MODES[kinds[0]], names, None, _CHOICE_AT, names_at)


def read_message(raw: Json) -> Message:
    notes = Notes()
    if type(raw) is not dict:
        return notes.not_a_message(raw)
    notes.rest(raw, "", {"role", "content"})
    if (role := _ROLES.get(as_text(raw.get("role")))) is None:
        message = f"{dumps(raw.get('role'))} is not a Converse role"
        fix = "Send results as `toolResult` blocks in a `user` message."
        notes.bad_field("/role" if "role" in raw else "", message, fix)
    if notes.need(raw, "", "content", list) == []:
        notes.fault(Defect.EMPTY_CONTENT, "/content", "this message has no content")
    parts = _content(raw.get("content"), "/content", notes)
    for part in parts:
        if isinstance(part, Call) and role == "user":
            notes.bad_field(
                part.pointer, "a call is in a user message", "Send it as the assistant's."
            )
        elif isinstance(part, Result) and role == "assistant":
            part.server = True
    return notes.message(role or "user", parts, raw)


def _content(content: Json, at: str, notes: Notes) -> list[Part]:
    """A cache point is a mark, and says nothing."""
    parts = notes.content(content, at, _block)
    marks = [part for part in parts if isinstance(part, Other) and part.kind == "cachePoint"]
    notes.extras += (mark.pointer + "/cachePoint" for mark in marks)
    return [part for part in parts if part not in marks]


def _block(block: Object, at: str, notes: Notes) -> Part:
    kinds = [key for key, value in block.items() if value is not None]
    if "type" in block or len(kinds) != 1:
        message = "a block must have exactly one key, such as `text`, `toolUse` or `toolResult`"
        notes.bad_field(at, message, "Use Converse's blocks, which have no `type`.")
    kind = next((key for key in kinds if key != "type"), "")
    fields = as_object(block.get(kind))
    if kind == "text":
        return Text(notes.need(block, at, kind, str) or "", pointer=at)
    if kind == "json":
        return stringified(block[kind], at)
    if kind == "citationsContent":
        texts = (as_text(as_object(each).get("text")) for each in as_list(fields.get("content")))
        return Text("".join(texts), pointer=at)
    if kind == "toolUse":
        return _call(fields, at, notes)
    if kind == "toolResult":
        return _result(fields, at, notes)
    if kind == "reasoningContent":
        said = as_object(fields.get("reasoningText"))
        signature = as_text(said.get("signature") or fields.get("redactedContent"))
        return Reasoning(as_text(said.get("text")), signature, pointer=at)
    if kind in ("image", "document", "video", "audio"):
        return _media(fields, kind, at)
    # With a server's name, it is one of an MCP server's tools.
    if kind.startswith("tool") and not resolve(fields, "/tool/serverName"):
        name = as_text(resolve(fields, "/tool/name"))
        if kind == "toolAddition":
            notes.refer_to_tool(name, at)
        elif kind == "toolRemoval":
            notes.remove_tool(name)
    return Other(kind, pointer=at)


def _call(fields: Object, at: str, notes: Notes) -> Call:
    inner_at, is_servers = at + "/toolUse", fields.get("type") == "server_tool_use"
    notes.rest(fields, inner_at, {"toolUseId", "name", "input", "type"})
    for key, wanted in (("toolUseId", str), ("name", str), ("input", dict)):
        notes.need(fields, inner_at, key, wanted)
    call = Call(
        as_id(fields.get("toolUseId")), as_text(fields.get("name")), layout=_CALL, pointer=at
    )
    if is_servers:
        call.kind, call.server = "server_tool_use", True
    return set_object_arguments(call, fields.get("input"))


def _result(fields: Object, at: str, notes: Notes) -> Result:
    inner_at = at + "/toolResult"
    notes.rest(fields, inner_at, {"toolUseId", "content", "status"})
    notes.need(fields, inner_at, "toolUseId", str)
    for where, block in notes.objects(
        notes.need(fields, inner_at, "content", list), inner_at + "/content"
    ):
        if "json" in block and type(block["json"]) is not dict:
            notes.bad_field(where + "/json", "`json` must be an object", "Wrap it, or send `text`.")
    if (status := fields.get("status")) not in (None, "success", "error"):
        notes.bad_field(inner_at + "/status", f'{dumps(status)} is not "success" or "error"')
    content = tuple(_content(fields.get("content"), inner_at + "/content", notes))
    identifier = as_id(fields.get("toolUseId"))
    return Result(identifier, "", content, status == "error", layout=_RESULT, pointer=at)


def _media(fields: Object, kind: str, at: str) -> Part:
    source, form = as_object(fields.get("source")), as_text(fields.get("format"))
    if "text" in source:
        return Text(as_text(source["text"]), pointer=at)
    mime = (
        DOCUMENT_TYPES.get(form, f"application/{form}") if kind == "document" else f"{kind}/{form}"
    )
    stored = as_text(resolve(source, "/s3Location/uri"))
    return Media(mime, as_text(source.get("bytes")), file_id=stored, pointer=at)


def _usage(usage: Object) -> Usage:
    cached = as_count(usage.get("cacheReadInputTokens"))
    written = as_count(usage.get("cacheWriteInputTokens"))
    details = map(as_object, as_list(usage.get("cacheDetails")))
    return Usage(
        as_count(usage.get("inputTokens")) + cached + written,
        cached,
        as_count(usage.get("outputTokens")),
        written,
        written_for_hour=sum(
            as_count(d.get("inputTokens")) for d in details if d.get("ttl") == "1h"
        ),
    )


def read_reply(body: Object) -> Reply:
    notes, at = Notes(), "/output/message/content"
    parts = _content(resolve(body, at), at, notes)
    for part in parts:
        if isinstance(part, Result):
            part.server = True
    reason = as_text(body.get("stopReason"))
    return Reply(
        parts=tuple(parts),
        parts_at=at if resolve(body, at) is not None else "",
        stop=_STOPS.get(reason, "end") if "output" in body else None,
        stop_text=reason,
        stop_at="/stopReason",
        usage=_usage(as_object(body.get("usage"))),
        extras=tuple(notes.extras),
    )
