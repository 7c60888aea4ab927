"""An anonymized turn's URL and headers: which API and which SDK, and no more."""

import re

from inspector.analysis.turn import Turn
from inspector.dialects import host_and_path
from inspector.formats.anonymize.vocabulary import is_protocol_name
from inspector.model.exchange import Headers

_PUBLIC_HOST = re.compile(
    r"api\.(openai|anthropic)\.com|chatgpt\.com|bedrock-runtime\.[a-z]{2}-[a-z]+-\d\.amazonaws\.com"
    r"|(generativelanguage|cloudcode-pa|([a-z]+-[a-z]+\d+-)?aiplatform)\.googleapis\.com"
)
_NAMED_SEGMENTS = ("projects", "deployments", "accounts", "endpoints", "tunedModels")
_QUERY = re.compile(r"(?<=[?&])(alt=sse|beta=true|api-version=20\d\d-\d\d-\d\d(-preview)?)(?=&|$)")
_SDK = re.compile(
    r"(?<![\w/-])(?:(?:Async)?(?:Azure)?(?:OpenAI|Anthropic(?:Vertex|Bedrock)?)"
    r"/(?:Python|JS|Go|Java|Ruby) "
    r"|(?:google-genai-sdk|claude-cli|codex_(?:cli_rs|exec)|GeminiCLI(?:-tui)?|"
    r"opencode|pydantic-ai|litellm"
    r"|ai|ai-sdk/(?:openai|anthropic|google)|curl|python-httpx|python-requests)/)"
    r"\d{1,4}(?:\.\d{1,4}){1,2}(?!\d)"
)
_KEPT = {
    "content-type": re.compile(r"^(application/json|text/event-stream)\b"),
    "anthropic-version": re.compile(r"^20\d\d-\d\d-\d\d$"),
    "anthropic-beta": re.compile(r"(?<![\w-])[a-z\d-]+-20\d\d-?\d\d-?\d\d(?![\w-])"),
    "user-agent": _SDK,
}


def anonymous_headers(headers: Headers) -> Headers:
    kept = []
    for name, value in ((name.lower(), value) for name, value in headers):
        found = [each[0] for each in _KEPT[name].finditer(value)] if name in _KEPT else []
        if name == "anthropic-beta":
            found = [",".join(filter(is_protocol_name, found))]
        if any(found):
            kept.append((name, " ".join(found)))
    return tuple(kept)


def anonymous_url(turn: Turn) -> str:
    url, dialect = turn.exchange.url, turn.dialect
    host, path = host_and_path(url)
    query = "&".join(found[0] for found in _QUERY.finditer(url))
    if not url:
        return url
    if turn.on_vendor_host and dialect.path.search(path):
        path = _anonymous_path(path, turn.request.model)
    if not (turn.on_vendor_host and dialect.path.search(path)):
        path = host_and_path(dialect.url(turn.model, turn.request.stream))[1]
    return f"https://{_anonymous_host(turn, host)}{path}" + (f"?{query}" if query else "")


def _anonymous_host(turn: Turn, host: str) -> str:
    """On a vendor's host the rules are stricter, so one must stay a vendor's."""
    if _PUBLIC_HOST.fullmatch(host):
        return host
    if not turn.on_vendor_host:
        return "provider.example"
    return host_and_path(turn.dialect.url("", False))[0]


def _anonymous_path(path: str, model: str) -> str:
    kept = [""]
    for segment in path.split("/")[1:]:
        name, colon, verb = segment.rpartition(":") if ":" in segment else (segment, "", "")
        is_known = name == model or (is_protocol_name(name) and kept[-1] not in _NAMED_SEGMENTS)
        ending = colon + verb if is_protocol_name(verb) else ""
        kept.append((name if is_known else "anonymous") + ending)
    return "/".join(kept)
