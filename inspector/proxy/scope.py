"""What the recorder reads. All of a command's traffic passes it, and most is not a model's."""

from collections.abc import Iterable
from fnmatch import fnmatch
from functools import lru_cache
from typing import Literal

from inspector.dialects.endpoints import is_generation_path, is_model_api, is_model_service
from inspector.providers import PROVIDERS
from inspector.proxy.messages import Settings
from inspector.proxy.origins import Origin, try_split_url
from inspector.proxy.wire import Head

type Relevance = Literal["api", "likely", "possible", "unrelated"]
"""
- api: for a provider, or for the model API of a host that the user has named.
- likely: on another host, but only a model API has such a path.
- possible: its body will tell.
"""


@lru_cache(maxsize=256)
def is_provider(origin: Origin) -> bool:
    hosts = (host for provider in PROVIDERS.values() for host in provider.decrypted)
    return origin.port == 443 and any(fnmatch(origin.host, each) for each in hosts)


class Scope:
    """Knows the providers' hosts, and those that the user names by a base URL or `--decrypt`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._base_paths: dict[tuple[str, int], list[str]] = {}
        self.add((*settings.upstreams.values(), *settings.exported.values(), *settings.base_urls))

    def add(self, base_urls: Iterable[str]) -> None:
        for origin, path in filter(None, map(try_split_url, base_urls)):
            paths = self._base_paths.setdefault((origin.host, origin.port), [])
            paths.append(path.partition("?")[0].rstrip("/"))

    def _bases(self, origin: Origin) -> list[str]:
        """The paths under which this origin is known to serve a model API."""
        names = origin.host, origin.host_and_port
        if any(fnmatch(name, each.lower()) for each in self._settings.decrypt for name in names):
            return [""]
        return self._base_paths.get((origin.host, origin.port), [])

    def is_known(self, origin: Origin) -> bool:
        return is_provider(origin) or bool(self._bases(origin))

    def relevance(self, origin: Origin, path: str, head: Head) -> Relevance:
        if is_provider(origin):
            return "api"
        kind = head.fields.get("content-type", "")
        posts = head.method == "POST"
        if bases := self._bases(origin):
            under = any(path.startswith(base + "/") or path == base for base in bases)
            if (under and is_model_api(path)) or (posts and is_generation_path(path)):
                return "api"
            if under and posts and "json" in kind:
                return "likely"
        is_service = is_model_service(path) and (posts or path == "/v1/models")
        if is_service or (head.is_websocket and is_generation_path(path)):
            return "likely"
        is_upload = kind.startswith(("multipart/", "application/octet-stream"))
        return "possible" if posts and not is_upload else "unrelated"
