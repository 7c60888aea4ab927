"""Chat Completions bodies into the canonical model."""

from inspector.dialects.openai_choice import read_choice
from inspector.dialects.reading import (
    Notes,
    as_flag,
    as_id,
    as_number,
    foreign_tool,
    media_from_url,
    moved,
    not_a_message,
    note_strict_in_schema,
    set_text_arguments,
    stringified,
    tool_shape_of,
    unknown_fields,
)
from inspector.model.canonical import (
    Call,
    Layout,
    Media,
    Message,
    Other,
    Part,
    ProviderError,
    Reasoning,
    Reply,
    Request,
    Result,
    Role,
    Stop,
    Text,
    Tool,
    Toolset,
    Usage,
)
from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, dumps
from inspector.model.pointer import resolve

_FUNCTION = Layout("", "/function/name", "/function/parameters")
_CALL = Layout("/id", "/function/name", "/function/arguments")
_CUSTOM = Layout("/id", "/custom/name", "/custom/input")
_RESULT = Layout("/tool_call_id", "/name", "/content")
_SHAPE = '{"type": "function", "function": {"name", "description", "parameters"}}'
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details")
_MESSAGE_KEYS = {"role", "content", "tool_calls", "function_call", "refusal", *_REASONING_KEYS}
_REQUEST_KEYS = {
    *("model", "messages", "tools", "functions", "tool_choice", "function_call", "stream"),
    *("parallel_tool_calls", "stream_options", "max_tokens", "max_completion_tokens"),
    *("temperature", "top_p"),
}
_FOREIGN_BLOCKS = ("tool_use", "tool_result", "function_call", "function_call_output")
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_STOPS: dict[str, Stop] = {
    "tool_calls": "calls",
    "function_call": "calls",
    "length": "length",
    "model_length": "length",
    "content_filter": "refusal",
    "error": "failed",
}


def read_tools(body: Object) -> Toolset:
    notes = Notes()
    declared = notes.allow(body, "", "tools", list, rule=Defect.TOOL_SHAPE)
    tools = [
        _tool(raw, at, notes) for at, raw in notes.objects(declared, "/tools", Defect.TOOL_SHAPE)
    ]
    for at, raw in notes.objects(body.get("functions"), "/functions"):
        tools.append(_function(raw, raw, at, Layout("", "/name", "/parameters"), notes))
    legacy = body.get("functions") and not declared
    return Toolset(tuple(tools), "/functions" if legacy else "/tools", tuple(notes.faults))


def _tool(raw: Object, at: str, notes: Notes) -> Tool:
    kind = as_text(raw.get("type"))
    if type(raw.get("function")) is dict:
        tool = _function(raw, raw["function"], at, _FUNCTION, notes)
        tool.extras += tuple(unknown_fields(raw, at, {"type", "function"}))
        if kind != "function":
            message = f'tool {dumps(tool.name)} lacks "type": "function", which OpenAI requires'
            notes.faults.append(Fault(at, message, "Add it.", Defect.TOOL_SHAPE, elsewhere="note"))
        if "strict" in raw:
            message = f"`strict` of {dumps(tool.name)} is beside `function`, not inside it"
            notes.fault(Defect.STRICT_MISPLACED, at + "/strict", message)
        return tool
    if custom := as_object(raw.get("custom")):
        return Tool(
            name=as_text(custom.get("name")),
            kind="custom",
            description=as_text(custom.get("description")),
            pointer=at,
            layout=Layout("", "/custom/name", "/custom/format"),
            raw=raw,
            extras=tuple(unknown_fields(custom, at + "/custom", {"name", "description"})),
        )
    if kind in ("", "function", "custom") or tool_shape_of(raw):
        return foreign_tool(raw, at, _SHAPE, notes)
    return Tool(name=kind, kind=kind, pointer=at, raw=raw)


