"""Times, as the exporters write them."""

from datetime import UTC, datetime


def iso_time(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def milliseconds(seconds: float) -> float:
    rounded = round(seconds * 1000, 1)
    return int(rounded) if rounded == int(rounded) else rounded
