"""Which recorded folders the present working and home folders stand for.

A recording does not say where it was made. But where a request names a present folder, the
recorded request has its own between the same words.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, permutations
from pathlib import Path

from inspector.analysis.comparison import newest_values
from inspector.analysis.turn import Turn
from inspector.analysis.volatile import Volatility, folder_pattern
from inspector.privacy.homes import home_in, home_names
from inspector.providers.coding_agents import WORKING_FOLDER, agent_of

_PATH = r"""((?:/|[A-Za-z]:\\)[^\n"'`<>]{1,400}?)"""
_CONTEXTS = ((24, 24), (4, 4), (12, 1))
"""Characters before and after. The short ones are for a path with a difference close by."""
_MOST_SEARCHES, _MOST_VOTES = 200, 8
_AS_TEXT = Volatility(())


def _text_of(turn: Turn) -> str:
    return "\n".join(map(_AS_TEXT.spelled, newest_values(turn)))


def _beside(text: str) -> str:
    return re.sub(r"\d+", r"\\d+", re.escape(text))


def _counterparts(found: re.Match[str], recorded: str) -> list[str]:
    """The paths that the recorded text has in the place of this one."""
    text, (start, end) = found.string, found.span()
    for lead, trail in _CONTEXTS:
        before = text[max(0, start - lead) : start].rpartition("\n")[2]
        after = text[end : end + trail].partition("\n")[0]
        opening = "^" if len(before) < lead else ""
        ending = "$" if len(after) < trail else ""
        shape = f"{opening}{_beside(before)}{_PATH}{_beside(after)}{ending}"
        if paths := re.findall(shape, recorded, re.MULTILINE):
            return list(dict.fromkeys(paths))
    return []


def _may_be(recorded: str, present: str, text: str) -> bool:
    """A path with more words after it, or a part of the present folder, is a changed prompt."""
    if recorded == present or any(found[1] == recorded for found in WORKING_FOLDER.finditer(text)):
        return True
    has_words = " " in re.split(r"[/\\]", recorded)[-1] or " /" in recorded
    is_related = any(folder_pattern([a]).match(b) for a, b in permutations((recorded, present)))
    return not is_related and (not has_words or text.count(recorded) > 1)


class Folders:
    def __init__(self, *, is_on: bool) -> None:
        self.present_of: dict[str, str] = {}
        """By recorded folder."""
        self._working, self._home = str(Path.cwd()), str(Path.home())
        self._unpaired = {"working", "home"} if is_on else set()
        self._searches_left = _MOST_SEARCHES if is_on else 0
        self._roles: dict[str, set[str]] = {"working": set(), "home": set()}

    @property
    def tokens(self) -> dict[str, str]:
        """For the present and the recorded ones. A run in the home folder has one for both."""
        working, home = self._roles.values()
        return dict.fromkeys(home, "<folder>" if working & home else "<home>") | dict.fromkeys(
            working, "<folder>"
        )

    def learn(self, turn: Turn, recorded: Iterable[Turn]) -> bool:
        """From a request and the recorded ones that it may mean. True if more is known now."""
        if not (self._unpaired and self._searches_left > 0):
            return False
        text = _text_of(turn)
        self._take_at_its_word(turn, text)
        present = {"working": self._working, "home": self._home}
        paths = (path for path in present.values() if Path(path).name)
        mentions = list(folder_pattern(paths).finditer(text))
        wanted = {present[role] for role in self._unpaired}
        if not (mentions := [found for found in mentions if found[0] in wanted]):
            return False
        before, other = self.tokens, "\n".join(map(_text_of, recorded))
        for role, path in present.items():
            if role in self._unpaired:
                self._pair(role, path, (found for found in mentions if found[0] == path), other)
        return self.tokens != before

    def _take_at_its_word(self, turn: Turn, text: str) -> None:
        """The agent may have been started elsewhere, or by someone else, than the replay."""
        agent = agent_of(turn.exchange.request_headers)
        if "working" in self._unpaired and (found := WORKING_FOLDER.search(text)):
            self._working = found[1]
        if agent and agent.home and (found := re.search(agent.home, text)):
            self._home = found[1]
        elif "home" in self._unpaired and self._home not in text:
            named = (home_in(found[0]) for found in home_names(text))
            self._home = next(filter(None, named), self._home)

    def _pair(self, role: str, path: str, mentions: Iterator[re.Match[str]], other: str) -> None:
        votes: Counter[str] = Counter()
        for found in islice(mentions, _MOST_VOTES):
            self._searches_left -= 1
            votes.update(each for each in _counterparts(found, other) if _may_be(each, path, other))
        if role == "working" and (stated := WORKING_FOLDER.search(other)) and stated[1] in votes:
            votes = Counter([stated[1]])
        if votes:
            recorded = path if path in votes else votes.most_common(1)[0][0]
            self._note(role, recorded, path)
            if "home" in self._unpaired and (home := home_in(recorded)) and home != recorded:
                self._note("home", home, self._home)

    def _note(self, role: str, recorded: str, present: str) -> None:
        self._unpaired.discard(role)
        self.present_of.setdefault(recorded, present)
        self._roles[role] = {recorded, present}
