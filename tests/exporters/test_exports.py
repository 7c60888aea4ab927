import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from google.protobuf.json_format import Parse
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from inspector import api
from inspector.dialects import DIALECTS
from inspector.exporters import EXPORTERS
from inspector.exporters.sharing import Options, prepare
from inspector.model.canonical import Call, Media, Result, Text, Tool
from inspector.privacy.secrets import mask
from inspector.rules.examples import examples
from inspector.rules.registry import RULES
from inspector.rules.session import Session
from tests.support.padding import padded
from tests.support.running import inspector
from tests.support.traffic import (
    DEMO,
    ROOT,
    WEATHER,
    analyse,
    loop,
    problems,
    rules,
    save,
    weather_call,
)

TRACE_SCHEMA = Draft202012Validator(json.loads((ROOT / "docs/trace.schema.json").read_text()))
dialects = pytest.mark.parametrize("dialect", DIALECTS)


def reopened(text, tmp_path):
    (path := tmp_path / "reopened").write_text(text, encoding="utf-8")
    return api.load(path)


def found(session):
    return [finding.to_json() for finding in session.ordered_findings()]


@pytest.mark.parametrize("rule", RULES)
def test_a_trace_is_valid_reopens_with_the_same_findings_and_is_a_fixed_point(rule, tmp_path):
    session = Session.of(examples()[rule].exchanges(good=False))
    trace = api.export(session)
    TRACE_SCHEMA.validate(json.loads(trace))
    again = reopened(trace, tmp_path)
    listed = json.loads(trace)["findings"]
    unpatched = [{k: v for k, v in each.items() if not k.startswith("patch")} for each in listed]
    assert found(again) == found(session) == unpatched
    assert [t.exchange.response for t in again.turns] == [
        t.exchange.response for t in session.turns
    ]
    assert api.export(again) == trace


@dialects
def test_each_message_and_declaration_is_in_a_trace_once(dialect):
    def trace(count):
        return api.export(
            analyse(
                loop(
                    dialect,
                    [[weather_call(f"{n:03}")] for n in range(count)],
                    prompt="The one and only prompt",
                )
            )
        )

    short, long = trace(20), trace(200)
    assert (
        long.count("The one and only prompt")
        == long.count("The forecast.")
        == long.count("Result call_000_")
        == 1
    )
    assert len(long) < 10.5 * len(short)


def test_chosen_turns_keep_their_numbers(tmp_path):
    trace = api.export(DEMO, turns="2,5-6")
    assert [turn.number for turn in reopened(trace, tmp_path).turns] == [2, 5, 6]
    assert api.export(reopened(trace, tmp_path)) == trace


def test_the_same_input_gives_the_same_bytes_in_every_process():
    runs = {
        inspector(
            "export",
            DEMO,
            "--anonymize",
            "--as",
            "gemini",
            env=os.environ | {"PYTHONHASHSEED": seed},
        ).stdout
        for seed in "12"
    }
    assert len(runs) == 1


TAIL = "Zk4Qm9Xw2Lp7Rt5Vb8Nc3Hd6Jf1Gs0Ya"
SECRETS = [
    f"sk-proj-{TAIL}",
    f"sk-ant-api03-{TAIL}",
    f"AIza{TAIL}",
    f"ghp_{TAIL}",
    "AKIA" + TAIL.upper()[:16],
    f"xoxb-12-{TAIL}",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{TAIL}",
    f"Bearer {TAIL}",
    f"postgres://app:{TAIL}@db/x",
    f"DB_PASSWORD={TAIL}",
    f'{{"api_key": "{TAIL}"}}',
    f"-----BEGIN PRIVATE KEY-----\n{TAIL}\n-----END PRIVATE KEY-----",
    f"ticket#{TAIL}",
]


@pytest.mark.parametrize("name", EXPORTERS)
@dialects
def test_planted_secrets_are_absent_from_every_format(dialect, name, tmp_path):
    planted = "\n".join(SECRETS)
    call = Call("call_1", "get_weather", {"city": planted, "unit": json.dumps({"nested": planted})})
    tool = Tool(name="get_weather", description=planted, schema=WEATHER.schema)
    turns = loop(
        dialect,
        [[Text(planted), call]],
        prompt="Use " + planted,
        tools=[tool],
        system=(Text(planted),),
        stream=True,
        results={call.id: Result(call.id, call.name, (Text(planted),))},
    )
    for turn in turns:
        turn.headers = (
            ("openai-organization", f"org-{TAIL}"),
            ("x-goog-user-project", f"p{TAIL}"),
            ("x-note", SECRETS[0]),
        )
        turn.request["user"] = f"u{TAIL}"
    text = api.export(analyse(turns), name, redact=[r"ticket#\w+"])
    assert "redacted" in text.lower()
    seen = [text]
    if name in ("trace", "har"):
        session = reopened(text, tmp_path)
        seen += (json.dumps([turn.request_body(), turn.reply_body()]) for turn in session.turns)
        assert rules(session) == ["arguments-schema"]
    assert not [
        piece
        for each in seen
        for piece in (TAIL[:8], TAIL[-8:], TAIL.upper()[:16])
        if piece in each
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"gAAAAABp_x-sk-{TAIL}",
        f"toolu_01sk-{TAIL}",
        f"{TAIL * 2}/AIza{TAIL}",
        "task-management-and-planning-tool",
        '"password": 12345678',
        "sk-learn-is-a-library-for-ml",
    ],
)
def test_ids_signatures_and_words_are_no_secrets(text):
    assert mask(text) == text


