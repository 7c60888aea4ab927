"""Gemini generateContent, on the Gemini API, on Vertex AI and as Gemini CLI wraps it."""

from inspector.dialects.base import Dialect
from inspector.dialects.field_roles import FieldRoles
from inspector.dialects.gemini import read, stream, write
from inspector.dialects.gemini.constraints import GOOGLE_CONSTRAINTS, OPENAPI_KEYWORDS
from inspector.dialects.streams.json_values import JSON_ARRAY
from inspector.model.patterns import lazy_pattern

GEMINI = Dialect(
    name="gemini",
    provider="gemini",
    label="Gemini",
    path=lazy_pattern(r":(generateContent|streamGenerateContent)$"),
    operation="generate_content",
    default_model="gemini-3.6-flash",
    constraints=GOOGLE_CONSTRAINTS.plus(
        *("call-signatures", "needs-call-signatures", "openapi-subset", "needs-array-items"),
        *("needs-history", "needs-opening-prompt", "needs-mode-for-names"),
        *("takes-calls-without-ids", "takes-snake-case"),
        result_window="next-message",
        result_advice="Put all the responses together in the content that follows the calls.",
        openapi_keywords=OPENAPI_KEYWORDS,
    ),
    roles=FieldRoles(
        enums=(r"\w+(Type|Reason|Level|Modalities)", "modality"),
        ids=("responseId",),
        names=("allowed_?[fF]unction_?[nN]ames", "toolType"),
        models=("modelVersion", "model_version"),
        figures=(r"\w+(Tokens|TokenCount)", "tokenCount", "candidateCount", "thinkingBudget"),
        codes=("finishReason", "mode"),
        schemas=("parameters_?[jJ]son_?[sS]chema",),
        data=("args", "numberValue", "stringValue"),
        tokens=("logprobsResult",),
        blobs=("thought_?[sS]ignature",),
        errors=("finishMessage",),
        result_holders=("functionResponse", "function_response", "toolResponse"),
        fragments=("stringValue",),
        required=("contents", "candidates", "request", "response", "project"),
        incidental=("user_prompt_id", "project"),
        constants=(write.SKIP_SIGNATURE,),
    ),
    tool_fields=("/tools", "/request/tools"),
    asked_codec=lambda url: None if "alt=sse" in url else JSON_ARRAY,
    signature_at="/thoughtSignature",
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
    distinctness=4,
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
    write_built_in=lambda tool: {tool.name: tool.raw},
    write_reply=write.write_reply,
    write_error=write.write_error,
    unfold=stream.unfold,
)
