"""The four coding agents: how each is installed, set up to stay offline, and run."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

TASK = "Survey this project and check ticket T-7."
_MCP = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
_SERVERS = {"mcpServers": {"desk": {"command": _MCP[0], "args": _MCP[1:]}}}


class Program(NamedTuple):
    package: str
    command: tuple
    """The first word is a path under `node_modules`. The task follows the last."""
    variables: dict
    files: dict
    """By path under the home folder."""


PROGRAMS = {
    "claude-code": Program(
        "@anthropic-ai/claude-code@2.1.358",
        (
            *("@anthropic-ai/claude-code-linux-x64/claude", "--mcp-config", json.dumps(_SERVERS)),
            *("--allowedTools", "Bash,Read,Agent,mcp__desk__lookup", "-p"),
        ),
        dict.fromkeys(
            (
                *("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"),
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            ),
            "1",
        ),
        {},
    ),
    "codex": Program(
        "@openai/codex@0.177.4",
        (".bin/codex", "exec", "--skip-git-repo-check", "-s", "danger-full-access"),
        {},
        {
            ".codex/config.toml": f"""
                check_for_update_on_startup = false
                analytics.enabled = false
                feedback.enabled = false
                features.plugins = false
                [mcp_servers.desk]
                command = {json.dumps(_MCP[0])}
                args = {json.dumps(_MCP[1:])}
                default_tools_approval_mode = "approve"
            """
        },
    ),
    "gemini-cli": Program(
        "@google/gemini-cli@0.72.0",
        (".bin/gemini", "-y", "-p"),
        {"GEMINI_CLI_TRUST_WORKSPACE": "true"},
        {
            ".gemini/settings.json": json.dumps(
                {
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": False},
                    "telemetry": {"enabled": False},
                    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                    **_SERVERS,
                }
            )
        },
    ),
    "opencode": Program(
        "opencode-ai@1.19.5",
        ("opencode-linux-x64/bin/opencode", "run", "-m", "anthropic/claude-sonnet-4-5"),
        {
            "npm_config_offline": "true",
            **{
                f"OPENCODE_DISABLE_{name}": "1"
                for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
            },
        },
        {
            ".config/opencode/opencode.json": json.dumps(
                {"mcp": {"desk": {"type": "local", "command": _MCP}}}
            )
        },
    ),
}
