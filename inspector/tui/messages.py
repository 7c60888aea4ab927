"""What screens, dialogs and the state ask of the app, which none of them imports."""

from dataclasses import dataclass

from textual.message import Message
from textual.notifications import SeverityLevel

LARGEST_COPY = 1_000_000
"""Characters. Terminals drop a larger clipboard without a word."""


@dataclass
class Tell(Message):
    text: str
    severity: SeverityLevel = "information"


@dataclass
class Copy(Message):
    text: str


@dataclass
class LoadFailed(Message):
    reason: str


class StateChanged(Message, bubble=False):
    """For the session's screen, to draw it again."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, StateChanged)
