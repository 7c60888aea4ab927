"""Messages bodies into the canonical model."""

from msgspec.structs import replace

from inspector.dialects.anthropic.usage import read_usage
from inspector.dialects.declarations import (
    declared,
    foreign_tool,
    function_tool,
    output_format,
    tool_shape_of,
)
from inspector.dialects.reading import (
    Notes,
    as_flag,
    as_id,
    as_number,
    bedrock_model,
    set_object_arguments,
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
    before_fallback,
)
from inspector.model.finding import Defect
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, dumps
from inspector.model.patterns import lazy_pattern
from inspector.model.pointer import resolve

_TOOL = Layout("", "/name", "/input_schema")
_CALL = Layout("/id", "/name", "/input")
_RESULT = Layout("/tool_use_id", "", "/content")
_SHAPE = '{"name", "description", "input_schema"}'
_TOOL_KEYS = {"type", "name", "description", "input_schema", "strict", "defer_loading"}
_REQUEST_KEYS = {
    *("model", "messages", "system", "tools", "tool_choice", "stream", "max_tokens"),
    *("temperature", "top_p", "anthropic_version", "thread"),
}
BEDROCK_STREAM = "/invoke-with-response-stream"
_MODEL_IN_URL = lazy_pattern(r"/models/([^/:]+)")
_MODES: dict[str, Mode] = {"auto": "auto", "none": "none", "any": "required", "tool": "required"}
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_STOPS: dict[str, Stop] = {
    "tool_use": "calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "pause_turn": "paused",
    "compaction": "paused",
    "schema_enforcement_failed": "failed",
    "server_timeout": "failed",
}


def fits_request(body: Object) -> bool:
    messages = [as_object(message) for message in as_list(body.get("messages"))]
    if not messages or any("tool_calls" in m or m.get("role") == "tool" for m in messages):
        return False
    blocks = (as_object(block) for m in messages for block in as_list(m.get("content")))
    return (
        "system" in body
        or "anthropic_version" in body
        or any("input_schema" in as_object(tool) for tool in as_list(body.get("tools")))
        or any(block.get("type") in ("tool_use", "tool_result") for block in blocks)
        or (as_text(body.get("model")).startswith("claude") and "max_tokens" in body)
    )


def read_tools(body: Object) -> Toolset:
    notes = Notes()
    notes.tools += [_tool(raw, at, notes) for at, raw in declared(body, notes)]
    return notes.toolset()


def _tool(raw: Object, at: str, notes: Notes) -> Tool:
    kind, name = as_text(raw.get("type")) or "custom", as_text(raw.get("name"))
    if kind == "function" or tool_shape_of(raw) not in (None, "Anthropic"):
        return foreign_tool(raw, at, _SHAPE, notes)
    if kind != "custom":
        deferred = raw.get("defer_loading") is True
        return Tool(name=name or kind, kind=kind, deferred=deferred, pointer=at, raw=raw)
    if raw.get("input_schema") is None:
        fix = 'Add it; a tool with no parameters takes {"type": "object"}.'
        notes.fault(
            Defect.TOOL_SHAPE,
            at,
            f"tool {dumps(name)} has no `input_schema`",
            fix,
            ("supply", "input_schema", {"type": "object"}),
        )
    return function_tool(raw, at, _TOOL, _TOOL_KEYS, notes)


