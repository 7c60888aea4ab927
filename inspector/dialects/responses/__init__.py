"""OpenAI Responses."""

from inspector.dialects.base import Dialect, SocketTurns
from inspector.dialects.field_roles import FieldRoles
from inspector.dialects.openai_constraints import OPENAI_CONSTRAINTS
from inspector.dialects.responses import read, stream, write
from inspector.dialects.writing import openai_error
from inspector.model.jsontext import as_text
from inspector.model.patterns import lazy_pattern

RESPONSES = Dialect(
    name="openai-responses",
    provider="openai",
    label="OpenAI Responses",
    path=lazy_pattern(r"/responses$"),
    default_model="gpt-5.5",
    constraints=OPENAI_CONSTRAINTS.plus(
        *("media-results", "item-ids", "stored-replies", "needs-well-formed-ids"),
        *("takes-duplicate-results", "takes-loose-schemas"),
        least_max_tokens=16,
        item_prefixes={
            "function_call": "fc",
            "custom_tool_call": "ctc",
            "reasoning": "rs",
            "message": "msg",
        },
    ),
    roles=FieldRoles(
        enums=("summary", "context", "scope"),
        ids=("conversation",),
        names=("namespace",),
        figures=("sequence_number", "(created|completed|expires)_at", "max_tool_calls"),
        data=("variables", "attributes", "actions?", "operation"),
        blobs=("encrypted_content",),
        results=(("function_call_output", "output"), ("custom_tool_call_output", "output")),
        required=("input", "output"),
        incidental=("type", "client_metadata"),
    ),
    socket_turns=SocketTurns(
        "response.create", ("response.completed", "response.incomplete", "response.failed", "error")
    ),
    id_fields=("call_id", "call_id"),
    field_names={
        "tool name": "tools[].name",
        "schema": "tools[].parameters",
        "tool choice": "tool_choice",
        "system prompt": "instructions",
        "call id": "function_call.call_id",
        "arguments": "function_call.arguments (string)",
        "result id": "function_call_output.call_id",
        "result": "function_call_output.output",
    },
    distinctness=2,
    fits_request=lambda body: "model" in body and type(body.get("input")) in (str, list),
    fits_reply=lambda body: (
        type(body.get("output")) is list or as_text(body.get("type")).startswith("response.")
    ),
    read_tools=read.read_tools,
    read_request=read.read_request,
    read_message=read.read_message,
    read_reply=read.read_reply,
    fold=stream.fold,
    url=lambda _model, _stream: "https://api.openai.com/v1/responses",
    write_media=write.write_media,
    write_messages=write.write_messages,
    write_request=write.write_request,
    write_reply=write.write_reply,
    write_error=openai_error,
    unfold=stream.unfold,
)
