"""How a tool's failure is put in words, where no field marks it.

Each expression is matched at the start of a result, after any symbols. Words further in may be a
log or a file that the tool has read.
"""

_NAME = r"""[`'"]?[\w./:-]{1,80}[`'"]?"""
_WHAT = r"(?:tool|function|command|request|operation|query|script|action)"

OPENINGS = (
    # LangChain, LangGraph, Semantic Kernel, Microsoft's Agent Framework, AutoGen, LlamaIndex
    r"(?:Call id: \S+\s+|<tool_use_)?(?i:(?:[a-z]{2,12} )?(?:error|exception))"
    r"(?:\s*\Z|\s*[:>\]!]|\s+-\s|\s*\(?\d{3}\b)",
    # MCP's SDKs, Strands, LangChain's agents, smolagents
    r"(?i:(?:execution error in|(?:error|exception) "
    r"(?:(?!handling|logging|reporting|tracking)\w+ing|while|during|when|in tool|occurred))\b)",
    # The OpenAI Agents SDK, Semantic Kernel, CrewAI, LlamaIndex
    r"(?i:(?:an?|there was an|(?:i )?encountered(?: an)?) (?:unexpected |internal )?"
    r"(?:error|exception))\b",
    # An exception's own text, in Python, Java and JavaScript
    r"(?:[\w.]{1,80}\.)?[A-Z]\w{0,60}(?:Error|Exception|Timeout)(?::|\(|\s*\Z)",
    r"Traceback \(most recent call last\)|\[Errno -?\d+\]|MCP error -?\d+",
    r"error': ['\"]",  # A Python dictionary
    # Pydantic and Pydantic AI
    r"\d+ validation errors?\b",
    # The Vercel AI SDK, Haystack, Agno, opencode, Codex, and applications' own
    r"(?i:(?:sorry, )?(?:i )?(?:failed to|unable to|could not|couldn't|cannot) \w)",
    rf"(?i:(?:the )?{_WHAT}(?: call| execution| invocation)?(?: {_NAME})?(?: execution| call)?"
    r" (?:has )?(?:failed|error|timed out|raised|(?:was |is )?not found|does not exist))",
    r"(?i:(?:unknown|unsupported|no such|model tried to call unavailable) (?:tool|function|call))",
    r"(?i:(?:invalid|missing required) (?:tool |json |function )?(?:argument|input|param|json))",
    r"(?i:the (?:\S+ )?tool .{0,100}(?:not part of the provided|invalid arguments|are malformed))",
    r"(?i:timed out\b|timeout(?::|\s*\Z| after)|permission denied|connection refused|failed[:.])",
)
ENDINGS = ("Fix the errors and try again.", "Please fix your mistakes.")
"""Pydantic AI's, and LangGraph's."""
EXIT_STATUS = r"(?:Exit [cC]ode: |Process exited with code |\"exit_code\": ?)(-?\d+)"
"""In the few lines that Codex puts before a command's output."""

FAILURE_FLAGS = ("isError", "is_error", "failed")
SUCCESS_FLAGS = ("success", "ok", "successful")
FAILED_STATES = ("error", "failed", "failure")
ENVELOPE_KEYS = frozenset(
    (
        *("error", "errors", "status", "code", "message", "detail", "details", "type", "reason"),
        *("error_message", "error_code", "error_type", "status_code", "tool", "hint", "retryable"),
    )
)
"""An object with other keys as well may be a record that only tells of some failure."""
