"""Chat Completions bodies into the canonical model."""

from inspector.dialects.declarations import declared, foreign_tool, function_tool, tool_shape_of
from inspector.dialects.openai_choice import read_choice, read_output
from inspector.dialects.openai_constraints import OPENAI_ROLES
from inspector.dialects.openai_usage import read_usage
from inspector.dialects.reading import Notes, as_id, as_number, set_text_arguments, unknown_fields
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
)
from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, dumps
from inspector.model.pointer import ABSENT, parent, resolve

_FUNCTION = Layout("", "/function/name", "/function/parameters")
_LEGACY_FUNCTION = Layout("", "/name", "/parameters")
_CUSTOM_TOOL = Layout("", "/custom/name", "/custom/format")
_CALL = Layout("/id", "/function/name", "/function/arguments")
_CUSTOM = Layout("/id", "/custom/name", "/custom/input")
SIGNATURE_AT = "/extra_content/google/thought_signature"
_RESULT = Layout("/tool_call_id", "/name", "/content")
_SHAPE = '{"type": "function", "function": {"name", "description", "parameters"}}'
_TOOL_KEYS = {"name", "description", "parameters", "strict"}
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details")
_MESSAGE_KEYS = {"role", "content", "tool_calls", "function_call", "refusal", *_REASONING_KEYS}
_REQUEST_KEYS = {
    *("model", "messages", "tools", "functions", "tool_choice", "function_call", "stream"),
    *("parallel_tool_calls", "stream_options", "max_tokens", "max_completion_tokens"),
    *("temperature", "top_p"),
}
_FOREIGN_BLOCKS = ("tool_use", "tool_result", "function_call", "function_call_output")
_ROLES: dict[str, Role] = {**OPENAI_ROLES, "tool": "tool", "function": "tool"}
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
    notes.tools += [_tool(raw, at, notes) for at, raw in declared(body, notes)]
    for at, raw in notes.objects(body.get("functions"), "/functions"):
        notes.tools.append(_function(raw, at, _LEGACY_FUNCTION, notes))
    legacy = body.get("functions") and not as_list(body.get("tools"))
    return notes.toolset("/functions" if legacy else "/tools")


def _tool(raw: Object, at: str, notes: Notes) -> Tool:
    kind = as_text(raw.get("type"))
    if type(raw.get("function")) is dict:
        tool = _function(raw, at, _FUNCTION, notes)
        tool.extras += tuple(unknown_fields(raw, at, {"type", "function"}))
        if kind != "function":
            message = f'tool {dumps(tool.name)} lacks "type": "function", which OpenAI requires'
            notes.faults.append(
                Fault(
                    at,
                    message,
                    "Add it.",
                    Defect.TOOL_SHAPE,
                    elsewhere="note",
                    remedy=("supply", "type", "function"),
                )
            )
        if "strict" in raw:
            message = f"`strict` of {dumps(tool.name)} is beside `function`, not inside it"
            notes.fault(Defect.STRICT_MISPLACED, at + "/strict", message)
        return tool
    if as_object(raw.get("custom")):
        # The type of its description is not checked, so these notes are not kept.
        tool = function_tool(raw, at, _CUSTOM_TOOL, {"name", "description"}, Notes())
        tool.kind, tool.schema = "custom", None
        return tool
    if kind in ("", "function", "custom") or tool_shape_of(raw):
        return foreign_tool(raw, at, _SHAPE, notes)
    return Tool(name=kind, kind=kind, pointer=at, raw=raw)


def _function(raw: Object, at: str, layout: Layout, notes: Notes) -> Tool:
    tool = function_tool(raw, at, layout, _TOOL_KEYS, notes)
    for key in ("input_schema", "inputSchema"):
        key_at = f"{parent(layout.name)}/{key}"
        if tool.schema is None and resolve(raw, key_at, ABSENT) is not ABSENT:
            lost = f"the schema of {dumps(tool.name)} is under `{key}`, so the model never sees it"
            notes.fault(
                Defect.TOOL_SHAPE,
                at + key_at,
                lost,
                "Rename it to `parameters`.",
                ("rename", "parameters"),
            )
    return tool


