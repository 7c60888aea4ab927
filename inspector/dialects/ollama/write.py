"""The canonical model as Ollama's bodies."""

from collections.abc import Sequence

from inspector.dialects.writing import NO_PARAMETERS, tool_fields
from inspector.model.canonical import Call, Media, Part, Reply, Request, Result, Role, Text
from inspector.model.jsontext import Object, present


def write_media(media: Media) -> Object | None:
    return {"images": [media.data]} if media.data and media.mime.startswith("image/") else None


def _message(role: Role, parts: Sequence[Part]) -> Object:
    gap = "\n" if role == "tool" else "\n\n"
    text = gap.join(part.text for part in parts if isinstance(part, Text))
    images = [part.data for part in parts if isinstance(part, Media)]
    calls = [
        {
            **present(id=part.id),
            "function": {"name": part.name, "arguments": part.arguments_or_text},
        }
        for part in parts
        if isinstance(part, Call)
    ]
    return present(role=role, content=text, images=images or None, tool_calls=calls or None)


def write_messages(role: Role, parts: Sequence[Part]) -> list[Object]:
    results = [
        _message("tool", part.content) | present(tool_name=part.name or None, tool_call_id=part.id)
        for part in parts
        if isinstance(part, Result)
    ]
    others = [part for part in parts if not isinstance(part, Result)]
    return [*results, _message(role, others)] if others else results


def write_request(request: Request) -> Object:
    tools = [
        {
            "type": "function",
            "function": {**tool_fields(tool), "parameters": tool.schema or NO_PARAMETERS},
        }
        for tool in request.toolset.tools
    ]
    options = present(
        num_predict=request.max_tokens, temperature=request.temperature, top_p=request.top_p
    )
    return present(
        model=request.model,
        messages=write_messages("system", request.system),
        tools=tools or None,
        options=options or None,
        stream=request.stream,
    )


def write_reply(reply: Reply) -> Object:
    return {
        "model": reply.model,
        "created_at": "1970-01-01T00:00:00Z",
        "message": _message("assistant", reply.parts) | {"content": reply.text},
        "done": True,
        "done_reason": "length" if reply.stop == "length" else "stop",
        "prompt_eval_count": reply.usage.input,
        "eval_count": reply.usage.output,
    }
