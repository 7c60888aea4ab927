"""Files into an analysed session, at once."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from inspector.dialects.detection import dialect_of
from inspector.dialects.endpoints import unread_api_of
from inspector.importers.folders import expanded
from inspector.importers.source import Source, label_of, merged
from inspector.model.errors import InspectorError, NoTrafficError
from inspector.model.exchange import Exchange
from inspector.providers.limits import PROFILES, Profile
from inspector.rules.registry import RULES
from inspector.rules.session import Session
lazy from inspector.storage.price_cache import remembered


def load_profile(name: str | None) -> Profile:
    """A built-in profile by its name, or a user's TOML file."""
    profile = _read_profile(name)
    profile.prices.look_up = lambda question: remembered(question)  # Imported on first use.
    return profile


shared_profile = cache(load_profile)
"""For a command that reads many files, in any of its processes."""


def _read_profile(name: str | None) -> Profile:
    if name is None or name.lower() in PROFILES:
        return Profile((name or "current").lower())
    try:
        data = Path(name).read_bytes()
        return Profile.from_toml(data.decode(json.detect_encoding(data)), RULES.keys())
    except OSError as problem:
        hint = f"give a file, {' or '.join(PROFILES)}"
        raise InspectorError(f"{name}: {problem.strerror}; {hint}") from None
    except (InspectorError, UnicodeDecodeError) as problem:
        raise InspectorError(f"{name}: {problem}") from None


def load_exchanges(
    names: Sequence[str], progress: Callable[[float], None] | None = None
) -> tuple[list[Exchange], list[str]]:
    """The exchanges, of which at least one is a turn, and what could not be read."""
    files = expanded(names)
    exchanges: list[Exchange] = []
    problems: list[str] = []
    for done, file in enumerate(files):
        try:
            source = Source(file.name)
            for exchange in source.read():
                if exchange:
                    exchanges.append(exchange)
                elif progress:
                    progress((done + source.progress) / len(files))
            problems += (f"{source.label}: {problem}" for problem in source.problems)
        except InspectorError as problem:
            if not file.is_in_folder:
                raise
            problems += [] if isinstance(problem, NoTrafficError) else [str(problem)]
    if len(files) > 1:
        exchanges = merged(exchanges)
    if not any(map(dialect_of, exchanges)):
        held = "no exchange in it asks a model to generate" if exchanges else "it holds no exchange"
        if apis := dict.fromkeys(filter(None, map(unread_api_of, exchanges))):
            held = f"its requests are in {' and '.join(apis)}, which inspector cannot read"
        labels = ", ".join(map(label_of, names))
        if problems or apis:
            raise InspectorError(problems[0] if problems else f"{labels}: {held}")
        raise NoTrafficError(f"{labels}: {held}")
    return exchanges, problems


def load_session(
    names: Sequence[str],
    profile: Profile | None = None,
    progress: Callable[[float], None] | None = None,
) -> Session:
    exchanges, problems = load_exchanges(names, progress)
    session = Session.of(exchanges, profile)
    session.read_problems[:0] = problems
    return session
