"""Where a request goes. One that names its own origin keeps it, unless `--upstream` says otherwise.

A request that is addressed to the recorder itself has no origin of its own, and goes by its route.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatch

from inspector.dialects.detection import by_path
from inspector.model.errors import InspectorError
from inspector.model.exchange import Headers, header
from inspector.model.patterns import lazy_pattern
from inspector.providers import PROVIDERS, routes, vendor_of
from inspector.providers.record import Provider
from inspector.proxy.messages import Settings
from inspector.proxy.origins import Origin, is_this_machine, split_url, try_split_url

_PREFIX = lazy_pattern(r"/_([a-z-]+)(?=[/?]|$)")


def parse_upstreams(given: Iterable[str]) -> tuple[str | None, dict[str, str]]:
    """From `--upstream`: the origin for every route, and base URLs by route."""
    everything, named = None, {}
    for text in given:
        name, _, url = text.partition("=") if re.match(r"[\w-]+=", text) else ("", "", text)
        has_path = split_url(url)[1].strip("/")
        if not name:
            everything = url
        elif route := routes().get(name.lower()):
            named[name.lower()] = url if has_path else url.rstrip("/") + route.version
        else:
            known = ", ".join(routes())
            raise InspectorError(f"unknown route {name!r} in --upstream; choose from {known}")
    return everything, named


def exported_base_urls(environment: Mapping[str, str], own_port: int) -> dict[str, str]:
    """By route. One that points at a recorder is left out: forwarding to it would loop."""
    exported = {}
    for name, route in routes().items():
        url = route.base_url(environment.get(route.variable, ""))
        origin, path = try_split_url(url) or (None, "")
        if (
            origin
            and is_this_machine(origin.host)
            and (origin.port == own_port or f"/_{name}" in path)
        ):
            continue
        if url:
            exported[name] = url
    return exported


def base_urls_by_route(sources: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    """Every base URL that a client of each route might take from these sets of variables."""
    return {
        name: [
            route.base_url(each[variable])
            for each in sources
            for variable in (route.variable, *route.aliases)
            if variable in each
        ]
        for name, route in routes().items()
    }


def _guess(path: str, headers: Headers) -> Provider | None:
    """For a path with no prefix. None rather than risk one provider's key at another."""
    for provider in PROVIDERS.values():
        if provider.route.paths and re.search(provider.route.paths, path):
            return provider
    signs = "\n".join((path, *(f"{name.lower()}: {value}" for name, value in headers)))
    keyed = [(each, each.authentication) for each in PROVIDERS.values() if each.authentication]
    for provider, authentication in keyed:
        if authentication.sign and re.search(authentication.sign, signs, re.MULTILINE):
            return provider
    if dialect := by_path(path):
        return vendor_of(dialect)
    key = header(headers, "authorization")
    return next((each for each, a in keyed if a.key_shape and re.search(a.key_shape, key)), None)


class Routes:
    """Applies `--upstream` and the user's own base URLs. Otherwise the default holds."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def addressed(self, path: str, headers: Headers) -> tuple[Origin, str] | None:
        """For a request that is addressed to the recorder itself."""
        settings = self._settings
        if prefix := _PREFIX.match(path):
            name, path = prefix[1], "/" + path[prefix.end() :].removeprefix("/")
        else:
            name = guessed.name if (guessed := _guess(path, headers)) else ""
        provider = PROVIDERS.get(name) or Provider(name=name)
        route, base = provider.route, settings.upstreams.get(name)
        is_the_users = name in settings.exported and not (base or settings.upstream)
        if path.startswith(route.unversioned) and not is_the_users:
            path = path if (base or "").rstrip("/").endswith("/v1") else "/v1" + path
        if base is None and settings.upstream:
            return self._to_single_upstream(path)
        implied = route.implied(path) if route.implied else provider.default_base_url
        if not (base := base or settings.exported.get(name) or implied):
            return None
        return _under(base, _without(route.version, path))

    def proxied(self, origin: Origin, path: str, *, is_api: bool) -> tuple[Origin, str]:
        """For a request that names its own origin. `is_api`: it is for a known model API."""
        if not is_api:
            return origin, path
        for name, base in self._settings.upstreams.items():
            provider = PROVIDERS[name]
            for replaced in (*self._settings.routed.get(name, ()), provider.default_base_url):
                old, old_path = try_split_url(replaced or "") or (None, "")
                if str(old) == str(origin):
                    return _under(base, _without(old_path.rstrip("/"), path))
            if any(fnmatch(origin.host, pattern) for pattern in provider.route.hosts):
                return _under(base, path)
        return self._to_single_upstream(path) if self._settings.upstream else (origin, path)

    def _to_single_upstream(self, path: str) -> tuple[Origin, str]:
        base = self._settings.upstream or ""
        has_version = split_url(base)[1].rstrip("/").endswith("/v1")
        return _under(base, _without("/v1", path) if has_version else path)


def _without(prefix: str, path: str) -> str:
    return path[len(prefix) :] if path.startswith(prefix + "/") else path


def _under(base: str, path: str) -> tuple[Origin, str]:
    origin, base_path = split_url(base)
    base_path, _, query = base_path.partition("?")
    joined = base_path.rstrip("/") + path
    separator = "&" if "?" in joined else "?"
    return origin, joined + separator + query if query else joined
