from inspector.privacy.anonymize.vocabulary import (
    error_words,
    is_made_of,
    is_protocol_name,
    words_of,
)


def test_words_of():
    assert words_of("parseHTTPBody_v2") == ["parse", "http", "body", "v", "2"]


def test_a_protocol_name_is_made_of_known_words_versions_and_dates():
    kept = ["tool_calls", "functionCall", "$ref", "web_search_20250305", "v1beta", "humans"]
    others = ["", "12", "zelda", "tool_zelda", "tool 1", "tool_777"]
    assert list(filter(is_protocol_name, kept + others)) == kept


def test_errors_may_use_more_words():
    words = error_words(["Zelda said"])
    assert is_made_of("zelda_would_call", words) and not is_made_of("ganon", words)
    assert not is_protocol_name("would")
