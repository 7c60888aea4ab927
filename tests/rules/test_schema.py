from inspector.providers.limits import Profile
from tests.rules.wire import (
    OBJECT,
    STRING,
    VERTEX,
    anthropic,
    chat,
    chat_tool,
    closed,
    declarations,
    found,
    function,
    gemini,
    responses,
    tool,
)


def holding(schema):
    """For Gemini's subset, which has no `additionalProperties`."""
    return {"type": "object", "properties": {"a": schema}}


def in_anthropic(schema, **fields):
    return found(anthropic(tools=[tool(schema, **fields)]))


def in_chat(schema, **fields):
    return found(chat(tools=[chat_tool(schema, **fields)]))


def in_responses(schema, **fields):
    return found(responses(tools=[function(schema, **fields)]))


def in_gemini(schema, field="parameters", **fields):
    return found(gemini(tools=[declarations(schema, field=field)], **fields))


def test_an_invalid_keyword_is_an_error_where_the_provider_checks():
    assert in_anthropic(closed(a={"type": "str"})) == [
        "turn 1 request error schema-invalid /tools/0/input_schema/properties/a/type",
        '  f: `type` is "str", but must be one of object, array, string, integer, number, '
        "boolean, null",
    ]
    assert in_chat(closed(a=STRING | {"minLength": "1"})) == [
        "turn 1 request warning schema-invalid /tools/0/function/parameters/properties/a/minLength",
        '  f: `minLength` is "1", but must be a whole number',
    ]
    assert in_chat(closed(a=STRING | {"minLength": "1"}), strict=True) == [
        "turn 1 request error schema-invalid /tools/0/function/parameters/properties/a/minLength",
        '  f: `minLength` is "1", but must be a whole number',
    ]
    assert in_gemini(holding({"type": "STR"})) == [
        "turn 1 request error schema-invalid "
        "/tools/0/functionDeclarations/0/parameters/properties/a/type",
        '  f: `type` is "STR", but must be one of object, array, string, integer, number, '
        "boolean, null",
    ]


def test_only_google_takes_types_in_upper_case():
    assert in_gemini(holding({"type": "STRING", "max_length": "2"})) == []
    assert in_gemini(closed(a={"type": "STRING"}), "parametersJsonSchema") == []
    assert in_gemini(closed(a={"type": ["string", "null"]}), "parametersJsonSchema") == []
    assert in_anthropic(closed(a={"type": "STRING"})) == [
        "turn 1 request error schema-invalid /tools/0/input_schema/properties/a/type",
        '  f: `type` is "STRING", but must be one of object, array, string, integer, number, '
        "boolean, null",
    ]


def test_an_older_draft_matters_only_where_the_provider_checks():
    older = closed(a={"items": [STRING]}, b={"minimum": 0, "exclusiveMinimum": True})
    assert in_chat(older) == []
    assert in_anthropic(older) == [
        "turn 1 request error schema-invalid /tools/0/input_schema/properties/a/items",
        '  f: `items` is [{"type":"string"}], but must be a schema',
        "turn 1 request error schema-invalid /tools/0/input_schema/properties/b/exclusiveMinimum",
        "  f: `exclusiveMinimum` is true, but must be a number",
    ]


def test_a_value_where_a_schema_must_stand():
    assert in_anthropic(closed(a=True)) == []
    assert in_chat(closed(a="string")) == [
        "turn 1 request warning schema-invalid /tools/0/function/parameters/properties/a",
        '  f: "string" stands where a schema must',
        '  fix: Write it as {"type": …}.',
    ]
    assert in_anthropic(closed(a={"not": "string"})) == [
        "turn 1 request error schema-invalid /tools/0/input_schema/properties/a/not",
        '  f: `not` is "string", but must be a schema',
    ]


def test_a_root_that_is_not_an_object():
    assert in_anthropic([]) == [
        "turn 1 request error schema-root /tools/0/input_schema",
        "  the schema of f is an array",
    ]
    assert in_anthropic(STRING) == [
        "turn 1 request error schema-root /tools/0/input_schema/type",
        '  the schema of f has the root type "string"',
    ]
    assert in_responses(STRING) == [
        "turn 1 request warning schema-root /tools/0/parameters/type",
        '  the schema of f has the root type "string"',
    ]
    assert in_responses(STRING, strict=True) == [
        "turn 1 request error schema-root /tools/0/parameters/type",
        '  the schema of f has the root type "string"',
    ]


