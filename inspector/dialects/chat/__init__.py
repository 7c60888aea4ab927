"""OpenAI Chat Completions, and the servers that copy it."""

from inspector.dialects.base import Dialect
from inspector.dialects.chat import read, stream, write
from inspector.dialects.field_roles import FieldRoles
from inspector.dialects.openai_constraints import OPENAI_CONSTRAINTS
from inspector.dialects.writing import openai_error
from inspector.model.patterns import lazy_pattern

_RESULT_ADVICE = "Put the `tool` messages directly after the assistant message with the calls."

CHAT = Dialect(
    name="openai-chat",
    provider="openai",
    label="OpenAI Chat",
    path=lazy_pattern(r"/chat/completions$"),
    default_model="gpt-5.5",
    constraints=OPENAI_CONSTRAINTS.plus(
        *("reasoning-effort", "call-signatures", "needs-tools-for-choice", "takes-some-long-ids"),
        "stops-for-calls",
        result_window="tool-messages",
        result_advice=_RESULT_ADVICE,
    ),
    roles=FieldRoles(
        enums=("function_call",),
        tokens=("logprobs", "logit_bias"),
        results=(("tool", "content"), ("function", "content")),
        fragments=("input", "refusal", "reasoning", "reasoning_content"),
        required=("messages", "choices"),
        incidental=("stream_options", "safety_identifier", "prompt_cache_key"),
    ),
    tool_fields=("/tools", "/functions"),
    signature_at=read.SIGNATURE_AT,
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
    distinctness=0,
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
