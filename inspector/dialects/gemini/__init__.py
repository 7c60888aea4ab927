"""Gemini generateContent, on the Gemini API, on Vertex AI and as Gemini CLI wraps it."""

import re

from inspector.dialects.base import Dialect
from inspector.dialects.gemini import read, stream, write

GOOGLE_HOSTS = re.compile(r"\.googleapis\.com$")

GEMINI = Dialect(
    name="gemini",
    provider="gemini",
    label="Gemini",
    path=re.compile(r":(generateContent|streamGenerateContent)$"),
    vendor_host=GOOGLE_HOSTS,
    default_model="gemini-3.6-flash",
    features=frozenset(
        {"allowed-subset", "validated-mode", "error-results", "media-results", "sampling"}
    ),
    text_arguments=False,
    result_window="next-message",
    id_fields=("id", "functionResponse.id"),
    field_names={
        "tool name": "tools[].functionDeclarations[].name",
        "schema": "tools[].functionDeclarations[].parametersJsonSchema",
        "tool choice": "toolConfig.functionCallingConfig",
        "system prompt": "systemInstruction",
        "call id": "functionCall.id",
        "arguments": "functionCall.args (object)",
        "result id": "functionResponse.id",
        "result": "functionResponse.response (object)",
    },
    fits_request=lambda body: "contents" in read.unwrap(body, "request")[0],
    fits_reply=lambda body: bool(
        {"candidates", "promptFeedback"} & read.unwrap(body, "response")[0].keys()
    ),
    read_tools=read.read_tools,
    read_request=read.read_request,
    read_message=read.read_message,
    read_reply=read.read_reply,
    fold=stream.fold,
    url=write.url,
    write_media=write.write_media,
    write_messages=write.write_messages,
    write_request=write.write_request,
    write_reply=write.write_reply,
    write_error=write.write_error,
    unfold=stream.unfold,
)
