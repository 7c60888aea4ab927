"""The official SDKs, unchanged, through the real command to a loopback provider."""

import json
import os
import shutil

import pytest

from inspector import api
from tests.support.agent import KEY
from tests.support.running import AGENT, inspector
from tests.support.traffic import ROOT, problems

STYLES = ("", ":stream", ":async", ":stream:async")
CALLS = [
    {"city": "Oslo", "unit": "c"},
    {"city": "Bergen", "unit": "kelvin"},
    {"city": "Tromsø", "unit": "c"},
]
OUTCOME = {"calls": CALLS, "answer": "It is mild."}
NODE_MODULES = os.environ.get("NODE_PATH", "")

SPOKEN = ("openai-chat", "openai-responses", "anthropic", "gemini", "gemini-interactions")
"""By the three vendors' SDKs. test_other_apis.py has the rest."""


def record(provider, path, *command, via="both"):
    run = inspector("record", "--upstream", provider.url, "--via", via, "-o", path, "--", *command)
    assert run.returncode == 0, run.stderr
    return run


def outcomes(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


@pytest.mark.parametrize("via", ["base-url", "proxy"])
@pytest.mark.parametrize("dialect", SPOKEN)
def test_a_loop_is_recorded_and_its_faults_are_found(provider, tmp_path, dialect, via):
    path = tmp_path / "run.session"
    run = record(
        provider, path, *AGENT, *(f"{dialect}{style}:wrong-id" for style in STYLES), via=via
    )
    assert outcomes(run) == [OUTCOME] * 4
    assert "12 turns, 8 errors" in run.stderr
    session = api.load(path)
    assert [bytes(turn.exchange.request) for turn in session.turns] == [
        seen.body for seen in provider.seen
    ]
    assert [turn.reply.streamed for turn in session.turns[::3]] == [False, True, False, True]
    assert [(f.rule, f.turn % 3) for f in problems(session)] == [
        ("arguments-schema", 2),
        ("orphan-result", 0),
    ] * 4
    assert all(KEY in str(seen.headers) for seen in provider.seen)
    assert KEY not in api.export(session) + str([turn.exchange for turn in session.turns])


def test_a_base_url_that_the_user_has_set_becomes_the_upstream(provider, tmp_path, monkeypatch):
    for name, path in (("OPENAI", "/compat/v2"), ("ANTHROPIC", "/claude"), ("GOOGLE_GEMINI", "")):
        monkeypatch.setenv(f"{name}_BASE_URL", provider.url + path)
    run = inspector(
        "record", "-o", tmp_path / "s", "--", *AGENT, "openai-chat", "anthropic", "gemini"
    )
    assert outcomes(run) == [OUTCOME] * 3
    assert [seen.path.partition("/models")[0] for seen in provider.seen[:6:3]] == [
        "/compat/v2/chat/completions",
        "/claude/v1/messages",
    ]


@pytest.mark.parametrize("dialect", SPOKEN)
def test_a_recording_replays_to_every_sdk_with_the_upstream_stopped(provider, tmp_path, dialect):
    path = tmp_path / "run.session"
    record(provider, path, *AGENT, dialect + ":stream")
    provider.shutdown()
    specs = [name + style for name in SPOKEN for style in ("", ":stream")]
    run = inspector("replay", path, "--tolerate", "repeats", "--", *AGENT, *specs)
    assert (outcomes(run), run.returncode) == ([OUTCOME] * len(specs), 0), run.stderr
    assert "replayed 3 of 3 recorded turns for 30 requests; 0 had no match" in run.stderr
    assert len(provider.seen) == 3


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize(
    ("via", "base"), [("base-url", "$OPENAI_BASE_URL"), ("proxy", "https://api.openai.com/v1")]
)
def test_curl(provider, tmp_path, via, base):
    body = '{"model":"m","stream":true,"messages":[{"role":"user","content":"Hi"}]}'
    run = record(
        provider,
        tmp_path / "s",
        "sh",
        "-c",
        f"curl -sSN {base}/chat/completions -d '{body}'",
        via=via,
    )
    assert run.stdout.encode() == api.load(tmp_path / "s").turns[0].exchange.response
    assert run.stdout.endswith("data: [DONE]\n\n")


@pytest.mark.skipif(not NODE_MODULES, reason="needs NODE_PATH with the openai package")
@pytest.mark.parametrize("via", ["base-url", "proxy"])
def test_the_node_sdk(provider, tmp_path, via):
    run = record(provider, tmp_path / "s", "node", ROOT / "tests/support/agent.cjs", via=via)
    assert outcomes(run) == [OUTCOME]
    assert [finding.rule for finding in api.check(tmp_path / "s")] == ["arguments-schema"]
