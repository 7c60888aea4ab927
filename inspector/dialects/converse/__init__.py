"""Amazon Bedrock's Converse. Source: the service model `bedrock-runtime` in botocore 1.45.11."""

from urllib.parse import quote

from inspector.dialects.anthropic.constraints import CONSTRAINTS as CLAUDE
from inspector.dialects.base import Dialect
from inspector.dialects.constraints import Constraints
from inspector.dialects.converse import read, stream, write
from inspector.dialects.field_roles import FieldRoles
from inspector.dialects.streams.aws_frames import AWS_FRAMES
from inspector.model.patterns import lazy_pattern

_DEFAULT_MODEL = "global.anthropic.claude-sonnet-5"


def _url(model: str, streams: bool) -> str:
    path = f"/model/{quote(model or _DEFAULT_MODEL, safe='', errors='replace')}/converse"
    return "https://bedrock-runtime.us-east-1.amazonaws.com" + path + ("-stream" if streams else "")


CONVERSE = Dialect(
    name="bedrock-converse",
    provider="bedrock",
    label="Bedrock Converse",
    path=lazy_pattern(r"/model/.+/converse(-stream)?$"),
    default_model=_DEFAULT_MODEL,
    constraints=Constraints().plus(
        *("error-results", "media-results", "sampling", "strict-mode", "many-vendors"),
        *("serves-claude", "thinking-budget", "kept-thinking", "signed-thinking", "marked-cache"),
        *("needs-root-type", "needs-well-formed-ids", "needs-legal-resent-names"),
        *("needs-opening-prompt", "needs-tools-for-choice", "needs-tools-for-history"),
        *("needs-results-together", "needs-visible-text", "needs-error-text"),
        "stops-for-calls",
        result_window="next-user-turn",
        result_advice="Put every `toolResult` at the start of the next user message.",
        unique_call_ids="message",
        legal_id=lazy_pattern(r"[a-zA-Z0-9_.:-]+"),
        id_lengths=(64, 64),
        modes=("auto", "required"),
        strict=CLAUDE.strict,
        cached_settings=("/toolConfig/toolChoice",),
    ),
    roles=FieldRoles(
        enums=("stopReason",),
        ids=("toolUseId",),
        figures=(r"\w+Tokens", "contentBlockIndex", "latencyMs"),
        data=("json", "requestMetadata", "promptVariables"),
        blobs=("redactedContent",),
        inputs=("toolUse",),
        blocks=(
            *("message", "toolUse", "toolResult", "reasoningContent", "cachePoint"),
            *("json", "image", "document"),
        ),
        required=("messages", "stopReason"),
        incidental=("requestMetadata",),
        words=(
            *("converse", "invoke", "chunk", "spec", "inference", "latency", "metrics", "point"),
            *("guard", "guardrail", "intervened", "filtered", "variables", "structure"),
            *("exception", "throttling", "validation", "bedrock", "amazon", "invocation"),
        ),
    ),
    tool_fields=("/toolConfig/tools",),
    codecs=(AWS_FRAMES,),
    id_fields=("toolUseId", "toolUseId"),
    field_names={
        "tool name": "toolConfig.tools[].toolSpec.name",
        "schema": "toolConfig.tools[].toolSpec.inputSchema.json",
        "tool choice": "toolConfig.toolChoice",
        "system prompt": "system[].text",
        "call id": "toolUse.toolUseId",
        "arguments": "toolUse.input (object)",
        "result id": "toolResult.toolUseId",
        "result": "toolResult.content",
    },
    fits_request=read.fits_request,
    fits_reply=lambda body: "messageStart" in body or {"output", "stopReason"} <= body.keys(),
    read_tools=read.read_tools,
    read_request=read.read_request,
    read_message=read.read_message,
    read_reply=read.read_reply,
    fold=stream.fold,
    url=_url,
    write_media=write.write_media,
    write_messages=write.write_messages,
    write_request=write.write_request,
    write_reply=write.write_reply,
    write_error=lambda _status, message: {"message": message},
    unfold=stream.unfold,
)
