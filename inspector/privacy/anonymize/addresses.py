"""An anonymized turn's URL and headers: which API and which SDK, and no more."""

import re
from functools import lru_cache
from sys import intern
from urllib.parse import quote

from inspector.analysis.turn import Turn
from inspector.dialects.detection import host_and_path
from inspector.dialects.reading import bedrock_model
from inspector.model.exchange import Headers
from inspector.model.patterns import lazy_pattern
from inspector.privacy.anonymize.vocabulary import is_protocol_name
from inspector.providers import PROVIDERS
from inspector.providers.addressing import is_feature_header
from inspector.providers.clients import KNOWN_CLIENT

_NAMED_SEGMENTS = ("projects", "deployments", "accounts", "endpoints", "tunedModels")
_QUERY = lazy_pattern(
    r"(?<=[?&])(alt=sse|beta=true|api-version=20\d\d-\d\d-\d\d(-preview)?)(?=&|$)"
)
_CONTENT_TYPE = lazy_pattern(
    r"^(application/(json|x-ndjson|vnd\.amazon\.eventstream)|text/event-stream)\b"
)
_DATE = lazy_pattern(r"20\d\d-\d\d-\d\d")
_DATED_FEATURE = lazy_pattern(r"(?<![\w-])[a-z\d-]+-20\d\d-?\d\d-?\d\d(?![\w-])")


def _anonymous_value(name: str, value: str) -> str:
    if is_feature_header(name):
        features = filter(is_protocol_name, _DATED_FEATURE.findall(value))
        return value if _DATE.fullmatch(value) else ",".join(features)
    kept = {"content-type": _CONTENT_TYPE, "user-agent": KNOWN_CLIENT}.get(name)
    return " ".join(found[0] for found in kept.finditer(value)) if kept else ""


@lru_cache(maxsize=256)
def _anonymous_header(pair: tuple[str, str]) -> tuple[str, str]:
    name = pair[0].lower()
    return name, _anonymous_value(name, pair[1])


def anonymous_headers(headers: Headers) -> Headers:
    return tuple(pair for pair in map(_anonymous_header, headers) if pair[1])


def anonymous_url(turn: Turn) -> str:
    url, dialect = turn.exchange.url, turn.dialect
    if not url:
        return url
    host, path = host_and_path(url)
    query = "&".join(found[0] for found in _QUERY.finditer(url))
    if turn.on_vendor_host and dialect.path.search(path):
        path = _anonymous_path(path, turn.request.model)
    if not (turn.on_vendor_host and dialect.path.search(path)):
        path = host_and_path(dialect.url(turn.model, turn.request.stream))[1]
    return intern(f"https://{_anonymous_host(turn, host)}{path}" + (f"?{query}" if query else ""))


def _anonymous_host(turn: Turn, host: str) -> str:
    """On a vendor's host the rules are stricter, so one must stay a vendor's."""
    if host and any(re.fullmatch(each.public_hosts, host) for each in PROVIDERS.values()):
        return host
    if not turn.on_vendor_host:
        return "provider.example"
    return host_and_path(turn.dialect.url("", False))[0]


def _anonymous_path(path: str, model: str) -> str:
    if model and bedrock_model(path) == model:
        return f"/model/{quote(model, errors='replace')}/{path.rpartition('/')[2]}"
    kept = [""]
    for segment in path.split("/")[1:]:
        name, colon, verb = segment.rpartition(":") if ":" in segment else (segment, "", "")
        is_known = name == model or (is_protocol_name(name) and kept[-1] not in _NAMED_SEGMENTS)
        ending = colon + verb if is_protocol_name(verb) else ""
        kept.append((name if is_known else "anonymous") + ending)
    return "/".join(kept)
