"""Finds the recorded answer to a request that is no turn: an upload, a token count, settings."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from inspector.dialects.detection import host_and_path
from inspector.dialects.endpoints import carries_work
from inspector.model.exchange import Exchange
from inspector.model.jsontext import Json, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.proxy.interceptors.replay.redacted import RedactedTexts

_BOUNDARY = lazy_pattern(rb"--[\w'()+,./:=?-]{1,70}(?=\r\n)")
"""Opens a multipart body. A client makes up a new one for each."""


def route(url: str) -> str:
    """A path without the base that the upstream of the day put before its version."""
    path = host_and_path(url)[1]
    fields = url.partition("?")[2].split("&")
    query = sorted(field for field in fields if field and "[redacted" not in field)
    return path[max(0, path.rfind("/v1")) :] + ("?" + "&".join(query) if query else "")


def _content(exchange: Exchange) -> Json:
    data = bytes(exchange.request)
    if boundary := _BOUNDARY.match(data):
        data = data.replace(boundary[0], b"--")
    parsed = try_loads(data)
    return data.decode(errors="backslashreplace") if parsed is None else parsed


class SideRequests:
    """Equal requests get their recorded replies in rotation."""

    def __init__(self, recorded: Iterable[Exchange], steady: Callable[[Json], str]) -> None:
        """`steady` gives a value without what is volatile in it."""
        self._steady = steady
        self._queues: dict[tuple[str, str], deque[tuple[Json, Exchange]]] = defaultdict(deque)
        for exchange in recorded:
            if exchange.status // 100 in (2, 4, 5):
                key = exchange.method, route(exchange.url)
                self._queues[key].append((_content(exchange), exchange))

    def answer(self, exchange: Exchange) -> Exchange | None:
        queue = self._queues.get((exchange.method, route(exchange.url)))
        if not queue:
            return None
        sent = _content(exchange)
        found = next((entry for entry in queue if entry[0] == sent), None)
        # The embedding of another text would be a wrong answer. A token count is near enough.
        if found is None and not carries_work(exchange.method, exchange.url):
            found = queue[0]
        elif found is None:
            steady = self._steady(sent)
            found = next((entry for entry in queue if self._is_like(entry[0], steady)), None)
        if found is None:
            return None
        queue.remove(found)
        queue.append(found)
        return found[1]

    def _is_like(self, recorded: Json, steady: str) -> bool:
        text, redacted = self._steady(recorded), RedactedTexts()
        redacted.learn(text)
        return redacted.as_recorded(steady) == text
