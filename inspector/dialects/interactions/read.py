"""Interactions bodies into the canonical model."""

from inspector.dialects.declarations import (
    declared,
    foreign_tool,
    function_tool,
    listed_output_format,
    tool_shape_of,
)
from inspector.dialects.gemini.read import MODES, google_media
from inspector.dialects.reading import Notes, as_id, as_number, set_object_arguments, stringified
from inspector.model.canonical import (
    Call,
    Layout,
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
    ToolChoice,
    Toolset,
    Usage,
)
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text

_TOOL = Layout("", "/name", "/parameters")
_CALL = Layout("/id", "/name", "/arguments")
_RESULT = Layout("/call_id", "/name", "/result")
_SHAPE = '{"type": "function", "name", "description", "parameters"}'
_TOOL_KEYS = {"type", "name", "description", "parameters", "defer_loading"}
_OWN_KEYS = {"previous_interaction_id", "generation_config", "system_instruction"}
_MEDIA_TYPES = {
    "image": "image/*",
    "audio": "audio/*",
    "video": "video/*",
    "document": "application/pdf",
}
_ROLES: dict[str, Role] = {
    "user_input": "user",
    "model_output": "assistant",
    "system_input": "system",
}
_STOPS: dict[str, Stop] = {
    "requires_action": "calls",
    "incomplete": "length",
    "budget_exceeded": "length",
    "failed": "failed",
    "cancelled": "failed",
    "requires_continuation": "paused",
    "in_progress": "pending",
    "queued": "pending",
}


def fits_request(body: Object) -> bool:
    kinds = {as_text(as_object(step).get("type")) for step in as_list(body.get("input"))}
    return "input" in body and bool(
        _OWN_KEYS & body.keys()
        or kinds & {*_ROLES, "function_result", "thought"}
        or as_text(body.get("model")).startswith("gemini")
    )


def read_tools(body: Object) -> Toolset:
    notes = Notes()
    notes.tools += [_tool(raw, at, notes) for at, raw in declared(body, notes)]
    return notes.toolset()


def _tool(raw: Object, at: str, notes: Notes) -> Tool:
    kind = as_text(raw.get("type"))
    if not kind or tool_shape_of(raw) not in (None, "Responses"):
        return foreign_tool(raw, at, _SHAPE, notes)
    if kind != "function":
        return Tool(name=kind, kind=kind, pointer=at, raw=raw)
    # The type of its description is not checked, so these notes are not kept.
    return function_tool(raw, at, _TOOL, _TOOL_KEYS, Notes())


def read_request(body: Object, _url: str) -> Request:
    notes, config = Notes(), as_object(body.get("generation_config"))
    notes.rest(body, "", {"model", "input", "tools", "stream", *_OWN_KEYS})
    known = {"max_output_tokens", "temperature", "top_p", "tool_choice"}
    notes.rest(config, "/generation_config", known)
    system = as_text(body.get("system_instruction"))
    previous = as_text(body.get("previous_interaction_id"))
    return Request(
        model=as_text(body.get("model") or body.get("agent")),
        system=(Text(system, pointer="/system_instruction"),) if system else (),
        choice=_choice(body, config.get("tool_choice"), notes),
        output=listed_output_format(body, "/response_format", "/schema"),
        stream=body.get("stream") is True,
        max_tokens=as_count(config.get("max_output_tokens")) or None,
        temperature=as_number(config.get("temperature")),
        top_p=as_number(config.get("top_p")),
        previous_id=previous,
        state_at="/previous_interaction_id" if previous else "",
        hides_tools="agent" in body or bool(previous and not body.get("tools")),
        history_at="/input",
        raw=body,
        faults=tuple(notes.faults),
        extras=tuple(notes.extras),
    )


def _choice(body: Object, raw: Json, notes: Notes) -> ToolChoice:
    at = "/generation_config/tool_choice"
    modes = '"auto", "any", "none", "validated" or {"allowed_tools"}'
    wanted = f"generation_config.tool_choice: {modes}"
    if body.get("tool_choice"):
        notes.foreign_choice(body["tool_choice"], "/tool_choice", wanted)
    if raw is None:
        return ToolChoice()
    allowed = as_object(as_object(raw).get("allowed_tools"))
    mode = MODES.get(as_text((allowed.get("mode") or "auto") if allowed else raw).upper())
    if mode is None:
        notes.foreign_choice(raw, at, wanted)
    names = tuple(map(as_text, as_list(allowed.get("tools"))))
    names_at = tuple(f"{at}/allowed_tools/tools/{index}" for index in range(len(names)))
    return ToolChoice(mode or "auto", names, None, at, names_at)


def read_message(raw: Json) -> Message:
    if type(raw) is str:
        return Message("user", (Text(raw),), raw)
    notes = Notes()
    if type(raw) is not dict:
        return notes.not_a_message(raw)
    return notes.message(*_step(raw, "", notes), raw)


