"""Nothing passes that was not checked, and no reproduction hides its cause."""

import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest

from inspector import api
from inspector.model.body import BodyPool
from inspector.model.canonical import Call, Text, Tool
from inspector.model.exchange import Exchange
from inspector.rules.session import Session
from inspector.storage.writer import save_session
from tests.exporters.test_exports import reopened
from tests.support.running import inspector
from tests.support.traffic import DEMO, analyse, exchanges, loop, problems, save, weather_call

SENDER = (
    "import httpx, json, sys\n"
    "with httpx.Client() as client:\n"
    "    for body in json.load(sys.stdin):\n"
    "        print(client.post('https://api.anthropic.com/v1/messages', json=body).text)"
)


def replay(recorded, bodies, *options):
    command = "--", sys.executable, "-c", SENDER
    return inspector("replay", recorded, *options, *command, stdin=json.dumps(bodies).encode())


@pytest.mark.parametrize(
    ("asked", "tolerance", "complaint"),
    [
        ([0], "unplayed", "the run never asked for turns 2, 3"),
        ([0, 2], "unplayed", "the run never asked for turn 2"),
        ([0] * 300 + [1, 2], "repeats", "asks for turn 1 more often than the recording did"),
    ],
)
def test_a_replay_fails_unless_each_turn_is_asked_for_once(
    internet, tmp_path, asked, tolerance, complaint
):
    turns = loop("anthropic")
    recorded, bodies = save(turns, tmp_path / "s"), [turns[n].request for n in asked]
    run = replay(recorded, bodies)
    assert (run.returncode, complaint in run.stderr) == (1, True)
    assert f"--tolerate {tolerance}" in run.stderr
    assert replay(recorded, bodies, "--tolerate", tolerance).returncode == 0
    assert internet.seen == []


def test_a_trace_replays_into_the_present_users_home(internet, tmp_path):
    def turns(home):
        return loop("anthropic", [[weather_call("a", city=f"{home}/a.py")]], prompt=f"In {home}")

    (trace := tmp_path / "trace").write_text(api.export(analyse(turns("/home/zelda"))))
    run = replay(trace, [turn.request for turn in turns("/home/link")])
    assert (run.returncode, "/home/link/a.py" in run.stdout) == (0, True)


@pytest.fixture
def cut(tmp_path):
    (path := tmp_path / "cut.json").write_text(api.export(analyse(loop("anthropic")))[:-200])
    return path


def test_a_cut_trace_yields_what_is_whole(cut):
    session = api.load(cut)
    assert [(len(t.reply.calls), bool(t.request.raw)) for t in session.turns] == [
        (1, True),
        (2, True),
        (0, False),
    ]
    assert "cut off" in session.problems[0] and "request of turn 3" in session.problems[1]
    assert problems(session) == []


def test_a_trace_cut_or_damaged_anywhere_is_never_taken_for_whole(tmp_path):
    trace, path = api.export(DEMO).rstrip(), tmp_path / "t"
    known = {(f.rule, f.turn) for f in problems(api.load(DEMO))}
    for at in range(40, len(trace), 997):
        for text in (trace[:at], trace[:at] + '\0"' + trace[at + 9 :]):
            path.write_text(text, encoding="utf-8")
            try:
                session = api.load(path)
            except api.InspectorError:
                assert at < len(trace) // 4
            else:
                assert session.problems and {(f.rule, f.turn) for f in problems(session)} <= known


def test_no_command_passes_a_cut_file(cut):
    with pytest.raises(api.InspectorError, match="not all of it was checked"):
        api.check(cut)
    for command in (["check"], ["audit", "--target", "anthropic"], ["diff", cut]):
        assert inspector(*command, cut).returncode == 2
    assert "<error message=" in inspector("check", "--format", "junit", cut).stdout
    assert json.loads(inspector("check", "--format", "json", cut).stdout)["unchecked"]


def test_a_crashed_analysis_is_no_clean_result(monkeypatch):
    monkeypatch.setattr("inspector.analysis.pairing.Pairing.__init__", lambda *_: 1 / 0)
    with pytest.raises(api.InspectorError, match="could not be analysed"):
        api.check(Session.of(exchanges(loop("anthropic"))))


