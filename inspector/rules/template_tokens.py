"""The special tokens of chat templates, which a server's parser should never let through."""

from inspector.model.patterns import lazy_pattern

TEMPLATE_TOKEN = lazy_pattern(
    r"<[|｜][\w▁\"]+[|｜]>?|</?(?:arg_key|arg_value|tool_call|parameter)\b[^<>]{0,60}>|</?｜DSML｜"
)
PARSER_ADVICE = (
    "Use the server's tool call parser for this model, in a version that knows its template."
)