def test_keywords_that_a_root_may_not_have():
    assert in_anthropic(OBJECT | {"not": STRING}) == []
    assert in_chat(OBJECT | {"not": STRING}) == [
        "turn 1 request error schema-root /tools/0/function/parameters/not",
        "  the schema of f has `not` at its root",
    ]
    assert in_anthropic({"anyOf": [OBJECT]}) == [
        "turn 1 request error schema-root /tools/0/input_schema/anyOf",
        "  the schema of f has `anyOf` at its root",
    ]
    assert in_responses({"anyOf": [OBJECT]}) == [
        "turn 1 request warning schema-root /tools/0/parameters/anyOf",
        "  the schema of f has `anyOf` at its root",
    ]


def test_a_root_with_no_type():
    untyped = {"properties": {}, "additionalProperties": False}
    assert in_chat({}) == []
    assert in_chat(None) == []
    assert in_gemini(untyped, "parametersJsonSchema") == []
    assert in_anthropic({}) == [
        "turn 1 request error schema-root /tools/0/input_schema",
        '  the schema of f lacks "type": "object" at its root',
    ]
    assert in_chat(untyped) == [
        "turn 1 request warning schema-root /tools/0/function/parameters",
        '  the schema of f lacks "type": "object" at its root',
    ]
    assert in_chat(untyped, strict=True) == [
        "turn 1 request error schema-root /tools/0/function/parameters",
        '  the schema of f lacks "type": "object" at its root',
    ]
    assert in_chat({"$ref": "#/$defs/A", "$defs": {"A": closed()}}, strict=True) == [
        "turn 1 request warning schema-root /tools/0/function/parameters",
        '  the schema of f lacks "type": "object" at its root',
    ]


