"""Code mode: the model calls one tool with a script, and the script calls the real tools."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from inspector.analysis.turn import Turn
from inspector.model.canonical import Call, Result
from inspector.model.patterns import lazy_pattern
from inspector.providers.coding_agents import CODE_MODE

_TOKEN = lazy_pattern(
    r"""//.*|/\*(?s:.*?)(?:\*/|\Z)                                  # comments
    | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'? | `(?:[^`\\]|\\(?s:.))*+`?   # strings
    | (?<![\w.$])tools(?:\??\.([\w$]+) | \[["']([\w$]+)["']\])\s*\(""",
    re.VERBOSE,
)
_OWN_VARIABLE = lazy_pattern(r"\b(?:const|let|var)\s+tools\b|\btools\)?\s*=>")


class Script(NamedTuple):
    calls: Counter[str]
    """How often its text calls each tool. A loop counts once."""
    undeclared: list[str]
    declared: frozenset[str]
    is_list_whole: bool
    """False where the declaration says that it leaves some tools out."""


@lru_cache(maxsize=16)
def _declared_in(description: str) -> frozenset[str]:
    return frozenset(CODE_MODE.declaration.findall(description))


def script_of(call: Call, turn: Turn) -> Script | None:
    tool = turn.tool_for(call) if call.kind == "custom" else None
    if tool is None or not (declared := _declared_in(tool.description)):
        return None
    text = call.text or ""
    calls = Counter(filter(None, map("".join, _TOKEN.findall(text))))
    is_whole = CODE_MODE.omission not in tool.description
    unknown = [] if _OWN_VARIABLE.search(text) else [n for n in calls if n not in declared]
    # The tools that are left out belong to a namespace, such as an MCP server's.
    undeclared = [name for name in unknown if is_whole or CODE_MODE.separator not in name]
    return Script(calls, undeclared, declared, is_whole)


def script_failure(result: Result) -> str | None:
    """Why the script failed, if this result says that it did. Empty if it gives no reason."""
    if not result.text.startswith(CODE_MODE.failure):
        return None
    return result.text.partition(CODE_MODE.reason)[2].strip().partition("\n")[0]
