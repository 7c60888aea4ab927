"""Every rule. A module lists its own in `RULES`, and is named here."""

from inspector.rules import (
    calls,
    choice,
    declarations,
    history,
    reasoning,
    replies,
    resent,
    schema,
    scripts,
    strict,
)

GROUPS = {
    "Declarations": declarations.RULES,
    "Schemas": schema.RULES,
    "Strict mode": strict.RULES,
    "Tool choice": choice.RULES,
    "Calls": calls.RULES,
    "Code mode": scripts.RULES,
    "Replies": replies.RULES,
    "History": history.RULES,
    "Resent content": resent.RULES,
    "Reasoning state": reasoning.RULES,
}
RULES = {rule.id: rule for group in GROUPS.values() for rule in group}
