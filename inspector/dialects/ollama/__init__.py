"""Ollama's own chat API. Sources: api/types.go in ollama/ollama at 0005b3f; Python ollama 0.6.5."""

from inspector.dialects.base import Dialect
from inspector.dialects.constraints import Constraints
from inspector.dialects.field_roles import FieldRoles
from inspector.dialects.ollama import read, stream, write
from inspector.dialects.streams.json_values import NDJSON
from inspector.model.patterns import lazy_pattern

OLLAMA = Dialect(
    name="ollama",
    provider="ollama",
    label="Ollama",
    path=lazy_pattern(r"/api/chat$"),
    # Many a web application has this path too, and its requests have one of the other two keys.
    owns_path=lambda body: "model" in body and not body.keys() & {"id", "trigger"},
    default_model="qwen3",
    constraints=Constraints().plus(
        *("system-messages", "sampling", "results-by-name", "truncates"),
        *("takes-calls-without-ids", "takes-broken-pairs", "takes-duplicate-results"),
        *("takes-duplicate-tools", "takes-any-names", "takes-any-case-types"),
        modes=(),
    ),
    roles=FieldRoles(
        enums=("think",),
        figures=(r"\w+_(count|duration)", "num_ctx", "num_predict"),
        schemas=("format",),
        blobs=("images",),
        required=("messages", "message", "done"),
        incidental=("keep_alive",),
        words=("ctx", "num", "predict", "think", "alive", "eval", "load", "unload", "truncate"),
    ),
    codecs=(NDJSON,),
    id_fields=("name", "tool_name"),
    field_names={
        "tool name": "tools[].function.name",
        "schema": "tools[].function.parameters",
        "system prompt": "messages[role=system]",
        "call id": "tool_calls[].id",
        "arguments": "tool_calls[].function.arguments (object)",
        "result id": "tool_call_id, or tool_name",
        "result": "messages[role=tool].content",
    },
    distinctness=3,
    fits_request=read.fits_request,
    fits_reply=lambda body: "done" in body and type(body.get("message")) is dict,
    read_tools=read.read_tools,
    read_request=read.read_request,
    read_message=read.read_message,
    read_reply=read.read_reply,
    fold=stream.fold,
    url=lambda _model, _stream: "http://127.0.0.1:11434/api/chat",
    write_media=write.write_media,
    write_messages=write.write_messages,
    write_request=write.write_request,
    write_reply=write.write_reply,
    write_error=lambda _status, message: {"error": message},
    unfold=stream.unfold,
)