def _function(raw: Object, function: Object, at: str, layout: Layout, notes: Notes) -> Tool:
    inner_at = at + layout.name.removesuffix("/name")
    tool = Tool(
        name=as_text(function.get("name")),
        description=notes.allow(function, inner_at, "description", str, rule=Defect.TOOL_SHAPE)
        or "",
        schema=function.get("parameters"),
        strict=as_flag(function.get("strict")),
        pointer=at,
        layout=layout,
        raw=raw,
        extras=tuple(
            unknown_fields(function, inner_at, {"name", "description", "parameters", "strict"})
        ),
    )
    for key in ("input_schema", "inputSchema"):
        if key in function and tool.schema is None:
            message = (
                f"the schema of {dumps(tool.name)} is under `{key}`, so the model never sees it"
            )
            notes.fault(
                Defect.TOOL_SHAPE, f"{inner_at}/{key}", message, "Rename it to `parameters`."
            )
    note_strict_in_schema(tool, notes)
    return tool


def read_request(body: Object, _url: str) -> Request:
    notes = Notes()
    notes.rest(body, "", _REQUEST_KEYS | ({"n"} if body.get("n") == 1 else set()))
    lead = as_list(notes.need(body, "", "messages", list))[:1]
    return Request(
        model=as_text(body.get("model")),
        system=tuple(moved(p, "/messages/0") for raw in lead for p in read_message(raw).parts),
        choice=read_choice(body, notes, nested=True),
        stream=body.get("stream") is True,
        max_tokens=as_count(body.get("max_completion_tokens") or body.get("max_tokens")) or None,
        temperature=as_number(body.get("temperature")),
        top_p=as_number(body.get("top_p")),
        history_at="/messages",
        raw=body,
        faults=tuple(notes.faults),
        extras=tuple(notes.extras),
    )


def read_message(raw: Json) -> Message:
    if type(raw) is not dict:
        return not_a_message(raw)
    notes = Notes()
    role = _ROLES.get(as_text(raw.get("role")))
    if role is None:
        at = "/role" if "role" in raw else ""
        notes.fault(Defect.FIELD_TYPE, at, f"{dumps(raw.get('role'))} is not a Chat role")
    if role == "tool":
        return notes.message(role, [_result(raw, notes)], raw)
    return notes.message(role or "user", _parts(raw, "", notes), raw)


def _result(raw: Object, notes: Notes) -> Result:
    notes.rest(raw, "", {"role", "content", "tool_call_id", "name"})
    if raw["role"] == "tool":
        notes.need(raw, "", "tool_call_id", str)
        notes.need(raw, "", "content", str, list)
    content = _content(raw.get("content"), "/content", notes)
    for part in (part for part in content if isinstance(part, Media)):
        message, fix = (
            "a tool message holds only text",
            "Send the media in a user message after it.",
        )
        notes.faults.append(Fault(part.pointer, message, fix, Defect.FIELD_TYPE, elsewhere="note"))
    identifier, name = as_id(raw.get("tool_call_id")), as_text(raw.get("name"))
    return Result(identifier, name, tuple(content), layout=_RESULT)


def _parts(raw: Object, at: str, notes: Notes) -> list[Part]:
    notes.rest(raw, at, _MESSAGE_KEYS)
    parts: list[Part] = [
        Reasoning(as_text(raw[key]), pointer=f"{at}/{key}")
        for key in _REASONING_KEYS
        if raw.get(key)
    ]
    notes.allow(raw, at, "content", str, list)
    parts += _content(raw.get("content") or None, at + "/content", notes)
    if refusal := as_text(raw.get("refusal")):
        parts.append(Text(refusal, pointer=at + "/refusal"))
    calls = notes.allow(raw, at, "tool_calls", list)
    if calls == []:
        message = "`tool_calls` is an empty array"
        notes.fault(Defect.EMPTY_CONTENT, at + "/tool_calls", message, "Leave the field out.")
    parts += (_call(call, where, notes) for where, call in notes.objects(calls, at + "/tool_calls"))
    if any((legacy := as_object(raw.get("function_call"))).values()):
        layout, name = Layout("", "/name", "/arguments"), as_text(legacy.get("name"))
        call = Call(None, name, layout=layout, pointer=at + "/function_call")
        parts.append(set_text_arguments(call, legacy.get("arguments")))
    return parts


