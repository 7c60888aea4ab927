"""generateContent bodies into the canonical model."""

import re
from functools import cache

from inspector.dialects.declarations import (
    foreign_tool,
    function_tool,
    listed_output_format,
    output_format,
    tool_shape_of,
)
from inspector.dialects.reading import Notes, as_id, as_number, set_object_arguments, stringified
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
from inspector.model.patterns import lazy_pattern

_SHAPE = '{"functionDeclarations": [{"name", "description", "parametersJsonSchema"}]}'
_MODEL_IN_URL = lazy_pattern(r"/models/([^/:?]+?)(?::|%3A)")
_ROLES: dict[str, Role] = {"user": "user", "model": "assistant", "function": "user", "tool": "user"}
MODES: dict[str, Mode] = {
    # Google's generated clients send enums as their numbers.
    **dict.fromkeys(("AUTO", "1", "MODE_UNSPECIFIED"), "auto"),
    **dict.fromkeys(("ANY", "2"), "required"),
    **dict.fromkeys(("NONE", "3"), "none"),
    **dict.fromkeys(("VALIDATED", "4"), "validated"),
}
_NUMBERED_FINISHES = {"1": "STOP", "2": "MAX_TOKENS", "3": "SAFETY", "4": "RECITATION"}
_STOPS: dict[str, Stop] = {
    **dict.fromkeys(("", "STOP", "FINISH_REASON_UNSPECIFIED"), "end"),
    "MAX_TOKENS": "length",
    **dict.fromkeys(("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"), "refusal"),
    **dict.fromkeys(("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "LANGUAGE"), "refusal"),
    **dict.fromkeys(
        ("IMAGE_RECITATION", "MODEL_ARMOR", "ESCALATION", "PUP_LIMITED_DISABLED"), "refusal"
    ),
    "CONTINUATION": "paused",
}


@cache
def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


@cache
def _spellings(*names: str) -> frozenset[str]:
    return frozenset({*names, *map(_snake, names)})


@cache
def _layout(key: str, payload: str) -> Layout:
    return Layout(f"/{key}/id", f"/{key}/name", f"/{key}/{payload}")


def key_in(node: Object, name: str) -> str:
    """The spelling that this node uses. Gemini takes both, and clients mix them."""
    return name if name in node or _snake(name) not in node else _snake(name)


def field(node: Object, name: str) -> Json:
    return node.get(key_in(node, name))


def _section(node: Object, at: str, name: str) -> tuple[Object, str]:
    key = key_in(node, name)
    return as_object(node.get(key)), f"{at}/{key}"


def unwrap(body: Object, key: str) -> tuple[Object, str]:
    """The body itself, or what Gemini CLI's endpoint wraps under `key`."""
    return (body[key], "/" + key) if type(body.get(key)) is dict else (body, "")


def _one_or_many(value: Json, at: str, notes: Notes, rule: Defect) -> list[tuple[str, Object]]:
    return [(at, value)] if type(value) is dict else list(notes.objects(value, at, rule))


def read_tools(body: Object) -> Toolset:
    body, root = unwrap(body, "request")
    notes = Notes()
    groups = notes.allow(body, root, "tools", list, dict, rule=Defect.TOOL_SHAPE)
    for at, group in _one_or_many(groups, root + "/tools", notes, Defect.TOOL_SHAPE):
        if "name" in group or "type" in group or tool_shape_of(group) not in (None, "Gemini"):
            notes.tools.append(foreign_tool(group, at, _SHAPE, notes))
            continue
        for key, value in group.items():
            if key in _spellings("functionDeclarations"):
                for where, raw in _one_or_many(value, f"{at}/{key}", notes, Defect.TOOL_SHAPE):
                    notes.tools.append(_function(raw, where, notes))
            elif value is not None and key.isidentifier():
                notes.tools.append(Tool(name=key, kind=key, pointer=f"{at}/{key}", raw=value))
    return notes.toolset(root + "/tools")


def _function(raw: Object, at: str, notes: Notes) -> Tool:
    if "type" in raw or tool_shape_of(raw) not in (None, "Responses"):
        return foreign_tool(raw, at, _SHAPE, notes)
    name, key = as_text(raw.get("name")), key_in(raw, "parametersJsonSchema")
    if raw.get(key) is None:
        key = "parameters"
    elif raw.get("parameters") is not None:
        message = f"tool {dumps(name)} has both `parameters` and `{key}`"
        notes.fault(Defect.TOOL_SHAPE, at + "/parameters", message, "Keep one of them.", ("drop",))
    if "strict" in raw:
        message = f"tool {dumps(name)} has `strict`, a field that Gemini does not know"
        fix = "Remove it; use the mode VALIDATED."
        notes.fault(Defect.TOOL_SHAPE, at + "/strict", message, fix, ("drop",))
    layout = Layout("", "/name", "/" + key)
    tool = function_tool(raw, at, layout, {"name", "description", key}, notes)
    tool.openapi = key == "parameters"
    return tool


def _output(whole: Object, config: Object, at: str) -> Tool | None:
    if field(config, "responseMimeType") != "application/json":
        formats_at = f"{at}/{key_in(config, 'responseFormat')}"
        return listed_output_format(whole, formats_at, "/text/schema")
    is_openapi = field(config, "responseSchema") is not None
    key = key_in(config, "responseSchema" if is_openapi else "responseJsonSchema")
    if output := output_format(whole, f"{at}/{key}", any_json=True):
        output.openapi = is_openapi
    return output


def read_request(whole: Object, url: str) -> Request:
    body, root = unwrap(whole, "request")
    notes = Notes()
    known = ("contents", "tools", "toolConfig", "systemInstruction", "generationConfig", "model")
    notes.rest(body, root, _spellings(*known))
    notes.need(body, root, "contents", list, dict)
    config, config_at = _section(body, root, "generationConfig")
    notes.rest(config, config_at, _spellings("maxOutputTokens", "temperature", "topP"))
    system, system_at = _section(body, root, "systemInstruction")
    in_url, cache_key = _MODEL_IN_URL.search(url), key_in(body, "cachedContent")
    return Request(
        model=in_url[1] if in_url else as_text(whole.get("model")).removeprefix("models/"),
        system=tuple(_parts(system, system_at, notes)),
        choice=_choice(body, root, notes),
        output=_output(whole, config, config_at),
        stream="streamGenerateContent" in url,
        max_tokens=as_count(field(config, "maxOutputTokens")) or None,
        temperature=as_number(config.get("temperature")),
        top_p=as_number(field(config, "topP")),
        state_at=f"{root}/{cache_key}" if body.get(cache_key) else "",
        hides_tools=bool(body.get(cache_key)),
        history_at=root + "/contents",
        raw=whole,
        faults=tuple(notes.faults),
        extras=tuple(notes.extras),
    )


def _choice(body: Object, root: str, notes: Notes) -> ToolChoice:
    wanted = 'toolConfig.functionCallingConfig with the mode "AUTO", "ANY", "NONE" or "VALIDATED"'
    tool_config, config_at = _section(body, root, "toolConfig")
    notes.rest(tool_config, config_at, _spellings("functionCallingConfig"))
    if body.get(foreign := key_in(body, "toolChoice")):
        notes.foreign_choice(body[foreign], f"{root}/{foreign}", wanted)
    config, at = _section(tool_config, config_at, "functionCallingConfig")
    if not config:
        given = field(body, "toolConfig")
        misplaced = "mode" in tool_config or field(tool_config, "functionCallingConfig")
        if given and (misplaced or not tool_config):
            notes.foreign_choice(given, config_at, wanted)
        return ToolChoice()
    notes.rest(config, at, _spellings("mode", "allowedFunctionNames"))
    mode = MODES.get(str(config.get("mode") or "AUTO").upper())
    if mode is None:
        notes.foreign_choice(config["mode"], at + "/mode", wanted)
    key = key_in(config, "allowedFunctionNames")
    names = tuple(map(as_text, as_list(config.get(key))))
    names_at = tuple(f"{at}/{key}/{index}" for index in range(len(names)))
    return ToolChoice(mode or "auto", names, None, at, names_at)


def read_message(raw: Json) -> Message:
    notes = Notes()
    if type(raw) is not dict:
        return notes.not_a_message(raw)
    role = _ROLES.get(as_text(raw.get("role")).lower() or "user")
    if role is None:
        message = f"{dumps(raw['role'])} is not a Gemini role"
        notes.bad_field("/role", message, 'Use "user" or "model".')
    if notes.need(raw, "", "parts", list, dict) == []:
        notes.fault(Defect.EMPTY_CONTENT, "/parts", "this content has no parts")
    parts = _parts(raw, "", notes)
    if role is None:
        role = "assistant" if any(isinstance(part, Call) for part in parts) else "user"
    return notes.message(role, parts, raw)


def _parts(content: Object, at: str, notes: Notes) -> list[Part]:
    found = _one_or_many(content.get("parts"), at + "/parts", notes, Defect.FIELD_TYPE)
    return [_part(part, where, notes) for where, part in found]


def _part(part: Object, at: str, notes: Notes) -> Part:
    signature = as_text(field(part, "thoughtSignature"))
    if part.get("thought") and "text" in part:
        return Reasoning(as_text(part["text"]), signature, pointer=at)
    for key, value in part.items():
        if value is None:
            continue
        if key == "text":
            notes.rest(part, at, {key})
            return Text(notes.need(part, at, key, str) or "", pointer=at)
        if key in _PART_READERS:
            notes.rest(part, at, {key})
            read = _PART_READERS[key](notes.need(part, at, key, dict) or {}, key, at, notes)
            if isinstance(read, Call):
                read.signature = signature
            return read
    if signature:
        return Reasoning("", signature, pointer=at)
    return Other(next(iter(part), ""), pointer=at)


def _call(fields: Object, key: str, at: str, notes: Notes) -> Part:
    name = notes.need(fields, f"{at}/{key}", "name", str) or ""
    notes.allow(fields, f"{at}/{key}", "args", dict)
    call = Call(as_id(fields.get("id") or None), name, layout=_layout(key, "args"), pointer=at)
    return set_object_arguments(call, fields.get("args"))


def _result(fields: Object, key: str, at: str, notes: Notes) -> Part:
    inner_at = f"{at}/{key}"
    notes.rest(fields, inner_at, {"id", "name", "response", "parts"})
    name = notes.need(fields, inner_at, "name", str) or ""
    if fields.get("name") == "":
        notes.bad_field(inner_at + "/name", "`name` is empty", "Copy it from the call.")
    notes.allow(fields, inner_at, "response", dict)
    value: Json = fields.get("response")
    keys = list(as_object(value))
    if keys == ["error"] or (keys == ["output"] and type(value["output"]) is str):
        value = value[keys[0]]
    text = [] if value is None else [stringified(value, inner_at + "/response")]
    return Result(
        as_id(fields.get("id") or None),
        name,
        (*text, *_parts(fields, inner_at, notes)),
        is_error=keys == ["error"],
        layout=_layout(key, "response"),
        pointer=at,
    )


def _server_call(fields: Object, key: str, at: str, _notes: Notes) -> Part:
    payload = "code" if "code" in fields else "args"
    name = as_text(field(fields, "toolType")).lower() or "code_execution"
    arguments = {"code": fields["code"]} if "code" in fields else as_object(fields.get("args"))
    call = Call(as_id(fields.get("id")), name, arguments, layout=_layout(key, payload), pointer=at)
    call.kind, call.server = _snake(key), True
    return call


def _server_result(fields: Object, key: str, at: str, _notes: Notes) -> Part:
    layout = _layout(key, "output" if "output" in fields else "response")
    return Result(as_id(fields.get("id")), server=True, layout=layout, pointer=at)


def _media(fields: Object, _key: str, at: str, _notes: Notes) -> Part:
    mime, uri = as_text(field(fields, "mimeType")), as_text(field(fields, "fileUri"))
    return google_media(mime, as_text(fields.get("data")), uri, at)


def google_media(mime: str, data: str, uri: str, at: str) -> Media:
    if uri.startswith(("gs://", "https://generativelanguage.googleapis.com/")):
        return Media(mime, file_id=uri, pointer=at)
    # Google's SDK writes the URL-safe alphabet, which the other providers refuse.
    return Media(mime, data.replace("-", "+").replace("_", "/"), uri, pointer=at)


_PART_READERS = {
    **dict.fromkeys(_spellings("functionCall"), _call),
    **dict.fromkeys(_spellings("functionResponse"), _result),
    **dict.fromkeys(_spellings("toolCall", "executableCode"), _server_call),
    **dict.fromkeys(_spellings("toolResponse", "codeExecutionResult"), _server_result),
    **dict.fromkeys(_spellings("inlineData", "fileData"), _media),
}


def _usage(usage: Object) -> Usage:
    """What the server's own tools give the model, and its thoughts, are counted apart."""
    from_tools = as_count(field(usage, "toolUsePromptTokenCount"))
    thoughts = as_count(field(usage, "thoughtsTokenCount"))
    return Usage(
        as_count(field(usage, "promptTokenCount")) + from_tools,
        as_count(field(usage, "cachedContentTokenCount")),
        as_count(field(usage, "candidatesTokenCount")) + thoughts,
        reasoning=thoughts,
        tier=as_text(field(usage, "serviceTier")),
        is_cumulative=from_tools > 0,
    )


def read_reply(whole: Object) -> Reply:
    body, root = unwrap(whole, "response")
    candidates = [as_object(candidate) for candidate in as_list(body.get("candidates"))]
    first, at = candidates[0] if candidates else {}, root + "/candidates/0"
    notes = Notes()
    parts = _parts(as_object(first.get("content")), at + "/content", notes)
    others = [
        part
        for n, other in enumerate(candidates[1:], 1)
        for part in _parts(as_object(other.get("content")), f"{root}/candidates/{n}/content", notes)
        if isinstance(part, Call)
    ]
    finish = str(field(first, "finishReason") or "")
    finish = _NUMBERED_FINISHES.get(finish, finish)
    parts_at = at + "/content" if "content" in first else at
    reply = Reply(
        id=as_text(field(body, "responseId")),
        model=as_text(field(body, "modelVersion")),
        parts=tuple(parts),
        parts_at=parts_at if candidates else "",
        other_calls=tuple(others),
        stop=_STOPS.get(finish, "failed") if candidates else None,
        stop_text=finish,
        stop_at=f"{at}/{key_in(first, 'finishReason')}",
        usage=_usage(as_object(field(body, "usageMetadata"))),
        extras=(*notes.extras, *(f"{root}/candidates/{n}" for n in range(1, len(candidates)))),
    )
    feedback, feedback_at = _section(body, root, "promptFeedback")
    if blocked := as_text(field(feedback, "blockReason")):
        reply.stop, reply.stop_text, reply.stop_at = "refusal", blocked, feedback_at
    return reply