@pytest.mark.parametrize("stream", [False, True])
@dialects
def test_anonymizing_keeps_structure_ids_and_findings(dialect, stream):
    schema = {
        "type": "object",
        "properties": {
            "who": {"enum": ["Zelda", "Link"], "description": "Zelda"},
            "sum": {"type": "integer", "maximum": 7771},
            "mail": {"type": "string", "pattern": "@zelda"},
        },
    }
    good = Call("call_good", "pay", {"who": "Zelda", "sum": 7770, "mail": "a@zelda.example"})
    bad = Call("call_bad", "pay", {"who": "Zeldo", "sum": 7772})
    results = {
        "call_good": Result(
            "call_good", "pay", (Text('{"Zelda": 7773}'), Media("image/png", "WmVsZGE="))
        )
    }
    turns = loop(
        dialect,
        [[Text("For Zelda"), good, bad]],
        prompt="Pay Zelda",
        tools=[Tool(name="pay", description="Zelda", schema=schema)],
        results=results,
        system=(Text("Zelda"),),
        stream=stream,
    )
    before = analyse(turns)
    shared = prepare(before.exchanges, Options(anonymize=True))
    text = "".join(EXPORTERS["trace"].write(shared)) + json.dumps(
        shared.session.turns[0].reply_body()
    )
    assert not [
        word for word in ("zeld", "wmvszge", *map(str, range(7770, 7774))) if word in text.lower()
    ]
    assert [(f.rule, f.pointer, f.inner) for f in problems(shared.session)] == [
        (f.rule, f.pointer, f.inner) for f in problems(before)
    ]
    assert [call.id for call in shared.session.turns[0].answers] == ["call_good", "call_bad"]


def test_anonymizing_says_what_it_could_not_keep():
    shared = prepare(examples()["call-as-text"].exchanges(good=False), Options(anonymize=True))
    assert shared.remarks == ["anonymizing could not keep call-as-text in turn 1"]


@dialects
def test_a_long_session_is_minimized_to_its_fault(dialect):
    turns = loop(dialect)
    turns[2].history[-1] = json.loads(
        json.dumps(turns[2].history[-1]).replace('"call_c_', '"call_x_')
    )
    session = padded(analyse(turns))
    assert (len(session.turns), len(session.turns[-1].tools), rules(session)) == (
        100,
        50,
        ["orphan-result"],
    )
    trace = api.export(session, minimize=True)
    assert [finding["rule"] for finding in json.loads(trace)["findings"]] == ["orphan-result"]
    assert len(trace) < 4096 and "pad_" not in trace


HOSTILE = (
    "``` </details> <img src=x> [a](http://x) @all #1 | $(touch pwned) `touch pwned` '\" ]]> "
    "\x1b]0;t\x07 \u202e \nEND_OF_BODY\ntouch pwned"
)


@pytest.fixture
def hostile():
    turns = loop("anthropic", [[Call(HOSTILE, HOSTILE, {HOSTILE: HOSTILE})]], prompt=HOSTILE)
    turns[1].status, turns[1].reply = 400, DIALECTS["anthropic"].write_error(400, HOSTILE)
    for turn in turns:
        turn.request["model"] = HOSTILE
        turn.headers, turn.url = (
            (("anthropic-beta", HOSTILE), ("user-agent", HOSTILE)),
            "https://x.example/$(touch pwned)'/v1/messages",
        )
    return turns


def test_hostile_text_stays_text_in_markdown(hostile):
    text = api.export(analyse(hostile), "markdown")
    html = MarkdownIt("gfm-like").render(text)
    assert "<img" not in html and "<a " not in html and "\x1b" not in text and "\u202e" not in text
    assert html.count("<details>") == html.count("</details>") == 2


