"""Whether a result says that its tool has failed."""

import re
from functools import cache
from typing import Literal

from inspector.analysis.turn import Turn
from inspector.model.canonical import Result
from inspector.model.jsontext import Object, as_object, as_text, try_loads
from inspector.providers import tool_errors
from inspector.providers.coding_agents import agent_of

type Failure = Literal["marked", "inferred"]

_OPENING_LENGTH = 300
_LONGEST_ERROR = 20_000
_WRAPPERS = ("result", "output", "content", "text")


@cache
def _opening() -> re.Pattern[str]:
    return re.compile(rf"[^\w\s#/]{{0,3}} ?(?:{'|'.join(tool_errors.OPENINGS)})")


def failure_of(result: Result, turn: Turn) -> Failure | None:
    """`turn` is one of the client that has sent the result."""
    if result.is_error:
        return "marked"
    return "inferred" if tells_of_failure(result.text) and not marks_failures(turn) else None


def marks_failures(turn: Turn) -> bool:
    """The coding agents set the mark wherever their dialect has one."""
    exchange = turn.exchange
    is_transcript = exchange.rebuilt is not None and exchange.rebuilt.agent is not None
    is_agent = is_transcript or agent_of(exchange.request_headers) is not None
    return is_agent and turn.dialect.has("error-results")


def tells_of_failure(text: str, depth: int = 0) -> bool:
    opening = text[:_OPENING_LENGTH].lstrip()
    if opening.startswith(("{", '"')) and depth < 2 and len(text) < _LONGEST_ERROR:
        if type(value := try_loads(text)) is str:
            return tells_of_failure(value, depth + 1)
        if value is not None:
            return _is_error_object(value, depth)
    if "ode" in opening and (status := re.search(tool_errors.EXIT_STATUS, opening)):
        # A silent 1 is how grep, diff and test say no.
        return status[1] != "0" and not (
            status[1] == "1" and text.rstrip().endswith(("Output:", status[0]))
        )
    return bool(_opening().match(opening)) or text[-40:].rstrip().endswith(tool_errors.ENDINGS)


def _is_error_object(fields: Object, depth: int) -> bool:
    get = fields.get
    if any(get(flag) is True for flag in tool_errors.FAILURE_FLAGS):
        return True
    if flags := [get(flag) for flag in tool_errors.SUCCESS_FLAGS if type(get(flag)) is bool]:
        return not flags[0]
    if type(status := get("exit_code", as_object(get("metadata")).get("exit_code"))) is int:
        return status != 0
    if len(fields) == 1 and (wrapped := next(filter(None, map(get, _WRAPPERS)), None)):
        inner = as_object(wrapped)
        return (
            _is_error_object(inner, depth)
            if inner
            else tells_of_failure(as_text(wrapped), depth + 1)
        )
    has_failed = as_text(get("status")).lower() in tool_errors.FAILED_STATES
    others = [key for key in fields if key not in tool_errors.ENVELOPE_KEYS and fields[key]]
    if get("error") or get("error_message"):
        return not others or (
            next(iter(fields)) == "error" and type(get("error")) not in (int, float)
        )
    return not others and (has_failed or (type(get("errors")) is list and bool(get("errors"))))
