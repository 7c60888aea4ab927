from inspector.model.canonical import Tool
from inspector.rules.rule import SchemaCache

TEXT = Tool(name="f", schema={"type": "string"})
NUMBER = Tool(name="g", schema={"type": "integer"})


def test_a_validation_is_shared_only_for_the_same_tool_and_value():
    cache = SchemaCache()
    [violation] = first = cache.violations(TEXT, 1)
    assert violation.message == "1 is an integer, but its type must be string"
    assert cache.violations(TEXT, 1) is first
    assert cache.violations(NUMBER, 1) == []
    assert len(cache.violations(NUMBER, "1")) == 1
