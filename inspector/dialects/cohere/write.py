"""The canonical model as Cohere's bodies, where they differ from Chat's."""

from collections.abc import Sequence

from inspector.dialects.chat import write as chat
from inspector.dialects.writing import NO_PARAMETERS, tool_fields
from inspector.model.canonical import Call, Media, Part, Reply, Request, Role, Text
from inspector.model.jsontext import Object, present

_CHOICES = {"required": "REQUIRED", "none": "NONE"}
_FINISH_REASONS = {"calls": "TOOL_CALL", "length": "MAX_TOKENS"}


def write_media(media: Media) -> Object | None:
    return (
        chat.write_media(media) if media.mime.startswith("image/") and not media.file_id else None
    )


def write_messages(role: Role, parts: Sequence[Part]) -> list[Object]:
    """Text that comes with calls is their plan."""
    written = chat.write_messages(role, parts)
    if not any(isinstance(part, Call) for part in parts):
        return written
    plan = "".join(part.text for part in parts if isinstance(part, Text))
    return [present(role=role, tool_plan=plan or None, tool_calls=written[0].get("tool_calls"))]


def write_request(request: Request) -> Object:
    tools = [
        {
            "type": "function",
            "function": {**tool_fields(tool), "parameters": tool.schema or NO_PARAMETERS},
        }
        for tool in request.toolset.tools
    ]
    return present(
        model=request.model,
        messages=write_messages("system", request.system),
        tools=tools or None,
        tool_choice=_CHOICES.get(request.choice.mode),
        max_tokens=request.max_tokens,
        temperature=request.temperature,
        p=request.top_p,
        stream=request.stream or None,
    )


def write_reply(reply: Reply) -> Object:
    said = {"role": "assistant", "content": [{"type": "text", "text": reply.text}]}
    tokens = {"input_tokens": reply.usage.input, "output_tokens": reply.usage.output}
    return {
        "id": reply.id,
        "message": write_messages("assistant", reply.parts)[0] if reply.calls else said,
        "finish_reason": _FINISH_REASONS.get(reply.stop or "", "COMPLETE"),
        "usage": {"billed_units": tokens, "tokens": tokens, "cached_tokens": reply.usage.cached},
    }
