"""The place where replay and breakpoints step into the traffic. Plain recording has no gate."""

from typing import Protocol

from inspector.proxy.capture import Capture
from inspector.proxy.wire import Answer


class Gate(Protocol):
    async def request(self, capture: Capture) -> Answer | bytes | None:
        """Given a whole request: an answer to it, a new body for it, or None to forward it."""

    async def reply(self, capture: Capture) -> Answer | None:
        """Given a whole reply that `request` marked as held: another, or None to pass it on."""
