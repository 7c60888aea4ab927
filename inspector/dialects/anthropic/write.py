"""The canonical model as Messages bodies."""

from collections.abc import Sequence

from inspector.dialects.anthropic.usage import write_usage
from inspector.dialects.writing import NO_PARAMETERS, tool_fields
from inspector.model.canonical import Call, Media, Part, Reply, Request, Result, Role, Text, Tool
from inspector.model.jsontext import Json, Object, present

DEFAULT_MAX_TOKENS = 4096
_IMAGE_TYPES = ("image/*", "image/jpeg", "image/png", "image/gif", "image/webp")
_STOP_REASONS = {
    "calls": "tool_use",
    "length": "max_tokens",
    "refusal": "refusal",
    "paused": "pause_turn",
}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def write_media(media: Media) -> Object | None:
    if media.mime not in (*_IMAGE_TYPES, "application/pdf"):
        return None
    source = {"type": "base64", "media_type": media.mime, "data": media.data}
    return {
        "type": "image" if media.mime in _IMAGE_TYPES else "document",
        "source": {"type": "url", "url": media.url} if media.url else source,
    }


def _block(part: Part) -> Object | None:
    if isinstance(part, Call):
        call = {"id": part.id, "name": part.name, "input": part.arguments_or_text}
        return {"type": "tool_use", **call}
    if isinstance(part, Result):
        fields = present(content=_content(part.content) or "", is_error=part.is_error or None)
        return {"type": "tool_result", "tool_use_id": part.id, **fields}
    if isinstance(part, Text):
        return {"type": "text", "text": part.text} if part.text else None
    return write_media(part) if isinstance(part, Media) else None


def _blocks(parts: Sequence[Part]) -> list[Object]:
    return [block for block in map(_block, parts) if block]


def _content(parts: Sequence[Part]) -> Json:
    return parts[0].text if len(parts) == 1 and isinstance(parts[0], Text) else _blocks(parts)


def write_messages(role: Role, parts: Sequence[Part]) -> list[Object]:
    return [{"role": role, "content": _content(parts)}]


def _tool(tool: Tool) -> Object:
    schema = NO_PARAMETERS if tool.schema is None else tool.schema
    return tool_fields(tool, "input_schema") | present(input_schema=schema, strict=tool.strict)


def _choice(request: Request) -> Object | None:
    choice = request.choice
    if not choice.pointer and choice.parallel is None:
        return None
    if choice.mode == "none":
        return {"type": "none"}
    written: Object = {"type": "any" if choice.mode == "required" else "auto"}
    if choice.names:
        written = {"type": "tool", "name": choice.names[0]}
    if choice.parallel is not None:
        written["disable_parallel_tool_use"] = not choice.parallel
    return written


def write_request(request: Request) -> Object:
    return present(
        model=request.model,
        max_tokens=request.max_tokens or DEFAULT_MAX_TOKENS,
        system=_content(request.system) or None,
        tools=[_tool(tool) for tool in request.toolset.tools] or None,
        tool_choice=_choice(request),
        stream=request.stream or None,
        messages=[],
    )


def write_reply(reply: Reply) -> Object:
    return {
        "id": reply.id,
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": _blocks(reply.parts),
        "stop_reason": _STOP_REASONS.get(reply.stop or "", "end_turn"),
        "stop_sequence": None,
        "usage": write_usage(reply.usage),
    }


def write_error(status: int, message: str) -> Object:
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}
