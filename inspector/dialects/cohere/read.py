"""Cohere's bodies into the canonical model, where they differ from Chat's."""

from inspector.dialects.chat import read as chat
from inspector.dialects.declarations import output_format
from inspector.dialects.reading import Notes, as_number, stringified
from inspector.model.canonical import (
    Message,
    Mode,
    Other,
    Part,
    Reply,
    Request,
    Stop,
    Text,
    ToolChoice,
    Usage,
)
from inspector.model.finding import Defect
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text
from inspector.model.pointer import resolve

_REQUEST_KEYS = {
    "model",
    "messages",
    "tools",
    "tool_choice",
    "stream",
    "max_tokens",
    "temperature",
    "p",
}
_FOREIGN_KEYS = {
    "top_p": "Send it as `p`.",
    "top_k": "Send it as `k`.",
    "max_completion_tokens": "Send it as `max_tokens`.",
    **dict.fromkeys(("parallel_tool_calls", "stream_options", "connectors"), "Leave it out."),
    **dict.fromkeys(("chat_history", "tool_results", "preamble"), "Send it in `messages`."),
}
_MODES: dict[str, Mode] = {"REQUIRED": "required", "NONE": "none"}
_STOPS: dict[str, Stop] = {
    "TOOL_CALL": "calls",
    "MAX_TOKENS": "length",
    "ERROR": "failed",
    "TIMEOUT": "failed",
}


def fits_request(body: Object) -> bool:
    messages = (as_object(each) for each in as_list(body.get("messages")))
    return "strict_tools" in body or any("tool_plan" in each for each in messages)


def read_request(body: Object, _url: str) -> Request:
    notes, choice = Notes(), ToolChoice()
    notes.rest(body, "", _REQUEST_KEYS)
    for key in (key for key in _FOREIGN_KEYS if body.get(key) is not None):
        notes.bad_field(
            "/" + key, f"Cohere refuses `{key}`, which it does not know", _FOREIGN_KEYS[key]
        )
    if (raw := body.get("tool_choice")) is not None:
        if (mode := _MODES.get(as_text(raw).upper())) is None:
            notes.foreign_choice(raw, "/tool_choice", '"REQUIRED" or "NONE", or leave it out')
        choice = ToolChoice(mode or "auto", pointer="/tool_choice")
    lead = as_list(notes.need(body, "", "messages", list))
    is_json = resolve(body, "/response_format/type") == "json_object"
    return Request(
        model=as_text(body.get("model")),
        system=tuple(read_message(lead[0]).parts_under("/messages/0")) if lead else (),
        choice=choice,
        output=output_format(body, "/response_format/json_schema", any_json=is_json),
        stream=body.get("stream") is True,
        max_tokens=as_count(body.get("max_tokens")) or None,
        temperature=as_number(body.get("temperature")),
        top_p=as_number(body.get("p")),
        history_at="/messages",
        raw=body,
        faults=tuple(notes.faults),
        extras=tuple(notes.extras),
    )


def _document_as_text(part: Part, raw: Json) -> Part:
    if isinstance(part, Other) and part.kind == "document":
        return stringified(resolve(raw, part.pointer + "/document/data"), part.pointer)
    return part


def read_message(raw: Json) -> Message:
    message = chat.read_message(raw)
    for result in message.results:
        result.content = tuple(_document_as_text(part, raw) for part in result.content)
    if plan := as_text(as_object(raw).get("tool_plan")):
        message.parts = (Text(plan, pointer="/tool_plan"), *message.parts)
    message.extras = tuple(at for at in message.extras if at != "/tool_plan")
    # Its own SDK sends an empty list of calls, and calls with no `type`.
    kept = (f for f in message.faults if f.rule != Defect.EMPTY_CONTENT and f.elsewhere is None)
    message.faults = tuple(kept)
    return message


def _count(fields: Object, name: str) -> int:
    return as_count(fields.get(name))


def _usage(usage: Object) -> Usage:
    """Cohere does not bill the tokens that its own template adds."""
    billed = as_object(usage.get("billed_units"))
    tokens = as_object(usage.get("tokens")) or billed
    paid = Usage(_count(billed, "input_tokens"), 0, _count(billed, "output_tokens"))
    return Usage(
        _count(tokens, "input_tokens"),
        _count(usage, "cached_tokens"),
        _count(tokens, "output_tokens"),
        reasoning=_count(tokens, "reasoning_tokens"),
        bills=(("", paid),) if paid else (),
    )


def read_reply(body: Object) -> Reply:
    has_message = type(body.get("message")) is dict
    message = (
        read_message({**body["message"], "role": "assistant"})
        if has_message
        else Message("assistant")
    )
    reason = as_text(body.get("finish_reason"))
    return Reply(
        id=as_text(body.get("id")),
        parts=tuple(message.parts_under("/message")),
        parts_at="/message" if has_message else "",
        stop=_STOPS.get(reason, "end") if has_message else None,
        stop_text=reason,
        stop_at="/finish_reason",
        usage=_usage(as_object(body.get("usage"))),
        extras=tuple("/message" + at for at in message.extras),
    )
