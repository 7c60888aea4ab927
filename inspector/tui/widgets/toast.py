"""A notification that is safe to show at the moment when it expires."""

from textual.notifications import Notification

_SHORTEST_SECONDS = 0.05


class Toast(Notification):
    """Textual 8.2 sets a timer for `time_left`, and one with a negative delay freezes the app."""

    @property
    def has_expired(self) -> bool:
        return super().time_left <= 0

    @property
    def time_left(self) -> float:
        return max(super().time_left, _SHORTEST_SECONDS)
