"""What OpenAI refuses in both of its dialects. Source: its structured outputs guide."""

from inspector.dialects.constraints import (
    LOOKAROUND,
    STRICT_FORMATS,
    Constraints,
    Refusal,
    StrictMode,
)
from inspector.model.canonical import Role
from inspector.model.jsontext import Object, as_text, dumps

OPENAI_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_STRICT_BANS = {
    *("allOf", "not", "if", "then", "else"),
    *("dependentRequired", "dependentSchemas", "propertyNames"),
}


def _strict_refusal(schema: Object, keyword: str) -> Refusal | None:
    """A warning where the refusal is only reported at second hand."""
    value = schema[keyword]
    if keyword in _STRICT_BANS:
        return f"`{keyword}`", "error"
    if keyword in ("oneOf", "uniqueItems"):
        return f"`{keyword}`", "warning"
    if keyword == "format" and as_text(value) not in STRICT_FORMATS:
        return f"the format {dumps(value)[:70]}", "error"
    if keyword == "pattern" and LOOKAROUND.search(as_text(value)):
        return "a lookaround in `pattern`", "warning"
    if "$ref" in schema and keyword not in ("$ref", "$defs", "definitions"):
        return f"`{keyword}` beside `$ref`", "error"
    return None


OPENAI_CONSTRAINTS = Constraints().plus(
    *("custom-tools", "parallel-switch", "allowed-subset", "system-messages", "sampling"),
    *("text-arguments", "strict-mode", "strict-requires-all", "needs-array-items"),
    *("expects-root-type", "needs-legal-resent-names", "takes-duplicate-tools"),
    unique_call_ids="message",
    id_lengths=(40, 64),
    root_bans=("oneOf", "anyOf", "allOf", "enum", "not"),
    strict=StrictMode(refusal=_strict_refusal, requires_types=True, is_usual=True),
)
