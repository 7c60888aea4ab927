"""Cohere's Chat, version 2. Source: cohere 7.4.0. Its tools, calls and results are Chat's."""

from inspector.dialects.base import Dialect
from inspector.dialects.chat import CHAT
from inspector.dialects.cohere import read, stream, write
from inspector.dialects.constraints import Constraints
from inspector.dialects.field_roles import FieldRoles
from inspector.dialects.streams.sse import SSE
from inspector.model.jsontext import as_text
from inspector.model.patterns import lazy_pattern

COHERE = Dialect(
    name="cohere",
    provider="cohere",
    label="Cohere",
    path=lazy_pattern(r"/v2/chat$"),
    default_model="command-a-03-2025",
    constraints=Constraints().plus(
        *("system-messages", "sampling", "text-arguments", "takes-duplicate-tools"),
        "needs-object-output",
        result_window="tool-messages",
        result_advice=CHAT.constraints.result_advice,
        unique_call_ids="message",
        modes=("required", "none"),
        names_a_tool=False,
    ),
    roles=FieldRoles(
        figures=("p", "k"),
        data=("documents",),
        fragments=("tool_plan",),
        required=("messages", "message", "finish_reason"),
        words=("plan", "billed", "units"),
    ),
    codecs=(SSE,),
    id_fields=CHAT.id_fields,
    field_names=CHAT.field_names,
    distinctness=3,
    fits_request=read.fits_request,
    fits_reply=lambda body: (
        as_text(body.get("type")) == "message-start"
        or ("finish_reason" in body and type(body.get("message")) is dict)
    ),
    read_tools=CHAT.read_tools,
    read_request=read.read_request,
    read_message=read.read_message,
    read_reply=read.read_reply,
    fold=stream.fold,
    url=lambda _model, _stream: "https://api.cohere.com/v2/chat",
    write_media=write.write_media,
    write_messages=write.write_messages,
    write_request=write.write_request,
    write_reply=write.write_reply,
    write_error=lambda _status, message: {"message": message},
    unfold=stream.unfold,
)
