import socket

import pytest

from inspector.model.canonical import Tool
from inspector.privacy.secrets import placeholder
from inspector.rules.validation import Validators, Violation
from tests.rules.wire import OBJECT, STRING, closed

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
INTEGER = {"type": "integer"}
NULL = {"type": "null"}
INVALID = {"pattern": "("}
CAT = closed(kind={"const": "cat"}, lives=INTEGER)
DOG = closed(kind={"enum": ["dog"]}, tricks=INTEGER)
DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
UNUSABLE = "the pattern {} is not valid, or is too large"


def violations(schema, value, **fields):
    return Validators().violations(Tool(name="f", schema=schema, **fields), value)


def uncheckable(reason):
    return Violation("", reason, "", "uncheckable")


@pytest.mark.parametrize(
    ("keyword", "wanted", "good", "bad", "said"),
    [
        ("type", "integer", 2.0, "2", '"2" is a string, but its type must be integer'),
        (
            "type",
            ["string", "null"],
            None,
            1,
            "1 is an integer, but its type must be string or null",
        ),
        ("type", "array", [], "{}", '"{}" is a string, but its type must be array'),
        ("type", "object", {}, "[]", '"[]" is a string, but its type must be object'),
        ("enum", ["c", "f"], "c", "k", '"k" is not one of "c", "f"'),
        ("const", "c", "c", "k", '"k" is not "c"'),
        ("minimum", 1, 1, 0, "0 is less than the minimum 1"),
        ("maximum", 1, 1, 2, "2 is more than the maximum 1"),
        ("exclusiveMinimum", 1, 2, 1, "1 is not more than 1"),
        ("exclusiveMaximum", 1, 0, 1, "1 is not less than 1"),
        ("multipleOf", 0.01, 19.99, 0.015, "0.015 is not a multiple of 0.01"),
        ("multipleOf", 2, "text", 3, "3 is not a multiple of 2"),
        ("minLength", 2, "ab", "a", '"a" is shorter than the minimum length 2'),
        ("maxLength", 1, "a", "ab", '"ab" is longer than the maximum length 1'),
        ("pattern", r"^\p{L}+$", "Åse", "1", '"1" does not match "^\\\\p{L}+$"'),
        ("pattern", "^a", 1, "b", '"b" does not match "^a"'),
        ("minItems", 1, [1], [], "[] has fewer items than the minimum 1"),
        ("maxItems", 0, [], [1], "[1] has more items than the maximum 0"),
        ("uniqueItems", True, [1, True], [1, 1], "[1,1] repeats an item"),
        ("minProperties", 1, {"a": 1}, {}, "{} has fewer properties than the minimum 1"),
        ("maxProperties", 0, {}, {"a": 1}, '{"a":1} has more properties than the maximum 0'),
        ("required", ["a"], {"a": 1}, {}, 'the required property "a" is missing'),
        ("required", ["a"], "text", {"b": 1}, 'the required property "a" is missing'),
        (
            "anyOf",
            [INTEGER, NULL],
            None,
            "a",
            '"a" is a string, but its type must be integer or null',
        ),
        ("anyOf", [{"minimum": 2}, {"maximum": 0}], 2, 1, "1 fits none of 2 alternatives"),
        ("oneOf", [INTEGER, {"minimum": 1}], 0, 1, "1 fits more than one of 2 alternatives"),
        ("not", INTEGER, "a", 1, "1 is not allowed here by `not`"),
        ("contains", INTEGER, [1], [], "[] is not allowed here by `contains`"),
    ],
)
def test_each_keyword_has_its_words(keyword, wanted, good, bad, said):
    assert violations({keyword: wanted}, good) == []
    assert violations({keyword: wanted}, bad) == [Violation("", said, "/" + keyword)]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (None, 1),
        ({"type": "string", "nullable": True}, None),
        ({"type": "string", "format": "email"}, "not asserted"),
        ({"uniqueItems": False}, [1, 1]),
        ({"type": "str", "minimum": "2"}, 1),
        ({"properties": {"a": "string"}}, {"a": 1}),
        ({"$ref": "#/$defs/Missing"}, 1),
        ({"patternProperties": {"^a": {}}, "unevaluatedProperties": False}, {"a": 1}),
    ],
)
def test_what_is_valid_or_cannot_be_held_against_a_value(schema, value):
    assert violations(schema, value) == []


def test_a_false_schema_allows_nothing():
    assert violations({"properties": {"a": False}}, {"a": 1}) == [
        Violation("/a", "1 is not allowed here", "/properties/a")
    ]


