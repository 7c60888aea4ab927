"""What differs between two runs of one loop, and says nothing about the loop."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from inspector.analysis.turn import Turn
from inspector.model.jsontext import Json, encode
from inspector.model.patterns import lazy_pattern
from inspector.providers.coding_agents import agent_of

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?)\.?"
)
_WEEKDAY = (
    r"(?:(?:Mon|Fri|Sun)(?:day)?|Tue(?:s|sday)?|Wed(?:nesday)?|Thu(?:rs|rsday)?|Sat(?:urday)?)"
)
_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_ZONE = r"(?:\s?[AaPp][Mm]\b)?(?:Z|[ ]?[+-]\d\d(?::?\d\d)?\b|[ ](?:UTC|[A-Z]{2,3}T)\b(?:[+-]\d+)?)?"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?{_ZONE}"
_SECONDS = r"(?:[mµun]s|s|secs?|(?:milli)?seconds?)\b"
_IS = r"""\\{0,3}["']?(?:[:=]| is| of)? {0,4}\\{0,3}["']?"""
_TIMES = lazy_pattern(
    rf"""(?<![A-Za-z\d])(?=[\dA-Z])(?:
        (?:{_WEEKDAY},?[ ])?
        (?: {_MONTH}[ ]+\d\d?[ ]+(?:{_CLOCK}(?:[ ]{_YEAR})?|{_YEAR})  # date, ls
          | (?: {_YEAR}[-/.]\d\d[-/.]\d\d | \d\d?[-/.]\d\d?[-/.]{_YEAR} | \d+年\d+月\d+日
              | (?:{_MONTH}[ ]{_DAY},?|{_DAY}[ ](?:of[ ])?{_MONTH},?|{_MONTH})[ ]{_YEAR} )
            (?:(?:T|,?[ ]|[ ]at[ ]){_CLOCK})? (?:,?[ ]\(?{_WEEKDAY}\b\)?)? )
      | (?=\d\d?:\d\d:\d\d){_CLOCK}
      | 20\d\d[01]\d[0-3]\d[T_-]\d{{6}}Z?
      | 1[6-9]\d{{8}}(?:\d{{3}}){{0,3}}(?:\.\d+)?(?!\d)                   # since the epoch
      | (?:\d+m[ ]?)?\d+\.\d+[ ]?{_SECONDS} | \d+[ ]?[mµn]s\b
    )""",
    re.VERBOSE,
)
_LABELLED_TIMES = lazy_pattern(
    rf"(?:[Tt]ime|[Nn]ow|[Ii]t is|[Ii]t's){_IS}({_CLOCK})"
    rf"|(?:Today is|[Cc]urrent (?:year|day){_IS}) ?({_WEEKDAY}|{_YEAR})\b"
    r"|(?:[Dd]uration|[Ee]lapsed|[Ll]atency|[Tt]ook|[Uu]ptime|(?:[Ww]all|[Ee]xecution|[Rr]un)"
    rf"[_ ]?[Tt]ime)(?:_?(?i:time|[mun]?s|sec|seconds))?{_IS}(\d[\d.]*(?:e-\d+)?(?: ?{_SECONDS})?)"
    r"| in (\d+s)\b"
)
"""A number that is volatile only by what stands before it: a table at 19:00 is not."""
_IDS = lazy_pattern(
    r"""(?<![A-Za-z\d])(
        [\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}
      | (?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,}+ | 0x[\da-f]{8,16}
      | [a-z]{2,10}_(?=[A-Za-z]*\d|(?:[a-z]*[A-Z]){5})[A-Za-z\d]{16,}+
      | 0[\dA-HJKMNP-TV-Z]{25}                                            # ULID
      | (?<=[/\\])tmp(?:\.[A-Za-z\d]{10}|[a-z\d_]{8})
    )(?![A-Za-z\d])""",
    re.VERBOSE,
)
_LABELLED_IDS = lazy_pattern(
    r"\b(?i:(?:request|trace|span|run|correlation|process)[_ -]?id|p[gp]?id|nonce)"
    rf"{_IS}((?=[\w-]{{0,64}}\d)[\w-]+)"
    r"|(?:localhost|127\.0\.0\.1):(\d{5})"
)
_FILE_OWNER = lazy_pattern(r"[-dl][-r][-w][-xsS][-rwxsStT]{6}[.+@]? +\d+ +(\S+ +\S+ +)(?=\d)")
"""In the output of `ls -l`."""
_ESCAPED_BREAK = lazy_pattern(r"(?<=\\[nt])")
"""In JSON a line break is a letter, which would run into the word after it."""
_BLANK_LINES = lazy_pattern(r"\n\s*\n")


def folder_pattern(folders: Iterable[str]) -> re.Pattern[str]:
    """Finds each as a whole path or the start of one, the longest first, in JSON too."""
    paths = (re.escape(each).replace("\\\\", r"\\+") for each in sorted(folders, key=len)[::-1])
    return re.compile(rf"(?:(?<![\w.~-])|(?<=\\[nt]))(?:{'|'.join(paths) or '(?!)'})(?!\.?[\w-])")


def _blanked(pattern: re.Pattern[str], token: str, text: str) -> str:
    """Each match, or the group of it that took part, gives way to the token."""

    def without_group(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return text[found.start() : start] + token + text[end : found.end()]

    return pattern.sub(without_group, text)


class Volatility:
    """Gives a value as text, with a token in the place of each volatile thing in it."""

    def __init__(
        self,
        kinds: Collection[str],
        turns: Iterable[Turn] = (),
        ignore: Sequence[str] = (),
        folders: Mapping[str, str] = {},
    ) -> None:
        """`kinds` may hold `dates`, `ids`, `folders`, and `clients` for those that sent `turns`.

        `folders` has a token for each path.
        """
        senders = {agent_of(turn.exchange.request_headers) for turn in turns}
        agents = sorted(filter(None, senders)) if "clients" in kinds else []
        self._ignored = [re.compile(pattern, re.MULTILINE) for pattern in ignore]
        self._folders = [
            (folder_pattern([path]), folders[path]) for path in sorted(folders, key=len)
        ]
        self.item_notes = {name for agent in agents for name in agent.fields}
        self.listing_tools = {name for agent in agents for name in agent.listing_tools}
        self._generated = [re.compile(each) for agent in agents for each in agent.generated]
        if "ids" in kinds:
            self._generated += _IDS, _LABELLED_IDS
        context = (re.compile(each, re.MULTILINE) for agent in agents for each in agent.context)
        self._patterns = [(pattern, "") for pattern in context]
        self._has_context = bool(agents or ignore)
        self._patterns += ((pattern, "<id>") for pattern in self._generated)
        if "dates" in kinds:
            self._patterns += (_TIMES, "<time>"), (_LABELLED_TIMES, "<time>")
        if "folders" in kinds:
            self._patterns.append((_FILE_OWNER, "<owner> "))

    def without_ignored(self, text: str) -> str:
        for pattern in self._ignored:
            text = pattern.sub("", text)
        return text

    def _pruned(self, value: Json) -> Json:
        if type(value) is dict:
            kept = (key for key in value if value[key] is not None and key != "cache_control")
            return {key: self._pruned(value[key]) for key in kept}
        if type(value) is list:
            return [self._pruned(item) for item in value]
        if type(value) is float and value.is_integer():
            return int(value)
        return self.without_ignored(value) if type(value) is str else value

    def spelled(self, value: Json) -> str:
        """As one text that still has all that is volatile, but for the folders."""
        value = self._pruned(value)
        if type(value) is not str:
            value = self.without_ignored(encode(value, sort=True).decode(errors="replace"))
        for folder, token in reversed(self._folders):
            value = folder.sub(token, value)
        return _ESCAPED_BREAK.sub("\n", value) if "\\" in value else value

    def steady(self, value: Json) -> str:
        text = self.spelled(value)
        for pattern, token in self._patterns:
            text = _blanked(pattern, token, text)
        # What is left out may leave blank lines, in one run and not in the other.
        return _BLANK_LINES.sub("\n", text).strip() if self._has_context else text

    def generated(self, value: Json) -> list[str]:
        """The names in it that a run has made up."""
        text = self.spelled(value)
        matches = (found for pattern in self._generated for found in pattern.finditer(text))
        return [found[found.lastindex or 0] for found in matches]
