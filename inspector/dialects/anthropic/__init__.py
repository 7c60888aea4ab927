"""Anthropic Messages."""

import re

from inspector.dialects.anthropic import read, stream, write
from inspector.dialects.base import Dialect

ANTHROPIC = Dialect(
    name="anthropic",
    provider="anthropic",
    label="Anthropic",
    path=re.compile(
        r"/v1/messages$|/publishers/anthropic/models/[^/]+:(stream)?[rR]awPredict$"
        r"|/model/[^/]*anthropic[^/]*/invoke$"
    ),
    vendor_host=re.compile(
        r"(^|\.)(anthropic\.com|services\.ai\.azure\.com)$|aiplatform\.googleapis\.com$"
        r"|^bedrock-.*\.(amazonaws\.com|api\.aws)$"
    ),
    default_model="claude-sonnet-5",
    features=frozenset({"strict", "parallel-switch", "error-results", "media-results"}),
    text_arguments=False,
    result_window="next-user-turn",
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
