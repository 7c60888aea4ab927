"""The usage of a reply. Source: anthropic 2.25.0, `Usage` and `BetaUsage`."""

from inspector.model.canonical import Usage
from inspector.model.jsontext import Json, Object, as_count, as_list, as_object, as_text

_LEFT_OUT_OF_TOTALS = ("compaction", "advisor_message")


def read_usage(fields: Json) -> Usage:
    usage = as_object(fields)
    own = _counts(usage)
    if not (iterations := usage.get("iterations")):
        return own
    listed = map(as_object, as_list(iterations))
    others = [each for each in listed if each.get("type") in _LEFT_OUT_OF_TOTALS]
    bills = [("", own), *((as_text(each.get("model")), _counts(each)) for each in others)]
    return Usage.of_bills(bills) if others else own


def _counts(usage: Object) -> Usage:
    get = usage.get
    cached = as_count(get("cache_read_input_tokens"))
    written = as_count(get("cache_creation_input_tokens"))
    return Usage(
        as_count(get("input_tokens")) + cached + written,
        cached,
        as_count(get("output_tokens")),
        written,
        as_count(as_object(get("output_tokens_details")).get("thinking_tokens")),
        as_count(as_object(get("cache_creation")).get("ephemeral_1h_input_tokens")),
        as_count(as_object(get("server_tool_use")).get("web_search_requests")),
        "fast" if get("speed") == "fast" else "",
    )


def write_usage(usage: Usage) -> Object:
    return {
        "input_tokens": usage.uncached,
        "cache_creation_input_tokens": usage.written,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
        **(
            {"output_tokens_details": {"thinking_tokens": usage.reasoning}}
            if usage.reasoning
            else {}
        ),
    }
