"""Seeded fuzzing of our own parsers. EXAMPLES=5000 runs it at length."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector import api
from inspector.analysis.changes import changes_since
from inspector.cli import totals
from inspector.cli import turns as shown
from inspector.cli.findings import as_text, entries
from inspector.dialects import DIALECTS
from inspector.dialects.streams import read_events
from inspector.dialects.streams.sse import SSE
from inspector.exporters import EXPORTERS
from inspector.model.body import Body, BodyPool
from inspector.model.canonical import Call, Tool
from inspector.model.errors import MAX_NESTING, InspectorError
from inspector.model.exchange import Exchange
from inspector.model.jsontext import encode, loads
from inspector.model.pointer import ABSENT, child, replaced
from inspector.proxy.wire import parse_head
from inspector.rules.prompt_cache import describe
from inspector.rules.session import Session
from inspector.translation.audit import audit
from inspector.translation.fixes import fix_tools
from inspector.tui.state.figures import Figures
from inspector.tui.state.jobs import Jobs
from inspector.tui.state.selection import Selection
from tests.support.traffic import DEMO, analyse, loop, rules

ODD = st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        1.5,
        10**30,
        "",
        "x",
        "\ud800",
        "[/nope]",
        "{",
        '{"a":1}',
        [],
        [None],
        [[]],
        [{}],
        {},
        {"type": []},
        {"a": {"b": 1}},
        ABSENT,
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["messages", "input", "role", "a"]), inner)
    ),
    max_leaves=12,
)


def pointers(node, at=""):
    pairs = node.items() if type(node) is dict else enumerate(node) if type(node) is list else ()
    return [p for key, item in pairs for p in (child(at, key), *pointers(item, child(at, key)))]


def mutated(document, data):
    for _ in range(data.draw(st.integers(1, 3))):
        if choices := pointers(document):
            document = replaced(document, data.draw(st.sampled_from(choices)), data.draw(ODD))
    return document


def damaged(original, data):
    at = data.draw(st.integers(0, len(original)))
    noise = data.draw(
        st.sampled_from([b"", b"\xff", b'"', b"}", b"[", b"\n", b"9" * 30, b"NaN", b"\\"])
    )
    return original[:at] + noise + original[at + data.draw(st.sampled_from([0, 1, 7, 10**9])) :]


def add_up(session):
    figures, selection = Figures(session), Selection(session, Jobs(), following=False)
    selection.catch_up(is_whole=True)
    list(figures.count(selection))
    assert list(totals.as_text(figures.statistics)) and totals.as_json(figures.statistics, [])
    assert shown.listing_text(shown.listing(session))
    for turn in session.turns:
        assert shown.detail_text(shown.detail(session, turn, full=False))
        assert session.report.meter.filling(turn).tokens >= 0
        for change in changes_since(turn.parent, turn) if turn.parent else ():
            assert type(describe(change)) is str


def exercise(session, target):
    """Everything that reads a session must cope with it."""
    assert not [problem for problem in session.problems if "could not be analysed" in problem]
    for found in entries(session, None, "text", notes=True):
        assert list(as_text("file", found))
    add_up(session)
    audit(session, DIALECTS[target])
    fix_tools(session, DIALECTS[target])
    for name in EXPORTERS:
        assert api.export(session, name).encode()
    assert api.export(session, dialect=target, anonymize=True)
    assert api.export(session, anonymize=True)


def framed(events):
    return SSE.write((name, data if type(data) is bytes else encode(data)) for name, data in events)


@pytest.mark.parametrize("dialect", DIALECTS)
@given(data=st.data())
def test_any_value_in_any_place_is_a_finding_and_no_exception(dialect, data):
    turns = loop(dialect)
    turn = turns[1]
    where = data.draw(st.sampled_from(["request", "reply", "event", "bytes"]))
    events = DIALECTS[dialect].unfold(turn.reply)
    if where == "event":
        index = data.draw(st.integers(0, len(events) - 1))
        events[index] = events[index][0], mutated(events[index][1], data)
        turn.reply = b"".join(framed(events))
    elif where == "bytes":
        turn.reply = damaged(b"".join(framed(events)), data)
    else:
        setattr(turn, where, mutated(getattr(turn, where), data))
    exercise(analyse(turns), data.draw(st.sampled_from(list(DIALECTS))))


@given(document=JSON, indent=st.sampled_from([None, 0, 2]), data=st.data())
def test_a_body_is_kept_byte_for_byte(document, indent, data):
    history = [{"role": "system", "content": "s"}, document, {"text": "x" * 40_000}, 1, 2, 3, 4]
    pool = BodyPool()
    for length in range(1, len(history) + 1):
        text = json.dumps({"a": document, "messages": history[:length]}, indent=indent).encode()
        for variant in (text, damaged(text, data)):
            body = pool.split(variant)
            assert (bytes(body), body.size) == (variant, len(variant))
        assert [json.loads(item) for item in pool.split(text).items()] == history[1:length]


@given(st.binary(max_size=60), st.sampled_from([b"data: ", b"[", b"event: x\r"]))
def test_event_offsets_only_go_forward(data, opening):
    ends = [end for _, _, end in read_events(opening + data)]
    assert ends == sorted(set(ends)) and all(0 < end <= len(opening + data) for end in ends)


@given(data=st.data())
def test_a_damaged_request_head_is_parsed_or_refused(data):
    with contextlib.suppress(ValueError):
        head = parse_head(damaged(b"POST /v1 HTTP/1.1\r\nHost: a\r\nContent-Length: 12", data))
        assert int(head.fields.get("content-length", 0)) >= 0


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    session = api.load(DEMO)
    texts = [DEMO.read_text(encoding="utf-8"), api.export(session), api.export(session, "har")]
    return [text.encode() for text in texts], tmp_path_factory.mktemp("fuzz") / "file"


@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_in_one_line(files, data):
    originals, path = files
    original = data.draw(st.sampled_from(originals))
    if original is not originals[0] and data.draw(st.booleans()):
        path.write_bytes(encode(mutated(json.loads(original), data)))
    else:
        path.write_bytes(damaged(original, data))
    try:
        session = api.load(path)
    except InspectorError as problem:
        assert str(problem).startswith(str(path)) and "\n" not in str(problem)
    else:
        exercise(session, "anthropic")


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ('{"city": NaN}', "arguments-not-json"),
        ('{"city": 1e999}', "arguments-not-json"),
        ('{"city": ' + "9" * 5000 + "}", "arguments-not-json"),
        ('{"city": "a", "city": "b"}', "arguments-doubtful"),
        ('{"city": "a", "unit": "\\ud83d"}', "arguments-schema"),
        ("[" * 100_000, "unreadable-body"),
    ],
    ids=["NaN", "infinite", "huge", "duplicate key", "lone surrogate", "deep"],
)
def test_odd_json_in_arguments(text, rule):
    turns = loop("openai-responses")[:1]
    turns[0].reply["output"][0]["arguments"] = text
    session = analyse(turns)
    assert rules(session) == [rule]
    exercise(session, "gemini")


def test_nesting_is_read_up_to_its_limit_and_refused_past_it():
    assert loads("[" * MAX_NESTING + "]" * MAX_NESTING)
    with pytest.raises(ValueError, match="limit of 200"):
        loads("[" * (MAX_NESTING + 1) + "]" * (MAX_NESTING + 1))
    exchange = Exchange(url="https://api.anthropic.com/v1/messages", request=Body(b'{"a":' * 10**6))
    assert rules(Session.of([exchange])) == ["unreadable-body"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_nesting_just_under_the_limit_works_everywhere(dialect):
    deep = {"type": "string"}
    for _ in range((MAX_NESTING - 12) // 2):
        deep = {"type": "object", "properties": {"a": deep}}
    session = analyse(
        loop(dialect, [[Call("a", "f", {"a": deep})]], tools=[Tool(name="f", schema=deep)])
    )
    exercise(session, "gemini")
