"""Gemini Interactions."""

from inspector.dialects.base import Dialect
from inspector.dialects.field_roles import FieldRoles
from inspector.dialects.gemini import GEMINI
from inspector.dialects.gemini.constraints import GOOGLE_CONSTRAINTS
from inspector.dialects.gemini.write import ORIGIN
from inspector.dialects.interactions import read, stream, write
from inspector.model.patterns import lazy_pattern

INTERACTIONS = Dialect(
    name="gemini-interactions",
    provider="gemini",
    label="Gemini Interactions",
    path=lazy_pattern(r"/v\d\w*/(.*/)?interactions$"),
    operation="generate_content",
    default_model=GEMINI.default_model,
    constraints=GOOGLE_CONSTRAINTS.plus(
        "stored-replies", "kept-thinking", "needs-result-names", "takes-loose-schemas"
    ),
    roles=FieldRoles(
        models=("agent",), results=(("function_result", "result"),), required=("input", "steps")
    ),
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
    distinctness=3,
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