def _step(raw: Object, at: str, notes: Notes) -> tuple[Role, list[Part]]:
    kind = as_text(raw.get("type"))
    if kind in _ROLES or "role" in raw:
        notes.rest(raw, at, {"type", "role", "content"})
        role = _ROLES.get(kind, "assistant" if raw.get("role") == "model" else "user")
        return role, _content(raw.get("content"), at + "/content", notes)
    part = _block(raw, at, notes)
    if isinstance(part, Result):
        return "assistant" if part.server else "tool", [part]
    return "assistant" if isinstance(part, Call | Reasoning) else "user", [part]


def _content(content: Json, at: str, notes: Notes) -> list[Part]:
    if type(content) is list and all("type" in as_object(block) for block in content):
        return notes.content(content, at, _block)
    return [] if content is None else [stringified(content, at)]


def _block(raw: Object, at: str, notes: Notes) -> Part:
    kind = as_text(raw.get("type"))
    if kind == "text":
        notes.rest(raw, at, {"type", "text"})
        return Text(as_text(raw.get("text")), pointer=at)
    if kind in _MEDIA_TYPES:
        notes.rest(raw, at, {"type", "mime_type", "data", "uri"})
        mime = as_text(raw.get("mime_type")) or _MEDIA_TYPES[kind]
        return google_media(mime, as_text(raw.get("data")), as_text(raw.get("uri")), at)
    if kind == "thought":
        text = "".join(as_text(as_object(b).get("text")) for b in as_list(raw.get("summary")))
        return Reasoning(text, as_text(raw.get("signature")), pointer=at)
    if kind.endswith("_call"):
        name = as_text(raw.get("name")) or kind.removesuffix("_call")
        call = Call(as_id(raw.get("id")), name, layout=_CALL, pointer=at)
        if kind == "function_call":
            notes.rest(raw, at, {"type", "id", "name", "arguments"})
            for key, wanted in (("id", str), ("name", str), ("arguments", dict)):
                notes.need(raw, at, key, wanted)
            call.signature = as_text(raw.get("signature"))
        else:
            call.kind, call.server = kind, True
        return set_object_arguments(call, raw.get("arguments"))
    if kind.endswith("_result") and kind != "tool_result":
        name = as_text(raw.get("name"))
        result = Result(as_id(raw.get("call_id")), name, layout=_RESULT, pointer=at)
        result.is_error, result.server = raw.get("is_error") is True, kind != "function_result"
        if not result.server:
            notes.rest(raw, at, {"type", "call_id", "name", "result", "is_error"})
            notes.need(raw, at, "call_id", str)
            notes.need(raw, at, "result", str, dict, list)
            result.content = tuple(_content(raw.get("result"), at + "/result", notes))
        elif kind == "tool_search_result":
            found = notes.objects(raw.get("result"), at + "/result")
            notes.tools += [
                _tool({"type": "function"} | tool, where, notes) for where, tool in found
            ]
        return result
    if kind == "function":
        notes.tools.append(_tool(raw, at, notes))
    elif kind in ("", "function_call_output", "tool_use", "tool_result"):
        what = f"a `{kind}` step belongs to another API" if kind else "this step has no `type`"
        notes.bad_field(at, what, "Use `function_call` and `function_result` steps.")
    return Other(kind, pointer=at)


def read_reply(body: Object) -> Reply:
    notes = Notes()
    key = "outputs" if "outputs" in body and "steps" not in body else "steps"
    parts: list[Part] = []
    for at, raw in notes.objects(body.get(key), "/" + key):
        role, found = _step(raw, at, notes)
        # A stored interaction repeats its input before the model's steps.
        parts = [*parts, *found] if role == "assistant" or key == "outputs" else []
    status, usage = as_text(body.get("status")), as_object(body.get("usage"))
    from_tools = as_count(usage.get("total_tool_use_tokens"))
    thoughts = as_count(usage.get("total_thought_tokens"))
    errors = [as_text(as_object(error).get("message")) for error in as_list(body.get("errors"))]
    return Reply(
        id=as_text(body.get("id")),
        model=as_text(body.get("model")),
        parts=tuple(parts),
        tools=tuple(notes.tools),
        parts_at="/" + key if key in body else "",
        stop=_STOPS.get(status, "end") if status or key in body else None,
        stop_text=status,
        stop_at="/status",
        usage=Usage(
            as_count(usage.get("total_input_tokens")) + from_tools,
            as_count(usage.get("total_cached_tokens")),
            as_count(usage.get("total_output_tokens")) + thoughts,
            reasoning=thoughts,
            is_cumulative=from_tools > 0,
        ),
        error=ProviderError("; ".join(errors), "", "/errors") if errors else None,
        extras=tuple(notes.extras),
    )
