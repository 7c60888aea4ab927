"""A provider's error, as an SDK or an agent has put it into words."""

import re
from typing import NamedTuple

from inspector.dialects.detection import by_path
from inspector.dialects.errors import error_words
from inspector.importers.pasted.literals import literal_at
from inspector.importers.pasted.requests import plain
from inspector.model.jsontext import Json, Object, as_object
from inspector.model.patterns import lazy_pattern
from inspector.providers.failures import cause_of
from inspector.rules.registry import RULES
from inspector.rules.rule import Rule

STATUS = lazy_pattern(
    r"(?i:error|exception|status|code|HTTP(?:/[\d.]+)?|occurred)\W{1,4}([45]\d\d)\b(?![.,]\d)"
    r"|\b([45]\d\d) (?:Bad Request|[A-Z]+_[A-Z]+)"
)
_LEAD = lazy_pattern(
    r".{0,200}(?:Error|Exception|operation|error)\b[^:\n]{0,60}: *(?:[45]\d\d\b[ :-]*)?"
)
_PROVIDERS_CLASS = lazy_pattern(
    r"BadRequest|InvalidRequest|InvalidArgument|ValidationExc|APICallErr"
)
_OTHERS = lazy_pattern(r"(?i)\btool\b|\b(HTTP(Status)?|Axios|URL|Fetch)Error")
"""A tool's error or an HTTP library's. It is the provider's only if it names the API's URL."""
_URL = lazy_pattern(r"https?://[^\s'\"]+")
_DISTINCT_LENGTH = 20
_READ_LENGTH = 4_000


class Stated(NamedTuple):
    status: int
    """0 if it is not given."""
    body: Object


def status_in(text: str) -> int:
    found = STATUS.search(text[:_READ_LENGTH])
    return int(found[1] or found[2]) if found else 0


def error_body(value: Json) -> Object | None:
    """None if the value is no error."""
    fields = as_object(plain(value[0] if type(value) is list and value else value))
    if not error_words(fields):
        return None
    return fields if fields.get("error") else {"error": fields}


def stated(text: str) -> Stated:
    """From a text that is known to be an error."""
    opening = text.find("{", 0, 400)
    body = error_body(literal_at(text, opening).value) if opening >= 0 else None
    lead = _LEAD.match(text)
    words = text[lead.end() if lead else 0 :][:_READ_LENGTH].strip()
    bare = re.match(r"[45]\d\d\b", text)
    status = int(bare[0]) if bare else status_in(text)
    return Stated(status, body or {"error": {"message": words or text[:_READ_LENGTH]}})


def rule_for(words: str) -> Rule | None:
    """The one with the longest phrase among them."""
    said = words[:_READ_LENGTH].lower()
    fitting = [(p, r) for r in RULES.values() for p in r.signatures if p.lower() in said]
    return max(fitting, key=lambda pair: len(pair[0]))[1] if fitting else None


def states_an_error(line: str) -> bool:
    """A line of a log or a report, among which are other programs' errors and plain prose."""
    lead = _LEAD.match(line)
    is_others = lead and _OTHERS.search(lead[0]) and not any(map(by_path, _URL.findall(line)))
    if lead and line[lead.end() :].strip() and (not is_others or rule_for(line)):
        is_known = rule_for(line) or cause_of(0, line[lead.end() : _READ_LENGTH])
        if is_known or status_in(lead[0]) or _PROVIDERS_CLASS.search(lead[0]):
            return True
    said = line[:_READ_LENGTH].lower()
    return any(phrase in said for phrase in _DISTINCT_PHRASES)


_DISTINCT_PHRASES = {
    phrase.lower()
    for rule in RULES.values()
    for phrase in rule.signatures
    if len(phrase) >= _DISTINCT_LENGTH
}