def test_further_properties():
    schema = {"properties": {"a": {}}, "patternProperties": {"^x": INTEGER}}
    value = {"a": "1", "x1": "1", "b/c": "1"}
    assert violations(schema | {"additionalProperties": False}, value) == [
        Violation(
            "/x1", '"1" is a string, but its type must be integer', "/patternProperties/^x/type"
        ),
        Violation(
            "/b~1c",
            "no such property is declared, and the object is closed",
            "/additionalProperties",
        ),
    ]
    assert violations({"additionalProperties": INTEGER}, {"a": 1, "b": None}) == [
        Violation("/b", "null is null, but its type must be integer", "/additionalProperties/type")
    ]
    assert violations({"unevaluatedProperties": False}, {"b": 1}) == [
        Violation(
            "/b", "no such property is declared, and the object is closed", "/unevaluatedProperties"
        )
    ]


def test_older_drafts_and_upper_case_types_are_understood():
    assert violations({"items": [STRING]}, [1, 2]) == [
        Violation("/0", "1 is an integer, but its type must be string", "/items/0/type")
    ]
    assert violations({"minimum": 1, "exclusiveMinimum": True}, 1) == [
        Violation("", "1 is not more than 1", "/exclusiveMinimum")
    ]
    assert violations({"type": "STRING"}, 1) == [
        Violation("", "1 is an integer, but its type must be string", "/type")
    ]


def test_geminis_subset_is_understood():
    assert violations({"type": "INTEGER", "enum": ["1", "2"]}, 2, openapi=True) == []
    assert violations({"type": "STRING", "max_length": "2"}, "long", openapi=True) == [
        Violation("", '"long" is longer than the maximum length 2', "")
    ]


def test_json_in_a_string_is_told_apart():
    assert violations({"type": "array"}, "[1]") == [
        Violation("", '"[1]" is an array sent as a string', "/type", "stringified")
    ]
    assert violations({"anyOf": [OBJECT, NULL]}, "{}") == [
        Violation("", '"{}" is an object sent as a string', "/anyOf", "stringified")
    ]


def test_a_union_is_narrowed_to_the_branch_that_was_meant():
    optional = {"anyOf": [{"$ref": "#/$defs/Cat"}, NULL], "$defs": {"Cat": CAT}}
    assert violations(optional, {"kind": "cat", "lives": None}) == [
        Violation(
            "/lives",
            "null is null, but its type must be integer",
            "/$defs/Cat/properties/lives/type",
        )
    ]
    assert violations({"oneOf": [CAT, DOG]}, {"kind": "cat"}) == [
        Violation("", 'the required property "lives" is missing', "/oneOf/0/required")
    ]
    assert violations({"oneOf": [CAT, DOG]}, {"kind": "dog"}) == [
        Violation("", 'the required property "tricks" is missing', "/oneOf/1/required")
    ]
    assert violations({"oneOf": [CAT, DOG]}, {"kind": "eel"}) == [
        Violation("", '{"kind":"eel"} fits none of 2 alternatives', "/oneOf")
    ]


def test_a_union_is_not_blamed_on_the_type_if_a_branch_takes_that():
    union = {"anyOf": [{"minimum": 2}, {"maximum": 0}, NULL]}
    assert violations(union, 1) == [Violation("", "1 fits none of 3 alternatives", "/anyOf")]
    union = {"anyOf": [{"items": STRING}, {"items": NULL}]}
    assert violations(union, [1]) == [Violation("", "[1] fits none of 2 alternatives", "/anyOf")]


def test_an_enum_of_several_values_and_a_deep_constant_are_no_tags():
    assert violations({"anyOf": [{"enum": ["a", "b"]}, NULL]}, "c") == [
        Violation("", '"c" is not one of "a", "b"', "/anyOf/0/enum")
    ]
    assert violations({"anyOf": [closed(a=closed(b={"const": 1})), NULL]}, {"a": {"b": 2}}) == [
        Violation("/a/b", "2 is not 1", "/anyOf/0/properties/a/properties/b/const")
    ]


def test_a_redacted_value_is_not_judged_by_its_text():
    key, anything = placeholder("openai-key"), placeholder("custom")
    assert violations({"pattern": "^sk-", "maxLength": 3, "minLength": 99}, key) == []
    assert violations(INTEGER, anything) == []
    assert violations(INTEGER, key) == [
        Violation("", '"[redacted:openai-key]" is a string, but its type must be integer', "/type")
    ]
    assert violations({"enum": ["a"]}, key) == [
        Violation("", '"[redacted:openai-key]" is not one of "a"', "/enum")
    ]


