import pytest

from tests.rules.wire import STRING, anthropic, closed, found, message, tool, tool_use

READ = closed(file_path=STRING)


def messages(schema, **arguments):
    lines = found(anthropic(tools=[tool(schema)], reply=message(tool_use(input=arguments))))
    return [line.strip() for line in lines if line.startswith("  f")]


@pytest.mark.parametrize("key", ["path", "filePath", "file", "FILE-PATH", "file_paht"])
@pytest.mark.parametrize("schema", [READ, READ | {"additionalProperties": {}}])
def test_a_near_miss_of_a_required_name_is_one_finding(schema, key):
    said = f'f.{key}: it is not declared; did you mean "file_path", which is required?'
    assert messages(schema, **{key: "a"}) == [said]


def test_an_unrelated_key_is_a_fault_of_its_own():
    assert messages(READ, verbose="a") == [
        'f: the required property "file_path" is missing',
        "f.verbose: no such property is declared, and the object is closed",
    ]


@pytest.mark.parametrize(("key", "name"), [("username", "filename"), ("max_price", "min_price")])
def test_a_name_that_only_looks_alike_is_not_suggested(key, name):
    assert "did you mean" not in str(messages(closed(**{name: STRING}), **{key: "a"}))


def test_an_optional_name_is_suggested_only_if_it_is_absent():
    schema = closed(command=STRING) | {"required": []}
    assert messages(schema, cmd="a")[0].endswith('is closed; did you mean "command"?')
    assert messages(schema, cmd="a", command="a")[0].endswith("is closed")
