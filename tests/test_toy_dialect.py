"""A dialect and two providers that the source has never heard of work everywhere once registered.

The toy shares no field name, path or stream framing with a real dialect.
"""

import json
import re
import subprocess
import sys

import pytest

from inspector.dialects import DIALECTS
from inspector.dialects.base import Dialect, Folded
from inspector.dialects.field_roles import FieldRoles
from inspector.dialects.streams.json_values import NDJSON
from inspector.exporters import EXPORTERS
from inspector.model.canonical import (
    Call,
    Layout,
    Message,
    Reply,
    Request,
    Result,
    Text,
    Tool,
    Toolset,
)
from inspector.providers import PROVIDERS
from inspector.providers.record import Authentication, Limit, Provider, Route
from tests.support.running import inspector
from tests.support.traffic import DEMO, ROOT


def read_bit(bit, at):
    if "do" in bit:
        layout = Layout("/ticket", "/do", "/using")
        return Call(bit["ticket"], bit["do"], bit["using"], layout=layout, pointer=at)
    if "got" in bit:
        content = (Text(bit["got"], pointer=at + "/got"),)
        return Result(bit["ticket"], "", content, layout=Layout("/ticket", "", "/got"), pointer=at)
    return Text(bit["say"], pointer=at)


def read_bits(holder):
    return tuple(read_bit(bit, f"/bits/{n}") for n, bit in enumerate(holder.get("bits", ())))


def write_bit(part):
    if isinstance(part, Call):
        return {"do": part.name, "ticket": part.id, "using": part.arguments_or_text}
    return {"ticket": part.id, "got": part.text} if isinstance(part, Result) else {"say": part.text}


def read_tools(body):
    layout = Layout("", "/label", "/shape")
    tools = (
        Tool(name=raw["label"], schema=raw["shape"], pointer=f"/powers/{n}", layout=layout, raw=raw)
        for n, raw in enumerate(body.get("powers", ()))
    )
    return Toolset(tuple(tools), "/powers")


def read_reply(body):
    parts = read_bits(body)
    stop = "calls" if any(isinstance(part, Call) for part in parts) else "end"
    return Reply(parts=parts, parts_at="/bits", stop=stop if "bits" in body else None)


TOY = Dialect(
    name="toy",
    provider="toyco",
    label="Toy",
    path=re.compile("/ponder$"),
    default_model="toy-1",
    tool_fields=("/powers",),
    codecs=(NDJSON,),
    roles=FieldRoles(
        enums=("who",),
        ids=("ticket",),
        names=("do", "label"),
        models=("brain",),
        schemas=("shape",),
        data=("using",),
        required=("brain", "talk", "bits"),
        words=(
            *("who", "ticket", "do", "label", "brain", "shape", "using"),
            *("talk", "bits", "powers", "say", "got", "trickle", "fin"),
        ),
    ),
    id_fields=("ticket", "ticket"),
    field_names={"call id": "bits[].ticket"},
    fits_request=lambda body: "talk" in body,
    fits_reply=lambda body: "bits" in body,
    read_tools=read_tools,
    read_request=lambda body, _url: Request(
        model=body["brain"], stream=body.get("trickle", False), history_at="/talk", raw=body
    ),
    read_message=lambda raw: Message(raw["who"], read_bits(raw), raw),
    read_reply=read_reply,
    fold=lambda events: Folded(
        {"bits": [bit for event in events for bit in event.get("bits", ())]}, "fin" in events[-1]
    ),
    url=lambda _model, _stream: "https://api.toyco.example/ponder",
    write_media=lambda _media: None,
    write_messages=lambda role, parts: [{"who": role, "bits": list(map(write_bit, parts))}],
    write_request=lambda request: {
        "brain": request.model,
        "powers": [{"label": tool.name, "shape": tool.schema} for tool in request.toolset.tools],
        "trickle": request.stream,
        "talk": [],
    },
    write_reply=lambda reply: {"bits": list(map(write_bit, reply.parts))},
    write_error=lambda _status, message: {"error": message},
    unfold=lambda body: [*(("", {"bits": [bit]}) for bit in body["bits"]), ("", {"fin": True})],
)
VENDOR = Provider(
    name="toyco",
    label="Toyco",
    hosts=r"toyco\.example$",
    native=("toy",),
    decrypted=("api.toyco.example",),
    origin="https://api.toyco.example",
    authentication=Authentication(("TOY_KEY",), "x-toy-key"),
    route=Route("TOY_BASE_URL"),
    limits=(Limit("name-length", ("toy",), 8, "documented", "2027-01", "this test"),),
)
RESELLER = Provider(
    name="reseller",
    hosts=r"reseller\.example$",
    native=("openai-chat",),
    limits=(Limit("reseller-tools", ("openai-chat",), 1, "documented", "2027-01", "this test"),),
)


def register():
    DIALECTS["toy"] = TOY
    PROVIDERS.update(toyco=VENDOR, reseller=RESELLER)


