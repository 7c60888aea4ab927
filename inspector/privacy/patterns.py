"""A user's own patterns for redaction. They see values as they read, and never break JSON."""

import re
from collections.abc import Sequence

from inspector.model.errors import InspectorError
from inspector.model.jsontext import dumps, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.privacy.secrets import PLACEHOLDER, Spans, placeholder, replace_spans

_CUSTOM = placeholder("custom")
_STRING_OR_NUMBER = lazy_pattern(r'"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\w.])-?\d[\d.eE+-]*')


class UserPatterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        try:
            self._patterns = [re.compile(pattern) for pattern in patterns]
        except re.error as problem:
            message = f"the pattern {problem.pattern!r} is not valid: {problem.msg}"
            raise InspectorError(message) from None

    def in_text(self, text: str) -> Spans:
        if not self._patterns:
            return []
        if text.lstrip()[:1] in ("{", "[") and try_loads(text) is not None:
            return self.in_json(text)
        edges = [0, *(at for found in PLACEHOLDER.finditer(text) for at in found.span()), len(text)]
        return [
            (*found.span(), _CUSTOM)
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            for pattern in self._patterns
            for found in pattern.finditer(text, start, end)
            if found[0]
        ]

    def in_json(self, text: str) -> Spans:
        """For JSON or any part of it. A number that matches becomes a string."""
        if not self._patterns:
            return []
        spans: Spans = []
        for token in _STRING_OR_NUMBER.finditer(text):
            value = try_loads(token[0]) if token[0].startswith('"') else token[0]
            if value and (inside := self.in_text(value)):
                spans.append((*token.span(), dumps(replace_spans(value, inside))))
        return spans
