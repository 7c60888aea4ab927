"""Whatever a file holds, the sums, the rules on cost and the links between hops cope with it."""

import json
from itertools import islice

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from inspector.analysis.tool_failures import tells_of_failure
from inspector.dialects import replies
from inspector.dialects.streams.sse import SSE
from inspector.importers.transcripts.claude_usage import quick_records
from inspector.model.body import BodyPool
from inspector.model.jsontext import encode
from inspector.providers.prices import PriceList
from inspector.rules.session import Session
from tests.benchmarks.transcripts import write_transcripts
from tests.dialects.test_parsers import JSON, add_up, damaged, mutated
from tests.rules import test_gateway, test_prompt_cache, wire

CACHED = [test_prompt_cache.claude(n, test_prompt_cache.LOST, system=str(n)) for n in range(3)]
RUNS = wire.exchanges(*CACHED), test_gateway.exchanges(*test_gateway.LOOP)


@given(st.sampled_from(RUNS), st.data())
def test_any_value_in_any_place(run, data):
    exchanges, index = [replace(each) for each in run], data.draw(st.integers(0, len(run) - 1))
    chosen = exchanges[index]
    if data.draw(st.booleans()):
        chosen.received = encode(mutated(json.loads(chosen.response), data))
    else:
        chosen.request = BodyPool().split(encode(mutated(json.loads(bytes(chosen.request)), data)))
    session = Session.of(exchanges)
    assert session.problems == []
    add_up(session)
    assert min(session.counts.values()) >= 0


@given(JSON)
def test_any_result_is_judged(value):
    assert tells_of_failure(json.dumps({"error": "no", "detail": value}))
    assert type(tells_of_failure(json.dumps(value))) is bool


PIECES = [
    b'data: {"a":1}',
    b'data:{"error":{}}',
    b"data: [DONE]",
    b"event: error",
    b"data: {",
    b"}",
]
PIECES += [b": ping", b'data: {"b":1},{"c":2}', b"data: 3", b"", b"\r"]


@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([b"\n", b"\n\n", b"\r\n\r\n"]))))
def test_a_stream_that_is_parsed_in_one_go_has_the_same_events(lines):
    data = b'data: {"a":0}\n\n' + b"".join(map(b"".join, islice(lines, 4)))
    if plain := replies._plain_events(SSE, data):
        assert plain._replace(faults=[]) == replies._any_events(SSE, data)


@given(data=st.data())
def test_a_damaged_transcript_is_added_up_or_left_to_the_whole_reader(tmp_path_factory, data):
    folder = tmp_path_factory.getbasetemp() / "one-transcript"
    if not folder.exists():
        write_transcripts(folder, 1, seed=3)
    lines = next(folder.rglob("*.jsonl")).read_bytes().splitlines()[:7]
    index = data.draw(st.integers(0, 6))
    is_noise = data.draw(st.booleans())
    lines[index] = (
        damaged(lines[index], data) if is_noise else encode(mutated(json.loads(lines[index]), data))
    )
    (path := folder / "damaged").write_bytes(b"\n".join(lines))
    turns = quick_records([path], PriceList())
    assert turns is None or 1 <= len(turns) <= 3