def read_request(body: Object, _url: str) -> Request:
    notes = Notes()
    notes.rest(body, "", _REQUEST_KEYS | ({"n"} if body.get("n") == 1 else set()))
    lead = as_list(notes.need(body, "", "messages", list))
    return Request(
        model=as_text(body.get("model")),
        system=tuple(read_message(lead[0]).parts_under("/messages/0")) if lead else (),
        choice=read_choice(body, notes, nested=True),
        output=read_output(body, "/response_format", "/json_schema"),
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
    notes = Notes()
    if type(raw) is not dict:
        return notes.not_a_message(raw)
    role = _ROLES.get(as_text(raw.get("role")))
    if role is None:
        at = "/role" if "role" in raw else ""
        notes.bad_field(at, f"{dumps(raw.get('role'))} is not a Chat role")
    if role == "tool":
        return notes.message(role, [_result(raw, notes)], raw)
    return notes.message(role or "user", _parts(raw, "", notes), raw)


def _result(raw: Object, notes: Notes) -> Result:
    notes.rest(raw, "", {"role", "content", "tool_call_id", "name"})
    if raw["role"] == "tool":
        notes.need(raw, "", "tool_call_id", str)
        notes.need(raw, "", "content", str, list)
    content = notes.content(raw.get("content"), "/content", _block)
    for part in content:
        if isinstance(part, Media):
            fix = "Send the media in a user message after it."
            notes.bad_field(part.pointer, "a tool message holds only text", fix, vendor_only=True)
    identifier, name = as_id(raw.get("tool_call_id")), as_text(raw.get("name"))
    return Result(identifier, name, tuple(content), layout=_RESULT)


def _parts(raw: Object, at: str, notes: Notes) -> list[Part]:
    notes.rest(raw, at, _MESSAGE_KEYS)
    thoughts = filter(raw.get, _REASONING_KEYS)
    parts: list[Part] = [Reasoning(as_text(raw[key]), pointer=f"{at}/{key}") for key in thoughts]
    notes.allow(raw, at, "content", str, list)
    parts += notes.content(raw.get("content") or None, at + "/content", _block)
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
        notes.bad_field(at, message, 'Add "type": "function".', vendor_only=True)
    call = Call(identifier, as_text(function.get("name")), layout=_CALL, pointer=at)
    call.signature = as_text(resolve(raw, SIGNATURE_AT))
    return set_text_arguments(call, function.get("arguments"))


def _block(block: Object, at: str, notes: Notes) -> Part:
    kind = as_text(block.get("type"))
    notes.rest(block, at, {"type", kind})
    fields = as_object(block.get(kind))
    if kind in ("text", "refusal"):
        return Text(notes.need(block, at, kind, str) or "", pointer=at)
    if kind == "thinking":  # Mistral's holds further blocks.
        inner = (as_text(as_object(each).get("text")) for each in as_list(block.get(kind)))
        return Reasoning(as_text(block.get(kind)) or "".join(inner), pointer=at)
    if kind == "image_url":
        notes.rest(fields, at + "/image_url", {"url"})
        return Media.from_url(as_text(fields.get("url") or block.get(kind)), at, "image/*")
    if kind == "input_audio":
        mime = "audio/wav" if fields.get("format") == "wav" else "audio/mpeg"
        return Media(mime, as_text(fields.get("data")), pointer=at)
    if kind == "file":
        notes.rest(fields, at + "/file", {"file_data", "file_id"})
        if file_id := as_text(fields.get("file_id")):
            return Media("application/pdf", file_id=file_id, pointer=at)
        return Media.from_url(as_text(fields.get("file_data")), at, "application/pdf")
    if not kind or kind in _FOREIGN_BLOCKS:
        what = f"a `{kind}` block belongs to another API" if kind else "this block has no `type`"
        fix = "Send calls in `tool_calls`, and each result as text in a `tool` message."
        notes.bad_field(at, what, fix)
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
    finish = as_text(first.get("finish_reason"))
    reply = Reply(
        id=as_text(body.get("id")),
        model=as_text(body.get("model")),
        parts=tuple(parts),
        parts_at="/choices/0/message" if choices else "",
        other_calls=tuple(others),
        stop=_STOPS.get(finish, "end") if choices else None,
        stop_text=finish,
        stop_at="/choices/0/finish_reason",
        usage=read_usage(body, "prompt_tokens", "completion_tokens"),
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
