"""URLs, as an origin and a path."""

import re
from base64 import b64encode
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from inspector.model.errors import InspectorError
from inspector.model.exchange import DEFAULT_PORTS
from inspector.model.patterns import lazy_pattern

_LOOPBACK = lazy_pattern(r"(.+\.)?localhost|::1|127(\.\d{1,3}){3}")
WILDCARDS = ("0.0.0.0", "::")


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int
    credentials: str = ""
    """For a URL with a user and a password: the header that an SDK would make of them."""

    @property
    def host_and_port(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        return self.host_and_port.removesuffix(f":{DEFAULT_PORTS[self.scheme]}")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def basic_credentials(url: SplitResult) -> str:
    pair = f"{unquote(url.username or '')}:{unquote(url.password or '')}"
    return "" if url.username is None else "Basic " + b64encode(pair.encode()).decode()


@lru_cache(maxsize=256)
def split_url(url: str) -> tuple[Origin, str]:
    """The origin, and the path with its query, exactly as written."""
    try:
        parts = urlsplit(url)
        scheme, host = parts.scheme, parts.hostname or ""
        origin = Origin(scheme, host, parts.port or DEFAULT_PORTS[scheme], basic_credentials(parts))
        is_valid = scheme in DEFAULT_PORTS and bool(host) and parts.netloc.isascii()
    except ValueError, KeyError:
        is_valid = False
    if not is_valid or re.search(r"\s", url, re.ASCII):
        raise InspectorError(f"{url.rpartition('@')[2]!r} is not an http:// or https:// URL")
    return origin, url[len(f"{parts.scheme}://{parts.netloc}") :].partition("#")[0]


def try_split_url(url: str) -> tuple[Origin, str] | None:
    try:
        return split_url(url)
    except InspectorError:
        return None


def is_loopback(host: str) -> bool:
    return _LOOPBACK.fullmatch(host) is not None


def is_this_machine(host: str) -> bool:
    """Of a destination only: to listen on a wildcard address opens every interface."""
    return host in WILDCARDS or is_loopback(host)
