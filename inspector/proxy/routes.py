"""Where a request goes. One that names its own origin keeps it, unless `--upstream` says otherwise.

A request that is addressed to the recorder itself has no origin of its own, and goes by its route.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatch
from typing import NamedTuple

from inspector.dialects import by_path
from inspector.dialects.access import ACCESS
from inspector.model.errors import InspectorError
from inspector.model.exchange import Headers, header
from inspector.proxy.messages import Settings
from inspector.proxy.origins import Origin, is_loopback, split_url, try_split_url


class Route(NamedTuple):
    variable: str
    """The SDK's base URL setting."""
    default: str | None = None
    version: str = ""
    """What the SDK expects its base URL to end with."""
    unversioned: tuple[str, ...] = ()
    """Paths from a client that expects `/v1` in the base URL, where the vendor's SDK does not."""
    diverted_by: tuple[str, ...] = ()
    """Variables that make the SDK use this base URL for another service."""
    aliases: tuple[str, ...] = ()
    """Other clients' names for the variable. Sources: LangChain and LiteLLM."""
    hosts: tuple[str, ...] = ()
    """Patterns, for a service with many hosts."""


ROUTES = {
    "openai": Route(
        "OPENAI_BASE_URL", ACCESS["openai"].origin + "/v1", "/v1", aliases=("OPENAI_API_BASE",)
    ),
    # Source: @ai-sdk/anthropic 3.0, createAnthropic.
    "anthropic": Route(
        "ANTHROPIC_BASE_URL",
        ACCESS["anthropic"].origin,
        "",
        ("/messages",),
        aliases=("ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
    ),
    # Source: google-genai 3.12, Client.__init__.
    "gemini": Route(
        "GOOGLE_GEMINI_BASE_URL",
        ACCESS["gemini"].origin,
        diverted_by=("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"),
    ),
    "azure": Route(
        "AZURE_OPENAI_ENDPOINT", aliases=("AZURE_API_BASE",), hosts=("*.openai.azure.com",)
    ),
    "vertex": Route("GOOGLE_VERTEX_BASE_URL", hosts=("*aiplatform.googleapis.com",)),
    "anthropic-vertex": Route("ANTHROPIC_VERTEX_BASE_URL", version="/v1"),
    "anthropic-foundry": Route("ANTHROPIC_FOUNDRY_BASE_URL"),
    "code-assist": Route("CODE_ASSIST_ENDPOINT", hosts=("cloudcode-pa.googleapis.com",)),
}
_PREFIX = re.compile(r"/_([a-z-]+)(?=[/?]|$)")
_LOCATION = re.compile(r"/locations/([a-z]+-[a-z]+\d+)/")


def parse_upstreams(given: Iterable[str]) -> tuple[str | None, dict[str, str]]:
    """From `--upstream`: the origin for every route, and base URLs by route."""
    everything, named = None, {}
    for text in given:
        name, _, url = text.partition("=") if re.match(r"[\w-]+=", text) else ("", "", text)
        has_path = split_url(url)[1].strip("/")
        if not name:
            everything = url
        elif route := ROUTES.get(name.lower()):
            named[name.lower()] = url if has_path else url.rstrip("/") + route.version
        else:
            raise InspectorError(
                f"unknown route {name!r} in --upstream; choose from {', '.join(ROUTES)}"
            )
    return everything, named


def exported_base_urls(environment: Mapping[str, str], own_port: int) -> dict[str, str]:
    """By route. One that points at a recorder is left out: forwarding to it would loop."""
    exported = {}
    for name, route in ROUTES.items():
        if url := environment.get(route.variable, "").strip():
            origin, path = try_split_url(url) or (None, "")
            is_ours = origin and is_loopback(origin.host)
            if not (origin and is_ours and (origin.port == own_port or f"/_{name}" in path)):
                exported[name] = url
    return exported


def base_urls_by_route(sources: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    """Every base URL that a client of each route might take from these sets of variables."""
    return {
        name: [each[v] for each in sources for v in (route.variable, *route.aliases) if v in each]
        for name, route in ROUTES.items()
    }


def _guess(path: str, headers: Headers) -> str | None:
    """The route of a path with no prefix. None rather than risk one provider's key at another."""
    bearer = header(headers, "authorization")
    if "/publishers/" in path:
        return "vertex"
    if path.startswith("/v1internal"):
        return "code-assist"
    if path.startswith("/backend-api/"):
        return "chatgpt"
    if path.startswith("/openai/"):
        return "azure"
    if header(headers, "anthropic-version") or "sk-ant-" in bearer:
        return "anthropic"
    if (
        header(headers, "x-goog-api-key")
        or path.startswith(("/v1beta/", "/v1alpha/", "/upload/"))
        or "AIza" in bearer
    ):
        return "gemini"
    if dialect := by_path(path):
        return dialect.provider
    return "openai" if bearer.startswith("Bearer sk-") else None


def _implied_base(name: str, path: str) -> str | None:
    if name == "vertex":
        region = _LOCATION.search(path)
        return f"https://{region[1] + '-' if region else ''}aiplatform.googleapis.com"
    implied = {
        "code-assist": "https://cloudcode-pa.googleapis.com",
        "chatgpt": "https://chatgpt.com",
    }
    return implied.get(name) or (ROUTES[name].default if name in ROUTES else None)


class Routes:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def addressed(self, path: str, headers: Headers) -> tuple[Origin, str] | None:
        """For a request that is addressed to the recorder itself."""
        settings = self._settings
        if prefix := _PREFIX.match(path):
            name, path = prefix[1], "/" + path[prefix.end() :].removeprefix("/")
        else:
            name = _guess(path, headers) or ""
        route, base = ROUTES.get(name, Route("")), settings.upstreams.get(name)
        is_the_users = name in settings.exported and not (base or settings.upstream)
        if path.startswith(route.unversioned) and not is_the_users:
            path = path if (base or "").rstrip("/").endswith("/v1") else "/v1" + path
        if base is None and settings.upstream:
            return self._to_single_upstream(path)
        if (base := base or settings.exported.get(name) or _implied_base(name, path)) is None:
            return None
        return _under(base, _after(route.version, path) or path)

    def proxied(self, origin: Origin, path: str, *, is_api: bool) -> tuple[Origin, str]:
        """For a request that names its own origin. `is_api`: it is for a known model API."""
        settings = self._settings
        for name, base in settings.upstreams.items() if is_api else ():
            route = ROUTES[name]
            for replaced in filter(None, (*settings.routed.get(name, ()), route.default)):
                old, old_path = try_split_url(replaced) or (None, "")
                if old and old[:3] == origin[:3]:
                    return _under(base, _after(old_path.rstrip("/"), path) or path)
            if any(fnmatch(origin.host, pattern) for pattern in route.hosts):
                return _under(base, path)
        return self._to_single_upstream(path) if settings.upstream and is_api else (origin, path)

    def _to_single_upstream(self, path: str) -> tuple[Origin, str]:
        base = self._settings.upstream or ""
        has_version = split_url(base)[1].rstrip("/").endswith("/v1")
        return _under(base, (_after("/v1", path) if has_version else None) or path)


def _after(prefix: str, path: str) -> str | None:
    return path[len(prefix) :] if path.startswith(prefix + "/") else None


def _under(base: str, path: str) -> tuple[Origin, str]:
    origin, base_path = split_url(base)
    base_path, _, query = base_path.partition("?")
    joined = base_path.rstrip("/") + path
    return origin, f"{joined}{'&' if '?' in joined else '?'}{query}" if query else joined
