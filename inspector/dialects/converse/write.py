"""The canonical model as Converse bodies."""

from collections.abc import Sequence
from zlib import crc32

from inspector.dialects.converse.read import DOCUMENT_TYPES
from inspector.dialects.writing import NO_PARAMETERS
from inspector.model.canonical import (
    Call,
    Media,
    Part,
    Reply,
    Request,
    Result,
    Role,
    Text,
    Tool,
    ToolChoice,
)
from inspector.model.jsontext import Object, present

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_DOCUMENT_FORMATS = {mime: name for name, mime in DOCUMENT_TYPES.items()}
_STOP_REASONS = {"calls": "tool_use", "length": "max_tokens", "refusal": "content_filtered"}


def write_media(media: Media) -> Object | None:
    source = {"bytes": media.data}
    if media.data and media.mime in _IMAGE_TYPES:
        return {"image": {"format": media.mime.removeprefix("image/"), "source": source}}
    if media.data and media.mime in _DOCUMENT_FORMATS:
        # Two documents of one request may not share a name.
        name = f"file-{crc32(media.data.encode(errors='replace')):08x}"
        return {
            "document": {"format": _DOCUMENT_FORMATS[media.mime], "name": name, "source": source}
        }
    return None


def _block(part: Part) -> Object | None:
    if isinstance(part, Call):
        return {
            "toolUse": {"toolUseId": part.id, "name": part.name, "input": part.arguments_or_text}
        }
    if isinstance(part, Result):
        content, status = (
            _blocks(part.content) or [{"text": ""}],
            "error" if part.is_error else None,
        )
        return {"toolResult": {"toolUseId": part.id, **present(content=content, status=status)}}
    if isinstance(part, Text):
        return {"text": part.text} if part.text else None
    return write_media(part) if isinstance(part, Media) else None


def _blocks(parts: Sequence[Part]) -> list[Object]:
    return [block for block in map(_block, parts) if block]


def write_messages(role: Role, parts: Sequence[Part]) -> list[Object]:
    return [{"role": role, "content": _blocks(parts)}]


def _tool(tool: Tool) -> Object:
    schema = {"json": NO_PARAMETERS if tool.schema is None else tool.schema}
    fields = present(name=tool.name, description=tool.description or None, inputSchema=schema)
    return {"toolSpec": fields | present(strict=tool.strict)}


def _choice(choice: ToolChoice) -> Object | None:
    if choice.names:
        return {"tool": {"name": choice.names[0]}}
    return {"any" if choice.mode == "required" else "auto": {}} if choice.pointer else None


def write_request(request: Request) -> Object:
    tools = [_tool(tool) for tool in request.toolset.tools] or None
    settings = present(
        maxTokens=request.max_tokens, temperature=request.temperature, topP=request.top_p
    )
    return present(
        system=_blocks(request.system) or None,
        toolConfig=present(tools=tools, toolChoice=_choice(request.choice)) or None,
        inferenceConfig=settings or None,
        messages=[],
    )


def write_reply(reply: Reply) -> Object:
    usage = reply.usage
    return {
        "output": {"message": write_messages("assistant", reply.parts)[0]},
        "stopReason": _STOP_REASONS.get(reply.stop or "", "end_turn"),
        "usage": {
            "inputTokens": usage.uncached,
            "cacheWriteInputTokens": usage.written,
            "cacheReadInputTokens": usage.cached,
            "outputTokens": usage.output,
            "totalTokens": usage.input + usage.output,
        },
        "metrics": {"latencyMs": 0},
    }
