import pytest

from inspector.privacy.anonymize import anonymize
from inspector.rules.session import Session
from tests.privacy.samples import MESSAGES, exchange, sent, user

DRAFT = "https://json-schema.org/draft/2020-12/schema"


def anonymous(schema, arguments=None):
    """The schema, and the reply's body."""
    request = {"tools": [{"name": "t", "input_schema": schema}], "messages": [user("")]}
    call = {"type": "tool_use", "id": "c1", "name": "t", "input": arguments}
    session = Session.of([exchange(request, {"content": [call] if arguments else []}, MESSAGES)])
    [after] = anonymize(session.turns, session.findings)
    return sent(after)["tools"][0]["input_schema"], after.response


@pytest.mark.parametrize(
    "schema",
    [
        {"$schema": DRAFT, "type": ["string", "null"], "format": "date-time", "minItems": 70},
        {"properties": {"zelda": {"$ref": "#/properties/zelda"}}, "required": ["zelda"]},
        {"anyOf": [{"$ref": "#"}, {"$ref": "#/anyOf/0"}], "additionalProperties": False},
        {"type": 6, "max_items": "70"},
    ],
)
def test_structure_and_parameter_names_stay(schema):
    assert anonymous(schema)[0] == schema


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (
            {"description": "a", "enum": ["b", "a"]},
            {"description": "text-1", "enum": ["text-2", "text-1"]},
        ),
        ({"title": "string", "default": "string"}, {"title": "text-1", "default": "text-1"}),
        ({"x-zelda": {"a": 1}}, {"text-1": {}}),
        ({"type": "zelda", "format": 70}, {"type": "text-1", "format": 1}),
        (
            {"$schema": "zelda", "title": DRAFT},
            {"$schema": "text-1", "title": "https://example.com/text-2"},
        ),
        ({"required": ["zelda", 70]}, {"required": ["text-1", 1]}),
        ({"required": "zelda", "$ref": 70}, {"required": "text-1", "$ref": 1}),
        ({"minimum": 70, "maximum": 90, "multipleOf": 5}, {"minimum": 1, "maximum": 2}),
        ({"minItems": "zelda", "pattern": ["a"]}, {"minItems": "text-1", "pattern": ["text-2"]}),
        ({"pattern": "a", "title": "b"}, {"pattern": ".*", "title": "text-2"}),
        ({"minLength": 7, "maxLength": 9}, {"minLength": 0, "maxLength": 100_000}),
        ({"patternProperties": {"^a": {}}}, {"patternProperties": {"(text-1)?": {}}}),
        (
            {"$defs": {"Tool": {}}, "$ref": "#/$defs/Tool/items"},
            {"$defs": {"text-1": {}}, "$ref": "#/$defs/text-1/items"},
        ),
        ({"$ref": "#/$defs/properties/items/zelda"}, {"$ref": "#/$defs/properties/items/text-1"}),
        ({"$ref": "zelda.json#/a"}, {"$ref": "text-1"}),
        ({"properties": "zelda"}, {"properties": "text-1"}),
    ],
)
def test_all_else_is_replaced(schema, expected):
    assert anonymous(schema)[0] == expected


@pytest.mark.parametrize(
    ("limit", "value", "neutral", "offending"),
    [
        ({"pattern": "^z"}, "ann", {"pattern": "^[^!]*$"}, '"text-2!"'),
        ({"minLength": 9}, "ann", {"minLength": 1}, '""'),
        ({"maxLength": 2}, "ann", {"maxLength": 60}, f'"text-1{"-" * 60}"'),
        ({"multipleOf": 5}, 7, {"multipleOf": 1_000_003}, "1"),
        ({"const": "z"}, "ann", {"const": "text-1"}, '"text-2"'),
    ],
)
def test_a_broken_limit_becomes_one_that_the_placeholder_breaks(limit, value, neutral, offending):
    schema, reply = anonymous({"type": "object", "properties": {"a": limit}}, {"a": value})
    assert schema["properties"]["a"] == neutral
    assert reply.decode().endswith(f'"input":{{"a":{offending}}}}}]}}')
