"""What Google refuses in both of its dialects. Source: Gemini's API specification."""

from inspector.dialects.constraints import Constraints
from inspector.model.patterns import lazy_pattern
from inspector.model.schemas import COUNTS

GOOGLE_CONSTRAINTS = Constraints().plus(
    "results-by-name",
    *("allowed-subset", "validated-mode", "error-results", "media-results", "sampling"),
    *("echoed-results", "plain-built-in-calls", "needs-legal-properties"),
    *("takes-any-case-types", "counts-functions-only"),
    illegal_in_name=lazy_pattern(r"^[^a-zA-Z_]|[^a-zA-Z0-9_.:-]"),
    legal_property=lazy_pattern(r"[a-zA-Z_][a-zA-Z0-9_]{0,63}"),
)
OPENAPI_KEYWORDS = frozenset(
    {
        *("type", "format", "title", "description", "nullable", "enum", "items", "properties"),
        *("required", "anyOf", "default", "example", "pattern", "minimum", "maximum"),
        *("propertyOrdering", *(COUNTS - {"minContains", "maxContains"})),
    }
)
