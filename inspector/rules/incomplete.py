"""Which rules stay silent on a request that was rebuilt from less than the wire."""

from collections.abc import Collection
from functools import cache

from inspector.model.exchange import Exchange
from inspector.model.provenance import Lack
from inspector.rules import (
    arguments,
    budgets,
    calls,
    choice,
    declarations,
    demands,
    failing,
    history,
    loops,
    overflow,
    prompt_cache,
    reasoning,
    replies,
    scripts,
    shape,
    suspects,
    values,
)
from inspector.rules.registry import RULES
from inspector.rules.rejections import PROVIDER_ERROR
from inspector.rules.rule import Rule

_BY_MEANING = {
    *(*arguments.RULES, *calls.RULES, *loops.RULES),
    *(*budgets.RULES, *prompt_cache.RULES, *overflow.RULES, *failing.RULES),
    *(history.MISSING_RESULT, history.ORPHAN_RESULT, history.DUPLICATE_RESULT),
    *(history.RESULT_ORDER, history.DUPLICATE_CALL_ID, history.RESULT_ECHO, scripts.SCRIPT_FAILED),
    *(PROVIDER_ERROR, replies.REPLY_FAILED, replies.REFUSAL, replies.CALL_AS_TEXT),
    *(replies.UNREADABLE_BODY, values.ARGUMENT_GARBLED, values.RESULT_SERIALIZED),
} - {calls.CALL_ID, loops.CALLS_IGNORED}
"""These go by what is said, however it is spelt. A new rule is not among them until it is added."""

_NEEDING: dict[Lack, Collection[Rule]] = {
    "declarations": (
        *(calls.UNKNOWN_TOOL, scripts.SCRIPT_UNKNOWN_TOOL, shape.TOOLS_MISSING),
        *(choice.CHOICE_UNDECLARED, choice.CHOICE_WITHOUT_TOOLS, declarations.SCHEMA_DRIFT),
        *(history.UNVERIFIABLE, history.SERVER_CALL_OPEN, demands.REFUSED_MESSAGE),
    ),
    "settings": (
        *(*choice.RULES, *reasoning.RULES, *demands.RULES),
        *(suspects.REQUEST_TYPE, shape.PREFILL, shape.MAX_TOKENS),
    ),
    "exact fields": {*RULES.values()} - _BY_MEANING,
    "earlier history": (history.ORPHAN_RESULT,),
    "long results": (values.RESULT_SERIALIZED,),
}
_READ_BYTES = 8_000


@cache
def _needing(lacks: tuple[Lack, ...]) -> tuple[Rule, ...]:
    return tuple(rule for rule in RULES.values() if any(rule in _NEEDING[each] for each in lacks))


def silenced(exchange: Exchange) -> tuple[Rule, ...]:
    """A rule does speak where the provider has refused the request in that rule's own words."""
    if exchange.rebuilt is None:
        return ()
    rules = _needing(exchange.rebuilt.lacks)
    if exchange.status == 200 or not exchange.received:
        return rules
    said = exchange.response[:_READ_BYTES].decode(errors="replace").lower()
    named = {rule for rule in rules if any(words.lower() in said for words in rule.signatures)}
    # What is missing from the source would be blamed on the request.
    named -= {*_NEEDING["earlier history"], shape.TOOLS_MISSING, choice.CHOICE_WITHOUT_TOOLS}
    return tuple(rule for rule in rules if rule not in named)