def test_references_that_lead_somewhere():
    assert in_chat(closed(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": STRING}}) == []
    assert in_chat(closed(a={"$ref": "#A"}, b={"$anchor": "A"})) == []
    assert in_chat(closed(a={"$ref": "urn:a"}, b={"$id": "urn:a"})) == []


def test_references_that_do_not():
    assert in_chat(closed(a={"$ref": "#/$defs/A"})) == [
        "turn 1 request warning schema-reference /tools/0/function/parameters/properties/a/$ref",
        '  f: the reference "#/$defs/A" leads nowhere',
    ]
    assert in_chat(closed(a={"$ref": "other.json"}), strict=True) == [
        "turn 1 request error schema-reference /tools/0/function/parameters/properties/a/$ref",
        '  f: the reference "other.json" leads out of the schema',
    ]


def test_a_required_name_that_is_no_property():
    schema = closed(a=STRING) | {"required": ["a", "b"]}
    assert in_chat(schema) == [
        "turn 1 request warning required-unknown /tools/0/function/parameters/required/1",
        '  f: "b" is required, but is not a property',
    ]
    assert in_chat(schema, strict=True) == [
        "turn 1 request error required-unknown /tools/0/function/parameters/required/1",
        '  f: "b" is required, but is not a property',
    ]
    assert in_anthropic(schema, strict=True) == [
        "turn 1 request warning required-unknown /tools/0/input_schema/required/1",
        '  f: "b" is required, but is not a property',
    ]
    assert in_gemini(holding(STRING) | {"required": ["b"]}) == [
        "turn 1 request error required-unknown "
        "/tools/0/functionDeclarations/0/parameters/required/0",
        '  f: "b" is required, but is not a property',
    ]


def test_a_required_name_may_be_declared_in_another_part():
    assert in_chat(closed(a={"anyOf": [{"required": ["b"]}], "required": ["c"]})) == []
    assert in_chat(OBJECT | {"patternProperties": {"^b": STRING}, "required": ["b"]}) == []


def test_an_array_with_no_items():
    array = {"type": "array"}
    assert in_chat(closed(a=array | {"items": {}})) == []
    assert in_anthropic(closed(a=array)) == []
    assert in_gemini(closed(a=array), "parametersJsonSchema") == []
    assert in_chat(closed(a=array)) == [
        "turn 1 request error array-items /tools/0/function/parameters/properties/a",
        "  f: the array at /properties/a has no `items`",
    ]
    assert in_responses(closed(a=array)) == [
        "turn 1 request warning array-items /tools/0/parameters/properties/a",
        "  f: the array at /properties/a has no `items`",
    ]
    assert in_responses(closed(a=array), strict=True) == [
        "turn 1 request error array-items /tools/0/parameters/properties/a",
        "  f: the array at /properties/a has no `items`",
    ]
    assert in_gemini(array) == [
        "turn 1 request error schema-root /tools/0/functionDeclarations/0/parameters/type",
        '  the schema of f has the root type "array"',
        "turn 1 request error array-items /tools/0/functionDeclarations/0/parameters",
        "  f: the array at / has no `items`",
    ]


def test_the_name_of_a_parameter():
    schema = closed(**{"a.b": closed(**{"$inner": STRING}), "c/d": STRING})
    assert in_chat(schema) == []
    assert in_gemini(schema, "parametersJsonSchema") == []
    assert in_anthropic(schema) == [
        "turn 1 request error property-name /tools/0/input_schema/properties/c~1d",
        '  f: the parameter "c/d" does not match [a-zA-Z0-9_.-]{1,64}',
    ]
    assert in_gemini(OBJECT | {"properties": {"a.b": STRING}}) == [
        "turn 1 request warning property-name "
        "/tools/0/functionDeclarations/0/parameters/properties/a.b",
        '  f: the parameter "a.b" does not match [a-zA-Z_][a-zA-Z0-9_]{0,63}',
    ]


def nested(levels):
    return closed(a=nested(levels - 1)) if levels else STRING


def test_the_depth_of_a_schema():
    assert in_chat(nested(11)) == []
    assert in_chat(nested(10), strict=True) == []
    assert in_chat(nested(11), strict=True) == [
        "turn 1 request error schema-depth /tools/0/function/parameters/properties/a/properti"
        "es/a/properties/a/properties/a/properties/a/properties/a/properties/a/properties/a/p"
        "roperties/a/properties/a",
        "  levels of objects in f: 11/10, over the current limit of OpenAI Chat",
    ]
    assert found(chat(tools=[chat_tool(nested(6))]), profile=Profile("conservative")) == [
        "turn 1 request error schema-depth /tools/0/function/parameters/properties/a/properti"
        "es/a/properties/a/properties/a/properties/a",
        "  levels of objects in f: 6/5, over the conservative limit of OpenAI Chat",
    ]


def test_what_is_outside_geminis_subset():
    assert in_gemini(holding({"type": "string", "enum": ["x"], "nullable": True})) == []
    assert in_gemini(closed(a={"const": "x"}), "parametersJsonSchema") == []
    assert in_gemini(holding({"oneOf": [{"const": "x"}]})) == [
        "turn 1 request error gemini-subset "
        "/tools/0/functionDeclarations/0/parameters/properties/a/oneOf",
        "  f: `oneOf` is not in the subset that `parameters` takes",
    ]
    assert in_gemini(holding({"type": ["string", "null"]})) == [
        "turn 1 request error gemini-subset "
        "/tools/0/functionDeclarations/0/parameters/properties/a/type",
        "  f: `type` is an array; `parameters` takes one value",
    ]
    assert in_gemini(holding({"type": "integer", "enum": [1]})) == [
        "turn 1 request error gemini-subset "
        "/tools/0/functionDeclarations/0/parameters/properties/a/enum",
        "  f: an `enum` in `parameters` may hold only strings",
    ]


def test_a_refused_keyword_hides_nothing_under_one_that_begins_alike():
    found = in_gemini(holding({"type": "array", "item": 1, "items": {"const": "x"}}))
    assert [line.split("`")[1] for line in found[1::2]] == ["item", "const"]


def test_vertex_takes_more_keywords():
    assert in_gemini(closed(), host=VERTEX + "/google") == []
    assert in_gemini(closed()) == [
        "turn 1 request error gemini-subset "
        "/tools/0/functionDeclarations/0/parameters/additionalProperties",
        "  f: `additionalProperties` is not in the subset that `parameters` takes",
    ]
