"""Where the coding agents keep their own transcripts, and the dialects to rebuild in."""

import re
from typing import NamedTuple

from inspector.dialects import DIALECTS
from inspector.dialects.anthropic import usage
from inspector.dialects.base import Dialect


class TranscriptStore(NamedTuple):
    agent: str
    dialect: Dialect
    variable: str
    """It names another home for the agent's files."""
    home: str
    """The usual one, under the user's."""
    inside: str
    """What the variable's folder holds."""
    pattern: str


CLAUDE_CODE = TranscriptStore(
    "Claude Code", DIALECTS["anthropic"], "CLAUDE_CONFIG_DIR", ".claude", "projects", "*/*.jsonl"
)
read_claude_usage = usage.read_usage
CODEX = TranscriptStore(
    "Codex", DIALECTS["openai-responses"], "CODEX_HOME", ".codex", "sessions", "**/rollout-*.jsonl"
)
GEMINI_CLI = TranscriptStore(
    "Gemini CLI",
    DIALECTS["gemini"],
    "GEMINI_CLI_HOME",
    "",
    ".gemini/tmp",
    "*/chats/session-*.json*",
)
OPENCODE = TranscriptStore(
    "opencode", DIALECTS["openai-chat"], "XDG_DATA_HOME", ".local/share", "opencode", "opencode.db"
)

_DIALECTS_BY_WORDS = {
    "bedrock|aws": "bedrock-converse",
    "anthropic|(vertex|gcp).* claude": "anthropic",
    "gemini|google|vertex|gcp": "gemini",
}


def dialect_for(provider: str, model: str = "") -> Dialect:
    """The one to rebuild in, for a provider's name as a framework or a span gives it."""
    said = f"{provider[:80]} {'claude' if 'claude' in model else ''}".lower()
    fitting = (name for words, name in _DIALECTS_BY_WORDS.items() if re.search(words, said))
    return DIALECTS[next(fitting, "openai-chat")]
