"""The variables that point a client at the recorder, without changing where its requests go.

As a proxy, the recorder is told each request's own destination. A base URL hides it, so one is set
only where the destination is settled already: by `--upstream`, or because a replay sends nothing.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from inspector.providers import PROVIDERS, routes
from inspector.proxy.messages import Listening, Settings
from inspector.proxy.origins import is_loopback, is_this_machine, split_url, try_split_url
from inspector.proxy.proxy_variables import PROXY_NAMES, exempting_loopback, has_proxy, pointing_at
from inspector.proxy.tls import trust_variables
lazy from inspector.proxy.admission import PROXY_USER

type Via = Literal["auto", "both", "base-url", "proxy"]
_NODE_HOOK = Path(__file__).with_name("node_proxy.cjs")


def local_origins(exported: Mapping[str, str]) -> tuple[str, ...]:
    """Of base URLs on this machine. Many clients use no proxy for these, so each is relayed."""
    origins = (found[0] for found in map(try_split_url, exported.values()) if found)
    local = (each for each in origins if each.scheme == "http" and is_this_machine(each.host))
    return tuple(dict.fromkeys(map(str, local)))


class ClientEnvironment:
    """The variables for one run of the recorder, for a command or for the user to paste."""

    def __init__(self, settings: Settings, listening: Listening, files: Mapping[str, str]) -> None:
        """`files` has the variables that the client may load from a `.env`."""
        self._settings, self._listening, self._files = settings, listening, files

    def for_command(self, via: Via) -> dict[str, str]:
        if via == "base-url":
            return (
                self._base_urls(self._possible_routes()) | self._diverted() | exempting_loopback()
            )
        if via == "proxy":
            return self._proxy()
        names = self._possible_routes() if via == "both" else self._settled_routes()
        in_a_file = self._proxy_in_a_file() if via == "auto" else []
        proxy = {} if PROXY_NAMES.intersection(in_a_file) else self._proxy()
        proxy = {name: value for name, value in proxy.items() if name not in in_a_file}
        return self._relayed() | self._base_urls(names) | proxy

    def _unexported(self) -> set[str]:
        """The variables, in capitals, that the client would take from a `.env`."""
        exported = {name.upper() for name in os.environ}
        return {name.upper() for name in self._files} - exported

    def _proxy_in_a_file(self) -> list[str]:
        """Proxy settings that ours would overrule. We cannot tell whether the client loads them."""
        deciding = PROXY_NAMES | {"NO_PROXY"} if has_proxy() else PROXY_NAMES
        return [] if self._settings.settles_every_route else sorted(self._unexported() & deciding)

    def overruled(self, via: Via) -> Iterator[str]:
        """Warnings, for the settings in a `.env` that recording cannot leave to the client."""
        if via == "auto" and (names := self._proxy_in_a_file()):
            yield (
                f"a .env sets {' and '.join(names)}, so the requests that follow it go by "
                "unread. Export it, or add --via proxy to ignore it"
            )
        if via != "base-url":
            return
        unexported, possible = self._unexported(), self._possible_routes()
        for name, route in routes().items():
            if route.variable in unexported and name not in possible:
                yield (
                    f"{route.variable} is left to your .env, so its requests go by unread; "
                    f"--upstream {name}=URL, with that base URL, records them"
                )

    def for_pasting(self, via: Via) -> dict[str, str]:
        """As few as will do, since they stay in the user's shell after the recorder has gone."""
        if via == "auto" and (names := self._settled_routes()):
            return self._base_urls(names) | exempting_loopback()
        # A client on another machine could not open the files that the proxy lines name.
        is_local = is_loopback(self._settings.host)
        by_proxy = via == "proxy" or (via == "auto" and is_local)
        return self.for_command("proxy" if by_proxy else "base-url")

    def _possible_routes(self) -> list[str]:
        """Those for which a base URL would not overrule a `.env`, nor mislead an SDK."""
        settings, possible = self._settings, []
        environment = {**self._files, **os.environ}
        for name, route in routes().items():
            switches = {environment.get(switch, "").lower() for switch in route.diverted_by}
            in_a_file = route.variable in self._files and not settings.settles_every_route
            has_default = PROVIDERS[name].origin and not (in_a_file or switches & {"1", "true"})
            is_exported = try_split_url(settings.exported.get(name, ""))
            if has_default or is_exported or name in settings.upstreams:
                possible.append(name)
        return possible

    def _settled_routes(self) -> Collection[str]:
        # Some clients send other requests when they have a base URL, so a replay keeps the way in.
        if self._settings.settles_every_route and not self._listening.recorded_by_proxy:
            return self._possible_routes()
        return self._settings.upstreams

    def _base_urls(self, names: Collection[str]) -> dict[str, str]:
        """The prefix tells the routes apart."""
        known, root = routes(), self._root()
        return {known[name].variable: f"{root}/_{name}{known[name].version}" for name in names}

    def _diverted(self) -> dict[str, str]:
        """With no proxy, these clients would go past a replay or `--upstream` to the service."""
        names = (name for each in PROVIDERS.values() for name in each.route.diverting)
        return dict.fromkeys(names, self._root()) if self._settings.settles_every_route else {}

    def _root(self) -> str:
        settings = self._settings
        return f"http://{settings.address}" + (f"/{settings.token}" if settings.token else "")

    def _relayed(self) -> dict[str, str]:
        """The user's own local base URLs, with only the address changed."""
        variables = {}
        for name, url in self._settings.exported.items():
            if try_split_url(url) and (port := self._listening.relays.get(str(split_url(url)[0]))):
                user, at, _ = urlsplit(url).netloc.rpartition("@")
                relay = f"http://{user}{at}127.0.0.1:{port}"
                variables[routes()[name].variable] = relay + split_url(url)[1]
        return variables

    def _proxy(self) -> dict[str, str]:
        settings = self._settings
        user = f"{PROXY_USER}:{settings.token}@" if settings.token else ""
        hook = f'--require "{_NODE_HOOK.as_posix()}"'
        node_options = os.environ.get("NODE_OPTIONS", "").replace(hook, "")
        address = f"http://{user}{settings.address}"
        node = {"NODE_USE_ENV_PROXY": "1", "NODE_OPTIONS": f"{node_options} {hook}".strip()}
        proxy = pointing_at(address, overruling=settings.settles_every_route)
        trust = trust_variables(os.environ, self._files)
        return {**proxy, **trust, "INSPECTOR_PROXY": address, **node}
