"""The rules. Importing a module here registers the rules in it."""

from inspector.analysis.rules import (
    calls,
    choice,
    declarations,
    history,
    reasoning,
    replies,
    resent,
    schema,
    strict,
)
from inspector.analysis.rules.base import RULES

GROUPS = {
    "Declarations": declarations,
    "Schemas": schema,
    "Strict mode": strict,
    "Tool choice": choice,
    "Calls": calls,
    "Replies": replies,
    "History": history,
    "Resent content": resent,
    "Reasoning state": reasoning,
}

__all__ = ["GROUPS", "RULES"]
