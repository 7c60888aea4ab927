"""What all the connections of one recorder share."""

import asyncio
import socket
from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple
from weakref import WeakSet

from inspector.proxy.interceptors.chain import Interceptor
from inspector.proxy.messages import Notice, Report, Settings
from inspector.proxy.origins import Origin, is_this_machine
from inspector.proxy.redirects import Redirects
from inspector.proxy.routes import Routes
from inspector.proxy.saver import Saver
from inspector.proxy.scope import Scope

_MOST_NOTICES = 200
KEEP_AWAY = "To let a host go by unread, run the command as: env no_proxy=HOST COMMAND"


class Entrance(NamedTuple):
    """How a connection came in, which says where its requests go."""

    origin: Origin | None = None
    """None on the recorder's own port, where each request is routed by itself."""
    tunnelled: bool = False
    """The client has named the origin to us as its proxy. Otherwise it came by a relay's port."""


class Server:
    """It lives in the forwarding process, and is used only from its loop."""

    def __init__(self, settings: Settings, saver: Saver, report: Callable[[Report], None]) -> None:
        self.settings, self.saver, self.report = settings, saver, report
        self.routes, self.scope, self.redirects = Routes(settings), Scope(settings), Redirects()
        self.chain: tuple[Interceptor, ...] = ()
        self.entrances: dict[int, Entrance] = {}
        """By the port that is listened on."""
        self.sockets: WeakSet[socket.socket] = WeakSet()
        """Of the clients' connections."""
        self.clients: set[asyncio.Transport] = set()
        self.distrusted: Counter[Origin] = Counter()
        """How often a client has refused our certificate, and not yet tried again."""
        self.accepts_us: set[Origin] = set()
        """Origins that have been seen to need no certificate of the client's."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._told: set[str] = set()

    def entrance_for(self, origin: Origin) -> Entrance:
        """For an origin that a client names to us as its proxy. It may be the recorder itself."""
        is_here = is_this_machine(origin.host) or origin.host == self.settings.host
        own = self.entrances.get(origin.port) if is_here else None
        return Entrance(origin, tunnelled=True) if own is None else own

    def tell_once(self, notice: Notice) -> None:
        if notice.text not in self._told and len(self._told) < _MOST_NOTICES:
            self._told.add(notice.text)
            self.report(notice)

    def warn_once(self, text: str) -> None:
        self.tell_once(Notice("warning", text))

    def note_going_out(self, origin: Origin) -> None:
        """A user who replays offline should know what still depends on the network."""
        if self.settings.offline and not is_this_machine(origin.host):
            self.warn_once(f"traffic for {origin.authority} went out for real: it asks no model")

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
