"""Where a request goes, and how a client is pointed at the recorder."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from inspector.dialects import by_path
from inspector.dialects.access import ACCESS
from inspector.model.errors import InspectorError
from inspector.model.exchange import Headers, header
from inspector.proxy.messages import Settings


class Route(NamedTuple):
    variable: str
    """The SDK's base URL setting."""
    default: str | None = None
    version: str = ""
    """What the SDK expects its base URL to end with."""


ROUTES = {
    "openai": Route("OPENAI_BASE_URL", ACCESS["openai"].origin + "/v1", "/v1"),
    "anthropic": Route("ANTHROPIC_BASE_URL", ACCESS["anthropic"].origin),
    "gemini": Route("GOOGLE_GEMINI_BASE_URL", ACCESS["gemini"].origin),
    "azure": Route("AZURE_OPENAI_ENDPOINT"),
    "vertex": Route("GOOGLE_VERTEX_BASE_URL"),
    "anthropic-vertex": Route("ANTHROPIC_VERTEX_BASE_URL", version="/v1"),
    "anthropic-foundry": Route("ANTHROPIC_FOUNDRY_BASE_URL"),
    "code-assist": Route("CODE_ASSIST_ENDPOINT"),
}
PROVIDER_HOSTS = (
    *("api.openai.com", "*.api.openai.com", "chatgpt.com", "api.anthropic.com"),
    *("*.openai.azure.com", "*.services.ai.azure.com", "generativelanguage.googleapis.com"),
    *("aiplatform.googleapis.com", "*-aiplatform.googleapis.com", "cloudcode-pa.googleapis.com"),
)
_PREFIX = re.compile(r"/_([a-z-]+)(?=[/?]|$)")
_LOCATION = re.compile(r"/locations/([a-z]+-[a-z]+\d+)/")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int
    credentials: str = ""
    """For a URL with a user and a password: the header that an SDK would make of them."""

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def basic_credentials(url: SplitResult) -> str:
    pair = f"{unquote(url.username or '')}:{unquote(url.password or '')}"
    return "" if url.username is None else "Basic " + b64encode(pair.encode()).decode()


@lru_cache(maxsize=256)
def split_url(url: str) -> tuple[Origin, str]:
    """The origin, and the path with its query."""
    try:
        parts = urlsplit(url)
        origin = Origin(
            parts.scheme,
            parts.hostname or "",
            parts.port or _DEFAULT_PORTS[parts.scheme],
            basic_credentials(parts),
        )
    except (ValueError, KeyError):
        origin = None
    if not origin or not origin.host or not url.isascii() or re.search(r"\s", url):
        raise InspectorError(f"{url.rpartition('@')[2]!r} is not an http:// or https:// URL")
    return origin, parts.path + (f"?{parts.query}" if parts.query else "")


def is_loopback(host: str) -> bool:
    return re.fullmatch(r"localhost|::1|127(\.\d{1,3}){3}", host) is not None


def _rebased(url: str, route: Route) -> str:
    """A base URL for a route: a bare origin gains the version that the route's SDK expects."""
    return url if split_url(url)[1].strip("/") else url.rstrip("/") + route.version


def parse_upstreams(
    given: Iterable[str], environment: Mapping[str, str], port: int
) -> tuple[str | None, dict[str, str]]:
    """The origin for every route, and base URLs by route: the options' over the environment's."""
    everything, named = None, {}
    for text in given:
        name, _, url = text.partition("=") if re.match(r"[\w-]+=", text) else ("", "", text)
        split_url(url)
        if not name:
            everything = url
        elif route := ROUTES.get(name.lower()):
            named[name.lower()] = _rebased(url, route)
        else:
            raise InspectorError(
                f"unknown route {name!r} in --upstream; choose from {', '.join(ROUTES)}"
            )
    inherited = {}
    for name, route in ROUTES.items():
        if url := environment.get(route.variable, "").strip():
            try:
                origin, path = split_url(url)
            except InspectorError as problem:
                raise InspectorError(f"{route.variable}: {problem}") from None
            # Lines pasted for an earlier recording would send us to ourselves.
            if not (is_loopback(origin.host) and (origin.port == port or f"/_{name}" in path)):
                inherited[name] = _rebased(everything, route) if everything else url
    return everything, inherited | named


def base_urls(settings: Settings, address: str) -> dict[str, str]:
    """The variables that point SDKs at the recorder. The prefix tells the routes apart."""
    root = f"http://{address}" + (f"/{settings.token}" if settings.token else "")
    return {
        route.variable: f"{root}/_{name}{route.version}"
        for name, route in ROUTES.items()
        if route.default or name in settings.upstreams or (settings.upstream and name == "vertex")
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
        named = (split_url(url)[0].host for url in settings.upstreams.values())
        self._decrypted = (
            *PROVIDER_HOSTS,
            *settings.decrypt,
            *(h for h in named if not is_loopback(h)),
        )

    def decrypts(self, host: str) -> bool:
        return self._settings.intercept and any(
            fnmatch(host.lower(), p.lower()) for p in self._decrypted
        )

    def direct(self, path: str, headers: Headers) -> tuple[Origin, str] | None:
        """For a request that is addressed to the recorder itself."""
        if prefix := _PREFIX.match(path):
            name, path = prefix[1], "/" + path[prefix.end() :].removeprefix("/")
        else:
            name = _guess(path, headers) or ""
        base = self._settings.upstreams.get(name)
        if base is None and self._settings.upstream:
            return self._to_single_upstream(path)
        if (base := base or _implied_base(name, path)) is None:
            return None
        origin, base_path = split_url(base)
        version = ROUTES[name].version if name in ROUTES else ""
        return origin, _joined(
            base_path, path.removeprefix(version) if path.startswith(version + "/") else path
        )

    def proxied(self, origin: Origin, path: str) -> tuple[Origin, str]:
        """For a request that names its own origin."""
        if self._settings.upstream and self.decrypts(origin.host):
            return self._to_single_upstream(path)
        for name, base in self._settings.upstreams.items():
            default = ROUTES[name].default
            if default and split_url(default)[0] == origin:
                new, base_path = split_url(base)
                return new, _joined(base_path, path.removeprefix(ROUTES[name].version))
        return origin, path

    def _to_single_upstream(self, path: str) -> tuple[Origin, str]:
        origin, base_path = split_url(self._settings.upstream or "")
        return origin, _joined(
            base_path.rstrip("/").removesuffix("/v1") if path.startswith("/v1/") else base_path,
            path,
        )


def _joined(base: str, path: str) -> str:
    base, _, query = base.partition("?")
    joined = base.rstrip("/") + path
    return f"{joined}{'&' if '?' in joined else '?'}{query}" if query else joined