def read_request(body: Object, url: str) -> Request:
    notes = Notes()
    notes.rest(body, "", _REQUEST_KEYS)
    if "parallel_tool_calls" in body:
        message = "`parallel_tool_calls` is OpenAI's"
        fix = "Use `tool_choice.disable_parallel_tool_use`."
        notes.fault(Defect.CHOICE_SHAPE, "/parallel_tool_calls", message, fix, ("drop",))
    in_url = _MODEL_IN_URL.search(url)
    lead = as_list(notes.need(body, "", "messages", list))
    system = notes.content(body.get("system") or None, "/system", _block)
    if lead:
        system += read_message(lead[0]).parts_under("/messages/0")
    previous = as_text(resolve(body, "/thread/previous_message_id"))
    inherits_tools = bool(previous) and "tools" not in body
    output = output_format(body, "/output_config/format/schema", strict=True)
    return Request(
        model=as_text(body.get("model")) or (in_url[1] if in_url else bedrock_model(url)),
        output=output or output_format(body, "/output_format/schema", strict=True),
        previous_id=previous,
        state_at="/thread" if previous else "",
        hides_tools=inherits_tools,
        inherits_tools=inherits_tools,
        system=tuple(system),
        choice=_choice(body.get("tool_choice"), notes),
        stream=body.get("stream") is True or BEDROCK_STREAM in url,
        max_tokens=as_count(body.get("max_tokens")) or None,
        temperature=as_number(body.get("temperature")),
        top_p=as_number(body.get("top_p")),
        history_at="/messages",
        raw=body,
        faults=tuple(notes.faults),
        extras=tuple(notes.extras),
    )


def _choice(raw: Json, notes: Notes) -> ToolChoice:
    if raw is None:
        return ToolChoice()
    fields, at = as_object(raw), "/tool_choice"
    kind, name = as_text(fields.get("type")), as_text(fields.get("name"))
    if kind not in _MODES or (kind == "tool" and not name):
        wanted = '{"type": "auto" | "any" | "none"} or {"type": "tool", "name": …}'
        notes.foreign_choice(raw, at, wanted)
        return ToolChoice(pointer=at)
    serial = as_flag(fields.get("disable_parallel_tool_use"))
    choice = ToolChoice(_MODES[kind], pointer=at)
    if kind == "tool":
        choice = replace(choice, names=(name,), names_at=(at + "/name",))
    if serial is not None:
        choice = replace(choice, parallel=not serial, parallel_at=at + "/disable_parallel_tool_use")
    return choice


def read_message(raw: Json) -> Message:
    notes = Notes()
    if type(raw) is not dict:
        return notes.not_a_message(raw)
    notes.rest(raw, "", {"role", "content"})
    role = _ROLES.get(as_text(raw.get("role")))
    if role is None:
        message = f"{dumps(raw.get('role'))} is not an Anthropic role"
        fix = "Send results as `tool_result` blocks in a `user` message."
        notes.bad_field("/role" if "role" in raw else "", message, fix)
    elif raw.get("tool_calls"):
        message = "`tool_calls` belongs to Chat Completions"
        notes.bad_field("/tool_calls", message, "Send `tool_use` blocks in `content`.")
    elif role == "system":  # It may carry nothing but settings.
        notes.allow(raw, "", "content", str, list)
    else:
        notes.need(raw, "", "content", str, list)
    parts = notes.content(raw.get("content"), "/content", _block)
    for part in parts:
        if isinstance(part, Text) and not part.text and type(raw["content"]) is list:
            notes.fault(Defect.EMPTY_CONTENT, part.pointer, "this text block is empty")
        elif isinstance(part, Call) and role == "user":
            fix = "Send it as the assistant's."
            notes.bad_field(part.pointer, "a call is in a user message", fix)
    read = notes.message(role or "user", parts, raw)
    read.hides_history = any(
        isinstance(part, Other) and part.kind == "compaction" for part in parts
    )
    return read


def _block(block: Object, at: str, notes: Notes) -> Part:
    kind = as_text(block.get("type"))
    if kind == "text":
        notes.rest(block, at, {"type", "text"})
        return Text(notes.need(block, at, "text", str) or "", pointer=at)
    if kind.endswith("tool_use"):
        return _call(block, kind, at, notes)
    if kind.endswith("tool_result"):
        return _result(block, kind, at, notes)
    if kind in ("thinking", "redacted_thinking"):
        signature = as_text(block.get("signature") or block.get("data"))
        return Reasoning(as_text(block.get("thinking")), signature, pointer=at)
    if kind in ("image", "document"):
        notes.rest(block, at, {"type", "source"})
        return _media(as_object(block.get("source")), kind, at)
    if kind in ("tool_addition", "tool_removal"):
        _change_tools(block, at, notes)
    elif kind == "compaction":
        for where, change in notes.objects(block.get("tool_changes"), at + "/tool_changes"):
            _change_tools(change, where, notes)
    elif kind in ("", "function_call", "function_call_output", "image_url", "input_text"):
        what = f"a `{kind}` block belongs to another API" if kind else "this block has no `type`"
        notes.bad_field(at, what, "Use Anthropic's block types; send data as text.")
    return Other(kind, pointer=at)


