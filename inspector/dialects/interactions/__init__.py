"""Gemini Interactions."""

import re

from inspector.dialects.base import Dialect
from inspector.dialects.gemini import GEMINI
from inspector.dialects.gemini.write import ORIGIN
from inspector.dialects.interactions import read, stream, write

INTERACTIONS = Dialect(
    name="gemini-interactions",
    provider="gemini",
    label="Gemini Interactions",
    path=re.compile(r"/v\d\w*/(.*/)?interactions$"),
    vendor_host=GEMINI.vendor_host,
    default_model=GEMINI.default_model,
    features=GEMINI.features,
    text_arguments=False,
    result_window="anywhere",
    id_fields=("id", "call_id"),
    field_names={
        "tool name": "tools[].name",
        "schema": "tools[].parameters",
        "tool choice": "generation_config.tool_choice",
        "system prompt": "system_instruction",
        "call id": "function_call.id",
        "arguments": "function_call.arguments (object)",
        "result id": "function_result.call_id",
        "result": "function_result.result",
    },
    fits_request=read.fits_request,
    fits_reply=lambda body: type(body.get("steps")) is list or "event_type" in body,
    read_tools=read.read_tools,
    read_request=read.read_request,
    read_message=read.read_message,
    read_reply=read.read_reply,
    fold=stream.fold,
    url=lambda _model, _stream: f"{ORIGIN}/v1beta/interactions",
    write_media=write.write_media,
    write_messages=write.write_messages,
    write_request=write.write_request,
    write_reply=write.write_reply,
    write_error=GEMINI.write_error,
    unfold=stream.unfold,
)
