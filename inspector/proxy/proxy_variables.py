"""The proxy variables: what the user's own say, and what the recorder sets in their place."""

import ipaddress
import os
from contextlib import suppress
from functools import lru_cache
from urllib.parse import SplitResult, urlsplit
lazy from urllib import request

from inspector.proxy.origins import Origin, is_this_machine

PROXY_NAMES = frozenset({"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"})


def has_proxy() -> bool:
    return any(name.upper() in PROXY_NAMES and value for name, value in os.environ.items())


@lru_cache(maxsize=256)
def proxy_for(origin: Origin, own_port: int) -> SplitResult | None:
    """The user's proxy for a connection that inspector makes."""
    if is_this_machine(origin.host):
        return None
    proxies = request.getproxies()
    url = proxies.get(origin.scheme) or proxies.get("all")
    exemptions = proxies.get("no", "").replace(",", " ").split()
    if not url or request.proxy_bypass(origin.host_and_port) or _is_exempt(origin, exemptions):
        return None
    proxy = urlsplit(url if "://" in url else f"http://{url}")
    # Ignore a proxy setting that points at this recorder; forwarding to it would loop.
    points_here = is_this_machine(proxy.hostname or "") and proxy.netloc.endswith(f":{own_port}")
    return None if points_here else proxy


def _is_exempt(origin: Origin, exemptions: list[str]) -> bool:
    """The forms of NO_PROXY that curl, Go and Node know, and urllib does not."""
    for entry in exemptions:
        if entry.startswith("*") and origin.host.endswith(entry[1:].lower()):
            return True
        with suppress(ValueError):
            if ipaddress.ip_address(origin.host) in ipaddress.ip_network(entry, strict=False):
                return True
    return False


def pointing_at(address: str, *, overruling: bool) -> dict[str, str]:
    """Variables that make a client use the recorder, which applies the user's exemptions itself.

    Clients prefer small letters, so with capitals alone a setting that the command makes still
    holds. With `overruling` it does not. curl reads `http_proxy` in small letters only.
    """
    variables = {"HTTPS_PROXY": address, "HTTP_PROXY": address, "NO_PROXY": ""}
    lower = [name for name in ("https_proxy", "no_proxy") if overruling or name in os.environ]
    return variables | {name: variables[name.upper()] for name in ("http_proxy", *lower)}


def exempting_loopback() -> dict[str, str]:
    """The SDKs would send even a request for the recorder through the user's proxy."""
    if not any(name.upper() in ("HTTP_PROXY", "ALL_PROXY") for name in os.environ):
        return {}
    own = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    exempt = own if own == "*" else ",".join(filter(None, (own, "127.0.0.1", "localhost")))
    return dict.fromkeys(("NO_PROXY", "no_proxy"), exempt)
