import pytest

from tests.importers.reading import cuts_that_pass, read

INTERACTION = """- request:
    uri: /u
    parsed_body: {a: 1}
  response:
    status: {code: 201}
    body: {string: 'ok'}
"""
CASSETTE = f"interactions:\n{INTERACTION * 2}version: 1\n"


def test_the_fields_of_an_interaction():
    [exchange, _], problems = read(CASSETTE)
    assert (exchange.url, bytes(exchange.request), exchange.status) == ("/u", b'{"a":1}', 201)
    assert (exchange.response, problems) == (b"ok", [])


def test_a_cut_passes_only_once_every_interaction_is_whole():
    assert min(cuts_that_pass(CASSETTE)) == CASSETTE.index("version:") + len("version:")


@pytest.mark.parametrize(
    ("text", "count", "problem"),
    [
        (CASSETTE[:-14], 1, "its last interaction was skipped: it is not safe, valid YAML: "),
        (CASSETTE.replace("version", "- {}\nversion"), 2, "interaction 3 is unreadable: it has no"),
        (f"interactions:\n{INTERACTION[:-4]}", 0, "it is not safe, valid YAML: "),
        ("interactions: &a [*a]", 0, "its YAML nests or repeats itself past the limits"),
    ],
    ids=["cut", "empty", "cut in the first", "circle"],
)
def test_damage_is_named_and_the_rest_is_read(text, count, problem):
    exchanges, [reported] = read(text)
    assert (len(exchanges), reported[: len(problem)]) == (count, problem)
