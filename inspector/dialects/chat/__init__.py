"""OpenAI Chat Completions, and the servers that copy it."""

import re

from inspector.dialects.base import Dialect
from inspector.dialects.chat import read, stream, write
from inspector.dialects.writing import openai_error

OPENAI_HOSTS = re.compile(
    r"(^|\.)(openai\.com|chatgpt\.com|(openai|cognitiveservices|services\.ai)\.azure\.com)$"
)

CHAT = Dialect(
    name="openai-chat",
    provider="openai",
    label="OpenAI Chat",
    path=re.compile(r"/chat/completions$"),
    vendor_host=OPENAI_HOSTS,
    default_model="gpt-5.5",
    features=frozenset(
        {
            "strict",
            "custom-tools",
            "parallel-switch",
            "allowed-subset",
            "system-messages",
            "sampling",
        }
    ),
    text_arguments=True,
    result_window="tool-messages",
    id_fields=("id", "tool_call_id"),
    field_names={
        "tool name": "tools[].function.name",
        "schema": "tools[].function.parameters",
        "tool choice": "tool_choice",
        "system prompt": "messages[role=system]",
        "call id": "tool_calls[].id",
        "arguments": "tool_calls[].function.arguments (string)",
        "result id": "tool_call_id",
        "result": "messages[role=tool].content",
    },
    fits_request=lambda body: type(body.get("messages")) is list,
    fits_reply=lambda body: type(body.get("choices")) is list,
    read_tools=read.read_tools,
    read_request=read.read_request,
    read_message=read.read_message,
    read_reply=read.read_reply,
    fold=stream.fold,
    url=lambda _model, _stream: "https://api.openai.com/v1/chat/completions",
    write_media=write.write_media,
    write_messages=write.write_messages,
    write_request=write.write_request,
    write_reply=write.write_reply,
    write_error=openai_error,
    unfold=stream.unfold,
)
