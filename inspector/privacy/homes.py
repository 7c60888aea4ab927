"""The user's name in the path of a home folder. The text may be JSON, escapes and all."""

import re
from collections.abc import Iterator

from inspector.model.patterns import lazy_pattern
from inspector.privacy.secrets import placeholder

USER = placeholder("user")
_NAME = (
    r"(?P<name>(?:[A-Z][A-Z\d.-]+\\{0,7}/(?=[a-z]))?"  # A Windows domain may come first.
    r"(?:[\w@+-]|\\{1,4}u[\da-fA-F]{4})++"
    r"(?:\.(?!(?:html?|[jt]sx?|py|php|json|css|md)\b)[\w@+-]+)*+"
)
_SLASH = r"\\{0,7}/"
_UNIX = lazy_pattern(rf"/(?:home|Users){_SLASH}{_NAME}(?: [A-Z]\w+(?=\\*/))?)(?!\.\w)")
_PATH_START = lazy_pattern(
    r"""
    (?: ^ | [^\w.~@})/\\-] | // | ://file | \\[nrt] | \[[\d;]*[mK] | (?:[^\w-]|\\n|^)-[A-Z]
      | (?:---|\+\+\+|git)[ ][ab] | [ ]b )                    # as in a diff
    (?: \\*/(?: var | export | usr | mnt | nfs | gpfs | net | srv | data | System | Volumes | Data
              | cygdrive | @fs | [a-zA-Z] ) )* \\*$
    """,
    re.VERBOSE,
)
"""What stands before `/home` in an absolute path, and not in a URL or a project's own folders."""
_ROUTE = lazy_pattern(
    r"""(?:\b(?:GET|POST|PUT|PATCH|DELETE) |(?:href=|\.(?:get|post)\()\\*["'])$"""
)
_OTHERS = (
    lazy_pattern(
        rf"(?:\b[A-Za-z]:|wsl[$.]\w*\\+[\w.-]+)(?P<gap>\\{{1,8}}?)(?:[uU]sers|home)(?P=gap){_NAME}"
        r'(?:(?: \w+){1,2}(?=\\+[A-Z.])|(?: [A-Z]\w+){1,2}(?=(?P=gap)[^\\"]))?)'
    ),
    lazy_pattern(r"%2F(?:home|Users)%2F(?P<name>[\w.-]+)"),
    # Claude Code names a project's folder after its path.
    lazy_pattern(r"(?<![\w-])(?:[A-Z]-)?-(?:home|Users)-(?P<name>\w+)(?=-)"),
)
_HOME = lazy_pattern(r"(?:/home/|/Users/|[A-Z]:\\Users\\)[^/\\]+|/root\b")
_NOBODYS = lazy_pattern(r"Shared|Public|Default|linuxbrew|\d+")


def home_names(text: str) -> Iterator[re.Match[str]]:
    """Each has the group `name`."""
    if "home" not in text and "sers" not in text:
        return
    for found in _UNIX.finditer(text):
        before = text[max(0, found.start() - 60) : found.start()]
        is_home = _PATH_START.search(before) and not _ROUTE.search(before)
        if is_home and not _NOBODYS.fullmatch(found["name"]):
            yield found
    others = (found for shape in _OTHERS for found in shape.finditer(text))
    yield from (found for found in others if not _NOBODYS.fullmatch(found["name"]))


def home_in(path: str) -> str:
    """The home folder that a path lies in, redacted or not. Empty if it is in none."""
    found = _HOME.match(path)
    return found[0] if found else ""
