"""Redirects, for a client that believes it talks to another origin than it does.

Such a client would resolve a relative `Location` against the wrong base. It would take an absolute
one for another origin, drop its key, and leave the recorder. Both get a path that leads back here.
"""

import re
from urllib.parse import urljoin

from inspector.model.patterns import lazy_pattern
from inspector.proxy.origins import Origin, try_split_url

_LOCATION = lazy_pattern(rb"(?im)^(location:[ \t]*)([^\r\n]*?)(?=[ \t]*\r?$)")
_PATH = lazy_pattern(r"/_redirect/(\d{1,6})(/.*)")


class Redirects:
    """Numbers the origins that redirects have led to. Only the same host is ever led back to."""

    def __init__(self) -> None:
        self._origins: list[Origin] = []

    def rewritten(self, root: str, origin: Origin, path: str, head: bytes) -> bytes:
        """The head of a 3xx reply to `path`. `root` opens each path that the client sends us."""
        secure = Origin("https", origin.host, 443)

        def leading_back(found: re.Match[bytes]) -> bytes:
            try:
                url = urljoin(f"{origin}{path}", found[2].decode("latin-1"))
            except ValueError:
                return found[0]
            target, target_path = try_split_url(url) or (None, "")
            if target is None or str(target) not in (str(origin), str(secure)):
                return found[0]
            if (target := target._replace(credentials=origin.credentials)) not in self._origins:
                self._origins.append(target)
            number, rest = self._origins.index(target), target_path.removeprefix("/")
            return found[1] + f"{root}/_redirect/{number}/{rest}".encode("latin-1")

        return _LOCATION.sub(leading_back, head, 1)

    def destination(self, path: str) -> tuple[Origin, str] | None:
        found = _PATH.fullmatch(path)
        if found and int(found[1]) < len(self._origins):
            return self._origins[int(found[1])], found[2]
        return None
