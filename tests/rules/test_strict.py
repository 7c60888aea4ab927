from inspector.providers.limits import Profile
from inspector.rules.strict import budget_use
from tests.rules.wire import (
    LOCAL,
    OBJECT,
    STRING,
    anthropic,
    closed,
    found,
    function,
    limits,
    responses,
    tool,
)

RECURSIVE = closed(a={"$ref": "#"})


def in_openai(schema, profile=None, strict=True, **fields):
    return found(responses(tools=[function(schema, strict=strict)], **fields), profile=profile)


def in_anthropic(schema):
    return found(anthropic(tools=[tool(schema, strict=True)]))


def test_an_open_object():
    assert in_openai(closed(a=closed())) == []
    assert in_openai(closed(a=OBJECT), strict=False) == []
    assert in_openai(closed(a=OBJECT)) == [
        "turn 1 request error strict-open-object /tools/0/parameters/properties/a",
        "  f.a is an open object in a strict tool",
    ]
    assert in_openai(OBJECT, host=LOCAL) == [
        "turn 1 request warning strict-open-object /tools/0/parameters",
        "  f is an open object in a strict tool",
    ]
    assert in_anthropic(closed(a=STRING) | {"additionalProperties": True}) == [
        "turn 1 request error strict-open-object /tools/0/input_schema/additionalProperties",
        "  f is an open object in a strict tool",
    ]


def test_only_openai_requires_every_property():
    schema = closed(a=STRING, b=STRING, c=STRING) | {"required": ["b"]}
    assert in_anthropic(schema) == []
    assert in_openai(schema, strict=False) == []
    assert in_openai(schema) == [
        "turn 1 request error strict-optional-property /tools/0/parameters/required",
        '  f is strict, but does not require "a", "c"',
    ]


def test_each_strict_mode_refuses_its_own_keywords():
    bounded = closed(a={"type": "integer", "minimum": 1})
    assert in_openai(bounded) == []
    assert in_anthropic(bounded) == [
        "turn 1 request error strict-keyword /tools/0/input_schema/properties/a/minimum",
        "  f.a: strict mode does not support `minimum`",
    ]
    assert in_anthropic(closed(a={"allOf": [STRING]})) == []
    assert in_openai(closed(a={"allOf": [STRING]}), strict=False) == []
    assert in_openai(closed(a={"allOf": [STRING]})) == [
        "turn 1 request error strict-keyword /tools/0/parameters/properties/a/allOf",
        "  f.a: strict mode does not support `allOf`",
    ]


def test_a_refusal_known_at_second_hand_is_a_warning_and_hides_what_is_under_it():
    assert in_openai(closed(a={"oneOf": [{"format": "uri"}]})) == [
        "turn 1 request warning strict-keyword /tools/0/parameters/properties/a/oneOf",
        "  f.a: strict mode does not support `oneOf`",
    ]


def test_only_openai_requires_a_type():
    assert in_anthropic(closed(a={})) == []
    assert in_openai(closed(a={"enum": ["x"]})) == []
    assert in_openai(closed(a={})) == [
        "turn 1 request error strict-keyword /tools/0/parameters/properties/a",
        "  f.a has no `type`",
        "  fix: Give it one.",
    ]


def test_only_anthropic_refuses_recursion():
    assert in_openai(RECURSIVE) == []
    assert in_anthropic(RECURSIVE) == [
        "turn 1 request error strict-keyword /tools/0/input_schema/properties/a/$ref",
        "  f: strict mode does not support recursion",
    ]


def test_a_fine_tuned_model_takes_fewer_keywords():
    schema = closed(a={"type": "integer", "minimum": 1, "maximum": 2})
    assert in_openai(schema, model="ft:gpt-4.1:acme", strict=False) == []
    assert in_openai(schema, model="ft:gpt-4.1:acme") == [
        "turn 1 request error strict-keyword /tools/0/parameters/properties/a/maximum",
        "  f.a: a fine-tuned model does not support `maximum`",
        "turn 1 request error strict-keyword /tools/0/parameters/properties/a/minimum",
        "  f.a: a fine-tuned model does not support `minimum`",
    ]


def test_the_size_of_a_strict_schema():
    schema = closed(a={"enum": ["bb", 1]}, c={"const": "ddd"}) | {"$defs": {"E": STRING}}
    exact = limits("openai", strict_properties=2, strict_enum_values=2, strict_characters=8)
    small = limits("openai", strict_properties=1, strict_enum_values=1, strict_characters=7)
    assert in_openai(schema, exact) == []
    assert in_openai(schema, small, strict=False) == []
    assert in_openai(schema, small) == [
        "turn 1 request error strict-size /tools/0/parameters",
        "  properties in f: 2/1, over your limit",
        "turn 1 request error strict-size /tools/0/parameters",
        "  enum values in f: 2/1, over your limit",
        "turn 1 request error strict-size /tools/0/parameters",
        "  characters of names and values in f: 8/7, over your limit",
    ]


def test_an_enum_of_over_250_values_has_a_limit_on_its_characters():
    values = [f"{number:061}" for number in range(251)]
    assert in_openai(closed(a={"enum": values[:250]})) == []
    assert in_openai(closed(a={"enum": values})) == [
        "turn 1 request error strict-size /tools/0/parameters/properties/a/enum",
        "  characters in the enum of f.a: 15,311/15,000, over the current limit of OpenAI "
        "Responses",
    ]


def test_the_conservative_profile_allows_no_references():
    assert in_openai(RECURSIVE, Profile("conservative")) == [
        "turn 1 request error strict-size /tools/0/parameters/properties/a/$ref",
        "  references in f: 1/0, over the conservative limit of OpenAI Responses",
    ]


def test_too_many_strict_tools():
    tools = [tool(closed(), f"f{number}", strict=True) for number in range(20)]
    assert (
        found(
            anthropic(tools=[*tools, tool(), tool(closed(), "g", strict=True, defer_loading=True)])
        )
        == []
    )
    assert found(anthropic(tools=[*tools, tool(closed(), strict=True)])) == [
        "turn 1 request error strict-budget /tools",
        "  strict tools: 21/20, over the current limit of Anthropic",
    ]


def test_the_output_schema_shares_the_budget():
    optional = closed(**{f"a{number}": STRING for number in range(24)}) | {"required": []}
    tools = [tool(optional, strict=True)]
    output = {"type": "json_schema", "schema": closed(b=STRING) | {"required": []}}
    expected = [
        "turn 1 request error strict-budget /tools",
        "  optional parameters in strict schemas: 25/24, over the current limit of Anthropic",
    ]
    assert found(anthropic(tools=tools)) == []
    assert found(anthropic(tools=tools, output_config={"format": output})) == expected
    assert found(anthropic(tools=tools, output_format=output)) == expected


def test_only_parameters_count_as_unions():
    either = {"anyOf": [STRING, OBJECT]}
    schema = closed(a=either, b={"type": ["string", "null"]}, c={"items": either}, d=STRING)
    assert budget_use([schema]) == [
        ("strict-tools", 1, "strict tools"),
        ("strict-optional-parameters", 0, "optional parameters in strict schemas"),
        ("strict-union-parameters", 2, "union-typed parameters in strict schemas"),
    ]
