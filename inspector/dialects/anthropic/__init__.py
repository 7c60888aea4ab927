"""Anthropic Messages."""

from inspector.dialects.anthropic import read, stream, write
from inspector.dialects.anthropic.constraints import CONSTRAINTS
from inspector.dialects.base import Dialect
from inspector.dialects.field_roles import FieldRoles
from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.dialects.streams.json_values import JSON_ARRAY
from inspector.dialects.streams.sse import SSE
from inspector.model.patterns import lazy_pattern

ANTHROPIC = Dialect(
    name="anthropic",
    provider="anthropic",
    label="Anthropic",
    path=lazy_pattern(
        r"/v1/messages$|/publishers/anthropic/models/[^/]+:(stream)?[rR]awPredict$"
        r"|/model/.*anthropic[^/]*/invoke(-with-response-stream)?$"
    ),
    default_model="claude-sonnet-5",
    constraints=CONSTRAINTS,
    roles=FieldRoles(
        enums=("anthropic_version", "keep"),
        names=("tool_name", "toolset_name"),
        figures=("max_uses", r"web_\w+_requests"),
        content=("system",),
        data=("input_examples", "partial_json"),
        results=(("tool_result", "content"), ("mcp_tool_result", "content")),
        fragments=("partial_json", "thinking"),
        required=(
            *("messages", "max_tokens", "anthropic_version", "thread"),
            *("content", "stop_reason"),
        ),
    ),
    host_fields=("anthropic_version", "anthropic_beta"),
    codecs=(SSE, JSON_ARRAY, AWS_FRAMES),
    asked_codec=lambda url: AWS_FRAMES if read.BEDROCK_STREAM in url else None,
    id_fields=("id", "tool_use_id"),
    field_names={
        "tool name": "tools[].name",
        "schema": "tools[].input_schema",
        "tool choice": "tool_choice",
        "system prompt": "system",
        "call id": "tool_use.id",
        "arguments": "tool_use.input (object)",
        "result id": "tool_result.tool_use_id",
        "result": "tool_result.content",
    },
    distinctness=1,
    fits_request=read.fits_request,
    fits_reply=lambda body: (
        body.get("type") in ("message", "message_start", "content_block_start")
        or "stop_reason" in body
    ),
    read_tools=read.read_tools,
    read_request=read.read_request,
    read_message=read.read_message,
    read_reply=read.read_reply,
    fold=stream.fold,
    url=lambda _model, _stream: "https://api.anthropic.com/v1/messages",
    write_media=write.write_media,
    write_messages=write.write_messages,
    write_request=write.write_request,
    write_reply=write.write_reply,
    write_error=write.write_error,
    unfold=stream.unfold,
)
