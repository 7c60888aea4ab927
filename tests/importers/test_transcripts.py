"""The agents' transcripts, scripted after their real files. tests/agents reads real ones."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector import api
from inspector.importers import transcripts
from inspector.importers.folders import files_in
from inspector.importers.library import library
from inspector.importers.session_loader import SessionLoader
from inspector.providers.limits import Profile
from inspector.rules.session import Session
from tests.importers.reading import read
from tests.support.running import inspector


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records)


def written(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(lines(*records))
    return path


def session_of(*records):
    exchanges, problems = read(lines(*records))
    assert problems == []
    return Session.of(exchanges)


def outline(session):
    """For each turn: the length of its history, its status, and the ids of its calls."""
    return [
        (t.step.depth, t.exchange.status, *(c.id for c in t.reply.calls)) for t in session.turns
    ]


def found(session):
    return [(f.rule, f.severity, f.citation.line) for f in session.findings]


def tokens(session):
    return sum(turn.reply.usage.input for turn in session.turns)


# Claude Code


def asks(uuid, parent, content="Hi", **fields):
    message = {"role": "user", "content": content}
    return {"parentUuid": parent, "type": "user", "message": message, "uuid": uuid, **fields}


def says(uuid, parent, reply, block, model="claude-opus-5", **fields):
    message = {"id": reply, "model": model, "role": "assistant", "content": [block]}
    message["usage"] = {"input_tokens": 10}
    return {"parentUuid": parent, "type": "assistant", "message": message, "uuid": uuid, **fields}


def use(id, name="Read", **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def result(id, content="ok"):
    return [{"type": "tool_result", "tool_use_id": id, "content": content}]


def fails(uuid, parent, text):
    return says(
        uuid, parent, uuid, {"type": "text", "text": text}, "<synthetic>", isApiErrorMessage=True
    )


DONE = {"type": "text", "text": "Done."}
PARALLEL = (
    asks("1", None),
    says("2", "1", "m1", use("a")),
    says("3", "2", "m1", use("b")),
    asks("4", "3", result("b")),
    asks("5", "2", result("a")),
    says("6", "5", "m2", DONE),
)


def test_a_reply_over_several_records_with_its_results_on_two_branches():
    session = session_of(*PARALLEL)
    assert (outline(session), found(session), tokens(session)) == (
        [(1, 200, "a", "b"), (3, 200)],
        [],
        20,
    )


def test_branches_and_compaction():
    rewound = asks("7", "1", "No, this."), says("8", "7", "m3", DONE)
    boundary = {"parentUuid": None, "type": "system", "subtype": "compact_boundary", "uuid": "9"}
    session = session_of(
        *PARALLEL, *rewound, boundary, asks("10", "9"), says("11", "10", "m4", DONE)
    )
    assert ([each[0] for each in outline(session)], found(session)) == ([1, 3, 1, 1], [])


def test_a_finding_cites_the_line_of_its_block():
    error = 'API Error: 400 {"error":{"message":"unexpected `tool_use_id` found"}}'
    session = session_of(*PARALLEL[:5], asks("6", "5", result("c")), fails("7", "6", error))
    assert found(session) == [("orphan-result", "error", 6), ("provider-error", "error", 7)]


def test_what_the_agent_may_have_mended_is_no_error():
    interrupted = (*PARALLEL[:2], asks("3", "2", "Stop."))
    assert found(session_of(*interrupted)) == [("missing-result", "error", 2)]
    assert found(session_of(*interrupted, says("4", "3", "m2", DONE))) == [
        ("missing-result", "warning", 2)
    ]


def test_a_rule_on_exact_fields_speaks_only_in_the_providers_words():
    blank = asks("1", None, [{"type": "text", "text": ""}, DONE])
    assert found(session_of(blank, says("2", "1", "m", DONE))) == []
    refused = session_of(blank, fails("2", "1", "text content blocks must be non-empty"))
    assert found(refused) == [("empty-content", "error", 1), ("provider-error", "error", 2)]


@pytest.mark.parametrize("records", [PARALLEL[:4], PARALLEL[3:]], ids=["running", "excerpt"])
def test_part_of_a_loop_is_no_fault(records):
    assert found(session_of(*records)) == []


def test_logged_declarations_check_the_arguments():
    tool = {"name": "Read", "input_schema": {"type": "object", "required": ["path"]}}
    logged = (
        {"type": "api-request-shape", "shapeHash": "h", "shape": {"tools": [tool]}},
        {"type": "api-request", "shapeHash": "h", "params": {"model": "claude-opus-5"}},
    )
    call = says("2", "1", "m", use("a"))
    assert found(session_of(asks("1", None), *logged, call)) == [("arguments-schema", "error", 4)]


TASK = "Count the lines of the notes."
SUB_AGENT = (
    asks("s1", None, TASK, isSidechain=True, agentId="x"),
    says("s2", "s1", "m9", DONE, isSidechain=True, agentId="x"),
)


@pytest.mark.parametrize("place", ["main.jsonl", "main/subagents/agent-x.jsonl", "agent-x.jsonl"])
def test_sub_agents_are_found_wherever_a_version_keeps_them(tmp_path, place):
    main = written(
        tmp_path / "main.jsonl",
        asks("1", None),
        says("2", "1", "m1", use("a", "Task", prompt=TASK)),
    )
    written(tmp_path / place, *(each | {"sessionId": "main"} for each in SUB_AGENT))
    first, second = api.load(main).conversations.all()
    assert (first.name, second.name, second.spawn.call.id) == ("main", "sub-agent", "a")
    assert [each.name for each in files_in(tmp_path)] == [str(main)]


def test_a_growing_file_is_followed(tmp_path):
    path = written(tmp_path / "main.jsonl", *PARALLEL[:2])
    with closing(SessionLoader.following(path, Profile())) as loader:
        loader.read_all()
        assert (outline(loader.session), loader.growing) == ([(1, 200, "a")], True)
        rest = lines(*PARALLEL[2:], asks("7", "6", result("z")))
        for piece in (rest[:30], rest[30:]):
            with path.open("a") as file:
                file.write(piece)
            loader.read_all()
        assert outline(loader.session) == [(1, 200, "a", "b"), (3, 200)]
        os.utime(path, (0, 0))
        loader.read_all()
        assert (found(loader.session), loader.growing) == ([("orphan-result", "error", 7)], False)
        assert loader.problems == []


def test_a_huge_transcript_keeps_only_the_start_of_long_results(monkeypatch):
    monkeypatch.setattr(transcripts, "WHOLE_UP_TO_BYTES", 1_000)
    session = session_of(*PARALLEL[:2], asks("3", "2", result("a", "x" * 9_000)))
    exchange = session.turns[-1].exchange
    assert (
        exchange.lacks("long results") and "… [9,000 characters" in bytes(exchange.request).decode()
    )


@pytest.mark.parametrize("format", ["trace", "har", "otlp", "markdown", "curl"])
def test_every_export_says_that_it_is_rebuilt_and_names_no_file(tmp_path, format):
    path = written(tmp_path / "private-name.jsonl", *PARALLEL[:2], asks("3", "2", result("z")))
    text = api.export(path, format)
    assert "Claude Code's transcript" in text and "private-name" not in text
    if format in ("trace", "har", "otlp"):
        again = Session.of(read(text)[0])
        assert [f.rule for f in again.findings] == ["orphan-result"]


# Codex


def item(type="message", **fields):
    return {"type": "response_item", "payload": {"type": type, **fields}}


def event(type, **fields):
    return {"type": "event_msg", "payload": {"type": type, **fields}}


def shell(id):
    return item("function_call", call_id=id, name="shell", arguments="{}")


def output(id):
    return item("function_call_output", call_id=id, output="ok")


def counted(total):
    return event(
        "token_count",
        info={
            "total_token_usage": {"input_tokens": total},
            "last_token_usage": {"input_tokens": 10},
        },
    )


META = {"type": "session_meta", "payload": {"id": "t1"}}
PROMPT, ANSWER = item(role="user", content="Hi"), item(role="assistant", content="Done.", id="m")


def test_a_rollout_with_its_usage_logged_early_late_and_twice():
    session = session_of(
        META, PROMPT, counted(10), shell("a"), output("a"), counted(10), ANSWER, counted(20)
    )
    assert (outline(session), found(session), tokens(session)) == (
        [(1, 200, "a"), (3, 200)],
        [],
        20,
    )


def test_the_first_format_logs_parallel_calls_in_turn():
    state = {"record_type": "state"}
    bare = [each["payload"] for each in (PROMPT, shell("a"), output("a"), shell("b"), output("b"))]
    session = session_of({"id": "t"}, state, *bare, state, ANSWER["payload"])
    assert (outline(session), found(session)) == ([(1, 200, "a", "b"), (5, 200)], [])


@pytest.mark.parametrize(
    ("record", "length"),
    [
        (event("turn_aborted"), 4),
        (event("thread_rolled_back", num_turns=1), 1),
        ({"type": "compacted", "payload": {"message": "So far, so good."}}, 2),
    ],
)
def test_what_ends_a_call_with_no_result(record, length):
    session = session_of(META, PROMPT, shell("a"), record, PROMPT, ANSWER)
    assert (outline(session)[-1], found(session)) == ((length, 200), [])


def test_an_error_is_one_turn():
    error = {"message": '{"error": {"message": "No tool call found for a"}}'}
    session = session_of(
        META, PROMPT, output("a"), event("error", **error), event("task_complete", error=error)
    )
    assert found(session) == [("orphan-result", "error", 3), ("provider-error", "error", 4)]


def test_a_forks_inherited_replies_count_once(tmp_path):
    main = written(
        tmp_path / "2026/12/31/rollout-1.jsonl", META, PROMPT, shell("a"), output("a"), ANSWER
    )
    meta = {"id": "t2", "source": {"subagent": {"thread_spawn": {"parent_thread_id": "t1"}}}}
    own = META | {"payload": meta}, PROMPT, shell("a"), output("a"), shell("b")
    written(tmp_path / "2027/01/01/rollout-2.jsonl", *own)
    assert outline(api.load(main)) == [(1, 200, "a"), (3, 200), (3, 200, "b")]


# Gemini CLI

HEADER = {"sessionId": "s", "projectHash": "p"}
RESPONSE = [{"functionResponse": {"id": "a", "name": "ls", "response": {}}}]
ASKED = {"id": "1", "type": "user", "content": "Hi"}
BEGUN = {"id": "2", "type": "gemini", "content": "", "tokens": {"input": 10}}
CALLED = BEGUN | {"toolCalls": [{"id": "a", "name": "ls", "args": {}, "result": RESPONSE}]}
ENDED = BEGUN | {"id": "4", "content": "Done."}
RETURNED = {"id": "3", "type": "user", "content": RESPONSE}


@pytest.mark.parametrize(
    "text",
    [
        lines(HEADER, ASKED, BEGUN, {"$set": {"lastUpdated": "now"}}, CALLED, RETURNED, ENDED),
        json.dumps(HEADER | {"messages": [ASKED, CALLED, ENDED]}, indent=2),
    ],
    ids=["lines", "document"],
)
def test_a_chat_whose_messages_are_logged_again(text):
    session = Session.of(read(text)[0])
    assert (outline(session), found(session), tokens(session)) == (
        [(1, 200, "a"), (3, 200)],
        [],
        20,
    )


@pytest.mark.parametrize("edit", [{"$rewindTo": "2"}, {"$patch": {"removeIds": ["2", "3"]}}])
def test_a_chat_that_was_rewound_or_compressed(edit):
    assert outline(session_of(HEADER, ASKED, CALLED, RETURNED, edit, ENDED))[-1] == (1, 200)


# opencode

STEP = {"type": "step-finish", "reason": "tool-calls", "tokens": {"input": 4, "cache": {"read": 6}}}
TOOL = {
    "type": "tool",
    "tool": "bash",
    "callID": "a",
    "state": {"status": "completed", "output": "ok"},
}
MODEL = {"role": "assistant", "providerID": "anthropic", "modelID": "claude-opus-5"}
MESSAGES = [
    {"info": {"id": "1", "role": "user"}, "parts": [{"type": "text", "text": "Hi"}]},
    {"info": {"id": "2", **MODEL}, "parts": [TOOL, STEP]},
    {"info": {"id": "3", **MODEL, "error": {"data": {"message": "Overloaded", "statusCode": 529}}}},
]
EXPORT = {"info": {"id": "ses_1"}, "messages": MESSAGES}


def test_an_export_of_opencode():
    text = "Exporting session: ses_1\n" + json.dumps(EXPORT, indent=2)
    session = Session.of(read(text)[0])
    assert (outline(session), tokens(session)) == ([(1, 200, "a"), (3, 529)], 10)
    [(rule, _, line)] = found(session)
    assert (rule, text.split("\n")[line - 1].strip()) == ("provider-error", '"id": "3",')


def test_opencodes_database_is_listed_and_left_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (path := tmp_path / "opencode/opencode.db").parent.mkdir()
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """PRAGMA journal_mode = WAL; CREATE TABLE session (id, parent_id, title, time_updated);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, session_id, data);
            INSERT INTO session VALUES ('ses_1', NULL, 'Survey', 9000), ('ses_2', 'ses_1', '', 9)"""
        )
        for message in MESSAGES:
            key, info = message["info"]["id"], json.dumps(message["info"])
            database.execute("INSERT INTO message VALUES (?, 'ses_1', 0, ?)", (key, info))
            parts = [(n, key, json.dumps(p)) for n, p in enumerate(message.get("parts", ()))]
            database.executemany("INSERT INTO part VALUES (?, ?, 'ses_1', ?)", parts)
    listed = library()[0]
    assert (listed.name, listed.title) == (f"{path}#ses_1", "opencode Survey")
    assert outline(api.load(listed.name)) == [(1, 200, "a"), (3, 529)]
    assert [*path.parent.iterdir()] == [path]


# Folders


def test_every_command_takes_a_folder(tmp_path):
    written(tmp_path / "all/a/good.jsonl", *PARALLEL)
    written(tmp_path / "all/bad.jsonl", asks("1", None, result("z")))
    written(tmp_path / "all/package.json", {"name": "shop"})
    folder = tmp_path / "all"
    checked = inspector("check", folder, "--format", "json")
    assert [len(json.loads(line)["findings"]) for line in checked.stdout.splitlines()] == [1, 0]
    assert (checked.returncode, checked.stderr) == (1, "passed over 1 file with no traffic\n")
    assert len(json.loads(inspector("export", folder).stdout)["turns"]) == 3
    assert inspector("export", folder, "-o", f"{tmp_path}/out/").returncode == 0
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == [
        "bad.trace.json",
        "good.trace.json",
    ]
    assert len(inspector("open", folder).stdout.splitlines()) == 3
    (folder / "bad.jsonl").unlink()
    (folder / "a/good.jsonl").unlink()
    assert inspector("check", folder).returncode == 2


def test_recent_transcripts_are_listed_beside_the_sessions(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    path = written(tmp_path / "projects/shop/0123456789.jsonl", *PARALLEL)
    assert library()[0][:2] == (str(path), "Claude Code 23456789")


SAMPLES = [
    PARALLEL,
    (META, PROMPT, shell("a"), counted(1), output("a")),
    (HEADER, ASKED, CALLED),
    (EXPORT,),
]


@given(st.sampled_from(SAMPLES), st.data())
def test_a_value_of_any_type_gives_turns_or_a_reason(records, data):
    def changed(node):
        if not (node and type(node) in (dict, list)) or data.draw(st.integers(0, 4)) == 0:
            return data.draw(st.sampled_from([None, 7, "x", [], {}, [7], True]))
        key = data.draw(st.sampled_from(list(node) if type(node) is dict else range(len(node))))
        node = node.copy()
        node[key] = changed(node[key])
        return node

    index = data.draw(st.integers(0, len(records) - 1))
    text = lines(*records[:index], changed(records[index]), *records[index + 1 :])
    assert Session.of(read(text)[0]).problems == []
