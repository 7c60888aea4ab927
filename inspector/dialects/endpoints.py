"""Which requests belong to a model API, on a host that may serve other things too.

The paths are those of the official SDKs, and of the references of Bedrock, Ollama, Cohere and
Hugging Face.
"""

import re

from msgspec import Raw, Struct, json

from inspector.dialects.detection import by_path, host_and_path
from inspector.model.exchange import Exchange, header
from inspector.model.patterns import lazy_pattern

_UNREAD_APIS = {
    "Bedrock InvokeModel": lazy_pattern(r"/model/.+/invoke(-with-response-stream)?$"),
    "Ollama's generate": lazy_pattern(r"/api/generate$"),
    "OpenAI Completions": lazy_pattern(r"/v1/completions$"),
    "OpenAI Assistants": lazy_pattern(r"/threads(/[^/]+)?/runs(/[^/]+/submit_tool_outputs)?$"),
    "Cohere Chat v1": lazy_pattern(r"/v1/chat$"),
    "a batch API": lazy_pattern(r"/v1/(messages/)?batches$|:batchGenerateContent$"),
    "OpenAI Realtime": lazy_pattern(r"/v1/realtime$"),
    "Gemini Live": lazy_pattern(r"BidiGenerateContent\w*$"),
}
_TOKEN_COUNT = lazy_pattern(r"count[_-]?tokens|input_tokens$", re.IGNORECASE)
_MODEL_SERVICES = lazy_pattern(
    r"/v\d\w*/(models|embeddings|moderations|rerank)(/|$)|/embeddings$|/api/embed(dings)?$"
    rf"|{_TOKEN_COUNT.pattern}|embedContents?$|/responses/compact$",
    re.IGNORECASE,
)
_STORED_OBJECTS = lazy_pattern(
    r"/(v\d\w*|openai)(/projects/[^/]+/locations/[^/]+)?/(files|uploads|batches|responses"
    r"|conversations|messages|interactions|cachedContents|vector_stores|containers|skills|threads"
    r"|assistants|audio|images)(/|:|$)|/(models|tokenize|api/(tags|show|ps))$"
)
_HUGGING_FACE = lazy_pattern(r"/models/.|/generate(_stream)?$")
_PROMPT_FIELD = lazy_pattern(rb'"(?:model|messages|contents)"\s*:')


class _Prompt(Struct):
    model: str = ""
    messages: list[Raw] | None = None
    contents: list[Raw] | None = None
    prompt: Raw = Raw()
    inputs: Raw = Raw()


def unread_api(url: str) -> str | None:
    """The name of the API, if this path asks a model to generate in one that has no dialect."""
    path = host_and_path(url)[1]
    return next((name for name, shape in _UNREAD_APIS.items() if shape.search(path)), None)


def unread_api_of(exchange: Exchange) -> str | None:
    """For an exchange that is no turn: the API in which it asks a model, if it does."""
    opens_socket = header(exchange.request_headers, "upgrade").lower() == "websocket"
    return unread_api(exchange.url) if exchange.method == "POST" or opens_socket else None


def is_generation_path(url: str) -> bool:
    return bool(by_path(url) or unread_api(url))


def is_model_service(url: str) -> bool:
    """Model lists, embeddings and token counts: paths that only a model API has."""
    return _MODEL_SERVICES.search(host_and_path(url)[1]) is not None


def is_model_api(url: str) -> bool:
    """Any path of a model API. Other services use some of them too, such as `/v1/files`."""
    stored = _STORED_OBJECTS.search(host_and_path(url)[1])
    return bool(stored) or is_generation_path(url) or is_model_service(url)


def carries_work(method: str, url: str) -> bool:
    """It gives a model API something to work on, and is no look-up, report or token count."""
    is_count = _TOKEN_COUNT.search(host_and_path(url)[1])
    return method not in ("GET", "HEAD", "OPTIONS") and is_model_api(url) and not is_count


def asks_model(url: str, body: bytes) -> bool:
    """For a POST to a host of which nothing is known, where one sign alone could be chance."""
    if is_generation_path(url):
        return bool(_PROMPT_FIELD.search(body)) or "/chat/completions" in url
    try:
        prompt = json.decode(body, type=_Prompt)
    except ValueError, RecursionError:
        return False
    if prompt.inputs and _HUGGING_FACE.search(host_and_path(url)[1]):
        return True
    return bool(prompt.model and (prompt.messages or prompt.contents or prompt.prompt))
