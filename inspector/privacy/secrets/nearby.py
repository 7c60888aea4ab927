"""A secret with no name of its own, which a call, a list or a phrase about secrets leads to."""

import re

from inspector.model.patterns import lazy_pattern
from inspector.privacy.secrets.values import is_location, is_stand_in, looks_random

_TOPIC = lazy_pattern(
    r"secret|passw|pwd|credential|hmac|fernet|cipher|jwt|token(?!iz)|auth(?!or\b|ors)"
    r"|\w\w[_-]?key|^key$",
    re.IGNORECASE,
)
_OTHER_TOPIC = lazy_pattern(
    r"(?:ids?|sha\d*|hash\w*|digest|commit|fingerprint|checksum|etag|signature|version|uuid|file"
    r"|path|name)[^\w,]*$|public|cache|idempot|page|cursor|foreign|primary_key|tokens\b",
    re.IGNORECASE,
)
_NEARBY = lazy_pattern(
    r"""
    (?P<between>
        [\w.:]{0,20} (?:[ ]?:?=[ ]?(?:new[ ])?[\w.:]{1,40})?     # an argument of a call
        ["']*+[ ]?[(,] [\w.:"'\[\]{}(, -]{0,120}? (?<=[(, ]) (?:[bru@]?["']++|%[qQ]\()
        (?:\w{1,20}:)?
      | [\w ()'@.-]{0,50}:[ ]*+ (?:\n\s*+(?:-[ ])?)? ["']*+ (?<!:)      # after a phrase
      | ["']*:[ ]?\[\s*["']+                                     # first in a list
      | [ ]?=[ ]?\{\s*["']*\w{1,20}["']*:[ ]?["']+                # first in a mapping
      | \n+(?=\S+(?:\n|"|$))                                     # alone on the next line
    )
    (?P<value> (?=[\w+/.~-]{0,40}\d) [\w+/.~-]{20,2000}+ ={0,2} ) (?![(\[:=])
    """,
    re.VERBOSE,
)
_OBJECT_ID = lazy_pattern(r"[a-z]{2,10}[_-](?![\da-f]{4}-)|\w+-[a-z]{3,}-")
_ANNOUNCED = lazy_pattern(
    r" (?:for|is|was|has|of) [\w '@.-]{1,50}: +(?=\S{0,40}\d)(?=\S{0,40}[A-Za-z])"
    r"""([^\s"'\\]{8,80})(?=$|[\n"])"""
)
"""As a program prints a password that it has made."""


def nearby_secret(text: str, name: str, end: int) -> tuple[int, int] | None:
    """`name` ends at `end` in the text."""
    if name.lower() == "password" and (announced := _ANNOUNCED.match(text, end)):
        return None if is_location(announced[1]) else announced.span(1)
    found = _NEARBY.match(text, end) if _TOPIC.search(name) else None
    if not found or _OTHER_TOPIC.search(name + found["between"]):
        return None
    value = found["value"]
    is_other = is_stand_in(value) or is_location(value) or _OBJECT_ID.match(value)
    return found.span("value") if looks_random(value) and not is_other else None
