"""What the coding agents put in their traffic besides the user's work.

Seen in Claude Code 2.1.358, Codex 0.177.4, Gemini CLI 0.72.0 and opencode 1.19.5, which
tests/agents runs. Texts are regular expressions in which `^` and `$` fit every line.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from inspector.model.exchange import Headers, header
from inspector.model.patterns import lazy_pattern


class CodingAgent(NamedTuple):
    user_agent: str
    context: tuple[str, ...] = ()
    """What it says of the machine, the user's set-up and the run."""
    generated: tuple[str, ...] = ()
    """Names that it makes up and that the model may use in a call. Group 1 is the name."""
    fields: tuple[str, ...] = ()
    """Its own notes on a history item."""
    home: str = ""
    """Group 1 is the user's home folder."""
    spawning_tools: tuple[str, ...] = ()
    listing_tools: tuple[str, ...] = ()
    """Their declarations list what is installed, in no fixed order, so only their names count."""
    thread_header: str = ""
    """Tells one of its agents from another, though a fork resends its parent's history."""
    sub_agent_header: str = ""
    key_variable: str = ""
    """Where it looks for a key, if that is not its provider's variable."""
    notes_at: str = ""
    """Where a request says what it is for."""
    title: str = ""
    """In those notes, for a request that asks for a title."""
    compaction: str = ""
    """Asks for a summary of a history, in its last items."""


def _element(name: str) -> str:
    return rf"(?s:<{name}>(?:(?!</?{name}>).)*+</{name}>)"


def _section(opening: str) -> str:
    """From this line to the next blank one."""
    return rf"^{opening}.*\n*(?:.+\n?)*+"


def _cut_output(mark: str) -> str:
    """All of it, since where it is cut depends on the ids, times and paths in it."""
    return rf"\A(?s:.*?{mark}.*)"


_MACHINE = r"^[ -]*(?:Is a git repository|Is directory a git repo|Platform|Shell|OS Version): .*"

CODING_AGENTS = (
    CodingAgent(
        "claude-cli/",
        context=(
            r"x-anthropic-billing-header:.*",
            # A reminder that holds the user's own instructions is part of the prompt.
            r"(?s:<system-reminder>(?:(?!</?system-reminder>|Contents of ).)*+</system-reminder>)",
            r"(?:# gitStatus\n|gitStatus: )(?s:.{0,9000}?)Recent commits:\n(?:.+\n?)*+",
            r"^# userEmail\n.*",
            _MACHINE,
            _section("The following (?:skills|deferred tools) are (?:now )?available"),
            _section("Available agent types for the Agent tool"),
            r"^When you launch multiple agents for independent work.*",
        ),
        generated=(
            r"(?:agentId: |with to: '|background with ID: |<task-id>)(\w+)",
            r"(?:/tasks|/tool-results)/(\w+)\.(?:output|txt|json)",
            r"(?:\b(?:task|shell|bash)_id|[Ss]topped task)\W{1,6}(\w+)",
            r"(/claude-\d+/[\w\[\]:-]+)/",
            r"\.claude/projects/([^/\s]+)",
        ),
        home=r"([^\s`]+)/\.claude/projects/",
        spawning_tools=("Agent", "Task"),
        thread_header="x-claude-code-agent-id",
        sub_agent_header="x-claude-code-agent-id",
        compaction="Your task is to create a detailed summary of (the|this) ",
    ),
    CodingAgent(
        r"\bcodex[_-]",
        context=(
            _element("environment_context"),
            _element("skills_instructions"),
            _element("command_sessions"),
            _cut_output(r"…\d+ tokens truncated…"),
            r'(?:Chunk ID: |"chunk_id":")\w+',
            r'(?:Original token count: |"original_token_count":)\d+',
        ),
        generated=(r"(?:with session ID|\bsession_id)\W{1,4}(\d+)\b",),
        fields=("id", "internal_chat_message_metadata_passthrough"),
        home=r"`([^`\n]+)/\.codex/skills",
        spawning_tools=("spawn_agent",),
        key_variable="CODEX_API_KEY",
        notes_at="/client_metadata/x-codex-turn-metadata",
        title='"thread_title"',
        thread_header="thread-id",
        sub_agent_header="x-codex-parent-thread-id",
        compaction="performing a CONTEXT CHECKPOINT COMPACTION|(?m:^compaction_trigger$)",
    ),
    CodingAgent(
        "GeminiCLI",
        context=(
            r"^(?:Today's date is|My operating system is:) .*",
            r"^Showing up to \d+ items.*\n+.*\n(?:[├└│ ].*\n?)*+",
            _section("# Git Repository"),
            _cut_output(r"\[[\d,]+ characters omitted\]"),
            _element("available_skills"),
        ),
        generated=(r"\.gemini/tmp/([^/\s]+)", r"_(\d{13})_\d"),
        home=r"directory is: (.+)/\.gemini/tmp/",
        spawning_tools=("invoke_agent",),
        listing_tools=("activate_skill",),
        compaction="generate the (updated )?<state_snapshot>",
    ),
    CodingAgent(
        "opencode/",
        context=(
            _MACHINE,
            r"^ *Workspace root folder: .*",
            r"OS: \w+, Shell: \w+",
            _element("available_skills"),
        ),
        spawning_tools=("task",),
        thread_header="x-opencode-session-id",
        sub_agent_header="x-opencode-parent-session-id",
    ),
)
SPAWNING_TOOLS = tuple(name for agent in CODING_AGENTS for name in agent.spawning_tools)


class DaemonOption(NamedTuple):
    option: str
    """It keeps the agent from using a shared background process."""
    not_with: tuple[str, ...]
    """Arguments that refuse it, or do not need it."""


DAEMON_OPTIONS = {
    "codex": DaemonOption(
        "--no-daemon", ("exec", "app-server", "queue", "remote-control", "--remote")
    )
}
"""By the program's name."""


class CodeMode(NamedTuple):
    declaration: re.Pattern[str]
    """Finds each tool's name in the description of the tool that runs scripts."""
    omission: str
    """That description has this where it does not list them all."""
    separator: str
    """Between a namespace and a tool's name."""
    failure: str
    """How a failed script's result begins."""
    reason: str


CODE_MODE = CodeMode(
    lazy_pattern(r"declare const tools: \{ ([\w$]+)\("),
    "nested tools may be omitted",
    "__",
    "Script failed",
    "Script error:",
)
"""Codex's."""

WORKING_FOLDER = lazy_pattern(
    r"(?:[Ww]orking directory: |<cwd>|Workspace Directories:\*\*\n +- )"
    r"((?:/|[A-Za-z]:\\)[^\n<]*[^\s<.])(?=$|<)",
    re.MULTILINE,
)
"""How they tell the model where it works."""


def agent_of(headers: Headers) -> CodingAgent | None:
    return _by_user_agent(header(headers, "user-agent"))


@lru_cache(maxsize=64)
def _by_user_agent(name: str) -> CodingAgent | None:
    return next((agent for agent in CODING_AGENTS if re.search(agent.user_agent, name)), None)
