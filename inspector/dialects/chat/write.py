"""The canonical model as Chat Completions bodies."""

from collections.abc import Sequence
from itertools import groupby

from inspector.dialects.openai_choice import write_choice
from inspector.dialects.openai_usage import write_usage
from inspector.dialects.writing import arguments_text, data_url, tool_fields
from inspector.model.canonical import Call, Media, Part, Reply, Request, Result, Role, Text, Tool
from inspector.model.jsontext import Json, Object, present

_AUDIO_FORMATS = {"audio/wav": "wav", "audio/mpeg": "mp3"}
_FINISH_REASONS = {"length": "length", "refusal": "content_filter", "calls": "tool_calls"}


def write_media(media: Media) -> Object | None:
    if media.file_id:
        return {"type": "file", "file": {"file_id": media.file_id}}
    if media.mime.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": data_url(media)}}
    if media.data and media.mime in _AUDIO_FORMATS:
        audio = {"data": media.data, "format": _AUDIO_FORMATS[media.mime]}
        return {"type": "input_audio", "input_audio": audio}
    if media.data and media.mime == "application/pdf":
        return {"type": "file", "file": {"filename": "file.pdf", "file_data": data_url(media)}}
    return None


def _content(parts: Sequence[Part]) -> Json:
    shown = [part for part in parts if isinstance(part, Text | Media)]
    if len(shown) == 1 and isinstance(shown[0], Text):
        return shown[0].text
    blocks = [
        {"type": "text", "text": part.text} if isinstance(part, Text) else write_media(part)
        for part in shown
    ]
    return blocks or None


def _call(call: Call) -> Object:
    kind, key = ("custom", "input") if call.kind == "custom" else ("function", "arguments")
    return {"id": call.id, "type": kind, kind: {"name": call.name, key: arguments_text(call)}}


def _result(result: Result) -> Object:
    return {"role": "tool", "tool_call_id": result.id, "content": _content(result.content) or ""}


def write_messages(role: Role, parts: Sequence[Part]) -> list[Object]:
    if role == "assistant":
        calls = [_call(part) for part in parts if isinstance(part, Call)]
        return [{"role": role, "content": _content(parts), **present(tool_calls=calls or None)}]
    messages: list[Object] = []
    for are_results, run in groupby(parts, lambda part: isinstance(part, Result)):
        if are_results:
            messages += (_result(part) for part in run if isinstance(part, Result))
        else:
            messages.append({"role": role, "content": _content(list(run))})
    return messages


def _tool(tool: Tool) -> Object:
    return {"type": tool.kind, tool.kind: tool_fields(tool) | present(strict=tool.strict)}


def write_request(request: Request) -> Object:
    return present(
        model=request.model,
        messages=write_messages("system", request.system),
        tools=[_tool(tool) for tool in request.toolset.tools] or None,
        **write_choice(request, nested=True),
        max_completion_tokens=request.max_tokens,
        temperature=request.temperature,
        top_p=request.top_p,
        stream=request.stream or None,
    )


def write_reply(reply: Reply) -> Object:
    message = write_messages("assistant", reply.parts)[0] | {"content": reply.text or None}
    finish = _FINISH_REASONS.get(reply.stop or "", "stop")
    return {
        "id": reply.id,
        "object": "chat.completion",
        "created": 0,
        "model": reply.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": write_usage(reply.usage, "prompt_tokens", "completion_tokens"),
    }