def test_a_secret_member_is_not_quoted():
    assert violations(closed(password={"minLength": 99}), {"password": "correct-horse-9"}) == [
        Violation(
            "/password",
            '"[redacted:password]" is shorter than the minimum length 99',
            "/properties/password/minLength",
        )
    ]


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        (INVALID, UNUSABLE.format('"("')),
        ({"pattern": "(a{1000}){1000}"}, UNUSABLE.format('"(a{1000}){1000}"')),
        ({"$schema": DRAFT_7} | INVALID, UNUSABLE.format('"("')),
        ({"pattern": r"^(a|aa)+\1$"}, r'the pattern "^(a|aa)+\\1$" takes too long'),
        ({"$ref": "#/$defs/d0", "$defs": DOUBLING | {"d40": {}}}, "it branches too often"),
    ],
)
def test_a_schema_that_cannot_be_evaluated(schema, reason):
    assert violations(schema, "a" * 60 + "!") == [uncheckable(reason)]


def test_a_schema_that_refers_to_itself():
    assert violations({"$ref": "#"}, {}) == []


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"$schema": DRAFT_7, "dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
        ({"dependencies": {"a": {"required": ["b"]}}}, {"a": 1, "b": 1}, {"a": 1}),
        ({"items": {"$ref": "#n"}, "$defs": {"n": {"$anchor": "n"} | INTEGER}}, [1], ["1"]),
        ({"items": {"$ref": "urn:a:n"}, "$defs": {"n": {"$id": "urn:a:n"} | INTEGER}}, [1], ["1"]),
        (
            {"items": {"$dynamicRef": "#n"}, "$defs": {"n": {"$dynamicAnchor": "n"} | INTEGER}},
            [1],
            ["1"],
        ),
        (
            {"allOf": [{"properties": {"a": {}}}], "unevaluatedProperties": False},
            {"a": 1},
            {"b": 1},
        ),
        ({"prefixItems": [{}], "unevaluatedItems": False}, [1], [1, 2]),
        ({"pattern": "^[a-z]+$"}, "abc", "abc\n"),
        ({"pattern": r"^\d$"}, "4", "\u0664"),
        ({"pattern": r"^\p{Lu}$"}, "É", "é"),
        ({"pattern": "^(a|aa)+$"}, "a" * 60, "a" * 60 + "!"),
        ({"allOf": [1], "maxLength": 1}, "a", "ab"),
    ],
)
def test_a_schema_is_read_as_the_standard_says(schema, good, bad):
    assert violations(schema, good) == []
    found = violations(schema, bad)
    assert found and "uncheckable" not in {each.kind for each in found}


def test_repetitions_side_by_side_only_add_up():
    assert violations({"pattern": "a{0,1}|b{1000}c{1000}"}, "a") == []


def test_a_long_value_may_take_more_branches():
    assert violations({"items": {"anyOf": [INTEGER]}}, [0] * 600) == []


def test_the_rest_is_checked_beside_a_pattern_that_cannot_be_run():
    skipped = uncheckable(UNUSABLE.format('"("'))
    too_long = Violation("", '"ab" is longer than the maximum length 1', "/maxLength")
    assert violations(INVALID | {"maxLength": 1}, "ab") == [too_long, skipped]
    assert violations({"not": INVALID}, "ab") == [skipped]
    assert violations({"allOf": [INVALID | {"maxLength": 1}]}, "ab") == [
        too_long._replace(schema_pointer="/allOf/0/maxLength"),
        skipped,
    ]
    assert violations(
        {"patternProperties": {"(": NULL}, "additionalProperties": False}, {"a": 1}
    ) == [skipped]


def test_only_a_value_that_reaches_the_costly_part_goes_unchecked():
    validators = Validators()
    branching = Tool(name="f", schema={"items": {"$ref": "#/$defs/d0"}, "$defs": DOUBLING})
    assert validators.violations(branching, []) == []
    assert validators.violations(branching, [1]) == [uncheckable("it branches too often")]
    assert validators.violations(branching, []) == []
    patterned = Tool(name="g", schema=INVALID)
    assert validators.violations(patterned, "a") == [uncheckable(UNUSABLE.format('"("'))]


def test_no_reference_is_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema"
        assert violations({"$schema": url, "properties": {"a": {"$ref": url}}}, {"a": 1}) == []
        with pytest.raises(BlockingIOError):
            listener.accept()