def test_traffic_in_an_api_that_we_cannot_read_is_not_called_clean(provider, tmp_path):
    post = f"import httpx; httpx.post('{provider.url}/api/generate', json={{'model': 'm'}})"
    run = inspector("record", "-o", tmp_path / "s", "--", sys.executable, "-c", post)
    assert "1 request in Ollama's" in run.stderr and "went unchecked" in run.stderr
    assert "nothing was checked" in run.stderr and "0 errors" not in run.stderr
    assert "Ollama's" in inspector("check", tmp_path / "s").stderr
    mixed = Session.of([*exchanges(loop("gemini")), Exchange(url="https://b.test/api/generate")])
    with pytest.raises(api.InspectorError, match="Ollama's"):
        api.check(mixed)


def test_a_pattern_that_cannot_be_run_leaves_the_other_checks_on():
    broken = {"type": "string", "pattern": "(["}
    schema = {
        "type": "object",
        "properties": {
            "a": broken,
            "b": {"enum": [1]},
            "c": {"not": broken},
            "d": {"pattern": "x"},
        },
        "patternProperties": {"([": {"type": "null"}},
        "additionalProperties": False,
    }
    calls = [[Call(f"call_{n}", "t", {"a": "?", "b": 2, "c": "?", "d": "?", "e": 1})] for n in "12"]
    session = analyse(
        loop("anthropic", calls, tools=[Tool(name="t", description="T", schema=schema)])
    )
    found = [(f.turn, f.pointer[-1]) for f in session.findings if f.rule == "arguments-schema"]
    assert sorted(found) == [(1, "b"), (1, "d"), (2, "b"), (2, "d")]
    assert "schema-uncheckable" in [finding.rule for finding in session.findings]


def test_a_long_recording_counts_each_finding_as_check_does():
    nameless = Tool(name="bad name", description="T", schema={"type": "object"})
    loops = [
        loop("anthropic", [[weather_call(f"{k}{n}")] for n in range(9)], prompt=k, tools=[nameless])
        for k in "ab"
    ]
    for turn in (turn for turns in loops for turn in turns[1:]):
        turn.history[2]["content"][0]["tool_use_id"] = "call_wrong"
    recorded = exchanges([turn for pair in zip(*loops, strict=True) for turn in pair])
    windowed = Session()
    for number, exchange in enumerate(recorded):
        windowed = windowed.successor() if number % 3 == 2 else windowed
        windowed.add(exchange)
    assert windowed.counts == Session.of(recorded).counts


@pytest.mark.parametrize("with_warning", [False, True])
def test_minimizing_keeps_a_request_whole_if_no_rule_explains_its_rejection(with_warning, tmp_path):
    turns = loop("openai-chat", [[weather_call("a" * 90 if with_warning else "a")]])
    turns[1].request["service_tier"] = "unheard-of"
    turns[1].status, turns[1].reply = 400, {"error": {"message": "Bad request"}}
    path = save(turns, tmp_path / "s")
    run = inspector("export", path, "--minimize", "--anonymize")
    assert "whole: any part of it could be the cause" in run.stderr
    assert "every error and warning is kept" not in run.stderr
    [kept] = reopened(api.export(path, minimize=True), tmp_path).turns
    assert kept.request_body() == turns[1].request


def test_minimizing_shortens_prose_and_nothing_that_a_provider_parses(tmp_path):
    draft, address = "https://json-schema.org/draft/2020-12/schema", "https://a.test/" + "b" * 40
    schema = {"$schema": draft, "properties": {"to": {"type": "integer", "default": address}}}
    call = Call("call_1", "t", {"to": address})
    tools = [Tool(name="t", description="T", schema=schema | {"type": "object"})]
    trace = api.export(
        analyse(loop("anthropic", [[call]], prompt="Go. " * 99, tools=tools)), minimize=True
    )
    assert draft in trace and address in trace and "Go. " * 9 not in trace


@pytest.fixture(params=["WS", "POST"])
def over_websocket(request, tmp_path):
    method = request.param
    call = {"type": "function_call", "call_id": "call_1", "name": "t", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "call_1", "output": "Done"}
    tools = [
        {"type": "function", "name": "t", "description": "T", "parameters": {"type": "object"}}
    ]
    prompt, made = {"role": "user", "content": "Go"}, []
    turns = [
        ({"input": [], "generate": False}, []),
        ({"input": [prompt]}, [call]),
        ({"input": [result]}, []),
    ]
    for n, (fields, output) in enumerate(turns):
        request = {
            "type": "response.create",
            "stream": True,
            "model": "m",
            "store": False,
            "tools": tools,
            **fields,
        }
        request |= {"previous_response_id": f"resp_{n - 1}"} if n else {}
        reply = {"id": f"resp_{n}", "status": "completed", "output": output}
        made.append(
            Exchange(
                method=method,
                url="https://api.openai.com/v1/responses",
                request=BodyPool().split(json.dumps(request).encode()),
                status=200,
                received=b"data: %s\n\n"
                % json.dumps({"type": "response.completed", "response": reply}).encode(),
            )
        )
    whole = {"model": "m", "store": False, "tools": tools, "stream": True}
    return save_session(made, tmp_path / "s"), whole | {"input": [prompt, call, result]}