def _change_tools(change: Object, at: str, notes: Notes) -> None:
    tool = as_object(change.get("tool"))
    if as_text(tool.get("type")).startswith("mcp_"):
        return  # The server runs those, so no call of the client's depends on it.
    if change.get("type") == "tool_removal":
        notes.remove_tool(as_text(tool.get("name")))
    elif definition := as_object(tool.get("definition")):
        notes.tools.append(_tool(definition, at + "/tool/definition", notes))
    elif "input_schema" in tool:
        notes.tools.append(_tool(tool, at + "/tool", notes))
    elif name := as_text(tool.get("name")):
        notes.refer_to_tool(name, at + "/tool")


def _call(block: Object, kind: str, at: str, notes: Notes) -> Call:
    known = {"type", "id", "name", "input"}
    direct = block.get("caller") == {"type": "direct"}
    notes.rest(block, at, known | {"caller"} if direct else known)
    notes.need(block, at, "id", str)
    notes.need(block, at, "input", dict)
    call = Call(
        as_id(block.get("id")),
        notes.need(block, at, "name", str) or "",
        kind="function" if kind == "tool_use" else kind,
        server=kind != "tool_use",
        namespace=as_text(block.get("toolset_name")),
        layout=_CALL,
        pointer=at,
    )
    return set_object_arguments(call, block.get("input"))


def _result(block: Object, kind: str, at: str, notes: Notes) -> Result:
    result = Result(as_id(block.get("tool_use_id")), layout=_RESULT, pointer=at)
    result.is_error = block.get("is_error") is True or block.get("status") == "failed"
    result.has_status = "status" in block
    if kind != "tool_result":
        result.server = True
        return result
    notes.rest(block, at, {"type", "tool_use_id", "content", "is_error", "status"})
    notes.need(block, at, "tool_use_id", str)
    notes.allow(block, at, "content", str, list)
    notes.allow(block, at, "is_error", bool)
    result.content = tuple(notes.content(block.get("content"), at + "/content", _block))
    result.running = block.get("status") == "running"
    result.namespace = as_text(block.get("toolset_name"))
    return result


def _media(source: Object, kind: str, at: str) -> Part:
    if source.get("type") == "text":
        return Text(as_text(source.get("data")), pointer=at)
    if source.get("type") == "content":
        return Other(kind, pointer=at)
    usual = "image/*" if kind == "image" else "application/pdf"
    data, url, file_id = (as_text(source.get(key)) for key in ("data", "url", "file_id"))
    return Media(as_text(source.get("media_type")) or usual, data, url, file_id, pointer=at)


def read_reply(body: Object) -> Reply:
    notes = Notes()
    parts = notes.content(body.get("content"), "/content", _block)
    reason = as_text(body.get("stop_reason"))
    # What a model made before another took over is not resent, and its calls get no result.
    for part in before_fallback(parts):
        if isinstance(part, Call):
            part.may_wait = True
    can_resume = reason == "server_timeout" and resolve(body, "/stop_details/resumption/token")
    stop: Stop = "paused" if can_resume else _STOPS.get(reason, "end")
    return Reply(
        id=as_text(body.get("id")),
        model=as_text(body.get("model")),
        parts=tuple(parts),
        parts_at="/content" if "content" in body else "",
        stop=stop if "content" in body else None,
        stop_text=reason,
        stop_at="/stop_reason",
        usage=read_usage(body.get("usage")),
        extras=tuple(notes.extras),
    )