def test_hostile_text_stays_text_in_junit_and_the_terminal(hostile, tmp_path):
    path = save(hostile, tmp_path / "s")
    suite = ElementTree.fromstring(inspector("check", path, "--format", "junit").stdout)[0]
    assert (suite.get("failures"), "<img src=x>" in suite[0][0].text) == ("2", True)
    for arguments in (
        ["check"],
        ["check", "--format", "json"],
        ["audit"],
        ["export"],
        ["diff", DEMO],
    ):
        run = inspector(*arguments, path)
        assert run.stdout and not {"\x1b", "\x07", "\u202e"} & set(run.stdout + run.stderr)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_curl_script_sends_hostile_text_as_it_is_and_only_where_it_is_told(
    hostile, provider, tmp_path
):
    script = api.export(analyse(hostile), "curl")
    environment = os.environ | {"ANTHROPIC_API_KEY": "from-env"}
    refused = subprocess.run(
        ["sh", "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert refused.returncode and b"set UPSTREAM" in refused.stderr
    provider.behave = lambda handler: handler.answer(b"{}")
    subprocess.run(
        ["sh", "-c", script],
        cwd=tmp_path,
        env=environment | {"UPSTREAM": provider.url},
        check=True,
        capture_output=True,
    )
    assert [json.loads(seen.body) for seen in provider.seen] == [turn.request for turn in hostile]
    assert provider.seen[0].headers["x-api-key"] == "from-env"
    assert not (tmp_path / "pwned").exists()


def test_markdown_opens_with_the_cause_and_fits_github():
    rounds = [[weather_call(f"{n}{k}", city=["`" * 300] * 20) for k in range(9)] for n in range(40)]
    turns = loop("anthropic", rounds, prompt="é" * 40_000)
    text = api.export(analyse(turns), "markdown")
    assert text.startswith("## arguments-schema in turn 1\n\n**Cause:**")
    assert len(text) <= 65_536 and "--minimize" in text


def test_spans_are_valid_otlp_and_reach_a_collector(provider):
    provider.behave = lambda handler: handler.answer(b"{}")
    assert inspector("export", DEMO, "--send", provider.url).returncode == 0
    [seen] = provider.seen
    spans = Parse(seen.body, ExportTraceServiceRequest()).resource_spans[0].scope_spans[0].spans
    assert seen.path == "/v1/traces"
    assert [span.name for span in spans[:2]] == [
        "chat claude-sonnet-5",
        "execute_tool search_trains",
    ]
    assert (len({span.trace_id for span in spans}), spans[1].parent_span_id) == (
        3,
        spans[0].span_id,
    )


def test_an_export_never_clobbers_an_input_or_a_recording(tmp_path):
    (trace := tmp_path / "a.trace.json").write_text(text := api.export(DEMO), encoding="utf-8")
    recording = save(loop("anthropic"), tmp_path / "b.session")
    for target in (trace, f"{tmp_path}/", recording):
        run = inspector("export", trace, "-o", target)
        assert (run.returncode, "never overwritten" in run.stderr) == (2, True)
    assert trace.read_text(encoding="utf-8") == text
    assert (
        inspector(
            "export", trace, recording, "-o", f"{tmp_path}/out/", "--format", "har"
        ).returncode
        == 0
    )
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.har", "b.har"]


@pytest.mark.parametrize("format_", ["trace", "markdown", "har", "curl", "otlp"])
def test_an_export_replaces_an_earlier_one(tmp_path, format_):
    (path := tmp_path / "out").write_text(api.export(DEMO, format_, turns="1"), encoding="utf-8")
    assert inspector("export", DEMO, "--format", format_, "-o", path).returncode == 0
    assert path.read_text(encoding="utf-8") == api.export(DEMO, format_)


def test_a_users_pattern_finds_numbers_and_text_inside_json_strings(tmp_path):
    call = weather_call("a", city='Caf\u00e9 "Nord"', account=4711081500)
    session = analyse(loop("openai-chat", [[call]], stream=True))
    trace = api.export(session, redact=['Caf\u00e9 "Nord"', r"4711\d+"])
    [made] = reopened(trace, tmp_path).turns[0].reply.calls
    assert made.arguments == {"city": "[redacted:custom]", "account": "[redacted:custom]"}
    assert "Nord" not in trace and "4711" not in trace


@pytest.mark.parametrize(
    "wrap",
    [
        lambda body: body,
        lambda body: b'{"requests": [{"params": %s}]}' % body,
        lambda body: body[:-2],
    ],
    ids=["request", "batch", "broken"],
)
def test_credentials_of_tool_servers_and_gateways_are_dropped_on_reading(wrap, tmp_path):
    server = {"type": "url", "name": "m", "authorization_token": "opaque-mcp"}
    body = json.dumps(loop("anthropic")[0].request | {"mcp_servers": [server]}).encode()
    request = {
        "method": "POST",
        "url": "https://api.anthropic.com/v1/messages",
        "headers": [{"name": "x-portkey-virtual-key", "value": "opaque-gateway"}],
        "postData": {"text": wrap(body).decode()},
    }
    session = reopened(json.dumps({"log": {"entries": [{"request": request}]}}), tmp_path)
    [exchange] = session.exchanges
    kept = bytes(exchange.request).decode() + repr(exchange.request_headers)
    assert "opaque" not in kept and kept.count("[redacted:credential]") == 2
