"""The canonical model as Interactions bodies."""

from collections.abc import Sequence
from itertools import groupby

from inspector.dialects.gemini.write import MODES
from inspector.dialects.writing import tool_fields
from inspector.model.canonical import Call, Media, Part, Reply, Request, Result, Role, Text
from inspector.model.jsontext import Json, Object, present

_STATUSES = {
    "calls": "requires_action",
    "length": "incomplete",
    "refusal": "failed",
    "paused": "requires_continuation",
}


def write_media(media: Media) -> Object | None:
    family = media.mime.partition("/")[0]
    return present(
        type=family if family in ("image", "audio", "video") else "document",
        mime_type=None if media.mime.endswith("*") else media.mime or None,
        data=media.data or None,
        uri=media.url or media.file_id or None,
    )


def _content(parts: Sequence[Part]) -> list[Json]:
    return [
        {"type": "text", "text": part.text} if isinstance(part, Text) else write_media(part)
        for part in parts
        if isinstance(part, Text | Media)
    ]


def _step(part: Call | Result) -> Object:
    if isinstance(part, Call):
        arguments = part.arguments_or_text
        return {"type": "function_call", "id": part.id, "name": part.name, "arguments": arguments}
    plain = len(part.content) <= 1 and all(isinstance(inner, Text) for inner in part.content)
    return present(
        type="function_result",
        call_id=part.id,
        name=part.name or None,
        result=part.text if plain else _content(part.content),
        is_error=part.is_error or None,
    )


def write_messages(role: Role, parts: Sequence[Part]) -> list[Object]:
    steps: list[Object] = []
    for own_steps, run in groupby(parts, lambda part: isinstance(part, Call | Result)):
        if own_steps:
            steps += (_step(part) for part in run if isinstance(part, Call | Result))
        else:
            kind = "model_output" if role == "assistant" else "user_input"
            steps.append({"type": kind, "content": _content(list(run))})
    return steps


def _choice(request: Request) -> Json:
    choice = request.choice
    mode = MODES[choice.mode].lower()
    if choice.names:
        return {"allowed_tools": {"mode": mode, "tools": list(choice.names)}}
    return mode if choice.pointer else None


def write_request(request: Request) -> Object:
    tools = [{"type": "function", **tool_fields(tool)} for tool in request.toolset.tools]
    config = present(
        tool_choice=_choice(request),
        max_output_tokens=request.max_tokens,
        temperature=request.temperature,
        top_p=request.top_p,
    )
    return present(
        model=request.model,
        system_instruction=request.system_text or None,
        tools=tools or None,
        generation_config=config or None,
        stream=request.stream or None,
        input=[],
    )


def write_reply(reply: Reply) -> Object:
    return {
        "id": reply.id,
        "object": "interaction",
        "model": reply.model,
        "status": _STATUSES.get(reply.stop or "", "completed"),
        "steps": write_messages("assistant", reply.parts),
        "usage": {
            "total_input_tokens": reply.usage.input,
            "total_cached_tokens": reply.usage.cached,
            "total_output_tokens": max(0, reply.usage.output - reply.usage.reasoning),
            "total_thought_tokens": reply.usage.reasoning,
            "total_tokens": reply.usage.input + reply.usage.output,
        },
    }
