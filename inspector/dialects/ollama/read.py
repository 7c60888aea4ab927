"""Ollama's bodies into the canonical model. It ignores the fields that it does not know."""

from msgspec.structs import replace

from inspector.dialects.chat import read as chat
from inspector.dialects.declarations import output_format
from inspector.dialects.reading import Notes, as_id, as_number, set_object_arguments
from inspector.model.canonical import (
    Call,
    Layout,
    Media,
    Message,
    Other,
    Part,
    Reasoning,
    Reply,
    Request,
    Result,
    Role,
    Stop,
    Text,
    Toolset,
    Usage,
)
from inspector.model.finding import Defect, Fault
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text, dumps

_CALL = Layout("/id", "/function/name", "/function/arguments")
_RESULT = Layout("/tool_call_id", "/tool_name", "/content")
_ROLES: dict[str, Role] = {
    "system": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
}
_STOPS: dict[str, Stop] = {"length": "length", "load": "pending", "unload": "pending"}
_IGNORED = {
    "tool_choice": "Ask for the tool in the prompt, or declare no other.",
    "max_tokens": "Send it as `options.num_predict`.",
    "response_format": "Send the schema as `format`.",
    **{key: f"Send it as `options.{key}`." for key in ("temperature", "top_p", "num_ctx")},
}
_IMAGE_TYPES = {"iVBOR": "image/png", "UklGR": "image/webp", "R0lGO": "image/gif"}
"""By how their base64 begins."""


def fits_request(body: Object) -> bool:
    messages = [as_object(each) for each in as_list(body.get("messages"))]
    has_own_keys = body.keys() & {"options", "keep_alive", "think"}
    return bool(
        messages and (has_own_keys or any(m.keys() & {"tool_name", "images"} for m in messages))
    )


def read_tools(body: Object) -> Toolset:
    """They have Chat's shape. One of another shape is accepted, but the model never sees it."""
    toolset = chat.read_tools({"tools": body.get("tools")})
    faults = tuple(replace(f, severity=f.elsewhere or "warning") for f in toolset.faults)
    return replace(toolset, faults=faults)


def read_request(body: Object, _url: str) -> Request:
    notes, options = Notes(), as_object(body.get("options"))
    notes.rest(body, "", {"model", "messages", "tools", "stream", "options"})
    notes.rest(options, "/options", {"num_predict", "temperature", "top_p"})
    for key in (key for key in _IGNORED if body.get(key) not in (None, "auto")):
        message = f"Ollama has no `{key}` here, and ignores it"
        notes.faults.append(Fault("/" + key, message, _IGNORED[key], Defect.FIELD_TYPE, "warning"))
    lead = as_list(notes.allow(body, "", "messages", list))
    return Request(
        model=as_text(body.get("model")),
        system=tuple(read_message(lead[0]).parts_under("/messages/0")) if lead else (),
        output=output_format(body, "/format", any_json=body.get("format") == "json"),
        stream=body.get("stream") is not False,
        max_tokens=as_count(options.get("num_predict")) or None,
        context_size=as_count(options.get("num_ctx")) if body.get("truncate") is not False else 0,
        temperature=as_number(options.get("temperature")),
        top_p=as_number(options.get("top_p")),
        history_at="/messages",
        raw=body,
        faults=tuple(notes.faults),
        extras=tuple(notes.extras),
    )


def read_message(raw: Json) -> Message:
    notes = Notes()
    if type(raw) is not dict:
        return notes.not_a_message(raw)
    if (role := _ROLES.get(as_text(raw.get("role")).lower())) is None:
        message = f"{dumps(raw.get('role'))} is not an Ollama role, so most templates leave it out"
        fix = "Use `system`, `user`, `assistant` or `tool`."
        notes.faults.append(Fault("/role", message, fix, Defect.FIELD_TYPE, "warning"))
    parts = _parts(raw, "", notes)
    if role == "tool":
        name = as_text(raw.get("tool_name") or raw.get("name"))
        parts = [Result(as_id(raw.get("tool_call_id") or None), name, tuple(parts), layout=_RESULT)]
    return notes.message(role or "user", parts, raw)


def _parts(raw: Object, at: str, notes: Notes) -> list[Part]:
    known = {"role", "content", "thinking", "images", "tool_calls", "tool_name", "tool_call_id"}
    notes.rest(raw, at, known)
    parts: list[Part] = []
    if thinking := as_text(raw.get("thinking")):
        parts.append(Reasoning(thinking, pointer=at + "/thinking"))
    if text := notes.allow(raw, at, "content", str):
        parts.append(Text(text, pointer=at + "/content"))
    elif raw.get("content"):
        parts.append(Other("content", pointer=at + "/content"))
    for index, data in enumerate(map(as_text, as_list(notes.allow(raw, at, "images", list)))):
        parts.append(
            Media(_IMAGE_TYPES.get(data[:5], "image/jpeg"), data, pointer=f"{at}/images/{index}")
        )
    for where, call in notes.objects(notes.allow(raw, at, "tool_calls", list), at + "/tool_calls"):
        function = notes.need(call, where, "function", dict) or {}
        notes.allow(function, where + "/function", "arguments", dict)
        identifier, name = as_id(call.get("id") or None), as_text(function.get("name"))
        made = Call(identifier, name, layout=_CALL, pointer=where)
        parts.append(set_object_arguments(made, function.get("arguments")))
    return parts


def read_reply(body: Object) -> Reply:
    notes, reason = Notes(), as_text(body.get("done_reason"))
    parts = _parts(as_object(body.get("message")), "/message", notes)
    usual: Stop = "calls" if any(isinstance(part, Call) for part in parts) else "end"
    return Reply(
        model=as_text(body.get("model")),
        parts=tuple(parts),
        parts_at="/message" if "message" in body else "",
        stop=_STOPS.get(reason, usual) if "message" in body else None,
        stop_text=reason,
        stop_at="/done_reason",
        usage=Usage(as_count(body.get("prompt_eval_count")), 0, as_count(body.get("eval_count"))),
        # A stream that is cut after its first line looks like a plain reply.
        complete=body.get("done") is not False,
        extras=tuple(notes.extras),
    )
