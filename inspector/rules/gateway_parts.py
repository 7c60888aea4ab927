"""Which text, calls and results of one side of a gateway the other side lacks."""

from inspector.analysis.comparison import result_value
from inspector.model.canonical import Call, Media, Part, Result, Text
from inspector.model.jsontext import Json
from inspector.privacy.display import contrast, quote


def _strings(value: Json) -> str:
    """Its keys and values, so that wrapping does not matter."""
    if type(value) is dict:
        return "".join(key + _strings(value[key]) for key in sorted(value))
    if type(value) is float and value.is_integer():
        return str(int(value))
    return "".join(map(_strings, value)) if type(value) is list else "".join(str(value).split())


class CarriedParts:
    """What one side of a gateway says, to look the other side's parts up in."""

    def __init__(self, parts: list[Part]) -> None:
        results = [part for part in parts if isinstance(part, Result)]
        inside = [*parts, *(part for result in results for part in result.content)]
        self._words = _strings([part.text for part in parts if isinstance(part, Text)])
        self._results = _strings([[result_value(r), r.text] for r in results]) + self._words
        self._calls = [part for part in parts if isinstance(part, Call)]
        self._has_media = any(isinstance(part, Media) for part in inside)
        self._error_marks = any(result.is_error for result in results)

    def lacks(self, part: Part, keeps_marks: bool = False) -> tuple[str, str] | None:
        """The kind of the loss, and words for it."""
        if isinstance(part, Text) and _strings(part.text) not in self._words:
            return "text", f"drops or changes the text {quote(part.text)}"
        if isinstance(part, Call) and not part.server:
            return self._call_loss(part)
        if isinstance(part, Media) and not self._has_media:
            return "media", "drops an image or a file"
        if isinstance(part, Result) and not part.server:
            plain = Result(None, content=(Text(part.text),))
            if (
                _strings(result_value(plain)) not in self._results
                and _strings(part.text) not in self._results
            ):
                return "result", f"drops or changes the result {quote(part.text)}"
            if not self._has_media and any(isinstance(each, Media) for each in part.content):
                return "media", "drops the image or file in a result"
            if part.is_error and keeps_marks and not self._error_marks:
                return "error mark", "drops a result's error mark"
        return None

    def _call_loss(self, call: Call) -> tuple[str, str] | None:
        own = _strings(call.arguments_or_text or {})
        same_id = [
            c for c in self._calls if c.id and call.id and (c.id in call.id or call.id in c.id)
        ]
        alike = same_id or [each for each in self._calls if each.name == call.name]
        if any(own in _strings(each.arguments_or_text or {}) for each in alike or self._calls):
            return None
        if not same_id and len(alike) != 1:
            return "call", f"drops a call of {call.name}, or changes its arguments"
        said = contrast(call.arguments_or_text, alike[0].arguments_or_text)
        return "arguments", f"changes the arguments of {call.name}: {said}"
