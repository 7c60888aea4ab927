import pytest

from inspector.model.errors import InspectorError
from inspector.privacy.patterns import UserPatterns
from inspector.privacy.secrets import replace_spans


@pytest.mark.parametrize(
    ("patterns", "text", "redacted"),
    [
        ([], '{"a":"b"}', '{"a":"b"}'),
        (["ann", "x*"], "to ann.", "to #."),
        (["act", "user"], "act [redacted:user] user", "# [redacted:user] #"),
        (["é"], r' {"a":"caf\u00e9","b":""}', ' {"a":"caf#","b":""}'),
        ([r"\d{4}"], "[1234,12]", '["#",12]'),
        ([r"\d{4}"], "[1234,", "[#,"),
        ([r"\d{4}"], "1234", "#"),
        (["ann.*"], r'["{\"a\":\"ann\"}"]', r'["{\"a\":\"#\"}"]'),
    ],
)
def test_a_pattern_sees_values_as_they_read(patterns, text, redacted):
    spans = UserPatterns(patterns).in_text(text)
    assert replace_spans(text, spans) == redacted.replace("#", "[redacted:custom]")


def test_a_part_of_a_document_is_searched_by_its_values():
    assert UserPatterns(["b"]).in_json('],"a":"b"}') == [(6, 9, '"[redacted:custom]"')]
    assert UserPatterns([]).in_json('],"a":"b"}') == []


def test_a_bad_pattern_is_named():
    with pytest.raises(InspectorError, match=r"the pattern '\(' is not valid: missing \)"):
        UserPatterns(["a", "("])
