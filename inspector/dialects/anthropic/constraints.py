"""What Anthropic refuses. Source: its guides to tool use and to structured outputs."""

from inspector.dialects.constraints import (
    LOOKAROUND,
    STRICT_FORMATS,
    Constraints,
    Refusal,
    StrictMode,
)
from inspector.model.jsontext import Object, as_list, as_object, as_text, dumps
from inspector.model.patterns import lazy_pattern
from inspector.model.schemas import BOUNDS

_STRICT_BANS = {
    *("oneOf", "not", "minLength", "maxLength", "maxItems", "uniqueItems", "contains"),
    *("minContains", "maxContains", *BOUNDS),
}
_BACKREFERENCE_OR_BOUNDARY = lazy_pattern(r"(?<!\\)(?:\\\\)*\\[1-9bBk]")


def _refused(schema: Object, keyword: str) -> str | None:
    value = schema[keyword]
    if keyword in _STRICT_BANS:
        return f"`{keyword}`"
    if keyword == "format" and as_text(value) not in (*STRICT_FORMATS, "uri"):
        return f"the format {dumps(value)[:70]}"
    if keyword == "pattern" and LOOKAROUND.search(as_text(value)):
        return "a lookaround in `pattern`"
    if keyword == "pattern" and _BACKREFERENCE_OR_BOUNDARY.search(as_text(value)):
        return "a backreference or word boundary in `pattern`"
    if keyword == "minItems" and value not in (0, 1):
        return "`minItems` above 1"
    if keyword == "enum" and any(type(item) in (dict, list) for item in as_list(value)):
        return "an object or array in `enum`"
    if keyword == "anyOf" and {"type", "properties"} & schema.keys():
        return "`anyOf` beside `type` or `properties`"
    members = [as_object(member) for member in as_list(value)] if keyword == "allOf" else []
    if len(members) > 1 and any({"$ref", "anyOf", "allOf"} & member.keys() for member in members):
        return "an `allOf` of several members that holds `$ref`, `anyOf` or `allOf`"
    return None


def _strict_refusal(schema: Object, keyword: str) -> Refusal | None:
    return (what, "error") if (what := _refused(schema, keyword)) else None


CONSTRAINTS = Constraints().plus(
    *("parallel-switch", "error-results", "media-results", "input-examples", "tool-search"),
    *("running-results", "open-server-calls", "echoed-results", "strict-mode", "strict-budget"),
    *("serves-claude", "thinking-budget", "kept-thinking", "signed-thinking", "stops-for-calls"),
    "marked-cache",
    *("needs-max-tokens", "needs-history", "needs-root-type", "needs-valid-schemas"),
    *("needs-legal-properties", "needs-result-names", "needs-well-formed-ids"),
    *("needs-visible-text", "needs-error-text"),
    result_window="next-user-turn",
    result_advice="Put every `tool_result` at the start of the next user message, before text.",
    unique_call_ids="history",
    legal_id=lazy_pattern(r"[a-zA-Z0-9_-]+"),
    legal_property=lazy_pattern(r"[a-zA-Z0-9_.-]{1,64}"),
    root_bans=("oneOf", "anyOf", "allOf"),
    strict=StrictMode(refusal=_strict_refusal, allows_recursion=False),
    cached_settings=("/tool_choice", "/thinking"),
)
