"""Gives a recorded reply the present run's folders and generated ids, so that its calls work."""

import re
from collections.abc import Callable
from pathlib import Path

from inspector.analysis.comparison import newest_values
from inspector.analysis.turn import Turn
from inspector.analysis.volatile import folder_pattern
from inspector.model.canonical import Call, Text
from inspector.model.jsontext import Json, dumps, loads, try_loads
from inspector.model.pointer import replaced, resolve
from inspector.privacy.homes import USER
from inspector.privacy.secrets import placeholder
from inspector.proxy.interceptors.replay.digests import SteadyDigests
from inspector.proxy.interceptors.replay.folders import Folders

_SHORTEST_ID = 4
_WHOLE = r"(?:(?<![A-Za-z\d])|(?=\[))(?:{})(?:(?<=\])|(?![A-Za-z\d]))"
"""An id that is no part of a longer word or number, or a placeholder anywhere."""


class Renaming:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._names: dict[str, str] = {}
        """The present ones, by the recorded."""

    def learn(self, recorded: Turn, sent: Turn, digests: SteadyDigests) -> None:
        """From a request and its match: values that read the same have their ids in one order."""
        volatility = digests.volatility
        by_meaning: dict[str, list[Json]] = {}
        for value in newest_values(sent):
            by_meaning.setdefault(digests.read(value), []).append(value)
        for value in newest_values(recorded):
            if (old := volatility.generated(value)) and (
                alike := by_meaning.get(digests.read(value))
            ):
                new = volatility.generated(alike.pop(0))
                pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
                self._names |= {a: b for a, b in pairs if a != b and len(a) >= _SHORTEST_ID}
        # With two values for one kind of placeholder, a guess might give a tool the wrong one.
        for kind, (value, *others) in digests.redacted.removed.items():
            self._names.pop(placeholder(kind), None)
            if kind in ("custom", "user") and not others and "<" not in value:
                self._names[placeholder(kind)] = value

    def reply_body(self, turn: Turn) -> Json:
        """None if nothing in its calls or its text has to change."""
        user = self._names.get(USER)
        folders = (
            {} if user else {f"/{root}/{USER}": str(Path.home()) for root in ("home", "Users")}
        )
        folders |= self._folders.present_of
        paths = folder_pattern(folders)

        def rename(text: str) -> str:
            text = paths.sub(lambda found: folders.get(found[0], found[0]), text)
            if names := sorted(filter(text.__contains__, self._names), key=len, reverse=True):
                whole = _WHOLE.format("|".join(map(re.escape, names)))
                text = re.sub(whole, lambda found: self._names[found[0]], text)
            return text.replace(USER, user or Path.home().name)

        body = None
        for part in turn.reply.parts:
            if isinstance(part, Call) and not part.server:
                at, value = part.arguments_at, part.arguments_or_text
            elif isinstance(part, Text):
                at, value = part.pointer, part.text
            else:
                continue
            if _renamed(value, rename) != value:
                body = body or turn.reply_body()
                node = resolve(body, at)
                is_json_text = type(node) is str and type(try_loads(node)) is dict
                new = _renamed(loads(node) if is_json_text else node, rename)
                body = replaced(body, at, dumps(new) if is_json_text else new)
        return body


def _renamed(value: Json, rename: Callable[[str], str]) -> Json:
    if type(value) is dict:
        return {key: _renamed(item, rename) for key, item in value.items()}
    if type(value) is list:
        return [_renamed(item, rename) for item in value]
    if type(value) is int and (new := rename(str(value))).isdecimal():
        return int(new)
    return rename(value) if type(value) is str else value
