import json
from pathlib import Path

import pytest

from inspector.model.exchange import Edit, Failure
from tests.exporters import samples
from tests.importers.reading import read

TRACE = (Path(samples.__file__).parent / "expected/loop.trace.json").read_text(encoding="utf-8")
DAMAGED = "it is a trace that is cut off or damaged"


@pytest.mark.parametrize("sort_keys", [False, True])
def test_requests_are_put_together_from_the_pools(sort_keys):
    exchanges, problems = read(json.dumps(json.loads(TRACE), sort_keys=sort_keys))
    assert [(each.turn, json.loads(bytes(each.request) or "null")) for each in exchanges] == [
        (1, samples.ASK),
        (None, None),
        (2, samples.ANSWER),
        (3, samples.CHAT),
    ]
    assert (exchanges[0].first_byte, exchanges[0].duration, problems) == (0.7505, 0.7505, [])
    assert exchanges[0].request_headers == (("user-agent", "sdk/1"), ("anthropic-beta", "b1"))


def test_edits_failures_and_binary_bodies():
    trace = json.loads(TRACE)
    trace["turns"][0]["edits"] = [{"side": "request", "original": {"base64": "/w=="}}]
    trace["turns"][0]["response"] |= {"failure": {"kind": "tls", "detail": "no"}}
    trace["turns"][0]["response"]["chunks"] = [[1, "a"], [2, "bc"]]
    first = read(json.dumps(trace))[0][0]
    assert (first.edits, first.failure) == ((Edit("request", b"\xff"),), Failure("tls", "no"))
    assert (first.response, list(first.chunks)) == (b"abc", [1000, 1, 2000, 2])


def test_no_cut_passes_as_whole():
    for length in [*range(40, len(TRACE), 53), *range(len(TRACE) - 9, len(TRACE) - 1)]:
        assert read(TRACE[:length])[1][0].endswith(DAMAGED)


@pytest.mark.parametrize(
    ("old", "sizes", "lost"),
    [
        ('"And in Faro?"', [True, False, True, False], "turn 3"),
        ('"Is it cold in Tromsø?"', [False, False, False, False], "turn 1 and of 2 more"),
    ],
)
def test_a_damaged_message_loses_the_requests_that_have_it_or_a_later_one(old, sizes, lost):
    exchanges, problems = read(TRACE.replace(old, "?"))
    assert [each.request.size > 0 for each in exchanges] == sizes
    assert problems == [DAMAGED, f"the request of {lost} is lost; the replies are read"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"add":[3]', '"add":[9]', "/turns/2 is unreadable: IndexError('list index out of range')"),
        ('parameters":"/schema"', 'parameters":"/no"', "/turns/2 is unreadable: KeyError('/no')"),
        ('"turns": [', '"other": [', "it is a trace with no `turns`"),
        ('"version": 1', '"version": "1"', "it is a trace whose `version` is not a number"),
    ],
)
def test_valid_json_that_is_no_valid_trace(old, new, problem):
    assert read(TRACE.replace(old, new))[1] == [problem]


def test_a_byte_of_another_encoding_costs_no_turn():
    exchanges, problems = read(TRACE.encode().replace(b'"role":"user"', b'"role":"us\xe9r"', 1))
    assert (len(exchanges), problems) == (4, [DAMAGED])


def test_a_trace_is_read_out_of_a_bug_report():
    def bodies(text):
        exchanges, problems = read(text)
        return [(bytes(each.request), each.response) for each in exchanges], problems

    assert bodies(f"It fails:\n```json\n{TRACE}```\nAny idea?") == bodies(TRACE)


def test_a_trace_that_a_bug_report_has_cut_off_is_not_called_whole():
    for length in range(60, len(TRACE) - 3, 97):
        assert read(f"It fails:\n```json\n{TRACE[:length]}")[1], length