def _call(raw: Object, at: str, notes: Notes) -> Call:
    notes.rest(raw, at, {"id", "type", "function", "custom", "index"})
    notes.need(raw, at, "id", str)
    identifier = as_id(raw.get("id"))
    # Servers written in Go send every variant, the unused ones with empty fields.
    if any((custom := as_object(raw.get("custom"))).values()):
        name, text = as_text(custom.get("name")), as_text(custom.get("input"))
        return Call(identifier, name, text, text, kind="custom", layout=_CUSTOM, pointer=at)
    function = notes.need(raw, at, "function", dict) or {}
    if function:
        notes.need(function, at + "/function", "name", str)
        notes.need(function, at + "/function", "arguments", str)
    if "type" not in raw:
        message = "the required field `type` is missing"
        notes.faults.append(
            Fault(at, message, 'Add "type": "function".', Defect.FIELD_TYPE, elsewhere="note")
        )
    call = Call(identifier, as_text(function.get("name")), layout=_CALL, pointer=at)
    call.signature = as_text(resolve(raw, "/extra_content/google/thought_signature"))
    return set_text_arguments(call, function.get("arguments"))


def _content(content: Json, at: str, notes: Notes) -> list[Part]:
    if type(content) is not list:
        return [] if content is None else [stringified(content, at)]
    return [_block(block, where, notes) for where, block in notes.objects(content, at)]


def _block(block: Object, at: str, notes: Notes) -> Part:
    kind = as_text(block.get("type"))
    notes.rest(block, at, {"type", kind})
    fields = as_object(block.get(kind))
    if kind in ("text", "refusal"):
        return Text(notes.need(block, at, kind, str) or "", pointer=at)
    if kind == "image_url":
        notes.rest(fields, at + "/image_url", {"url"})
        return media_from_url(as_text(fields.get("url") or block.get(kind)), at, "image/*")
    if kind == "input_audio":
        mime = "audio/wav" if fields.get("format") == "wav" else "audio/mpeg"
        return Media(mime, as_text(fields.get("data")), pointer=at)
    if kind == "file":
        notes.rest(fields, at + "/file", {"file_data", "file_id"})
        if file_id := as_text(fields.get("file_id")):
            return Media("application/pdf", file_id=file_id, pointer=at)
        return media_from_url(as_text(fields.get("file_data")), at, "application/pdf")
    if not kind or kind in _FOREIGN_BLOCKS:
        what = f"a `{kind}` block belongs to another API" if kind else "this block has no `type`"
        fix = "Send calls in `tool_calls`, and each result as text in a `tool` message."
        notes.fault(Defect.FIELD_TYPE, at, what, fix)
    return Other(kind, pointer=at)


def read_reply(body: Object) -> Reply:
    choices = [as_object(choice) for choice in as_list(body.get("choices"))]
    first = choices[0] if choices else {}
    notes, message = Notes(), as_object(first.get("message"))
    parts = _parts(message, "/choices/0/message", notes)
    others = [
        part
        for index, choice in enumerate(choices[1:], 1)
        for part in _parts(as_object(choice.get("message")), f"/choices/{index}/message", Notes())
        if isinstance(part, Call)
    ]
    finish, usage = as_text(first.get("finish_reason")), as_object(body.get("usage"))
    reply = Reply(
        id=as_text(body.get("id")),
        model=as_text(body.get("model")),
        parts=tuple(parts),
        parts_at="/choices/0/message" if choices else "",
        other_calls=tuple(others),
        stop=_STOPS.get(finish, "end") if choices else None,
        stop_text=finish,
        stop_at="/choices/0/finish_reason",
        usage=Usage(
            as_count(usage.get("prompt_tokens")),
            as_count(as_object(usage.get("prompt_tokens_details")).get("cached_tokens")),
            as_count(usage.get("completion_tokens")),
        ),
        extras=(*notes.extras, *(f"/choices/{index}" for index in range(1, len(choices)))),
    )
    if message.get("refusal"):
        reply.stop = "refusal"
        reply.stop_at = reply.parts_at + "/refusal"
        reply.stop_text = "refusal"
    if "MALFORMED_FUNCTION_CALL" in finish + as_text(first.get("native_finish_reason")):
        reply.stop = "failed"
    if error := as_object(first.get("error")):
        reply.error = ProviderError(as_text(error.get("message")), "", "/choices/0/error")
    return reply
