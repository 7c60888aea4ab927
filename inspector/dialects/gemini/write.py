"""The canonical model as generateContent bodies."""

from collections.abc import Sequence
from urllib.parse import quote

from inspector.dialects.writing import tool_fields
from inspector.model.canonical import Call, Media, Part, Reply, Request, Result, Role, Text, Tool
from inspector.model.jsontext import Object, present, try_loads

ORIGIN = "https://generativelanguage.googleapis.com"
SKIP_SIGNATURE = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="
"""Base64 of `skip_thought_signature_validator`, Google's stand-in for another model's calls."""

MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY", "validated": "VALIDATED"}
_FINISH_REASONS = {"length": "MAX_TOKENS", "refusal": "SAFETY"}
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
}


def url(model: str, stream: bool) -> str:
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    return f"{ORIGIN}/v1beta/models/{quote(model, safe='@', errors='replace')}:{method}"


def write_media(media: Media) -> Object | None:
    mime = None if media.mime.endswith("*") else media.mime or None
    if media.data:
        return {"inlineData": present(mimeType=mime, data=media.data)}
    return {"fileData": present(mimeType=mime, fileUri=media.url or media.file_id)}


def _response(result: Result) -> Object:
    """A result that is a JSON object stays one. Other text goes under Google's usual keys."""
    text = result.text
    parsed = try_loads(text) if text.startswith("{") else None
    if result.is_error:
        return {"error": text if parsed is None else parsed}
    if parsed is None:
        return {"output": text}
    # An object that looks like one of these wrappers would be unwrapped when it is read.
    keys = list(parsed)
    looks_wrapped = keys == ["error"] or (keys == ["output"] and type(parsed["output"]) is str)
    return {"output": text} if looks_wrapped else dict(parsed)


def _part(part: Part) -> Object | None:
    if isinstance(part, Call):
        call = present(id=part.id, name=part.name, args=part.arguments_or_text)
        return present(functionCall=call, thoughtSignature=part.signature or None)
    if isinstance(part, Result):
        media = [write_media(inner) for inner in part.content if isinstance(inner, Media)]
        fields = present(id=part.id, name=part.name, response=_response(part), parts=media or None)
        return {"functionResponse": fields}
    if isinstance(part, Text):
        return {"text": part.text}
    return write_media(part) if isinstance(part, Media) else None


def _parts(parts: Sequence[Part]) -> list[Object]:
    return [written for written in map(_part, parts) if written]


def write_messages(role: Role, parts: Sequence[Part]) -> list[Object]:
    written = _parts(parts)
    if first_call := next((part for part in written if "functionCall" in part), None):
        first_call.setdefault("thoughtSignature", SKIP_SIGNATURE)
    return [{"role": "model" if role == "assistant" else "user", "parts": written}]


def _tool(tool: Tool) -> Object:
    return tool_fields(tool, "parameters" if tool.openapi else "parametersJsonSchema")


def write_request(request: Request) -> Object:
    choice, tools = request.choice, [_tool(tool) for tool in request.toolset.tools]
    calling = present(mode=MODES[choice.mode], allowedFunctionNames=list(choice.names) or None)
    config = present(
        maxOutputTokens=request.max_tokens, temperature=request.temperature, topP=request.top_p
    )
    return present(
        systemInstruction={"parts": _parts(request.system)} if request.system else None,
        tools=[{"functionDeclarations": tools}] if tools else None,
        toolConfig={"functionCallingConfig": calling} if choice.pointer else None,
        generationConfig=config or None,
        contents=[],
    )


def write_reply(reply: Reply) -> Object:
    finish, usage = _FINISH_REASONS.get(reply.stop or "", "STOP"), reply.usage
    parts = [p for p in reply.parts if not (isinstance(p, Call) and type(p.arguments) is not dict)]
    [content] = write_messages("assistant", parts)
    candidate = {"content": content, "finishReason": finish, "index": 0}
    if broken := [call for call in reply.calls if type(call.arguments) is not dict]:
        # Gemini never delivers broken arguments. This is how it reports them.
        said = "; ".join(f"{call.name}({call.arguments_or_text})" for call in broken)
        candidate["finishReason"] = "MALFORMED_FUNCTION_CALL"
        candidate["finishMessage"] = f"Malformed function call: {said}"
    return {
        "candidates": [candidate],
        "usageMetadata": present(
            promptTokenCount=usage.input,
            cachedContentTokenCount=usage.cached or None,
            candidatesTokenCount=max(0, usage.output - usage.reasoning),
            thoughtsTokenCount=usage.reasoning or None,
            totalTokenCount=usage.input + usage.output,
        ),
        "modelVersion": reply.model,
        "responseId": reply.id,
    }


def write_error(status: int, message: str) -> Object:
    name = _STATUSES.get(status, "UNAVAILABLE" if status > 500 else "INVALID_ARGUMENT")
    return {"error": {"code": status, "message": message, "status": name}}