def test_resend_writes_out_the_history_that_a_websocket_held(over_websocket, provider):
    path, whole = over_websocket
    inspector("resend", path, "--turn", 3, "--upstream", provider.url)
    assert json.loads(provider.seen[0].body) == whole


@pytest.mark.parametrize("over_websocket", ["WS"], indirect=True)
def test_resend_refuses_a_turn_whose_history_is_not_in_the_file(over_websocket, tmp_path):
    (alone := tmp_path / "alone").write_text(api.export(over_websocket[0], turns="3"))
    assert "cannot be sent alone" in inspector("resend", alone, "--turn", 3, "--dry-run").stderr


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_writes_out_the_history_that_a_websocket_held(over_websocket, provider):
    path, whole = over_websocket
    environment = os.environ | {"UPSTREAM": provider.url, "OPENAI_API_KEY": "k"}
    subprocess.run(["sh", "-c", api.export(path, "curl", turns="3")], env=environment, check=True)
    assert [json.loads(seen.body) for seen in provider.seen] == [whole]


@pytest.mark.parametrize(
    "content",
    [
        DEMO.read_bytes(),
        gzip.compress(DEMO.read_bytes()),
        DEMO.read_text(encoding="utf-8").encode("utf-16"),
        b'{"log":{"entries":[{"request":{"url":"https://a.test/v1/messages"}}]}}',
    ],
    ids=["plain", "gzip", "utf-16", "har"],
)
def test_an_export_replaces_an_earlier_export_and_no_recording(content, tmp_path):
    (path := tmp_path / "out").write_bytes(content)
    assert "is a recording" in inspector("export", DEMO, "-o", path).stderr
    assert path.read_bytes() == content
    path.write_text(api.export(DEMO, "har"), encoding="utf-8")
    run = inspector("export", DEMO, "-o", path)
    assert (run.returncode, "prompts, arguments and results remain" in run.stderr) == (0, True)


def har(**changes):
    request = {"url": "https://a.test/ask", "postData": {"text": '{"model":"m","messages":[{}]}'}}
    entry = {"request": request, "response": {"status": 200, "content": {"text": '{"choices":[]}'}}}
    return json.dumps({"log": {"entries": [entry | changes]}}).encode()


CASSETTE = b"""interactions:
- request:
    body: '{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}'
    method: POST
    uri: https://api.openai.com/v1/chat/completions
"""
LOG = b'{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}\n' * 3


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (CASSETTE, "may be cut off"),
        (gzip.compress(LOG)[:-8], "gzip data is cut off"),
        (har() + har(), "more entries follow"),
        (har(response={"status": 200, "content": {"size": 900}}), "a body is not in the file"),
    ],
    ids=["cassette", "gzip", "two HARs", "no body"],
)
def test_a_file_that_is_valid_as_far_as_it_goes_is_not_taken_for_whole(
    content, complaint, tmp_path
):
    (path := tmp_path / "f").write_bytes(content)
    assert [complaint in problem for problem in api.load(path).problems] == [True]


def test_minimizing_leaves_no_empty_message_and_keeps_a_field_that_the_error_names(tmp_path):
    turns = loop("anthropic", [[Text("Looking."), weather_call("a")]])[:2]
    turns[1].history[1]["content"][0]["text"] = ""
    turns[1].request |= {"temperature": 7, "top_k": 3}
    turns[1].status, turns[1].reply = 400, {"error": {"message": "temperature is out of range"}}
    run = inspector("export", save(turns, tmp_path / "s"), "--minimize")
    body = reopened(run.stdout, tmp_path).turns[-1].request_body()
    assert all(message["content"] for message in body["messages"])
    assert ("temperature" in body, "top_k" in body, "do not confirm" in run.stderr) == (
        True,
        False,
        True,
    )