POWERS = [
    {"label": "forecast", "shape": {"type": "object", "properties": {"days": {"type": "integer"}}}}
]
PROMPT = {"who": "user", "bits": [{"say": "Will Marguerite need a coat?"}]}
CALL = {"do": "forecast", "ticket": "t1", "using": {"days": "three"}}
ANSWERED = [
    PROMPT,
    {"who": "assistant", "bits": [CALL]},
    {"who": "user", "bits": [{"ticket": "t9", "got": "rain"}]},
]
REQUESTS = [
    {"brain": "toy-1", "powers": POWERS, "trickle": True, "talk": talk}
    for talk in ([PROMPT], ANSWERED)
]
REPLIES = [
    '{"bits":[{"do":"forecast","ticket":"t1","using":{"days":"three"}}]}\n{"fin":true}\n',
    '{"bits":[{"say":"Yes."}]}\n{"fin":true}\n',
]
FAULTS = [
    ("arguments-schema", 1, "/bits/0/using/days"),
    ("orphan-result", 2, "/talk/2/bits/0/ticket"),
]
AGENT = """
import json, sys, urllib.request
for body in json.loads(sys.argv[1]):
    request = urllib.request.Request(sys.argv[2], json.dumps(body).encode(), {"x-toy-key": "k"})
    try:
        print(urllib.request.urlopen(request).read().decode(), end="")
    except urllib.error.HTTPError as refusal:
        sys.exit(f"refused with {refusal.code}")
"""
APP = """
import asyncio, sys
from tests.support.screen import terminal
async def look():
    async with terminal(sys.argv[1], size=(170, 50)) as screen:
        for key in ["n", "left", "v", "Y", "n", *"234567"]:
            await screen.press(key)
            print(screen.text)
asyncio.run(look())
"""


@pytest.fixture(autouse=True)
def registered(tmp_path, monkeypatch):
    """In every process that the test starts, the recorder's own too."""
    (tmp_path / "sitecustomize.py").write_text(f"import {__name__}; {__name__}.register()")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{ROOT}")


def har(path, url, pairs):
    entries = [
        {
            "request": {"method": "POST", "url": url, "postData": {"text": json.dumps(request)}},
            "response": {"status": 200, "content": {"text": reply}},
        }
        for request, reply in pairs
    ]
    path.write_text(json.dumps({"log": {"entries": entries}}))
    return path


@pytest.fixture
def capture(tmp_path):
    return har(
        tmp_path / "toy.har",
        "https://api.toyco.example/ponder",
        zip(REQUESTS, REPLIES, strict=True),
    )


def faults(*arguments, stdin=b""):
    report = json.loads(inspector("check", "--format", "json", *arguments, stdin=stdin).stdout)
    assert "unchecked" not in report
    return [
        (f["rule"], f["turn"], f["pointer"]) for f in report["findings"] if f["severity"] == "error"
    ]


def exported(*arguments):
    run = inspector("export", *arguments)
    assert run.returncode == 0, run.stderr
    return run.stdout


def agent(*requests):
    return (
        "--",
        sys.executable,
        "-c",
        AGENT,
        json.dumps(requests),
        "https://api.toyco.example/ponder",
    )


def test_check(capture):
    assert faults(capture) == FAULTS
    assert '>   "days": "three"' in inspector("check", capture).stdout


def test_its_vendors_limits_hold_for_a_translation():
    found = faults("--target", "toy", DEMO)
    assert ("tool-name", 1, "/powers/0/label") in found
    assert "Toy: needs changes" in inspector("audit", "--target", "toy", DEMO).stdout


@pytest.mark.parametrize("format", EXPORTERS)
def test_every_exporter(capture, format):
    wanted = {
        "trace": '"dialect":"toy"',
        "markdown": "## arguments-schema in turn 1",
        "har": r"\"ticket\": \"t9\"",
        "curl": '-H "x-toy-key: ${TOY_KEY:?}"',
        "otlp": '{"key":"gen_ai.provider.name","value":{"stringValue":"toyco"}}',
    }
    assert wanted[format] in exported(capture, "--format", format)


@pytest.mark.parametrize("options", [(), ("--format", "har"), ("--anonymize",)])
def test_an_export_opens_with_the_same_faults(capture, options):
    text = exported(capture, *options)
    assert faults("-", stdin=text.encode()) == FAULTS
    assert ("Marguerite" in text) == ("--anonymize" not in options)


def test_minimizing_and_translating(capture):
    assert faults("-", stdin=exported(capture, "--minimize").encode()) == FAULTS[:1]
    assert faults("-", stdin=exported(capture, "--as", "anthropic").encode()) == [
        ("arguments-schema", 1, "/content/0/input/days"),
        ("orphan-result", 2, "/messages/2/content/0/tool_use_id"),
    ]


def test_recording_and_replay(internet, tmp_path):
    def reply(handler):
        handler.answer(
            REPLIES[len(internet.seen) - 1].encode(), content_type="application/x-ndjson"
        )

    internet.behave, session = reply, tmp_path / "toy.session"
    assert inspector("record", "-o", session, *agent(*REQUESTS)).stdout == "".join(REPLIES)
    assert faults(session) == FAULTS
    replayed = inspector("replay", session, *agent(*REQUESTS))
    assert (replayed.returncode, replayed.stdout, len(internet.seen)) == (0, "".join(REPLIES), 2)
    other = REQUESTS[0] | {"talk": [{"who": "user", "bits": [{"say": "Or a hat?"}]}]}
    assert (
        "the user message at /talk/0 changed" in inspector("replay", session, *agent(other)).stderr
    )


def test_the_app(capture):
    screens = subprocess.run(
        [sys.executable, "-c", APP, capture], capture_output=True, text=True, check=True
    ).stdout
    for wanted in (
        *("OpenAI Chat · translated", "Anthropic · translated", "Toy · on the wire"),
        *('forecast.days: "three" is a string', "Set `ticket` to", '{"fin":true}', "SINCE TURN 1"),
    ):
        assert wanted in screens


@pytest.mark.parametrize(
    ("host", "expected"),
    [("api.reseller.example", [("tool-count", 1, "/tools")]), ("api.openai.com", [])],
)
def test_a_service_that_speaks_a_known_dialect_has_its_own_limits(tmp_path, host, expected):
    tools = [{"type": "function", "function": {"name": name}} for name in "ab"]
    request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "tools": tools}
    reply = '{"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]}'
    url = f"https://{host}/v1/chat/completions"
    assert faults(har(tmp_path / "chat.har", url, [(request, reply)])) == expected
