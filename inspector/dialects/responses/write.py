"""The canonical model as Responses bodies."""

from collections.abc import Sequence
from itertools import groupby

from inspector.dialects.openai_choice import write_choice
from inspector.dialects.openai_usage import write_usage
from inspector.dialects.writing import arguments_text, data_url, tool_fields
from inspector.model.canonical import Call, Media, Part, Reply, Request, Result, Role, Text, Tool
from inspector.model.jsontext import Json, Object, present

_INCOMPLETE_REASONS = {"length": "max_output_tokens", "refusal": "content_filter"}


def write_media(media: Media) -> Object | None:
    if media.mime.startswith(("audio/", "video/")):
        return None
    if media.mime.startswith("image/"):
        source = {"file_id": media.file_id} if media.file_id else {"image_url": data_url(media)}
        return {"type": "input_image", **source, "detail": "auto"}
    if media.data:
        name = "file." + media.mime.rpartition("/")[2].replace("plain", "txt")
        return {"type": "input_file", "filename": name, "file_data": data_url(media)}
    source = present(file_id=media.file_id or None, file_url=media.url or None)
    return {"type": "input_file", **source}


def _content(parts: Sequence[Part]) -> Json:
    if len(parts) == 1 and isinstance(parts[0], Text):
        return parts[0].text
    return [
        {"type": "input_text", "text": part.text} if isinstance(part, Text) else write_media(part)
        for part in parts
        if isinstance(part, Text | Media)
    ] or ""


def _item(part: Part) -> Object:
    if isinstance(part, Result):
        kind = "custom_tool_call_output" if part.custom else "function_call_output"
        return {"type": kind, "call_id": part.id, "output": _content(part.content)}
    if isinstance(part, Call):
        custom = part.kind == "custom"
        kind, key = ("custom_tool_call", "input") if custom else ("function_call", "arguments")
        return {"type": kind, "call_id": part.id, "name": part.name, key: arguments_text(part)}
    return {"role": "assistant", "content": _content([part])}


def write_messages(role: Role, parts: Sequence[Part]) -> list[Object]:
    items: list[Object] = []
    for apart, run in groupby(parts, lambda part: role == "assistant" or isinstance(part, Result)):
        group = list(run)
        items += map(_item, group) if apart else [{"role": role, "content": _content(group)}]
    return items


def _tool(tool: Tool) -> Object:
    written = {"type": tool.kind, **tool_fields(tool), **present(strict=tool.strict)}
    if tool.kind == "function":
        # Left out, `strict` would make Responses try to rewrite the schema.
        written |= {"parameters": tool.schema, "strict": bool(tool.strict)}
    return written


def write_request(request: Request) -> Object:
    return present(
        model=request.model,
        instructions=request.system_text or None,
        input=[],
        tools=[_tool(tool) for tool in request.toolset.tools] or None,
        **write_choice(request, nested=False),
        max_output_tokens=request.max_tokens,
        temperature=request.temperature,
        top_p=request.top_p,
        stream=request.stream or None,
    )


def _output_item(part: Part, suffix: str) -> Object:
    if isinstance(part, Text):
        block = {"type": "output_text", "text": part.text, "annotations": []}
        item = {"id": f"msg_{suffix}", "type": "message", "role": "assistant", "content": [block]}
    else:
        item = _item(part)
        item["id"] = f"{'fc' if item['type'] == 'function_call' else 'ctc'}_{suffix}"
    return {**item, "status": "completed"}


def write_reply(reply: Reply) -> Object:
    reason = _INCOMPLETE_REASONS.get(reply.stop or "")
    return {
        "id": reply.id,
        "object": "response",
        "created_at": 0,
        "model": reply.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": [_output_item(p, f"{reply.id[-24:]}_{n}") for n, p in enumerate(reply.parts)],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": write_usage(reply.usage, "input_tokens", "output_tokens"),
    }
