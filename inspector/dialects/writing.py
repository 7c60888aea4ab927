"""What the dialects' writers share."""

from collections.abc import Iterator

from inspector.model.canonical import Call, Media, Tool
from inspector.model.jsontext import Object, dumps, present

_FRAGMENT_LENGTH = 12
_MOST_FRAGMENTS = 200
NO_PARAMETERS: Object = {"type": "object", "properties": {}}


def arguments_text(call: Call) -> str:
    return dumps(call.arguments) if call.text is None else call.text


def data_url(media: Media) -> str:
    return media.url or f"data:{media.mime};base64,{media.data}"


def fragments(text: str) -> Iterator[str]:
    length = max(_FRAGMENT_LENGTH, len(text) // _MOST_FRAGMENTS)
    return (text[start : start + length] for start in range(0, len(text), length))


def tool_fields(tool: Tool, schema_key: str = "parameters") -> Object:
    """Its name, description and schema."""
    schema = {schema_key: tool.schema}
    return present(name=tool.name, description=tool.description or None, **schema)


def openai_error(status: int, message: str) -> Object:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    kind = "rate_limit_error" if status == 429 else kind
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}
